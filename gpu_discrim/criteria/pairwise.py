"""The errors that the pairs of classes would have if they were normal, as −ln of their sum."""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np

from ..data.class_covariances import ClassCovariances
from ..data.classes import Classes
from ..data.dataset import Dataset
from ..data.outcome import Outcome
from ..data.prepared import Settings
from ..errors import InputError
from ..kernels.array_machine import ArrayArithmetic
from ..kernels.class_pairs import Bhattacharyya, ClassPairs, PairDistances
from ..kernels.machine import Values
from ..kernels.normal_tail import FINE, ROUGH, scaled_tail
from ..utils.arrays import Array, Integers, Mask, Reals, ordered_sum, taken
from ..utils.wording import option_text
from .in_sample import Mahalanobis
from .pair_errors import PairErrors
from .pair_ridge_form import PairRidgeForm
from .solves import MAX_INFLATION, Solution, solve
from .statistic import ROOM, Monotone, Scales, Scores, Statistic

# With more classes, a kernel takes over five seconds to compile.
_MOST_COMPILED_LINEAR, _MOST_COMPILED_QUADRATIC = 24, 8
# Each class's eigenvalues would cost more than a tighter slack saves.
_MOST_DECOMPOSED = 256
# Of a distance, for each column and each unit of variance inflation.
_ROUNDING = 1e-14
# Makes a singular covariance solvable, and leaves its inflation far above the limit.
_RIDGE = 1e-11


class Pairwise(Mahalanobis):
    """For two classes and a linear boundary: a function of D², with its kernels and bounds."""

    many_classes = True
    options = ("priors", "costs", "boundary", "pooling")
    null_value = math.log(2)

    @classmethod
    def form_for(cls, outcome: Outcome, settings: Settings) -> type[Statistic]:
        assert isinstance(outcome, Classes)
        if settings.boundary == "quadratic":
            return Quadratic
        return cls if len(outcome.classes) == 2 else Linear

    def from_quality(self, quality: Array) -> Array:
        return quality / 8 - self.xp.log(scaled_tail(ArrayArithmetic(self.xp), quality))

    def quality(self, scores: Scores) -> Array:
        """Newton's method, in D/2."""
        xp, slope = self.xp, math.sqrt(2 / math.pi)
        values = xp.clip(scores.values, min=self.null_value, max=1e100)
        half = xp.sqrt(2 * (values - self.null_value) + slope**2) - slope
        for degree in (4, 4, ROUGH, FINE):
            tail = scaled_tail(ArrayArithmetic(xp), 4 * half * half, degree)
            excess = half * half / 2 - xp.log(tail) - values
            half = xp.abs(half - excess * tail * math.sqrt(2 * math.pi))
        return 4 * half * half


class SeveralDistances(Monotone):
    """The quality is the score less that of no feature."""

    recurrence: ClassPairs

    def __init__(self, dataset: Dataset, outcome: Outcome, settings: Settings) -> None:
        assert isinstance(outcome, Classes)
        super().__init__(dataset, outcome, settings)
        self.n_classes = len(outcome.classes)
        self.errors = PairErrors(outcome.stakes)
        self.null_value = -math.log((self.n_classes - 1) / 2)

    @abstractmethod
    def _solved(self, columns: Array) -> tuple[Array, Solution]:
        """(places, batch) columns -> (pairs, batch) squared distances."""

    @abstractmethod
    def _matrices(self, columns: Array) -> Array:
        """(places, batch) columns -> (any number, places, places, batch) covariances."""

    @abstractmethod
    def _dropped(self, columns: Integers) -> tuple[Reals, Reals]:
        """(pairs, places, batch) squared distances without each column, and the largest variance
        inflation of each set."""

    def drop_bounds(self, columns: Integers) -> Reals:
        squares, inflation = self._dropped(columns)
        rounding = _ROUNDING * len(columns) * inflation * (1 + squares.max(axis=(0, 1)))
        return np.asarray(self.errors.quality_from_above(squares + rounding))

    def inflations(self, columns: Integers) -> Reals:
        matrices = np.moveaxis(self._matrices(columns), 3, 0) + _RIDGE * np.eye(len(columns))
        return np.asarray(np.linalg.diagonal(np.linalg.inv(matrices)).max(axis=1).T)

    def solve(self, columns: Array) -> Scores:
        values = self.from_quality(self.errors.quality(self._solved(columns)[0]))
        return Scores(values, self.xp.zeros_like(values))

    def node_quality(self, node: Values) -> Array:
        return self.errors.quality_from_above(self.xp.stack(node))

    def scales(self, whitening: Reals) -> Scales:
        return Scales(ROOM * self._solved(np.arange(self.dataset.n_columns)[:, None])[0][:, 0])

    def kernel_arguments(self) -> dict[str, Array]:
        return {"log_weights": self.errors.log_weights}

    @property
    def has_exact_moves(self) -> bool:
        return True

    def quality(self, scores: Scores) -> Array:
        return scores.values - self.null_value

    def from_quality(self, quality: Array) -> Array:
        return quality + self.null_value


