"""Studies simulated from a pilot, and the true errors of the rules that they select."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist

import numpy as np

from ..assessment.processes import run_jobs
from ..data.classes import Classes
from ..errors import InputError
from ..options import Options
from ..scheduling.problem import Problem
from ..selection.searching import plan_for, run
from ..utils.arrays import Integers, Reals
from ..utils.wording import list_text, option_text
from .posterior import Truth, plausible_truths

_cdf = NormalDist().cdf


@dataclass(frozen=True, eq=False)
class _Spread:
    """A covariance within classes: `factors.T @ factors`, plus `unique` on the diagonal."""

    factors: Reals
    unique: float

    def times(self, vector: Reals) -> Reals:
        product: Reals = (self.factors @ vector) @ self.factors + self.unique * vector
        return product

    def rows(self, count: int, generator: np.random.Generator) -> Reals:
        rows = generator.standard_normal((count, self.factors.shape[1]))
        rows *= self.unique**0.5
        rows += generator.standard_normal((count, len(self.factors))) @ self.factors
        return rows

    def error(self, weights: Reals, constant: float, difference: Reals) -> float:
        """Of a linear rule, between normal classes whose means are 0 and `difference`."""
        if not (sd := math.sqrt(weights @ self.times(weights))):
            return 0.5
        return (_cdf(constant / sd) + _cdf(-(constant + float(weights @ difference)) / sd)) / 2


class Pilot:
    def __init__(self, problem: Problem, options: Options) -> None:
        dataset = problem.dataset
        if problem.separators:
            names = list_text(dataset.names[at] for at in problem.separators)
            raise InputError(
                f"{names} alone separates the pilot's classes, which leaves nothing to plan. If it "
                f"gives the label away, name it in {option_text('exclude')}."
            )
        kept = dataset.blocks.columns(problem.kept)
        self.columns, self.labels = dataset.values[kept], problem.outcome.strata
        means = np.array([self.columns[:, self.labels == code].mean(axis=1) for code in (0, 1)])
        factors = self.columns.T - means[self.labels]
        self._within = np.linalg.norm(factors, axis=0)
        factors /= self._within
        if len(factors) > len(kept):
            factors = np.linalg.qr(factors, mode="r")
        shrinkage = problem.outcome.shrinkage_for_all(problem.pooled)
        self._spread = _Spread(math.sqrt(1 - shrinkage) * factors, shrinkage)
        included = dataset.blocks.columns(dataset.names.find(options.include))
        # What concerns the pilot's cells has been done to its columns.
        cells = ("exclude", "missing", "missing_values", "real_values", "classes", "positive")
        self._options = replace(
            options,
            **{name: getattr(Options, name) for name in cells},
            include=np.searchsorted(kept, included).tolist(),
            groups=False,
            log=False,
            priors="equal",
            top=1,
        )

    def simulate(self, sizes: list[int], n_studies: int) -> Iterator[list[float]]:
        """For each study: the true error of its rule at each size, then the least possible."""
        generator = np.random.default_rng([self._options.random_state, 2])
        truths = plausible_truths(self.columns, self.labels, n_studies, generator)
        # Every first so many rows have the pilot's class shares.
        labels = np.diff(np.floor(np.arange(sizes[-1] + 1) * self.labels.mean() + 0.5)).astype(int)
        studies = (
            partial(_errors, *self._draw(truth, labels, generator), labels, sizes, self._spread)
            for truth in truths
        )
        options = replace(self._options, effort=self._options.effort / (n_studies * len(sizes)))
        found = run_jobs(studies, n_studies, options, 8 * len(labels) * len(self.columns))
        for truth, errors in zip(truths, found, strict=True):
            yield [*errors, _cdf(-math.sqrt(truth.squared_distance) / 2)]

    def _draw(
        self, truth: Truth, labels: Integers, generator: np.random.Generator
    ) -> tuple[Reals, Reals]:
        """The true difference of the class means, and a study's rows."""
        weights = np.zeros(len(self.columns))
        weights[truth.columns] = truth.weights * self._within[truth.columns]
        difference = self._spread.times(weights)
        difference *= math.sqrt(truth.squared_distance / (weights @ difference or 1.0))
        rows = self._spread.rows(len(labels), generator)
        rows[labels == 1] += difference
        return difference, rows


def _errors(
    difference: Reals,
    rows: Reals,
    labels: Integers,
    sizes: list[int],
    spread: _Spread,
    options: Options,
) -> list[float]:
    errors = []
    for size in sizes:
        result = run(plan_for(Classes, rows[:size], labels[:size], options))
        if result.stopped:
            raise KeyboardInterrupt
        weights = np.zeros(len(difference))
        weights[list(result.model.indices)] = result.model.coefficients[0]
        errors.append(spread.error(weights, float(result.model.intercepts[0]), difference))
    return errors
