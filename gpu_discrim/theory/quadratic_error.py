"""Errors of the fitted likelihood ratio for one feature, N(0, 1) against N(distance, ratio).

The control group's mean is integrated in closed form. The four estimates and the group's scatter
are averaged over fixed Sobol points, so the same question always gets the same answer.
"""

import math
from functools import cache, lru_cache

import numpy as np
from scipy.special import gammaincinv, ndtr, ndtri

from ..utils.arrays import Reals

_LOG2_POINTS = 16
# A block's temporary arrays stay in the cache.
_BLOCK = 8192
# Rare errors come from unlucky samples, so the points are spread out and weighted back.
_WIDENING = 1.4
_KNOTS = np.linspace(-6, 6, 97)


def quadratic_errors(
    distance: float, ratio: float, training: float, control: float
) -> tuple[float, float]:
    """The errors for a group from the first class and from the second."""
    draws = _chi_square(training - 1, 2), _chi_square(training - 1, 3), _chi_square(control - 1, 4)
    scores, weights = _points()
    first = second = 0.0
    for start in range(0, len(weights), _BLOCK):
        block = slice(start, start + _BLOCK)
        own = [draw[block] for draw in (*scores[:2], *draws)]
        of_first, of_second = _says_second(distance, ratio, training, control, own)
        first += float(weights[block] @ of_first)
        second += float(weights[block] @ (1 - of_second))
    return first, second


def _says_second(
    distance: float, ratio: float, training: float, control: float, draws: list[Reals]
) -> tuple[Reals, Reals]:
    """At each point, the chance that the rule says so of a group from each class."""
    score_1, score_2, squares_1, squares_2, control_squares = draws
    mean_1 = score_1 / math.sqrt(training)
    mean_2 = distance + score_2 * math.sqrt(ratio / training)
    precision_1 = training / squares_1
    precision_2 = training / (ratio * squares_2)
    # The rule says class 2 when a·x² − 2b·x + c is positive on average over the group.
    a = precision_1 - precision_2
    b = mean_1 * precision_1 - mean_2 * precision_2
    c = mean_1**2 * precision_1 - mean_2**2 * precision_2 + np.log(precision_2 / precision_1)
    scatter = a * control_squares / control
    return (
        _is_positive(a, b, c + scatter, 0.0, math.sqrt(1 / control)),
        _is_positive(a, b, c + ratio * scatter, distance, math.sqrt(ratio / control)),
    )


def _is_positive(a: Reals, b: Reals, c: Reals, mean: float, deviation: float) -> Reals:
    """P(a·x² − 2b·x + c > 0) for a normal x."""
    discriminant = b * b - a * c
    # This form of the roots stays accurate as a nears 0, where one of them leaves for infinity.
    larger = b + np.copysign(np.sqrt(discriminant.clip(min=0)), b)
    with np.errstate(divide="ignore", invalid="ignore"):
        far, near = (ndtr((root - mean) / deviation) for root in (larger / a, c / larger))
    between = np.where(discriminant > 0, np.abs(far - near), 0)
    return np.where(a >= 0, 1 - between, between)


@cache
def _points() -> tuple[Reals, Reals]:
    """Normal scores of shape (5, points), and the points' weights."""
    from scipy.stats.qmc import Sobol

    cell_centres = Sobol(5, scramble=False).random_base2(_LOG2_POINTS) + 0.5**_LOG2_POINTS / 2
    scores = _WIDENING * ndtri(np.ascontiguousarray(cell_centres.T))
    weights = np.exp((_WIDENING**-2 - 1) / 2 * (scores**2).sum(axis=0))
    return scores, weights / weights.sum()


@lru_cache(maxsize=8)
def _chi_square(degrees: float, coordinate: int) -> Reals:
    """One coordinate of the points as chi-square values.

    Their cube roots are almost linear in the normal score, so a few exact quantiles are enough.
    """
    scores = _points()[0][coordinate]
    if degrees <= 0:
        return np.zeros(len(scores))
    roots = np.cbrt(2 * gammaincinv(degrees / 2, ndtr(_KNOTS)))
    values: Reals = np.interp(scores, _KNOTS, roots) ** 3
    return values
