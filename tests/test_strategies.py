"""The heuristics, and what `auto` proves and admits."""

import json
import tracemalloc

import numpy as np
import pytest

import gpu_discrim as gd
from gpu_discrim.scheduling.leaderboard import Leaderboard
from gpu_discrim.strategies import beam, bound, proofs

from . import bic, textbook
from .tables import correlated, lists, subsets, with_categories

# From regsubsets in R's leaps 3.1, on the example table with the labels as 0 and 1.
LEAPS = {
    1: (27,),
    2: (20, 27),
    3: (20, 21, 27),
    4: (20, 21, 23, 27),
    5: (2, 7, 20, 21, 23),
    6: (14, 20, 21, 23, 27, 28),
    7: (2, 7, 14, 20, 21, 23, 28),
    8: (5, 7, 14, 20, 21, 23, 28, 29),
    9: (0, 5, 7, 14, 20, 21, 23, 28, 29),
    10: (5, 6, 14, 16, 17, 20, 21, 23, 28, 29),
}


def noise(seed, n_rows, n_features):
    return np.random.default_rng(seed).standard_normal((n_rows, n_features)), np.arange(n_rows) % 2


@pytest.mark.parametrize("strategy", ["bound", "beam", "exhaustive"])
def test_the_subsets_that_leaps_finds(cancer, strategy):
    result = gd.search(*cancer, criterion="mahalanobis", strategy=strategy, max_size=10, top=1)
    assert {size: own[0] for size, own in subsets(result).items()} == LEAPS


@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_the_beam_finds_the_optimum_of_a_small_table_but_claims_only_its_pairs(criterion, backend):
    table, options = correlated(0, 60, 11), {"criterion": criterion, "top": 1, "max_size": 6}
    result = bic.search(*table, strategy="beam", backend=backend, **options)
    assert lists(result) == lists(
        bic.search(*table, strategy="exhaustive", backend="cpu", **options)
    )
    assert (result.exact, result.proven_sizes) == (False, (1, 2))
    assert "To prove it, or find that one: strategy='exhaustive'" in result.notices[-1]


@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("mahalanobis", 2), ("split", 2), ("wilks", 4)]
)
def test_neighbours_from_one_factorisation_equal_their_scores(criterion, n_classes):
    from gpu_discrim.criteria.elimination import Elimination

    X, y = correlated(1, 60, 7, n_classes)
    judge = gd.plan(X, y, criterion=criterion).problem.criterion.statistic
    state = Elimination(judge, 1, 3, can_drop=True)
    state.take(np.array([[1, 4, 5]]))
    with np.errstate(all="ignore"):
        added, dropped, swapped = state.neighbours()
    estimates = judge.from_quality(np.array([added[0, 2], dropped[0, 1], swapped[0, 2, 6]]))
    assert estimates == pytest.approx(gd.score(X, y, [[1, 2, 4, 5], [1, 5], [1, 4, 6]], criterion))


@pytest.mark.parametrize("strategy", ["beam", "adaptive"])
def test_heuristics_take_blocks_whole_and_many_classes(strategy):
    X, y = correlated(2, 90, 6, n_classes=3)
    frame, coded, blocks = with_categories(X, {1: 4, 4: 3})
    result = bic.search(frame, y, strategy=strategy, top=1)
    expected = textbook.search(coded, y, "bic", range(1, 7), 1, blocks=blocks)
    assert subsets(result) == {size: [own[0][0]] for size, own in expected.items()}


def test_adaptation_beats_blind_sampling(monkeypatch):
    options = {"criterion": "mahalanobis", "min_size": 4, "max_size": 4, "top": 1}
    tables = [correlated(seed, 100, 20) for seed in range(20)]
    optima = [bic.search(*table, **options).best for table in tables]

    def n_found():
        found = (bic.search(*table, strategy="adaptive", **options).best for table in tables)
        return sum(own == best for own, best in zip(found, optima, strict=True))

    assert n_found() >= 14
    monkeypatch.setattr("gpu_discrim.strategies.adaptive._STEP", 0.0)
    assert n_found() <= 7


def test_adaptive_search_repeats_for_a_seed(backend):
    table, options = correlated(3, 60, 40), {"strategy": "adaptive", "max_size": 5, "effort": 0.2}
    first = bic.search(*table, backend=backend, **options)
    assert lists(first) == lists(bic.search(*table, backend="numpy", **options))
    assert lists(first) != lists(bic.search(*table, random_state=1, **options))
    assert (first.exact, first.proven_sizes) == (False, ())


