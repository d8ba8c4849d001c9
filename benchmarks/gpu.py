"""python -m benchmarks.gpu [--with-tests]: launch sizes and the GPU targets, on device 0."""

import argparse
import re
import subprocess
import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from unittest.mock import patch

import gpu_discrim as gd
from gpu_discrim.backends.cuda import CudaBackend
from gpu_discrim.scheduling.hardware import choose_hardware

from .baselines import batched_solve_rate
from .tables import noise, synthetic

ROOT = Path(__file__).parents[1]
_NEEDED = ("numba", "cupy", "array_api_compat", "pandas", "pytest", "sklearn")
# They launch every kernel, and so are the most likely to fail.
_FIRST_TESTS = ("test_precision.py", "test_cuda.py", "test_exact_search.py")


def _search(X, y, n_warming, seconds, **options):
    """A slow card stops after `seconds`, and reports its rate so far."""
    search = partial(gd.search, strategy="exhaustive", devices=[0], time_limit=seconds, **options)
    if n_warming:
        search(X[:, :n_warming], y)
    return search(X, y)


def sweep(n_features=37):
    print("| Warps a multiprocessor | Waves | Seconds a launch | Subsets a second, `split` |")
    print("| --- | --- | --- | --- |")
    for number, (warps, waves, seconds) in enumerate(product((8, 16), (1, 4), (0.05, 0.1, 0.2))):
        with patch.multiple(CudaBackend, warps_resident=warps, waves=waves, chunk_seconds=seconds):
            n_warming = 0 if number else n_features * 3 // 4
            rate = _search(*synthetic(n_features), n_warming, 2, criterion="split").rate
        print(f"| {warps} | {waves} | {seconds} | {rate:.2e} |", flush=True)


def measure(n_split=40, n_loo=32, n_wide=2000, n_solves=500_000):
    def row(work, measured, target, is_met):
        print(f"| {work} | {measured} |  <!-- {target}: {'met' if is_met else 'MISSED'} -->")

    print(f"\n| Work on {choose_hardware('cuda', devices=[0]).devices[0].name} | Measured |")
    print("| --- | --- |")
    table = synthetic(n_split)
    solve = batched_solve_rate(*table, "split", n_split // 2, import_module("cupy"), n_solves)
    rate = _search(*table, n_split * 3 // 4, 10, criterion="split").rate
    ours = f"{rate:.2e} a second, {rate / solve:,.0f}x CuPy's batched solve"
    is_met = rate >= max(4e11, 500 * solve)
    row(f"All subsets of {n_split} features, `split`", ours, ">= 4e11 and 500x", is_met)
    rate = 200 * _search(*synthetic(n_loo, 200), n_loo * 2 // 3, 10, criterion="loo").rate
    ours = f"{rate:.2e} rows x subsets a second"
    row(f"All subsets of 200 x {n_loo}, `loo`", ours, ">= 5e11", rate >= 5e11)
    result = _search(*noise(100, n_wide), 128, 10, criterion="mahalanobis", max_size=4)
    ours = f"{result.seconds:.2f} s{'' if result.exact else ', unfinished'}"
    row(f"Best quadruple of 100 x {n_wide:,}", ours, "<= 1.5 s", result.seconds <= 1.5)


def _gpu_test_files():
    """The others import readers and compilers that a GPU machine may lack."""
    uses_a_gpu = re.compile(r"def test_\w+\([^)]*\bbackend\b|mark\.gpu")
    files = sorted(ROOT.glob("tests/test_*.py"))
    others = (path for path in files if uses_a_gpu.search(path.read_text("utf-8")))
    return list(dict.fromkeys([*(ROOT / "tests" / name for name in _FIRST_TESTS), *others]))


def main(words=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu")
    parser.add_argument("--with-tests", action="store_true", help="run the gpu tests first")
    with_tests = parser.parse_args(words).with_tests
    if with_tests and (missing := [name for name in _NEEDED if find_spec(name) is None]):
        sys.exit(f"The check needs {', '.join(missing)}: run pip install '.[dev,cuda13]'.")
    try:
        print(choose_hardware("cuda", devices=[0]), flush=True)
    except gd.BackendError as error:
        sys.exit(str(error))
    if with_tests:
        options = ["-q", "-x", "-m", "gpu", "--tb=short", "-p", "benchmarks.gpu_plugin"]
        command = [sys.executable, "-m", "pytest", *options, *_gpu_test_files()]
        if status := subprocess.run(command, cwd=ROOT).returncode:
            sys.exit(status)
    sweep()
    measure()


if __name__ == "__main__":
    main()
