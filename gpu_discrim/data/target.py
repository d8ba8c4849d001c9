"""A number as an outcome: least squares, and the squared error."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..models.equation import Equation
from ..options import Options
from ..tables.columns import StrayWordError
from ..tables.factors import as_column
from ..tables.labels import MAX_CLASSES
from ..tables.missing import MissingCodes, declare_codes
from ..tables.table import as_measurement
from ..utils.arrays import Array, Integers, Mask, Reals, on_host
from ..utils.wording import option_text
from .dataset import Dataset, standardise
from .moments import MAX_DENSE_COLUMNS, Moments, centred
from .outcome import Outcome, Weights
from .shrinkage import best_ridge

# Less unexplained variance than this is rounding error.
EXACT_FIT = 1e-12
_FEWEST_ROWS = 4


class Standardised(NamedTuple):
    values: Reals
    """With unit variance by the divisor N − 1, like the columns in `Moments`."""
    centre: float
    scale: float


@dataclass(frozen=True, eq=False)
class Target(Outcome):
    """A fit has one output. A column's covariance with the target is its contrast.

    Shrinkage scales that covariance as it does the columns' own, which gives ridge regression.
    """

    noun, fit_name = "a numeric target", "least squares"
    unused_options = (
        "classes",
        "positive",
        "priors",
        "costs",
        "average",
        "boundary",
        "pooling",
        "fit",
    )

    numbers: Reals
    """NaN for a row not to be used."""
    name: str

    @classmethod
    def read(cls, y: Any, n_rows: int, options: Options) -> tuple[Self, list[str]]:
        if options.shrinkage == 1:
            raise InputError(
                f"{option_text('shrinkage', 1)} leaves an equation no slope. Use less."
            )
        codes = declare_codes(options.missing_values, options.real_values)
        return cls.read_numbers(y, n_rows, codes)

    @classmethod
    def read_numbers(cls, y: Any, n_rows: int, codes: MissingCodes) -> tuple[Self, list[str]]:
        cells = as_column(y, n_rows, "y", "number")
        name = str(getattr(y, "name", None) or "y")
        try:
            numbers = as_measurement(cells, name, codes)
        except StrayWordError as error:
            raise InputError(
                f"{str(error).split('. ')[0]}. A target must hold numbers; for classes, use "
                f"search. Name a word for a missing value in {option_text('missing_values')}."
            ) from None
        n_missing = int(np.isnan(numbers).sum())
        return cls(numbers, name), [f"Dropped {n_missing:,} rows without a target."][:n_missing]

    @property
    def values(self) -> Reals:
        return self.numbers

    @property
    def strata(self) -> Integers:
        return -np.isnan(self.numbers).astype(np.int64)

    @cached_property
    def standardised(self) -> Standardised:
        values = self.numbers[None, :].copy()
        centres, scales, _ = standardise(values)
        if not values.any():
            raise InputError("The target is constant, so there is nothing to predict.")
        if not 1e-100 < scales[0] < 1e100:
            raise InputError("The target's squares are beyond a float's range. Change its units.")
        ratio = np.sqrt(values.size / (values.size - 1))
        return Standardised(values[0] / ratio, float(centres[0]), float(scales[0] * ratio))

    def responses(self) -> Reals:
        return self.standardised.values[None, :]

    def rows(self, chosen: Array) -> Self:
        return replace(self, numbers=self.numbers[chosen])

    def only(self, used: Mask) -> Self:
        return replace(self, numbers=np.where(used, self.numbers, np.nan))

    def shortage(self, rows: Array) -> str | None:
        return "The target" if np.isnan(self.numbers[rows]).all() else None

    def check_enough_rows(self) -> None:
        if (n_rows := np.count_nonzero(self.strata == 0)) < _FEWEST_ROWS:
            raise InputError(f"Too few rows: {n_rows} can be used, and {_FEWEST_ROWS} are needed.")

    def describe(self) -> tuple[str, str]:
        _, centre, scale = self.standardised
        facts = f"{len(self.numbers):,} rows, mean {centre:.4g}, SD {scale:.4g}"
        return "Target", f"{self.name} ({facts})"

    def moments(
        self,
        dataset: Dataset,
        rows: Mask | bool = True,
        shrinkage: float = 0.0,
        training: Moments | None = None,
    ) -> Moments:
        own, target = np.flatnonzero((self.strata == 0) & rows), self.standardised.values
        deviations, means = centred(dataset, [own])
        if training is not None:
            # Check rows deviate from the training rows' means, as their errors do.
            deviations += (means[0] - training.means[0] * training.scales)[:, None]
        freedom = len(own) - (training is None)
        moments = Moments(dataset, [own], deviations, means, freedom, shrinkage, training)
        moments.target = target[own] - target[(training or moments).rows].mean()
        moments.contrasts = (1 - shrinkage) * (moments.deviations @ moments.target / freedom)[
            None, :
        ]
        return moments

    def fit(
        self, dataset: Dataset, moments: Moments, columns: Integers, shrinkage: float
    ) -> Weights:
        if shrinkage:
            sides = (1 - shrinkage) / (1 - moments.shrinkage) * moments.contrasts[:, columns]
            slopes = moments.directions(columns, sides, shrinkage)
        else:
            # From the rows, which keeps twice the digits that the covariances would.
            # A column's noise is one more row, whose target is zero.
            noise = np.sqrt(moments.freedom * moments.noise[columns])
            rows = np.vstack([moments.deviations[columns].T, np.diag(noise)[noise > 0]])
            target = np.pad(moments.target, (0, len(rows) - moments.n_rows))
            slopes = np.linalg.lstsq(rows, target)[0][None, :]
        coefficients = slopes * self._units(dataset, moments, columns)
        intercepts = self.standardised.centre - coefficients @ dataset.centres[columns]
        return Weights(columns, coefficients, intercepts)

    def unexplained(self, dataset: Dataset, moments: Moments, weights: Weights) -> float:
        """1 − R², free of the rounding that the user's offsets would bring."""
        slopes = weights.coefficients[0] / self._units(dataset, moments, weights.columns)
        residuals = moments.target - slopes @ moments.deviations[weights.columns]
        return float(residuals @ residuals / (moments.target @ moments.target))

    def _units(self, dataset: Dataset, moments: Moments, columns: Integers) -> Reals:
        return self.standardised.scale / (moments.scales[columns] * dataset.scales[columns])

    def shrinkage_for_all(self, moments: Moments) -> float:
        return best_ridge(moments, np.arange(len(moments.variances) - 1))

    def shrinkage_for(self, moments: Moments, columns: Integers) -> float:
        return best_ridge(moments, columns)

    def exact_fit(self, dataset: Dataset, moments: Moments) -> list[int]:
        if moments.shrinkage:
            return []
        if moments.n_rows < dataset.n_rows:
            moments = self.moments(dataset)
        if dataset.n_columns > min(MAX_DENSE_COLUMNS, moments.freedom - 1):
            return []
        weights = np.linalg.lstsq(moments.covariance(), moments.differences[:-1])[0]
        is_exact = np.mean((weights @ moments.deviations[:-1] - moments.target) ** 2) < EXACT_FIT
        return dataset.blocks.owners((np.abs(weights) > 1e-7) & is_exact)

    def model(self, **linear: Any) -> Equation:
        return Equation(**linear, target=self.name)

    def guess(self) -> float:
        return self.standardised.centre

    def decide(self, outputs: Reals) -> Reals:
        return outputs[:, 0]

    def losses(self, predictions: Array) -> Reals:
        return np.asarray((predictions - self.numbers) ** 2)


def is_measurement(y: Any) -> bool:
    """Whether y holds numbers that take too many values to be classes."""
    try:
        cells = np.asarray(on_host(y))
        numbers = np.zeros(0) if cells.dtype.kind in "US" else cells.astype(np.float64)
    except (TypeError, ValueError):
        return False
    numbers = numbers[~np.isnan(numbers)]
    return len(np.unique(numbers)) > min(MAX_CLASSES, max(3, len(numbers) / 2))
