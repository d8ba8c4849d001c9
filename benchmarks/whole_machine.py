"""The targets for two cores and for whole processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import gpu_discrim as gd

from .measuring import report, timed
from .tables import EXAMPLE, load, noise, synthetic

_SPLIT = ["--criterion", "split", "--strategy", "exhaustive", "--backend", "cpu", "--threads", "2"]
# The peak reported for a child starts from its parent's, so a small one is between.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
"""


def _command(*arguments):
    return [sys.executable, "-m", "gpu_discrim", *map(str, arguments)]


@contextmanager
def _as_file(table):
    with tempfile.TemporaryDirectory() as folder:
        path, names = Path(folder, "table.csv"), [f"x{n}" for n in range(table[0].shape[1])]
        np.savetxt(
            path, np.column_stack(table), "%.9g", ",", header=",".join([*names, "y"]), comments=""
        )
        yield path


def _search_in_a_process(table, *options):
    """Seconds, peak bytes and the result."""
    with _as_file(table) as path:
        command = _command("search", path, "--label", "y", "--json", *options)
        started = time.perf_counter()
        output = subprocess.run(
            [sys.executable, "-c", _PEAK, *command], capture_output=True, check=True
        )
    return time.perf_counter() - started, int(output.stderr), json.loads(output.stdout)


def processes(folder):
    run = partial(subprocess.run, capture_output=True, check=True)
    seconds, _ = timed(partial(run, _command("--help")), 5)
    report("--help", f"{seconds:.2f} s", "", "< 0.3 s", seconds < 0.3)
    demo = _command("search", EXAMPLE, "--label", "diagnosis", *_SPLIT)
    seconds, _ = timed(partial(run, demo))
    with tempfile.TemporaryDirectory() as cache:
        started = time.perf_counter()
        run(demo, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        cold = f"cold cache {time.perf_counter() - started:.2f} s"
    report("README search, whole process", f"{seconds:.2f} s", cold, "< 3 s", seconds < 3)
    seconds, peak, _ = _search_in_a_process(synthetic(34), *_SPLIT)
    report(
        "2^34 subsets, peak memory",
        f"{peak / 1e6:.0f} MB, {seconds:.1f} s",
        "",
        "< 500 MB",
        peak < 5e8,
    )


def threads(folder):
    for name in ("wdbc", "syn33"):
        search = partial(
            gd.search, *load(name, folder), criterion="split", strategy="exhaustive", backend="cpu"
        )
        one, two = (timed(partial(search, threads=count))[0] for count in (1, 2))
        ours, baseline = f"{two:.2f} s, {one / two:.2f}x", f"one thread {one:.2f} s"
        report(f"{name}, split, two threads", ours, baseline, ">= 1.8x", one / two >= 1.8)


def defaults(folder):
    tables = {name: load(name, folder) for name in ("sonar", "colon", "srbct")}
    tables["200 x 20,000"] = noise(200, 20_000)
    for name, table in tables.items():
        if table is None:
            report(f"{name}, default options", "no such table")
            continue
        _search_in_a_process(table, "--threads", "2", "--effort", "0.1")  # compiles
        seconds, peak, result = _search_in_a_process(table, "--threads", "2")
        proof = "best proven" if result["exact"] else "not proven"
        ours, met = f"{seconds:.1f} s, {peak / 1e6:.0f} MB", seconds < 60 and peak < 2e9
        report(f"{name}, default options", ours, proof, "< 60 s, 2 GB", met)


def growth(folder):
    """Ten times the rows is ten times the data; ten times the columns is 100 times the pairs."""
    for work, small, large, allowed in (
        ("30 columns, 100,000 to 1,000,000 rows", (100_000, 30), (1_000_000, 30), 10),
        ("100 rows, 2,000 to 20,000 columns, pairs", (100, 2000), (100, 20_000), 100),
    ):
        options = ["--criterion", "bic", *["--max-size", "2"] * (allowed == 100)]
        before, after = (_search_in_a_process(noise(*shape), *options) for shape in (small, large))
        ours, baseline = (
            f"{seconds:.1f} s, {peak / 1e6:.0f} MB" for seconds, peak, _ in (after, before)
        )
        met = after[0] <= allowed * before[0] and after[1] <= 10 * before[1]
        report(work, ours, f"smaller: {baseline}", f"<= {allowed}x, 10x", met)


def cluster(folder):
    if not find_spec("distributed"):
        report("Dask", "not installed")
        return
    from distributed import Client

    seconds = []
    for n_workers in (1, 2):
        with Client(
            n_workers=n_workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as client:
            search = partial(
                gd.search, criterion="split", strategy="exhaustive", backend="cpu", client=client
            )
            search(*synthetic(31))
            seconds.append(search(*synthetic(37)).seconds)
    one, two = seconds
    ours, baseline = f"{two:.1f} s, {one / two:.2f}x", f"one worker {one:.1f} s"
    report("syn37, split, two Dask workers", ours, baseline, ">= 1.7x", one / two >= 1.7)


def reading(folder):
    import pandas as pd

    from gpu_discrim.data.classes import Classes
    from gpu_discrim.data.prepared import prepare
    from gpu_discrim.data.sample import take_sample
    from gpu_discrim.options import Options
    from gpu_discrim.reading import read_table

    def read_and_prepare(path):
        features, columns, _ = read_table(path, ["y"])
        prepare(take_sample(features, columns["y"], Options(), Classes), Options())

    for shape in ((1_000_000, 30), (100, 20_000)):
        with _as_file(noise(*shape)) as path:
            plain, ours = (
                timed(partial(read, path), 5)[0] for read in (pd.read_csv, read_and_prepare)
            )
        work = "Read and prepare {:,} x {:,}".format(*shape)
        report(
            work,
            f"{ours:.2f} s, {ours / plain:.2f}x",
            f"pandas.read_csv {plain:.2f} s",
            "<= 1.5x",
            ours <= 1.5 * plain,
        )


def assessments(folder):
    for name, limit in (("wdbc", 10), ("sonar", 120), ("colon", 120)):
        if (table := load(name, folder)) is None:
            report(f"{name}, assess", "no such table")
            continue
        seconds, found = timed(partial(gd.assess, *table, threads=2), 1)
        errors = f"error {found.error:.1%}, all features {found.lda_error:.1%}"
        report(f"{name}, assess", f"{seconds:.1f} s", errors, f"< {limit} s", seconds < limit)
    X, y = load("wdbc", folder)
    seconds, result = timed(partial(gd.search, X, y, average=True, threads=2), 1)
    met = seconds < 30 and not result.average_is_approximate
    report("wdbc, averaging", f"{seconds:.1f} s", "", "< 30 s", met)
