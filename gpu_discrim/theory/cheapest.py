"""The smallest sizes at which an error meets a target."""

import math
from collections.abc import Callable
from functools import cache

from scipy.optimize import brentq, minimize_scalar

from .arguments import MAX_ROWS

# Relative, so a hundredth of a row at the largest size.
_SIZE_TOLERANCE = 0.01 / MAX_ROWS


def most_reliable_size(error: Callable[[float], float], least: int) -> int:
    """The largest size, unless a small one is better.

    With unequal variances the ideal rule favours one class, and a noisier rule can be fairer.
    """
    small = sorted({round(least * 1.15**step) for step in range(36)})
    return min([MAX_ROWS, *small], key=error)


def smallest_size(
    error: Callable[[float], float], target: float, least: int, most: int = MAX_ROWS
) -> int:
    """The target must be met at `most`."""
    return _rounded_up(_crossing(error, target, least, least, most), error, target)


def cheapest_sizes(
    error: Callable[[float, float], float], target: float, least_training: int
) -> tuple[int, int]:
    """The (training, control) that minimise 2·training + control.

    With a fractional control size the total has one smooth valley in place of a staircase of
    ties, and rounding its lowest value up gives the lowest whole total.
    """
    latest_control = 1.0

    @cache
    def control(training: float) -> float:
        nonlocal latest_control
        latest_control = _crossing(lambda size: error(training, size), target, 1, latest_control)
        return latest_control

    def total(training: float) -> float:
        return 2 * training + control(training)

    low = smallest_size(lambda size: error(size, MAX_ROWS), target, least_training)
    high = min(total(min(2 * low, MAX_ROWS)) / 2, MAX_ROWS)
    valley = minimize_scalar(
        lambda log_training: total(math.exp(log_training)),
        bounds=(math.log(low), math.log(high)),
        method="bounded",
        # The total is quadratic near its least value, so this misses it by far less than a row.
        options={"xatol": 0.03 / math.sqrt(high)},
    )
    # The minimiser never tries its bounds.
    training = min(round(math.exp(valley.x)), low, key=total)
    for step in (-1, 1):
        while low <= training + step <= high and (
            math.ceil(total(training + step)) < math.ceil(total(training))
        ):
            training += step
    return training, _rounded_up(control(training), lambda size: error(training, size), target)


def _crossing(
    error: Callable[[float], float], target: float, least: int, guess: float, most: int = MAX_ROWS
) -> float:
    """The fractional size at which the error falls to the target, kept within the limits."""

    @cache
    def excess(size: float) -> float:
        # The logarithm of a normal tail is nearly linear in the size, which suits Brent's method.
        return math.log(max(error(size) / target, 1e-300))

    low = high = guess
    factor = 1.2
    while excess(high) > 0 and high < most:
        low, high, factor = high, min(high * factor, most), min(factor**2, 4)
    while excess(low) <= 0 and low > least:
        low, high, factor = max(low / factor, least), low, min(factor**2, 4)
    if excess(low) <= 0:
        return low
    if excess(high) > 0:
        return high
    return float(brentq(excess, low, high, xtol=1e-4, rtol=_SIZE_TOLERANCE))


def _rounded_up(crossing: float, error: Callable[[float], float], target: float) -> int:
    # The crossing is approximate, so the error itself decides between the two nearest sizes.
    nearest = round(crossing)
    return nearest if error(nearest) <= target else nearest + 1
