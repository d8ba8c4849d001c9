"""What all of a table's columns together say about the rounding errors of any subset."""

from typing import NamedTuple

import numpy as np

from ..kernels.allowances import ALLOWANCES, SHORTENING, Rounding, roundoff
from ..utils.arrays import Integers, Mask, Reals
from .statistic import Scales, Statistic

# Beyond this, the inverse of all columns' covariance has too few digits, or takes too long.
_LARGEST_CONDITION, _MOST_COLUMNS = 1e12, 256
# Scales within these leave the fourth powers in a kernel far from the ends of float32's range.
_SMALLEST_SCALE, _LARGEST_SCALE = 1e-7, 1e7
# A longer sum in float32 errs by more than its first-order bound allows for.
_MOST_SUMMED_ROWS = 1 << 20
# Twigs are chosen on the first sample of paths and judged on the second, after so many features.
_N_PATHS, _N_JUDGED, _MOST_DECIDED = 32, 128, 24


class Conditioning(NamedTuple):
    couplings: Reals
    """The magnitudes in the inverse covariance of all columns; of several, the largest."""
    ranks: Integers
    """By column. Those that come first are the best conditioned together."""
    scales: Scales
    share_left: float
    """Of a sample of a full walk's short twigs: those that must be walked in float64."""


def _has_allowance(statistic: Statistic) -> bool:
    recurrence = statistic.recurrence
    n_summed = statistic.moments.n_rows if recurrence.over_rows else 0
    is_covered = type(recurrence) in ALLOWANCES and recurrence.suits_single
    return is_covered and n_summed <= _MOST_SUMMED_ROWS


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
    spreads, axes = np.linalg.eigh(covariances := statistic.covariances_of_all())
    if not (spreads[:, 0] * _LARGEST_CONDITION > spreads[:, -1]).all():
        return None
    whitenings = (axes / np.sqrt(spreads[:, None, :])).mT
    with np.errstate(all="ignore"):
        scales = statistic.scales(whitenings[0])
    is_in_range = scales.values.min() > _SMALLEST_SCALE and scales.values.max() < _LARGEST_SCALE
    if not (is_in_range and scales.largest_error > 0):
        return None
    couplings = np.abs(whitenings.mT @ whitenings).max(axis=0)
    allowance, order = ALLOWANCES[type(statistic.recurrence)], _least_coupled_first(couplings)
    pool = order[: allowance.twig_size + _MOST_DECIDED]
    among = np.ix_(pool, pool)
    pool[:] = pool[_best_twigs_first(covariances[0][among], couplings[among], allowance.twig_size)]
    twig, others = np.split(order, [allowance.twig_size - SHORTENING])
    errors = _sampled_errors(covariances, couplings, twig, others[-_MOST_DECIDED:])
    is_left = errors > scales.largest_error / allowance.strictness
    return Conditioning(couplings, np.argsort(order), scales, float(is_left.mean()))


def _least_coupled_first(couplings: Reals) -> Integers:
    order, added = np.zeros(len(couplings), dtype=np.int64), couplings.diagonal().copy()
    for rank in range(len(couplings)):
        order[rank] = column = np.argmin(added)
        added += 2 * couplings[column]
        added[column] = np.inf
    return order


def _best_twigs_first(covariance: Reals, couplings: Reals, n_longest: int) -> Integers:
    """κ is small if the features outside a twig explain what those inside share. So they are moved
    out one by one, each time the one that leaves the least √κ on a sample of paths."""
    states, inside = np.repeat(covariance[None], _N_PATHS, axis=0), np.ones(len(covariance))
    order = np.zeros(len(covariance), dtype=np.int64)
    for place, takes in reversed(list(enumerate(_paths(len(covariance), _N_PATHS).T))):
        # Entry (k, j) is the weight of j in a twig without k.
        weights = (inside @ couplings - couplings) * inside
        np.fill_diagonal(weights, 0.0)
        variances = np.where(inside > 0, states.diagonal(axis1=1, axis2=2), 1.0)
        skipped = variances @ weights.T
        taken = skipped - np.einsum("pkj,pkj,kj->pk", states, states, weights) / variances
        reaches = (np.sqrt(np.abs(skipped)) + np.sqrt(np.abs(taken))).sum(axis=0)
        order[place] = k = np.argmin(np.where(inside > 0, reaches, np.inf))
        inside[k] = 0.0
        if place >= n_longest:
            states -= (
                (takes / variances[:, k])[:, None, None]
                * states[:, k, :, None]
                * states[:, k, None, :]
            )
    return order


def _paths(n_features: int, n_paths: int) -> Mask:
    """Which features each takes: half of them take each."""
    halves = np.tile(np.arange(n_paths)[:, None] % 2 == 0, n_features)
    return np.random.default_rng(0).permuted(halves, axis=0)


def _sampled_errors(
    covariances: Reals, couplings: Reals, twig: Integers, others: Integers
) -> Reals:
    """The twig's ε after each of some subsets of the others."""
    columns, n_twig = np.append(others, twig), len(twig)
    held = np.pad(_paths(len(others), _N_JUDGED), ((0, 0), (0, n_twig)), constant_values=True)
    variances = np.zeros((_N_JUDGED, n_twig))
    for covariance in covariances[:, columns[:, None], columns]:
        own = np.where(held[:, :, None] & held[:, None, :], covariance, np.eye(len(columns)))
        factors = np.linalg.cholesky(own)[:, -n_twig:, -n_twig:]
        variances = np.maximum(variances, (factors**2).sum(axis=2))
    conditions = variances @ couplings[np.ix_(twig, twig)].sum(axis=0)
    return np.asarray(Rounding(roundoff(n_twig), np.sqrt(conditions)).error)
