"""Class means and the pooled covariance of some rows of a dataset."""

from copy import copy
from functools import cached_property

import numpy as np

from ..utils.arrays import Array, Mask, Namespace, Reals
from .dataset import Dataset

# Up to this many columns the whole covariance matrix is kept (8 MB); beyond, blocks are computed.
MAX_DENSE_COLUMNS = 1024


class Moments:
    """Columns are scaled to unit within-class variance, or as in `training`.

    In regression, `differences` are the covariances with the target, and check rows deviate from
    the training rows' means, as their errors do.

    One more column follows the dataset's. It pads lists of columns: it has unit variance and is
    otherwise zero, so it changes no score.
    """

    def __init__(
        self,
        dataset: Dataset,
        rows: Mask | None = None,
        shrinkage: float = 0.0,
        training: "Moments | None" = None,
    ) -> None:
        self.xp: Namespace = np
        self.shrinkage = shrinkage
        members = [
            np.flatnonzero((dataset.labels == code) & (True if rows is None else rows))
            for code in range(len(dataset.classes))
        ]
        self.class_sizes = [len(indices) for indices in members]
        self.n_rows = sum(self.class_sizes)
        self.freedom = self.n_rows - len(members)

        deviations = np.zeros((dataset.n_columns + 1, self.n_rows))
        means = np.zeros((len(members), dataset.n_columns + 1))
        np.take(dataset.values, np.concatenate(members), axis=1, out=deviations[:-1], mode="clip")
        for code, part in enumerate(np.split(deviations, np.cumsum(self.class_sizes[:-1]), axis=1)):
            first = part[:, 0].copy()
            part -= first[:, None]
            means[code] = part.mean(axis=1)
            part -= means[code, :, None]
            means[code] += first
        self.target: Array = None
        self.target_mean = 0.0
        if dataset.target is not None:
            self.target_mean = dataset.target[members[0]].mean()
            if training is not None:
                deviations += (means[0] - training.means[0] * training.scales)[:, None]
                self.target_mean, self.freedom = training.target_mean, self.n_rows
            self.target = dataset.target[members[0]] - self.target_mean
        spreads = np.sqrt(np.einsum("ij,ij->i", deviations, deviations) / self.freedom)
        varies = spreads > np.append(dataset.resolutions, 0.0)
        deviations[~varies] = 0.0

        self.scales: Reals = np.where(varies, spreads, 1.0) if training is None else training.scales
        deviations /= self.scales[:, None]
        self.deviations: Array = deviations
        """(columns, rows) from the class means, with the rows sorted by class."""
        self.means: Array = means / self.scales
        self.differences: Array = (
            self.means[0] - self.means[1]
            if self.target is None
            else deviations @ self.target / self.freedom
        )
        self.variances: Array = np.where(varies, (spreads / self.scales) ** 2, 0.0)
        self.variances[-1] = 1.0
        self.dense: Array | None = None
        if dataset.n_columns <= MAX_DENSE_COLUMNS:
            self.dense = self._covariance(deviations, deviations)

    def on(self, xp: Namespace) -> "Moments":
        """A copy whose arrays belong to another library."""
        moved = copy(self)
        moved.xp = xp
        for name in ("deviations", "means", "differences", "variances", "dense"):
            if (array := getattr(self, name)) is not None:
                setattr(moved, name, xp.asarray(array))
        return moved

    @cached_property
    def eigenvalues(self) -> Reals | None:
        """Of the covariance matrix of all columns, descending; None where that costs too much."""
        n_columns = len(self.variances) - 1
        if self.dense is not None:
            matrix = self.submatrices(np.arange(n_columns)[:, None])[:, :, 0]
            return np.linalg.eigvalsh(matrix)[::-1]
        if self.shrinkage or self.n_rows > MAX_DENSE_COLUMNS:
            return None
        values = np.linalg.eigvalsh(self._covariance(self.deviations.T, self.deviations.T))
        return np.append(values[::-1], np.zeros(n_columns - self.n_rows))

    @property
    def condition(self) -> float:
        """Bounds the variance inflation of every subset, and the spread of the columns' scales."""
        values = self.eigenvalues
        if values is None or values[-1] <= 0:
            return np.inf
        return float(self.variances.max() / values[-1])

    def _covariance(self, first: Array, second: Array) -> Array:
        product = first @ self.xp.matrix_transpose(second)
        product *= (1.0 - self.shrinkage) / self.freedom
        return product

    def block(self, rows: Array, columns: Array | None = None) -> Array:
        """Covariances of `rows` with `columns` (default: all). The diagonal is in `variances`."""
        xp = self.xp
        if self.dense is not None:
            block = xp.take(self.dense, rows, axis=0)
            return block if columns is None else xp.take(block, columns, axis=1)
        others = self.deviations if columns is None else xp.take(self.deviations, columns, axis=0)
        return self._covariance(xp.take(self.deviations, rows, axis=0), others)

    def deviations_of(self, columns: Array) -> Array:
        """(size, batch) columns -> (batch, size, rows)."""
        xp = self.xp
        chosen = xp.take(self.deviations, xp.reshape(columns.T, (-1,)), axis=0)
        return xp.reshape(chosen, (*columns.T.shape, self.n_rows))

    def submatrices(self, columns: Array) -> Array:
        """(size, batch) columns -> (size, size, batch) covariance matrices."""
        xp = self.xp
        if self.dense is None:
            deviations = self.deviations_of(columns)
            matrices = xp.permute_dims(self._covariance(deviations, deviations), (1, 2, 0))
        else:
            places = columns[:, None, :] * self.dense.shape[0] + columns[None, :, :]
            matrices = xp.reshape(self.dense, (-1,))[places]
        diagonal = xp.eye(columns.shape[0], dtype=xp.bool)[:, :, None]
        return xp.where(diagonal, self.variances[columns], matrices)
