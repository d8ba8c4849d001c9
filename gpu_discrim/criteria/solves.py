"""Batched Cholesky solves on the array API.

The libraries' own batched factorisations either raise for a whole batch or ignore a singular
member. Small systems use elementwise arithmetic only, with the batch on the last axis.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.array_machine import ArrayArithmetic
from ..kernels.recurrences import invert
from ..utils.arrays import Array, Namespace, ordered_sum

# A subset is singular if one member's variance inflation factor exceeds this.
MAX_INFLATION = 1e8
# From this size on, the host is faster with one library call for each matrix.
FEWEST_FOR_LAPACK = 36


class Solution(NamedTuple):
    """For S = L Lᵀ. `sides` is NaN throughout for a singular S."""

    whitening: Array
    """L⁻¹: (size, size, batch)."""
    sides: Array
    """L⁻¹ times each right-hand side: (size, sides, batch)."""
    inflation: Array
    """The largest variance inflation factor: (batch,)."""

    def distance(self) -> Array:
        return ordered_sum(self.sides[:, 0, :] ** 2)

    def direction(self, side: int = 0) -> Array:
        """S⁻¹ times that right-hand side: (size, batch)."""
        return ordered_sum(self.whitening * self.sides[:, side : side + 1, :])


def solve(xp: Namespace, matrices: Array, sides: Array) -> Solution:
    """Factorise (size, size, batch) correlation matrices with (size, sides, batch) vectors."""
    size, n_sides, batch = sides.shape
    if xp is np and size >= FEWEST_FOR_LAPACK:
        each = [_whitened(matrices[:, :, at], sides[:, :, at]) for at in range(batch)]
        return _checked(xp, *(np.stack(own, axis=2) for own in zip(*each, strict=True)))
    identity = xp.broadcast_to(xp.eye(size, dtype=xp.float64)[:, :, None], (size, size, batch))
    work = xp.concat([matrices, sides, identity], axis=1)
    ops = ArrayArithmetic(xp)
    inverses = []
    for step in range(size):
        inverses.append(invert(ops, work[step, step, :]))
        if step + 1 < size:
            # Left of this window all is eliminated, and right of it the identity is still zero.
            window = slice(step + 1, size + n_sides + step + 1)
            slopes = work[step, step + 1 : size, :] * inverses[-1]
            work[step + 1 :, window, :] -= slopes[:, None, :] * work[step, window, :]
    reduced = work[:, size:, :] * xp.sqrt(xp.stack(inverses))[:, None, :]
    return _checked(xp, reduced[:, n_sides:, :], reduced[:, :n_sides, :])


def _whitened(matrix: Array, sides: Array) -> tuple[Array, Array]:
    try:
        whitening = _inverse_of_lower(np.linalg.cholesky(matrix))
    except np.linalg.LinAlgError:
        whitening = np.full(matrix.shape, np.nan)
    return whitening, whitening @ np.ascontiguousarray(sides)


def _inverse_of_lower(factor: Array) -> Array:
    """By halves. NumPy has no triangular inverse, and SciPy's takes longer to import than most
    searches take to run."""
    if (half := len(factor) // 2) < 24:
        # Transposed, nothing lies below the diagonal, so no rows are exchanged.
        return np.linalg.inv(factor.T).T
    inverse = np.zeros_like(factor)
    first = inverse[:half, :half] = _inverse_of_lower(factor[:half, :half])
    second = inverse[half:, half:] = _inverse_of_lower(factor[half:, half:])
    inverse[half:, :half] = -second @ factor[half:, :half] @ first
    return inverse


def _checked(xp: Namespace, whitening: Array, sides: Array) -> Solution:
    inflation = xp.max(ordered_sum(whitening**2), axis=0)
    return Solution(whitening, xp.where(inflation <= MAX_INFLATION, sides, xp.nan), inflation)
