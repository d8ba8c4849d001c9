"""Each criterion as one step of Cholesky elimination, in plain arithmetic on lanes.

A subset's state has three parts: values of the *node* itself, values for each undecided *feature*
(its residual variance first), and values for each *pair* of undecided features. Adding feature k is

    pivot:    node, feature k                    -> the child's node, and a pivot
    feature:  pivot, feature j, pair (k, j)      -> the child's feature j, and a link
    pair:     pair (i, j), link i, link j        -> the child's pair (i, j)

`quality` is a fraction that rises with the score among subsets of one size. Columns have unit
variance. docs/criteria.md has the formulas.
"""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

from .machine import Arithmetic, Machine, Value, Values, maximum, minimum
from .normal_tail import ROUGH, exp_from_below, scaled_tail

# Half of what confirmation accepts, so that rounding never masks a valid subset.
MIN_PIVOT = 0.5e-8
# A row with less freedom than this leaves a kernel too few digits to judge its refit by.
DOUBTFUL_FREEDOM = 1e-7
# A kernel counts a left-out row as wrong only if it is wrong by this share of 1 + D².
ERROR_MARGIN = 1e-5


def invert(ops: Arithmetic, pivot: Value) -> Value:
    """1 / pivot, or NaN, which spreads to the whole subtree and fails every comparison."""
    return 1.0 / ops.where(pivot > MIN_PIVOT, pivot, math.nan)


@dataclass(frozen=True)
class Recurrence(ABC):
    node_width: ClassVar[int] = 1
    link_width: ClassVar[int] = 2
    pair_terms: ClassVar[tuple[tuple[tuple[int, int], ...], ...]] = (((0, 1),),)
    """For each value of a pair, the products of two links' entries that a step subtracts."""

    @cached_property
    def pair_width(self) -> int:
        return len(self.pair_terms)

    @property
    def n_matrices(self) -> int:
        """That it factorises. Their values come first in a feature and in a pair."""
        return 1

    @property
    def feature_width(self) -> int:
        return 2

    @property
    def unrolled(self) -> int:
        """How many of the last features a compiled walk keeps in registers."""
        return 5

    @property
    def longest_stem(self) -> int:
        """A tile's kernel grows with the square of this, and must fit in a GPU's registers.
        Negative if it has no tiles."""
        return 4

    @property
    def over_rows(self) -> "LeftOut | None":
        """Itself, if it keeps sums for each row. A team then shares one subset's rows."""
        return None

    @property
    def walks_refits(self) -> bool:
        return self.over_rows is not None and self.over_rows.refits

    @property
    def suits_single(self) -> bool:
        """Whether to use its allowance for float32, if it has one."""
        return not self.walks_refits

    def for_twigs(self) -> "Recurrence":
        """Itself, with whatever more its node must hold for a subtree in float32."""
        return self

    @abstractmethod
    def pivot(
        self, ops: Arithmetic, node: Values, feature: Values, inverse: Value
    ) -> tuple[Values, Values]: ...

    @abstractmethod
    def feature(self, pivot: Values, feature: Values, pair: Values) -> tuple[Values, Values]: ...

    def pair(
        self,
        pair: Values,
        first_link: Values,
        second_link: Values,
        product: Callable[[Value, Value], Value] = operator.mul,
    ) -> Values:
        """With a matrix product for `product`, this takes many steps at once."""
        values = []
        for value, terms in zip(pair, self.pair_terms, strict=True):
            for first, second in terms:
                value = value - product(first_link[first], second_link[second])
            values.append(value)
        return tuple(values)

    def quality(self, node: Values) -> tuple[Value, Value]:
        return node[0], 1.0

    def beats(self, machine: Machine, node: Values, threshold: Value) -> Value:
        numerator, denominator = self.quality(node)
        return numerator > threshold * denominator

    def excess(self, node: Values, feature: Values, threshold: Value) -> Value:
        """A polynomial that is positive if the node's quality with this feature is above the
        threshold. A tile in float32 needs it, unless its allowance is for rows or pairs."""
        raise NotImplementedError


