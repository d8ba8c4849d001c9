"""Means and the pooled covariance of some rows of a dataset."""

from functools import cached_property

import numpy as np

from ..utils.arrays import Array, Integers, Portable, Reals, taken
from .dataset import Dataset

# Up to this many columns the whole covariance matrix is kept (8 MB); beyond, blocks are computed.
MAX_DENSE_COLUMNS = 1024
# On a tall table it is smaller than the data, and spares every solve a pass over the rows.
_MAX_TALL_COLUMNS = 3000


def centred(dataset: Dataset, strata: list[Integers]) -> tuple[Reals, Reals]:
    """The listed rows' deviations from their stratum's mean, and those means."""
    sizes = list(map(len, strata))
    deviations = np.zeros((dataset.n_columns + 1, sum(sizes)))
    means = np.zeros((len(strata), dataset.n_columns + 1))
    np.take(dataset.values, np.concatenate(strata), axis=1, out=deviations[:-1], mode="clip")
    for code, part in enumerate(np.split(deviations, np.cumsum(sizes[:-1]), axis=1)):
        first = part[:, 0].copy()
        part -= first[:, None]
        means[code] = part.mean(axis=1)
        part -= means[code, :, None]
        means[code] += first
    return deviations, means


class Moments(Portable):
    """Columns are scaled to unit variance within strata, or as in `training`.

    One more column follows the dataset's. It pads lists of columns: it has unit variance and is
    otherwise zero, so it changes no score.
    """

    contrasts: Array
    """(outputs, columns), set by the outcome: what the covariance is solved against."""
    target: Array = None
    """In regression, the rows' standardised target, centred as the columns are."""

    def __init__(
        self,
        dataset: Dataset,
        strata: list[Integers],
        deviations: Reals,
        means: Reals,
        freedom: int,
        shrinkage: float,
        training: "Moments | None",
    ) -> None:
        """Takes over the arrays that `centred` gave."""
        self.shrinkage, self.freedom = shrinkage, freedom
        self.rows = np.concatenate(strata)
        """Of the dataset, in the order of `deviations`."""
        self.stratum_sizes, self.n_rows = list(map(len, strata)), len(self.rows)
        noise, resolutions = np.append(dataset.noise, 0.0), np.append(dataset.resolutions, 0.0)
        jitter = np.append(dataset.jitter, 0.0) + noise
        spreads = np.sqrt(np.einsum("ij,ij->i", deviations, deviations) / freedom + jitter)
        varies = spreads > resolutions
        deviations[~varies] = 0.0
        self.scales: Reals = np.where(varies, spreads, 1.0) if training is None else training.scales
        deviations /= self.scales[:, None]
        self.deviations: Array = deviations
        """(columns, rows), with the rows sorted by stratum."""
        self.means: Array = means / self.scales
        self.variances: Array = np.where(varies, (spreads / self.scales) ** 2, 0.0)
        self.variances[-1] = 1.0
        self.resolutions: Array = resolutions / self.scales
        self.noise: Array = noise / self.scales**2
        self.n_noisy = int(np.count_nonzero(noise))
        self.jitter: Array = jitter / self.scales**2
        """All that is added to the rows' own variance, the noise included."""
        self.ridge: Array = (1 - shrinkage) * self.jitter + shrinkage * self.variances
        """The part of `variances` that is shared with no other column, and owed to no row."""
        self.ridge[-1] = 1.0
        self.dense: Array | None = None
        if dataset.n_columns <= max(MAX_DENSE_COLUMNS, min(self.n_rows // 2, _MAX_TALL_COLUMNS)):
            self.dense = self._covariance(deviations, deviations)

    @property
    def differences(self) -> Array:
        """Of two classes' means, or the covariances with a target."""
        return self.contrasts[0, :]

    def covariance(self) -> Reals:
        """Of all the dataset's columns."""
        matrix: Reals = self.submatrices(np.arange(len(self.variances) - 1)[:, None])[:, :, 0]
        return matrix

    def directions(self, columns: Integers, sides: Reals, shrinkage: float) -> Reals:
        """The (outputs, columns) `sides` times the inverse of those columns' shrunk covariance."""
        own = self.deviations[columns] * np.sqrt((1 - shrinkage) / self.freedom)
        ridge = (1 - shrinkage) * self.jitter[columns] + shrinkage
        if len(columns) <= self.n_rows or not ridge.all():
            return np.asarray(np.linalg.solve(own @ own.T + np.diag(ridge), sides.T).T)
        # Woodbury's identity needs a matrix of rows by rows only.
        inner, alone = (own.T / ridge) @ own + np.eye(self.n_rows), sides / ridge
        return np.asarray(alone - (own @ np.linalg.solve(inner, own.T @ alone.T)).T / ridge)

    @cached_property
    def eigenvalues(self) -> Reals | None:
        """Of the covariance matrix of all columns, descending; None where that costs too much."""
        n_columns = len(self.variances) - 1
        if n_columns <= MAX_DENSE_COLUMNS:
            return np.asarray(np.linalg.eigvalsh(self.covariance())[::-1])
        if self.shrinkage or self.n_noisy or self.n_rows > MAX_DENSE_COLUMNS:
            return None
        values = np.linalg.eigvalsh(self._covariance(self.deviations.T, self.deviations.T))
        return np.append(values[::-1], np.zeros(n_columns - self.n_rows))

    @property
    def least_ridge(self) -> float:
        """What shrinkage or noise adds to every eigenvalue, at the least."""
        return max(self.shrinkage, float(self.noise[:-1].min()))

    @property
    def condition(self) -> float:
        """Bounds the variance inflation of every subset, and the spread of the columns' scales."""
        values = self.eigenvalues
        smallest = self.least_ridge if values is None else values[-1]
        return float(self.variances.max() / smallest) if smallest > 0 else np.inf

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
        return taken(self.xp, self.deviations, columns.T, axis=0)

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