class Linear(SeveralDistances):
    has_ridge_form = True

    def __init__(self, dataset: Dataset, outcome: Outcome, settings: Settings) -> None:
        super().__init__(dataset, outcome, settings)
        self.recurrence = PairDistances(self.n_classes)
        self.can_walk = self.n_classes <= _MOST_COMPILED_LINEAR
        self.offsets: Array = self.moments.means - self.moments.means[0]

    @property
    def condition(self) -> float:
        # The gap of two near classes is a difference of their offsets from the first.
        return self.moments.condition + float(np.abs(self.offsets).max())

    def ridge_form(self, diagonal: Reals) -> PairRidgeForm:
        return PairRidgeForm(self.errors, self.moments, self.dataset.blocks, diagonal)

    def features(self, columns: Array) -> tuple[Array, ...]:
        offsets = self.xp.unstack(taken(self.xp, self.offsets, columns, axis=1))
        return self.moments.variances[columns], *offsets[1:]

    def _matrices(self, columns: Array) -> Array:
        return self.moments.submatrices(columns)[None, ...]

    def _solved(self, columns: Array) -> tuple[Array, Solution]:
        xp = self.xp
        sides = xp.permute_dims(taken(xp, self.offsets, columns, axis=1), (1, 0, 2))
        solution = solve(xp, self.moments.submatrices(columns), sides)
        return sum(self.errors.gaps(means) ** 2 for means in xp.unstack(solution.sides)), solution

    def _dropped(self, columns: Integers) -> tuple[Reals, Reals]:
        squares, solution = self._solved(columns)
        weights, precisions = _weights(solution)
        return squares[:, None] - self.errors.gaps(weights) ** 2 / precisions, solution.inflation


