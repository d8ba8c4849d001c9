"""From the distances of the pairs of classes to the pairwise criterion's quality."""

from itertools import pairwise

import numpy as np

from ..kernels.array_machine import ArrayArithmetic
from ..kernels.normal_tail import FINE, ROUGH, ROUGH_ERROR, scaled_tail
from ..utils.arrays import Array, Portable, ordered_sum

# The tails take some fifty passes, which a CPU makes faster over arrays that stay in its cache.
_CACHED_CELLS = 1 << 15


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
        xp = self.xp
        flattened = xp.reshape(squares, (squares.shape[0], -1))
        n_parts = max(1, flattened.size // _CACHED_CELLS) if xp is np else 1
        ends = [flattened.shape[1] * part // n_parts for part in range(n_parts + 1)]
        parts = [self._quality(flattened[:, start:stop], degree) for start, stop in pairwise(ends)]
        return xp.reshape(xp.concat(parts), squares.shape[1:])

    def _quality(self, squares: Array, degree: int) -> Array:
        xp, squares = self.xp, self.xp.abs(squares)
        exponents = self.log_weights[:, None] - 0.125 * squares
        largest = xp.max(exponents, axis=0)
        exponents -= largest
        # Far smaller terms add nothing, and subnormal numbers are slow.
        terms = xp.exp(xp.maximum(exponents, xp.asarray(-100.0)))
        terms *= scaled_tail(ArrayArithmetic(xp), squares, degree)
        return -largest - xp.log(ordered_sum(terms))

    def quality_from_above(self, squares: Array) -> Array:
        return self.quality(squares, ROUGH) + ROUGH_ERROR
