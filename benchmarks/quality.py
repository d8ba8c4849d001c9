"""python -m benchmarks.quality [SECTION ...]: held-out error and size beside other selectors."""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Memory
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import gpu_discrim as gd

from . import contestants
from .settings import NARROW, WIDE
from .tables import DATA_FOLDER, noise, read_mixed, synthetic

TABLES = ("wdbc", "sonar", "ionosphere", "pima", "wine", "colon", "spambase", "vehicle")
NOT_CLASSES = ("hitters", "mayonnaise_groups")
# The default procedure was designed on seeds 0, 10 and 20.
SEEDS, N_RUNS = (1, 2), 8
# Rows, features, and whether all is log-normal.
NOISE_SHAPES = (12, 5, False), (40, 14, False), (200, 10, False), (60, 200, False), (60, 20, True)
N_NOISE_RUNS = 50
METHODS = {
    "default": contestants.ours,
    "any boundary": partial(contestants.ours, boundary="auto"),
    "bic": partial(contestants.ours, criterion="bic", effort=0.1),
    "L1 logistic": contestants.l1_logistic,
    "L1 path": contestants.l1_path,
    "abess": contestants.abess,
    "sequential": contestants.sequential,
}
NOT_RUN = (np.nan,) * 4


def _fit(method, X, y, groups, **options):
    started = time.process_time()
    return METHODS[method](X, y, groups, **options), time.process_time() - started


def _decide(log_odds):
    return np.insert(log_odds, 0, 0.0, axis=1).argmax(axis=1)


def cross_validate(path, method, seed, **options):
    """The mean error, size, CPU seconds and share proven; and the labels with their log-odds."""
    X, y = read_mixed(path)
    groups = np.arange(len(y)) // 3 if path.stem == "mayonnaise_nir" else None  # triplicates
    facts, log_odds = [], np.empty((len(y), y.max()))
    for training, test in contestants.folds(y, groups, seed):
        own = None if groups is None else groups[training]
        model, seconds = _fit(method, X[training], y[training], own, **options)
        if model is None:
            return NOT_RUN, y, None
        log_odds[test] = model.scores(X[test])
        facts.append((model.size, seconds, model.exact))
    return (100 * np.mean(_decide(log_odds) != y), *np.mean(facts, axis=0)), y, log_odds


def simulate(setting, method):
    facts = []
    for run in range(N_RUNS):
        model, seconds = _fit(method, *setting.draw(np.random.default_rng([SEEDS[0], run])), None)
        # A linear rule shows its weights at the origin and the unit vectors.
        values = model.scores(np.eye(setting.n_features + 1, setting.n_features, -1))[:, 0]
        error = setting.error(values[1:] - values[0], values[0])
        facts.append((100 * error, model.size, seconds, model.exact))
    return np.mean(facts, axis=0)


def false_alarms(n_rows, n_features, is_skewed, is_number):
    """The share of tables of noise in which something beats using no features."""
    n_alarms = 0
    for run in range(N_NOISE_RUNS):
        X = np.random.default_rng([SEEDS[0], run]).standard_normal((n_rows, 1 + n_features))
        X = np.exp(1.5 * X) if is_skewed else X
        function, y = (gd.regress, X[:, 0]) if is_number else (gd.search, np.arange(n_rows) % 2)
        n_alarms += function(X[:, 1:], y, top=1, threads=1, effort=0.01).beats_no_features
    return n_alarms / N_NOISE_RUNS


def _row(name, cells):
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _table(title, methods, cases, measure):
    """Prints it, and returns each method's mean error, size, seconds and share proven."""

    def cells(facts):
        return ("" if np.isnan(error) else f"{error:.1f} ({size:.0f})" for error, size, *_ in facts)

    print()
    _row(title, methods)
    _row("---", ["---"] * len(methods))
    rows = []
    for case in cases:
        rows.append([measure(case, method) for method in methods])
        _row(getattr(case, "stem", case), cells(rows[-1]))
    means = np.mean(rows, axis=0)
    _row("Mean", ("" if np.isnan(e) else f"{e:.2f} ({size:.1f})" for e, size, *_ in means))
    _row("CPU seconds a fit", (f"{own:.2g}" for own in np.nanmean(rows, axis=0)[:, 2]))
    _row("Proven", (f"{own:.0%}" if own > 0 else "" for own in means[:, 3]))
    return dict(zip(methods, means, strict=True))


