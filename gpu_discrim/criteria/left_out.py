"""The sliding examinations, which leave out each row in turn: sliding, loo and loo-error."""

from abc import abstractmethod

import numpy as np

from ..data.dataset import Dataset
from ..data.outcome import Outcome
from ..data.prepared import Settings
from ..errors import InputError
from ..kernels import recurrences
from ..kernels.array_machine import ArrayArithmetic
from ..kernels.recurrences import Refit, Row
from ..utils.arrays import Array, Reals, flat
from .solves import MAX_INFLATION, solve
from .split import MIN_VARIANCE
from .statistic import Scores, Statistic

# A margin this close to the cut-off is a tie, and counts as correct.
_TIED_MARGIN = 1e-9


class LeftOut(Statistic):
    recurrence: recurrences.LeftOut

    def __init__(self, dataset: Dataset, outcome: Outcome, settings: Settings) -> None:
        super().__init__(dataset, outcome, settings)
        moments = self.moments
        counts = np.array(moments.stratum_sizes)
        if lacking := outcome.shortage(np.delete(moments.rows, np.cumsum(counts) - 1)):
            raise InputError(f"Too few rows to leave one out. {lacking} has 1, and needs 2.")
        sizes = np.repeat(1.0 * counts, counts)
        self.signs: Array = np.repeat([1.0, -1.0][: len(counts)], counts)
        stretch = sizes / (sizes - 1)
        row = Row(
            mean_shift=1 / (sizes - 1),
            stretch=stretch,
            downdate=stretch * (1 - moments.shrinkage) / moments.freedom,
            in_first=self.signs > 0,
            in_second=self.signs < 0,
            cut=self._cuts(),
        )
        self.constants: Array = np.stack(row)
        self.counts = (
            1 / moments.stratum_sizes[0],
            1 / moments.stratum_sizes[-1],
            float(moments.freedom),
        )

    def _cuts(self) -> Array:
        first, second = self.outcome.stakes
        cut = np.log(second / first)
        # A refit has one degree of freedom fewer than the S that margins are scaled by.
        return self.signs * cut * self.moments.freedom / (self.moments.freedom - 1)

    @property
    def rank(self) -> int:
        return super().rank if self.moments.shrinkage else self.moments.freedom - 1

    @property
    def condition(self) -> float:
        # A row of high leverage magnifies errors however well the columns are conditioned.
        return np.inf

    def row_arguments(self, columns: Array) -> dict[str, Array]:
        return {
            "deviations": self.xp.take(self.moments.deviations, columns, axis=0) * self.signs,
            "constants": self.constants,
            "counts": self.xp.asarray(self.counts),
        }

    def solve(self, columns: Array) -> Scores:
        xp, moments = self.xp, self.moments
        solution = solve(xp, moments.submatrices(columns), moments.differences[columns][:, None, :])
        # One product gives each row's whitened deviations and, last, its projection.
        weights = xp.concat([solution.whitening, solution.direction()[None, ...]])
        weights = xp.permute_dims(weights, (2, 0, 1))
        products = xp.reshape(flat(xp, weights), weights.shape) @ moments.deviations_of(columns)
        sums = xp.sum(products[:, :-1, :] ** 2, axis=1), products[:, -1, :] * self.signs
        distance, row = solution.distance(), Row(*xp.unstack(self.constants))
        refit = self.recurrence.refit(ArrayArithmetic(xp), distance[:, None], sums, row)
        values, tiebreaks = self._judge(distance, refit, row)
        stable = xp.min(refit.freedom, axis=1) >= solution.inflation / MAX_INFLATION
        return Scores(xp.where(stable & ~xp.isnan(distance), values, xp.nan), tiebreaks)

    @abstractmethod
    def _judge(self, distance: Array, refit: Refit, row: Row) -> Scores:
        """Scores from (batch,) distances and (batch, rows) refits."""

    def _totals(self, distance: Array, refit: Refit, row: Row) -> tuple[Array, ...]:
        terms = self.recurrence.terms(ArrayArithmetic(self.xp), distance[:, None], refit, row)
        return tuple(self.xp.sum(term, axis=1) for term in terms)


class Sliding(LeftOut):
    recurrence = recurrences.Sliding()

    def _judge(self, distance: Array, refit: Refit, row: Row) -> Scores:
        totals = self._totals(distance, refit, row)
        numerator, denominator = self.recurrence.row_quality(distance, totals, self.counts)
        return Scores(numerator / denominator, self.xp.zeros_like(distance))


class Loo(LeftOut):
    recurrence = recurrences.Loo()

    def _judge(self, distance: Array, refit: Refit, row: Row) -> Scores:
        xp = self.xp
        totals = self._totals(distance, refit, row)
        numerator, _ = self.recurrence.row_quality(distance, totals, self.counts)
        # Centred before squaring, which the kernels' single pass cannot afford.
        first_mean, second_mean = (totals[code][:, None] * self.counts[code] for code in range(2))
        centred = refit.margin - first_mean * row.in_first - second_mean * row.in_second
        scatter = xp.sum(centred**2, axis=1)
        values = numerator / xp.where(scatter > MIN_VARIANCE * totals[2], scatter, xp.nan)
        return Scores(values, xp.zeros_like(values))


class LooError(LeftOut):
    options = ("priors", "costs")
    perfect_value = 0.0
    recurrence = recurrences.LooError()

    def _judge(self, distance: Array, refit: Refit, row: Row) -> Scores:
        xp = self.xp
        errors = xp.count_nonzero(refit.margin - row.cut < -_TIED_MARGIN, axis=1)
        return Scores(xp.astype(-errors, xp.float64) / self.moments.n_rows, distance)

    def quality(self, scores: Scores) -> Array:
        return self.xp.round(scores.values * self.moments.n_rows) - 1.0 / (1.0 + scores.tiebreaks)

    def threshold(self, scores: Scores) -> Reals:
        quality: Reals = self.quality(Scores(scores.values, self.slackened(scores.tiebreaks)))
        # The error count and D² share one number, whose last digits a large count takes.
        return quality * (1.0 + 1e-12)
