"""The published estimate of the gap: a Weibull law fitted to minima of sampled distances."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from ..errors import InputError
from ..utils.arrays import Reals
from ..utils.checks import check_probability
from ..utils.wording import option_text

MIN_GROUPS = 100
_LEAST_SHAPE, _GREATEST_SHAPE = 0.5, 50.0
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class WeibullFit:
    """A Weibull law fitted to the smallest distances in groups of pairs.

    Its distribution function is F(r) = 1 − exp(−((r − gap) / (v − gap))^k).
    """

    smallest: float
    """The least of the minima."""
    characteristic: float
    """The characteristic value v."""
    shape: float
    """The shape k, from 0.5 to 50."""
    n_groups: int
    """The number of minima."""

    def estimate(self) -> float:
        """The estimate of the gap, from 0 to `smallest`."""
        return self._extrapolate(self.n_groups ** (-1 / self.shape))

    def lower_limit(self, confidence: float = 0.95) -> float:
        """The gap's lower limit. Taking v and k as known, it covers less than `confidence`."""
        check_probability("confidence", confidence)
        return self._extrapolate((-math.log1p(-confidence) / self.n_groups) ** (1 / self.shape))

    def _extrapolate(self, q: float) -> float:
        """(smallest − q v) / (1 − q), kept between 0 and `smallest`."""
        reach = max(0.0, self.characteristic - self.smallest)
        return max(0.0, self.smallest - reach * q / (1 - q)) if q < 1 else 0.0


def group_size(probability: float = 0.95, tail: float = 0.01) -> int:
    """How many distances a group needs for its minimum to lie in their lower tail.

    Args:
        probability: The chance wanted that it does.
        tail: The share of all distances that counts as the tail.

    Returns:
        ln(1 − probability) / ln(1 − tail), rounded up.
    """
    check_probability("probability", probability)
    check_probability("tail", tail)
    size = math.log1p(-probability) / math.log1p(-tail)
    if size == math.inf:
        raise InputError(f"{option_text('tail', tail)} needs endless groups. Raise it.")
    return math.ceil(size)


def fit_weibull(minima: ArrayLike) -> WeibullFit:
    """Fit a three-parameter Weibull law by the mean, standard deviation and skewness.

    Args:
        minima: The smallest distance in each of at least 100 groups.

    Returns:
        The fit. A skewness that no shape from 0.5 to 50 has gets the nearest.
    """
    values = np.asarray(minima, dtype=float)
    if values.ndim != 1 or len(values) < MIN_GROUPS or not np.isfinite(values).all():
        raise InputError(f"The fit needs a list of at least {MIN_GROUPS} finite minima.")
    smallest, spread = float(values.min()), float(np.ptp(values))
    if spread == 0:
        return WeibullFit(smallest, smallest, _GREATEST_SHAPE, len(values))
    # On the unit interval no cube overflows.
    units = (values - smallest) / spread
    skewness = np.mean((units - units.mean()) ** 3) / units.std() ** 3
    skewness = np.clip(skewness, _moments(_GREATEST_SHAPE)[2], _moments(_LEAST_SHAPE)[2])
    shape = brentq(lambda k: _moments(k)[2] - skewness, _LEAST_SHAPE, _GREATEST_SHAPE)
    mean, deviation, _ = _moments(shape)
    characteristic = smallest + spread * (units.mean() + units.std() * (1 - mean) / deviation)
    return WeibullFit(smallest, float(characteristic), float(shape), len(values))


def group_minima(
    first: Reals, second: Reals, n_groups: int, size: int, rng: np.random.Generator
) -> Reals:
    """The smallest distance in each group of random pairs. No pair is drawn twice."""
    pairs = rng.choice(len(first) * len(second), n_groups * size, replace=False)
    blocks = np.array_split(pairs, math.ceil(len(pairs) * first.shape[1] / _BLOCK_CELLS))
    distances = [
        np.linalg.norm(first[block // len(second)] - second[block % len(second)], axis=1)
        for block in blocks
    ]
    minima: Reals = np.concatenate(distances).reshape(n_groups, size).min(axis=1)
    return minima


def _moments(shape: float) -> tuple[float, float, float]:
    """The mean, deviation and skewness of the standard Weibull law."""
    g1, g2, g3 = (math.gamma(1 + order / shape) for order in (1, 2, 3))
    deviation = math.sqrt(g2 - g1**2)
    return g1, deviation, (g3 - 3 * g1 * g2 + 2 * g1**3) / deviation**3
