"""A fitted discriminant rule."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..utils.arrays import Array, Reals
from ..utils.markup import Block, Grid, Paragraph
from .linear import LinearModel


def posteriors(log_odds: Reals) -> Reals:
    logs = np.insert(log_odds, 0, 0.0, axis=1)
    odds: Reals = np.exp(logs - logs.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def decision_scores(log_odds: Reals, costs: Reals) -> Reals:
    """(rows, classes): the class with the highest has the least expected cost."""
    scores: Reals = np.insert(log_odds, 0, 0.0, axis=1) + np.log(costs / costs[0])
    return scores


@dataclass(frozen=True, eq=False)
class Rule(LinearModel):
    """A fitted discriminant rule, which classifies new rows.

    It is the `rule` of a search's result, and what `load` returns for classes. It has one sum for
    each class but the first: the log-odds of that class against the first, priors included.
    """

    classes: tuple[Any, ...]
    """The class labels. Of two, the second is the positive one."""
    costs: Reals
    """The cost of misclassifying a row of each class."""

    @property
    def cut_offs(self) -> Reals:
        """The log-odds above which each later class is preferred to the first."""
        return np.log(self.costs[:1] / self.costs[1:])

    @property
    def baseline(self) -> Reals:
        """The prior log-odds of each later class against the first."""
        assert self.training is not None
        return np.log(self.training.baseline[1:] / self.training.baseline[:1])

    def log_odds(self, X: Any, extrapolate: bool = False) -> Reals:
        """Compute the posterior log-odds of each later class against the first.

        Args:
            X: New rows: a data frame with the `features`, or an array laid out as in training.
            extrapolate: Answer also for rows far outside the training range.

        Returns:
            An array of shape (rows, classes − 1). A row without an answer has NaN.
        """
        return self.outputs(X, extrapolate)

    def predict(self, X: Any, extrapolate: bool = False) -> Any:
        """Assign each row to the class of least expected cost.

        Args:
            X: New rows: a data frame with the `features`, or an array laid out as in training.
            extrapolate: Answer also for rows far outside the training range.

        Returns:
            One label for each row, or None where there is no answer.
        """
        return self._decide(self.outputs(X, extrapolate))

    def predict_proba(self, X: Any, extrapolate: bool = False) -> Reals:
        """Compute the posterior probabilities, on which the costs have no effect.

        Args:
            X: New rows: a data frame with the `features`, or an array laid out as in training.
            extrapolate: Answer also for rows far outside the training range.

        Returns:
            An array with a column for each of the `classes`. A row without an answer has NaN.
        """
        return posteriors(self.outputs(X, extrapolate))

    def _decide(self, log_odds: Reals) -> Any:
        undecided = np.isnan(log_odds).any(axis=1)
        codes = np.where(undecided, -1, decision_scores(log_odds, self.costs).argmax(axis=1))
        labels = [*self.classes, *[None] * int(undecided.any())]
        alike = len({type(label) for label in labels}) == 1
        return np.array(labels, dtype=None if alike else object)[codes]

    def answers(self, outputs: Reals) -> dict[str, Array]:
        chances = zip(self.classes, posteriors(outputs).T, strict=True)
        return {"predicted": self._decide(outputs)} | {f"p({label})": p for label, p in chances}

    def summary(self) -> Iterator[Block]:
        first, *others = self.classes
        text = self._how_to_apply()
        if len(others) == 1:
            text += (
                f"The sum is the log-odds of {others[0]}, the positive class: above the cut-off "
                f"{self.cut_offs[0]:.6g} choose {others[0]}, otherwise {first}."
            )
        else:
            text += (
                f"Each sum is that class's log-odds against {first}. Choose the class that is "
                f"furthest above its cut-off, or {first} if none is above."
            )
        yield Paragraph(text)
        terms = [
            ("(constant)", self.intercepts),
            *zip(self.terms, self.coefficients.T, strict=True),
        ]
        terms += [("(cut-off)", self.cut_offs)] * (len(others) > 1)
        # A few classes at a time, so that no number is cut short in a narrow terminal.
        for start in range(0, len(others), 3):
            own = slice(start, start + 3)
            rows = [
                [name, *(f"{weight:.10g}" for weight in weights[own])] for name, weights in terms
            ]
            yield Grid(["Term", *(f"Weight ({label})" for label in others[own])], rows, (1, 2, 3))

    def to_dict(self) -> dict[str, Any]:
        """The rule as plain JSON values."""
        classes = [own if isinstance(own, str | int | float) else str(own) for own in self.classes]
        return {"classes": classes, **super().to_dict(), "costs": self.costs.tolist()}
