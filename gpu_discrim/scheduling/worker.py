"""Confirm what the screens let through, and so turn a chunk into its leaders."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..backends.base import Backend
from ..criteria.criterion import Criterion, host_batch_bytes
from ..criteria.ridge_form import RidgeForm
from ..utils.arrays import Array, Integers, Reals
from . import costs
from .leaderboard import OPEN, Entry, Leaderboard
from .screening import Chunk, Screener, Sink
from .space import Space

_SLICE_NANOSECONDS = 1e8


class Findings(NamedTuple):
    """Of one task of a tree."""

    entries: list[Entry]
    nodes: Array
    """Those still to be explored."""
    nanoseconds: float
    """Without the confirmations, which the worker counts."""
    leaves: Any = None
    """What it left for a GPU to walk."""


class OverspentError(Exception):
    """A task's confirmations would cost more than it was allowed."""


class Leaders:
    """The sink that confirms survivors and keeps the best."""

    def __init__(
        self,
        worker: "Worker",
        board: Leaderboard,
        floors: Reals | float = OPEN,
        overall: bool = False,
    ) -> None:
        """`floors` are thresholds that hold whatever the board has."""
        self._worker, self.board, self._floors, self._overall = worker, board, floors, overall
        self.appetite = 1 + board.top // 100
        self._thresholds: Reals | None = None

    def thresholds(self) -> Reals:
        if self._thresholds is None:
            own = self.board.thresholds(self._worker.criterion, self._overall)
            self._thresholds = np.maximum(own, self._floors)
        return self._thresholds

    def take(self, subsets: Integers, final: bool) -> None:
        before = self.board.copy()
        self._worker.confirm(self.board, subsets)
        if self.board.news_since(before):
            self._thresholds = None

    def settle(self, is_finished: bool) -> None:
        """Repeats do a leaderboard no harm."""


def find_leaders(worker: "Worker", chunk: Chunk, board: Leaderboard) -> list[Entry]:
    """What `chunk` adds to `board`, which is left as it is."""
    sink = Leaders(worker, board.copy())
    worker.screen(chunk, sink)
    return sink.board.news_since(board)


class Worker:
    """One thread's backend, with the search's data on it."""

    def __init__(
        self, criterion: Criterion, space: Space, backend: Backend, check_in: Callable[[], None]
    ) -> None:
        """`check_in` is called between launches, and may raise to abandon the chunk."""
        self.check_in = check_in
        self.criterion, self.space, self.backend = criterion, space, backend
        self._confirming, self._allowance = 0.0, math.inf
        self._screener = Screener(criterion, space, backend, check_in)

    @cached_property
    def ridge_form(self) -> RidgeForm:
        with self.backend.active():
            return self.criterion.ridge_form.on(self.backend.xp)

    def confirm(self, board: Leaderboard, subsets: Integers) -> None:
        """Solve them on the host, in slices short enough to be stopped between."""
        if len(subsets := self.space.allowed(subsets)) == 0:
            return
        criterion = self.criterion
        each = costs.solve_nanoseconds(
            criterion.statistic, criterion.dataset.blocks.widths_of(subsets)
        )
        ends = np.flatnonzero(np.diff(np.cumsum(each) // _SLICE_NANOSECONDS)) + 1
        for number, (part, own) in enumerate(
            zip(np.split(subsets, ends), np.split(each, ends), strict=True)
        ):
            if number:
                self.check_in()
            self._confirming += own.sum()
            if self._confirming > self._allowance:
                raise OverspentError
            board.offer(criterion, part, host_batch_bytes(self.backend.memory))

    def within(
        self, allowance: float, task: Callable[..., Any], *arguments: Any
    ) -> tuple[Any, float]:
        """A task's result, or None if its confirmations went over `allowance` nanoseconds; and
        what they cost."""
        self._confirming, self._allowance = 0.0, allowance
        try:
            return task(self, *arguments), self._confirming
        except OverspentError:
            return None, allowance
        finally:
            self._allowance = math.inf

    def screen(self, chunk: Chunk, sink: Sink) -> None:
        """Pass to `sink` every subset of `chunk` that might beat its thresholds."""
        self._screener.screen(chunk, sink)
