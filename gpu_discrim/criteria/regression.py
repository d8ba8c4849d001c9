"""Least squares with an intercept. The elimination is the discriminant's, with each column's
covariance with the target in place of its difference of class means."""

import numpy as np

from ..data.dataset import Dataset
from ..data.prepared import Settings
from ..data.target import EXACT_FIT, Target
from ..kernels import recurrences
from ..kernels.recurrences import Refit, Row
from ..utils.arrays import Array, Reals
from .in_sample import Mahalanobis
from .left_out import LeftOut
from .split import Split
from .statistic import Bounding, Scores


class Explained(Mahalanobis):
    """−ln(1 − R²), with the ridge's penalty counted as unexplained. The quality is (1 − λ)·R²."""

    @property
    def rank_of_rows(self) -> int:
        return super().rank_of_rows - (not self.moments.shrinkage)

    def from_quality(self, quality: Array) -> Array:
        explained = quality / (1 - self.moments.shrinkage)
        return -self.xp.log1p(-self.xp.clip(explained, max=1.0 - EXACT_FIT))

    def quality(self, scores: Scores) -> Array:
        return (self.moments.shrinkage - 1) * self.xp.expm1(
            -self.xp.clip(scores.values, min=-100.0)
        )


class HoldOut(Split):
    """Minus the mean squared error on the check rows."""

    recurrence = recurrences.HoldOut()

    def __init__(self, dataset: Dataset, outcome: Target, settings: Settings) -> None:
        super().__init__(dataset, outcome, settings)
        self._unit = outcome.standardised.scale**2
        self._baseline = float(np.mean(self.check.target**2))
        self.null_value = -self._unit * self._baseline

    def _worth(self, distance: float, spreads: Reals, gaps: Reals) -> float:
        return float(np.sqrt(spreads[-1] * distance))

    def _judge(self, columns: Array, direction: Array, gap: Array, variance: Array) -> Array:
        return self.from_quality(self.recurrence.quality((gap, variance))[0])

    def from_quality(self, quality: Array) -> Array:
        return self._unit * (
            self.xp.clip(quality, max=self._baseline * (1 - EXACT_FIT)) - self._baseline
        )

    def quality(self, scores: Scores) -> Array:
        return scores.values / self._unit + self._baseline


class Press(LeftOut):
    """Minus the mean squared leave-one-out error."""

    recurrence = recurrences.Press()

    def __init__(self, dataset: Dataset, outcome: Target, settings: Settings) -> None:
        super().__init__(dataset, outcome, settings)
        self._unit = outcome.standardised.scale**2
        self._unshrunk = outcome.moments(dataset) if settings.shrinkage else self.moments
        self.null_value = -self._unit * float(np.mean(self.refitter.null_offsets**2))

    def bounding(self) -> Bounding | None:
        """A left-out error is at least N/(N − 1) times the in-sample one, of which plain least
        squares has the smallest sum."""
        n_rows = self.moments.n_rows
        bounding = Bounding(self._unshrunk, False, slope=n_rows / (n_rows - 1), offset=1.0)
        return None if self.recurrence.refits else bounding

    def _cuts(self) -> Array:
        return self.moments.target

    def _scale_terms(self, row: Row, lengths: Array) -> list[Array]:
        return [2 * row.stretch * self.xp.abs(row.cut), 2 * (row.stretch * lengths), 0 * lengths]

    def _steps(self, refit: Refit, row: Row) -> Array:
        return -row.downdate * refit.offset / row.stretch

    def _judge(self, distance: Array, refit: Refit, row: Row, blur: Array) -> Scores:
        quality, _ = self.recurrence.row_quality(
            distance, self._totals(distance, refit, row), self.counts
        )
        quality = quality - self.xp.mean(blur, axis=1)
        return Scores(self.from_quality(quality), self.xp.zeros_like(distance))

    def from_quality(self, quality: Array) -> Array:
        return self._unit * self.xp.clip(quality, max=-EXACT_FIT)

    def quality(self, scores: Scores) -> Array:
        return scores.values / self._unit
