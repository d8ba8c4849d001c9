"""What a Dask cluster has to offer."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

from .. import __version__
from ..errors import BackendError
from .hardware import Hardware, choose_hardware

DASK_REMEDY = "Run pip install '.[dask]' in the gpu_discrim folder."
_CONNECT_SECONDS = 10
# Long enough for a worker that died to be restarted.
PATIENCE_SECONDS = 30.0


class ClusterLostError(Exception):
    """The scheduler has closed, or has had no worker for too long."""


class Watch:
    """Call it while tasks are out, and it raises once they can no longer come back."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._asked = self._seen = time.monotonic()

    def __call__(self) -> None:
        now = time.monotonic()
        if self._client.status != "running":
            raise ClusterLostError
        if now - self._asked > PATIENCE_SECONDS / 10:
            self._asked = now
            self._seen = now if self._client.nthreads() else self._seen
            if now - self._seen > PATIENCE_SECONDS:
                raise ClusterLostError


@contextmanager
def reporting_loss(client: Any) -> Iterator[None]:
    """Dask has many errors for a scheduler that is gone."""
    killed = import_module("distributed").KilledWorker
    try:
        yield
    except Exception as error:
        if isinstance(error, CancelledError | OSError | killed) or client.status != "running":
            raise ClusterLostError from error
        raise


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of a scheduler that is already running."""
    try:
        distributed = import_module("distributed")
    except ImportError as error:
        raise BackendError(
            f"A cluster needs Dask, which is not installed. {DASK_REMEDY}"
        ) from error
    if not address.strip():
        # Without an address, Dask would start a cluster of its own.
        raise BackendError("The scheduler's address is empty. Give one such as tcp://host:8786.")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BackendError(f"No Dask scheduler answers at {address!r}: {error}.") from error
    with client:
        yield client


def _host(address: str) -> str:
    return address.rpartition(":")[0]


def first_threads(client: Any) -> dict[str, int]:
    """For each worker's address, the threads of the workers before it on its host."""
    counts: Counter[str] = Counter()
    firsts = {}
    for address, n_threads in sorted(client.nthreads().items()):
        firsts[address] = counts[_host(address)]
        counts[_host(address)] += n_threads
    return firsts


def _survey(
    dask_worker: Any,
    threads_by_worker: dict[str, int],
    backend: str,
    memory_limit: int | None,
    devices: Sequence[int] | None,
    core_seconds: float,
    single: bool,
) -> tuple[str, Hardware]:
    threads = dask_worker.state.nthreads
    hardware = choose_hardware(backend, threads, memory_limit, devices, core_seconds, single=single)
    if hardware.devices:
        # The workers of one host take its devices in turn, and those on one share its memory.
        neighbours = [own for own in threads_by_worker if _host(own) == _host(dask_worker.address)]
        n_threads = sum(threads_by_worker[own] for own in neighbours)
        sharing = -(-n_threads // len(hardware.devices))
        memory = hardware.worker_memory * hardware.n_workers // (len(hardware.devices) * sharing)
        speed = hardware.speed * threads / max(n_threads, len(hardware.devices))
        hardware = Hardware("cuda", threads, memory, speed, hardware.devices)
    return __version__, hardware


def cluster_hardware(
    client: Any,
    backend: str,
    memory_limit: int | None,
    devices: Sequence[int] | None,
    core_seconds: float,
    single: bool = False,
) -> Hardware:
    """One description that every worker can follow."""
    try:
        answers = client.run(
            _survey,
            threads_by_worker=client.nthreads(),
            backend=backend,
            memory_limit=memory_limit,
            devices=devices,
            core_seconds=core_seconds,
            single=single,
        )
    except ImportError as error:
        raise BackendError(f"Every Dask worker needs gpu_discrim installed: {error}.") from error
    if not answers:
        raise BackendError("The Dask cluster has no workers. Start some, then search again.")
    versions, found = zip(*answers.values(), strict=True)
    if set(versions) != {__version__}:
        raise BackendError(f"Every Dask worker needs gpu_discrim {__version__}, as used here.")
    backends = {hardware.backend for hardware in found}
    if len(backends) > 1:
        shared = "numpy" if "numpy" in backends else "cpu"
        return cluster_hardware(client, shared, memory_limit, None, core_seconds)
    smallest: Hardware = min(found, key=lambda hardware: (len(hardware.devices), hardware.speed))
    return replace(
        smallest,
        n_workers=sum(hardware.n_workers for hardware in found),
        worker_memory=min(hardware.worker_memory for hardware in found),
        speed=sum(hardware.speed for hardware in found),
        n_dask_workers=len(found),
    )
