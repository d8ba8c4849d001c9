"""The walks as vector code, compiled and cached by Numba."""

import numpy as np

from ..kernels.catalogue import Kernel
from .base import Arguments, Backend, Function, Survivors

_ALIGNMENT = 64


class CpuBackend(Backend):
    name = "cpu"

    def __init__(self, memory: int) -> None:
        super().__init__(memory)
        self._stack = np.empty(0, dtype=np.uint8)

    def team_width(self, shared_rows: int | None, single: bool) -> int:
        # One AVX-512 register. LLVM splits it for narrower hardware.
        return 16 if single else 8

    def teams_wanted(self, shared_rows: int | None) -> int:
        return 16

    def teams_resident(self, shared_rows: int | None) -> int:
        return 1

    def compiled(self, function: Function, *helpers: Function) -> Function:
        from ..kernels.numba_route import compile_function

        return compile_function(function, *helpers)

    def launch(
        self, kernel: Kernel, arguments: Arguments, width: int, stack_size: int, capacity: int
    ) -> Survivors:
        from ..kernels.numba_route import compile_kernel

        compiled = compile_kernel(kernel, width)
        if len(self._stack) < (needed := 8 * width * stack_size + _ALIGNMENT):
            self._stack = np.empty(needed, dtype=np.uint8)
        survivors = self._survivor_buffer(capacity)
        words = [
            *(arguments[name] for name in compiled.scalars),
            *(arguments[name].ctypes.data for name in compiled.arrays),
            -(-self._stack.ctypes.data // _ALIGNMENT) * _ALIGNMENT,
            survivors.ctypes.data,
            capacity,
        ]
        compiled.run(np.array(words, dtype=np.int64))
        return self._read_survivors(survivors, capacity)