class Quadratic(SeveralDistances):
    def __init__(self, dataset: Dataset, outcome: Outcome, settings: Settings) -> None:
        assert isinstance(outcome, Classes)
        super().__init__(dataset, outcome, settings)
        self.pooling, sizes = settings.pooling, outcome.class_sizes
        if min(sizes) < 2 and not self.pooling:
            raise InputError(
                f"Class {outcome.classes[sizes.index(1)]!r} has one row, and so no covariance of "
                f"its own. Borrow the pooled one with {option_text('pooling', 0.5)}, or use "
                f"{option_text('boundary', 'linear')}."
            )
        self.recurrence = Bhattacharyya(self.n_classes)
        self.can_walk = self.n_classes <= _MOST_COMPILED_QUADRATIC
        self.covariances = ClassCovariances(self.moments, self.pooling)
        self.gaps: Array = self.errors.gaps(self.moments.means)

    @property
    def rank_of_rows(self) -> int:
        if self.pooling or self.moments.shrinkage:
            return super().rank_of_rows
        return min(self.moments.stratum_sizes) - 1

    @cached_property
    def condition(self) -> float:
        own, pooled = self.covariances, self.moments
        smallest = max(self.pooling / pooled.condition, pooled.shrinkage * own.variances.min())
        smallest = max(smallest, float(pooled.noise[:-1].min()))
        if own.dense is not None and own.dense.shape[1] <= _MOST_DECOMPOSED:
            matrices = own.submatrices(np.arange(self.dataset.n_columns)[:, None])[..., 0]
            smallest = np.linalg.eigvalsh(matrices).min()
        return float(own.variances.max() / smallest) if smallest > 0 else np.inf

    def _with_means(self, by_class: Array) -> Array:
        """(classes, ...) -> the same, and then each pair's mean."""
        first, second = self.errors.ends(by_class)
        return self.xp.concat([by_class, (first + second) / 2])

    def features(self, columns: Array) -> tuple[Array, ...]:
        xp = self.xp
        variances = self._with_means(taken(xp, self.covariances.variances, columns, axis=1))
        return *xp.unstack(variances), *xp.unstack(taken(xp, self.gaps, columns, axis=1))

    def pairs(self, rows: Array, columns: Array | None = None) -> tuple[Array, ...]:
        return tuple(self.xp.unstack(self._with_means(self.covariances.block(rows, columns))))

    def covariances_of_all(self) -> Reals:
        columns = np.arange(self.dataset.n_columns)[:, None]
        return np.asarray(self._with_means(self._matrices(columns))[..., 0])

    def doubtful_columns(self) -> Mask:
        return np.asarray(self.covariances.variances[:, :-1].min(axis=0) < 2 / MAX_INFLATION)

    def why_rank(self) -> str:
        if self.rank_of_rows == super().rank_of_rows:
            return super().why_rank()
        return (
            f"the smallest class has {self.rank_of_rows + 1} rows for a covariance of its own. "
            f"{option_text('pooling', 0.5)} lets it borrow from the others."
        )

    def why_unscorable(self) -> str:
        return (
            "a quadratic boundary needs each value or level to vary within every class. "
            f"{option_text('pooling', 0.5)} lets a class borrow from the others."
        )

    def _matrices(self, columns: Array) -> Array:
        return self.covariances.submatrices(columns)

    def _solved(self, columns: Array) -> tuple[Array, Solution]:
        xp, (size, batch), n_classes = self.xp, columns.shape, self.n_classes
        matrices = self._with_means(self._matrices(columns))
        sides = xp.concat(
            [xp.zeros((n_classes, size, batch)), taken(xp, self.gaps, columns, axis=1)]
        )
        solution = solve(
            xp,
            xp.reshape(xp.permute_dims(matrices, (1, 2, 0, 3)), (size, size, -1)),
            xp.reshape(xp.permute_dims(sides, (1, 0, 2)), (size, 1, -1)),
        )
        diagonal = xp.take(
            xp.reshape(solution.whitening, (size * size, -1)), xp.arange(size) * (size + 1), axis=0
        )
        # A class's own shift is zero, or NaN where its covariance is singular.
        shifts = xp.reshape(solution.distance(), (-1, batch))
        logs = xp.reshape(-2 * ordered_sum(xp.log(diagonal)), (-1, batch))
        return self._distances(shifts, logs), solution

    def _distances(self, shifts: Array, logs: Array) -> Array:
        """From each matrix's δᵀC⁻¹δ and ln det C."""
        own = self._with_means((logs + shifts)[: self.n_classes, ...])
        return (shifts + 4 * (logs - own))[self.n_classes :, ...]

    def _dropped(self, columns: Integers) -> tuple[Reals, Reals]:
        (squares, solution), (size, batch) = self._solved(columns), columns.shape
        weights, precisions = (
            own.reshape(size, -1, batch).swapaxes(0, 1) for own in _weights(solution)
        )
        changes = self._distances(-(weights**2) / precisions, np.log(precisions))
        return squares[:, None] + changes, solution.inflation.reshape(-1, batch).max(axis=0)


def _weights(solution: Solution) -> tuple[Reals, Reals]:
    """S⁻¹ times the sides, (sides, places, batch), and the diagonal of S⁻¹."""
    whitening = solution.whitening
    return np.einsum("ijb,isb->sjb", whitening, solution.sides), np.einsum(
        "ijb,ijb->jb", whitening, whitening
    )
