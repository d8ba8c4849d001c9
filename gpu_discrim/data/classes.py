"""Classes as an outcome: Fisher's discriminant, and the count of errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..models.rule import Rule, decision_scores
from ..options import Options
from ..tables.labels import encode_labels
from ..tables.missing import declare_codes
from ..utils.arrays import Array, Integers, Mask, Reals
from ..utils.wording import list_text, option_text, suggestion
from .class_covariances import ClassCovariances
from .dataset import Dataset
from .moments import Moments, centred
from .outcome import Outcome, Weights
from .shrinkage import analytic_shrinkage, likeliest_shrinkage

# Keeps a fit on all features solvable when the analytic shrinkage is nil.
_LEAST_SHRINKAGE = 1e-6
# Of a column's deviation, in powers of ten: its square must stay a number.
_WIDEST_EXPONENT = 140


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """A fit's outputs are the log-odds of each later class against the first."""

    noun, fit_name = "classes", "Fisher's weights"

    codes: Integers
    classes: tuple[Any, ...]
    given_priors: Reals | None
    costs: Reals

    @classmethod
    def read(cls, y: Any, n_rows: int, options: Options) -> tuple[Self, list[str]]:
        codes, classes, notices = encode_labels(
            y,
            n_rows,
            options.classes,
            options.positive,
            declare_codes(options.missing_values, options.real_values),
        )
        priors = None if options.priors is None else per_class("priors", options.priors, classes)
        costs = per_class("costs", "equal" if options.costs is None else options.costs, classes)
        return cls(codes, classes, priors, costs), notices

    @property
    def values(self) -> Integers:
        return self.codes

    @property
    def strata(self) -> Integers:
        return self.codes

    @cached_property
    def class_sizes(self) -> list[int]:
        return self._counts(slice(None))

    @property
    def priors(self) -> Reals:
        weights = np.array(self.class_sizes) if self.given_priors is None else self.given_priors
        return np.asarray(weights / weights.sum())

    @property
    def stakes(self) -> list[float]:
        return [float(stake) for stake in self.priors * self.costs]

    def _counts(self, rows: Array) -> list[int]:
        counts = np.bincount(self.codes[rows] + 1, minlength=len(self.classes) + 1)
        return [int(count) for count in counts[1:]]

    def responses(self) -> Reals:
        return np.eye(len(self.classes))[:, self.codes]

    def rows(self, chosen: Array) -> Self:
        return replace(self, codes=self.codes[chosen])

    def only(self, used: Mask) -> Self:
        return replace(self, codes=np.where(used, self.codes, -1))

    def shortage(self, rows: Array) -> str | None:
        counts = self._counts(rows)
        return f"Class {self.classes[counts.index(0)]!r}" if 0 in counts else None

    def check_enough_rows(self) -> None:
        if lacking := self.shortage(slice(None)):
            raise InputError(f"{lacking} has no complete row left.")
        if (n_rows := sum(self.class_sizes)) < (needed := len(self.classes) + 2):
            raise InputError(
                f"Too few rows: {n_rows} for {len(self.classes)} classes. At least {needed} are "
                "needed to estimate a variance within classes. Is this the right label column?"
            )

    def describe(self) -> tuple[str, str]:
        sizes = zip(self.classes, self.class_sizes, strict=True)
        return "Classes", ", ".join(f"{label} ({size:,} rows)" for label, size in sizes)

    def moments(
        self,
        dataset: Dataset,
        rows: Mask | bool = True,
        shrinkage: float = 0.0,
        training: Moments | None = None,
    ) -> Moments:
        strata = [np.flatnonzero((self.codes == code) & rows) for code in range(len(self.classes))]
        freedom = sum(map(len, strata)) - len(strata)
        moments = Moments(dataset, strata, *centred(dataset, strata), freedom, shrinkage, training)
        means = moments.means
        moments.contrasts = means[:1] - means[1:2]
        if len(strata) > 2:
            # Helmert contrasts: each class against the mean of those before it.
            sizes = np.array(moments.stratum_sizes)[:, None]
            before = np.cumsum(sizes, axis=0)[:-1]
            earlier_means = np.cumsum(sizes * means, axis=0)[:-1] / before
            weights = sizes[1:] * before / ((sizes[1:] + before) * freedom)
            moments.contrasts = np.sqrt(weights) * (means[1:] - earlier_means)
        return moments

    def fit(
        self, dataset: Dataset, moments: Moments, columns: Integers, shrinkage: float
    ) -> Weights:
        gaps = moments.means[1:, columns] - moments.means[0, columns]
        directions = moments.directions(columns, gaps, shrinkage)
        return self.from_directions(dataset, moments, columns, directions / moments.scales[columns])

    def from_directions(
        self, dataset: Dataset, moments: Moments, columns: Integers, directions: Reals
    ) -> Weights:
        """`directions` are (classes − 1, columns), on the scale of the dataset's values."""
        scales, priors = dataset.scales[columns], self.priors
        means = dataset.centres[columns] + scales * (moments.scales * moments.means)[:, columns]
        coefficients = directions / scales
        offsets = np.sum(coefficients * (means[1:] + means[0]) / 2, axis=1)
        return Weights(columns, coefficients, np.log(priors[1:] / priors[0]) - offsets)

    def fit_quadratic(
        self, dataset: Dataset, moments: Moments, columns: Integers, pooling: float
    ) -> Weights:
        """Bayes' rule for normal classes, each with its covariance, shrunk as `moments` are."""
        covariances = ClassCovariances(moments, pooling, keeps_all=False)
        matrices = covariances.submatrices(columns[:, None])[..., 0]
        precisions, units = np.linalg.inv(matrices), (dataset.scales * moments.scales[:-1])[columns]
        # Round numbers, within a twentieth of a deviation of the mean.
        digits = 1 - np.floor(np.log10(dataset.scales[columns])).astype(int)
        centres = np.array(list(map(round, dataset.centres[columns].tolist(), digits.tolist())))
        means = moments.means[:, columns] + (dataset.centres[columns] - centres) / units
        slopes = np.linalg.solve(matrices, means[:, :, None])[:, :, 0]
        levels = (
            np.log(self.priors) - ((slopes * means).sum(1) + np.linalg.slogdet(matrices)[1]) / 2
        )
        first, second = np.triu_indices(len(columns))
        curvatures = -precisions[:, first, second] / np.where(first == second, 2, 1)
        if np.abs(np.log10(units)).max() > _WIDEST_EXPONENT:
            name = dataset.names[dataset.blocks.owners(columns[[abs(np.log(units)).argmax()]])[0]]
            raise InputError(f"The values of {name!r} are too extreme to square. Rescale them.")
        by_class = np.hstack([slopes / units, curvatures / (units[first] * units[second])])
        coefficients = by_class[1:] - by_class[0]
        intercepts = levels[1:] - levels[0] - coefficients[:, : len(columns)] @ centres
        return Weights(columns, coefficients, intercepts, centres)

    def shrinkage_for_all(self, moments: Moments) -> float:
        return max(analytic_shrinkage(moments), _LEAST_SHRINKAGE)

    def shrinkage_for(self, moments: Moments, columns: Integers) -> float:
        return likeliest_shrinkage(moments, columns)

    def model(self, **linear: Any) -> Rule:
        return Rule(**linear, classes=self.classes, costs=self.costs)

    def guess(self) -> int:
        return int(np.argmax(self.class_sizes))

    @property
    def baseline(self) -> Reals:
        return np.log(self.priors[1:] / self.priors[:1])

    def decide(self, outputs: Reals) -> Integers:
        return np.asarray(decision_scores(outputs, self.costs).argmax(axis=1))

    def losses(self, predictions: Array) -> Reals:
        return np.asarray(predictions != self.codes, dtype=np.float64)


def per_class(name: str, given: Any, classes: tuple[Any, ...]) -> Reals:
    """Positive numbers from 'equal', a mapping by class, or a sequence in the classes' order."""
    if isinstance(given, str) and given == "equal":
        return np.ones(len(classes))
    values = given
    if hasattr(given, "items"):
        names = list(map(str, classes))
        by_name = {names[classes.index(k)] if k in classes else str(k): v for k, v in given.items()}
        if unknown := [key for key in by_name if key not in names]:
            raise InputError(
                f"{option_text(name)}: there is no class {unknown[0]!r}. "
                f"{suggestion(unknown[0], names)}"
            )
        # A cost that is not named is the usual one; a prior has no such value.
        values = [by_name.get(label, 1.0 if name == "costs" else np.nan) for label in names]
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    if numbers.shape != (len(classes),) or not ((numbers > 0) & (numbers < 1e100)).all():
        raise InputError(
            f"{option_text(name)} must give one positive number for each class "
            f"({list_text(classes)}), not {given!r}."
        )
    return numbers
