"""Where chunks run: in this thread, in a pool of threads, or on a Dask cluster."""

import itertools
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, TypeVar

from ..criteria.criterion import Criterion
from ..utils.blas import single_threaded_blas
from .cluster import Watch, first_threads, reporting_loss
from .hardware import Hardware
from .space import Space
from .worker import Worker

Label = TypeVar("Label")
Task = tuple[Callable[..., Any], tuple[Any, ...]]
"""A function whose first parameter is a `Worker`, and its other arguments."""
_POLL_SECONDS = 0.1


def _carry_on() -> None:
    """Check in with nobody."""


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs, sent once."""

    criterion: Criterion
    space: Space
    hardware: Hardware
    check_in: Callable[[], None] = _carry_on
    """For the workers in this process only."""
    first_threads: dict[str, int] = field(default_factory=dict)
    """By Dask worker, the number of its first thread, so that those of a host take other GPUs."""
    _workers: dict[int, Worker] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.criterion, self.space, self.hardware, _carry_on, self.first_threads)

    def worker(self) -> Worker:
        """The calling thread's own."""
        thread = threading.get_ident()
        if thread not in self._workers:
            number = next(self._numbers)
            if self.first_threads:
                address = import_module("distributed").get_worker().address
                number += self.first_threads.get(address, 0)
            backend = self.hardware.open(number)
            self._workers[thread] = Worker(self.criterion, self.space, backend, self.check_in)
        return self._workers[thread]


def _call(job: Job, function: Callable[..., Any], *arguments: Any) -> Any:
    with single_threaded_blas():
        return function(job.worker(), *arguments)


@dataclass(frozen=True)
class Executor:
    job: Any
    """A `Job`, or a cluster's handle to one."""
    pool: futures.Executor | None
    n_workers: int
    watch: Callable[[], None] = _carry_on

    def run(
        self, tasks: Iterable[tuple[Label, Task]], while_waiting: Callable[[], None]
    ) -> Iterator[tuple[Label, Any]]:
        """Results as they finish. Tasks are drawn late, so that they carry fresh thresholds."""
        tasks = iter(tasks)
        first = list(itertools.islice(tasks, 2 if self.pool else 1))
        if self.pool is None or (len(first) == 1 and isinstance(self.job, Job)):
            for label, (function, arguments) in itertools.chain(first, tasks):
                yield label, _call(self.job, function, *arguments)
                while_waiting()
            return
        tasks = itertools.chain(first, tasks)
        running: dict[futures.Future[Any], Label] = {}
        try:
            while True:
                for label, (function, arguments) in itertools.islice(
                    tasks, 2 * self.n_workers - len(running)
                ):
                    running[self.pool.submit(_call, self.job, function, *arguments)] = label
                if not running:
                    return
                for future in futures.wait(running, _POLL_SECONDS, futures.FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
                self.watch()
                while_waiting()
        finally:
            for future in running:
                future.cancel()


def _same(job: Job) -> Job:
    return job


@contextmanager
def open_executor(job: Job, client: Any) -> Iterator[Executor]:
    n_workers = job.hardware.n_workers
    if client is not None:
        # As a task's result, unlike scattered data, the job outlives every worker that held it.
        with reporting_loss(client):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                handle = client.submit(
                    _same, replace(job, first_threads=first_threads(client)), pure=False
                )
            yield Executor(handle, client.get_executor(pure=False), n_workers, Watch(client))
    elif n_workers == 1:
        yield Executor(job, None, 1)
    else:
        with futures.ThreadPoolExecutor(n_workers, thread_name_prefix="gpu_discrim") as pool:
            yield Executor(job, pool, n_workers)
