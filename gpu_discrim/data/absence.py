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
    n_gaps = np.count_nonzero(gaps, axis=0)
    if n_later := int(strata.max()):
        # Each class against the rest. With two classes that is one test.
        responses = strata == np.arange(n_later == 1, n_later + 1)[:, None]
        logs = _log_fisher(gaps, n_gaps, responses)
    else:
        responses = _ranks(outcome.values)[None, :]
        logs = _log_rank_sum(gaps, n_gaps, responses[0])[None, :]
    threshold = math.log(_FALSE_ALARM / (2 * logs.size))
    if groups is not None:
        # Groups only weaken the evidence, so they matter only where there is some.
        for own, response in zip(logs, responses, strict=True):
            if (is_unlikely := own < threshold).any():
                own[is_unlikely] /= _design_effects(gaps[:, is_unlikely], response, strata, groups)
    # A term of one row cannot be held out.
    informative[gapped] = (logs.min(axis=0) < threshold) & (n_gaps > 1)
    return informative


def _log_fisher(gaps: Mask, n_gaps: Integers, classes: Mask) -> Reals:
    """(classes, features): the logarithm of a close upper bound on the smaller tail of Fisher's
    exact test."""
    n_rows, n_members = len(gaps), np.count_nonzero(classes, axis=1, keepdims=True)
    a = np.array([np.count_nonzero(gaps[members], axis=0) for members in classes])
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


def _log_rank_sum(gaps: Mask, n_gaps: Integers, ranks: Reals) -> Reals:
    """The logarithm of the smaller tail of Wilcoxon's test, by the normal approximation."""
    centred = ranks - ranks.mean()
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
