"""A fitted rule that reads new tables as the training table was read."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Mask, Reals
from ..data.preparation import (
    Preparation,
    features_of,
    learn_preparation,
    refuse_cells,
    refuse_unloggable,
)
from ..data.table import as_known_table
from ..problem import Problem
from .weights import Weights, decision_scores, posteriors


class Predictions(NamedTuple):
    classes: Any
    probabilities: Reals
    """(rows, classes)."""
    missing: Mask
    """(rows, features): the cells that were missing."""


@dataclass(frozen=True, eq=False)
class Rule:
    """Log-odds of each later class against the first: `intercepts + coefficients @ terms`.

    With two classes, the second is the positive one. Methods take a data frame that has `features`,
    or an array laid out as X was.
    """

    classes: tuple[Any, ...]
    indices: tuple[int, ...]
    """The features' positions in X."""
    preparation: Preparation
    missing: str
    """'fill', 'drop' or 'error'. Under 'drop', an incomplete row gets NaN and the class None."""
    coefficients: Reals
    """(classes − 1, terms)."""
    intercepts: Reals
    costs: Reals
    """Of misclassifying a row of each class."""

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.preparation.names)

    @property
    def terms(self) -> tuple[str, ...]:
        """What the coefficients multiply: a feature, its logarithm, or 1 if it has some level."""
        return self.preparation.terms

    @property
    def categorical(self) -> list[str]:
        return [self.features[position] for position in self.preparation.levels]

    @property
    def cut_offs(self) -> Reals:
        """The log-odds above which each later class is preferred to the first."""
        return np.log(self.costs[:1] / self.costs[1:])

    def _evaluate(self, X: Any) -> tuple[Reals, Mask]:
        table = as_known_table(X, self.features, self.indices, self.categorical)
        missing = np.isnan(table.numbers)
        if self.missing == "error":
            refuse_cells(
                table, missing, "a missing value", "This model was trained to refuse them."
            )
        refuse_unloggable(table, self.preparation.logged)
        # One layout, so that the same numbers always round in the same way.
        encoded = np.ascontiguousarray(self.preparation.encode(table))
        odds = (
            np.einsum("rt,ct->rc", encoded, np.ascontiguousarray(self.coefficients))
            + self.intercepts
        )
        if self.missing == "drop":
            odds[missing.any(axis=1)] = np.nan
        return odds, missing

    def log_odds(self, X: Any) -> Reals:
        """(rows, classes − 1)."""
        return self._evaluate(X)[0]

    def apply(self, X: Any) -> Predictions:
        odds, missing = self._evaluate(X)
        undecided = np.isnan(odds).any(axis=1)
        codes = np.where(undecided, -1, decision_scores(odds, self.costs).argmax(axis=1))
        labels = [*self.classes, *[None] * int(undecided.any())]
        alike = len({type(label) for label in labels}) == 1
        return Predictions(
            np.array(labels, dtype=None if alike else object)[codes], posteriors(odds), missing
        )

    def predict(self, X: Any) -> Any:
        """Each row's class of least expected cost."""
        return self.apply(X).classes

    def predict_proba(self, X: Any) -> Reals:
        return self.apply(X).probabilities

    def save(self, path: str | PathLike[str]) -> None:
        """Write plain JSON that `gpu_discrim.load` and `gpu-discrim predict` read."""
        from .saving import save

        save(self, path)


def make_rule(problem: Problem, features: list[int], weights: Weights, missing: str) -> Rule:
    prepared = problem.prepared
    table, logged = features_of(prepared.table, features), prepared.preparation.logged[features]
    return Rule(
        classes=problem.dataset.classes,
        indices=tuple(features),
        preparation=learn_preparation(table, logged, to_fill=np.ones(len(features), dtype=bool)),
        missing=missing,
        coefficients=weights.coefficients,
        intercepts=weights.intercepts,
        costs=prepared.costs,
    )
