"""The statistics that fit and judge on the same rows."""

import math

from ..data.dataset import Dataset
from ..data.outcome import Outcome
from ..data.prepared import Settings
from ..kernels.array_machine import ArrayArithmetic
from ..utils.arrays import Array
from .solves import solve
from .statistic import Bounding, Scores, Statistic


class Mahalanobis(Statistic):
    def separation(self, columns: Array) -> Array:
        """The recurrence's quality: D² for two classes, 1/Λ − 1 for more."""
        xp = self.xp
        sides = xp.stack(self.features(columns)[1:], axis=1)
        solution = solve(xp, self.moments.submatrices(columns), sides)
        if sides.shape[1] == 1:
            return solution.distance()
        # The whitened columns are uncorrelated and have unit variance.
        node: tuple[Array, ...] = (0.0,)
        rest = xp.unstack(solution.sides, axis=1)
        for _ in range(sides.shape[0]):
            first = (1.0, *(side[0, :] for side in rest))
            node, pivot = self.recurrence.pivot(ArrayArithmetic(xp), node, first, 1.0)
            others = (1.0, *(side[1:, :] for side in rest)) if rest[0].shape[0] > 1 else first
            rest = self.recurrence.feature(pivot, others, (0.0,))[0][1:]
        return node[0]

    def solve(self, columns: Array) -> Scores:
        values = self.from_quality(self.separation(columns))
        return Scores(values, self.xp.zeros_like(values))

    def bounding(self) -> Bounding:
        return Bounding(self.moments, is_tight=True)


class Wilks(Mahalanobis):
    """−ln Λ."""

    many_classes = True

    def __init__(self, dataset: Dataset, outcome: Outcome, settings: Settings) -> None:
        super().__init__(dataset, outcome, settings)
        moments = self.moments
        self._ratio_scale = math.prod(moments.stratum_sizes[:2]) / (
            moments.n_rows * moments.freedom
        )
        """1/Λ − 1 over the recurrence's quality."""
        if len(moments.contrasts) > 1:
            self._ratio_scale = 1.0

    def from_quality(self, quality: Array) -> Array:
        return self.xp.log1p(self._ratio_scale * quality)

    def quality(self, scores: Scores) -> Array:
        # The cap keeps a threshold finite; lowering one is always safe.
        return self.xp.expm1(self.xp.clip(scores.values, max=500.0)) / self._ratio_scale
