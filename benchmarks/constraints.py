"""Groups, budgets and spacings on one thread, beside mlxtend where it is installed."""

from functools import partial
from importlib.util import find_spec

import numpy as np

import gpu_discrim as gd

from .measuring import report, timed
from .tables import load, synthetic

search = partial(gd.search, criterion="mahalanobis", backend="cpu", threads=1)


def _mlxtend_rate(X, y, groups):
    """At its fastest: the smallest subsets, scored on the training rows."""
    from mlxtend.feature_selection import ExhaustiveFeatureSelector
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    selector = ExhaustiveFeatureSelector(
        LinearDiscriminantAnalysis(solver="lsqr"),
        max_features=2,
        cv=0,
        print_progress=False,
        feature_groups=groups,
    )
    seconds, fitted = timed(lambda: selector.fit(X, y), 1)
    return len(fitted.subsets_) / seconds


def _triples(count):
    return *synthetic(3 * count), np.arange(3 * count).reshape(-1, 3).tolist()


def groups(folder):
    X, y, triples = _triples(24)
    peer = _mlxtend_rate(X, y, triples) if find_spec("mlxtend") else None
    for criterion in ("mahalanobis", "bic", "split"):
        options = {"criterion": criterion, "strategy": "exhaustive", "feature_groups": triples}
        seconds, result = timed(partial(search, X, y, **options), 2)
        rate = result.n_subsets / seconds
        baseline = f"mlxtend {peer:,.0f}/s: {rate / peer:,.0f}x" if peer else ""
        is_met = seconds < 2 and rate >= 1000 * (peer or 0)
        ours = f"{seconds:.2f} s, {rate:.3g}/s"
        report(f"24 groups of 3, {criterion}", ours, baseline, "< 2 s, 1,000x", is_met)
    X, y, triples = _triples(32)
    seconds, _ = timed(partial(search, X, y, strategy="bound", feature_groups=triples), 1)
    report("32 groups of 3, bound, all lists", f"{seconds:.2f} s")


def constraints(folder):
    """Prices are 1 to 9, and budgets a share of what the free optimum costs."""
    colon, sonar = load("colon", folder), load("sonar", folder)
    colon = colon and (np.log2(colon[0]), colon[1])
    walk, eight = {"strategy": "exhaustive"}, {"min_size": 8, "max_size": 8, "top": 1}
    for work, table, spacing, options in (
        ("syn30, walk", synthetic(30), 2, walk),
        ("syn22, walk, loo", synthetic(22, 200), 2, walk | {"criterion": "loo"}),
        ("colon, triples", colon, 150, walk | {"max_size": 3}),
        ("syn45, bound", synthetic(45), 2, {"strategy": "bound"}),
        ("sonar, up to 8", sonar, 2, {"max_size": 8}),
        ("colon, 8 at shrinkage 0.5", colon, 150, eight | {"shrinkage": 0.5}),
    ):
        if table is None:
            continue
        free, result = timed(partial(search, *table, **options), 2)
        prices = np.random.default_rng(0).integers(1, 10, table[0].shape[1])
        price, priced = prices[list(result.best.indices)].sum(), dict(enumerate(prices))
        limits = [{"feature_costs": priced, "budget": int(share * price)} for share in (0.9, 0.5)]
        ratios = [
            timed(partial(search, *table, **options, **own), 1)[0] / free
            for own in (*limits, {"min_spacing": spacing})
        ]
        ours = "{:.2f}x, {:.2f}x; {:.2f}x".format(*ratios)
        baseline = f"unconstrained {free:.3f} s"
        report(f"{work}: 90%, 50%; spaced", ours, baseline, "<= 2x", max(ratios) <= 2)
