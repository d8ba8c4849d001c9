"""What the engine needs to know about a criterion."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..data.dataset import Dataset
from ..data.moments import Moments
from ..kernels.recurrences import Distance, Recurrence
from ..utils.arrays import Array, Integers, Mask, Namespace, Reals

# Larger batches of solves fall out of a CPU's cache.
HOST_BATCH_BYTES = 4 << 20
# Enough for every subset that is not singular.
_WIDEST_SLACK = 1e-5
# Scores this close may agree to ten digits.
_TIE = 1e-9


def host_batch_bytes(memory: int) -> int:
    return min(memory, HOST_BATCH_BYTES)


class Scores(NamedTuple):
    values: Array
    """Higher is better, and an invalid subset has −inf."""
    tiebreaks: Array
    """Decides among equal values of one size; higher is better."""


class Settings(NamedTuple):
    """What a criterion may depend on besides the dataset."""

    shrinkage: float = 0.0
    check: Mask | None = None
    groups: Integers | None = None
    random_state: int = 0
    gamma: float | str | None = None
    cut: float = 0.0
    """ln c0: by how much the log-likelihood must favour the first class for it to be chosen."""


class Bounding(NamedTuple):
    """No subset of a set has a quality above that set's in-sample separation on these moments."""

    moments: Moments
    contrasts: Reals
    """(classes − 1, columns)."""
    is_tight: bool
    """Whether that separation is the set's own quality."""


class Criterion(ABC):
    """A criterion on one dataset: its score by batched solves, and its kernels' starting state."""

    name: ClassVar[str]
    many_classes: ClassVar[bool] = False
    chooses_size: ClassVar[bool] = True
    """False if the score tends to rise with every feature, useful or not."""
    perfect_score: ClassVar[float] = np.inf

    recurrence: Recurrence = Distance()
    nanoseconds: float = 0.3
    """Roughly what a subset costs one CPU core. Plans use this, never a clock."""

    def __init__(self, dataset: Dataset, settings: Settings, rows: Mask | None = None) -> None:
        self.xp: Namespace = np
        self.dataset = dataset
        self.moments = Moments(dataset, rows, settings.shrinkage)
        """Of the rows that the direction is fitted on."""

    def on(self, xp: Namespace) -> Self:
        """A copy that computes with another array library."""
        if xp is np:
            return self
        moved = copy(self)
        moved.xp = xp
        for name, value in vars(self).items():
            if isinstance(value, Moments):
                setattr(moved, name, value.on(xp))
            elif isinstance(value, np.ndarray):
                setattr(moved, name, xp.asarray(value))
        return moved

    @property
    def rank(self) -> int:
        """No subset with more columns than this is valid."""
        return self.dataset.n_columns if self.moments.shrinkage else self.moments.freedom

    def size_cap(self) -> int | None:
        """The largest size to search unless the user names one."""
        return None

    def features(self, columns: Array) -> tuple[Array, ...]:
        """The recurrence's values for each feature, before any is chosen."""
        return self.moments.variances[columns], self.moments.differences[columns]

    def pairs(self, rows: Array, columns: Array | None = None) -> tuple[Array, ...]:
        """The recurrence's values for each pair, before any feature is chosen."""
        return (self.moments.block(rows, columns),)

    @abstractmethod
    def solve(self, columns: Array, sizes: Array) -> Scores:
        """Score (places, batch) ascending, padded columns; `sizes` counts features."""

    def quality(self, scores: Scores, sizes: Array) -> Array:
        """Scores on the scale of the recurrence's `quality`."""
        return scores.values

    def from_quality(self, quality: Array, sizes: Array, widths: Array) -> Array:
        """The scores of subsets with these qualities, features and columns."""
        return quality

    def widened(self, thresholds: Reals, n_extra: Array) -> Reals:
        """The thresholds for subsets with that many more columns than features."""
        return np.asarray(thresholds + 0.0 * n_extra)

    def by_extra_columns(self, thresholds: Reals) -> Reals:
        """(columns beyond one a feature, sizes)."""
        n_extra = np.arange(self.dataset.n_columns - self.dataset.n_features + 1)
        return (
            self.widened(thresholds, n_extra[:, None]) if len(n_extra) > 1 else thresholds[None, :]
        )

    def bounding(self) -> Bounding | None:
        """What bounds the quality of all subsets of a set, if anything does."""
        return None

    def thresholds(self, scores: Scores, sizes: Integers) -> Reals:
        """What a kernel must exceed for a subset that might equal or beat these scores."""
        tied = Scores(scores.values - _TIE * np.abs(scores.values), scores.tiebreaks)
        return self.slackened(self.quality(tied, sizes))

    @property
    def condition(self) -> float:
        """By how much at most the arithmetic on any subset magnifies rounding errors."""
        return self.moments.condition

    def slackened(self, quality: Reals) -> Reals:
        """A threshold low enough that a kernel's rounding cannot lose a subset of this quality.

        On a tall table, useless features change a score by less than the widest slack, and all
        their subsets would need confirming. So well-conditioned data gets less.
        """
        slack = min(_WIDEST_SLACK, 1e-10 + 1e-12 * self.condition)
        root = np.sign(quality) * np.sqrt(np.abs(quality))
        lowered: Reals = root - slack * (1.0 + np.abs(root))
        return lowered * np.abs(lowered)

    @property
    def reads_rows(self) -> bool:
        """Whether scoring multiplies data matrices, whose rounding depends on their shape."""
        return self.moments.dense is None

    def batch_length(self, n_columns: int, n_bytes: int) -> int:
        rows = (2 * n_columns + 12) * self.moments.n_rows if self.reads_rows else 0
        n_sides = self.recurrence.feature_width
        return max(1, n_bytes // (8 * (6 * n_columns * (n_columns + n_sides) + rows + 8)))

    def score(self, subsets: Array, n_bytes: int = HOST_BATCH_BYTES) -> Scores:
        """Score padded, ascending lists of features, one a row.

        On the host, a subset's score does not depend on the rest of the batch, to the last bit.
        """
        xp, dataset = self.xp, self.dataset
        sizes = xp.count_nonzero(subsets < dataset.n_features, axis=1)
        columns = dataset.columns_of(subsets, xp)
        widths = xp.count_nonzero(columns < dataset.n_columns, axis=1)
        order = xp.argsort(-widths)
        parts = []
        with np.errstate(all="ignore"):
            for start, stop, width in self._batches(widths[order], n_bytes):
                chosen = order[start:stop]
                batch = xp.take(columns[:, :width].T, chosen, axis=1)
                parts.append(self.solve(batch, sizes[chosen]))
        values, tiebreaks = (
            xp.concat(part)[xp.argsort(order)] for part in zip(*parts, strict=True)
        )
        valid = (widths <= self.rank) & ~xp.isnan(values)
        return Scores(xp.where(valid, values, -xp.inf), xp.where(valid, tiebreaks, 0.0))

    def _batches(self, descending_widths: Array, n_bytes: int) -> Iterator[tuple[int, int, int]]:
        start, end = 0, descending_widths.shape[0]
        while start < end:
            width = int(descending_widths[start])
            stop = min(end, start + self.batch_length(width, n_bytes))
            # Padding saves calls in a small batch, and wastes arithmetic in a large one.
            narrowest = 0 if (stop - start) * width**3 < 500_000 else 3 * width // 4
            narrowest = width if self.reads_rows else narrowest
            stop = start + int(self.xp.count_nonzero(descending_widths[start:stop] >= narrowest))
            yield start, stop, width
            start = stop
