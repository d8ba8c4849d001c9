"""A search in progress: what every strategy works through."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from ..arrays import Integers
from ..criteria.base import HOST_BATCH_BYTES
from ..planning import Plan
from ..scheduling.executors import Executor, Job, Task
from ..scheduling.state import State

Label = TypeVar("Label")


class Progress(NamedTuple):
    step: str
    done: float
    total: float | None
    """None when the amount of work cannot be known beforehand."""


class TimeLimitError(Exception):
    """Unwinds a strategy whose time is up."""


class Run:
    def __init__(
        self,
        plan: Plan,
        job: Job,
        executor: Executor,
        state: State,
        on_progress: Callable[[Progress], None],
    ) -> None:
        """`on_progress` is called only while `state` is consistent."""
        self.plan, self.job, self.state = plan, job, state
        self.criterion, self.space = job.criterion, job.space
        self.methods: list[str] = []
        self.n_partly_covered = 0
        """Subsets visited in sizes that are not yet proven."""
        self._executor, self._on_progress = executor, on_progress
        self._deadline = time.monotonic() + (plan.options.time_limit or float("inf"))
        self._progress = Progress("starting", 0, None)

    def uses(self, method: str) -> None:
        if method not in self.methods:
            self.methods.append(method)

    def report(self, progress: Progress) -> None:
        self._progress = progress
        self._on_progress(progress)

    def advance(self, progress: Progress | None = None) -> None:
        """Report progress, and stop here if time is up and there is an answer to give."""
        self.report(progress or self._progress)
        if self.state.board.lists and time.monotonic() > self._deadline:
            raise TimeLimitError

    def execute(self, tasks: Iterable[tuple[Label, Task]]) -> Iterator[tuple[Label, Any]]:
        return self._executor.run(tasks, self.advance)

    def offer(self, subsets: Integers) -> None:
        n_bytes = min(self.plan.hardware.worker_memory, HOST_BATCH_BYTES)
        self.state.board.offer(self.criterion, subsets, n_bytes)
