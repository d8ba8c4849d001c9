"""python -m benchmarks.gpu [--with-tests]: the GPU targets, on device 0."""

import argparse
import re
import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import gpu_discrim as gd
from gpu_discrim.scheduling.hardware import choose_hardware

from .baselines import batched_solve_rate
from .measuring import header, report
from .tables import noise, synthetic

# A slow card stops here, and reports its rate so far.
_TIME_LIMIT = 20


def measure(n_split=40, n_loo=32, n_wide=2000, n_solves=500_000):
    search = partial(
        gd.search, criterion="bic", strategy="exhaustive", devices=[0], time_limit=_TIME_LIMIT
    )

    def warm_search(X, y, n_warming, **options):
        search(X[:, :n_warming], y, **options)
        return search(X, y, **options)

    header()
    table = synthetic(n_split)
    solve = batched_solve_rate(*table, "split", n_split // 2, import_module("cupy"), n_solves)
    rate = warm_search(*table, n_split * 2 // 3, criterion="split").rate
    ours, baseline = f"{rate:.2e}/s, {rate / solve:,.0f}x", f"CuPy batched solve {solve:.2e}/s"
    met = rate >= max(2e11, 500 * solve)
    report(f"{n_split} features, split", ours, baseline, ">= 2e11/s, 500x", met)
    rate = 200 * warm_search(*synthetic(n_loo, 200), n_loo * 2 // 3, criterion="loo").rate
    report(f"200 x {n_loo}, loo", f"{rate:.2e} rows x subsets/s", "", ">= 2.5e11", rate >= 2.5e11)
    result = warm_search(*noise(100, n_wide), 128, criterion="mahalanobis", max_size=4)
    ours = f"{result.seconds:.2f} s{'' if result.exact else ', unfinished'}"
    report(f"100 x {n_wide}, best quadruple", ours, "", "<= 3 s", result.seconds <= 3)


def _gpu_test_files():
    """The others import readers and compilers that a GPU machine may lack."""
    uses_a_gpu = re.compile(r"def test_\w+\([^)]*\bbackend\b|mark\.gpu")
    files = sorted(Path(__file__).parents[1].glob("tests/test_*.py"))
    return [path for path in files if uses_a_gpu.search(path.read_text("utf-8"))]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu")
    parser.add_argument("--with-tests", action="store_true", help="run the gpu tests first")
    arguments = parser.parse_args()
    try:
        print(choose_hardware("cuda", devices=[0]), flush=True)
    except gd.BackendError as error:
        sys.exit(str(error))
    if arguments.with_tests:
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-m",
            "gpu",
            "--tb=short",
            *_gpu_test_files(),
        ]
        if status := subprocess.run(command, cwd=Path(__file__).parents[1]).returncode:
            sys.exit(status)
    measure()


if __name__ == "__main__":
    main()
