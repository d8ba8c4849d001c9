"""What a criterion charges for a subset's features and columns."""

import math
from typing import ClassVar

import numpy as np

from ..data.prepared import Settings
from ..data.replicates import independent_rows
from ..utils.arrays import Array, Portable
from .statistic import Statistic


class Penalty(Portable):
    """This one charges nothing. `sizes` count features, and `widths` columns."""

    options: ClassVar[tuple[str, ...]] = ()
    is_additive: ClassVar[bool] = False
    """Whether a price on each feature settles the best subset long before the lists by size."""
    size_cap: int | None = None
    """The largest size to search unless the user names one."""

    def __init__(self, statistic: Statistic, settings: Settings) -> None:
        self.n_rows: float = statistic.dataset.n_rows

    def apply(self, values: Array, sizes: Array, widths: Array) -> Array:
        return values

    def remove(self, scores: Array, sizes: Array, widths: Array) -> Array:
        return scores


class ExtendedBic(Penalty):
    """For a statistic that is a log-likelihood ratio over N/2."""

    options = ("gamma", "average")
    is_additive = True

    def __init__(self, statistic: Statistic, settings: Settings) -> None:
        self.n_rows = independent_rows(statistic.moments, statistic.outcome, settings.groups)
        m, log_rows = statistic.dataset.n_candidates, math.log(self.n_rows)
        is_wide = m > self.n_rows / 2
        gamma = max(0.0, 1.0 - log_rows / (2 * math.log(m))) if m > 1 else 0.0
        if settings.gamma is None:
            gamma = 1.0 if is_wide else gamma
        else:
            gamma = gamma / 2 if settings.gamma == "mild" else float(settings.gamma)
        sizes = np.arange(1, statistic.dataset.n_features + 1)
        log_choices = np.cumsum(np.log(np.maximum(m + 1 - sizes, 1) / sizes))
        self._by_size: Array = 2 * gamma * np.append(0, log_choices)
        self._for_a_column = len(statistic.moments.contrasts) * log_rows
        if is_wide:
            self.size_cap = max(2, int(self.n_rows / (2 * math.log(max(2, m)))))

    def _charge(self, sizes: Array, widths: Array) -> Array:
        return self._for_a_column * self.xp.astype(widths, self.xp.float64) + self._by_size[sizes]

    def apply(self, values: Array, sizes: Array, widths: Array) -> Array:
        return self.n_rows * values - self._charge(sizes, widths)

    def remove(self, scores: Array, sizes: Array, widths: Array) -> Array:
        return (scores + self._charge(sizes, widths)) / self.n_rows


class ErrorFactor(Penalty):
    """For minus a mean squared error: times N^(columns / N)."""

    def _factor(self, widths: Array) -> Array:
        return float(self.n_rows) ** (self.xp.astype(widths, self.xp.float64) / self.n_rows)

    def apply(self, values: Array, sizes: Array, widths: Array) -> Array:
        return values * self._factor(widths)

    def remove(self, scores: Array, sizes: Array, widths: Array) -> Array:
        return scores / self._factor(widths)
