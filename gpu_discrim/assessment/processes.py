"""Independent searches, side by side in other processes once that pays.

Tuning is mostly short NumPy calls, which hold the interpreter lock, so threads would gain little.
"""

import math
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import TypeVar

from ..options import Options
from ..scheduling.hardware import available_cores, has_gpus
from ..utils.blas import single_threaded_blas
from ..utils.wording import flag, option_text, spelling_flags

Found = TypeVar("Found")
Job = Callable[[Options], Found]

# For a new process to import the package and load its kernels.
_START_SECONDS = 1.2
# Of all the processes together. Each holds the libraries, and working copies of the table.
_MOST_BYTES, _PROCESS_BYTES, _TABLE_COPIES = 2 * 10**9, 200 * 10**6, 8


def run_jobs(
    jobs: Iterable[Job[Found]], n_jobs: int, options: Options, table_bytes: int
) -> Iterator[Found]:
    """Their results, in order. Jobs run here until one's time shows that sharing out pays."""
    waiting = iter(jobs)
    for n_done, job in enumerate(waiting, start=1):
        started, cpu_started = time.perf_counter(), time.process_time()
        found = job(options)
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        yield found
        n_left = n_jobs - n_done
        # A search that keeps several threads busy takes fewer seconds than CPU seconds.
        if (spare := n_left * min(seconds, cpu_seconds) - _START_SECONDS) > 0:
            count = min(n_left, _most_processes(options, table_bytes))
            if count > 1 and math.ceil(n_left / count) * cpu_seconds < spare:
                yield from _side_by_side(waiting, count, replace(options, threads=1))


def _most_processes(options: Options, table_bytes: int) -> int:
    # A caller's own worker has its share of the cores already.
    is_worker = (
        multiprocessing.parent_process() is not None
        or threading.current_thread() is not threading.main_thread()
    )
    if is_worker or options.client is not None or options.memory_limit is not None:
        return 1
    if options.backend in ("auto", "cuda") and has_gpus():
        return 1
    fitting = _MOST_BYTES // (_PROCESS_BYTES + _TABLE_COPIES * table_bytes)
    return min(options.threads or available_cores(), fitting)


def _side_by_side(jobs: Iterator[Job[Found]], count: int, options: Options) -> Iterator[Found]:
    from joblib import Parallel, delayed

    spells_flags = option_text("cv") == flag("cv")
    # Arrays mapped from a file would be read-only, which Numba compiles anew for.
    parallel = Parallel(count, backend="loky", return_as="generator", max_nbytes=None)
    # Ctrl-C reaches every process of a terminal. New ones inherit ignoring it, and so print no
    # traceback; this one ends them.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        results = parallel(delayed(_run)(job, options, spells_flags) for job in jobs)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL if handler is None else handler)
    try:
        for found in results:  # noqa: UP028 (`yield from` would close them, with the warning)
            yield found
    finally:
        # joblib warns of cancelled jobs, but a caller who stops early wants just that.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results.close()


def _run(job: Job[Found], options: Options, spells_flags: bool) -> Found:
    _end_with_parent()
    with single_threaded_blas(), spelling_flags() if spells_flags else nullcontext():
        return job(options)


@cache
def _end_with_parent() -> None:
    """If that is killed, joblib's workers would go on with their jobs and then wait for more."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if multiprocessing.parent_process() is not None:
        threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()
