"""What can be shown about CUDA without a device. The `backend` fixture adds the searches."""

import re
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import gpu_discrim as gd
from benchmarks import gpu
from gpu_discrim.backends.cuda import COMPILER_OPTIONS, CudaBackend, record_and_source
from gpu_discrim.kernels import class_pairs, recurrences
from gpu_discrim.kernels.allowances import ALLOWANCES
from gpu_discrim.kernels.catalogue import Kernel
from gpu_discrim.scheduling import costs
from gpu_discrim.scheduling.hardware import choose_hardware
from gpu_discrim.scheduling.leaderboard import Leaderboard
from gpu_discrim.scheduling.subtrees import Subtree
from gpu_discrim.scheduling.worker import Worker, find_leaders

from . import bic
from .conftest import require
from .tables import correlated, lists

RECURRENCES = [
    recurrences.Distance(),
    recurrences.Split(),
    recurrences.Sliding(),
    recurrences.Loo(),
    recurrences.LooError(),
    recurrences.HoldOut(),
    recurrences.Press(),
    recurrences.Wilks(2),
    recurrences.Wilks(9),
    *map(class_pairs.PairDistances, (4, 6, class_pairs.PairDistances.most_in_registers)),
    *map(class_pairs.Bhattacharyya, range(2, class_pairs.Bhattacharyya.most_in_registers + 1)),
]
KERNELS = [Kernel("subtree", own, CudaBackend.unrolled(own, False)) for own in RECURRENCES]
KERNELS += [
    Kernel("tile", own, stem_size)
    for own in RECURRENCES
    for stem_size in range(own.longest_stem + 1)
]
for own in RECURRENCES:
    if type(own) in ALLOWANCES:
        KERNELS.append(Kernel("subtree", own.for_twigs(), CudaBackend.unrolled(own, True), True))
        KERNELS += [
            Kernel("tile", own, stem_size, single=True) for stem_size in (1, own.longest_stem)
        ]
KERNELS += [Kernel("block", own, 0, constrained=True) for own in RECURRENCES[:4]]
for own in RECURRENCES[:2]:
    for single, walked in ((False, own), (True, own.for_twigs())):
        KERNELS.append(Kernel("subtree", walked, CudaBackend.unrolled(own, single), single, True))
        KERNELS.append(Kernel("tile", own, 1, single, True))
for own in (recurrences.Loo(refits=True), recurrences.ExpectedError(refits=True)):
    KERNELS.append(Kernel("refit", own, CudaBackend.unrolled(own, False), False, own.n_terms > 1))


def compile_with_nvrtc(source, architecture):
    """The compiler's report."""
    require(find_spec("cuda") and find_spec("cuda.bindings"), "NVRTC")
    from cuda.bindings import nvrtc

    options = [*COMPILER_OPTIONS, f"--gpu-architecture={architecture}", "--ptxas-options=-v"]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0
    nvrtc.nvrtcDestroyProgram(program)
    return log.decode()


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_every_kernel_compiles_without_spills(kernel):
    is_largest = kernel.walk == "subtree" or kernel.unrolled == kernel.recurrence.longest_stem
    for architecture in ("sm_90", "sm_89")[: 1 + is_largest]:
        report = compile_with_nvrtc(record_and_source(kernel)[1], architecture)
        assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, report


def test_a_node_too_large_for_the_registers_still_compiles():
    kernel = Kernel("subtree", class_pairs.PairDistances(8), 1)
    assert kernel.name in compile_with_nvrtc(record_and_source(kernel)[1], "sm_90")


def test_asking_for_cuda_without_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(gd.BackendError, match=r"CuPy is not installed.*cuda13"):
        bic.search(*correlated(0, 20, 3), backend="cuda")
    assert choose_hardware("auto").backend == "cpu"


def test_asking_for_cuda_without_a_driver(emulate):
    def no_driver():
        raise RuntimeError("cudaErrorInsufficientDriver")

    emulate().modules["cupy"].cuda.runtime.getDeviceCount = no_driver
    with pytest.raises(gd.BackendError, match="driver is missing or too old"):
        gd.score(*correlated(0, 20, 3), [[0]], backend="cuda")
    announcement = bic.plan(*correlated(0, 200, 40)).announcement()
    assert re.search("cpu on .* no GPU can be used: the NVIDIA driver", announcement)


def test_auto_takes_a_gpu_when_that_is_faster(emulate):
    emulate()
    assert choose_hardware("auto", threads=1, core_seconds=100).backend == "cuda"
    assert choose_hardware("auto", threads=1, core_seconds=0.01).backend == "cpu"
    assert choose_hardware("auto", threads=64, core_seconds=100).backend == "cpu"


def test_a_card_that_is_slow_in_double_is_taken_for_what_runs_in_single(emulate):
    emulate(clock=40_000_000, ratio=64)
    options = {"criterion": "split", "strategy": "exhaustive", "threads": 4}
    assert gd.plan(*correlated(0, 200, 40), **options).hardware.backend == "cuda"
    # With fewer training rows than columns, nothing bounds the errors of float32.
    assert gd.plan(*correlated(0, 60, 40), **options).hardware.backend == "cpu"


def test_a_table_that_float32_cannot_walk_is_planned_in_double(emulate):
    emulate(clock=40_000_000, ratio=64)
    options = {"strategy": "exhaustive", "threads": 4}
    X, y = correlated(0, 200, 38)
    smooth = X.cumsum(axis=1).cumsum(axis=1)
    assert gd.plan(smooth, y, criterion="split", **options).hardware.backend == "cpu"
    assert gd.plan(X, y, criterion="loo", **options).hardware.backend == "cuda"
    X[0, 0] *= 1e5  # leaves its row no freedom
    assert gd.plan(X, y, criterion="loo", **options).hardware.backend == "cpu"


