"""A linear function of some features, which reads new tables as the training table was read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..scheduling.problem import Problem
from ..tables.encoding import (
    Encoding,
    features_of,
    learn_encoding,
    refuse_cells,
    refuse_unloggable,
)
from ..tables.table import as_known_table, refuse_other_width
from ..utils.arrays import Mask, Reals
from .weights import Weights


@dataclass(frozen=True, eq=False)
class LinearModel:
    """`intercepts + coefficients @ terms`.

    Methods take a data frame that has `features`, or an array laid out as X was.
    """

    indices: tuple[int, ...]
    """The features' positions in X."""
    n_inputs: int
    """The columns of X."""
    encoding: Encoding
    missing: str
    """'fill', 'drop' or 'error'. Under 'drop', an incomplete row gets no answer."""
    coefficients: Reals
    """(outputs, terms)."""
    intercepts: Reals

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.encoding.names)

    @property
    def terms(self) -> tuple[str, ...]:
        """What the coefficients multiply: a feature, its logarithm, or 1 if it has some level."""
        return self.encoding.terms

    @property
    def categorical(self) -> list[str]:
        return [self.features[position] for position in self.encoding.levels]

    def _evaluate(self, X: Any) -> tuple[Reals, Mask]:
        refuse_other_width(X, self.n_inputs)
        table = as_known_table(X, self.features, self.indices, self.categorical)
        missing = np.isnan(table.numbers)
        if self.missing == "error":
            refuse_cells(
                table, missing, "a missing value", "This model was trained to refuse them."
            )
        refuse_unloggable(table, self.encoding.logged)
        # One layout, so that the same numbers always round in the same way.
        encoded = np.ascontiguousarray(self.encoding.encode(table))
        sums = (
            np.einsum("rt,ct->rc", encoded, np.ascontiguousarray(self.coefficients))
            + self.intercepts
        )
        if self.missing == "drop":
            sums[missing.any(axis=1)] = np.nan
        return sums, missing


class Equation(LinearModel):
    """A regression, with one output."""

    def predict(self, X: Any) -> Reals:
        return self._evaluate(X)[0][:, 0]


def linear_parts(
    problem: Problem, features: list[int], weights: Weights, missing: str
) -> dict[str, Any]:
    """The fields of a `LinearModel`."""
    prepared = problem.prepared
    table, logged = features_of(prepared.table, features), prepared.encoding.logged[features]
    return {
        "indices": tuple(features),
        "n_inputs": len(prepared.table.names),
        "encoding": learn_encoding(table, logged, to_fill=np.ones(len(features), dtype=bool)),
        "missing": missing,
        "coefficients": weights.coefficients,
        "intercepts": weights.intercepts,
    }
