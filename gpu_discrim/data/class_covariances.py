"""A covariance for each class, in the units of the pooled moments."""

import numpy as np

from ..utils.arrays import Array, Portable, taken
from .moments import MAX_DENSE_COLUMNS, Moments


class ClassCovariances(Portable):
    """Each is the class's own, mixed with a share of the pooled one, and then shrunk as that is.

    A class of one row has none of its own, and takes the pooled one.
    """

    def __init__(self, pooled: Moments, pooling: float, keeps_all: bool = True) -> None:
        """Without `keeps_all`, only the covariances that are asked for get computed."""
        self.pooled, sizes = pooled, np.array(pooled.stratum_sizes)
        ends = np.cumsum(sizes).tolist()
        self._rows = list(map(slice, [0, *ends], ends))
        shares = np.where(sizes > 1, pooling, 1.0)
        own = (1 - shares) / np.maximum(sizes - 1, 1)
        self._mixes = list(zip(own.tolist(), (shares / pooled.freedom).tolist(), strict=True))
        parts = [pooled.deviations[:, rows] for rows in self._rows]
        self.variances: Array = self._mixed([np.einsum("ij,ij->i", part, part) for part in parts])
        """(classes, columns)."""
        self.variances += pooled.jitter
        self.variances[:, -1] = 1.0
        self.dense: Array | None = None
        if keeps_all and len(pooled.variances) <= MAX_DENSE_COLUMNS + 1:
            self.dense = self._covariances(pooled.deviations, pooled.deviations)

    def _mixed(self, scatters: list[Array]) -> Array:
        total = sum(scatters[1:], scatters[0])
        mixes = zip(self._mixes, scatters, strict=True)
        return self.xp.stack([own * scatter + shared * total for (own, shared), scatter in mixes])

    def _covariances(self, first: Array, second: Array) -> Array:
        second = self.xp.matrix_transpose(second)
        scatters = [first[..., rows] @ second[..., rows, :] for rows in self._rows]
        return self._mixed(scatters) * (1.0 - self.pooled.shrinkage)

    def block(self, rows: Array, columns: Array | None = None) -> Array:
        """As `Moments.block`, with the classes first."""
        xp, deviations = self.xp, self.pooled.deviations
        if self.dense is not None:
            block = xp.take(self.dense, rows, axis=1)
            return block if columns is None else xp.take(block, columns, axis=2)
        others = deviations if columns is None else xp.take(deviations, columns, axis=0)
        return self._covariances(xp.take(deviations, rows, axis=0), others)

    def submatrices(self, columns: Array) -> Array:
        """(size, batch) columns -> (classes, size, size, batch)."""
        xp = self.xp
        if self.dense is None:
            deviations = self.pooled.deviations_of(columns)
            matrices = xp.permute_dims(self._covariances(deviations, deviations), (0, 2, 3, 1))
        else:
            places = columns[:, None, :] * self.dense.shape[1] + columns[None, :, :]
            matrices = taken(xp, xp.reshape(self.dense, (len(self._rows), -1)), places, axis=1)
        diagonal = xp.eye(columns.shape[0], dtype=xp.bool)[:, :, None]
        return xp.where(
            diagonal, taken(xp, self.variances, columns, axis=1)[:, None, :, :], matrices
        )
