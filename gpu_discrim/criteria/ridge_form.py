"""A covariance as a diagonal plus a product, which bounds subsets that are not yet chosen.

Scale the columns so that the covariance is I + A Aᵀ, where A has a row aⱼ for each column, and let
hⱼ be the contrasts. Then for a subset S, and any matrix α,

    Hᵀ (I + A Aᵀ)⁻¹ H  ⪯  αᵀα + Σ rⱼ rⱼᵀ  over j in S,      rⱼ = hⱼ − αᵀaⱼ.

This is the dual of the perspective relaxation. A subset's *value*, 1 + its quality, is the
determinant of I plus the left side. For c contrasts and any W of determinant 1, a determinant is at
most (trace of W · Wᵀ / c)ᶜ, and that trace is a constant plus a *gain* |W rⱼ|² for each column. So
the largest gains bound every subset of a size. A poor α or W costs time, and never correctness.
"""

from functools import cached_property

import numpy as np

from ..data.moments import Moments
from ..tables.blocks import Blocks
from ..utils.arrays import Array, Integers, Namespace, Portable, Reals

# With a smaller diagonal the bound prunes nothing, and its rounding errors begin to count.
LEAST_DIAGONAL = 1e-6


def diagonal_part(moments: Moments) -> Reals:
    """A large diagonal that leaves the covariance positive semidefinite when it is taken away.

    Shrinkage gives one. With more rows than columns the data give more: a share of what each column
    does not have in common with the others.
    """
    ridge: Reals = moments.ridge[:-1]
    eigenvalues = moments.eigenvalues
    if (
        moments.dense is None
        or eigenvalues is None
        or eigenvalues[-1] < ridge.max() + LEAST_DIAGONAL
    ):
        return ridge
    precision = np.linalg.inv(moments.covariance() - np.diag(ridge))
    own = 1 / np.diag(precision)
    share = 0.999 / np.linalg.eigvalsh(precision * np.sqrt(np.outer(own, own)))[-1]
    return np.asarray(ridge + share * own)


class RidgeForm(Portable):
    steps_for_a_whitening = 3

    def __init__(
        self, moments: Moments, blocks: Blocks, diagonal: Reals, contrasts: Reals | None = None
    ) -> None:
        contrasts = moments.contrasts if contrasts is None else contrasts
        self.blocks, roots = blocks, np.sqrt(diagonal)
        self.strength = float(np.median(diagonal))
        if moments.dense is None or moments.n_rows < len(diagonal):
            factor = moments.deviations[:-1] * np.sqrt((1 - moments.shrinkage) / moments.freedom)
            if moments.n_rows > len(diagonal):
                factor = np.asarray(np.linalg.qr(factor.T, mode="r")).T
        else:
            values, vectors = np.linalg.eigh(moments.covariance() - np.diag(diagonal))
            factor = vectors * np.sqrt(np.maximum(values, 0.0))
        self.factor: Array = factor / roots[:, None]
        """A: (columns, any number)."""
        self.contrasts: Array = contrasts[:, :-1] / roots
        self.allowance = 1 + 1e-10 + 4e-15 * len(self.contrasts) * factor.shape[1] / diagonal.min()
        """A factor on a value that covers its rounding."""
        # It balances the relaxation's two steps; anything within a factor of two does as well.
        self.step = float(np.clip(0.8 * np.sqrt(np.median(1 / diagonal) - 1 + 1e-9), 0.5, 8.0))

    def gains(
        self, duals: Array, whitening: Array | None, columns: Array | None, widths: Integers
    ) -> Array:
        """(nodes, features), for (nodes, contrasts, ·) transposed α's.

        `columns` (default: all) are whole features of these `widths`.
        """
        xp, factor, contrasts = self.xp, self.factor, self.contrasts
        if columns is not None:
            factor, contrasts = (
                xp.take(factor, columns, axis=0),
                xp.take(contrasts, columns, axis=1),
            )
        residuals = times(xp, duals, factor.T)
        residuals -= contrasts
        return by_feature(xp, squared_lengths(xp, residuals, whitening), widths)

    def whitening(self, products: Array, earlier: Array | None = None) -> Array | None:
        """The W that suits I + these (nodes, contrasts, contrasts); None for a single contrast."""
        xp, count = self.xp, self.contrasts.shape[0]
        if count == 1:
            return None
        # A relative term keeps it positive definite, however the products were rounded.
        scale = 1.0 + 1e-5 * xp.linalg.trace(products)[:, None, None]
        matrices = xp.astype(products, xp.float64) + xp.astype(scale, xp.float64) * xp.eye(count)
        lower = xp.tril(xp.linalg.inv(xp.linalg.cholesky(matrices)))
        mean = xp.exp(xp.mean(xp.log(xp.linalg.diagonal(lower)), axis=1))
        return lower / mean[:, None, None]

    def constant(self, duals: Array, whitening: Array | None) -> Array:
        """The trace without any gain."""
        own = 1.0 if whitening is None else self.xp.sum(whitening**2, axis=(1, 2))
        return own + self.xp.sum(squared_lengths(self.xp, duals, whitening), axis=1)

    def to_value(self, traces: Reals) -> Reals:
        count = self.contrasts.shape[0]
        return np.asarray((np.maximum(traces, 0.0) / count) ** count * self.allowance)

    def to_trace(self, values: Reals) -> Reals:
        count = self.contrasts.shape[0]
        return np.asarray(count * (np.maximum(values, 0.0) / self.allowance) ** (1 / count))

    def _whitening_without_duals(self) -> Array | None:
        return None if len(self.contrasts) == 1 else np.eye(len(self.contrasts))[None]

    @cached_property
    def opening_gains(self) -> list[tuple[float, Reals]]:
        """Two constants with their gains, which cost no search: from the α of no feature, and from
        that of all. On the host."""
        factor = self.factor
        matrix = np.eye(factor.shape[1]) + factor.T @ factor
        full = np.linalg.solve(matrix, (self.contrasts @ factor).T).T[None]
        weights = self.contrasts - full[0] @ factor.T
        whitening = self.whitening((weights @ self.contrasts.T)[None])
        return [
            (
                float(self.constant(duals, own)[0]),
                self.gains(duals, own, None, self.blocks.widths)[0],
            )
            for duals, own in (
                (0.0 * full, self._whitening_without_duals()),
                (full, whitening),
            )
        ]


def times(xp: Namespace, stacked: Array, matrix: Array) -> Array:
    """A (nodes, contrasts, ·) array times one matrix, as a single product."""
    product = xp.reshape(stacked, (-1, stacked.shape[2])) @ matrix
    return xp.reshape(product, (*stacked.shape[:2], -1))


def squared_lengths(xp: Namespace, vectors: Array, whitening: Array | None) -> Array:
    """(nodes, contrasts, ·) -> (nodes, ·)."""
    if whitening is None:
        return vectors[:, 0, :] ** 2
    return xp.sum((xp.astype(whitening, vectors.dtype) @ vectors) ** 2, axis=1)


def by_feature(xp: Namespace, by_column: Array, widths: Integers) -> Array:
    if len(widths) == by_column.shape[1]:
        return by_column
    blocks = Blocks(widths)
    total = xp.take(by_column, xp.asarray(blocks.starts[:-1]), axis=1)
    for place in range(1, int(widths.max())):
        later = np.minimum(blocks.starts[:-1] + place, blocks.n_columns - 1)
        total = total + xp.where(
            xp.asarray(widths > place), xp.take(by_column, xp.asarray(later), axis=1), 0.0
        )
    return total
