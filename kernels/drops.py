"""What dropping features from a set costs, as plain loops that Numba can compile.

A set's *value* is 1 + its in-sample separation. A drop is an elimination step on the inverse
covariance and the discriminant weights. The weights are kept whitened, so that it multiplies the
value by 1 − |weights|²/inverse for any number of classes.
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


class Factor(NamedTuple):
    """Room to factorise a set."""

    columns: Array
    places: Array
    """Of each column's feature among the members."""
    work: Array


class Remainder(NamedTuple):
    """The free features that a drop leaves."""

    weights: Array
    diagonal: Array
    slopes: Array
    """On the dropped feature."""


def n_columns_of(starts: Array, feature: int) -> int:
    return int(starts[feature + 1] - starts[feature])


def kept_share(weights: Array, j: int, diagonal: float) -> float:
    lost = 0.0
    for contrast in range(len(weights)):
        lost += weights[contrast, j] ** 2
    return 1.0 - lost / diagonal


def drop(
    inverse: Array,
    weights: Array,
    n_free: int,
    child: int,
    share: float,
    remainder: Remainder,
) -> None:
    """The weights, diagonal and slopes of the features after `child`, once it is dropped."""
    own, diagonal, slopes = remainder
    row, reciprocal = child * n_free, 1.0 / inverse[child * n_free + child]
    root = np.sqrt(share)
    whitening = reciprocal / (root * (1.0 + root))
    for j in range(n_free - 1 - child):
        other = child + 1 + j
        slopes[j] = inverse[row + other] * reciprocal
        diagonal[j] = inverse[other * n_free + other] - slopes[j] * inverse[row + other]
        along = 0.0
        for contrast in range(len(weights)):
            along += weights[contrast, child] * weights[contrast, other]
        along = slopes[j] / root - whitening * along
        for contrast in range(len(weights)):
            own[contrast, j] = weights[contrast, other] - along * weights[contrast, child]


def factorise(
    statistics: Statistics, members: Array, n_fixed: int, size: int, factor: Factor
) -> tuple[float, float, float, int]:
    """A set's value, its rounding allowance and the trace of its inverse, from a Cholesky factor.

    The last number is −1, or else the place of a member that prevents a bound, or the number of
    features if no one member does.
    """
    for place in range(n_fixed, size):
        if n_columns_of(statistics.starts, members[place]) > 1:
            return 0.0, 0.0, 0.0, place
    width, work = _load(statistics, members, size, factor), factor.work
    n_contrasts = len(statistics.contrasts)
    total = width + n_contrasts
    value, trace, spread = 1.0, 0.0, 0.0
    for k in range(total):
        pivot, end = work[k, k], total + min(k + 1, width)
        if k < width and not pivot > MIN_PIVOT:
            return 0.0, 0.0, 0.0, factor.places[k]
        if k == width and n_contrasts > 1:
            for i in range(width, total):
                spread -= work[i, i]
        for i in range(k + 1, total):
            slope, target, source = work[k, i] / pivot, work[i, i:end], work[k, i:end]
            for j in range(len(target)):
                target[j] -= slope * source[j]
        scale = 1.0 / np.sqrt(abs(pivot))
        for j in range(total, end):
            work[k, j] *= scale
            trace += work[k, j] ** 2 if k < width else 0.0
        value *= -pivot if k >= width else 1.0
    if not (trace + spread < _LARGEST_TRACE and value < 1e100):
        return 0.0, 0.0, 0.0, len(statistics.starts) - 1
    return value, 16 * _EPSILON * (trace + spread + size) * value, trace, -1


def _load(statistics: Statistics, members: Array, size: int, factor: Factor) -> int:
    """Write [[S, H, I], [Hᵀ, −I, 0]], and return the number of columns.

    Eliminating S leaves L⁻¹ on the right of the upper rows. The lower rows become −(I + Hᵀ S⁻¹ H)
    and the weights; going on gives its determinant and whitens them.
    """
    (covariance, contrasts, starts), (columns, places, work) = statistics, factor
    width, n_contrasts = 0, len(contrasts)
    for place in range(size):
        for column in range(starts[members[place]], starts[members[place] + 1]):
            columns[width], places[width] = column, place
            width += 1
    total = width + n_contrasts
    for i in range(total):
        for j in range(i, total + width):
            work[i, j] = 0.0
        work[i, i + total if i < width else i] = 1.0 if i < width else -1.0
    for i in range(width):
        for j in range(i, width):
            work[i, j] = covariance[columns[i], columns[j]]
        for contrast in range(n_contrasts):
            work[i, width + contrast] = contrasts[contrast, columns[i]]
    return width


def invert(work: Array, width: int, n_free: int, inverse: Array, weights: Array) -> None:
    """The inverse and weights of the last `n_free` of the `width` columns just factorised."""
    n_contrasts = len(weights)
    first = 2 * width + n_contrasts - n_free
    for i in range(n_free):
        for contrast in range(n_contrasts):
            weights[contrast, i] = work[width + contrast, first + i]
        target = inverse[i * n_free : (i + 1) * n_free]
        for j in range(n_free):
            target[j] = 0.0
        for k in range(width - n_free + i, width):
            slope, source = work[k, first + i], work[k, first : first + n_free]
            for j in range(n_free):
                target[j] += slope * source[j]


HELPERS = (n_columns_of, kept_share, drop, factorise, _load, invert)
