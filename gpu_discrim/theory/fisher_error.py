"""How often Fisher's rule, fitted to `training` rows a class, misplaces a mean of `control` rows.

In units of their own noise, the estimated difference of means is Y ~ N(A·e, I), and the control
mean's offset from the midpoint is X ~ N(B·e, I). With a known covariance the rule errs when
X·Y < 0. Estimating the covariance turns Y through an independent random angle. Such turns commute
with isotropic noise, so the angle may be put between the means of X and Y instead.

Sizes may be fractional, so that the planner can solve for them.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import betaincinv, expit, ndtr

from ..utils.arrays import Reals

# Both integrals use the trapezoid rule, which converges geometrically on smooth integrands.
_ANGLE_SCORES = np.linspace(-8, 6, 29)
_ANGLE_WEIGHTS = np.exp(-(_ANGLE_SCORES**2) / 2) / np.exp(-(_ANGLE_SCORES**2) / 2).sum()
_STEP = 0.08
_PATH = _STEP * (np.arange(200) + 0.5)
_CROSSINGS = -expit(np.arange(-20, 6, 0.2))


def fisher_error(
    distance: float, features: int, known_covariance: bool, training: float, control: float
) -> float:
    """Either class's error: the two are equal."""
    direction = distance * math.sqrt(training / 2)
    offset = distance / 2 / math.sqrt(1 / control + 1 / (2 * training))
    if features == 1:
        return float(ndtr(direction) * ndtr(-offset) + ndtr(-direction) * ndtr(offset))
    if known_covariance:
        return float(_negative_product(direction, offset, np.ones(1), features)[0])
    cosines = _turn_cosines(training, features)
    return float(_ANGLE_WEIGHTS @ _negative_product(direction, offset, cosines, features))


@lru_cache(maxsize=8)
def _turn_cosines(training: float, features: int) -> Reals:
    """Quantiles of the cosine between Y and S⁻¹Y, whose square has a beta distribution."""
    squares = betaincinv(training - features / 2, (features - 1) / 2, ndtr(_ANGLE_SCORES))
    cosines: Reals = np.sqrt(squares)
    return cosines


def _negative_product(first: float, second: float, cosines: Reals, dimensions: int) -> Reals:
    """P(X·Y < 0) for unit normal vectors whose means have these lengths, at each cosine.

    It inverts the moment generating function M along a vertical line. The line crosses the real
    axis where M(s)/|s| is least, so that a small probability is not a difference of large terms.
    """
    mean_product = first * second * cosines[:, None]
    spread = (first**2 + second**2) / 2

    def log_integrand(s: Reals) -> Reals:
        rest = 1 - s * s
        log_moments = s * (mean_product + spread * s) / rest - dimensions / 2 * np.log(rest)
        logs: Reals = log_moments - np.log(-s)
        return logs

    crossing = _CROSSINGS[log_integrand(_CROSSINGS).argmin(axis=1), None]
    # A fraction of the way to the nearest singularity, at 0 or −1.
    width = -crossing * (1 + crossing) / 4
    heights = np.exp(log_integrand(crossing + 1j * width * np.sinh(_PATH))).real
    probabilities: Reals = (heights * width) @ np.cosh(_PATH) * (_STEP / math.pi)
    return probabilities.clip(0, 0.5)
