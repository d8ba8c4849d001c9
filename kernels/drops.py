"""What dropping features from a factorised set costs, as plain loops that Numba can compile.

A drop is an elimination step on the inverse covariance M and the discriminant weights w. The
weights are kept whitened, so that dropping j takes the share |w_j|²/M_jj of the value, its *loss*,
for any number of classes.

Losses need only M's diagonal, and a drop only one row. So M is never updated: the row comes from
the first inverse and the rows of the drops so far. Features keep their positions throughout, which
makes every loop a plain run of vector arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np

from .set_factor import Array

# Rows are padded and aligned to whole vectors of this many numbers.
_LANES = 8
_SQUARINGS = 3


class Drops(NamedTuple):
    """A set and what is left after each of a chain of drops."""

    inverse: Array
    ceilings: Array
    """Reciprocals of a diagonal matrix that exceeds the inverse, and so every later one."""
    rows: Array
    """By drop: its row of the inverse at the time, over the root of its diagonal entry."""
    diagonals: Array
    """By number of drops."""
    weights: Array
    """By number of drops and contrast."""
    squares: Array
    """By number of drops: |w_j|²."""
    spare: Array
    """Two more matrices."""


def empty_drops(n_columns: int, n_contrasts: int) -> Drops:
    n, width = n_columns + 2, n_columns + -n_columns % _LANES
    inverse, rows, diagonals, squares = _aligned_zeros(4, n, width)
    weights, spare = _aligned_zeros(n, n_contrasts, width), _aligned_zeros(2, n, width)
    return Drops(inverse, _aligned_zeros(width), rows, diagonals, weights, squares, spare)


def _aligned_zeros(*shape: int) -> Array:
    size = math.prod(shape)
    flat = np.zeros(size + _LANES)
    return flat[-flat.ctypes.data // 8 % _LANES :][:size].reshape(shape)


def begin(drops: Drops, work: Array, n_columns: int, count: int, margin: float) -> int:
    """Start a chain on the last `count` of the columns just factorised, and return that padded.

    The ceilings are a diagonal D ⪰ M, so dropping several loses at least Σ |w_j|²/D_j. A symmetric
    matrix lies below the diagonal of its absolute row sums. Taking those of a power of M's
    correlations, and then the root, which keeps that order, comes near the largest eigenvalue.
    """
    n_contrasts, width = drops.weights.shape[1], count + -count % _LANES
    first, inverse = 2 * n_columns + n_contrasts - count, drops.inverse
    for j in range(width):
        drops.squares[0, j] = 0.0
        # The inverse factor is triangular, so its other rows are zero in these columns.
        for i in range(count + n_contrasts):
            entry = work[n_columns - count + i, first + j] if j < count else 0.0
            if i < count:
                drops.spare[0, i, j] = entry
            else:
                drops.weights[0, i - count, j] = entry
                drops.squares[0, j] += entry * entry
    _gram(drops.spare[0], count, width, inverse)
    for i in range(width):
        drops.diagonals[0, i] = inverse[i, i] if i < count else 1.0
        drops.ceilings[i] = 1.0 / np.sqrt(drops.diagonals[0, i])
    for i in range(count):
        for j in range(width):
            drops.spare[0, i, j] = inverse[i, j] * drops.ceilings[i] * drops.ceilings[j]
    for step in range(_SQUARINGS):
        _gram(drops.spare[step % 2], count, width, drops.spare[1 - step % 2])
    for i in range(count):
        total = 0.0
        for j in range(count):
            total += abs(drops.spare[_SQUARINGS % 2, i, j])
        drops.ceilings[i] *= drops.ceilings[i] / (total ** (0.5**_SQUARINGS) * (1.0 + margin))
    return width


def _gram(matrix: Array, count: int, width: int, product: Array) -> None:
    for i in range(count):
        for j in range(width):
            product[i, j] = 0.0
        _add_rows(matrix, count, i, 1.0, width, product[i])


def _add_rows(
    matrix: Array, n_rows: int, position: int, sign: float, width: int, target: Array
) -> None:
    """Add that row of ±matrixᵀ·matrix. Four rows at a time save most of the stores."""
    last = n_rows - 1
    for row in range(0, n_rows, 4):
        a, b = matrix[row], matrix[min(row + 1, last)]
        c, d = matrix[min(row + 2, last)], matrix[min(row + 3, last)]
        p, q = sign * a[position], sign * b[position] * (row + 1 < n_rows)
        r, s = sign * c[position] * (row + 2 < n_rows), sign * d[position] * (row + 3 < n_rows)
        for j in range(width):
            target[j] = target[j] + p * a[j] + q * b[j] + r * c[j] + s * d[j]


def loss_of(drops: Drops, level: int, position: int) -> float:
    return float(drops.squares[level, position] / drops.diagonals[level, position])


def kept_by_several(loss: float, n_contrasts: int) -> float:
    """The largest share of the value left by drops whose joint loss has at least this trace.

    That is (1 − loss/n)ⁿ for n contrasts, which lies below its first three terms.
    """
    return 1.0 - loss + (0.5 - 0.5 / n_contrasts) * loss * loss


def drop(drops: Drops, level: int, position: int, kept: float, width: int) -> None:
    """Fill in the next level. `kept` is the share of the value that the drop leaves."""
    row, weights, squares = drops.rows[level], drops.weights, drops.squares[level + 1]
    n_contrasts, pivot = weights.shape[1], drops.diagonals[level, position]
    scale, root = 1.0 / np.sqrt(pivot), np.sqrt(kept)
    for j in range(width):
        row[j] = drops.inverse[position, j]
    _add_rows(drops.rows, level, position, -1.0, width, row)
    if n_contrasts == 1:  # the same arithmetic as below, in one pass
        weight, whitening = weights[level, 0, position] * scale, 1.0 / root
        for j in range(width):
            row[j] = entry = row[j] * scale
            drops.diagonals[level + 1, j] = drops.diagonals[level, j] - entry * entry
            weights[level + 1, 0, j] = own = (weights[level, 0, j] - entry * weight) * whitening
            squares[j] = own * own
        return
    along = drops.spare[0, 0]
    for j in range(width):
        row[j] = entry = row[j] * scale
        drops.diagonals[level + 1, j] = drops.diagonals[level, j] - entry * entry
        along[j], squares[j] = entry * (scale / root), 0.0
    for contrast in range(n_contrasts):
        weight = weights[level, contrast, position] / (pivot * root * (1.0 + root))
        for j in range(width):
            along[j] -= weight * weights[level, contrast, j]
    for contrast in range(n_contrasts):
        weight = weights[level, contrast, position]
        for j in range(width):
            weights[level + 1, contrast, j] = own = weights[level, contrast, j] - along[j] * weight
            squares[j] += own * own


HELPERS = (begin, _gram, _add_rows, loss_of, kept_by_several, drop)
