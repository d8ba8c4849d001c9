"""From the distances of the pairs of classes to the pairwise criterion's quality."""

import numpy as np

from ..kernels.array_machine import ArrayArithmetic
from ..kernels.normal_tail import FINE, ROUGH, ROUGH_ERROR, scaled_tail
from ..utils.arrays import Array, Portable, ordered_sum


class PairErrors(Portable):
    def __init__(self, stakes: list[float]) -> None:
        """`stakes` are each class's prior times its cost."""
        self.firsts, self.seconds = np.triu_indices(len(stakes), 1)
        weights = np.take(stakes, self.firsts) + np.take(stakes, self.seconds)
        self.log_weights: Array = np.log(2 * weights / weights.sum())

    def ends(self, by_class: Array) -> tuple[Array, Array]:
        """(classes, ...) -> (pairs, ...) of each pair's first class, and of its second."""
        take = self.xp.take
        return take(by_class, self.firsts, axis=0), take(by_class, self.seconds, axis=0)

    def gaps(self, by_class: Array) -> Array:
        first, second = self.ends(by_class)
        return second - first

    def quality(self, squares: Array, degree: int = FINE) -> Array:
        """−ln Σ weight·Φ(−D/2), from (pairs, ...) D². The weights make it 0 without any feature."""
        xp, squares = self.xp, self.xp.abs(squares)
        exponents = xp.reshape(self.log_weights, (-1, *[1] * (squares.ndim - 1))) - squares / 8
        largest = xp.max(exponents, axis=0)
        # Far smaller terms add nothing, and subnormal numbers are slow.
        shares = xp.exp(xp.maximum(exponents - largest, xp.asarray(-100.0)))
        tails = scaled_tail(ArrayArithmetic(xp), squares, degree)
        return -largest - xp.log(ordered_sum(shares * tails))

    def quality_from_above(self, squares: Array) -> Array:
        return self.quality(squares, ROUGH) + ROUGH_ERROR
