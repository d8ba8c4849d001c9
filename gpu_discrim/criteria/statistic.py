"""How well a subset's columns do, before any charge for their number."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..data.moments import Moments
from ..data.outcome import Outcome
from ..data.prepared import Settings
from ..kernels.allowances import LARGEST_ERROR
from ..kernels.machine import Values
from ..kernels.recurrences import Distance, Recurrence, Wilks
from ..utils.arrays import Array, Integers, Mask, Portable, Reals
from .ridge_form import RidgeForm

# Enough for every subset that is not singular.
_WIDEST_SLACK = 1e-5
# More than rounding takes from anything solved on all columns, where their inverse is used.
ROOM = 1.001


class Scores(NamedTuple):
    values: Array
    """Higher is better. An invalid subset has NaN as a statistic, and −inf as a criterion."""
    tiebreaks: Array
    """Decides among equal values of one size; higher is better."""


class Bounding(NamedTuple):
    """No subset of a set has a quality above `slope` · (that set's in-sample separation on these
    moments − `offset`)."""

    moments: Moments
    is_tight: bool
    """Whether that separation is the set's own quality, which then never falls as it grows."""
    slope: float = 1.0
    offset: float = 0.0


class Scales(NamedTuple):
    """Bounds for all subsets, from which `kernels.allowances` bounds the errors of float32."""

    values: Reals
    of_rows: Reals | None = None
    largest_error: float = LARGEST_ERROR


class Statistic(Portable, ABC):
    """Only `solve` is needed. The rest lets the walks and the bounds do the work faster."""

    many_classes: ClassVar[bool] = False
    options: ClassVar[tuple[str, ...]] = ()
    """Those that only some criteria read."""
    perfect_value: ClassVar[float] = np.inf

    null_value = 0.0
    """Of using no feature at all."""

    recurrence: Recurrence = Distance()
    """Its *quality* rises with the statistic."""
    can_walk: bool = True
    """If not, every subset is solved on its own, and the recurrence only guides the heuristics."""
    n_refits = 0
    """Further factorisations that solving one subset takes."""

    def __init__(
        self, dataset: Dataset, outcome: Outcome, settings: Settings, rows: Mask | bool = True
    ) -> None:
        self.dataset, self.outcome = dataset, outcome
        self.moments = outcome.moments(dataset, rows, settings.shrinkage)
        """Of the rows that the direction is fitted on."""
        if len(self.moments.contrasts) > 1:
            self.recurrence = Wilks(len(self.moments.contrasts))

    @classmethod
    def form_for(cls, outcome: Outcome, settings: Settings) -> type["Statistic"]:
        """The class that computes it in this case."""
        return cls

    @abstractmethod
    def solve(self, columns: Array) -> Scores:
        """For (places, batch) ascending, padded columns."""

    @property
    def rank(self) -> int:
        """No subset with more columns than this is valid."""
        return self.rank_of_rows + self.moments.n_noisy

    @property
    def rank_of_rows(self) -> int:
        """Nor is one with more columns than this that have no noise."""
        return self.dataset.n_columns if self.moments.shrinkage else self.moments.freedom

    @property
    def condition(self) -> float:
        """By how much at most the arithmetic on any subset magnifies rounding errors."""
        return self.moments.condition

    @property
    def reads_rows(self) -> bool:
        """Whether solving multiplies data matrices, whose rounding depends on their shape."""
        return self.recurrence.over_rows is not None or self.moments.dense is None

    @property
    def has_exact_moves(self) -> bool:
        """Whether eliminating columns, without the rows, gives a neighbour's very quality."""
        return self.can_walk and self.recurrence.over_rows is None

    def doubtful_columns(self) -> Mask | bool:
        """Those that may be invalid even alone, other than through rows that are held out."""
        return False

    def why_unscorable(self) -> str:
        return (
            "without the rows that it holds out, some level or value no longer varies within "
            "classes. Merge rare levels, or use 'bic'."
        )

    def why_rank(self) -> str:
        return (
            f"the {self.moments.n_rows:,} rows that it fits on vary in too few independent "
            "directions."
        )

    def bounding(self) -> Bounding | None:
        return None

    @property
    def has_ridge_form(self) -> bool:
        return (bounding := self.bounding()) is not None and bounding.is_tight

    def ridge_form(self, diagonal: Reals) -> RidgeForm:
        return RidgeForm(self.moments, self.dataset.blocks, diagonal)

    def features(self, columns: Array) -> tuple[Array, ...]:
        """The recurrence's values for each feature, before any is chosen."""
        contrasts = (row[columns] for row in self.xp.unstack(self.moments.contrasts))
        return self.moments.variances[columns], *contrasts

    def pairs(self, rows: Array, columns: Array | None = None) -> tuple[Array, ...]:
        """The recurrence's values for each pair, before any feature is chosen."""
        return (self.moments.block(rows, columns),)

    def row_arguments(self, columns: Array) -> dict[str, Array]:
        """For a recurrence over rows: the kernels' `deviations`, `constants` and `counts`."""
        return {}

    def kernel_arguments(self) -> dict[str, Array]:
        """Further arrays that the recurrence reads."""
        return {}

    def node_quality(self, node: Values) -> Array:
        numerator, denominator = self.recurrence.quality(node)
        return numerator / denominator

    def covariances_of_all(self) -> Reals:
        """(matrices, columns, columns): those that the recurrence factorises."""
        return self.moments.covariance()[None, ...]

    def scales(self, whitening: Reals) -> Scales:
        """For the recurrence's allowance. `whitening` is L⁻¹ of the first of those."""
        roots = np.linalg.svd(whitening @ self.moments.contrasts[:, :-1].T, compute_uv=False)
        count, whole = len(self.moments.contrasts), np.expm1(np.log1p(roots**2).sum())
        return Scales(ROOM * np.array([whole, count, (count + 8) * (2 + roots[0] * count**0.5)]))

    def quality(self, scores: Scores) -> Array:
        return scores.values

    def from_quality(self, quality: Array) -> Array:
        return quality

    def threshold(self, scores: Scores) -> Reals:
        """What a kernel must exceed for a subset that might equal or beat these."""
        return self.slackened(self.quality(scores))

    def slackened(self, quality: Reals) -> Reals:
        """A threshold low enough that a kernel's rounding cannot lose a subset of this quality.

        On a tall table, useless features change a score by less than the widest slack, and all
        their subsets would need confirming. So well-conditioned data gets less.
        """
        slack = min(_WIDEST_SLACK, 1e-10 + 1e-12 * self.condition)
        root = np.sign(quality) * np.sqrt(np.abs(quality))
        lowered: Reals = root - slack * (1.0 + np.abs(root))
        return lowered * np.abs(lowered)


class Monotone(Statistic):
    """It never falls as a subset grows, and has no `bounding`: the superset tree serves it.

    Both methods run on the host, and give a value for each of (places, batch) padded columns.
    """

    @abstractmethod
    def drop_bounds(self, columns: Integers) -> Reals:
        """At least the quality of each set without that column; NaN for a singular set."""

    @abstractmethod
    def inflations(self, columns: Integers) -> Reals:
        """At most each column's variance inflation, but finite and large in a singular set."""