@dataclass(frozen=True)
class Distance(Recurrence):
    """Mahalanobis' D²."""

    def pivot(
        self, ops: Arithmetic, node: Values, feature: Values, inverse: Value
    ) -> tuple[Values, Values]:
        difference = feature[1]
        weight = difference * inverse
        return (node[0] + weight * difference,), (inverse, difference, weight)

    def feature(self, pivot: Values, feature: Values, pair: Values) -> tuple[Values, Values]:
        inverse, pivot_difference, _ = pivot
        variance, difference = feature
        slope = pair[0] * inverse
        return (variance - slope * pair[0], difference - slope * pivot_difference), (slope, pair[0])

    def excess(self, node: Values, feature: Values, threshold: Value) -> Value:
        return feature[1] * feature[1] - (threshold - node[0]) * feature[0]


@dataclass(frozen=True)
class Wilks(Recurrence):
    """1/Λ − 1 for any number of classes.

    The class contrasts are kept whitened by the features already chosen, so a step multiplies
    1/Λ by 1 + |contrasts|²/variance and no determinant is needed.
    """

    n_contrasts: int

    @property
    def feature_width(self) -> int:
        return 1 + self.n_contrasts

    @property
    def unrolled(self) -> int:
        return 4 if self.n_contrasts <= 4 else 2

    def pivot(
        self, ops: Arithmetic, node: Values, feature: Values, inverse: Value
    ) -> tuple[Values, Values]:
        contrasts = feature[1:]
        gain = _dot(contrasts, contrasts) * inverse
        root = ops.sqrt(1.0 + gain)
        shared = 1.0 / (root * (root + 1.0))
        pivot = (inverse, shared * inverse, shared * (root + 1.0), *contrasts)
        return (node[0] + gain * (1.0 + node[0]),), pivot

    def feature(self, pivot: Values, feature: Values, pair: Values) -> tuple[Values, Values]:
        inverse, whitening, inverse_root = pivot[:3]
        slope = pair[0] * inverse
        along = slope * inverse_root + whitening * _dot(pivot[3:], feature[1:])
        contrasts = (own - along * taken for own, taken in zip(feature[1:], pivot[3:], strict=True))
        return (feature[0] - slope * pair[0], *contrasts), (slope, pair[0])

    def excess(self, node: Values, feature: Values, threshold: Value) -> Value:
        length = _dot(feature[1:], feature[1:])
        return length + length * node[0] - (threshold - node[0]) * feature[0]


def _dot(first: Values, second: Values) -> Value:
    products = [a * b for a, b in zip(first, second, strict=True)]
    return sum(products[1:], products[0])


@dataclass(frozen=True)
class Split(Recurrence):
    """The training direction's signed squared gap over its variance, both on the check rows.

    A feature holds its training variance and mean difference, the same two on the check rows, and
    its check covariance with the current discriminant score.
    """

    keeps_distance: bool = False
    """Whether the node ends in the training D², which only its allowance reads."""

    link_width = 4
    # Training: slope · covariance. Check: remainder · slope + slope · check covariance.
    pair_terms = (((0, 1),), ((2, 0), (0, 3)))

    @property
    def node_width(self) -> int:  # type: ignore[override]
        return 2 + self.keeps_distance

    @property
    def feature_width(self) -> int:
        return 5

    def for_twigs(self) -> "Split":
        return replace(self, keeps_distance=True)

    def pivot(
        self, ops: Arithmetic, node: Values, feature: Values, inverse: Value
    ) -> tuple[Values, Values]:
        gap, spread, *distance = node
        _, difference, check_variance, check_difference, cross = feature
        weight = difference * inverse
        new_cross = cross + weight * check_variance
        child = (
            gap + weight * check_difference,
            spread + weight * (cross + new_cross),
            *(own + weight * difference for own in distance),
        )
        return child, (inverse, weight, difference, check_variance, check_difference, new_cross)

    def feature(self, pivot: Values, feature: Values, pair: Values) -> tuple[Values, Values]:
        inverse, weight, k_difference, k_check_variance, k_check_difference, k_cross = pivot
        variance, difference, check_variance, check_difference, cross = feature
        covariance, check_covariance = pair
        slope = covariance * inverse
        remainder = check_covariance - slope * k_check_variance
        child = (
            variance - slope * covariance,
            difference - slope * k_difference,
            check_variance - slope * (remainder + check_covariance),
            check_difference - slope * k_check_difference,
            cross + weight * check_covariance - slope * k_cross,
        )
        return child, (slope, covariance, remainder, check_covariance)

    def quality(self, node: Values) -> tuple[Value, Value]:
        gap, spread = node[:2]
        return gap * abs(gap), spread

    def _cleared(self, node: Values, feature: Values) -> tuple[Value, Value]:
        """The child's gap times the feature's variance, and its spread times the square."""
        variance, difference, check_variance, check_difference, cross = feature
        crossed = cross * variance
        return (
            node[0] * variance + difference * check_difference,
            node[1] * variance * variance
            + difference * (crossed + crossed + difference * check_variance),
        )

    def excess(self, node: Values, feature: Values, threshold: Value) -> Value:
        gap, spread = self._cleared(node, feature)
        return gap * abs(gap) - threshold * spread


