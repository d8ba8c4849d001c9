"""Every criterion against literal refits in long double, on tables that strain a float."""

import itertools
import math

import numpy as np
import pytest
from scipy.special import log_ndtr

import gpu_discrim as gd
from gpu_discrim.strategies import proofs

from . import textbook
from .tables import check_for

LONG = np.longdouble
SUBSETS = [own for size in range(1, 6) for own in itertools.combinations(range(5), size)]


class SingularError(Exception):
    pass


class BorderlineError(Exception):
    """So near a limit of validity that either verdict is right."""


def check_limit(value, limit):
    if not value < 3 * limit:
        raise SingularError
    if value > limit / 3:
        raise BorderlineError


def inverted(matrix):
    """The inverse and the determinant, by Gauss and Jordan."""
    scales, size = np.sqrt(np.diag(matrix)), len(matrix)
    if scales.min() < 1e-14:
        raise SingularError
    work = np.hstack([matrix / np.outer(scales, scales), np.eye(size, dtype=LONG)])
    determinant = np.prod(scales**2)
    for step in range(size):
        if work[step, step] < 1e-15:
            raise SingularError
        determinant *= work[step, step]
        work[step] /= work[step, step]
        others = np.arange(size) != step
        work[others] -= np.outer(work[others, step], work[step])
    return work[:, size:] / np.outer(scales, scales), determinant


def solved(scatter, side):
    inverse = inverted(scatter)[0]
    check_limit((np.diag(inverse) * np.diag(scatter)).max(), 1e8)
    return inverse @ side


def fisher(X, y):
    return solved(textbook.scatter(X, y), np.subtract(*textbook.two_means(X, y)))


def class_score(X, y, criterion, check, groups):
    n = len(y)
    if criterion == "split":
        direction, scatter = fisher(X[~check], y[~check]), textbook.scatter(X[check], y[check])
        gap, spread = (
            direction @ np.subtract(*textbook.two_means(X[check], y[check])),
            direction @ scatter @ direction,
        )
        check_limit(direction**2 @ np.diag(scatter) / spread, 1e10)
        return gap * abs(gap) / spread * (check.sum() - 2)
    distance = (n - 2) * fisher(X, y) @ np.subtract(*textbook.two_means(X, y))
    if criterion == "mahalanobis":
        return distance
    if criterion == "pairwise":
        return -log_ndtr(-math.sqrt(distance) / 2)
    if criterion in ("wilks", "bic"):
        wilks = np.log1p(distance * y.sum() * (n - y.sum()) / (n * (n - 2)))
        return wilks if criterion == "wilks" else n * wilks - X.shape[1] * math.log(n)
    margins, terms, cuts = np.zeros((3, n), dtype=LONG)
    for group in np.unique(groups):
        out = groups == group
        first, second = textbook.two_means(X[~out], y[~out])
        direction = (n - 3) * fisher(X[~out], y[~out])
        margins[out] = (X[out] - (first + second) / 2) @ direction
        reach = (X[out] - np.where(y[out, None] == 0, second, first)) @ direction
        terms[out] = reach**2 / (direction @ (first - second))
        cuts[out] = math.log(y.sum() / (n - y.sum())) * (n - 3) / (n - 2 - out.sum())
        if abs(direction @ (first - second)) < 1e-8 * distance + 1e-20:
            raise BorderlineError
    if criterion == "sliding":
        return (terms[y == 0].mean() + terms[y == 1].mean()) / 2
    if criterion == "loo-error":
        if np.abs(margins - cuts).min() < 1e-7:
            raise BorderlineError
        return -np.mean((margins > cuts) != (y == 0))
    check_limit(margins @ margins / textbook.scatter(margins[:, None], y)[0, 0], 1e10)
    gap = margins[y == 0].mean() - margins[y == 1].mean()
    return gap * abs(gap) / textbook.scatter(margins[:, None], y)[0, 0] * (n - 2)


def errors(X, y, fitted, judged):
    centre, mean = X[fitted].mean(axis=0), y[fitted].mean()
    own = X[fitted] - centre
    return y[judged] - mean - (X[judged] - centre) @ solved(own.T @ own, own.T @ (y[fitted] - mean))


