"""Screening in float32 changes no result."""

import numpy as np
import pytest

import gpu_discrim as gd
from benchmarks.precision import CASES, Trial, ill_conditioned, loses_a_leader
from gpu_discrim.backends.cpu import CpuBackend
from gpu_discrim.backends.cuda import CudaBackend
from gpu_discrim.backends.single_screen import Patience, SingleScreen
from gpu_discrim.backends.subtree_screen import Roots
from gpu_discrim.backends.tile_screen import TileFeatures, screen_tile
from gpu_discrim.scheduling import costs
from gpu_discrim.scheduling.hardware import choose_hardware

from .tables import correlated, lists, spectra, with_categories

COMPILED = ["cpu", "emulated", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture
def launches(monkeypatch):
    """Makes the smallest walk try float32, and lists each launch's kernel and survivors."""
    monkeypatch.setattr(costs, "SHORTEST_SINGLE_NANOSECONDS", 1.0)
    monkeypatch.setattr(costs, "FEWEST_SINGLE_ROOT_SUBSETS", 1)
    monkeypatch.setattr(costs, "SECOND_LOOK_NANOSECONDS", 0.01)
    seen = []
    for kind in (CpuBackend, CudaBackend):

        def launch(self, kernel, *arguments, original=kind.launch):
            seen.append((kernel, survivors := original(self, kernel, *arguments)))
            return survivors

        monkeypatch.setattr(kind, "launch", launch)
    return seen


def in_single(launches):
    return [survivors for kernel, survivors in launches if kernel.single]


@pytest.mark.parametrize("backend", COMPILED, indirect=True)
@pytest.mark.parametrize("case", CASES)
def test_every_kernel_keeps_the_leaders_that_the_cpu_keeps_in_double(case, backend, request):
    own, cpu = (choose_hardware(name, threads=1).open(0) for name in (backend, "cpu"))
    n_leaders = 0
    for seed in (3,) if "emulated" in request.node.name else range(24):
        trial, peer, size = Trial(case, seed, own), Trial(case, seed, cpu), 3
        with own.active():
            for single in (False, True):
                assert trial.in_tile(single, size) == peer.in_tile(False, size)
                if trial.conditioning is not None:
                    expected = peer.in_subtree(False)
                    assert trial.in_subtree(single) == expected
                    n_leaders += len(expected)
    assert n_leaders > 0


@pytest.mark.parametrize("case", CASES)
def test_without_the_allowances_leaders_are_lost(case):
    cpu = choose_hardware("cpu", threads=1).open(0)
    trials = (Trial(case, seed, cpu) for seed in range(12))
    bounded = (trial for trial in trials if trial.conditioning is not None)
    assert any(loses_a_leader(trial, 0.0, trial.in_subtree(False)) for trial in bounded)


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "split"},
        {"criterion": "split", "strategy": "bound"},
        {"criterion": "bic", "max_size": 5},
        {"criterion": "bic", "min_size": 9, "include": [3, 8]},
        {"criterion": "loo-error", "max_size": 4},
    ],
    ids=str,
)
def test_a_search_with_categories_gives_the_lists_of_numpy(launches, options):
    X, y = correlated(5, 90, 17)
    frame = with_categories(X, {2: 3, 11: 4})[0]
    options = {"strategy": "exhaustive", "threads": 1, **options}
    result = gd.search(frame, y, backend="cpu", **options)
    assert any(survivors.complete for survivors in in_single(launches))
    assert lists(result) == lists(gd.search(frame, y, backend="numpy", **options))


def test_ill_conditioned_twigs_are_walked_in_double(launches):
    table, options = (
        spectra(0, 80, 17, 1e-3),
        {"criterion": "mahalanobis", "strategy": "exhaustive"},
    )
    result = gd.search(*table, backend="cpu", threads=1, **options)
    assert any((survivors.rows[:, 3] == 0).any() for survivors in in_single(launches))
    assert lists(result) == lists(gd.search(*table, backend="numpy", **options))


def test_a_screen_that_lets_too_much_through_is_tried_ever_less(launches, monkeypatch):
    monkeypatch.setattr(costs, "SECOND_LOOK_NANOSECONDS", 1e9)
    monkeypatch.setattr(costs, "second_looks_outweigh", lambda *_: False)
    monkeypatch.setattr("gpu_discrim.scheduling.stages.most_work", lambda *_: 256)
    table, options = spectra(1, 60, 15, 1e-4), {"criterion": "split", "strategy": "exhaustive"}
    result = gd.search(*table, backend="cpu", threads=1, **options)
    assert 0 < len(in_single(launches)) < len(launches) / 5
    assert lists(result) == lists(gd.search(*table, backend="numpy", **options))


def test_float32_is_not_tried_where_it_would_leave_most_twigs(launches, monkeypatch):
    monkeypatch.setattr(costs, "SECOND_LOOK_NANOSECONDS", 4e3)
    gd.search(*spectra(1, 60, 15, 1e-4), criterion="split", strategy="exhaustive", backend="cpu")
    assert launches
    assert not in_single(launches)


