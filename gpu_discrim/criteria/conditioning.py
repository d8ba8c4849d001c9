"""What all of a table's columns together say about the rounding errors of any subset."""

from typing import NamedTuple

import numpy as np

from ..kernels.allowances import ALLOWANCES, Rounding, roundoff
from ..utils.arrays import Integers, Reals
from .statistic import Scales, Statistic

# Beyond this, the inverse of all columns' covariance has too few digits, or takes too long.
_LARGEST_CONDITION, _MOST_COLUMNS = 1e12, 256
# Scales within these leave the fourth powers in a kernel far from the ends of float32's range.
_SMALLEST_SCALE, _LARGEST_SCALE = 1e-7, 1e7
# A longer sum in float32 errs by more than its first-order bound allows for.
_MOST_SUMMED_ROWS = 1 << 20


class Conditioning(NamedTuple):
    couplings: Reals
    """The magnitudes in the inverse covariance of all columns; of several, the largest."""
    ranks: Integers
    """By column. Those that come first are the best conditioned together."""
    scales: Scales


def _has_allowance(statistic: Statistic) -> bool:
    recurrence = statistic.recurrence
    n_summed = statistic.moments.n_rows if recurrence.over_rows else 0
    return type(recurrence) in ALLOWANCES and n_summed <= _MOST_SUMMED_ROWS


def tiles_in_single(statistic: Statistic, size: int) -> bool:
    """Pairs cost less to walk than their covariances do, unless the rows are read."""
    return _has_allowance(statistic) and (size > 2 or statistic.recurrence.over_rows is not None)


def has_bounds(statistic: Statistic) -> bool:
    """A quick guess at whether `survey` will find any."""
    if not _has_allowance(statistic) or statistic.dataset.n_columns > _MOST_COLUMNS:
        return False
    spreads = statistic.moments.eigenvalues
    return spreads is not None and bool(spreads[-1] * _LARGEST_CONDITION > spreads[0])


def survey(statistic: Statistic) -> Conditioning | None:
    """None where nothing bounds the errors of float32."""
    if not has_bounds(statistic):
        return None
    n_columns = statistic.dataset.n_columns
    spreads, axes = np.linalg.eigh(statistic.covariances_of_all())
    if not (spreads[:, 0] * _LARGEST_CONDITION > spreads[:, -1]).all():
        return None
    whitenings = (axes / np.sqrt(spreads[:, None, :])).mT
    with np.errstate(all="ignore"):
        scales = statistic.scales(whitenings[0])
    is_in_range = scales.values.min() > _SMALLEST_SCALE and scales.values.max() < _LARGEST_SCALE
    if not (is_in_range and scales.largest_error > 0):
        return None
    couplings = np.abs(whitenings.mT @ whitenings).max(axis=0)
    ranks, added = np.zeros(n_columns, dtype=np.int64), couplings.diagonal().copy()
    for rank in range(n_columns):
        ranks[column := np.argmin(added)] = rank
        added += 2 * couplings[column]
        added[column] = np.inf
    return Conditioning(couplings, ranks, scales)


def suits_single(statistic: Statistic) -> bool:
    """Whether float32 is expected to walk most twigs. It judges by a typical one: the best
    conditioned columns, after every second of the others."""
    if (conditioning := survey(statistic)) is None:
        return False
    allowance, order = ALLOWANCES[type(statistic.recurrence)], np.argsort(conditioning.ranks)
    twig, others = np.split(order, [allowance.twig_size])
    columns = np.append(others[::2], twig)
    factors = np.linalg.cholesky(statistic.covariances_of_all()[:, columns[:, None], columns])
    variances = (factors[:, -len(twig) :, -len(twig) :] ** 2).sum(axis=2).max(axis=0)
    condition = conditioning.couplings[np.ix_(twig, twig)].sum(axis=0) @ variances
    error = Rounding(roundoff(len(twig)), np.sqrt(condition)).error
    return bool(error <= conditioning.scales.largest_error / allowance.strictness)
