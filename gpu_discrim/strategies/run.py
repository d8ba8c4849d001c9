"""A search in progress: what every strategy works through."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ..criteria.criterion import host_batch_bytes
from ..scheduling.executors import Executor, Job, Task, open_executor
from ..scheduling.hardware import Hardware
from ..scheduling.leaderboard import Entry
from ..scheduling.plan import Plan
from ..scheduling.state import State
from ..utils.arrays import Integers

Label = TypeVar("Label")


class Progress(NamedTuple):
    """How far a search has come. A `progress` function is called with one as the work advances.

    Attributes:
        step: What is being done, such as `"all subsets of sizes 1-3"`.
        done: How much of this step is done.
        total: How much there is to do in this step, or `None` if that cannot be known.
    """

    step: str
    done: float
    total: float | None


class TimeLimitError(Exception):
    """Unwinds a strategy whose time is up."""


@dataclass
class _Deadline:
    """Apart from the run, so that the workers make no cycle that would keep its data in memory."""

    moment: float

    def check(self) -> None:
        if time.monotonic() > self.moment:
            raise TimeLimitError


class Run(ExitStack):
    """Leaving it as a context stops the workers."""

    def __init__(self, plan: Plan, state: State, on_progress: Callable[[Progress], None]) -> None:
        """`on_progress` is called only while `state` is consistent."""
        super().__init__()
        self.plan, self.state = plan, state
        self.criterion, self.space = plan.problem.criterion, plan.problem.space
        self._deadline = _Deadline(time.monotonic() + (plan.options.time_limit or float("inf")))
        self.job = Job(self.criterion, self.space, plan.local, self._deadline.check)
        """For the work done in this thread."""
        self.batch_bytes = host_batch_bytes(plan.host.worker_memory)
        self.methods: list[str] = []
        self.backend = plan.host.backend
        """That of the GPUs, once they have been given work."""
        self.n_sampled = Counter(state.n_sampled)
        """By size, the subsets that heuristics have scored."""
        self.n_partly_covered = 0
        """Subsets visited in sizes that are not yet proven."""
        self._executors: dict[Hardware, Executor] = {}
        self._on_progress, self._progress = on_progress, Progress("starting", 0, None)

    @property
    def answer(self) -> Entry | None:
        """The best so far. If none has the named size, the nearest smaller size stands in."""
        board, size = self.state.board, self.plan.options.size
        if size is None or not (sizes := [own for own in board.lists if own <= size]):
            return board.best
        return board.lists[max(sizes)][0]

    def uses(self, method: str) -> None:
        if method not in self.methods:
            self.methods.append(method)

    def finish_heuristic(self, step: str, notes: Any = True) -> None:
        """A heuristic that is stopped before this starts afresh when the search resumes."""
        self.state.n_sampled = dict(self.n_sampled)
        self.state.steps[step] = notes

    def report(self, progress: Progress) -> None:
        self._progress = progress
        self._on_progress(progress)

    def advance(self, progress: Progress | None = None) -> None:
        """Report progress, and stop here if time is up."""
        self.report(progress or self._progress)
        self._deadline.check()

    def lift_time_limit(self) -> None:
        self._deadline.moment = float("inf")

    def execute(
        self, tasks: Iterable[tuple[Label, Task]], hardware: Hardware
    ) -> Iterator[tuple[Label, Any]]:
        if hardware.devices:
            self.backend = hardware.backend
        if hardware not in self._executors:
            is_own = hardware == self.job.hardware
            check = self._deadline.check
            job = self.job if is_own else Job(self.criterion, self.space, hardware, check)
            executor = open_executor(job, self.plan.options.client)
            self._executors[hardware] = self.enter_context(executor)
            # Leaving waits for the workers, so first tell them that their time is up.
            self.callback(setattr, self._deadline, "moment", 0.0)
        return self._executors[hardware].run(tasks, self.advance)

    def execute_in_order(self, tasks: Iterable[Task], hardware: Hardware) -> list[Any]:
        results = dict(self.execute(enumerate(tasks), hardware))
        return [results[number] for number in range(len(results))]

    def offer(self, subsets: Integers) -> None:
        self.state.board.offer(self.criterion, self.space.allowed(subsets), self.batch_bytes)
