"""Leaving out whole groups, or rows with noise: the walk of refits, and their batched solves."""

import numpy as np
import pytest

import gpu_discrim as gd
from gpu_discrim.criteria import refitting
from gpu_discrim.scheduling.worker import Leaders
from gpu_discrim.strategies import proofs
from gpu_discrim.utils.arrays import padded

from .tables import lists
from .test_exactness import class_score


@pytest.fixture(autouse=True)
def unseeded(monkeypatch):
    monkeypatch.setattr(proofs, "seed_thresholds", lambda run: None)


def subjects(seed, n_columns):
    """One to four visits of each, of which a few lie in the other class."""
    generator = np.random.default_rng(seed)
    groups = generator.permutation(np.repeat(np.arange(18), 1 + np.arange(18) % 4))
    y = groups % 2 ^ (generator.random(len(groups)) < 0.1)
    X = generator.standard_normal((18, n_columns))[groups] + generator.standard_normal((len(y), 1))
    X += 0.4 * generator.standard_normal(X.shape) + y[:, None] * generator.random(n_columns)
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    X[:, 2] = np.where(groups == 3, X[:, 2], 0.0)
    return X, y, groups


CASES = {
    "groups": {},
    "shrunk": {"shrinkage": 0.2, "include": [4]},
    "noise": {"noise": 0.3, "groups": None},
    "both": {"noise": [0.5, 0] * 5, "max_size": 4},
    "budget": {"feature_costs": {j: 1 + j % 3 for j in range(10)}, "budget": 9, "min_spacing": 2},
    "blocks": {"feature_groups": {"a": [3, 4], "b": [5, 6, 7]}, "max_size": 6},
}


@pytest.mark.parametrize(
    ("criterion", "case"),
    [
        (criterion, case)
        for criterion in ("sliding", "loo", "loo-error", "regression")
        for case in CASES
        if case != "budget" or criterion == "loo"  # it takes a kernel of its own
    ],
)
def test_the_walk_finds_what_solving_every_subset_finds(criterion, case, backend):
    X, y, groups = subjects(len(case), 10)
    function = gd.search
    if criterion == "regression":
        function, criterion, y = gd.regress, "loo", y + X[:, 3]
    options = {"criterion": criterion, "groups": groups, "max_size": 10, "top": 2} | CASES[case]
    walked = function(X, y, strategy="exhaustive", backend=backend, **options)
    assert lists(walked) == lists(function(X, y, strategy="batched", backend="numpy", **options))


@pytest.mark.parametrize("case", ["groups", "noise", "both"])
@pytest.mark.parametrize("criterion", ["sliding", "loo", "loo-error", "regression"])
def test_thresholds_right_at_the_leaders_pass_on_just_those(criterion, case, backend, monkeypatch):
    X, y, groups = subjects(2, 13)
    X = X[:, 3:]
    function = gd.search
    if criterion == "regression":
        function, criterion, y = gd.regress, "loo", y + X[:, 3]
    options = {"criterion": criterion, "groups": groups, "top": 1, "threads": 1} | CASES[case]
    options |= {"max_size": 6}
    expected = function(X, y, strategy="batched", backend="numpy", **options)
    leaders = [own[0].indices for own in expected.by_size.values()]
    passed, take = set(), Leaders.take

    def seed(run):
        run.state.board.offer(run.criterion, padded(leaders, 10), 1 << 20)

    def record(sink, subsets, final):
        passed.update(tuple(own[own < 10].tolist()) for own in subsets)
        take(sink, subsets, final)

    monkeypatch.setattr(proofs, "seed_thresholds", seed)
    monkeypatch.setattr(Leaders, "take", record)
    function(X, y, strategy="exhaustive", backend=backend, **options)
    assert passed == set(leaders)


@pytest.mark.parametrize("criterion", ["sliding", "loo", "loo-error"])
def test_scores_are_those_of_literal_refits_however_the_sums_are_shared(criterion, monkeypatch):
    X, y, groups = subjects(0, 8)
    subsets = [[0], [3, 7], [0, 3, 7], [0, 4, 5, 6, 7]]
    held = gd.score(X, y, subsets, criterion, groups=groups)
    expected = [class_score(X[:, own], y, criterion, None, groups) for own in subsets]
    assert held == pytest.approx(np.array(expected, dtype=float), rel=1e-9)
    monkeypatch.setattr(refitting, "_MOST_HELD_CELLS", 0)
    assert gd.score(X, y, subsets, criterion, groups=groups).tolist() == held.tolist()
    assert gd.score(X, y, subsets[2:3], criterion, groups=groups)[0] == held[2]


def test_many_columns_are_walked_without_tiles_until_their_refits_do_not_fit(monkeypatch):
    X, y, groups = subjects(1, 130)
    options = {"criterion": "loo", "groups": groups, "max_size": 2, "strategy": "exhaustive"}
    plan = gd.plan(X, y, **options)
    assert plan.problem.criterion.statistic.can_walk
    monkeypatch.setattr(refitting, "_MOST_HELD_CELLS", 100_000)
    assert not gd.plan(X, y, **options).problem.criterion.statistic.can_walk
    assert lists(gd.run(plan)) == lists(gd.search(X, y, **options))
