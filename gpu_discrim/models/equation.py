"""A fitted regression equation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..utils.arrays import Array, Reals
from ..utils.markup import Block, Grid, Paragraph
from .linear import LinearModel


@dataclass(frozen=True, eq=False)
class Equation(LinearModel):
    """A fitted regression equation, which predicts a number for new rows.

    It is the `equation` of a regression's result, and what `load` returns for a numeric target.
    It has one sum, which is the prediction.
    """

    target: str
    """The name of what it predicts."""

    @property
    def baseline(self) -> Reals:
        """The mean of the target in training, as an array of one number."""
        assert self.training is not None
        return self.training.baseline

    def predict(self, X: Any, extrapolate: bool = False) -> Reals:
        """Predict the target.

        Args:
            X: New rows: a data frame with the `features`, or an array laid out as in training.
            extrapolate: Answer also for rows far outside the training range.

        Returns:
            One number for each row, or NaN where there is no answer.
        """
        return self.outputs(X, extrapolate)[:, 0]

    def answers(self, outputs: Reals) -> dict[str, Array]:
        return {"predicted": outputs[:, 0]}

    def summary(self) -> Iterator[Block]:
        yield Paragraph(f"{self._how_to_apply()}The sum predicts {self.target}.")
        terms = zip(
            ("(constant)", *self.terms), (*self.intercepts, *self.coefficients[0]), strict=True
        )
        yield Grid(["Term", "Weight"], [[name, f"{weight:.10g}"] for name, weight in terms], (1,))

    def to_dict(self) -> dict[str, Any]:
        """The equation as plain JSON values."""
        return {"target": self.target, **super().to_dict()}
