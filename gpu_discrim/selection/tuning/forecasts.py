"""What each of many subsets' fits says of held-out rows.

A fit's *evidence* is its outputs less those that use no feature. `selection.fitting` makes the same
fits one at a time, in the table's units.
"""

from functools import partial
from typing import NamedTuple, cast

import numpy as np

from ...backends.base import Backend
from ...criteria.statistic import Statistic
from ...data.class_covariances import ClassCovariances
from ...data.classes import Classes
from ...data.logistic import logistic_weights, noisy_copies
from ...data.target import Target
from ...utils.arrays import Integers, Reals, taken
from .judging import reach_of
from .offloading import HOST_BATCH_CELLS, Offloader, batch_cells
from .paths import Subsets
from .work import logistic_work, quadratic_work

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
    def __init__(
        self, statistic: Statistic, held: Reals, subsets: Subsets, offloader: Offloader
    ) -> None:
        """`statistic` is unshrunk, and `held` are encoded (rows, columns)."""
        dataset, self.outcome = statistic.dataset, statistic.outcome
        self.moments, self.offloader = statistic.moments, offloader
        self.columns = np.union1d(subsets.columns, dataset.n_columns)
        """Those that the subsets hold, and the padding. All else is indexed by places in these."""
        self.subsets = subsets._replace(columns=np.searchsorted(self.columns, subsets.columns))
        used = self.columns[:-1]
        training = dataset.values[used]
        values = np.nan_to_num((held[:, used] - dataset.centres[used]) / dataset.scales[used])
        if isinstance(self.outcome, Classes):
            # Or one slip of the pen would outweigh all other rows. A number may truly follow a far
            # value, so `judge` looks at its prediction instead.
            (low, high), noise = reach_of(training), 4 * np.sqrt(dataset.noise[used])
            values = np.clip(values, low - noise, high + noise)
        self.held: Reals = np.vstack([values.T, np.zeros(len(held))])
        self.training: Reals = np.vstack([training, np.zeros(dataset.n_rows)])
        self.noise: Reals = np.append(dataset.noise[used], 0.0)

    def evidence(self, form: Form) -> Reals:
        """(subsets, outputs, rows); NaN for a subset that is not valid."""
        widths, n_classes = self.subsets.widths, len(self.moments.means)
        if form.pooling is not None:
            work = quadratic_work(widths, self.held.shape[1], n_classes)
            evidence = self.offloader.run(partial(self._quadratic, form.pooling), *work)
        elif form.fit == "logistic":
            values = noisy_copies(self.training, self.noise, _NOISY_ROWS)
            work = logistic_work(widths, values.shape[1], n_classes)
            evidence = self.offloader.run(partial(self._logistic, values), *work)
        else:
            evidence = self._linear()
        return np.where(widths[:, None, None] > 0, evidence, np.nan)

    def _scaled(self) -> Reals:
        return self.held / self.moments.scales[self.columns, None]

    def _linear(self) -> Reals:
        """It makes one pass over the held-out rows, which is too little for a GPU."""
        moments, held, parts = self.moments, self._scaled(), []
        covariance = moments.submatrices(self.columns[:, None])[..., 0]
        for places, shrinkages in self.subsets.batches(held.shape[1], HOST_BATCH_CELLS):
            matrices, columns = self._shrunk(covariance, places, shrinkages), self.columns[places]
            if isinstance(self.outcome, Target):
                sides = (1 - shrinkages)[:, None] * moments.differences[columns]
                slopes = np.linalg.solve(matrices, sides[:, :, None])
                parts.append(slopes.mT @ held[places] * self.outcome.standardised.scale)
            else:
                means = moments.means.T[columns]
                first, later = means[:, :, :1], means[:, :, 1:]
                slopes = np.linalg.solve(matrices, later - first)
                levels = (slopes * (later + first) / 2).sum(axis=1)
                parts.append(slopes.mT @ held[places] - levels[..., None])
        return np.concatenate(parts)

    def _logistic(self, training: Reals, backend: Backend) -> Reals:
        xp, outcome, parts = backend.xp, cast(Classes, self.outcome), []
        values, held = xp.asarray(training), xp.asarray(self.held)
        for places, shrinkages in self.subsets.batches(training.shape[1], batch_cells(backend)):
            own, own_held = (taken(xp, rows, xp.asarray(places), axis=0) for rows in (values, held))
            slopes, levels = logistic_weights(xp, own, outcome, shrinkages, _TOLERANCE)
            parts.append(backend.download(slopes @ own_held + levels[:, :, None]))
        return np.concatenate(parts)

    def _quadratic(self, pooling: float, backend: Backend) -> Reals:
        xp, means, parts = backend.xp, self.moments.means[:, self.columns], []
        by_class = ClassCovariances(self.moments, pooling, keeps_all=False)
        covariances = by_class.submatrices(self.columns[:, None])[..., 0]
        held, cells = xp.asarray(self._scaled()), len(means) * self.held.shape[1]
        for places, shrinkages in self.subsets.batches(cells, batch_cells(backend)):
            matrices = self._shrunk(covariances, places, shrinkages)
            own_held = taken(xp, held, xp.asarray(places), axis=0)
            offsets = own_held - xp.asarray(means[:, places, None])
            distances = xp.sum(offsets * (xp.asarray(np.linalg.inv(matrices)) @ offsets), axis=2)
            logs = -(distances + xp.asarray(np.linalg.slogdet(matrices)[1][:, :, None])) / 2
            logs = xp.maximum(logs, xp.max(logs, axis=0) - _LONGEST_LAG)
            parts.append(backend.download(logs[1:, ...] - logs[0, ...]).swapaxes(0, 1))
        return np.concatenate(parts)

    def _shrunk(self, covariances: Reals, places: Integers, shrinkages: Reals) -> Reals:
        """(..., columns, columns) -> (..., batch, size, size)."""
        is_padding = places[:, :, None] == len(self.columns) - 1
        kept = np.where(is_padding, 0.0, 1 - shrinkages[:, None, None])
        kept = np.where(np.eye(places.shape[1], dtype=bool), 1.0, kept)
        return np.asarray(covariances[..., places[:, :, None], places[:, None, :]] * kept)
