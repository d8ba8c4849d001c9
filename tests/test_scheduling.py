import itertools
import math
import tracemalloc
from collections import Counter

import numpy as np
import pytest

import gpu_discrim as gd
from gpu_discrim.backends.base import Backend
from gpu_discrim.backends.numpy_backend import NumpyBackend
from gpu_discrim.scheduling import stages
from gpu_discrim.scheduling.executors import Job
from gpu_discrim.scheduling.leaderboard import OPEN
from gpu_discrim.scheduling.subtrees import Subtree, cut_subtrees
from gpu_discrim.scheduling.tiles import Tiling, cut_tiles
from gpu_discrim.utils.combinatorics import n_subsets, unrank

from . import bic
from .tables import correlated


class Collector:
    """A sink that wants every subset."""

    appetite = 1

    def __init__(self, n_features):
        self.n_features, self.seen = n_features, Counter()

    def thresholds(self):
        return np.append(np.nan, np.full(self.n_features, OPEN))[None, :]

    def settle(self, is_finished):
        pass

    def take(self, subsets, final):
        if final:
            self.seen.update(
                tuple(f for f in row if f < self.n_features) for row in subsets.tolist()
            )


def visit(plan, start=0, stop=math.inf):
    """The subsets that the kernels reach in the chunks from `start` to `stop`, and their count."""
    criterion, space = plan.problem.criterion, plan.problem.space
    worker = Job(criterion, space, plan.hardware).worker()
    sink, total = Collector(criterion.dataset.n_features), 0
    for stage in plan.stages(space.sizes):
        for chunk, count in stages.cut_stage(criterion, space, plan.hardware, stage, start):
            if start + total < stop:
                worker.screen(chunk, sink)
                total += count
    return sink.seen, total


@pytest.mark.parametrize("seed", range(18))
@pytest.mark.parametrize("backend", ["cpu", "numpy"])
def test_chunks_cover_each_subset_exactly_once(backend, seed, monkeypatch):
    generator = np.random.default_rng(seed)
    way = ["tree", "batched", "tiles"][seed % 3]
    m = int(generator.integers(34, 45) if way == "tiles" else generator.integers(2, 14))
    include = [1] * int(generator.integers(2))
    largest = int(generator.integers(2, 4 if way == "tiles" else m + 1))
    smallest = int(generator.integers(1, largest + 1))
    monkeypatch.setattr(stages, "_FEWEST_TILED_FEATURES", 2 if way == "tiles" else 128)
    limit = int(generator.integers(20, 3000))
    monkeypatch.setattr(stages, "most_work", lambda *_: limit)
    monkeypatch.setattr(Backend, "capacity", 200)
    monkeypatch.setattr(NumpyBackend, "capacity", 200)
    plan = gd.plan(
        *correlated(seed, 100, m),
        criterion=["mahalanobis", "loo"][seed % 2],
        strategy="batched" if way == "batched" else "exhaustive",
        min_size=smallest,
        max_size=largest,
        include=include,
        backend=backend,
        memory_limit=100_000,
    )
    sizes = range(smallest, largest + 1)
    everything = (s for size in sizes for s in itertools.combinations(range(m), size))
    expected = Counter(subset for subset in everything if set(include) <= set(subset))
    seen, total = visit(plan)
    assert seen == expected
    assert total == plan.n_subsets == len(expected)


@pytest.mark.parametrize("use_tiles", [False, True])
def test_another_chunk_size_carries_on_from_any_boundary(use_tiles, monkeypatch):
    monkeypatch.setattr(stages, "_FEWEST_TILED_FEATURES", 2 if use_tiles else 128)
    options = {"min_size": 3, "max_size": 3, "criterion": "mahalanobis", "memory_limit": 100_000}
    plan = bic.plan(*correlated(0, 100, 40), **options)
    for stop in (1, 2500, 7000):
        monkeypatch.setattr(stages, "most_work", lambda *_: 300)
        before, count = visit(plan, stop=stop)
        monkeypatch.setattr(stages, "most_work", lambda *_: 4000)
        after, _ = visit(plan, start=count)
        assert before + after == Counter(itertools.combinations(range(40), 3))


def test_counts_are_exact_beyond_64_bits():
    assert n_subsets(300, 1, 20) == sum(math.comb(300, size) for size in range(1, 21))
    assert n_subsets(200, 0, 200) == 2**200


def test_chunks_are_cut_lazily():
    chunk, count = next(cut_subtrees(Subtree((), 70, 1, 70), 10**8, start=2**69))
    assert count == chunk.n_subsets <= 10**8
    _, count = next(cut_tiles(Tiling((), 20_000, 5, 1024), 10**8, start=10**17))
    assert count <= 10**8


def test_unranking_is_colexicographic():
    expected = sorted(itertools.combinations(range(9), 4), key=lambda subset: subset[::-1])
    assert list(map(tuple, unrank(np, 9, 4, 17, 126).tolist())) == expected[17:]


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((60, 24), {"backend": "cpu"}),
        ((60, 19), {"backend": "numpy"}),
        ((60, 17), {"strategy": "batched"}),
        ((30, 3000), {"max_size": 2}),
    ],
)
def test_memory_stays_within_the_limit(shape, options):
    X, y = correlated(1, *shape)
    options = {"strategy": "exhaustive", "memory_limit": "4MB", "top": 1, **options}
    bic.search(X[:, :140], y, **options)  # compiles
    plan = bic.plan(X, y, **options)
    tracemalloc.start()
    try:
        gd.run(plan)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4e6 + 2 * X.nbytes


def test_progress_counts_up_to_the_total():
    reports = []
    bic.search(*correlated(2, 60, 27), strategy="exhaustive", threads=2, progress=reports.append)
    done = [report.done for report in reports if report.total == 2**27 - 1]
    assert len(set(done)) > 2
    assert done == sorted(done)
    assert done[-1] == 2**27 - 1
