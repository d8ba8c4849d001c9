"""Least squares with an intercept. The elimination is the discriminant's, with each column's
covariance with the target in place of its difference of class means."""

import numpy as np

from ..data.dataset import Dataset
from ..data.moments import Moments
from ..kernels import recurrences
from ..kernels.recurrences import Refit, Row
from ..utils.arrays import Array, Reals
from .base import Scores, Settings
from .in_sample import Bic, Wilks
from .left_out import LeftOut
from .split import Split

# Less unexplained variance than this is rounding error.
EXACT_FIT = 1e-12


class _Residual(Wilks):
    """−ln(1 − R²), from the recurrence's quality R²."""

    def from_quality(self, quality: Array, sizes: Array, widths: Array) -> Array:
        return -self.xp.log1p(-self.xp.clip(quality, max=1.0 - EXACT_FIT))

    def quality(self, scores: Scores, sizes: Array) -> Array:
        return -self.xp.expm1(-self.xp.clip(scores.values, min=-100.0))


class RegressionBic(Bic, _Residual):
    @property
    def rank(self) -> int:
        return self.moments.freedom - 1


class HoldOut(Split):
    """Minus the mean squared error on the check rows."""

    recurrence = recurrences.HoldOut()

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        super().__init__(dataset, settings)
        self._unit = dataset.target_scale**2
        self._baseline = float(np.mean(self.check.target**2))

    def _judge(self, columns: Array, direction: Array, gap: Array, variance: Array) -> Array:
        return self.from_quality(self.recurrence.quality((gap, variance))[0], None, None)

    def from_quality(self, quality: Array, sizes: Array, widths: Array) -> Array:
        return self._unit * (
            self.xp.clip(quality, max=self._baseline * (1 - EXACT_FIT)) - self._baseline
        )

    def quality(self, scores: Scores, sizes: Array) -> Array:
        return scores.values / self._unit + self._baseline


class Press(LeftOut):
    """Minus the mean squared leave-one-out error, times N^(columns / N)."""

    name = "loo"
    recurrence = recurrences.Press()

    def _cuts(self, settings: Settings) -> Array:
        return self.moments.target

    def _penalty(self, widths: Array) -> Array:
        n_rows = self.moments.n_rows
        return self.dataset.target_scale**2 * float(n_rows) ** (
            self.xp.astype(widths, self.xp.float64) / n_rows
        )

    def _judge(self, distance: Array, refit: Refit, row: Row) -> Scores:
        quality, _ = self.recurrence.row_quality(
            distance, self._totals(distance, refit, row), self.counts
        )
        return Scores(self.xp.clip(quality, max=-EXACT_FIT), self.xp.zeros_like(distance))

    def solve(self, columns: Array, sizes: Array) -> Scores:
        quality, tiebreaks = super().solve(columns, sizes)
        widths = self.xp.count_nonzero(columns < self.dataset.n_columns, axis=0)
        return Scores(quality * self._penalty(widths), tiebreaks)

    def quality(self, scores: Scores, sizes: Array) -> Array:
        return scores.values / self._penalty(sizes)

    def widened(self, thresholds: Reals, n_extra: Array) -> Reals:
        n_rows = float(self.moments.n_rows)
        return np.asarray(thresholds / n_rows ** (n_extra / n_rows))


def exact_fit(moments: Moments) -> Array:
    """The columns of which the target is an exact linear function, if there are any."""
    if moments.dense is None or moments.freedom < len(moments.dense):
        return np.zeros(0, dtype=np.int64)
    covariance = moments.submatrices(np.arange(len(moments.dense))[:, None])[:, :, 0]
    weights = np.linalg.lstsq(covariance, moments.differences)[0]
    is_exact = np.mean((weights @ moments.deviations - moments.target) ** 2) < EXACT_FIT
    return np.flatnonzero((np.abs(weights) > 1e-7) & is_exact)
