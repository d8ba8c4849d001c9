import itertools
from functools import cache

import numpy as np
import pytest

import gpu_discrim as gd
from gpu_discrim.criteria import DEFINITIONS
from gpu_discrim.criteria.criterion import Definition
from gpu_discrim.criteria.statistic import Scores, Statistic
from gpu_discrim.data.classes import Classes
from gpu_discrim.scheduling import costs, stages
from gpu_discrim.strategies import proofs

from . import bic, textbook
from .tables import (
    assert_same_lists,
    check_for,
    correlated,
    lists,
    scored_one_by_one,
    spectra,
    subsets,
    with_categories,
)

SMALL = correlated(0, 37, 8)


@pytest.fixture
def unseeded(monkeypatch):
    """Every leader must then come from the kernels, not from a heuristic."""
    monkeypatch.setattr(proofs, "seed_thresholds", lambda run: None)
    monkeypatch.setattr(proofs, "search_beam", lambda *_: 0.0)


@pytest.fixture
def tiled(monkeypatch):
    monkeypatch.setattr(stages, "_FEWEST_TILED_FEATURES", 2)


@cache
def small_textbook(criterion):
    return textbook.search(*SMALL, criterion, range(1, 9), 4, **check_for(criterion, SMALL[1]))


@pytest.mark.parametrize("strategy", ["exhaustive", "batched"])
@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_every_backend_equals_the_textbook(criterion, strategy, backend, unseeded):
    options = {"criterion": criterion, "top": 4, **check_for(criterion, SMALL[1])}
    result = bic.search(*SMALL, strategy=strategy, backend=backend, **options)
    assert_same_lists(result, small_textbook(criterion))
    assert result.best.score == max(own[0].score for own in result.by_size.values())
    assert (result.exact, result.proven_sizes) == (True, tuple(range(1, 9)))
    assert (result.n_subsets, result.backend, result.strategy) == (255, backend, strategy)


@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_tiles_equal_the_textbook(criterion, backend, unseeded, tiled):
    options = {"include": [2], "shrinkage": 0.2, **check_for(criterion, SMALL[1])}
    result = gd.search(
        *SMALL,
        criterion=criterion,
        strategy="exhaustive",
        max_size=4,
        top=3,
        backend=backend,
        **options,
    )
    assert_same_lists(result, textbook.search(*SMALL, criterion, range(1, 5), 3, **options))


@pytest.mark.parametrize("use_tiles", [False, True])
@pytest.mark.parametrize("n_classes", [3, 6])
def test_many_classes(n_classes, use_tiles, backend, unseeded, request):
    if use_tiles:
        request.getfixturevalue("tiled")
    X, y = correlated(1, 50, 9, n_classes)
    largest = 3 if use_tiles else 9
    result = bic.search(X, y, strategy="exhaustive", max_size=largest, top=3, backend=backend)
    assert_same_lists(result, textbook.search(X, y, "bic", range(1, largest + 1), 3))


@pytest.mark.parametrize("criterion", ["split", "bic", "loo"])
def test_a_deeper_tree(criterion, backend, unseeded):
    X, y = correlated(2, 45, 11 if criterion == "loo" else 15)
    result = gd.search(X, y, criterion=criterion, strategy="exhaustive", top=2, backend=backend)
    expected = scored_one_by_one(X, y, range(1, X.shape[1] + 1), 2, criterion=criterion)
    assert_same_lists(result, expected)


@pytest.mark.parametrize(("n_features", "largest"), [(30, 4), (140, 3), (1100, 2)])
def test_size_limited_search(n_features, largest, backend):
    X, y = correlated(3, 40, n_features)
    options = {"max_size": largest, "top": 3, "backend": backend, "memory_limit": "8MB"}
    result = gd.search(X, y, criterion="split", strategy="exhaustive", **options)
    assert_same_lists(result, scored_one_by_one(X, y, range(1, largest + 1), 3, criterion="split"))


@pytest.mark.parametrize("largest", [4, 5, 6])
def test_tiles_with_long_stems(largest, unseeded, tiled):
    X, y = correlated(4, 60, 37 if largest == 4 else 16)
    options = {"criterion": "mahalanobis", "top": 3}
    result = bic.search(
        X, y, strategy="exhaustive", max_size=largest, memory_limit=50_000, **options
    )
    assert_same_lists(result, scored_one_by_one(X, y, range(1, largest + 1), **options))


