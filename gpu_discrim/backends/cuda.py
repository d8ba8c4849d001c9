"""The walks as CUDA kernels, and the array code on CuPy."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ..kernels.catalogue import Kernel
from ..kernels.recorder import Recorder
from ..kernels.render_cuda import BLOCK, WARP, render_cuda
from ..utils.arrays import Array
from .base import Arguments, Backend, Survivors

COMPILER_OPTIONS = ("--std=c++17",)
# The share of a device's free memory that a search takes by default.
MEMORY_SHARE = 0.6
_WARPS_IN_A_BLOCK = BLOCK // WARP
_LARGEST_BATCH_BYTES = 4 << 30


class Device(NamedTuple):
    number: int
    name: str
    free_memory: int
    float64_rate: float
    """Nominal: its multiprocessors, over how much slower they are in float64 than in float32."""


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
        attributes = device.attributes
    rate = attributes["MultiProcessorCount"] / attributes["SingleToDoublePrecisionPerfRatio"]
    name = cupy.cuda.runtime.getDeviceProperties(number)["name"].decode()
    return Device(number, name, free, rate)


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

    def team_width(self, shared_rows: int | None) -> int:
        return WARP

    def teams_resident(self, shared_rows: int | None) -> int:
        return 8 * self._n_multiprocessors

    def teams_wanted(self, shared_rows: int | None) -> int:
        # Several waves, so that the last, partly filled one costs little.
        return (4 if shared_rows is None else 12) * self.teams_resident(shared_rows)

    def launch(
        self, kernel: Kernel, arguments: Arguments, width: int, stack_size: int
    ) -> Survivors:
        record, source = record_and_source(kernel)
        if kernel not in self._kernels:
            self._kernels[kernel] = self._cupy.RawKernel(source, kernel.name, COMPILER_OPTIONS)
        compiled = self._kernels[kernel]
        # Only as many blocks as run at once: each loops over its teams and needs one stack.
        registers = -(-compiled.num_regs // 8) * 8
        resident = min(self._n_registers // registers, self._n_threads) // BLOCK
        n_blocks = min(
            self._n_multiprocessors * resident,
            -(-arguments["n_teams"] // _WARPS_IN_A_BLOCK),
            max(1, self.stack_memory // max(1, 8 * BLOCK * stack_size)),
        )
        stacks = self.xp.empty(n_blocks * BLOCK * stack_size, dtype=self.xp.float64)
        survivors = self._survivor_buffer()
        values = (
            *(np.int32(arguments[name]) for name in record.scalars),
            *(arguments[name] for name in record.arrays),
            *(stacks, np.int32(stack_size), survivors, np.int32(self.capacity)),
        )
        compiled((n_blocks,), (BLOCK,), values)
        return self._read_survivors(survivors)
