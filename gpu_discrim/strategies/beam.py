"""GMDH's layer-by-layer selection: keep the best few subsets of each size, and try their
neighbours until none is new."""

import math
import time
from collections.abc import Sequence

import numpy as np

from ..scheduling import costs
from ..scheduling.leaderboard import OPEN, Leaderboard, Subset
from ..utils.arrays import Integers, padded
from .exhaustive import best_of_all
from .greedy import greedy_subsets
from .moves import Moves, block_moves, estimated_moves, joined
from .run import Progress, Run

WIDTH = 32
# Sizes searched beyond the largest: some subsets are found only by dropping from larger ones.
_OVERSHOOT = 2
_WIDEST = 2000
_STEP_NANOSECONDS = 1e8
# A forward pass alone sets no threshold for a longer list, so even a brief walk would have to
# confirm most subsets. From this many for each place, a beam is cheaper.
_SHORT_LIST, _FLOOD = 50, 150
_WIDENING = 3
_QUICK_SIZES, _QUICK_SECONDS = 32, 0.5


class Beam:
    def __init__(
        self, run: Run, width: int, largest: int, kept: int = 1, until: float = math.inf
    ) -> None:
        """Expands `width` subsets of each size up to `largest`, and remembers at least `kept`. It
        starts from a forward pass, which may end early at the moment `until`."""
        self.run, self.width = run, width
        self._padding = n_features = run.criterion.dataset.n_features
        largest = min(largest, n_features)
        sizes = range(max(1, len(run.space.included)), largest + 1)
        self.pool = Leaderboard(max(width, kept, run.state.board.top), sizes)
        self.nanoseconds = 0.0
        # A subset's key is the exclusive or of its features' marks, so a move's takes two steps.
        # If two keys ever agreed, the beam would merely pass over a subset.
        self._marks = np.append(np.random.default_rng(0).integers(2**63, size=n_features), 0)
        self._scored: set[int] = set()
        self._expanded: set[Subset] = set()
        worker, included = run.job.worker(), padded([run.space.included], n_features)
        memory = run.plan.local.worker_memory
        self.score(greedy_subsets(worker, largest, self.pool.top, memory, until))
        self._score(block_moves(worker, included).subsets(included, n_features))

    def score(self, subsets: Sequence[Subset]) -> None:
        self._score(padded(subsets, self._padding))

    def _score(self, rows: Integers) -> None:
        run, before, wanted = self.run, self.pool.copy(), self.pool.sizes
        keys, sizes = self._keys(rows), self._sizes(rows)
        new = self._unscored(keys)
        new = new[(sizes[new] >= wanted.start) & (sizes[new] < wanted.stop)]
        if len(new) == 0:
            return
        self._scored.update(keys[new].tolist())
        rows = run.space.allowed(rows[new, : sizes[new].max()])
        try:
            run.job.worker().confirm(self.pool, rows)
        finally:
            run.state.board.merge(self.pool.news_since(before))
        widths = run.criterion.dataset.blocks.widths_of(rows)
        self.nanoseconds += float(costs.solve_nanoseconds(run.criterion.statistic, widths).sum())
        run.n_sampled.update(size for size in self._sizes(rows).tolist() if size in run.space.sizes)

    def _keys(self, rows: Integers) -> Integers:
        return np.asarray(np.bitwise_xor.reduce(self._marks[rows], axis=1))

    def _sizes(self, rows: Integers) -> Integers:
        return np.asarray(np.count_nonzero(rows < self._padding, axis=1))

    def _unscored(self, keys: Integers) -> Integers:
        """Where each new key first stands, ascending."""
        distinct, firsts = np.unique(keys, return_index=True)
        return np.sort(firsts[[key not in self._scored for key in distinct.tolist()]])

    def improve(self, at_once: int, budget_seconds: float) -> None:
        """Expand `at_once` subsets at a time, the smallest first."""
        while self.nanoseconds < 1e9 * budget_seconds and self.step(at_once):
            self.run.advance(Progress("heuristic search", 0, None))

    def step(self, at_once: int) -> bool:
        """False if no subset is left to expand."""
        if parents := self._waiting(at_once):
            self._expand(parents)
        return bool(parents)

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
        # Each block's move is solved in full, and a step must stay short beside any budget.
        statistic, blocks = self.run.criterion.statistic, self.run.criterion.dataset.blocks
        if fresh and (n_blocks := len(self.run.space.blocks)):
            widths = (
                blocks.widths_of(padded(fresh[:count], blocks.n_features)) + blocks.widths.max()
            )
            work = np.cumsum(n_blocks * costs.solve_nanoseconds(statistic, widths))
            count = 1 + int(np.searchsorted(work, _STEP_NANOSECONDS))
        return sorted(fresh[:count], key=len)

    def _expand(self, parents: list[Subset]) -> None:
        criterion, worker = self.run.criterion, self.run.job.worker()
        self._expanded.update(parents)
        floors, most = self.pool.thresholds(criterion)[0], self.pool.top
        if not criterion.statistic.has_exact_moves:
            # The estimates are D², a rough guide only, so more of them get a real score.
            floors, most = np.minimum(floors, OPEN), 4 * most
        held = padded(parents, self._padding)
        moves, *later = (
            self._best_new(held, batch, most)
            for batch in estimated_moves(worker, held, floors, most)
        )
        if later:
            moves = self._best_new(held, joined([moves, *later]), most)
        self._score(joined([moves, block_moves(worker, held)]).subsets(held, self._padding))
        self.nanoseconds += costs.expansion_nanoseconds(
            criterion.statistic, list(map(len, parents))
        )

    def _best_new(self, held: Integers, moves: Moves, most: int) -> Moves:
        """Those to the `most` best subsets of each size that have no score yet."""
        moves = moves.take(np.argsort(-moves.qualities, kind="stable"))
        changes = self._marks[moves.dropped] ^ self._marks[moves.added]
        moves = moves.take(self._unscored(self._keys(held)[moves.parents] ^ changes))
        sizes = self._sizes(held)[moves.parents] + (moves.added < self._padding)
        sizes -= moves.dropped < self._padding
        order = np.argsort(sizes, kind="stable")
        ranks = np.arange(len(order)) - np.searchsorted(sizes[order], sizes[order])
        return moves.take(order[ranks < most])