def random_case(seed):
    """A table that may be collinear or short of rows, with constraints."""
    generator = np.random.default_rng(seed)
    m = int(generator.integers(9, 14))
    criterion = ["mahalanobis", "bic", "split", "wilks"][seed % 4]
    n_classes = int(generator.integers(2, 5)) if criterion in ("bic", "wilks") else 2
    kind = seed // 4 % 4
    X, y = correlated(seed, 2 * m if kind == 1 else 60, m, n_classes)
    if kind == 1 and criterion != "split":
        X, y = X[: m - 1], np.arange(m - 1) % n_classes
    if kind == 2:
        X[:, 1] = X[:, 3] - X[:, 5] + 1e-6 * X[:, 1]
    if kind == 3:
        X, y = spectra(seed, 60, m, noise=10 ** generator.uniform(-4.2, -2))
    include = sorted(generator.choice(m, generator.integers(3), replace=False).tolist())
    smallest = int(generator.integers(max(1, len(include)), 5))
    sizes = range(smallest, int(generator.integers(smallest, m + 1)) + 1)
    shared = {"criterion": criterion, "include": include, "top": int(generator.integers(1, 6))}
    return X, y, sizes, shared | {"shrinkage": 0.1 * (seed % 7 == 0)}


@pytest.mark.parametrize("seed", range(64))
def test_exact_strategies_equal_brute_force(seed, unseeded, monkeypatch):
    monkeypatch.setattr(costs, "TRIVIAL_SECONDS", 0.0)
    X, y, sizes, options = random_case(seed)
    expected = scored_one_by_one(X, y, sizes, **options)
    for strategy in ("exhaustive", "batched", "bound", "auto"):
        for backend in ("cpu", "numpy"):
            result = bic.search(
                X,
                y,
                strategy=strategy,
                backend=backend,
                min_size=sizes[0],
                max_size=sizes[-1],
                **options,
            )
            assert result.exact
            assert lists(result) == expected
            assert ("bound" in result.strategy) == (strategy in ("bound", "auto"))


@pytest.mark.parametrize("seed", range(24))
def test_what_auto_proves_on_a_small_budget_equals_brute_force(seed, monkeypatch):
    for name in ("TRIVIAL_SECONDS", "BOUND_OVERHEAD_NANOSECONDS"):
        monkeypatch.setattr(costs, name, 0.0)
    X, y, sizes, options = random_case(seed)
    expected = scored_one_by_one(X, y, sizes, **options)
    options |= {"min_size": sizes[0], "max_size": sizes[-1], "backend": "cpu"}
    plan = bic.plan(X, y, **options)
    effort = 0.9 * plan.core_seconds(plan.problem.space.sizes) / plan.budget_seconds
    result = bic.search(X, y, effort=effort, **options)
    assert "bound" in result.strategy
    for size in result.proven_sizes:
        assert lists(result).get(size) == expected.get(size)
    best = max(own[0][1] for own in expected.values())
    assert result.best.score == best if result.exact else result.best.score <= best


@pytest.mark.parametrize("noise", [1e-3, 2e-4, 5e-5])
@pytest.mark.parametrize("criterion", ["sliding", "loo", "loo-error", "split"])
def test_ill_conditioned_tables_lose_no_leader(criterion, noise, backend, unseeded):
    X, y = spectra(5, 50, 11, noise)
    result = gd.search(X, y, criterion=criterion, strategy="exhaustive", top=3, backend=backend)
    assert lists(result) == scored_one_by_one(X, y, range(1, 12), 3, criterion=criterion)


@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_the_result_is_the_same_to_the_last_bit_however_it_is_run(criterion):
    X, y = correlated(6, 50, 12)
    ways = [
        {"backend": "numpy"},
        {"threads": 1},
        {"threads": 3, "memory_limit": 60_000},
        {"strategy": "batched", "memory_limit": "1MB"},
    ]
    results = [
        bic.search(X, y, **{"criterion": criterion, "strategy": "exhaustive", **way})
        for way in ways
    ]
    assert all(lists(result) == lists(results[0]) for result in results)


@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_units_and_column_order_do_not_matter(criterion):
    X, y = correlated(7, 50, 10)
    generator = np.random.default_rng(8)
    expected = subsets(gd.search(X, y, criterion=criterion))
    factors = generator.choice([1e-200, 1e-20, -1.0, 1e9, 1e200], 10)
    assert subsets(gd.search(X * factors, y, criterion=criterion)) == expected
    assert subsets(gd.search(X + 1e6, y, criterion=criterion)) == expected
    order = generator.permutation(10)
    shuffled = subsets(gd.search(X[:, order], y, criterion=criterion))
    restored = {
        size: [tuple(sorted(order[list(s)])) for s in own] for size, own in shuffled.items()
    }
    assert restored == expected


