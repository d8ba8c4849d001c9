"""Is a feature distributed differently in the two classes? Tests that need only its ranks."""

import numpy as np
from scipy.special import bdtr, bdtrc, chdtrc, ndtr

from ..utils.arrays import Integers, Mask, Reals

_N_CELLS = 8
# Each test's share of the level: location, spread, all the cells, and the most uneven cell.
_SHARES = np.array([4, 2, 1, 1])
# Cochran's rule for the chi-squared law.
_LEAST_EXPECTED = 5


def alone_p_value(values: Reals, is_nominal: bool, is_second: Mask) -> float:
    """The least of four p-values, each over its share of the level (weighted Bonferroni)."""
    counts = _counts(values, is_second)
    location = spread = np.nan
    if not is_nominal or counts.shape[1] == 2:
        ranks = mid_ranks(counts.sum(axis=0))
        location = _mean_p_value(ranks, counts)
        if len(ranks) > 2:
            spread = _mean_p_value((ranks - 0.5) ** 2, counts)
        if len(ranks) > _N_CELLS:
            cells = (ranks * _N_CELLS).astype(np.int64)
            counts = np.array([np.bincount(cells, own) for own in counts], dtype=np.int64)
    p_values = np.array([location, spread, _table_p_value(counts), _cell_p_value(counts)])
    ran = ~np.isnan(p_values)
    return min(1.0, float((p_values / _SHARES)[ran].min() * _SHARES[ran].sum()))


def mid_ranks(counts: Integers) -> Reals:
    """Between 0 and 1, for ascending values that occur this often."""
    ranks: Reals = (np.cumsum(counts) - counts / 2) / counts.sum()
    return ranks


def _counts(values: Reals, is_second: Mask) -> Integers:
    """(classes, distinct values in ascending order)"""
    distinct, codes = np.unique(values, return_inverse=True)
    return np.bincount(codes + len(distinct) * is_second, minlength=2 * len(distinct)).reshape(
        2, -1
    )


def _mean_p_value(scores: Reals, counts: Integers) -> float:
    """Two-sided, for the difference between the classes' mean scores.

    With skewed scores and unequal classes, the pooled variance makes one tail too thin and
    Welch's the other, so the larger is taken.
    """
    sizes = counts.sum(axis=1)
    means = counts @ scores / sizes
    centre = means @ sizes / sizes.sum()
    squares = counts @ (scores - centre) ** 2
    pooled = squares.sum() / (sizes.sum() - 1) * (1 / sizes).sum()
    welch = ((squares / sizes - (means - centre) ** 2) / np.maximum(sizes - 1, 1)).sum()
    return float(2 * ndtr(-abs(means[1] - means[0]) / np.sqrt(max(pooled, welch))))


def _table_p_value(counts: Integers) -> float:
    """Pearson's test on the cells that are large enough for it. NaN if under three are."""
    counts = counts[
        :, counts.sum(axis=0) * counts.sum(axis=1).min() >= _LEAST_EXPECTED * counts.sum()
    ]
    if counts.shape[1] < 3 or not counts.any(axis=1).all():
        return np.nan
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(chdtrc(counts.shape[1] - 1, ((counts - expected) ** 2 / expected).sum()))


def _cell_p_value(counts: Integers) -> float:
    """Binomial tails, which need no large counts, with Bonferroni's correction."""
    sizes, share = counts.sum(axis=0), counts[1].sum() / counts.sum()
    tails = np.minimum(bdtr(counts[1], sizes, share), bdtrc(counts[1] - 1, sizes, share))
    return float(2 * tails.min() * np.count_nonzero(sizes))
