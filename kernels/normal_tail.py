"""The normal distribution's tail in plain arithmetic, for kernels and for any array library."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from .machine import Arithmetic, Value, maximum

# Degrees of the polynomial. The first is good to rounding, and the second to ROUGH_ERROR.
FINE, ROUGH = 20, 12
ROUGH_ERROR = 5e-9
# The distance that lies in the middle of the polynomial's range.
_MIDDLE = 8.0
# Of an odd degree, the series of exp lies below it.
_SERIES = [1 / math.factorial(power) for power in range(7, -1, -1)]
_N_SQUARINGS = 6


def polynomial(coefficients: Sequence[float], value: Value) -> Value:
    """The highest power's coefficient comes first."""
    total: Value = coefficients[0]
    for coefficient in coefficients[1:]:
        total *= value  # in place for an array, which is by now its own
        total += coefficient
    return total


def exp_from_below(ops: Arithmetic, value: Value) -> Value:
    """Tight to 10⁻⁹ from −10 to 10, and never more than 10⁻²⁷ above."""
    result = polynomial(_SERIES, maximum(ops, -1.0, value * 0.5**_N_SQUARINGS))
    for _ in range(_N_SQUARINGS):
        result = result * result
    return result


def scaled_tail(ops: Arithmetic, square: Value, degree: int = FINE) -> Value:
    """Φ(−D/2)·exp(D²/8) from D². It falls only as 1/D, so it never underflows."""
    nearness = _MIDDLE / (_MIDDLE + ops.sqrt(square))
    return nearness * polynomial(_coefficients(degree), nearness - 0.5)


@cache
def _coefficients(degree: int) -> list[float]:
    """Interpolates at Chebyshev's points."""
    points = np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    values = [_slowly(_MIDDLE / (2 * near) - _MIDDLE / 2) / near for near in (points + 1) / 2]
    powers = np.linalg.solve(np.vander(points), values) * 2.0 ** np.arange(degree, -1, -1)
    return [float(power) for power in powers]


def _slowly(deviate: float) -> float:
    """Φ(−x)·exp(x²/2). Far out, Laplace's continued fraction keeps the digits."""
    if deviate < 3:
        return 0.5 * math.erfc(deviate / math.sqrt(2)) * math.exp(deviate**2 / 2)
    fraction = deviate
    for step in range(80, 0, -1):
        fraction = deviate + step / fraction
    return 1 / (fraction * math.sqrt(2 * math.pi))
