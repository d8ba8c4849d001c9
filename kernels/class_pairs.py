"""The recurrences whose node holds a squared distance for each pair of classes.

A kernel also takes `log_weights[pair]`: the logarithms of the pairs' weights, which add up to 2.
The quality is then −ln Σ weight·Φ(−D/2), which is 0 without any feature.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import ClassVar

from .machine import Arithmetic, Machine, Value, Values
from .normal_tail import ROUGH, ROUGH_ERROR, exp_from_below, scaled_tail
from .recurrences import MIN_PIVOT, Recurrence

# Near zero, the square root would magnify a distance's rounding.
_ROUNDING = 1e-13


@dataclass(frozen=True)
class ClassPairs(Recurrence):
    n_classes: int
    most_in_registers: ClassVar[int]

    @cached_property
    def class_pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(self.n_classes), 2))

    @property
    def node_width(self) -> int:  # type: ignore[override]
        return len(self.class_pairs)

    @property
    def is_large(self) -> bool:
        """Whether a node no longer fits in a GPU's registers."""
        return self.n_classes > self.most_in_registers

    @property
    def suits_single(self) -> bool:
        """A second large kernel would not repay its compilation."""
        return not self.is_large

    def beats(self, machine: Machine, node: Values, threshold: Value) -> Value:
        """The errors are measured in the threshold's own, so no distance is too large."""

        def error(pair: Value, square: Value) -> Value:
            exponent = threshold + machine.reals("log_weights")[pair] - 0.125 * square
            tail = scaled_tail(machine, abs(square) + _ROUNDING, ROUGH)
            return tail * exp_from_below(machine, exponent)

        if not self.is_large:
            return sum((error(*own) for own in enumerate(node)), 0.0) < 1.0 + ROUGH_ERROR
        # Written out, so many pairs would take long to compile.
        squares, total = machine.registers(len(node)), machine.variable(0.0)
        for pair, square in enumerate(node):
            squares[pair] = square
        for pair in machine.range(0, len(node)):
            total.value = total.value + error(pair, squares[pair])
        return total.value < 1.0 + ROUGH_ERROR


@dataclass(frozen=True)
class PairDistances(ClassPairs):
    """Under one covariance. A feature holds each later class's mean less the first's."""

    most_in_registers = 7

    @property
    def feature_width(self) -> int:
        return self.n_classes

    @property
    def unrolled(self) -> int:
        return 1 if self.is_large else 3 if self.n_classes <= 4 else 2

    @property
    def longest_stem(self) -> int:
        return 1 if self.is_large else 4 if self.n_classes <= 6 else 3

    def pivot(
        self, ops: Arithmetic, node: Values, feature: Values, inverse: Value
    ) -> tuple[Values, Values]:
        gaps = (feature[j] - feature[i] if i else feature[j] for i, j in self.class_pairs)
        child = (own + gap * gap * inverse for own, gap in zip(node, gaps, strict=True))
        return tuple(child), (inverse, *feature[1:])

    def feature(self, pivot: Values, feature: Values, pair: Values) -> tuple[Values, Values]:
        slope = pair[0] * pivot[0]
        gaps = (own - slope * taken for own, taken in zip(feature[1:], pivot[1:], strict=True))
        return (feature[0] - slope * pair[0], *gaps), (slope, pair[0])


@dataclass(frozen=True)
class Bhattacharyya(ClassPairs):
    """Eight times that distance. One elimination runs in each class's covariance, and one in the
    mean of each pair's. A feature holds its variance in each, then each pair's gap."""

    most_in_registers = 5

    @property
    def n_matrices(self) -> int:
        return self.n_classes + self.node_width

    @property
    def feature_width(self) -> int:
        return self.n_matrices + self.node_width

    @property
    def link_width(self) -> int:  # type: ignore[override]
        return 2 * self.n_matrices

    @cached_property
    def pair_terms(self) -> tuple[tuple[tuple[int, int], ...], ...]:  # type: ignore[override]
        return tuple(((own, self.n_matrices + own),) for own in range(self.n_matrices))

    @property
    def unrolled(self) -> int:
        return 1 if self.is_large else 3 if self.n_classes == 2 else 2

    @property
    def longest_stem(self) -> int:
        return {2: 4, 3: 3, 4: 1}.get(self.n_classes, 0)

    def pivot(
        self, ops: Arithmetic, node: Values, feature: Values, inverse: Value
    ) -> tuple[Values, Values]:
        variances, gaps = feature[: self.n_matrices], feature[self.n_matrices :]
        # The multiplier that drops a column has negative variances.
        others = (1.0 / ops.where(abs(own) > MIN_PIVOT, own, math.nan) for own in variances[1:])
        inverses, child = (inverse, *others), []
        for pair, (i, j) in enumerate(self.class_pairs):
            mean = self.n_classes + pair
            ratio = (variances[mean] * inverses[i]) * (variances[mean] * inverses[j])
            shift = gaps[pair] * gaps[pair] * inverses[mean]
            child.append(node[pair] + shift + 2.0 * ops.log(ratio))
        return tuple(child), (*inverses, *gaps)

    def feature(self, pivot: Values, feature: Values, pair: Values) -> tuple[Values, Values]:
        n_matrices = self.n_matrices
        slopes = [own * inverse for own, inverse in zip(pair, pivot, strict=False)]
        taken = zip([*slopes, *slopes[self.n_classes :]], [*pair, *pivot[n_matrices:]], strict=True)
        child = (own - slope * other for own, (slope, other) in zip(feature, taken, strict=True))
        return tuple(child), (*slopes, *pair)
