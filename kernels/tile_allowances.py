"""Whether a tile's subset might beat the threshold, when its last feature is added in float32.

A wide table has no inverse to bound the errors by, so each test bounds them from the subset itself.
Whatever is not clearly below the threshold gets a second look in float64, NaN included.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from .allowances import (
    ALLOWANCES,
    HIGHER_ORDERS,
    LARGEST_ERROR,
    UNIT_ROUNDOFF,
    PairAllowance,
    Rounding,
    RowAllowance,
    roundoff,
)
from .chain import Chain, Leniency, RowState, Step, screen
from .machine import Value, Values, minimum

# A refit with less freedom gets its subset a second look.
LEAST_FREEDOM = 0.25
# So does a larger scale, whose square would overflow in the sums over the rows.
_LARGEST_ROW_SCALE = 1e12

Test = Callable[[Value, Values, Sequence[Values]], Value]
"""Takes what `Chain.add` does."""


class Start(NamedTuple):
    """All but the last feature."""

    chain: Chain
    inflation: Value
    """One over the determinant of their correlations."""
    threshold: Value
    read_row: Callable[[Value], RowState]


def single_test(start: Start) -> Test:
    allowance = ALLOWANCES[type(start.chain.recurrence)]
    if isinstance(allowance, PairAllowance):
        return _over_pairs(start, allowance)
    return _over_rows(start, allowance) if isinstance(allowance, RowAllowance) else _plain(start)


@dataclass(frozen=True)
class _Bound:
    """On the magnitude of an exact value, and on the error of its float32 counterpart."""

    size: Value
    error: Value

    def __add__(self, other: "_Bound") -> "_Bound":
        return _rounded(self.size + other.size, self.error + other.error)

    __sub__ = __add__

    def __mul__(self, other: "_Bound") -> "_Bound":
        error = self.error * (other.size + other.error) + self.size * other.error
        return _rounded(self.size * other.size, error)

    def __abs__(self) -> "_Bound":
        return self


def _rounded(size: Value, error: Value = 0.0) -> _Bound:
    return _Bound(size, error + UNIT_ROUNDOFF * (size + error))


def _bounds(values: Values) -> Values:
    return tuple(_rounded(abs(value)) for value in values)


def _plain(start: Start) -> Test:
    """The recurrence, run once on bounds, gives an error that holds for every last feature.

    `scales` holds the largest magnitude of each value of such a feature, then of a pair.
    """
    chain, machine, recurrence = start.chain, start.chain.machine, start.chain.recurrence
    width, scales = recurrence.feature_width, machine.reals("scales")

    def capped(values: Values, limit: Value) -> Values:
        return _Bound(minimum(machine, values[0].size, limit), values[0].error), *values[1:]

    def within_variances(step: Step, pair: Values) -> Values:
        return capped(pair, machine.sqrt(scales[0] / step.pivot[0].size))

    largest = _bounds(tuple(scales[at] for at in range(width + recurrence.pair_width)))
    bounds, pairs = chain.mapped(_bounds), [largest[width:]] * len(chain.steps)
    last = capped(bounds.reduced(largest[:width], pairs, within_variances)[0], scales[0])
    error = recurrence.excess(bounds.node, last, _rounded(abs(start.threshold))).error
    lowest = -1e-30 - HIGHER_ORDERS * error  # the first is for underflow

    def test(member: Value, feature: Values, pairs: Sequence[Values]) -> Value:
        last = chain.reduced(feature, pairs)[0]
        return ~(recurrence.excess(chain.node, last, start.threshold) < lowest)

    return test


def _rounding(start: Start, subset: Chain, feature: Values) -> Rounding:
    # All but the least eigenvalue of a correlation matrix multiply to less than e.
    size = len(subset.steps)
    condition = math.e * size * start.inflation * subset.inflation(feature)
    return Rounding(roundoff(size), subset.machine.sqrt(condition))


def _over_pairs(start: Start, allowance: PairAllowance) -> Test:
    def test(member: Value, feature: Values, pairs: Sequence[Values]) -> Value:
        subset = start.chain.add(member, feature, pairs)
        node, rounding = subset.node, _rounding(start, subset, feature)
        raised = allowance.raised(node, node, node, rounding)
        # A variance that rounding has spoilt leaves a distance negative, or not a number.
        is_sure = reduce(
            operator.and_, (own >= 0.0 for own in raised), rounding.error <= LARGEST_ERROR
        )
        return subset.recurrence.beats(subset.machine, raised, start.threshold) | ~is_sure

    return test


def _over_rows(start: Start, allowance: RowAllowance) -> Test:
    """`scales` holds any row's scale as a polynomial in D, the root of the number of rows, and the
    relative error of a sum over them."""
    machine = start.chain.machine
    scales = machine.reals("scales")

    def test(member: Value, feature: Values, pairs: Sequence[Values]) -> Value:
        subset = start.chain.add(member, feature, pairs)
        error = _rounding(start, subset, feature).error
        scale = scales[0] + scales[1] * machine.sqrt(subset.node[0]) + scales[2] * subset.node[0]
        own = (2.0 * scale, scales[3] * scale, scales[4])
        (survives,) = screen(
            [subset],
            [start.threshold],
            lambda row: start.read_row(row)._replace(scale=lambda: scale),
            lambda total: total,
            Leniency(allowance, error, own, LEAST_FREEDOM + LARGEST_ERROR),
        )
        is_sure = (error <= LARGEST_ERROR * LEAST_FREEDOM) & (scale < _LARGEST_ROW_SCALE)
        return survives | ~is_sure

    return test
