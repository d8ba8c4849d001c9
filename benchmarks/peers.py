"""Other tools, run where they are installed. Least squares on the labels ranks as D² does."""

import shutil
import subprocess
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from .measuring import timed

_LEAPS = """
arguments <- commandArgs(trailingOnly = TRUE)
cells <- as.matrix(read.csv(arguments[1], header = FALSE))
fit <- function() leaps::regsubsets(
    cells[, -1], cells[, 1], nvmax = as.integer(arguments[2]), really.big = TRUE)
invisible(loadNamespace("leaps"))
seconds <- system.time(found <- fit())[["elapsed"]]
if (seconds < 2) seconds <- min(replicate(3, system.time(fit())[["elapsed"]]))
cat(seconds, "\\n")
chosen <- summary(found)$which[, -1]
for (size in seq_len(nrow(chosen))) cat(which(chosen[size, ]) - 1, "\\n")
"""


@cache
def has_leaps():
    command = ["Rscript", "-e", "library(leaps)"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


def leaps(X, y, max_size, patience=20):
    """Seconds and the best subset of each size, or None after `patience` seconds."""
    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "table.csv"), Path(folder, "leaps.R")
        np.savetxt(table, np.column_stack([y, X[:, varying]]), delimiter=",")
        script.write_text(_LEAPS)
        command = ["Rscript", script, table, str(min(max_size, len(varying)))]
        try:
            output = subprocess.run(command, capture_output=True, timeout=patience, check=True)
        except subprocess.TimeoutExpired:
            return None
    seconds, *rows = output.stdout.decode().splitlines()
    return float(seconds), [tuple(varying[list(map(int, row.split()))].tolist()) for row in rows]


def abess(X, y, sizes):
    """Seconds and a subset of each size, or None if abess is not installed."""
    if not find_spec("abess"):
        return None
    from abess import LinearRegression

    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)

    def fit():
        models = (
            LinearRegression(support_size=[size]).fit(X[:, varying], 1.0 * y) for size in sizes
        )
        return [tuple(varying[np.flatnonzero(model.coef_)].tolist()) for model in models]

    return timed(fit)
