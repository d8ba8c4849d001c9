"""What the leave-one-out statistics share: each row's refit, in closed form where one holds."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..data.outcome import Outcome
from ..data.prepared import Settings
from ..errors import InputError
from ..kernels import recurrences
from ..kernels.allowances import LARGEST_ERROR, roundoff
from ..kernels.array_machine import ArrayArithmetic
from ..kernels.recurrences import Refit, Row
from ..kernels.tile_allowances import LEAST_FREEDOM
from ..utils.arrays import Array, Reals, flat
from .refitting import Refitter
from .solves import MAX_INFLATION, Solution, solve
from .statistic import ROOM, Scales, Scores, Statistic

# The closed form loses as many digits as a row's freedom has leading zeros.
_SAFE_FREEDOM = 1e-4
_ROUNDING = 1e-13


class LeftOut(Statistic):
    """Leaves out each group in turn, or without groups each row."""

    recurrence: recurrences.LeftOut
    _row_order: Array = None
    """For the kernels, if it matters."""

    def __init__(self, dataset: Dataset, outcome: Outcome, settings: Settings) -> None:
        super().__init__(dataset, outcome, settings)
        moments, groups = self.moments, settings.groups
        refitter = self.refitter = Refitter(
            moments, None if groups is None else groups[moments.rows]
        )
        counts, n_left_out = np.array(moments.stratum_sizes), refitter.n_left_out
        for unit in refitter.units[np.cumsum(counts) - 1]:
            if lacking := outcome.shortage(moments.rows[refitter.units != unit]):
                what = "row" if groups is None else "group"
                raise InputError(f"Too few {what}s to leave one out. {lacking} has 1, and needs 2.")
        self.n_refits = 0 if refitter.has_only_copies() else len(refitter.firsts)
        self._is_blurred = self.blur_weight > 0 and moments.n_noisy > 0
        if self.n_refits or self._is_blurred:
            self.recurrence = replace(self.recurrence, refits=True)
            self.can_walk = refitter.can_hold_all
        self._least_freedom = moments.freedom - int(n_left_out.max())
        sizes, copies = counts[refitter.strata], 1.0 if self.n_refits else n_left_out
        self.signs: Array = 1.0 - 2 * refitter.strata
        stretch = sizes / (sizes - copies)
        row = Row(
            mean_shift=copies / (sizes - copies),
            stretch=stretch,
            downdate=copies * stretch * (1 - moments.shrinkage) / moments.freedom,
            in_first=self.signs > 0,
            in_second=self.signs < 0,
            cut=self._cuts(),
        )
        self.constants: Array = np.stack(row)
        self._is_usable, floor = self._survey_leverages(row.downdate)
        self.counts = (float(1 / counts[0]), float(1 / counts[-1]), float(moments.freedom), floor)

    @property
    def blur_weight(self) -> float:
        """How much the variance that noise gives a left-out row's output counts."""
        return 1.0

    def _cuts(self) -> Array:
        first, second = self.outcome.stakes
        # A refit has fewer degrees of freedom than the S that margins are scaled by.
        freedom = self.moments.freedom
        refitted = np.maximum(freedom - self.refitter.n_left_out, 1)
        return self.signs * np.log(second / first) * freedom / refitted

    def _survey_leverages(self, downdate: Reals) -> tuple[Array, float]:
        """The columns that vary in every refit, and a freedom that every valid refit exceeds.

        With a valid refit's covariance scaled to a unit diagonal, no eigenvalue is under
        1/(s·10⁸). So 1/freedom − 1 is at most s·10⁸ times the row's squared length on that scale.
        """
        shares = self.moments.deviations**2 * downdate
        is_usable = np.ones(len(shares), dtype=bool)
        if len(suspects := np.flatnonzero(shares.max(axis=1) > 1 - _SAFE_FREEDOM)):
            with np.errstate(all="ignore"):
                refit, _ = self.refitter.refit(suspects[None, :])
            is_usable[suspects] = (refit.freedom > 0).all(axis=1)
            shares[~is_usable] = 0.0
        shares /= np.maximum(1 - shares, _ROUNDING)
        size = max(1, min(self.rank, self.dataset.n_columns))
        longest = np.minimum(shares.sum(axis=0), size * shares.max(axis=0)).max()
        return is_usable, float(1 / (1 + size * MAX_INFLATION * longest) - _ROUNDING)

    @property
    def rank_of_rows(self) -> int:
        return super().rank_of_rows if self.moments.shrinkage else self._least_freedom

    @property
    def condition(self) -> float:
        # A row of high leverage magnifies errors however well the columns are conditioned.
        return np.inf

    def features(self, columns: Array) -> tuple[Array, ...]:
        variances, differences = super().features(columns)
        return self.xp.where(self._is_usable[columns], variances, 0.0), differences

    def row_arguments(self, columns: Array) -> dict[str, Array]:
        xp, order = self.xp, self._row_order
        deviations = xp.take(self.moments.deviations, columns, axis=0) * self.signs
        return {
            "deviations": deviations if order is None else xp.take(deviations, order, axis=1),
            "constants": self.constants
            if order is None
            else xp.take(self.constants, order, axis=1),
            "counts": self.xp.asarray(self.counts),
        }

    def scales(self, whitening: Reals) -> Scales:
        # No subset gives a row more leverage than all columns do.
        row, moments = Row(*self.constants), self.moments
        lengths = ROOM * np.linalg.norm(whitening @ moments.deviations[:-1], axis=0)
        distance = ROOM * np.linalg.norm(whitening @ moments.differences[:-1])
        scales = np.polynomial.polynomial.polyval(distance, self._row_scales(lengths))
        mean = scales @ (row.in_first * self.counts[0] + row.in_second * self.counts[1])
        # At least sixteen slots share the rows.
        values = np.array([mean, np.linalg.norm(scales), roundoff(moments.n_rows // 16)])
        of_rows = scales if self._row_order is None else scales[self._row_order]
        return Scales(values, of_rows, LARGEST_ERROR * (1 - row.downdate * lengths**2).min())

    def tile_scales(self) -> Array:
        """For `kernels.tile_allowances`."""
        xp = self.xp
        lengths = xp.sqrt((1 - LEAST_FREEDOM) / Row(*xp.unstack(self.constants)).downdate)
        sums = xp.asarray([self.moments.n_rows**0.5, roundoff(self.moments.n_rows)])
        return xp.concat([xp.max(self._row_scales(lengths), axis=1), sums])

    def _row_scales(self, lengths: Array) -> Array:
        """For rows of at most these whitened lengths, the coefficients of 1, D and D²."""
        xp, row = self.xp, Row(*self.xp.unstack(self.constants))
        return xp.stack(self._scale_terms(row, lengths)) / (1 - row.downdate * lengths**2) ** 2

    def _scale_terms(self, row: Row, lengths: Array) -> list[Array]:
        shift, own = row.mean_shift * lengths, row.stretch * lengths
        return [shift * (shift + own) + self.xp.abs(row.cut), 2 * shift + own, 1 + 0 * own]

    def solve(self, columns: Array) -> Scores:
        xp, moments = self.xp, self.moments
        solution = solve(xp, moments.submatrices(columns), moments.differences[columns][:, None, :])
        distance, row = solution.distance(), Row(*xp.unstack(self.constants))
        distance = xp.where(xp.all(self._is_usable[columns], axis=0), distance, xp.nan)
        if self.n_refits:
            refit, blur = self.refitter.refit(columns)
        else:
            refit, blur = self._closed_form(columns, solution, row)
        values, tiebreaks = self._judge(distance, refit, row, blur)
        least = xp.min(refit.freedom, axis=1)
        is_possible = (least > self.counts[3]) & ~xp.isnan(distance)
        values = xp.where(is_possible, values, xp.nan)
        # No refit's inflation exceeds the subset's own over the row's freedom.
        is_sure = (least > _SAFE_FREEDOM) & (least * MAX_INFLATION >= solution.inflation)
        if xp.any(doubtful := is_possible & ~is_sure):
            refit, blur = self.refitter.refit(xp.take(columns, xp.nonzero(doubtful)[0], axis=1))
            judged = self._judge(distance[doubtful], refit, row, blur).values
            values[doubtful] = judged * xp.min(refit.freedom, axis=1)
        return Scores(values, tiebreaks)

    def _closed_form(self, columns: Array, solution: Solution, row: Row) -> tuple[Refit, Array]:
        xp = self.xp
        # One product gives each row's whitened deviations and, last, its projection.
        weights = xp.concat([solution.whitening, solution.direction()[None, ...]])
        weights = xp.permute_dims(weights, (2, 0, 1))
        products = xp.reshape(flat(xp, weights), weights.shape) @ self.moments.deviations_of(
            columns
        )
        sums = xp.sum(products[:, :-1, :] ** 2, axis=1), products[:, -1, :] * self.signs
        refit = self.recurrence.refit(solution.distance()[:, None], sums, row)
        if not self._is_blurred:
            return refit, xp.zeros_like(refit.offset[:, :1])
        # Each row's direction is a sum of the weights' rows: the whitening's, and the whole's once.
        products *= self._steps(refit, row)[:, None, :]
        products[:, -1, :] = 1.0
        scaled = xp.matrix_transpose(weights * xp.sqrt(self.moments.noise[columns].T)[:, None, :])
        directions = xp.reshape(flat(xp, scaled), scaled.shape) @ products
        directions *= directions
        return refit, xp.sum(directions, axis=1)

    def _steps(self, refit: Refit, row: Row) -> Array:
        """Without row x, the direction moves by this multiple of S⁻¹x."""
        return self.signs * (row.downdate * refit.offset / row.stretch - row.mean_shift)

    @abstractmethod
    def _judge(self, distance: Array, refit: Refit, row: Row, blur: Array) -> Scores:
        """Scores from (batch,) distances, and (batch, rows) refits with their blurs."""

    def _totals(self, distance: Array, refit: Refit, row: Row) -> tuple[Array, ...]:
        terms = self.recurrence.terms(ArrayArithmetic(self.xp), distance[:, None], refit, row)
        return tuple(self.xp.sum(term, axis=1) for term in terms)
