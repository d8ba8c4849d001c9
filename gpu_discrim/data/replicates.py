"""What rows that are not independent are worth as evidence."""

import numpy as np

from ..tables.repeats import are_mixed
from ..utils.arrays import Array, Integers
from .moments import Moments
from .outcome import Outcome

# With fewer groups than this, one that mixes outcomes is a site and not a subject.
_FEWEST_SUBJECTS = 10
_SEEN_COLUMNS = 200


def independent_units(groups: Integers, values: Array) -> Integers:
    """Each row's unit of evidence: its group, or itself if the group is one of a few sites."""
    names, units = np.unique(groups, return_inverse=True)
    if len(names) < _FEWEST_SUBJECTS:
        units = np.where(are_mixed(units, values)[units], len(names) + np.arange(len(units)), units)
    return units


def independent_rows(moments: Moments, outcome: Outcome, groups: Integers | None) -> float:
    """The number of independent rows that would give as much evidence.

    A column's association with the outcome is a sum over rows. Its variance with groups as the
    units, over that with rows, is the design effect. A search favours the columns where that is
    largest, so a high quantile counts.
    """
    if groups is None:
        return moments.n_rows
    units = independent_units(groups[moments.rows], outcome.values[moments.rows])
    order = np.argsort(units, kind="stable")
    starts = np.flatnonzero(np.diff(units[order], prepend=-1))
    seen = moments.deviations[: -1 : -(-len(moments.deviations) // _SEEN_COLUMNS)]
    responses = outcome.responses().take(moments.rows[order], axis=1)
    responses -= responses.mean(axis=1, keepdims=True)
    by_unit, by_row = np.zeros((2, len(seen)))
    # A column at a time, so that its terms stay in cache.
    for at, column in enumerate(seen):
        terms = responses * column[order]
        terms -= terms.mean(axis=1, keepdims=True)
        sums = np.add.reduceat(terms, starts, axis=1)
        by_unit[at], by_row[at] = np.vdot(sums, sums), np.vdot(terms, terms)
    effects = by_unit[by_row > 0] / by_row[by_row > 0]
    effect = np.quantile(effects, 0.9) if len(effects) else 1.0
    return float(max(len(starts), moments.n_rows / max(effect, 1.0), 2))
