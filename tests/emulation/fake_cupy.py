"""The part of CuPy that the cuda backend calls, backed by a C++ compiler.

Device arrays are array-api-strict arrays on a device of their own. Like CuPy's, they refuse to mix
with NumPy's, and they allow nothing outside the array API.
"""

import ctypes
import re
import subprocess
import tempfile
import threading
from contextlib import nullcontext
from functools import cache, partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace

import array_api_strict as strict
import numpy as np

_GUARD = 64
_one_launch_at_a_time = threading.Lock()
_C_TYPES = {"int": np.int32, "double": np.float64, "float": np.float32}


class OutOfMemoryError(MemoryError):
    pass


@cache
def _compile(source, name):
    """The kernel behind a C function that takes its arguments' addresses, and their types."""
    parameters = re.search(rf"{name}\((.*?)\) {{", source, re.DOTALL)[1].split(",")
    types = [
        parameter.replace("__restrict__", "").strip().rsplit(" ", 1)[0].strip()
        for parameter in parameters
    ]
    values = ", ".join(
        f"({kind})arguments[{place}]" if "*" in kind else f"*(int*)arguments[{place}]"
        for place, kind in enumerate(types)
    )
    program = f"""#include "{Path(__file__).with_name("cuda_on_host.h")}"
        {source}
        extern "C" bool launch(unsigned n_blocks, unsigned block_size, void** arguments) {{
            return emulation::launch(n_blocks, block_size, [=] {{ {name}({values}); }});
        }}"""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, f"{name}.so")
        command = ["c++", "-std=c++17", "-O0", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
        subprocess.run(command, input=program, text=True, check=True)
        launch = ctypes.CDLL(str(library)).launch
    launch.restype = ctypes.c_bool
    return launch, types


class RawKernel:
    num_regs, shared_size_bytes = 168, 40 << 10

    def __init__(self, machine, code, name, options=()):
        self._machine, self._name = machine, name
        with _one_launch_at_a_time:
            self._launch, self._types = _compile(code, name)

    def __call__(self, grid, block, arguments):
        """Checks all that CuPy does not: the arguments' number, types, layout and bounds."""
        self._machine.before_launch(self._name)
        assert grid[0] > 0
        guarded = []
        for kind, argument in zip(self._types, arguments, strict=True):
            if "*" in kind:
                values = argument._array
                assert values.flags.c_contiguous
            else:
                assert isinstance(argument, np.int32)
                values = np.array([argument])
            assert values.dtype == _C_TYPES[kind.removeprefix("const ").rstrip("*")], kind
            fence = np.full(_GUARD, 2**30, dtype=values.dtype)
            guarded.append((values, np.concatenate([fence, values.ravel(), fence])))
        addresses = [copy[_GUARD:].ctypes.data for _, copy in guarded]
        with _one_launch_at_a_time:
            converged = self._launch(
                grid[0], block[0], (ctypes.c_void_p * len(addresses))(*addresses)
            )
        assert converged, "a warp diverged at a shuffle"
        for kind, (values, copy) in zip(self._types, guarded, strict=True):
            assert (copy[:_GUARD] == 2**30).all()
            assert (copy[-_GUARD:] == 2**30).all()
            if not kind.startswith("const"):
                values[:] = copy[_GUARD:-_GUARD]


class FakeMachine:
    """`modules` go into `sys.modules`. `launches` lists (device, kernel name)."""

    def __init__(
        self, n_devices=1, free_memory=200 << 20, clock=8_000_000, ratio=2, capability="90"
    ):
        """A device has one multiprocessor, so its `clock`, in kHz, stands for its speed."""
        self.launches, self.failures, self.n_pool_flushes = [], 0, 0
        self._current = current = threading.local()

        class Device:
            mem_info = (free_memory, free_memory)
            compute_capability = capability
            # Only names that CuPy's enum lists. The compute capability is not among them.
            attributes = {  # noqa: RUF012
                "MultiProcessorCount": 1,
                "MaxRegistersPerMultiprocessor": 65536,
                "MaxThreadsPerMultiProcessor": 2048,
                "MaxSharedMemoryPerMultiprocessor": 100 << 10,
                "ClockRate": clock,
                "SingleToDoublePrecisionPerfRatio": ratio,
            }

            def __init__(self, number):
                self.id = number

            def __enter__(self):
                current.device = self.id
                return self

            def __exit__(self, *error):
                current.device = None

        properties = {"name": b"Emulated"}
        pool = SimpleNamespace(
            free_bytes=lambda: 0, get_limit=lambda: 0, free_all_blocks=self._flush_pool
        )
        runtime = SimpleNamespace(
            getDeviceCount=lambda: n_devices, getDeviceProperties=lambda number: properties
        )
        cupy = SimpleNamespace(
            __spec__=ModuleSpec("cupy", None),
            RawKernel=partial(RawKernel, self),
            asnumpy=lambda array: array._array.copy(),
            get_default_memory_pool=lambda: pool,
            cuda=SimpleNamespace(
                Device=Device, Stream=lambda non_blocking: nullcontext(), runtime=runtime
            ),
        )
        self.modules = {"cupy": cupy, "array_api_compat.cupy": _namespace()}

    def _flush_pool(self):
        self.n_pool_flushes += 1

    def before_launch(self, name):
        if self.failures:
            self.failures -= 1
            raise OutOfMemoryError
        assert self._current.device is not None
        self.launches.append((self._current.device, name))


def _namespace():
    device = strict.Device("device1")
    functions = {name: getattr(strict, name) for name in strict.__all__}
    for name in ("arange", "asarray", "eye", "full", "zeros"):
        functions[name] = partial(functions[name], device=device)
    # Memory that a kernel reads before writing must not look harmless.
    functions["empty"] = lambda shape, dtype: strict.full(shape, 1e300, dtype=dtype, device=device)
    return SimpleNamespace(**functions)
