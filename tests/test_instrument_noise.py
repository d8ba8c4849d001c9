"""An instrument's noise, in the criteria, the bounds, the weights and the held-out rows."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import gpu_discrim as gd
from gpu_discrim.scheduling.plan import Plan
from gpu_discrim.strategies import bound

from .tables import check_for, correlated, with_categories
from .textbook import CRITERIA, scatter, shrunk, two_means

PLAIN = {"backend": "numpy", "criterion": "bic"}


def covariance(X, y, noise, shrinkage=0.0):
    return shrunk(scatter(X, y) / (len(y) - len(set(y))) + np.diag(noise**2), shrinkage)


def refits(X, y, noise, shrinkage, groups):
    """Each row, the rows that are left without its group, and their covariance."""
    whole, freedom = covariance(X, y, noise), len(y) - len(set(y))
    for row in range(len(y)):
        rest = groups != groups[row]
        own = scatter(X[rest], y[rest]) / freedom + np.diag(noise**2)
        yield row, rest, shrunk(own, shrinkage, whole)


def left_out(X, y, noise, shrinkage, criterion, groups):
    n, values = len(y), []
    for row, rest, matrix in refits(X, y, noise, shrinkage, groups):
        first, second = two_means(X[rest], y[rest])
        d = np.linalg.solve(matrix, first - second) * (1 - 2 * y[row])
        reach = (d @ (X[row] - (first if y[row] else second))) ** 2 / (d @ matrix @ d)
        cut = np.log(np.mean(y != y[row]) / np.mean(y == y[row])) * (n - 2) / (rest.sum() - 2)
        values.append((d @ (X[row] - (first + second) / 2), d**2 @ noise**2, reach, cut))
    margins, blurs, reaches, cuts = np.transpose(values)
    if criterion == "sliding":
        return sum(two_means(reaches, y)) / 2 * (n - 3) / (n - 2)
    if criterion == "loo-error":
        return -np.mean(norm.cdf((cuts - margins) / np.sqrt(blurs + 1e-300)))
    gap = sum(two_means(margins, y))
    return gap * abs(gap) / (scatter(margins[:, None], y)[0, 0] / (n - 2) + blurs.mean())


def pairwise(X, y, noise, shrinkage, pooling):
    pooled, total = covariance(X, y, 0 * noise), 0.0
    for classes in itertools.combinations(set(y), 2):
        own = [np.atleast_2d(np.cov(X[y == label].T)) for label in classes]
        own = [shrunk(c + pooling * (pooled - c) + np.diag(noise**2), shrinkage) for c in own]
        gap, mean = np.subtract(*(X[y == label].mean(axis=0) for label in classes)), sum(own) / 2
        square = gap @ np.linalg.solve(mean, gap) + np.linalg.slogdet([mean, *own])[1] @ [4, -2, -2]
        total += np.isin(y, classes).mean() * norm.cdf(-np.sqrt(square) / 2)
    return -np.log(total)


def textbook(X, y, noise, criterion, shrinkage=0.0, check=None, groups=None, **boundary):
    if criterion == "pairwise":
        return pairwise(X, y, noise, shrinkage, boundary.get("pooling", 1.0))
    if criterion == "split":
        training = covariance(X[~check], y[~check], noise, shrinkage)
        d = np.linalg.solve(training, np.subtract(*two_means(X[~check], y[~check])))
        gap = d @ np.subtract(*two_means(X[check], y[check]))
        return gap * abs(gap) / (d @ covariance(X[check], y[check], noise) @ d)
    within = covariance(X, y, noise, shrinkage)
    if criterion == "mahalanobis":
        return (gap := np.subtract(*two_means(X, y))) @ np.linalg.solve(within, gap)
    if criterion in ("wilks", "bic"):
        between = (scatter(X, 0 * y) - scatter(X, y)) / (len(y) - len(set(y)))
        value = np.log(np.linalg.det(within + between) / np.linalg.det(within))
        price = X.shape[1] * (len(set(y)) - 1) * np.log(len(y))
        return value if criterion == "wilks" else len(y) * value - price
    return left_out(
        X, y, noise, shrinkage, criterion, np.arange(len(y)) if groups is None else groups
    )


def least_squares(X, target, noise):
    slopes = np.linalg.solve(covariance(X, np.zeros(len(X)), noise), np.cov(X.T, target)[-1, :-1])
    return slopes, target.mean() - X.mean(axis=0) @ slopes


def assert_lists_follow(result, definition, n_features):
    for size, own in result.by_size.items():
        subsets = list(itertools.combinations(range(n_features), size))
        scores = np.array([definition(list(subset)) for subset in subsets])
        order = np.argsort(-scores)[: len(own)]
        assert [one.indices for one in own] == [subsets[at] for at in order]
        assert [one.score for one in own] == pytest.approx(scores[order], rel=1e-7)
    assert result.exact


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        *((2, {"criterion": criterion}) for criterion in CRITERIA),
        *((2, {"criterion": own, "shrinkage": 0.3}) for own in ("split", "loo", "mahalanobis")),
        *((2, {"criterion": own, "groups": np.arange(24) // 2}) for own in ("loo", "loo-error")),
        (3, {"criterion": "wilks"}),
        (3, {"criterion": "pairwise"}),
        (3, {"criterion": "pairwise", "boundary": "quadratic", "pooling": 0.0}),
        (2, {"criterion": "pairwise", "boundary": "quadratic", "pooling": 0.4, "shrinkage": 0.2}),
    ],
)
def test_every_criterion_follows_its_definition_with_noise(n_classes, options):
    X, y = correlated(3, 24, 5, n_classes)
    X, noise = X * [1, 10, 0.1, 1, 1], np.array([0.5, 20, 0.05, 0, 1])
    options = options | check_for(options["criterion"], y)
    own = {"gamma": 0} if options["criterion"] == "bic" else {}
    result = gd.search(X, y, noise=noise, max_size=3, top=4, backend="numpy", **options, **own)
    assert_lists_follow(result, lambda at: textbook(X[:, at], y, noise[at], **options), 5)


@pytest.mark.parametrize("criterion", ["bic", "split", "loo"])
def test_regression_minimises_the_error_expected_on_noisy_rows(criterion):
    X, y = correlated(4, 20, 4)
    target, noise = X @ [1, -1, 2, 0] + y, np.array([0.5, 1, 0, 0.2])
    check, n = np.arange(20) % 2 == 0, 20

    def definition(at):
        own, added = X[:, at], noise[at]
        if criterion == "bic":
            explained = least_squares(own, target, added)[0] @ np.cov(own.T, target)[-1, :-1]
            return -n * np.log(1 - explained / target.var(ddof=1)) - len(at) * np.log(n)
        errors = []
        for held in [check] if criterion == "split" else np.eye(n, dtype=bool):
            stretch = 1 if criterion == "split" else np.sqrt((n - 1) / (n - 2))
            slopes, level = least_squares(own[~held], target[~held], stretch * added)
            misses = target[held] - level - own[held] @ slopes
            errors.append(np.mean(misses**2) + slopes**2 @ added**2)
        return -np.mean(errors) * n ** (len(at) / n * (criterion == "loo"))

    options = {"bic": {"gamma": 0}, "split": {"check": check}, "loo": {}}[criterion]
    result = gd.regress(X, target, criterion=criterion, noise=noise, backend="numpy", **options)
    assert_lists_follow(result, definition, 4)
    at = list(result.best.indices)
    slopes, level = least_squares(X[:, at], target, noise[at])
    assert_allclose(result.equation.predict(X), X[:, at] @ slopes + level)


@pytest.mark.parametrize("criterion", ["mahalanobis", "split", "loo"])
def test_noise_allows_more_features_than_rows(criterion):
    X, y = correlated(5, 8, 9)
    options = {"criterion": criterion, **check_for(criterion, y)}
    result = gd.search(X, y, noise=0.4, min_size=8, top=2, backend="numpy", **options)
    assert list(result.by_size) == [8, 9]
    noise = np.full(9, 0.4)
    assert_lists_follow(result, lambda at: textbook(X[:, at], y, noise[at], **options), 9)
    at = list(result.best.indices)
    d = np.linalg.solve(covariance(X[:, at], y, noise[at]), -np.subtract(*two_means(X[:, at], y)))
    assert_allclose(result.rule.coefficients[0], d)


def test_only_the_noisy_columns_add_to_the_largest_size():
    X, y = correlated(5, 8, 10)
    options = {"criterion": "mahalanobis", "noise": {"x8:x9": 0.4}, "backend": "numpy"}
    assert max(gd.search(X, y, min_size=6, **options).by_size) == 6 + 2
    assert gd.score(X, y, [range(7)], **options)[0] == -np.inf
    wide, _ = correlated(5, 8, 1100)
    assert gd.plan(wide, y, criterion="wilks", noise=0.4).problem.rank >= 1100


def test_the_ridge_bound_lives_on_the_noise():
    X, y = correlated(6, 14, 45)
    options = {"criterion": "mahalanobis", "noise": np.linspace(0.5, 2, 45), "backend": "numpy"}
    assert gd.plan(X, y, max_size=3, **options).can_ridge
    bounded = gd.search(X, y, strategy="bound", max_size=3, top=3, **options)
    assert bounded.exact
    assert (
        bounded.by_size == gd.search(X, y, strategy="batched", max_size=3, top=3, **options).by_size
    )


def test_a_faint_ridge_gets_little_of_the_budget_for_large_subsets(monkeypatch):
    budgets, run_round = [], bound._run_round
    monkeypatch.setattr(
        bound, "_run_round", lambda *own: (budgets.append(own[-1]), run_round(*own))
    )
    options = {"criterion": "mahalanobis", "backend": "numpy", "top": 1, "effort": 0.05}
    monkeypatch.setattr(Plan, "can_delete", False)
    firsts = []
    for noise in (0.01, 0.3):
        gd.search(*correlated(6, 30, 60), min_size=12, max_size=12, noise=noise, **options)
        firsts.append(budgets[0])
        budgets.clear()
    assert firsts[0] < firsts[1] / 10


@pytest.mark.parametrize("deviation", [0.0, 0.3, 2.0])
def test_an_automatic_shrinkage_is_that_for_noisy_rows(deviation):
    X, y = correlated(3, 24, 8)
    noise, target = deviation * np.linspace(0, 1, 8), X[:, :4].sum(axis=1) + 3 * y
    options = {"criterion": "loo", "shrinkage": "auto", "include": range(8), "noise": noise}
    scales = np.sqrt(np.diag(covariance(X, y, noise)))

    def unlikeliness(share):
        total = 0.0
        for row, rest in enumerate(~np.eye(24, dtype=bool)):
            own = covariance(X[rest], y[rest], noise)
            matrix = (1 - share) * own + share * np.diag(scales**2)
            gap = X[row] - X[rest & (y == y[row])].mean(axis=0)
            # The part of its variance that the mean's own error makes up is taken out.
            spread = np.outer(gap, gap) * 11 / 12 + np.diag(noise**2)
            total += np.linalg.slogdet(matrix)[1] + np.trace(np.linalg.solve(matrix, spread))
        return total

    def squared_error(share):
        total, variances = 0.0, noise**2 + share / (1 - share) * (X.var(axis=0, ddof=1) + noise**2)
        for row, rest in enumerate(~np.eye(24, dtype=bool)):
            own = X - X[rest].mean(axis=0)
            matrix = own[rest].T @ own[rest] + 23 * np.diag(variances)
            slopes = np.linalg.solve(matrix, own[rest].T @ target[rest])
            total += (target[row] - target[rest].mean() - own[row] @ slopes) ** 2
            total += slopes**2 @ noise**2
        return total

    shares = [*10.0 ** np.arange(-7, -1, 0.5), *np.arange(1, 10) / 10]
    found = gd.search(X, y, backend="numpy", **options).plan.problem.pooled.shrinkage
    assert found == pytest.approx(min([*shares, 1.0], key=unlikeliness))
    found = gd.regress(X, target, backend="numpy", **options).plan.problem.pooled.shrinkage
    assert found == pytest.approx(min([*shares, 0.97, 0.99, 0.997, 0.999], key=squared_error))


def test_a_logarithm_gets_the_variance_that_the_noise_gives_it():
    X, y = correlated(7, 40, 1)
    X, draws = np.exp(X / 2) + 1, np.random.default_rng(0).standard_normal(20_000)
    noise = np.sqrt(np.mean(np.log2(1 + 0.25 * draws / X) ** 2))
    expected = textbook(np.log2(X), y, np.array([noise]), "mahalanobis")
    scored = gd.score(X, y, [[0]], "mahalanobis", log=True, noise=0.25)
    assert scored[0] == pytest.approx(expected, rel=0.01)
    assert scored[0] < 0.9 * gd.score(X, y, [[0]], "mahalanobis", log=True)[0]


def test_awkward_columns_with_noise():
    X, y = correlated(8, 40, 2)
    frame = pd.DataFrame({"volts": X[:, 0] + 2 * y, "flat": 1.5, "faint": 1e-3 * y, "b": X[:, 1]})
    frame["millivolts"] = 1000 * frame["volts"]
    result = gd.search(frame, y, noise=1.0, **PLAIN)
    assert "millivolts" in result.best.features
    assert "faint" not in result.best.features
    notices = " ".join(result.notices)
    for part in ("constant: 'flat'", "'volts' (of 'millivolts')", "label leak: 'faint'"):
        assert part in notices
    assert gd.search(frame, y, noise={"b": 1}, **PLAIN).best.features == ("faint",)
    assert "not a share" in " ".join(gd.search(X, y, noise=1e300, **PLAIN).notices)


def test_noise_is_given_by_feature_and_spares_categories():
    X, y = correlated(9, 40, 4)
    frame, columns, _ = with_categories(X, {1: 3})
    expected = textbook(columns, y, np.array([1, 0, 0, 3, 2.0]), "mahalanobis")
    for noise in ({"f3": 2, "f*": 1, "f1:f2": 3}, [1, 5, 3, 2], pd.Series({"f0": 1, 2: 3, 3: 2})):
        assert gd.score(frame, y, [["f*"]], "mahalanobis", noise=noise)[0] == pytest.approx(
            expected
        )
    for noise, message in (
        *((own, "standard deviations") for own in (-1, np.nan, np.inf, "0.1", True, [[1]])),
        ([1, 2], "2 numbers for 4 columns"),
        ({"f1": 1}, "is a category"),
        ({"g*": 1}, "No column matches"),
    ):
        with pytest.raises(gd.InputError, match=message):
            gd.search(frame, y, noise=noise, **PLAIN)


def test_a_checkpoint_belongs_to_its_noise(tmp_path):
    X, y = correlated(10, 30, 4)
    options = {"checkpoint": tmp_path / "state.json", **PLAIN}
    first = gd.search(X, y, noise=0.5, **options)
    assert gd.search(X, y, noise={"*": 0.5}, **options).best == first.best
    for other in (None, 0.6):
        with pytest.raises(gd.InputError, match="differs in: noise"):
            gd.search(X, y, noise=other, **options)


def fragile():
    """Two near-copies whose tiny difference tells the classes apart, and a sturdy column."""
    common, fine, sturdy = np.random.default_rng(13).standard_normal((3, 120))
    y = np.arange(120) % 2
    return np.column_stack([common, common + 0.01 * (y + 0.1 * fine), sturdy + 2 * y]), y


def test_tuning_and_assess_give_held_out_rows_the_noise():
    X, y = fragile()
    assert gd.search(X, y, backend="numpy").best.indices == (0, 1)
    result = gd.search(X, y, noise=0.1, backend="numpy")
    assert 2 in result.best.indices
    assert result.recipe["noise"] == 0.1
    noisy = X + 0.1 * np.random.default_rng(0).standard_normal(X.shape)
    assert np.mean(result.rule.predict(noisy) != y) < 0.25
    # On rows without the noise, this column would make no error.
    lone = X[:, 1:2] - X[:, :1]
    assessment = gd.assess(lone, y, cv=3, noise=0.005, **PLAIN)
    assert assessment.error == pytest.approx(norm.cdf(-1), abs=0.08)
    assert gd.search(lone, y, noise=1.0, backend="numpy").beats_no_features is False


def test_logistic_weights_are_those_for_noisy_rows():
    generator, y = np.random.default_rng(14), np.arange(2000) % 2
    X = generator.standard_normal((2000, 2)) + 2 * y[:, None]
    rule = gd.search(X, y, fit="logistic", noise=[0, 2], include="x*", **PLAIN).rule
    assert rule.coefficients[0] == pytest.approx([2, 2 / 5], rel=0.15)