def test_a_pair_that_works_only_together_is_found_among_2000_columns():
    X, y = noise(4, 100, 2002)
    X[:, 1500] = X[:, 77] + 0.25 * X[:, 1500] + 0.5 * y
    X[:, 77] -= np.array([X[y == code, 77].mean() for code in (0, 1)])[y]
    assert bic.search(X, y).best.indices == (77, 1500)
    assert bic.search(X, y, strategy="beam").best.indices == (77, 1500)


@pytest.mark.parametrize("seed", range(3))
def test_wide_noise_gets_a_tiny_subset_and_an_honest_verdict(seed):
    result = bic.search(*noise(seed, 100, 2000), effort=0.005)
    assert len(result.best.indices) <= 2
    assert (result.exact, result.proven_sizes, max(result.by_size)) == (False, (1, 2), 6)
    assert "capped at 6" in result.notices[0]
    assert "strategy='exhaustive' with max_size=3" in result.notices[-1]
    assert 2000 * 2001 // 2 < result.n_subsets < 2000 * 2001 // 2 + 10_000


def test_effort_buys_proofs_and_proven_lists_never_change():
    table = correlated(5, 60, 200)
    low, high = (gd.search(*table, criterion="loo", max_size=5, effort=e) for e in (0.0004, 0.01))
    assert (low.proven_sizes, high.proven_sizes) == ((1, 2), (1, 2, 3))
    assert low.by_size[2] == high.by_size[2]


def test_the_penalty_proves_the_best_before_every_list():
    X, y = noise(6, 400, 70)
    X[:, :5] += 0.8 * y[:, None]
    result = bic.search(X, y, effort=0.1)
    assert (result.exact, result.n_subsets) == (True, 2**70 - 1)
    assert 3 <= len(result.proven_sizes) < 70
    exact = bic.search(X, y, strategy="exhaustive", max_size=7)
    assert result.best == exact.best
    assert all(result.by_size[size] == exact.by_size[size] for size in result.proven_sizes[:5])


def test_a_search_cut_off_by_its_budget_does_not_depend_on_threads():
    options = {"criterion": "split", "effort": 0.01}
    one, three = (bic.search(*correlated(7, 150, 48), threads=count, **options) for count in (1, 3))
    assert "bound" in one.strategy
    assert not one.exact
    assert (lists(one), one.proven_sizes, one.n_subsets) == (
        lists(three),
        three.proven_sizes,
        three.n_subsets,
    )


def test_a_tall_table_does_not_flood_the_confirmation(monkeypatch):
    from gpu_discrim.scheduling.worker import Leaders

    X, y = noise(8, 400_000, 22)
    X[:, 0] += 3 * y
    counts, take = [], Leaders.take
    monkeypatch.setattr(
        Leaders, "take", lambda self, own, final: (counts.append(len(own)), take(self, own, final))
    )
    assert bic.search(X, y, strategy="exhaustive", threads=1).best.indices == (0,)
    assert sum(counts) < 50_000


def test_shrinkage_on_a_wide_table_keeps_to_the_memory_limit():
    options = {"criterion": "split", "shrinkage": 0.1, "memory_limit": "20MB", "effort": 0.001}
    plan = bic.plan(*noise(9, 30, 15_000), **options)
    tracemalloc.start()
    try:
        result = gd.run(plan)
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()
    assert not result.exact
    assert json.loads(json.dumps(plan.summary()))["n_subsets"] == "2.82e+4515"


def test_auto_visits_the_sizes_that_a_weak_bound_cannot_prove():
    plan = gd.plan(*noise(10, 40, 62), criterion="mahalanobis", effort=0.02)
    assert plan.can_bound
    assert set(gd.run(plan).proven_sizes) >= set(plan.sizes_costing(plan.budget_seconds / 4))


def test_the_beam_proves_the_included_features_alone():
    result = bic.search(*correlated(11, 40, 8), strategy="beam", include=[0], max_size=3)
    assert (result.exact, result.proven_sizes) == (True, (1, 2, 3))