def test_a_launch_in_double_is_cut_to_the_cards_speed(emulate):
    machine, table = emulate(), correlated(0, 9, 10)
    plan = gd.plan(*table, criterion="mahalanobis", strategy="exhaustive", backend="cuda")
    worker = Worker(plan.problem.criterion, plan.problem.space, plan.hardware.open(0), lambda: None)
    worker.backend.longest_double_nanoseconds = 100
    find_leaders(worker, Subtree((), 10, 1, 10), Leaderboard(1, range(1, 2)))
    assert len(machine.launches) == 4


def test_a_cards_speed_follows_from_its_generation(emulate):
    for capability, n_lanes in (("75", 64), ("80", 64), ("89", 128), ("120", 128)):
        emulate(clock=2_000_000, ratio=32, capability=capability)
        (device,) = choose_hardware("cuda").devices
        assert device[-2:] == pytest.approx((2 * n_lanes, n_lanes / 16))


def test_a_budget_is_the_same_wait_on_any_card(emulate):
    for clock, ratio, n_rows in ((8e6, 2, 200), (4e8, 2, 200), (4e8, 64, 200), (4e8, 64, 40)):
        emulate(clock=clock, ratio=ratio)
        plan = gd.plan(*correlated(0, n_rows, 60), criterion="loo", backend="cuda")
        sizes = plan.sizes_costing(plan.budget_seconds)
        assert plan.seconds(sizes) <= 20 < plan.seconds(range(1, sizes.stop + 1))


@pytest.mark.parametrize("strategy", ["beam", "adaptive", "bound"])
def test_what_the_host_does_alone_is_reported_as_its_work(emulate, strategy):
    machine = emulate()
    result = gd.search(*correlated(0, 60, 9), criterion="bic", strategy=strategy, backend="cuda")
    assert result.backend == ("cuda" if machine.launches else "cpu")
    assert bool(machine.launches) == (strategy == "beam")  # which visits all pairs


def test_a_long_bound_gives_its_leaves_to_the_gpu(backend, monkeypatch):
    monkeypatch.setattr(costs, "LEAVES_ON_THE_HOST_SECONDS", 0.0)
    monkeypatch.setattr(costs, "SHORTEST_LAUNCH_NANOSECONDS", 0.0)
    table = correlated(4, 70, 13)
    for criterion in ("mahalanobis", "split"):
        result = gd.search(*table, criterion=criterion, strategy="bound", backend=backend)
        expected = gd.search(*table, criterion=criterion, strategy="exhaustive", backend="cpu")
        assert (result.backend, lists(result)) == (backend, lists(expected))


def test_auto_without_a_compiler(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    assert bic.search(*correlated(0, 40, 6), strategy="bound").backend == "numpy"
    with pytest.raises(gd.BackendError, match="needs Numba"):
        bic.search(*correlated(0, 40, 6), backend="cpu")


def test_several_devices_share_a_search(emulate, monkeypatch):
    monkeypatch.setattr("gpu_discrim.scheduling.stages.most_work", lambda *_: 256)
    machine, table = emulate(n_devices=3), correlated(1, 40, 13)
    result = bic.search(*table, strategy="exhaustive", devices=[0, 2])
    assert {device for device, _ in machine.launches} == {0, 2}
    assert lists(result) == lists(bic.search(*table, backend="cpu"))
    with pytest.raises(gd.BackendError, match="no CUDA device 3"):
        bic.search(*table, devices=[3])


def test_a_faulty_device_matters_only_if_it_is_chosen(emulate):
    runtime = emulate(n_devices=2).modules["cupy"].cuda.runtime
    runtime.getDeviceProperties = lambda number: {1: {"name": b"Sound"}}[number]
    assert str(choose_hardware("cuda", devices=[1])) == "cuda on Sound"
    assert choose_hardware("auto", threads=1).backend == "cpu"


def test_the_gpu_benchmark_runs(emulate, monkeypatch, capsys):
    machine = emulate()
    monkeypatch.setattr(gpu, "import_module", lambda name: np)
    gpu.sweep(n_features=9)
    gpu.measure(n_split=12, n_loo=6, n_wide=20, n_solves=10)
    assert capsys.readouterr().out.count("| Work on Emulated |") == 1
    assert len({name for _, name in machine.launches}) == 3


def test_the_gpu_check_fails_without_a_device_or_a_package(emulate, monkeypatch):
    emulate(n_devices=0)
    monkeypatch.setattr(gpu, "_NEEDED", ("numba", "cupy"))
    with pytest.raises(SystemExit, match="no CUDA device"):
        gpu.main(["--with-tests"])
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(SystemExit, match="needs numba"):
        gpu.main(["--with-tests"])


def test_the_gpu_check_takes_a_skipped_test_for_a_failure(tmp_path):
    (tmp_path / "test_one.py").write_text("import pytest\ndef test_one():\n    pytest.skip()\n")
    command = [sys.executable, "-m", "pytest", "-p", "benchmarks.gpu_plugin", tmp_path]
    assert subprocess.run(command, capture_output=True, cwd=gpu.ROOT).returncode == 1


def test_running_out_of_device_memory_shrinks_the_work(emulate):
    machine, table = emulate(), correlated(2, 40, 12)
    machine.failures = 3
    result = bic.search(*table, strategy="exhaustive", backend="cuda")
    assert machine.n_pool_flushes == 3
    assert lists(result) == lists(bic.search(*table, backend="cpu"))
    machine.failures = 1000
    with pytest.raises(MemoryError):
        bic.search(*table, strategy="exhaustive", backend="cuda")
