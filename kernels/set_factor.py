"""A set's value and inverse covariance from scratch, as plain loops that Numba can compile.

A set's *value* is 1 + its in-sample separation, and no subset has a higher one.
"""

from typing import Any, NamedTuple

import numpy as np

from .recurrences import MIN_PIVOT

Array = Any

_EPSILON = 2.0**-52
# Beyond this trace, the inverse has too few good digits for its error to be estimated.
_LARGEST_TRACE = 1e12


class Statistics(NamedTuple):
    covariance: Array
    """Correlations of the columns."""
    contrasts: Array
    """(classes − 1, columns)."""
    starts: Array
    """Feature f has the columns from starts[f] up to starts[f + 1]."""
    most_inflation: float
    """A set is invalid, and so are its supersets, if a column's variance inflation exceeds this."""


class Factor(NamedTuple):
    """Room to factorise a set."""

    columns: Array
    places: Array
    """Of each column's feature among the members."""
    inflations: Array
    """By column, the diagonal of the inverse."""
    work: Array


def empty_factor(statistics: Statistics) -> Factor:
    n_contrasts, n_columns = statistics.contrasts.shape
    work = np.empty((n_columns + n_contrasts, 2 * n_columns + n_contrasts))
    columns, places = np.empty((2, n_columns), np.int64)
    return Factor(columns, places, np.empty(n_columns), work)


def n_extra_columns(starts: Array, members: Array, first: int, stop: int) -> int:
    """How many columns beyond one each these members have."""
    count = 0
    while first < stop and starts[-1] >= len(starts):
        count += starts[members[first] + 1] - starts[members[first]] - 1
        first += 1
    return count


def factorise(
    statistics: Statistics, members: Array, size: int, factor: Factor
) -> tuple[float, float, float, int]:
    """A set's value, its rounding allowance, its largest variance inflation, and its *culprit*.

    The value is infinite if it cannot be computed. The culprit is the place of the first member
    with which the set is singular or invalid, or else `size`.
    """
    width, (_, places, inflations, work) = _load(statistics, members, size, factor), factor
    total, culprit = width + len(statistics.contrasts), size
    value, trace, largest = 1.0, 0.0, 0.0
    for k in range(total):
        pivot, end = work[k, k], total + min(k + 1, width)
        if k < width and not pivot > MIN_PIVOT:
            return np.inf, 0.0, np.inf, min(culprit, places[k])
        for i in range(k + 1, total):
            slope, target, source = work[k, i] / pivot, work[i, i:end], work[k, i:end]
            for j in range(len(target)):
                target[j] -= slope * source[j]
            if k == width - 1 and total > width + 1:
                # With several contrasts, their determinant loses digits too.
                trace -= work[i, i]
        scale = 1.0 / np.sqrt(abs(pivot))
        for j in range(end - total):
            work[k, total + j] = entry = work[k, total + j] * scale
            if k < width:
                inflations[j] = entry * entry + (inflations[j] if j < k else 0.0)
                trace, largest = trace + entry * entry, max(largest, inflations[j])
        if k >= width:
            value *= -pivot
        elif largest > statistics.most_inflation:
            culprit = min(culprit, places[k])
    if not (trace < _LARGEST_TRACE and value < 1e100):
        return np.inf, 0.0, largest, culprit
    return value, 16 * _EPSILON * (trace + size) * value, largest, culprit


def n_inflated(factor: Factor, n_columns: int, largest: float) -> int:
    """Roughly how many of the columns just factorised it takes to reach the largest inflation."""
    count = 0
    for column in range(n_columns):
        count += factor.inflations[column] > 0.01 * largest
    return count


def _load(statistics: Statistics, members: Array, size: int, factor: Factor) -> int:
    """Write [[S, H, I], [Hᵀ, −I, 0]], and return the number of columns.

    Eliminating S leaves L⁻¹ on the right of the upper rows. The lower rows become −(I + Hᵀ S⁻¹ H)
    and the weights; going on gives its determinant and whitens them.
    """
    (covariance, contrasts, starts, _), (columns, places, _, work) = statistics, factor
    width, n_contrasts = 0, len(contrasts)
    for place in range(size):
        for column in range(starts[members[place]], starts[members[place] + 1]):
            columns[width], places[width] = column, place
            width += 1
    total = width + n_contrasts
    for i in range(total):
        for j in range(i, total + width):
            if j < width:
                work[i, j] = covariance[columns[i], columns[j]]
            elif i < width and j < total:
                work[i, j] = contrasts[j - width, columns[i]]
            else:
                work[i, j] = 0.0
        work[i, i + total if i < width else i] = 1.0 if i < width else -1.0
    return width


HELPERS = (n_extra_columns, factorise, n_inflated, _load)
