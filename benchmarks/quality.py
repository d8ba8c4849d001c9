"""python -m benchmarks.quality: held-out error, subset size and time beside other selectors."""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from threadpoolctl import threadpool_limits

from . import contestants
from .settings import BAYES_ERROR, NARROW, WIDE, Setting
from .tables import DATA_FOLDER, read_mixed

TABLES = (
    "wdbc",
    "sonar",
    "ionosphere",
    "pima",
    "wine",
    "penguins",
    "colon",
    "srbct",
    "mayonnaise_nir",
)
PEERS = {
    "sequential": contestants.sequential,
    "L1 logistic": contestants.l1_logistic,
    "abess": contestants.abess,
    "shrunk LDA": contestants.shrunk_lda,
}
OURS = {
    "default": contestants.ours,
    "averaged": partial(contestants.ours, average=True, effort=0.1),
}
CANDIDATES = {
    f"{shrinkage}/{gamma}": partial(contestants.ours, shrinkage=shrinkage, gamma=gamma, effort=0.02)
    for shrinkage in (0.0, 0.3, "auto")
    for gamma in (None, "mild", 0.0)
}


def _fit(method, X, y):
    started = time.process_time()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        model = method(X, y)
    return model, time.process_time() - started


def _simulate(setting, method, seed, n_runs):
    outcomes = []
    for run in range(n_runs):
        model, seconds = _fit(method, *setting.draw(np.random.default_rng([seed, run])))
        if model is None:
            return [np.nan] * 3
        outcomes.append((setting.error(model.weights[0], model.intercepts[0]), model.size, seconds))
    return np.mean(outcomes, axis=0)


def _cross_validate(path, method, seed):
    """Every method gets the same folds, filled and standardised from their training rows."""
    X, y = read_mixed(path)
    X = np.log2(X) if path.stem == "colon" else X
    groups = np.arange(len(y)) // 3 if path.stem == "mayonnaise_nir" else None  # triplicates
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(
        5, shuffle=True, random_state=seed
    )
    outcomes = []
    for training, test in splitter.split(X, y, groups):
        own = np.where(np.isnan(X), np.nanmedian(X[training], axis=0), X)
        own = own[:, own[training].std(axis=0) > 0]
        own = (own - own[training].mean(axis=0)) / own[training].std(axis=0)
        model, seconds = _fit(method, own[training], y[training])
        if model is None:
            return [np.nan] * 3
        outcomes.append((np.mean(model.predict(own[test]) != y[test]), model.size, seconds))
    return np.mean(outcomes, axis=0)


def _measure(case, method, seed, n_runs):
    if isinstance(case, Setting):
        return _simulate(case, method, seed, n_runs if case in NARROW else max(1, n_runs // 4))
    return _cross_validate(case, method, seed)


def _print_row(name, cells):
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _judge(names, errors, n_simulated):
    default = errors[:, names.index("default")]
    for peer in ("sequential", "L1 logistic", "abess"):
        theirs = errors[:, names.index(peer)]
        if (ran := ~np.isnan(theirs)).any():
            ours, other = 100 * default[ran].mean(), 100 * theirs[ran].mean()
            verdict = "met" if ours <= other else "MISSED"
            print(
                f"Default {ours:.2f}% against {peer} {other:.2f}% on {ran.sum()} cases: {verdict}"
            )
    for what, count in (("narrow", len(NARROW)), ("all simulated", n_simulated)):
        ours, lda = (
            100 * (errors[:count, names.index(name)].mean() - BAYES_ERROR)
            for name in ("averaged", "shrunk LDA")
        )
        verdict = "met" if ours <= 0.85 * lda else "MISSED"
        print(
            f"Excess over Bayes, {what} settings: averaged {ours:.2f}, "
            f"shrunk LDA {lda:.2f}: {verdict}"
        )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality")
    parser.add_argument("--data", type=Path, default=DATA_FOLDER, help="a folder of public tables")
    parser.add_argument("--seed", type=int, default=1, help="the defaults were chosen on seed 0")
    parser.add_argument("--runs", type=int, default=32, help="a quarter of this in wide settings")
    parser.add_argument("--tune", action="store_true", help="compare shrinkage/gamma candidates")
    arguments = parser.parse_args()
    methods = CANDIDATES if arguments.tune else OURS | PEERS
    paths = [path for name in TABLES if (path := arguments.data / f"{name}.csv").exists()]
    cases, rows = [*NARROW, *WIDE, *paths], []
    _print_row("Error % (features; CPU seconds)", methods)
    _print_row("---", ["---"] * len(methods))
    measure = partial(_measure, seed=arguments.seed, n_runs=arguments.runs)
    with ProcessPoolExecutor() as pool:
        pending = [
            [pool.submit(measure, case, method) for method in methods.values()] for case in cases
        ]
        for case, futures in zip(cases, pending, strict=True):
            rows.append([future.result() for future in futures])
            cells = (
                "not run" if np.isnan(e) else f"{100 * e:.1f} ({s:.0f}; {t:.2g})"
                for e, s, t in rows[-1]
            )
            _print_row(getattr(case, "stem", case), cells)
    errors = np.array(rows)[:, :, 0]
    _print_row(
        "Mean", ("" if np.isnan(mean) else f"{100 * mean:.2f}" for mean in errors.mean(axis=0))
    )
    if not arguments.tune:
        _judge(list(methods), errors, len(NARROW) + len(WIDE))


if __name__ == "__main__":
    main()
