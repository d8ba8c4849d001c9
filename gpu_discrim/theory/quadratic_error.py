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
# Rare errors come from unlucky samples, so the points are spread out and weighted back.
_WIDENING = 1.4
_KNOTS = np.linspace(-6, 6, 97)


def quadratic_errors(
    distance: float, ratio: float, training: float, control: float
) -> tuple[float, float]:
    """The errors for a group from the first class and from the second."""
    scores, weights = _points()
    mean_1 = scores[0] / math.sqrt(training)
    mean_2 = distance + scores[1] * math.sqrt(ratio / training)
    precision_1 = training / _chi_square(training - 1, 2)
    precision_2 = training / (ratio * _chi_square(training - 1, 3))
    # The rule says class 2 when a·x² − 2b·x + c is positive on average over the group.
    a = precision_1 - precision_2
    b = mean_1 * precision_1 - mean_2 * precision_2
    c = mean_1**2 * precision_1 - mean_2**2 * precision_2 + np.log(precision_2 / precision_1)
    scatter = a * _chi_square(control - 1, 4) / control

    def says_second(mean: float, variance: float) -> float:
        deviation = math.sqrt(variance / control)
        return float(weights @ _is_positive(a, b, c + variance * scatter, mean, deviation))

    # The weights sum to 1 only to within rounding.
    return says_second(0, 1), max(0.0, 1 - says_second(distance, ratio))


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
