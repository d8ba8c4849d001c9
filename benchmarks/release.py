"""python -m benchmarks.release CHECKOUT [GROUP ...]: the walks beside another checkout's.

Each runs in a process of its own on one thread, and the two must give the same lists.
"""

import argparse
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

from .measuring import header, report
from .tables import DATA_FOLDER, load, noise, synthetic

_TIMER = """
import pickle, sys, time
import gpu_discrim as gd
answers = []
for (X, y), options, repeats in pickle.load(sys.stdin.buffer):
    options = {"strategy": "exhaustive", "backend": "cpu", "threads": 1} | options
    gd.search(X[:, : X.shape[1] * 3 // 4], y, **options)
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        result = gd.search(X, y, **options)
        seconds.append(time.process_time() - started)
    lists = [(c.indices, c.score) for own in result.by_size.values() for c in own]
    answers.append((min(seconds), lists))
pickle.dump(answers, sys.stdout.buffer)
"""


def _peaks(n_rows, n_bands, seed):
    """Spectra: six broad peaks, and noise of a hundredth of their height."""
    generator, y = np.random.default_rng(seed), np.arange(n_rows) % 2
    peaks = np.exp(-(((np.linspace(0, 1, n_bands) - generator.random((6, 1))) / 0.2) ** 2))
    amounts = generator.standard_normal((n_rows, 6)) + 0.5 * y[:, None]
    return amounts @ peaks + 0.01 * generator.standard_normal((n_rows, n_bands)), y


def _works(folder):
    """By group: a name, a table, options, repeats, and the least gain that is wanted."""
    wdbc, split, distance = (
        load("wdbc", folder),
        {"criterion": "split"},
        {"criterion": "mahalanobis"},
    )
    narrow, triples = (wdbc[0][:, :24], wdbc[1]), {"max_size": 3}
    yield "tuned", "wdbc, split", wdbc, split, 3, 1.8
    yield "tuned", "wdbc, mahalanobis", wdbc, distance, 3, 1.7
    yield "tuned", "100 x 2000, best triple", noise(), distance | triples, 3, 2
    for name, gain in (("loo", 2), ("sliding", 2), ("loo-error", 4)):
        yield "tuned", f"24 columns of wdbc, {name}", narrow, {"criterion": name}, 1, gain
    yield "others", "150 x 30 spectra, split", _peaks(150, 30, 1), split, 2, 1.8
    yield "others", "150 x 30 spectra, mahalanobis", _peaks(150, 30, 2), distance, 2, 1.7
    yield "others", "300 x 23 spectra, loo", _peaks(300, 23, 3), {"criterion": "loo"}, 1, 2
    yield (
        "others",
        "120 x 1800 spectra, best triple",
        _peaks(120, 1800, 4),
        distance | triples,
        2,
        2,
    )
    yield "others", "400 x 23, loo-error", synthetic(23, 400, 9), {"criterion": "loo-error"}, 1, 4
    yield "others", "100 x 1500, best triple, split", noise(100, 1500, 9), split | triples, 2, 2
    if (table := load("mayonnaise_nir", folder)) is not None:
        bands = table[0][:, 3::11][:, :30], table[1] == 1
        yield "others", "30 bands of mayonnaise, split", bands, split, 2, 1
        yield "others", "30 bands of mayonnaise, mahalanobis", bands, distance, 2, 1
    for name in ("bic", "split", "loo"):
        yield "small", f"200 x 10, {name}", synthetic(10, 200), {"criterion": name}, 30, 0.95
    yield "small", "wdbc, split, by the bound", wdbc, split | {"strategy": "bound"}, 2, 0.95
    yield "small", "24 columns of wdbc, numpy", narrow, split | {"backend": "numpy"}, 5, 1
    yield "small", "45 x 29, split", noise(45, 29, 1), split, 2, 0.95


def _timed(checkout, jobs):
    environment = os.environ | {"PYTHONPATH": str(checkout), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", _TIMER]
    answer = subprocess.check_output(
        command, input=pickle.dumps(jobs), cwd=checkout, env=environment
    )
    return pickle.loads(answer)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.release")
    parser.add_argument("checkout", type=Path)
    parser.add_argument("groups", nargs="*", help="by default all of: tuned, others, small")
    parser.add_argument("--data", type=Path, default=DATA_FOLDER)
    arguments = parser.parse_args()
    works = [own for own in _works(arguments.data) if own[0] in (arguments.groups or own[:1])]
    jobs = [work[2:5] for work in works]
    both = (_timed(own, jobs) for own in (Path(__file__).parents[1], arguments.checkout))
    header()
    for (_, name, *_, gain), (ours, lists), (theirs, expected) in zip(works, *both, strict=True):
        text = f"{ours:.3g} s, {theirs / ours:.2f}x{'' if lists == expected else ', OTHER LISTS'}"
        is_met = lists == expected and theirs / ours >= gain
        report(name, text, f"{theirs:.3g} s", f">= {gain}x", is_met)


if __name__ == "__main__":
    main()
