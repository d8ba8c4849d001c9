"""What each of many subsets' fits says of held-out rows.

A fit's *evidence* is its outputs less those that use no feature. `selection.fitting` makes the same
fits one at a time, in the table's units.
"""

from typing import NamedTuple, cast

import numpy as np

from ...data.class_covariances import ClassCovariances
from ...data.classes import Classes
from ...data.dataset import Dataset
from ...data.logistic import logistic_weights, noisy_copies
from ...data.moments import Moments
from ...data.outcome import Outcome
from ...data.target import Target
from ...utils.arrays import Integers, Reals
from .judging import reach_of
from .paths import Subsets

# Of log-likelihood. The step that promises less is still taken.
_TOLERANCE = 0.3
# With noise, the fewest noisy copies of rows that a logistic fit sees.
_NOISY_ROWS = 500
# A squared distance grows so fast that a few unusual rows would decide the loss. So under a
# quadratic boundary no class's log-likelihood counts as further than this below the highest.
_LONGEST_LAG = 20.0


class Form(NamedTuple):
    """How a subset's weights are fitted."""

    fit: str = "fisher"
    pooling: float | None = None
    """None for a linear boundary."""


class Forecaster:
    def __init__(self, dataset: Dataset, outcome: Outcome, moments: Moments, held: Reals) -> None:
        """`moments` are unshrunk, and `held` are encoded (rows, columns)."""
        self.dataset, self.outcome, self.moments = dataset, outcome, moments
        values = np.nan_to_num((held - dataset.centres) / dataset.scales)
        if isinstance(outcome, Classes):
            # Or one slip of the pen would outweigh all other rows. A number may truly follow a far
            # value, so `judge` looks at its prediction instead.
            (low, high), noise = reach_of(dataset.values), 4 * np.sqrt(dataset.noise)
            values = np.clip(values, low - noise, high + noise)
        self.held: Reals = np.vstack([values.T, np.zeros(len(held))])

    def evidence(self, subsets: Subsets, form: Form) -> Reals:
        """(subsets, outputs, rows); NaN for a subset that is not valid."""
        n_rows = self.dataset.n_rows if form.fit == "logistic" else self.held.shape[1]
        parts = []
        for own, columns in subsets.batches(n_rows):
            shrinkages = subsets.shrinkages[own]
            if form.pooling is not None:
                parts.append(self._quadratic(columns, shrinkages, form.pooling))
            elif form.fit == "logistic":
                parts.append(self._logistic(columns, shrinkages))
            else:
                parts.append(self._linear(columns, shrinkages))
        return np.where(subsets.widths[:, None, None] > 0, np.concatenate(parts), np.nan)

    def _scaled(self, columns: Integers) -> Reals:
        return self.held[columns] / self.moments.scales[columns][:, :, None]

    def _linear(self, columns: Integers, shrinkages: Reals) -> Reals:
        moments, held = self.moments, self._scaled(columns)
        matrices = _shrunk(moments.submatrices(columns.T), shrinkages)
        if isinstance(self.outcome, Target):
            sides = (1 - shrinkages)[:, None] * moments.differences[columns]
            slopes = np.linalg.solve(matrices, sides[:, :, None])
            return np.asarray(slopes.mT @ held * self.outcome.standardised.scale)
        means = moments.means.T[columns]
        first, later = means[:, :, :1], means[:, :, 1:]
        slopes = np.linalg.solve(matrices, later - first)
        return np.asarray(slopes.mT @ held - (slopes * (later + first) / 2).sum(axis=1)[..., None])

    def _logistic(self, columns: Integers, shrinkages: Reals) -> Reals:
        values = np.take(self.dataset.values, columns, axis=0, mode="clip")
        values[columns == self.dataset.n_columns] = 0.0
        values = noisy_copies(values, np.append(self.dataset.noise, 0.0)[columns], _NOISY_ROWS)
        outcome = cast(Classes, self.outcome)
        slopes, levels = logistic_weights(values, outcome, shrinkages, _TOLERANCE)
        return slopes @ self.held[columns] + levels[:, :, None]

    def _quadratic(self, columns: Integers, shrinkages: Reals, pooling: float) -> Reals:
        covariances = ClassCovariances(self.moments, pooling, keeps_all=False)
        matrices = _shrunk(covariances.submatrices(columns.T), shrinkages)
        offsets = self._scaled(columns) - self.moments.means[:, columns, None]
        distances = np.sum(offsets * (np.linalg.inv(matrices) @ offsets), axis=2)
        logs = -(distances + np.linalg.slogdet(matrices)[1][:, :, None]) / 2
        logs = np.maximum(logs, logs.max(axis=0) - _LONGEST_LAG)
        return np.asarray(np.moveaxis(logs[1:] - logs[0], 0, 1))


def _shrunk(matrices: Reals, shrinkages: Reals) -> Reals:
    """(..., size, size, batch) -> (..., batch, size, size)."""
    is_diagonal = np.eye(matrices.shape[-2], dtype=bool)[:, :, None]
    return np.moveaxis(matrices * np.where(is_diagonal, 1.0, 1 - shrinkages), -1, -3)