def find_quick_answer(run: Run) -> None:
    """For a search that was stopped before it had one: a short forward pass alone."""
    run.uses("beam")
    run.lift_time_limit()
    until = time.monotonic() + _QUICK_SECONDS
    beam = Beam(run, width=1, largest=run.space.sizes[:_QUICK_SIZES][-1], until=until)
    # With wide blocks alone there is no forward pass, and the smallest size may be some steps away.
    while not run.state.board.lists and beam.step(at_once=1):
        pass


def pass_forward(run: Run) -> float:
    """Returns the seconds of counted work that it took."""
    return 1e-9 * Beam(run, width=1, largest=run.space.sizes[-1]).nanoseconds


def seed_thresholds(run: Run) -> None:
    """Spend a small share of an exact search's work, so that few subsets will need confirming."""
    if "seeded" not in run.state.steps:
        # A subset has only so many good neighbours, so a long list needs more of them expanded.
        top = run.state.board.top
        beam = Beam(run, width=1 + top // 16, largest=run.space.sizes[-1])
        core_seconds = run.plan.core_seconds(run.space.sizes, True) / min(1.0, run.plan.host.speed)
        is_flooded = top > _SHORT_LIST and run.plan.n_subsets > _FLOOD * top
        if core_seconds > 0.001 or is_flooded:
            beam.improve(
                at_once=max(64, beam.width),
                budget_seconds=min(1.0, 0.01 + core_seconds / 60)
                + min(1.0, run.plan.options.effort) * top / 1000,
            )
        run.finish_heuristic("seeded", 1e-9 * beam.nanoseconds)


def search_beam(run: Run, budget: float = math.inf) -> float:
    """Returns the seconds of counted work that it took."""
    run.uses("beam")
    if "beam" not in run.state.steps:
        plan, n_included = run.plan, len(run.space.included)
        beam = Beam(run, width=_usual_width(run), largest=run.space.sizes[-1] + _OVERSHOOT)
        # Features that work only together are invisible to a forward pass.
        pairs = range(max(1, n_included), min(n_included + 2, run.space.sizes[-1]) + 1)
        pairing = plan.charge(pairs) if pairs else math.inf
        if is_affordable := pairing <= plan.host_budget_seconds / 2:
            leaders = best_of_all(run, pairs, beam.pool, plan.host_budget_seconds / 10)
            beam.score([entry.features for entry in leaders.entries()])
        elif plan.tuning and plan.tuning.start:
            names = run.criterion.dataset.names
            # Tuning may have had fewer rows, and kept a feature that the search leaves out.
            start = names.find(set(plan.tuning.start).intersection(names))
            beam.score([tuple(sorted({*run.space.included, *start}))])
        beam.improve(beam.width, min(budget, costs.BEAM_BUDGET_SECONDS * plan.options.effort))
        pairing = pairing if is_affordable else 0.0
        run.finish_heuristic("beam", 1e-9 * beam.nanoseconds + pairing)
    return float(run.state.steps["beam"])


def widen_beam(run: Run, budget: float) -> None:
    """Ever wider beams, until the budget is spent or one improves no size's leader."""
    width, board = _usual_width(run), run.state.board
    while budget > 0 and width < _WIDEST:
        width = min(_WIDENING * width, _WIDEST)
        if (name := f"beam {width}") not in run.state.steps:
            # Noted, so that a resumed beam does not start from its own finds.
            seeds, before = run.state.steps.setdefault(
                "beam's start", [[list(own.features) for own in board.entries()], _leaders(board)]
            )
            beam = Beam(run, width, largest=run.space.sizes[-1] + _OVERSHOOT)
            beam.score(list(map(tuple, seeds)))
            beam.improve(min(width, 4 * WIDTH), budget)
            del run.state.steps["beam's start"]
            run.finish_heuristic(name, [1e-9 * beam.nanoseconds, before != _leaders(board)])
        seconds, has_gained = run.state.steps[name]
        budget = (budget - seconds) * has_gained


def _leaders(board: Leaderboard) -> list[list[int]]:
    return [list(entries[0].features) for _, entries in sorted(board.lists.items())]


def _usual_width(run: Run) -> int:
    return min(max(1, round(WIDTH * math.sqrt(run.plan.options.effort))), _WIDEST)
