"""Which backend runs a job, on how many workers and with how much memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module

from ..backends import cuda
from ..backends.base import Backend
from ..backends.cpu import CpuBackend
from ..backends.numpy_backend import NumpyBackend
from ..errors import BackendError
from . import costs

BACKENDS: dict[str, type[Backend]] = {
    backend.name: backend for backend in (cuda.CudaBackend, CpuBackend, NumpyBackend)
}
HOST_WORKER_MEMORY = 200_000_000
# One confirms survivors while the other's kernel runs.
_THREADS_FOR_A_DEVICE = 2
# Long enough to hide a round trip through Dask's scheduler.
_CLUSTER_CHUNK_SECONDS = 0.4
_NO_CUPY = "CuPy is not installed"
CUDA_REMEDY = (
    "It needs an NVIDIA driver and CuPy: run pip install '.[cuda13]' in the gpu_discrim folder, "
    "or '.[cuda12]' for a driver before 580 or a card before Turing."
)


@dataclass(frozen=True)
class Hardware:
    backend: str
    n_workers: int
    worker_memory: int
    speed: float
    """Of all workers together, in CPU cores. On a GPU, that is in float32."""
    devices: tuple[cuda.Device, ...] = ()
    n_dask_workers: int = 0
    gpu_fault: str = field(default="", compare=False)
    """Why `auto` fell back to the host although CuPy is installed."""

    def _slowest(self, single: bool) -> float:
        """That card sets the chunks and the budget, so that no launch and no wait runs long."""
        return min(costs.device_speed_cores(device, single) for device in self.devices)

    @property
    def slowness(self) -> float:
        """How many times longer its GPUs take over counted work that must run in float64."""
        return self._slowest(True) / self._slowest(False) if self.devices else 1.0

    @property
    def budget_seconds(self) -> float:
        """The counted work that `auto` may spend at effort 1."""
        if self.devices:
            return costs.GPU_WAIT_SECONDS * self._slowest(True)
        return costs.PROOF_BUDGET_SECONDS[self.backend]

    @property
    def leaf_gain(self) -> int:
        return costs.leaf_gain(self._slowest(False))

    @property
    def chunk_nanoseconds(self) -> float:
        """The work in a chunk, as the time that one CPU core would take."""
        speed = self._slowest(True) if self.devices else self.speed / self.n_workers
        seconds = BACKENDS[self.backend].chunk_seconds
        return (
            1e9 * speed * (max(seconds, _CLUSTER_CHUNK_SECONDS) if self.n_dask_workers else seconds)
        )

    def open(self, worker: int) -> Backend:
        if self.devices:
            turn, place = divmod(worker, len(self.devices))
            backend = cuda.CudaBackend(self.worker_memory, self.devices[place].number, turn)
            backend.longest_double_nanoseconds = 4 * self.chunk_nanoseconds / self.slowness
            return backend
        return BACKENDS[self.backend](self.worker_memory)

    def __str__(self) -> str:
        if self.n_dask_workers:
            return (
                f"{self.backend} on {self.n_workers} threads of {self.n_dask_workers} Dask workers"
            )
        if self.devices:
            return f"cuda on {', '.join(device.name for device in self.devices)}"
        return f"{self.backend} on {self.n_workers} thread{'s' * (self.n_workers > 1)}"


@cache
def available_cores() -> int:
    """Unlike the affinity mask, joblib's count honours a container's quota."""
    return int(import_module("joblib").cpu_count())


def has_gpus() -> bool:
    """It asks the driver, and opens none."""
    try:
        return cuda.count_devices() > 0
    except Exception:  # `choose_hardware` names the fault
        return False


def choose_hardware(
    backend: str,
    threads: int | None = None,
    memory_limit: int | None = None,
    devices: Sequence[int] | None = None,
    core_seconds: float = float("inf"),
    compiles: bool = True,
    single: bool = False,
) -> Hardware:
    """The job would take one CPU core `core_seconds`, and runs kernels if it `compiles`: in
    float32 if `single`."""
    if backend == "cuda" or devices is not None:
        return _gpu_hardware(devices, memory_limit)
    if backend != "auto":
        return _host_hardware(backend, threads, memory_limit, compiles)
    try:
        host = _host_hardware("cpu", threads, memory_limit, compiles)
    except BackendError:
        host = _host_hardware("numpy", threads, memory_limit, compiles)
    if core_seconds / host.speed < costs.GPU_START_SECONDS:
        return host
    try:
        gpu = _gpu_hardware(None, memory_limit)
    except BackendError as error:
        fault = _fault(error.__cause__)
        return host if fault == _NO_CUPY else replace(host, gpu_fault=fault)
    return gpu if gpu.speed / (1.0 if single else gpu.slowness) > host.speed else host


def _host_hardware(
    backend: str, threads: int | None, memory_limit: int | None, compiles: bool
) -> Hardware:
    if backend == "cpu" and compiles:
        try:
            if import_module("numba").config.DISABLE_JIT:
                raise ImportError("NUMBA_DISABLE_JIT is set")
        except (ImportError, OSError) as error:
            raise BackendError(
                f"The cpu backend cannot run: {error}. It needs Numba (pip install numba). "
                "The numpy backend works without it."
            ) from error
    # NumPy's short calls spend their time holding the interpreter lock, so threads gain nothing.
    n_workers = threads or (available_cores() if backend == "cpu" else 1)
    memory = HOST_WORKER_MEMORY if memory_limit is None else memory_limit // n_workers
    return Hardware(
        backend, n_workers, memory, n_workers if backend == "cpu" else costs.NUMPY_SPEED_CORES
    )


def _fault(error: BaseException | None) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
        return _NO_CUPY
    if "InsufficientDriver" in str(error):
        return "the NVIDIA driver is missing or too old (in Docker, pass --gpus all)"
    return " ".join(str(error).split()).rstrip(".")


def _gpu_hardware(indices: Sequence[int] | None, memory_limit: int | None) -> Hardware:
    try:
        if (count := cuda.count_devices()) == 0:
            raise RuntimeError("no CUDA device was found")
        # Only the chosen ones are opened: another may be full, or someone else's.
        numbers = [number for number in range(count) if indices is None or number in indices]
        chosen = tuple(map(cuda.open_device, numbers))
    except Exception as error:  # CuPy's compiler errors have no narrower base class
        raise BackendError(
            f"The cuda backend cannot run: {_fault(error)}. {CUDA_REMEDY} "
            "The cpu backend gives the same results."
        ) from error
    if missing := set(indices or ()) - set(numbers):
        raise BackendError(
            f"There is no CUDA device {min(missing)}: this machine has 0 to {count - 1}."
        )
    memory = int(cuda.MEMORY_SHARE * min(device.free_memory for device in chosen))
    memory = min(memory, memory_limit or memory) // _THREADS_FOR_A_DEVICE
    speed = sum(costs.device_speed_cores(device, True) for device in chosen)
    return Hardware("cuda", _THREADS_FOR_A_DEVICE * len(chosen), memory, speed, chosen)
