"""In which features being missing follows the outcome."""

import math

import numpy as np

from ..tables.table import Table
from ..utils.arrays import Integers, Mask, Reals
from .outcome import Outcome

# The chance that any feature is taken for informative when all gaps fall at random.
_FALSE_ALARM = 0.01


def informative_absence(
    table: Table, gapped: Mask, outcome: Outcome, groups: Integers | None
) -> Mask:
    """One for each feature. Only those that are `gapped` are tested, and count as tests."""
    informative = np.zeros(len(gapped), dtype=bool)
    if not gapped.any():
        return informative
    gaps, strata = np.isnan(table.numbers[:, gapped]), outcome.strata
    if n_later := int(strata.max()):
        # Each class against the rest. With two classes that is one test.
        responses = [strata == stratum for stratum in range(n_later == 1, n_later + 1)]
        logs = [_log_fisher(gaps, members) for members in responses]
    else:
        responses = [_ranks(outcome.values)]
        logs = [_log_rank_sum(gaps, responses[0])]
    if groups is not None:
        logs = [
            log / _design_effects(gaps, response, strata, groups)
            for log, response in zip(logs, responses, strict=True)
        ]
    n_tails = 2 * len(logs) * gaps.shape[1]
    is_unlikely = np.min(logs, axis=0) < math.log(_FALSE_ALARM / n_tails)
    # A term of one row cannot be held out.
    informative[gapped] = is_unlikely & (np.count_nonzero(gaps, axis=0) > 1)
    return informative


def _log_fisher(gaps: Mask, members: Mask) -> Reals:
    """The logarithm of a close upper bound on the smaller tail of Fisher's exact test."""
    n_rows, n_members = len(members), int(members.sum())
    n_gaps, a = np.count_nonzero(gaps, axis=0), np.count_nonzero(gaps[members], axis=0)
    b, c = n_members - a, n_gaps - a
    d = n_rows - n_members - c
    log_factorial = np.append(0.0, np.cumsum(np.log(np.arange(1, n_rows + 1))))
    margins = (n_members, n_rows - n_members, n_gaps, n_rows - n_gaps)
    log_chance = sum(log_factorial[n] for n in margins) - sum(
        log_factorial[n] for n in (a, b, c, d, n_rows)
    )
    # Along a tail each term is a smaller share of the last, so a geometric series bounds the sum.
    ratio = np.minimum(b * c / ((a + 1) * (d + 1)), a * d / ((b + 1) * (c + 1)))
    return np.asarray(log_chance - np.log1p(-ratio))


def _ranks(values: Reals) -> Reals:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[codes])


def _log_rank_sum(gaps: Mask, ranks: Reals) -> Reals:
    """The logarithm of the smaller tail of Wilcoxon's test, by the normal approximation."""
    centred, n_gaps = ranks - ranks.mean(), np.count_nonzero(gaps, axis=0)
    variances = n_gaps * (len(ranks) - n_gaps) * centred.var() / (len(ranks) - 1)
    sums = np.abs(np.einsum("r,rf->f", centred, gaps))
    scores = np.divide(sums, np.sqrt(2 * variances), out=np.zeros(len(sums)), where=variances > 0)
    return np.log([max(math.erfc(score) / 2, 1e-300) for score in scores])


def _design_effects(
    gaps: Mask, response: Reals | Mask, strata: Integers, groups: Integers
) -> Reals:
    """How many times over the rows of a group repeat one another's evidence; at least 1."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    rates = np.array([gaps[strata == stratum].mean(axis=0) for stratum in range(strata.max() + 1)])
    parts = ((gaps - rates[strata]) * (response - response.mean())[:, None])[order]
    alone, together = (np.sum(own**2, axis=0) for own in (parts, np.add.reduceat(parts, starts)))
    effects: Reals = np.divide(together, alone, out=np.ones(len(alone)), where=alone > 0)
    return effects.clip(1.0)
