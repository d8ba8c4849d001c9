"""The rule or equation of some features, fitted on all rows."""

import numpy as np

from ..data.outcome import Weights
from ..models.linear import LinearModel
from ..scheduling.problem import Problem
from ..tables.encoding import features_of, learn_encoding

# A perfect separator has no variance along some direction. It is given this much, which makes every
# training row's class all but certain.
_SEPARATOR_VARIANCE = 1e-4


def fit_weights(problem: Problem, features: list[int], shrinkage: float | None = None) -> Weights:
    """By default shrunk as in the search."""
    dataset, outcome = problem.dataset, problem.outcome
    columns = dataset.blocks.columns(features)
    if separators := [feature for feature in features if feature in problem.separators]:
        own = dataset.blocks.columns(separators[:1])
        _, alone, intercepts = outcome.fit(dataset, problem.pooled, own, _SEPARATOR_VARIANCE)
        return Weights(columns, alone @ (own[:, None] == columns), intercepts)
    shrinkage = problem.prepared.settings.shrinkage if shrinkage is None else shrinkage
    return outcome.fit(dataset, problem.pooled, columns, shrinkage)


def make_model(
    problem: Problem, features: list[int], weights: Weights, missing: str
) -> LinearModel:
    prepared = problem.prepared
    table, logged = features_of(prepared.table, features), prepared.encoding.logged[features]
    return problem.outcome.model(
        indices=tuple(features),
        n_inputs=len(prepared.table.names),
        encoding=learn_encoding(table, logged, to_fill=np.ones(len(features), dtype=bool)),
        missing=missing,
        coefficients=weights.coefficients,
        intercepts=weights.intercepts,
    )
