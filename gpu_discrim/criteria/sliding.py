"""The sliding examinations of two classes: sliding, loo and loo-error."""

import numpy as np

from ..data.dataset import Dataset
from ..data.outcome import Outcome
from ..data.prepared import Settings
from ..kernels import recurrences
from ..kernels.array_machine import ArrayArithmetic
from ..kernels.normal_tail import scaled_tail
from ..kernels.recurrences import Refit, Row
from ..utils.arrays import Array, Reals
from .left_out import LeftOut
from .split import MIN_VARIANCE
from .statistic import Scores

# A margin this close to the cut-off is a tie, and counts as correct.
_TIED_MARGIN = 1e-9
_COLUMNS_FOR_MARGINS = 32


class Sliding(LeftOut):
    recurrence = recurrences.Sliding()

    @property
    def blur_weight(self) -> float:
        return 0.0  # its denominator is the refit's own variance, which has the noise

    def _judge(self, distance: Array, refit: Refit, row: Row, blur: Array) -> Scores:
        totals = self._totals(distance, refit, row)
        numerator, denominator = self.recurrence.row_quality(distance, totals, self.counts)
        return Scores(numerator / denominator, self.xp.zeros_like(distance))


class Loo(LeftOut):
    recurrence = recurrences.Loo()

    @property
    def blur_weight(self) -> float:
        return self.moments.freedom / self.moments.n_rows

    def _judge(self, distance: Array, refit: Refit, row: Row, blur: Array) -> Scores:
        xp = self.xp
        totals = self._totals(distance, refit, row)
        numerator, _ = self.recurrence.row_quality(distance, totals, self.counts)
        # Centred before squaring, which the kernels' single pass cannot afford.
        first_mean, second_mean = (totals[code][:, None] * self.counts[code] for code in range(2))
        centred = refit.margin - first_mean * row.in_first - second_mean * row.in_second
        scatter = xp.sum(centred**2, axis=1) + self.moments.freedom * xp.mean(blur, axis=1)
        values = numerator / xp.where(scatter > MIN_VARIANCE * totals[2], scatter, xp.nan)
        return Scores(values, xp.zeros_like(values))


class LooError(LeftOut):
    options = ("priors", "costs")
    perfect_value = 0.0
    recurrence: recurrences.LooError = recurrences.LooError()

    def __init__(self, dataset: Dataset, outcome: Outcome, settings: Settings) -> None:
        super().__init__(dataset, outcome, settings)
        n_missed = self.moments.stratum_sizes[int(np.argmin(outcome.stakes))]
        self.null_value = -n_missed / self.moments.n_rows
        self._row_order = np.argsort(self._rough_margins(), kind="stable")
        if self._is_blurred:
            self.recurrence = recurrences.ExpectedError(refits=True)

    def _rough_margins(self) -> Reals:
        """Under one rule on the strongest columns. Most subsets err on the rows that it errs on."""
        moments, differences = self.moments, self.moments.differences[:-1]
        columns = np.argsort(-np.abs(differences), kind="stable")[:_COLUMNS_FOR_MARGINS]
        (direction,) = moments.directions(columns, differences[None, columns], 0.1)
        offsets = direction @ moments.deviations[columns] * self.signs
        return np.asarray(offsets - self.constants[-1])

    def _judge(self, distance: Array, refit: Refit, row: Row, blur: Array) -> Scores:
        xp, leads = self.xp, refit.margin - row.cut
        errors = xp.astype(leads < -_TIED_MARGIN, xp.float64)
        if self._is_blurred:
            # The chance that noise carries a row across the cut-off, either way.
            squares = xp.where(blur > 0, xp.clip(leads**2 / blur, max=1e6), 1e6)
            chances = scaled_tail(ArrayArithmetic(xp), 4 * squares) * xp.exp(-squares / 2)
            errors = xp.abs(errors - chances)
        return Scores(0.0 - xp.sum(errors, axis=1) / self.moments.n_rows, distance)

    def quality(self, scores: Scores) -> Array:
        if self._is_blurred:  # expected errors are no whole numbers, and leave no room for D²
            return scores.values
        return self.xp.round(scores.values * self.moments.n_rows) - 1.0 / (1.0 + scores.tiebreaks)

    def threshold(self, scores: Scores) -> Reals:
        if self._is_blurred:
            return super().threshold(scores)
        quality: Reals = self.quality(Scores(scores.values, self.slackened(scores.tiebreaks)))
        # The error count and D² share one number, whose last digits a large count takes.
        return quality * (1.0 + 1e-12)