@dataclass(frozen=True)
class HoldOut(Split):
    """In regression, how much of the check rows' mean squared error the fit removes."""

    def quality(self, node: Values) -> tuple[Value, Value]:
        covariance, spread = node[:2]
        return 2.0 * covariance - spread, 1.0

    def excess(self, node: Values, feature: Values, threshold: Value) -> Value:
        covariance, spread = self._cleared(node, feature)
        return (covariance + covariance - threshold * feature[0]) * feature[0] - spread


class Row(NamedTuple):
    """Constants of one row that has w copies, itself included, in a class of n rows.

    All are zero in a padding row.
    """

    mean_shift: Value  # w / (n − w)
    stretch: Value  # n / (n − w)
    downdate: Value  # w · stretch · (1 − shrinkage) / (N − 2)
    in_first: Value  # 1 in class I
    in_second: Value  # 1 in class II
    cut: Value  # the margin that the row needs to be classified correctly, or its target


class Refit(NamedTuple):
    """The rule fitted without one row, on the scale of S from all rows."""

    freedom: Value  # 1 − κh: zero when the refit is singular
    distance: Value  # between the class means
    offset: Value  # of the row from its own class's mean, towards that class

    @property
    def margin(self) -> Value:
        return 0.5 * self.distance + self.offset


@dataclass(frozen=True)
class LeftOut(Distance):
    """D², plus two sums for each row from which its refit follows without refitting.

    A row enters as its deviation from its class mean, negated in class II. `terms` are summed over
    the rows and `row_quality` turns the totals into the fraction that is screened.
    """

    refits: bool = False
    """Under groups or noise the two sums do not suffice, and only `refit_walk` can walk it."""

    n_terms: ClassVar[int] = 1
    stops_early: ClassVar[bool] = False
    """Whether the first rows often rule a subset out, whatever the others add."""

    @property
    def unrolled(self) -> int:
        return 3 if self.refits else 2

    @property
    def longest_stem(self) -> int:
        return -1 if self.refits else super().longest_stem

    @property
    def over_rows(self) -> "LeftOut":
        return self

    def row_pivot(self, sums: Values, pivot: Values, deviation: Value) -> Values:
        leverage, projection = sums
        inverse, _, weight = pivot
        return leverage + deviation * deviation * inverse, projection + deviation * weight

    def row_feature(self, deviation: Value, link: Values, pivot_deviation: Value) -> Value:
        return deviation - link[0] * pivot_deviation

    def refit(self, distance: Value, sums: Values, row: Row) -> Refit:
        leverage, projection = sums
        moved = projection - row.mean_shift * leverage
        freedom = 1.0 - row.downdate * leverage
        solved = moved / freedom
        distance = distance - row.mean_shift * (projection + moved) + row.downdate * moved * solved
        return Refit(freedom, distance, row.stretch * solved)

    @abstractmethod
    def terms(self, ops: Arithmetic, distance: Value, refit: Refit, row: Row) -> Values: ...

    def blurred_terms(self, ops: Arithmetic, refit: Refit, row: Row, blur: Value) -> Values:
        """For a row whose output has that variance from noise."""
        *terms, square = self.terms(ops, refit.distance, refit, row)
        return *terms, square + blur

    @abstractmethod
    def row_quality(self, distance: Value, totals: Values, counts: Values) -> tuple[Value, Value]:
        """`counts` holds 1/n1, 1/n2, N − 2, and the freedom below which a refit is singular."""