@pytest.mark.parametrize("strategy", ["exhaustive", "bound"])
def test_categories_are_screened_with_their_whole_penalty(strategy, monkeypatch):
    X, y = correlated(12, 300, 18)
    frame, confirmed, offer = (
        with_categories(X, dict.fromkeys(range(8), 4))[0],
        [],
        Leaderboard.offer,
    )
    expected = bic.search(frame, y, strategy="batched", top=2)
    monkeypatch.setattr(
        Leaderboard, "offer", lambda *own: (confirmed.append(len(own[2])), offer(*own))
    )
    assert lists(bic.search(frame, y, strategy=strategy, top=2)) == lists(expected)
    assert sum(confirmed) < 2**18 / 8


def test_the_best_of_all_sizes_does_not_bound_a_named_size():
    X, y = noise(0, 150, 70)
    X[:, :3] += y[:, None]
    result = bic.search(X, y, size=14, gamma=1, effort=0.004, backend="cpu")
    assert not result.exact
    # Subsets of that size are still open, although none can beat the best of size 3.
    assert result.upper_bound > result.best.score + 1
    assert "max_size" not in result.notices[-1]  # one below the size would be refused


@pytest.mark.parametrize("tree", ["DELETION", "RIDGE"])
@pytest.mark.parametrize("seed", range(6))
def test_a_bound_proves_a_named_size_that_others_beat(tree, seed, monkeypatch):
    X, y = correlated(seed, 60, 14, n_classes=2 + seed % 2)
    table = with_categories(X, {1: 3, 4: 4})[0] if seed % 3 == 0 else X
    options = {"size": [1, 9, 12][seed // 2], "max_size": 13, "shrinkage": 0.2, "backend": "cpu"}
    expected = bic.search(table, y, strategy="batched", **options)
    assert expected.best.score < max(own[0].score for own in expected.by_size.values())
    monkeypatch.setattr(bound, "trees_for", lambda *_: [getattr(bound, tree)])
    monkeypatch.setattr(proofs, "seed_thresholds", lambda run: None)
    monkeypatch.setattr(proofs, "_prove_lists", lambda *_, **__: None)
    result = bic.search(table, y, strategy="bound", **options)
    assert (result.best, result.exact, result.proven_sizes) == (expected.best, True, ())
    assert result.n_subsets < expected.n_subsets


def test_a_bound_proves_the_size_that_stands_in_for_one_without_a_valid_subset():
    X, y = correlated(1, 16, 9)
    frame = with_categories(X, dict.fromkeys(range(9), 4))[0]
    expected, result = (bic.search(frame, y, size=7, strategy=own) for own in ("batched", "bound"))
    assert len(expected.best.indices) < max(expected.plan.problem.space.sizes)
    assert (result.best, result.exact) == (expected.best, True)


def test_small_sizes_get_little_work_beside_an_unproven_named_size():
    table, options = noise(11, 60, 900), {"criterion": "mahalanobis", "effort": 0.003}
    named, ranged = (
        gd.search(*table, backend="cpu", **{own: 9}, **options) for own in ("size", "max_size")
    )
    assert (named.proven_sizes, ranged.proven_sizes) == ((1, 2), (1, 2, 3))


def test_the_longest_lists_have_thresholds_before_the_walk(monkeypatch):
    lengths = []
    monkeypatch.setattr(
        proofs,
        "search_exhaustively",
        lambda run, sizes: lengths.append(len(run.state.board.lists[8])),
    )
    bic.search(*correlated(13, 80, 24), strategy="exhaustive", min_size=8, max_size=8, top=3000)
    assert lengths == [3000]


def test_the_estimate_counts_long_lists_and_averaging_and_stops_at_the_time_limit():
    def estimate(n_features=22, **options):
        return bic.plan(*noise(14, 80, n_features), backend="cpu", **options).expected_seconds

    assert estimate() < 0.2 < 2 < min(estimate(top=10_000), estimate(average=True))
    assert estimate(60, time_limit=3) <= 3 < estimate(60)
    assert "at most" not in str(bic.plan(*noise(14, 80, 38), strategy="exhaustive"))


def test_a_stopped_search_does_not_wait_for_a_long_forward_pass(monkeypatch):
    options = {"criterion": "mahalanobis", "min_size": 3, "time_limit": 1e-9}
    assert len(gd.search(*noise(15, 80, 200), **options).best.indices) > 3
    monkeypatch.setattr(beam, "_QUICK_SECONDS", -1.0)
    result = gd.search(*noise(15, 80, 200), **options)
    assert (len(result.best.indices), result.stopped) == (3, "time_limit")