def test_a_flood_of_ties_goes_to_the_lower_indices(backend):
    signs = np.array([[1.0]])
    for _ in range(4):
        signs = np.block([[signs, signs], [signs, -signs]])
    y = np.repeat([0, 1], 16)
    X = np.tile(signs[:, 1:], (2, 1)) + y[:, None]
    result = gd.search(X, y, criterion="mahalanobis", strategy="exhaustive", top=2, backend=backend)
    assert subsets(result)[7] == [(0, 1, 2, 3, 4, 5, 6), (0, 1, 2, 3, 4, 5, 7)]


def test_among_equal_error_counts_the_smaller_subset_wins():
    X, y = correlated(9, 30, 6)
    X[:, 4] += 20 * y
    result = gd.search(X, y, criterion="loo-error")
    assert (result.best.indices, result.best.score) == ((4,), 0.0)
    assert result.by_size[3][0].score == 0.0


@pytest.mark.parametrize("strategy", ["exhaustive", "batched", "bound", "tiles"])
@pytest.mark.parametrize("criterion", ["bic", "split"])
def test_a_categorical_column_is_one_feature(criterion, strategy, backend, unseeded, request):
    if strategy == "tiles":
        request.getfixturevalue("tiled")
    X, y = correlated(10, 90, 7)
    frame, coded, blocks = with_categories(X, {1: 4, 4: 3})
    options = {"criterion": criterion, "include": [4], "top": 3, **check_for(criterion, y)}
    strategy = strategy.replace("tiles", "exhaustive")
    result = bic.search(frame, y, strategy=strategy, max_size=4, backend=backend, **options)
    assert_same_lists(
        result, textbook.search(coded, y, sizes=range(1, 5), blocks=blocks, **options)
    )


@pytest.mark.parametrize("strategy", ["exhaustive", "bound"])
def test_the_best_of_a_billion(cancer, strategy):
    result = gd.search(*cancer, criterion="split", strategy=strategy, check=np.arange(569) % 2 == 1)
    best = (0, 3, 5, 6, 7, 9, 14, 15, 16, 17, 18, 20, 21, 23, 26, 27, 28, 29)
    assert (result.best.indices, result.n_subsets) == (best, 2**30 - 1)
    assert result.best.score == pytest.approx(12.675438359, abs=1e-9)


@pytest.mark.gpu
@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_a_gpu_equals_the_cpu_on_a_full_grid(cancer, criterion):
    X, y = cancer[0][:, : 22 if criterion in ("loo", "loo-error", "sliding") else 30], cancer[1]
    on = {
        name: gd.search(X, y, criterion=criterion, strategy="exhaustive", backend=name)
        for name in ("cuda", "cpu")
    }
    assert lists(on["cuda"]) == lists(on["cpu"])


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_equals_the_walk_on_trees_too_large_to_brute_force(seed):
    criterion = ["mahalanobis", "wilks", "bic"][seed % 3]
    X, y = correlated(seed, [200, 24, 60][seed // 3 % 3], 24, 2 if seed % 3 == 0 else 4)
    if seed >= 9:
        X, y = spectra(seed, 80, 24, noise=1e-3)
    options = {"criterion": criterion, "top": 1 + seed % 4, "max_size": 24 if seed % 2 else 9}
    bounded = bic.search(X, y, strategy="bound", **options)
    assert lists(bounded) == lists(bic.search(X, y, strategy="exhaustive", **options))


class Sine(Statistic):
    """It has nothing to do with any recurrence."""

    can_walk = False

    def solve(self, columns):
        values = self.xp.sin(7 * self.xp.sum(self.moments.differences[columns], axis=0))
        return Scores(values, self.xp.zeros_like(values))


@pytest.mark.parametrize("strategy", ["auto", "exhaustive"])
def test_a_criterion_needs_only_its_batched_solve(strategy, backend, monkeypatch):
    monkeypatch.setitem(DEFINITIONS, Classes, [Definition("wilks", Sine)])
    X, y = SMALL
    gaps = np.subtract(*textbook.two_means(X, y)) / np.sqrt(np.diag(textbook.scatter(X, y)) / 35)
    result = gd.search(X, y, criterion="wilks", strategy=strategy, top=1, backend=backend)
    for size, (leader,) in subsets(result).items():
        choices = itertools.combinations(range(8), size)
        assert leader == max(choices, key=lambda own: np.sin(7 * gaps[list(own)].sum()))
    assert result.proven_sizes == tuple(range(1, 9))