def _judge(claim, holds):
    print(f"{claim}: {'met' if holds else 'MISSED'}")


class Sections:
    def __init__(self, folders, memory, methods):
        self._cross_validate, self._simulate = memory.cache(cross_validate), memory.cache(simulate)
        self._false_alarms = memory.cache(false_alarms)
        paths = {path.stem: path for folder in folders for path in sorted(folder.glob("*.csv"))}
        self._named = [paths[name] for name in TABLES if name in paths]
        self._others = [own for name, own in paths.items() if name not in TABLES + NOT_CLASSES]
        self._methods = methods

    def _measure(self, path, method, seeds=SEEDS, **options):
        if method not in self._methods:
            return NOT_RUN
        return np.mean([self._cross_validate(path, method, own, **options)[0] for own in seeds], 0)

    def _against_l1(self, means):
        ours, l1 = means["default"], means["L1 logistic"]
        _judge("No more error than L1", ours[0] <= l1[0])
        _judge(f"At most 60% of its features ({ours[1] / l1[1]:.0%})", ours[1] <= 0.6 * l1[1])

    def tables(self):
        methods = [own for own in METHODS if own != "L1 path"]
        means = _table("Error % (features)", methods, self._named, self._measure)
        self._against_l1(means)
        lead = means["L1 logistic"][0] - means["any boundary"][0]
        _judge(f"Any boundary 1.5 points under L1 ({lead:.2f})", lead >= 1.5)

    def others(self):
        methods = ["default", "bic", "L1 logistic", "abess"]
        measure = partial(self._measure, seeds=SEEDS[:1])
        self._against_l1(_table("Error % (features)", methods, self._others, measure))

    def sizes(self):
        methods, leads = ["any boundary", "L1 path", "abess"], []
        for size in (3, 5, 10):
            measure = partial(self._measure, seeds=SEEDS[:1], size=size)
            ours, *peers = _table(f"Size {size}", methods, self._named, measure).values()
            leads.append([own[0] - ours[0] for own in peers])
        lead = np.mean(leads, axis=0).min()
        _judge(f"A point under both peers ({lead:.2f})", lead >= 1)

    def calibration(self):
        for path in self._named:
            _, labels, log_odds = zip(
                *(self._cross_validate(path, "default", seed) for seed in SEEDS), strict=True
            )
            if labels[0].max() == 1:
                line = LogisticRegression(C=1e9).fit(np.vstack(log_odds), np.concatenate(labels))
                slope = line.coef_[0, 0]
                _judge(f"Calibration slope on {path.stem} ({slope:.2f})", 0.7 <= slope <= 1.4)

    def simulated(self):
        def measure(setting, method):
            return self._simulate(setting, method) if method in self._methods else NOT_RUN

        for settings in (NARROW, WIDE):
            methods = ["default", "bic", "L1 logistic"]
            means = _table("Error % (features)", methods, settings, measure)
            _judge("No worse than bic", means["default"][0] <= means["bic"][0])

    def noise(self):
        print()
        _row("Rows × features", ["Two classes", "A number"])
        _row("---", ["---"] * 2)
        for shape in NOISE_SHAPES:
            shares = (self._false_alarms(*shape, is_number) for is_number in (False, True))
            name = f"{shape[0]} × {shape[1]}{', skewed' * shape[2]}"
            _row(name, (f"{own:.0%}" for own in shares))

    def tuning(self):
        for (X, y), most in (
            (synthetic(10, 200), 0.1),
            (synthetic(60, 500), 2),
            (noise(100, 2000), 5),
        ):
            # Skewed columns, so that both scales are tried.
            X, seconds = np.exp(X), []
            for _ in range(3):
                started = time.process_time()
                gd.plan(X, y)
                seconds.append(time.process_time() - started)
            _judge(f"Tuning {X.shape} in {most} s ({min(seconds):.2g})", min(seconds) <= most)


def main():
    sections = [name for name in vars(Sections) if not name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality")
    parser.add_argument("sections", nargs="*", help=f"by default all of: {', '.join(sections)}")
    parser.add_argument(
        "--data", type=Path, nargs="+", default=[DATA_FOLDER], help="folders of tables, labels last"
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--cache", type=Path, help="a folder that keeps the results for a rerun")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    benchmark = Sections(arguments.data, Memory(arguments.cache, verbose=0), arguments.methods)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in arguments.sections or sections:
            getattr(benchmark, name)()


if __name__ == "__main__":
    main()
