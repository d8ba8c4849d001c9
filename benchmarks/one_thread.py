"""The targets for one CPU thread."""

import time
from functools import partial

import numpy as np
import pandas as pd

import gpu_discrim as gd

from . import baselines, peers
from .measuring import report, timed
from .tables import load, noise, synthetic

search = partial(gd.search, criterion="bic", backend="cpu", threads=1)


def _rate(table, repeats=3, **options):
    seconds, result = timed(
        lambda: search(*table, **{"strategy": "exhaustive", **options}), repeats
    )
    return result.n_subsets / seconds


def _fastest_solve(X, y, criterion):
    return max(baselines.batched_solve_rate(X, y, criterion, 15, count=n) for n in (100, 500, 2000))


def _leaders(result):
    return [candidates[0].indices for candidates in result.by_size.values()]


def walks(folder):
    X, y = load("wdbc", folder)
    solve = _fastest_solve(X, y, "split")
    for backend, factor, repeats in (("cpu", 2500, 3), ("numpy", 100, 1)):
        rate = _rate((X, y), repeats, criterion="split", backend=backend)
        ours, baseline = f"{rate:.2e}/s, {rate / solve:,.0f}x", f"batched solve {solve:.2e}/s"
        report(f"wdbc, split, {backend}", ours, baseline, f">= {factor:,}x", rate >= factor * solve)
    solve, rate = (
        _fastest_solve(X, y, "mahalanobis"),
        _rate((X, y), criterion="mahalanobis"),
    )
    report(
        "wdbc, mahalanobis",
        f"{rate:.2e}/s",
        f"batched solve {solve:.2e}/s",
        ">= 1.5e9/s",
        rate >= 1.5e9,
    )
    if (spectra := load("mayonnaise_nir", folder)) is not None:
        bands = spectra[0][:, 3::11][:, :30], 1 * (spectra[1] == 1)
        rate, solve = _rate(bands, criterion="split"), _fastest_solve(*bands, "split")
        report("30 bands of mayonnaise, split", f"{rate:.2e}/s", f"batched solve {solve:.2e}/s")
    for criterion in ("loo", "sliding"):
        closed = max(baselines.closed_form_rate(X, y, criterion, 15, n) for n in (8, 16, 32, 100))
        rate = _rate((X[:, :24], y), 1, criterion=criterion)
        ours, baseline = f"{rate:.2e}/s, {rate / closed:.0f}x", f"closed form {closed:.2e}/s"
        report(f"24 columns of wdbc, {criterion}", ours, baseline, ">= 50x", rate >= 50 * closed)


def wide(folder):
    table = noise()
    started = time.perf_counter()
    expected = baselines.best_triple(*table)
    baseline = f"closed form {time.perf_counter() - started:.1f} s"
    for criterion, limit in (("mahalanobis", 0.8), ("split", 3)):
        options = {"criterion": criterion, "strategy": "exhaustive", "max_size": 3}
        seconds, result = timed(partial(search, *table, **options))
        if criterion == "mahalanobis":
            np.testing.assert_allclose(result.best.score, expected)
        work = f"100 x 2000, best triple, {criterion}"
        report(work, f"{seconds:.2f} s", baseline, f"<= {limit} s", seconds <= limit)
        baseline = ""


def beside_leaps(table, result, max_size):
    if not peers.has_leaps():
        return "leaps is not installed"
    if (found := peers.leaps(*table, max_size)) is None:
        return "leaps > 20 s"
    return f"leaps {found[0]:.2f} s, {'same' if found[1] == _leaders(result) else 'OTHER'} subsets"


def heuristics(folder):
    for name in ("wdbc", "ionosphere", "sonar"):
        work = f"{name}, beam, optimum of sizes 1-10"
        if (table := load(name, folder)) is None:
            report(work, "no such table")
            continue
        own = partial(search, *table, criterion="mahalanobis", max_size=10)
        optima = set(_leaders(own(strategy="bound", top=1)))
        seconds, result = timed(partial(own, strategy="beam"))
        n_found, baseline = len(optima & set(_leaders(result))), "abess is not installed"
        if theirs := peers.abess(*table, range(1, 11)):
            baseline = f"abess {len(optima & set(theirs[1]))} of 10, {theirs[0]:.3f} s"
        ours, met = f"{n_found} of 10, {seconds:.3f} s", n_found == 10 and seconds <= 0.2
        report(work, ours, baseline, "10, <= 0.2 s", met)


def shapes(folder):
    """Shapes without a target, to catch one that is out of line with its work."""
    many_classes = synthetic(27, 300, seed=5)[0], np.arange(300) % 5
    for work, table, options in (
        ("45 x 29, split", noise(45, 29, seed=1), {"criterion": "split"}),
        ("100,000 x 29, split", synthetic(29, 100_000, seed=2), {"criterion": "split"}),
        ("500 x 29, bic, top=1000", synthetic(29, seed=3), {"top": 1000}),
        ("300 x 27, bic, 5 classes", many_classes, {}),
        ("500 x 70, bic, sizes <= 7", synthetic(70, seed=4), {"max_size": 7}),
        ("80 x 450, bic, sizes <= 4", noise(80, 450, seed=6), {"max_size": 4}),
        ("60 x 25, loo-error", synthetic(25, 60, seed=7), {"criterion": "loo-error"}),
        ("5,000 x 19, loo", synthetic(19, 5000, seed=8), {"criterion": "loo"}),
        ("500 x 20, split, batched", synthetic(20), {"criterion": "split", "strategy": "batched"}),
    ):
        report(work, f"{_rate(table, 1, **options):.2e}/s")


def regression(folder):
    X, y = load("wdbc", folder)
    regress = partial(gd.regress, criterion="bic", backend="cpu", threads=1)
    seconds, result = timed(partial(regress, X, 1.0 * y, strategy="exhaustive"))
    rate, classes = result.n_subsets / seconds, _rate((X, y), criterion="mahalanobis")
    report(
        "wdbc, regress",
        f"{rate:.2e}/s",
        f"mahalanobis {classes:.2e}/s",
        "within 10%",
        rate >= 0.9 * classes,
    )
    if (path := folder / "hitters.csv").exists():
        table = pd.read_csv(path).dropna()
        salaries = table.pop(table.columns[-1]).to_numpy()
        seconds, result = timed(partial(regress, table, salaries, top=1))
        coded = pd.DataFrame(
            {
                name: pd.factorize(own)[0] if own.dtype.kind == "O" else own
                for name, own in table.items()
            }
        )
        report(
            "hitters, regress",
            f"{seconds:.4f} s",
            beside_leaps((coded.to_numpy(float), salaries), result, 19),
        )