@dataclass(frozen=True)
class Sliding(LeftOut):
    n_terms = 2

    def terms(self, ops: Arithmetic, distance: Value, refit: Refit, row: Row) -> Values:
        reach = refit.distance + refit.offset
        term = reach * reach / maximum(ops, refit.distance, 1e-8 * distance + 1e-30)
        return term * row.in_first, term * row.in_second

    def row_quality(self, distance: Value, totals: Values, counts: Values) -> tuple[Value, Value]:
        return (totals[0] * counts[0] + totals[1] * counts[1]) * (counts[2] - 1.0), 2.0 * counts[2]


@dataclass(frozen=True)
class Loo(LeftOut):
    n_terms = 3

    def terms(self, ops: Arithmetic, distance: Value, refit: Refit, row: Row) -> Values:
        margin = refit.margin
        square = margin * (row.in_first + row.in_second) * margin
        return margin * row.in_first, margin * row.in_second, square

    def row_quality(self, distance: Value, totals: Values, counts: Values) -> tuple[Value, Value]:
        first_mean, second_mean = totals[0] * counts[0], totals[1] * counts[1]
        gap = first_mean + second_mean
        scatter = totals[2] - first_mean * totals[0] - second_mean * totals[1]
        return gap * abs(gap) * counts[2], scatter


@dataclass(frozen=True)
class LooError(LeftOut):
    """Screens on −errors − 1/(1 + D²): by errors first, then by D²."""

    stops_early = True

    def terms(self, ops: Arithmetic, distance: Value, refit: Refit, row: Row) -> Values:
        correct = refit.margin > row.cut - ERROR_MARGIN * (1.0 + distance)
        return (ops.where(correct, 0.0, row.in_first + row.in_second),)

    def row_quality(self, distance: Value, totals: Values, counts: Values) -> tuple[Value, Value]:
        return -1.0 - totals[0] * (1.0 + distance), 1.0 + distance


@dataclass(frozen=True)
class ExpectedError(LooError):
    """Under noise: minus the mean chance that a row falls on the wrong side."""

    def blurred_terms(self, ops: Arithmetic, refit: Refit, row: Row, blur: Value) -> Values:
        lead = refit.margin - row.cut + ERROR_MARGIN * (1.0 + refit.distance)
        square = minimum(ops, 1e3, lead * lead / (abs(blur) + 1e-100))
        tail = scaled_tail(ops, 4.0 * square, ROUGH) * exp_from_below(ops, -0.5 * square)
        return (ops.where(lead > 0.0, tail, 1.0 - tail) * (row.in_first + row.in_second),)

    def row_quality(self, distance: Value, totals: Values, counts: Values) -> tuple[Value, Value]:
        return 0.0 - totals[0], counts[2] + 2.0


@dataclass(frozen=True)
class Press(LeftOut):
    """In regression, minus the mean squared error of the left-out rows. They form one class."""

    def refit(self, distance: Value, sums: Values, row: Row) -> Refit:
        leverage, fitted = sums
        freedom = 1.0 - row.downdate * leverage
        return Refit(freedom, distance, row.stretch * (row.cut - fitted) / freedom)

    def terms(self, ops: Arithmetic, distance: Value, refit: Refit, row: Row) -> Values:
        return (refit.offset * refit.offset,)

    def row_quality(self, distance: Value, totals: Values, counts: Values) -> tuple[Value, Value]:
        return (0.0 - counts[0]) * totals[0], 1.0
