"""Every feature through Python and the command line, on inputs that nothing was tuned on."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gpu_discrim as gd

from .measuring import report, timed
from .tables import EXAMPLE


def _table(n_rows, n_columns, n_classes=2, kind="plain"):
    generator = np.random.default_rng([n_rows, n_columns])
    y = generator.permutation(n_rows) % n_classes
    X = generator.standard_normal((n_rows, n_columns))
    X[:, :6] += 0.7 * generator.standard_normal((n_classes, 6))[y]
    if kind == "spectra":
        peaks = np.exp(-(((np.linspace(0, 1, n_columns) - generator.random((6, 1))) / 0.2) ** 2))
        X = X[:, :6] @ peaks + 1e-3 * X
    if kind == "near-copies":
        X[:, -4:] = X[:, :4] + 1e-3 * X[:, -4:]
    if kind == "groups":
        y, X = y[np.arange(n_rows) // 3], X[np.arange(n_rows) // 3] + 0.3 * X[::-1]
    frame = pd.DataFrame(1 * (X > 0.5) if kind == "ties" else X.round(6)).add_prefix("c")
    for name in frame.columns[::3] if kind == "categories" else ():
        frame[name] = pd.qcut(frame[name], 4, labels=list("pqrs")).astype(str)
    if kind == "groups":
        frame["patient_id"] = [f"P{row // 3}" for row in range(n_rows)]
    return frame, y


# The command, the table's shape, classes and kind, and the options.
_CASES = [
    ("search", (30, 6), {}),
    ("search", (1_000_000, 24, 10), {}),
    ("search", (150, 20_000, 4), {}),
    ("search", (400, 45, 10), {}),
    ("search", (2000, 80, 20), {}),
    ("search", (350, 48, 2, "near-copies"), {}),
    ("search", (240, 500, 2, "groups"), {}),
    ("search", (150, 21, 2, "groups"), {"criterion": "loo"}),
    ("search", (400, 18, 20), {"criterion": "pairwise"}),
    ("search", (120, 400, 2, "spectra"), {}),
    ("search", (300, 28, 2, "spectra"), {"criterion": "split"}),
    ("search", (60, 22, 2, "ties"), {"criterion": "loo-error"}),
    ("search", (90, 300, 2, "ties"), {}),
    ("search", (300, 27), {"top": 1000}),
    ("search", (500, 30, 3, "categories"), {}),
    ("search", (250, 22), {"average": True}),
    ("assess", (30, 6), {}),
    ("assess", (200_000, 20, 3), {}),
    ("assess", (70, 5000), {}),
    ("assess", (300, 18, 2, "categories"), {}),
    ("regress", (100_000, 35), {}),
    ("regress", (80, 3000), {}),
]


def _process(*arguments, **options):
    started = time.perf_counter()
    command = [sys.executable, "-m", "gpu_discrim", *map(str, arguments)]
    subprocess.run(command, capture_output=True, check=True, **options)
    return time.perf_counter() - started


def _once(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def _row(work, in_python, as_command):
    report(work, f"Python {in_python:.3g} s", f"command {as_command:.1f} s")


def features(folder):
    with tempfile.TemporaryDirectory() as scratch:
        path, model = Path(scratch, "table.csv"), Path(scratch, "model.json")

        def write(*shape):
            X, y = _table(*shape)
            X.assign(y=y).to_csv(path, index=False)
            return X, y

        for command, shape, options in _CASES:
            X, y = write(*shape)
            call = partial(getattr(gd, command), **options)
            call(X.iloc[:2000, :200], y[:2000], effort=0.05)  # compiles
            flags = [
                f"--{name}" + f"={value}" * (value is not True) for name, value in options.items()
            ]
            work = " ".join([command, "{:,} x {:,}".format(*shape), *map(str, shape[2:]), *flags])
            _row(work, _once(partial(call, X, y)), _process(command, path, "--label", "y", *flags))

        X, y = write(300_000, 8)
        rule = gd.search(X, y, criterion="bic").rule
        rule.save(model)
        _row(
            "predict 300,000 x 8", _once(partial(rule.predict, X)), _process("predict", model, path)
        )
        seconds = _once(partial(gd.validate, rule, X, y))
        _row("validate 300,000 x 8", seconds, _process("validate", model, path, "--label", "y"))
        for name in ("gap", "usefulness"):
            seconds = _once(partial(getattr(gd.diagnostics, name), X, y))
            _row(f"{name} 300,000 x 8", seconds, _process(name, path, "--label", "y"))
        X, y = write(2000, 12, 3, "categories")
        seconds = timed(
            partial(gd.LogicalRules().fit, X.iloc[:, 2:].assign(y=y), X.iloc[:, :2]), 1
        )[0]
        _row("rules 2,000 x 11, 2 targets", seconds, _process("rules", path, "--target", "c0,c1"))
        seconds = timed(partial(gd.theory.sample_size, 0.7, 0.95, features=25), 1)[0]
        flags = "--distance", 0.7, "--reliability", 0.95, "--features", 25
        _row("sample-size, 25 features", seconds, _process("sample-size", *flags))
        seconds = _process("search", path, "--label", "y", "--report", Path(scratch, "report.html"))
        report("search 2,000 x 12 --report", "", f"command {seconds:.1f} s")


def scaling(folder):
    """Ten times the rows, columns or classes, under the default options."""
    for command in ("search", "assess"):
        for small, large in (
            ((20_000, 20, 2), (200_000, 20, 2)),
            ((80, 1000, 2), (80, 10_000, 2)),
            ((2000, 30, 2), (2000, 30, 20)),
        ):
            function = partial(getattr(gd, command), threads=1)
            before, after = (
                timed(partial(function, *_table(*own)), 1)[0] for own in (small, large)
            )
            work = "{} {:,} x {:,}, {} classes".format(command, *large)
            baseline = "{:,} x {:,}, {} classes: {:.2f} s".format(*small, before)
            report(work, f"{after:.2f} s, {after / before:.1f}x", baseline)


def starts(folder):
    X, y = _table(200, 10)
    for criterion in ("bic", "split", "loo"):
        seconds, _ = timed(partial(gd.search, X.to_numpy(), y, criterion=criterion), 50)
        report(
            f"200 x 10, {criterion}, warm",
            f"{1000 * seconds:.1f} ms",
            "",
            "< 10 ms",
            seconds < 0.01,
        )
    search = partial(_process, "search", EXAMPLE, "--label", "diagnosis", "--criterion", "bic")
    with tempfile.TemporaryDirectory() as scratch:
        # A file in the way stops even root from making a cache folder.
        package = Path(scratch, "gpu_discrim")
        shutil.copytree(Path(gd.__file__).parent, package, ignore=shutil.ignore_patterns("*.nb?"))
        shutil.rmtree(package / "kernels" / "__pycache__", ignore_errors=True)
        (package / "kernels" / "__pycache__").touch()
        usual = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
        for work, cache in (
            ("read-only install", "cache"),
            ("nowhere to cache", "gpu_discrim/py.typed"),
        ):
            environment = usual | {"XDG_CACHE_HOME": str(Path(scratch, cache))}
            cold, again = (search(cwd=scratch, env=environment) for _ in range(2))
            report(f"wdbc, {work}", f"first run {cold:.1f} s", f"second run {again:.1f} s")
