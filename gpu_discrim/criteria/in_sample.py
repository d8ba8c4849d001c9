"""The criteria that fit and judge on the same rows: mahalanobis, wilks and bic."""

import math

import numpy as np

from ..data.dataset import Dataset
from ..kernels import recurrences
from ..kernels.array_machine import ArrayArithmetic
from ..utils.arrays import Array, Reals
from .base import Bounding, Criterion, Scores, Settings
from .solves import solve


class Mahalanobis(Criterion):
    name = "mahalanobis"
    chooses_size = False

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        super().__init__(dataset, settings)
        moments = self.moments
        self.contrasts: Array = moments.differences[None, :]
        """(classes − 1, columns)."""
        self.ratio_scale = math.prod(moments.class_sizes) / (moments.n_rows * moments.freedom)
        """1/Λ − 1 over the recurrence's quality."""

    def features(self, columns: Array) -> tuple[Array, ...]:
        contrasts = (row[columns] for row in self.xp.unstack(self.contrasts))
        return self.moments.variances[columns], *contrasts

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

    def solve(self, columns: Array, sizes: Array) -> Scores:
        widths = self.xp.count_nonzero(columns < self.dataset.n_columns, axis=0)
        values = self.from_quality(self.separation(columns), sizes, widths)
        return Scores(values, self.xp.zeros_like(values))

    def bounding(self) -> Bounding:
        return Bounding(self.moments, self.contrasts, is_tight=True)


class Wilks(Mahalanobis):
    name = "wilks"
    many_classes = True

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        super().__init__(dataset, settings)
        moments = self.moments
        n_contrasts = len(moments.class_sizes) - 1
        if n_contrasts > 1:
            # Helmert contrasts: each class against the mean of those before it.
            sizes = np.array(moments.class_sizes)[:, None]
            before = np.cumsum(sizes, axis=0)[:-1]
            earlier_means = np.cumsum(sizes * moments.means, axis=0)[:-1] / before
            weights = sizes[1:] * before / ((sizes[1:] + before) * moments.freedom)
            self.contrasts = np.sqrt(weights) * (moments.means[1:] - earlier_means)
            self.ratio_scale = 1.0
            self.recurrence = recurrences.Wilks(n_contrasts)
            self.nanoseconds = 0.5 + 0.15 * n_contrasts

    def from_quality(self, quality: Array, sizes: Array, widths: Array) -> Array:
        return self.xp.log1p(self.ratio_scale * quality)

    def quality(self, scores: Scores, sizes: Array) -> Array:
        # The cap keeps a threshold finite; lowering one is always safe.
        return self.xp.expm1(self.xp.clip(scores.values, max=500.0)) / self.ratio_scale


class Bic(Wilks):
    name = "bic"
    chooses_size = True

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        super().__init__(dataset, settings)
        m, log_rows = dataset.n_candidates, math.log(dataset.n_rows)
        self.is_wide = m > dataset.n_rows / 2
        gamma = max(0.0, 1.0 - log_rows / (2 * math.log(m))) if m > 1 else 0.0
        if settings.gamma is None:
            gamma = 1.0 if self.is_wide else gamma
        else:
            gamma = gamma / 2 if settings.gamma == "mild" else float(settings.gamma)
        sizes = np.arange(1, dataset.n_features + 1)
        log_choices = np.cumsum(np.log(np.maximum(m + 1 - sizes, 1) / sizes))
        self.size_penalty: Array = 2 * gamma * np.append(0, log_choices)
        self.column_penalty = len(self.contrasts) * log_rows

    def size_cap(self) -> int | None:
        if not self.is_wide:
            return None
        return max(2, int(self.dataset.n_rows / (2 * math.log(max(2, self.dataset.n_candidates)))))

    def _penalty(self, sizes: Array, widths: Array) -> Array:
        xp = self.xp
        return self.column_penalty * xp.astype(widths, xp.float64) + self.size_penalty[sizes]

    def from_quality(self, quality: Array, sizes: Array, widths: Array) -> Array:
        wilks = super().from_quality(quality, sizes, widths)
        return self.dataset.n_rows * wilks - self._penalty(sizes, widths)

    def quality(self, scores: Scores, sizes: Array) -> Array:
        wilks = (scores.values + self._penalty(sizes, sizes)) / self.dataset.n_rows
        return super().quality(Scores(wilks, scores.tiebreaks), sizes)

    def widened(self, thresholds: Reals, n_extra: Array) -> Reals:
        with np.errstate(all="ignore"):
            wilks = super().from_quality(thresholds, None, None)
            wilks = wilks + self.column_penalty * n_extra / self.dataset.n_rows
            # A threshold below every quality has no logarithm, and stays as it is.
            return np.where(
                np.isfinite(wilks), super().quality(Scores(wilks, None), None), thresholds
            )
