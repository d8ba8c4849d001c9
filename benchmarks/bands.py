"""The mayonnaise spectra: what choosing bands for a noisy instrument gains on noisy rows."""

import time

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

import gpu_discrim as gd

from .measuring import report
from .tables import load

NOISE, N_DRAWS = 0.001, 50
# Searches that are not told of the noise. The release's bic counted every replicate as a row.
BLIND = {"bic, no groups": {"criterion": "bic", "groups": False}, "the default": {}}


def cross_validate(X, y, **options):
    """The error on held-out rows as measured and with noise, the bands, and a search's seconds."""
    groups = np.arange(len(y)) // 3  # triplicates
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=0).split(X, y, groups)
    generator, clean, noisy, sizes, seconds = np.random.default_rng(0), [], [], [], []
    for training, test in folds:
        started = time.perf_counter()
        own = {"groups": groups[training], "threads": 1} | options
        result = gd.search(X[training], y[training], **own)
        seconds.append(time.perf_counter() - started)
        rows = np.tile(test, N_DRAWS)
        blurred = X[rows] + NOISE * generator.standard_normal(X[rows].shape)
        clean += list(result.rule.predict(X[test]) != y[test])
        noisy += list(result.rule.predict(blurred) != y[rows])
        sizes.append(len(result.best.indices))
    return np.mean(clean), np.mean(noisy), np.mean(sizes), np.mean(seconds)


def bands(folder):
    if (table := load("mayonnaise_nir", folder)) is None:
        return
    text = "{1:.1%} (clean {0:.1%}; {2:.0f}; {3:.1f} s)".format
    ours = cross_validate(*table, noise=NOISE)
    for name, recipe in BLIND.items():
        blind = cross_validate(*table, **recipe)
        work, is_met = f"noisy mayonnaise, beside {name}", ours[1] < blind[1] / 2
        report(work, text(*ours), text(*blind), "half the error", is_met)