def target_score(X, y, criterion, check, groups):
    n, everything = len(y), np.ones(len(y), dtype=bool)
    if criterion == "split":
        return -np.mean(errors(X, y, ~check, check) ** 2)
    residuals = errors(X, y, everything, everything)
    if criterion == "bic":
        return n * np.log(y.var() / np.mean(residuals**2)) - X.shape[1] * math.log(n)
    left_out = [errors(X, y, groups != group, groups == group) for group in np.unique(groups)]
    return -np.mean(np.concatenate(left_out) ** 2) * n ** (X.shape[1] / n)


def awkward_table(seed):
    generator = np.random.default_rng(seed)
    n = int(generator.integers(16, 32))
    y = generator.permutation(np.arange(n) % 2)
    X = generator.standard_normal((n, 5)) + y[:, None] * generator.random(5)
    if seed % 4 in (0, 1):
        # One wild cell, or a wild row in two columns.
        X[generator.integers(n), : 1 + seed % 4] = 10 ** generator.uniform(2, 8 - 3.5 * (seed % 4))
        X[generator.integers(n), 3] *= 10 ** generator.uniform(0, 6)
    if seed % 4 == 2:
        X[:, :3] = generator.random((n, 3)) < 0.4
        X[:, 1] = np.where(np.arange(n) == 3, 1 - X[:, 0], X[:, 0])
    if seed % 4 == 3:
        X[:, 0], X[:, 1] = np.arange(n) == 2, np.isin(np.arange(n), [4, 9])
    return X, y, X[:, 2:] @ [1, 0, 0.5] + generator.standard_normal(n)


def assert_equal_to_refits(function, score, X, y, criterion, groups=None, **options):
    check = check_for(criterion, np.arange(len(y)) % 1 if function is gd.regress else y)
    options |= check | ({"gamma": 0} if criterion == "bic" else {})
    options |= {"criterion": criterion, "groups": groups, "strategy": "exhaustive", "max_size": 5}
    everything = function(X, y, top=10, **options)
    found = {own.indices: own.score for listed in everything.by_size.values() for own in listed}
    units, n_compared = np.arange(len(y)) if groups is None else groups, 0
    for subset in SUBSETS:
        try:
            with np.errstate(all="ignore"):
                wide = y.astype(LONG) if function is gd.regress else y
                expected = score(
                    X[:, subset].astype(LONG), wide, criterion, check.get("check"), units
                )
        except SingularError:
            assert subset not in found
        except BorderlineError:
            continue
        else:
            assert found[subset] == pytest.approx(float(expected), rel=2e-6, abs=1e-9), subset
        n_compared += 1
    assert n_compared > 10
    # With short lists the thresholds are real, and the kernels must not lose a leader to them.
    leaders = function(X, y, top=1, **options).by_size
    assert leaders == {size: own[:1] for size, own in everything.by_size.items()}


@pytest.fixture(autouse=True)
def unseeded(monkeypatch):
    monkeypatch.setattr(proofs, "seed_thresholds", lambda run: None)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_classes_with_outliers_rare_levels_and_flags(criterion, seed):
    X, y, _ = awkward_table(seed)
    assert_equal_to_refits(gd.search, class_score, X, y, criterion)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("criterion", ["bic", "split", "loo"])
def test_a_target_on_such_tables(criterion, seed):
    X, _, target = awkward_table(seed)
    assert_equal_to_refits(gd.regress, target_score, X, target, criterion)


@pytest.mark.parametrize("kind", ["outlier", "copies", "subjects", "sites"])
@pytest.mark.parametrize("criterion", ["sliding", "loo", "loo-error", "regression"])
def test_whole_groups_are_left_out_on_every_backend(criterion, kind, backend):
    X, y, target = awkward_table(4 * (kind != "outlier"))
    groups = {"outlier": None, "sites": np.arange(len(y)) % 3}.get(kind)
    if kind in ("copies", "subjects"):
        groups = np.repeat(np.arange(len(y)), 1 + np.arange(len(y)) % 3)
        X, y, target = X[groups], y[groups], target[groups]
        X = X + 0.1 * (kind == "subjects") * np.random.default_rng(0).standard_normal(X.shape)
    if criterion == "regression":
        assert_equal_to_refits(gd.regress, target_score, X, target, "loo", groups, backend=backend)
    else:
        assert_equal_to_refits(gd.search, class_score, X, y, criterion, groups, backend=backend)
