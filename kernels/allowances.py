"""What float32 may cost a subset's quality, given back before the subset is screened.

A recurrence that has no entry in `ALLOWANCES` is walked in float64. `scales` are bounds that hold
for every subset of the table, from `Statistic.scales`. docs/architecture.md derives the formulas.
"""

import math
from abc import ABC, abstractmethod
from itertools import combinations
from typing import ClassVar, NamedTuple

from . import class_pairs, recurrences
from .machine import Arithmetic, Memory, Value, Values, maximum, minimum
from .recurrences import Recurrence, Refit

UNIT_ROUNDOFF = 2.0**-24
# The bounds are of first order. Up to this relative error, the rest is under a tenth of them.
LARGEST_ERROR, HIGHER_ORDERS = 1 / 64, 1.1
SHORTENING = 3
"""How many features fewer a twig has where long ones are too ill-conditioned."""


def roundoff(n_steps: int) -> float:
    """γ: the backward error of so many steps in float32, the rounding of their input included."""
    return HIGHER_ORDERS * (n_steps + 8) * UNIT_ROUNDOFF


class Rounding(NamedTuple):
    roundoff: Value
    reach: Value
    """√κ: no weights w on a twig's features have Σ|w|·SD above this times their score's SD."""

    @property
    def error(self) -> Value:
        """ε: of any product xᵀS⁻¹y, relative to the lengths of x and y."""
        return self.roundoff * (self.reach + 1.0) * (self.reach + 1.0)


class Allowance(ABC):
    twig_size: ClassVar[int] = 12
    """Fewer leave more work to float64, and more loosen the bound."""
    more_unrolled: ClassVar[int] = 0
    """Features in straight-line code, beyond those of the float64 walk."""
    strictness: ClassVar[int] = 1
    """A twig goes to float64 at this fraction of the largest error. Under a loose bound, walking
    it again costs less than its false alarms would."""
    lowest_threshold: ClassVar[float] = -math.inf
    """Only thresholds above this are safe."""

    @abstractmethod
    def node(self, ops: Arithmetic, node: Values, rounding: Rounding, scales: Memory) -> Values:
        """A twig's node, altered so that no quality below it comes out too low."""


class Distance(Allowance):
    """Scales: D² of all columns."""

    def node(self, ops: Arithmetic, node: Values, rounding: Rounding, scales: Memory) -> Values:
        return (node[0] + rounding.error * (scales[0] - node[0]) + rounding.roundoff * scales[0],)


class Wilks(Allowance):
    """Scales: 1/Λ − 1 of all columns, the number of contrasts, and what a contrast's error can
    cost."""

    def node(self, ops: Arithmetic, node: Values, rounding: Rounding, scales: Memory) -> Values:
        roundoff, reach = rounding
        share = minimum(ops, (scales[0] - node[0]) / (1.0 + node[0]), 1.0)
        error = roundoff * reach * (reach * scales[1] + scales[2])
        return (node[0] + (1.0 + node[0]) * (error * share + 3.0 * roundoff),)


class HoldOut(Allowance):
    """Scales: the training D² of all columns; the most that a direction of unit training variance
    has of check SD, and of check gap; and the gap that one unit of check SD is worth at most."""

    strictness = 16

    def node(self, ops: Arithmetic, node: Values, rounding: Rounding, scales: Memory) -> Values:
        (gap, spread, distance), (roundoff, reach) = node, rounding
        length = ops.sqrt(abs(scales[0] - distance))
        turn, weights = rounding.error * length, (reach + 1.0) * length
        of_gap = 2.0 * roundoff * (abs(gap) + scales[2] * weights)
        deviation = ops.sqrt(abs(spread)) + scales[1] * weights
        return (
            gap + turn * (scales[2] + scales[3] * scales[1]) + of_gap,
            spread - 3.0 * roundoff * deviation * deviation,
            distance,
        )


class Split(HoldOut):
    lowest_threshold = 0.0


