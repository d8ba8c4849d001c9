"""Sarychev's criterion with a training sample A and a check sample B."""

import numpy as np

from ..data.dataset import Dataset
from ..data.dealing import deal_rows
from ..data.outcome import Outcome
from ..data.prepared import Settings
from ..errors import InputError
from ..kernels import recurrences
from ..utils.arrays import Array, Reals, ordered_sum
from .solves import solve
from .statistic import ROOM, Bounding, Scales, Scores, Statistic

# Below this share of its scale, a variance is rounding error.
MIN_VARIANCE = 1e-10
# The square of what rounding leaves of a direction, or of a weight, that should be zero.
_NO_DIRECTION = 1e-26


class Split(Statistic):
    options = ("check",)
    recurrence: recurrences.Split = recurrences.Split()

    def __init__(self, dataset: Dataset, outcome: Outcome, settings: Settings) -> None:
        check = settings.check
        if check is None:
            check = deal_rows(outcome.strata, settings.groups, 2, settings.random_state) == 1
        elif (
            settings.groups is not None
            and np.isin(settings.groups[check], settings.groups[~check]).any()
        ):
            raise InputError("Some group has rows in both the training and the check sample.")
        for sample, rows in (("training", ~check), ("check", check)):
            if lacking := outcome.shortage(rows):
                raise InputError(
                    f"Too few rows for 'split'. {lacking} has none in the {sample} sample."
                )
            if rows.sum() < 3:
                raise InputError(
                    f"Too few rows for 'split': the {sample} sample has {rows.sum()}, and needs 3."
                )
        super().__init__(dataset, outcome, settings, ~check)
        self.check = outcome.moments(dataset, check, training=self.moments)

    @property
    def condition(self) -> float:
        return self.moments.condition * self.check.condition

    def features(self, columns: Array) -> tuple[Array, ...]:
        on_check = self.check.variances[columns], self.check.differences[columns]
        return *super().features(columns), *on_check, self.xp.zeros_like(on_check[0])

    def pairs(self, rows: Array, columns: Array | None = None) -> tuple[Array, ...]:
        return self.moments.block(rows, columns), self.check.block(rows, columns)

    def scales(self, whitening: Reals) -> Scales:
        training, gap = (whitening @ own.differences[:-1] for own in (self.moments, self.check))
        spreads, axes = np.linalg.eigh(whitening @ self.check.covariance() @ whitening.T)
        distance = training @ training
        worth = self._worth(distance, spreads, gap @ axes)
        return Scales(ROOM * np.array([distance, np.sqrt(spreads[-1]), np.linalg.norm(gap), worth]))

    def _worth(self, distance: float, spreads: Reals, gaps: Reals) -> float:
        """The most gap that a unit of check SD is worth. The arrays are by principal axis."""
        return float(np.linalg.norm(gaps / np.sqrt(spreads)))

    def bounding(self) -> Bounding:
        # No direction separates the check rows better than their own.
        return Bounding(self.check, is_tight=False)

    def solve(self, columns: Array) -> Scores:
        xp = self.xp
        sides = self.moments.differences[columns][:, None, :]
        direction = solve(xp, self.moments.submatrices(columns), sides).direction()
        gap = ordered_sum(direction * self.check.differences[columns])
        products = ordered_sum(self.check.submatrices(columns) * direction[:, None, :])
        variance = ordered_sum(direction * products)
        values = self._judge(columns, direction, gap, variance)
        return Scores(values, xp.zeros_like(values))

    def _judge(self, columns: Array, direction: Array, gap: Array, variance: Array) -> Array:
        xp = self.xp
        scale = ordered_sum(direction**2 * self.check.variances[columns])
        is_valid = (variance > MIN_VARIANCE * scale) & (ordered_sum(direction**2) > _NO_DIRECTION)
        is_valid = is_valid & (variance > _NO_DIRECTION * gap**2)
        return gap * xp.abs(gap) / xp.where(is_valid, variance, xp.nan)
