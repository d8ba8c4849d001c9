"""The walks as CUDA kernels, and the array code on CuPy."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ..kernels.catalogue import Kernel
from ..kernels.recorder import Recorder
from ..kernels.recurrences import Recurrence
from ..kernels.render_cuda import BLOCK, WARP, render_cuda
from ..kernels.states import Layout
from ..utils.arrays import Array
from .base import Arguments, Backend, Survivors

COMPILER_OPTIONS = ("--std=c++17",)
# The share of a device's free memory that a search takes by default.
MEMORY_SHARE = 0.6
# The shared memory that CUDA itself takes for each block.
_RESERVED_BYTES = 1024
_MOST_HELD_DOUBLES = 40
_WARPS_IN_A_BLOCK = BLOCK // WARP
_LARGEST_BATCH_BYTES = 4 << 30
# Compute capabilities with 64 float32 lanes in a multiprocessor; the others have 128.
_NARROW_MULTIPROCESSORS = {"60", "70", "72", "75", "80"}


class Device(NamedTuple):
    number: int
    name: str
    free_memory: int
    float32_rate: float
    """Nominal, in instructions a nanosecond over all its threads."""
    float64_rate: float


def count_devices() -> int:
    """Raises ImportError without CuPy, and RuntimeError without a driver."""
    return int(import_module("cupy").cuda.runtime.getDeviceCount())


def open_device(number: int) -> Device:
    cupy, xp = import_module("cupy"), import_module("array_api_compat.cupy")
    with cupy.cuda.Device(number) as device:
        # CuPy loads its compiler and cuBLAS on first use, so a missing one shows only here.
        cupy.asnumpy(xp.eye(2) @ (xp.eye(2) + 1.0))
        pool = cupy.get_default_memory_pool()
        free = device.mem_info[0] + pool.free_bytes()
        if pool.get_limit():
            free = min(free, pool.get_limit() - pool.used_bytes())
        attributes, capability = device.attributes, device.compute_capability
    lanes = 64 if capability in _NARROW_MULTIPROCESSORS else 128
    rate = attributes["MultiProcessorCount"] * lanes * attributes["ClockRate"] * 1e-6  # of kHz
    name = cupy.cuda.runtime.getDeviceProperties(number)["name"].decode()
    return Device(number, name, free, rate, rate / attributes["SingleToDoublePrecisionPerfRatio"])


@cache
def record_and_source(kernel: Kernel) -> tuple[Recorder, str]:
    record = Recorder(WARP)
    kernel.run(record)
    return record, render_cuda(record, kernel.name)


@cache
def _stream(make: Any, device: int, turn: int) -> Any:
    """One for each of a device's threads, so that one's launch runs while another confirms.

    CuPy's pool keeps freed blocks by stream, so later searches must use the same ones.
    """
    return make(non_blocking=True)


class CudaBackend(Backend):
    name = "cuda"
    chunk_seconds = 0.1
    capacity = 2048
    node_batch = 2048
    warps_resident, waves = 8, 4
    """On each multiprocessor; and so many times that in a launch, so that the last, partly filled
    wave costs little."""

    def __init__(self, memory: int, device: int, turn: int) -> None:
        super().__init__(memory)
        self._cupy = import_module("cupy")
        self.xp = import_module("array_api_compat.cupy")
        self._device = self._cupy.cuda.Device(device)
        with self._device:
            self._stream = _stream(self._cupy.cuda.Stream, device, turn)
        attributes = self._device.attributes
        self._n_multiprocessors: int = attributes["MultiProcessorCount"]
        self._n_registers: int = attributes["MaxRegistersPerMultiprocessor"]
        self._shared_bytes: int = attributes["MaxSharedMemoryPerMultiprocessor"]
        self._n_threads: int = attributes["MaxThreadsPerMultiProcessor"]
        self._kernels: dict[Kernel, Any] = {}

    @property
    def batch_bytes(self) -> int:
        return min(self.memory, _LARGEST_BATCH_BYTES)

    @contextmanager
    def active(self) -> Iterator[None]:
        with self._device, self._stream:
            yield

    def download(self, array: Array) -> Any:
        return self._cupy.asnumpy(array)

    def shrink(self) -> None:
        super().shrink()
        self._cupy.get_default_memory_pool().free_all_blocks()

    @classmethod
    def unrolled(cls, recurrence: Recurrence, single: bool) -> int:
        usual = super().unrolled(recurrence, single)
        would_spill = not single and Layout(recurrence, 0).feature(usual) > _MOST_HELD_DOUBLES
        return max(1, usual - would_spill)

    def team_width(self, shared_rows: int | None, single: bool) -> int:
        return WARP

    def teams_resident(self, shared_rows: int | None) -> int:
        return self.warps_resident * self._n_multiprocessors

    def teams_wanted(self, shared_rows: int | None) -> int:
        return self.waves * (1 if shared_rows is None else 3) * self.teams_resident(shared_rows)

    def launch(
        self, kernel: Kernel, arguments: Arguments, width: int, stack_size: int, capacity: int
    ) -> Survivors:
        record, source = record_and_source(kernel)
        if kernel not in self._kernels:
            self._kernels[kernel] = self._cupy.RawKernel(source, kernel.name, COMPILER_OPTIONS)
        compiled = self._kernels[kernel]
        # Only as many blocks as run at once: each loops over its teams and needs one stack.
        registers = -(-compiled.num_regs // 8) * 8
        resident = min(self._n_registers // registers, self._n_threads) // BLOCK
        resident = min(
            resident, self._shared_bytes // (compiled.shared_size_bytes + _RESERVED_BYTES)
        )
        n_blocks = min(
            self._n_multiprocessors * resident,
            -(-arguments["n_teams"] // _WARPS_IN_A_BLOCK),
            max(1, self.stack_memory // max(1, 8 * BLOCK * stack_size)),
        )
        stacks = self.xp.empty(n_blocks * BLOCK * stack_size, dtype=self.xp.float64)
        survivors = self._survivor_buffer(capacity)
        values = (
            *(np.int32(arguments[name]) for name in record.scalars),
            *(arguments[name] for name in record.arrays),
            *(stacks, np.int32(stack_size), survivors, np.int32(capacity)),
        )
        compiled((n_blocks,), (BLOCK,), values)
        return self._read_survivors(survivors, capacity)
