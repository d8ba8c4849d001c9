"""A fitted discriminant rule."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ..utils.arrays import Mask, Reals
from .linear import LinearModel
from .weights import decision_scores, posteriors


class Predictions(NamedTuple):
    classes: Any
    probabilities: Reals
    """(rows, classes)."""
    missing: Mask
    """(rows, features): the cells that were missing."""


@dataclass(frozen=True, eq=False)
class Rule(LinearModel):
    """Its outputs are the log-odds of each later class against the first.

    With two classes, the second is the positive one. A row without an answer gets the class None.
    """

    classes: tuple[Any, ...]
    costs: Reals
    """Of misclassifying a row of each class."""

    @property
    def cut_offs(self) -> Reals:
        """The log-odds above which each later class is preferred to the first."""
        return np.log(self.costs[:1] / self.costs[1:])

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