@pytest.mark.parametrize("noise", [3e-2, 1e-2, 3e-3])
def test_the_share_of_twigs_left_to_float64_is_foreseen(noise):
    problem = gd.plan(*spectra(0, 120, 21, noise), criterion="split", backend="cpu").problem
    criterion, patience = problem.criterion, Patience()
    patience.record(succeeded=False)
    cpu = choose_hardware("cpu", threads=1).open(0)
    screen = SingleScreen(
        criterion.statistic, cpu, problem.space.constraints, criterion.conditioning, patience
    )
    free = screen.best_first(np.arange(21)[None, :])
    roots = Roots(free[:, :0], free, np.array([21]))
    left = screen.narrow_down(roots, free, np.full((1, 22), 1e9), 1 << 14)
    share = np.count_nonzero(left.depth) / 2 ** (21 - 9)
    assert share > 0
    assert criterion.conditioning.share_left == pytest.approx(share, abs=0.1)


@pytest.mark.parametrize("walk", ["tile", "block", "subtree"])
def test_launches_in_double_are_cut_to_the_backends_limit(walk, launches, monkeypatch):
    X, y = spectra(0, 80, 130 if walk == "tile" else 17, 1e-4)
    options = {"criterion": "mahalanobis", "strategy": "exhaustive", "backend": "cpu", "threads": 1}
    if walk == "tile":
        options["max_size"] = 2
    elif walk == "block":
        options["feature_groups"] = {f"g{j}": [2 * j, 2 * j + 1] for j in range(8)}
    monkeypatch.setattr(CpuBackend, "capacity", 1 << 14)
    whole, n_whole = gd.search(X, y, **options), len(launches)
    monkeypatch.setattr(CpuBackend, "longest_double_nanoseconds", 500 if walk == "block" else 5e3)
    assert lists(gd.search(X, y, **options)) == lists(whole)
    assert sum(kernel.walk == walk for kernel, _ in launches[n_whole:]) > 2 * n_whole


def test_a_long_launch_keeps_a_few_more_survivors_than_usual(launches, monkeypatch):
    monkeypatch.setattr(CpuBackend, "screens_in_single", False)
    table, options = correlated(2, 90, 24), {"criterion": "split", "strategy": "exhaustive"}
    gd.search(*table, backend="cpu", threads=1, **options)
    ((_, survivors),) = launches
    monkeypatch.setattr(CpuBackend, "capacity", len(survivors.rows) // 2)
    gd.search(*table, backend="cpu", threads=1, **options)
    assert len(launches) == 2


def test_a_table_without_an_inverse_stays_in_double(launches):
    gd.search(*correlated(0, 12, 14), criterion="mahalanobis", strategy="exhaustive", backend="cpu")
    assert launches
    assert not in_single(launches)


def test_sums_over_too_many_rows_stay_in_double(launches, monkeypatch):
    monkeypatch.setattr("gpu_discrim.criteria.conditioning._MOST_SUMMED_ROWS", 89)
    options = {"strategy": "exhaustive", "max_size": 2, "backend": "cpu"}
    for n_features in (12, 130):
        gd.search(*correlated(0, 90, n_features), criterion="loo", **options)
    assert {kernel.walk for kernel, _ in launches} == {"subtree", "tile"}
    assert not in_single(launches)


def test_averages_do_not_depend_on_the_precision(launches, monkeypatch):
    table, options = ill_conditioned(7, 2, 15), {"average": True, "backend": "cpu", "threads": 1}
    first = gd.search(*table, criterion="bic", **options)
    assert in_single(launches)
    monkeypatch.setattr(CpuBackend, "screens_in_single", False)
    second = gd.search(*table, criterion="bic", **options)
    np.testing.assert_array_equal(first.rule.coefficients, second.rule.coefficients)


@pytest.mark.parametrize("backend", COMPILED, indirect=True)
@pytest.mark.parametrize("criterion", ["loo", "sliding", "split", "mahalanobis"])
def test_a_tile_keeps_a_subset_whose_separation_overflows(criterion, backend):
    X, y = correlated(0, 40, 3)
    X[:, 0] += 1e11 * y
    problem = gd.plan(X, y, criterion=criterion, backend="cpu").problem
    own, features = choose_hardware(backend, threads=1).open(0), np.arange(3)
    tile = TileFeatures([], features[:1], features[1:2], 1, features[None, 2:], features[1:2])
    with own.active():
        statistic = problem.criterion.statistic.on(own.xp)
        survivors = screen_tile(statistic, own, problem.space.constraints, tile, 1.0)
    assert survivors.rows.tolist() == [[0, 1, 2]]


def test_survivors_that_overflow_raise_the_thresholds_without_another_walk(launches, monkeypatch):
    monkeypatch.setattr(CpuBackend, "capacity", 40)
    table, options = correlated(2, 90, 16), {"criterion": "split", "strategy": "exhaustive"}
    result = gd.search(*table, backend="cpu", threads=1, top=3, **options)
    assert [survivors.complete for survivors in in_single(launches)] == [True]
    assert not launches[1][1].complete
    assert lists(result) == lists(gd.search(*table, backend="numpy", top=3, **options))
