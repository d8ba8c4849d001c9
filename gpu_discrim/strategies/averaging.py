"""Average over subsets with the weights exp(bic / 2).

The walk screens for every subset within a window of the best score. The window widens in steps
until the inclusion probabilities have settled.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..criteria.criterion import HOST_BATCH_BYTES, Criterion
from ..criteria.solves import solve
from ..criteria.statistic import Scores
from ..scheduling import costs
from ..scheduling.executors import Task
from ..scheduling.hardware import Hardware
from ..scheduling.leaderboard import Leaderboard
from ..scheduling.screening import Chunk
from ..scheduling.stages import cut_stage
from ..scheduling.worker import Worker
from ..utils.arrays import Integers, Reals, padded
from .beam import Beam
from .run import Progress, Run

# In units of bic.
_FIRST_WINDOW, _STEP, _NARROWEST_FINAL_WINDOW = 4.0, 6.0, 16.0
# The search ends when the steps to come, if each shrinks as the last did, would add less than this
# share of the weight and move no inclusion probability by this much.
_TAIL_WEIGHT, _TAIL_CHANGE = 0.02, 0.005
# About as many walks as the steps take.
_N_WALKS = 8


@dataclass
class Sums:
    """Over some subsets, each weighted by exp((its bic − the best) / 2)."""

    n_subsets: int
    weight: float
    inclusions: Reals
    """By feature, with one more for padding."""
    directions: Reals
    """(classes − 1, columns + 1)."""

    @classmethod
    def empty(cls, criterion: Criterion) -> Self:
        dataset = criterion.dataset
        shape = (len(criterion.statistic.moments.contrasts), dataset.n_columns + 1)
        return cls(0, 0.0, np.zeros(dataset.n_features + 1), np.zeros(shape))

    def add(self, other: "Sums") -> None:
        self.n_subsets += other.n_subsets
        self.weight += other.weight
        self.inclusions += other.inclusions
        self.directions += other.directions

    def add_subsets(self, criterion: Criterion, subsets: Integers, weights: Reals) -> None:
        moments = criterion.statistic.moments
        self.n_subsets += len(subsets)
        self.weight += float(weights.sum())
        spread = np.repeat(weights, subsets.shape[1])
        self.inclusions += np.bincount(subsets.ravel(), spread, len(self.inclusions))
        gaps, columns = (
            moments.means[1:] - moments.means[0],
            criterion.dataset.blocks.columns_of(subsets),
        )
        widths = np.count_nonzero(columns < criterion.dataset.n_columns, axis=1)
        for width in np.unique(widths).tolist():
            rows, step = (
                np.flatnonzero(widths == width),
                criterion.batch_length(width, HOST_BATCH_BYTES),
            )
            for batch in np.split(rows, range(step, len(rows), step)):
                own = np.ascontiguousarray(columns[batch, :width].T)
                solution = solve(np, moments.submatrices(own), gaps[:, own].transpose(1, 0, 2))
                for side, total in enumerate(self.directions):
                    weighted = solution.direction(side) * weights[batch]
                    total += np.bincount(own.ravel(), weighted.ravel(), len(total))


class Average(NamedTuple):
    sums: Sums
    is_approximate: bool
    """Whether subsets that matter may be missing."""


class _Shell:
    """The sink that sums the subsets whose bic lies from `low` up to `high`."""

    appetite = 64

    def __init__(self, criterion: Criterion, sizes: range, best: float, low: float, high: float):
        self._criterion, self._best, self._low, self._high = criterion, best, low, high
        self.sums, self._unsettled = Sums.empty(criterion), Sums.empty(criterion)
        floors = Scores(np.full(len(sizes), low), np.zeros(len(sizes)))
        self._thresholds = criterion.thresholds(floors, np.array(sizes), sizes[-1])

    def thresholds(self) -> Reals:
        return self._thresholds

    def take(self, subsets: Integers, final: bool) -> None:
        if final and len(subsets):
            # In one order, so that the precision of the screen does not alter the sums.
            subsets = subsets[np.lexsort(subsets.T)]
            scores = self._criterion.score(subsets).values
            if (inside := (self._low <= scores) & (scores < self._high)).any():
                weights = np.exp((scores[inside] - self._best) / 2)
                self._unsettled.add_subsets(self._criterion, subsets[inside], weights)

    def settle(self, is_finished: bool) -> None:
        if is_finished:
            self.sums.add(self._unsettled)
        self._unsettled = Sums.empty(self._criterion)


def _sum_shell(worker: Worker, chunk: Chunk, best: float, low: float, high: float) -> Sums:
    shell = _Shell(worker.criterion, worker.space.sizes, best, low, high)
    worker.screen(chunk, shell)
    return shell.sums


def average_subsets(run: Run) -> Average:
    plan, best = run.plan, run.state.board.best
    assert best is not None
    if plan.charge(run.space.sizes) * _N_WALKS > plan.host_budget_seconds:
        return average_lists(run.criterion, _good_subsets(run, best.size))
    walking, walker = plan.core_seconds(run.space.sizes), plan.hardware_for(run.space.sizes)

    def tasks(low: float, high: float, hardware: Hardware) -> Iterator[Task]:
        for stage in plan.stages(run.space.sizes):
            for chunk, _ in cut_stage(run.criterion, run.space, hardware, stage, 0):
                yield _sum_shell, (chunk, best.score, low, high)

    total, window, high, last_weight = Sums.empty(run.criterion), _FIRST_WINDOW, np.inf, np.inf
    each = costs.averaged_nanoseconds(run.criterion.statistic, best.size, len(run.space.free))
    affordable = 1e9 * costs.AVERAGING_BUDGET_SECONDS * plan.options.effort / each
    while True:
        run.advance(Progress("averaging", 0, None))
        weight, count = total.weight, total.n_subsets
        before = total.inclusions / max(weight, 1.0)
        # The survivors are solved on the host, where a GPU's few threads would be the limit.
        on_host = count * each * 1e-9 * plan.host.n_workers > walking * walker.n_workers
        hardware = plan.host if on_host else walker
        # In the chunks' order, so that threads do not alter the rounding.
        for sums in run.execute_in_order(tasks(best.score - window, high, hardware), hardware):
            total.add(sums)
        added = total.weight - weight
        change = np.abs(total.inclusions / total.weight - before)[:-1].max()
        to_come = added / (last_weight - added) if added < last_weight else np.inf if added else 0
        has_settled = to_come * max(added / total.weight / _TAIL_WEIGHT, change / _TAIL_CHANGE) < 1
        if total.n_subsets == plan.n_subsets or (has_settled and window >= _NARROWEST_FINAL_WINDOW):
            return Average(total, is_approximate=False)
        if total.n_subsets**2 / max(count, 1000) > affordable:
            return Average(total, is_approximate=True)
        high, window, last_weight = best.score - window, window + _STEP, added


def _good_subsets(run: Run, best_size: int) -> Leaderboard:
    n_sampled = run.n_sampled.copy()
    beam = Beam(run, width=64, kept=500, largest=min(run.space.sizes[-1], best_size + 6))
    beam.score([entry.features for entry in run.state.board.entries()])
    beam.improve(at_once=64, budget_seconds=costs.BEAM_BUDGET_SECONDS * run.plan.options.effort)
    run.n_sampled = n_sampled  # most of these were counted when the search met them
    board = Leaderboard(beam.pool.top, run.space.sizes)
    board.merge(beam.pool.entries())
    return board


def average_lists(criterion: Criterion, board: Leaderboard) -> Average:
    entries, sums = board.entries(), Sums.empty(criterion)
    scores = np.array([entry.score for entry in entries])
    near = scores > scores.max() - 30
    subsets = padded([entry.features for entry in entries], criterion.dataset.n_features)
    sums.add_subsets(criterion, subsets[near], np.exp((scores[near] - scores.max()) / 2))
    return Average(sums, is_approximate=True)
