"""A criterion is a statistic and a penalty."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..data.outcome import Outcome
from ..data.prepared import Settings
from ..utils.arrays import Array, Integers, Portable, Reals, taken
from .conditioning import Conditioning, survey
from .penalties import Penalty
from .ridge_form import LEAST_DIAGONAL, RidgeForm, diagonal_part
from .solves import FEWEST_FOR_LAPACK
from .statistic import Scores, Statistic

# Larger batches of solves fall out of a CPU's cache.
HOST_BATCH_BYTES = 4 << 20
# Scores this close may agree to ten digits.
_TIE = 1e-9
# On a card that is 20 times slower in float64, this share of the twigs doubles a walk's time.
_LARGEST_SHARE_LEFT = 1 / 20


def host_batch_bytes(memory: int) -> int:
    return min(memory, HOST_BATCH_BYTES)


class Definition(NamedTuple):
    name: str
    statistic: type[Statistic]
    penalty: type[Penalty] = Penalty
    size_chooser: str | None = None
    """For a score that rises with every feature, useful or not: the criterion to use instead."""

    @property
    def options(self) -> tuple[str, ...]:
        return self.statistic.options + self.penalty.options


class Criterion(Portable):
    """A definition at work on one dataset."""

    def __init__(
        self, definition: Definition, dataset: Dataset, outcome: Outcome, settings: Settings
    ) -> None:
        self.definition, self.dataset = definition, dataset
        self.statistic = definition.statistic.form_for(outcome, settings)(
            dataset, outcome, settings
        )
        self.penalty = definition.penalty(self.statistic, settings)

    @cached_property
    def diagonal(self) -> Reals | None:
        """The part of the covariance that the ridge bound lives on, if it has that bound."""
        if not self.statistic.has_ridge_form:
            return None
        diagonal = diagonal_part(self.statistic.moments)
        return diagonal if diagonal.min() >= LEAST_DIAGONAL else None

    @cached_property
    def ridge_form(self) -> RidgeForm:
        assert self.diagonal is not None
        return self.statistic.ridge_form(self.diagonal)

    @cached_property
    def conditioning(self) -> Conditioning | None:
        return survey(self.statistic)

    @property
    def suits_single(self) -> bool:
        """Whether a GPU's walk may be planned at the speed of float32."""
        return self.conditioning is not None and self.conditioning.share_left <= _LARGEST_SHARE_LEFT

    @property
    def null_score(self) -> float:
        """Of using no feature at all."""
        none = np.zeros(1, dtype=np.int64)
        return float(self.penalty.apply(np.array([self.statistic.null_value]), none, none)[0])

    def quality(self, scores: Scores, sizes: Array) -> Array:
        """On the recurrence's scale, as if each feature had one column."""
        values = self.penalty.remove(scores.values, sizes, sizes)
        return self.statistic.quality(Scores(values, scores.tiebreaks))

    def from_quality(self, quality: Array, sizes: Array) -> Array:
        return self.penalty.apply(self.statistic.from_quality(quality), sizes, sizes)

    def thresholds(self, scores: Scores, sizes: Integers, largest: int) -> Reals:
        """What a kernel must exceed for a subset that might equal or beat these scores.

        All tables of thresholds are (columns beyond one a feature, size). The other sizes get NaN,
        which nothing exceeds. There are rows for subsets of one feature more than the `largest`.
        """
        blocks = self.dataset.blocks
        tied = scores.values - _TIE * np.abs(scores.values)
        n_extra = np.arange(blocks.most_extra(largest + 1) + 1)
        values = self.penalty.remove(tied, sizes, sizes + n_extra[:, None])
        table = np.full((len(n_extra), blocks.n_features + 1), np.nan)
        table[:, sizes] = self.statistic.threshold(Scores(values, scores.tiebreaks))
        return table

    def batch_length(self, n_columns: int, n_bytes: int) -> int:
        statistic = self.statistic
        rows = (2 * n_columns + 12) * statistic.moments.n_rows if statistic.reads_rows else 0
        recurrence = statistic.recurrence
        solving = 6 * n_columns * (recurrence.n_matrices * n_columns + recurrence.feature_width)
        return max(1, n_bytes // (8 * (solving + rows + 8 * recurrence.node_width)))

    def score(self, subsets: Array, n_bytes: int = HOST_BATCH_BYTES) -> Scores:
        """Score padded, ascending lists of features, one a row.

        On the host, a subset's score does not depend on the rest of the batch, to the last bit.
        """
        xp, blocks = self.xp, self.dataset.blocks
        sizes = xp.count_nonzero(subsets < blocks.n_features, axis=1)
        columns = blocks.columns_of(subsets, xp)
        widths = xp.count_nonzero(columns < blocks.n_columns, axis=1)
        order = xp.argsort(-widths)
        with np.errstate(all="ignore"):
            parts = [
                self.statistic.solve(xp.take(columns[:, :width].T, order[start:stop], axis=1))
                for start, stop, width in self._batches(widths[order], n_bytes)
            ]
            values, tiebreaks = (
                xp.concat(part)[xp.argsort(order)] for part in zip(*parts, strict=True)
            )
            values = self.penalty.apply(values, sizes, widths)
        if (moments := self.statistic.moments).n_noisy:
            widths = widths - xp.count_nonzero(taken(xp, moments.noise, columns, axis=0), axis=1)
        valid = (widths <= self.statistic.rank_of_rows) & ~xp.isnan(values)
        return Scores(xp.where(valid, values, -xp.inf), xp.where(valid, tiebreaks, 0.0))

    def _batches(self, descending_widths: Array, n_bytes: int) -> Iterator[tuple[int, int, int]]:
        start, end = 0, descending_widths.shape[0]
        while start < end:
            width = int(descending_widths[start])
            stop = min(end, start + self.batch_length(width, n_bytes))
            # Padding saves calls in a small batch, and wastes arithmetic in a large one.
            narrowest = 0 if (stop - start) * width**3 < 500_000 else 3 * width // 4
            # A library's rounding depends on the shape that it is given.
            narrowest = (
                width if self.statistic.reads_rows or width >= FEWEST_FOR_LAPACK else narrowest
            )
            stop = start + int(self.xp.count_nonzero(descending_widths[start:stop] >= narrowest))
            yield start, stop, width
            start = stop
