"""GMDH's layer-by-layer selection: keep the best few subsets of each size, and try their
neighbours until none is new."""

import math
from collections import Counter

import numpy as np

from ..scheduling import costs
from ..scheduling.leaderboard import OPEN, Leaderboard
from ..utils.arrays import padded
from .exhaustive import best_of_all
from .greedy import greedy_subsets
from .moves import Subset, block_moves, estimated_moves
from .run import Progress, Run

WIDTH = 32
# Sizes searched beyond the largest: some subsets are found only by dropping from larger ones.
_OVERSHOOT = 2
# More alternatives than this are left to the exact methods.
_MOST_KEPT = 2000


class Beam:
    def __init__(self, run: Run, width: int, largest: int, kept: int = 1) -> None:
        """Expands `width` subsets of each size up to `largest`, and remembers at least `kept`."""
        self.run, self.width = run, width
        largest = min(largest, run.criterion.dataset.n_features)
        sizes = range(max(1, len(run.space.included)), largest + 1)
        self.pool = Leaderboard(max(width, kept, min(run.state.board.top, _MOST_KEPT)), sizes)
        self.nanoseconds = 0.0
        self._scored: set[Subset] = set()
        self._expanded: set[Subset] = set()
        start = greedy_subsets(
            run.criterion, run.space, self.pool.top, run.plan.local.worker_memory
        )
        padding = run.criterion.dataset.n_features
        subsets = [tuple(f for f in subset if f < padding) for subset in start.tolist()]
        blocks = block_moves(run.job.worker(), run.space.included)
        self.score([*subsets, *(move.subset() for move in blocks)])

    def score(self, subsets: list[Subset]) -> None:
        run, before = self.run, self.pool.copy()
        new = [
            s for s in dict.fromkeys(subsets) if s not in self._scored and len(s) in self.pool.sizes
        ]
        self._scored.update(new)
        self.pool.offer(
            run.criterion, padded(new, run.criterion.dataset.n_features), run.batch_bytes
        )
        run.state.board.merge(self.pool.news_since(before))
        for size, count in Counter(map(len, new)).items():
            self.nanoseconds += count * costs.solve_nanoseconds(run.criterion.statistic, size)
            if size in run.space.sizes:
                run.n_sampled[size] += count

    def improve(self, at_once: int, budget_seconds: float) -> None:
        """Expand `at_once` subsets at a time, the smallest first."""
        while self.nanoseconds < 1e9 * budget_seconds and (parents := self._waiting(at_once)):
            self.run.advance(Progress("heuristic search", 0, None))
            self._expand(parents)

    def _waiting(self, count: int) -> list[Subset]:
        """The best subset's own neighbours come first, in case the budget ends below its size."""
        lists = (own for size, own in self.pool.lists.items() if size in self.run.space.sizes)
        best = min((entries[0] for entries in lists), default=None)
        waiting = [best.features] if best and best.size <= 300 else []
        chooses_size = self.run.criterion.definition.size_chooser is None
        for size in sorted(self.pool.lists):
            if chooses_size and best and size > max(64, best.size + 16):
                break
            waiting += [entry.features for entry in self.pool.lists[size][: self.width]]
        fresh = [subset for subset in dict.fromkeys(waiting) if subset not in self._expanded]
        return sorted(fresh[:count], key=len)

    def _expand(self, parents: list[Subset]) -> None:
        criterion, worker = self.run.criterion, self.run.job.worker()
        self._expanded.update(parents)
        floors, most = self.pool.thresholds(criterion)[0], self.pool.top
        if not criterion.statistic.has_exact_moves:
            # The estimates are D², a rough guide only, so more of them get a real score.
            floors, most = np.minimum(floors, OPEN), 4 * most
        taken: Counter[int] = Counter()
        chosen: dict[Subset, None] = {}
        for move in sorted(
            estimated_moves(worker, parents, floors, most), key=lambda m: -m.quality
        ):
            if taken[move.size] < most:
                subset = move.subset()
                if subset not in chosen and subset not in self._scored:
                    chosen[subset] = None
                    taken[move.size] += 1
        blocks = [move.subset() for parent in parents for move in block_moves(worker, parent)]
        self.score([*chosen, *blocks])
        self.nanoseconds += costs.expansion_nanoseconds(
            criterion.statistic, list(map(len, parents))
        )


def find_quick_answer(run: Run) -> None:
    """For a search that was stopped before it had one: the forward pass alone."""
    run.uses("beam")
    Beam(run, width=1, largest=run.space.sizes[-1])


def seed_thresholds(run: Run) -> None:
    """Spend a small share of an exact search's work, so that few subsets will need confirming."""
    if "seeded" not in run.state.steps:
        # A subset has only so many good neighbours, so a long list needs more of them expanded.
        top = min(run.state.board.top, _MOST_KEPT)
        beam = Beam(run, width=1 + top // 16, largest=run.space.sizes[-1])
        core_seconds = run.plan.core_seconds(run.space.sizes) / min(1.0, run.plan.hardware.speed)
        if core_seconds > 0.001:
            beam.improve(at_once=64, budget_seconds=min(1.0, 0.01 + core_seconds / 60) + top / 1000)
        run.finish_heuristic("seeded")


def search_beam(run: Run) -> None:
    run.uses("beam")
    if "beam" in run.state.steps:
        return
    effort = run.plan.options.effort
    beam = Beam(
        run,
        width=min(max(1, round(WIDTH * math.sqrt(effort))), _MOST_KEPT),
        largest=run.space.sizes[-1] + _OVERSHOOT,
    )
    # Features that work only together are invisible to a forward pass.
    n_included = len(run.space.included)
    pairs = range(max(1, n_included), min(n_included + 2, run.space.sizes[-1]) + 1)
    if pairs and run.plan.core_seconds(pairs) <= run.plan.budget_seconds:
        beam.score([entry.features for entry in best_of_all(run, pairs, beam.pool).entries()])
    beam.improve(at_once=beam.width, budget_seconds=costs.BEAM_BUDGET_SECONDS * effort)
    run.finish_heuristic("beam")
