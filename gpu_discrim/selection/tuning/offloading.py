"""Where a batch of recipes is worked on: on a GPU if it is large enough, and else on the host."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ...backends.base import Backend
from ...backends.numpy_backend import NumpyBackend
from ...options import Options
from ...scheduling import costs
from ...scheduling.hardware import HOST_WORKER_MEMORY, choose_hardware

Found = TypeVar("Found")
# For one call into CuPy and its share of the copies. An estimate: no device has been timed.
_CALL_NANOSECONDS = 3e4
# They stay in a core's cache.
HOST_BATCH_CELLS = 60_000
# With all the temporary arrays.
_BYTES_FOR_A_CELL = 64


def batch_cells(backend: Backend) -> int:
    """In the largest array of a batch."""
    is_host = isinstance(backend, NumpyBackend)
    return HOST_BATCH_CELLS if is_host else backend.batch_bytes // _BYTES_FOR_A_CELL


class Offloader:
    def __init__(self, options: Options) -> None:
        self._options, self._host = options, NumpyBackend(HOST_WORKER_MEMORY)
        self._offered_seconds, self.used_a_gpu = 0.0, False
        self._gpu: Backend | None = None
        # A cluster's devices are on other machines.
        self._is_settled = options.client is not None
        self._look_for_a_gpu()

    def _look_for_a_gpu(self) -> None:
        """`auto` opens one once the work that suits it has come to what opening it takes."""
        options = self._options
        if not self._is_settled:
            given = options.backend, 1, options.memory_bytes, options.devices
            hardware = choose_hardware(*given, self._offered_seconds, compiles=False)
            self._gpu = hardware.open(0) if hardware.devices else None
            has_tried = self._offered_seconds >= costs.GPU_START_SECONDS
            self._is_settled = has_tried or self._gpu is not None

    def run(self, job: Callable[[Backend], Found], nanoseconds: float, n_calls: int) -> Found:
        """`job` would take the host `nanoseconds`, and a GPU `n_calls` array operations."""
        if nanoseconds >= n_calls * _CALL_NANOSECONDS:
            self._offered_seconds += nanoseconds / 1e9
            self._look_for_a_gpu()
            if self._gpu is not None:
                # What does not fit on the device stays on the host.
                with suppress(MemoryError), self._gpu.active():
                    found = job(self._gpu)
                    self.used_a_gpu = True
                    return found
        return job(self._host)