class PairAllowance(Allowance):
    """Scales: the node of all columns."""

    # Evaluating the tails errs by under 2⁻¹³ of their sum, which so much more distance takes away.
    _FOR_THE_TAILS = 2.0**-10

    def node(self, ops: Arithmetic, node: Values, rounding: Rounding, scales: Memory) -> Values:
        totals = tuple(scales[at] for at in range(len(node)))
        gains = tuple(total - own for total, own in zip(totals, node, strict=True))
        return self.raised(node, gains, totals, rounding)

    def raised(self, node: Values, gains: Values, totals: Values, rounding: Rounding) -> Values:
        """For distances that gain at most so much in float32, and end at most at `totals`."""
        return tuple(
            own + rounding.error * exposed + 3.0 * rounding.roundoff * total + self._FOR_THE_TAILS
            for own, exposed, total in zip(node, self._exposed(gains), totals, strict=True)
        )

    @abstractmethod
    def _exposed(self, gains: Values) -> Values:
        """What each distance's error is relative to."""


class PairDistances(PairAllowance):
    def _exposed(self, gains: Values) -> Values:
        # The first class's pairs come first, and every other gap is a difference of two of theirs.
        of_first = gains[: math.isqrt(2 * len(gains))]
        return *of_first, *(2.0 * (one + other) for one, other in combinations(of_first, 2))


class Bhattacharyya(PairAllowance):
    def _exposed(self, gains: Values) -> Values:
        # A determinant errs by a share γκ, and the logarithms of three have eight for a weight.
        return tuple(gain + 8.0 for gain in gains)


class RowAllowance(Allowance):
    """ε times a row's scale bounds the errors of its refit's distance and offset together."""

    twig_size, more_unrolled, strictness = 9, 1, 16
    n_scales: ClassVar[int] = 0

    def node(self, ops: Arithmetic, node: Values, rounding: Rounding, scales: Memory) -> Values:
        return node

    def refit(self, ops: Arithmetic, refit: Refit, error: Value) -> Refit:
        """The best that a refit with this absolute error could be."""
        return refit

    def quality(
        self,
        ops: Arithmetic,
        fraction: tuple[Value, Value],
        totals: Values,
        counts: Values,
        error: Value,
        scales: Values,
    ) -> tuple[Value, Value]:
        return fraction


class Sliding(RowAllowance):
    def refit(self, ops: Arithmetic, refit: Refit, error: Value) -> Refit:
        distance = refit.distance - error
        reach = abs(refit.distance + refit.offset) + error
        return Refit(refit.freedom, distance, reach - distance)


class Loo(RowAllowance):
    """Scales: the sum of the classes' mean row scales, the length of all row scales, and the
    relative error of a sum over the rows."""

    lowest_threshold = 0.0
    n_scales = 3

    def quality(
        self,
        ops: Arithmetic,
        fraction: tuple[Value, Value],
        totals: Values,
        counts: Values,
        error: Value,
        scales: Values,
    ) -> tuple[Value, Value]:
        gap = totals[0] * counts[0] + totals[1] * counts[1] + (error + scales[2]) * scales[0]
        scatter = fraction[1] - 3.0 * scales[2] * totals[2]
        return gap * abs(gap) * counts[2], scatter - 2.0 * error * scales[1] * ops.sqrt(
            abs(scatter)
        )


class LooError(RowAllowance):
    # Most of its time goes into the states, whose rows are all updated.
    more_unrolled = 2

    def refit(self, ops: Arithmetic, refit: Refit, error: Value) -> Refit:
        return refit._replace(offset=refit.offset + error)

    def quality(
        self,
        ops: Arithmetic,
        fraction: tuple[Value, Value],
        totals: Values,
        counts: Values,
        error: Value,
        scales: Values,
    ) -> tuple[Value, Value]:
        return fraction[0] * (1.0 - 2.0 * error), fraction[1]


class Press(RowAllowance):
    def refit(self, ops: Arithmetic, refit: Refit, error: Value) -> Refit:
        return refit._replace(offset=maximum(ops, abs(refit.offset) - error, 0.0))


ALLOWANCES: dict[type[Recurrence], Allowance] = {
    recurrences.Distance: Distance(),
    recurrences.Wilks: Wilks(),
    recurrences.Split: Split(),
    recurrences.HoldOut: HoldOut(),
    class_pairs.PairDistances: PairDistances(),
    class_pairs.Bhattacharyya: Bhattacharyya(),
    recurrences.Sliding: Sliding(),
    recurrences.Loo: Loo(),
    recurrences.LooError: LooError(),
    recurrences.Press: Press(),
}
