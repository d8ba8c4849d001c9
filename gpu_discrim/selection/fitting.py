"""The rule or equation of some features, fitted on all rows."""

import numpy as np

from ..data.outcome import Weights
from ..models.linear import LinearModel
from ..scheduling.problem import Problem
from ..tables.encoding import features_of, learn_encoding


def fit_weights(problem: Problem, features: list[int], shrinkage: float | None = None) -> Weights:
    """By default shrunk as in the search. Beside a perfect separator, nothing else has weight."""
    separators = [feature for feature in features if feature in problem.separators]
    return fit_some(problem, features, separators[:1] or features, shrinkage)


def fit_some(
    problem: Problem, features: list[int], weighted: list[int], shrinkage: float | None = None
) -> Weights:
    """The `features` that are not `weighted` get zeros."""
    dataset = problem.dataset
    shrinkage = problem.prepared.settings.shrinkage if shrinkage is None else shrinkage
    columns, own = dataset.blocks.columns(features), dataset.blocks.columns(weighted)
    _, fitted, intercepts = problem.outcome.fit(dataset, problem.pooled, own, shrinkage)
    coefficients = np.zeros((len(fitted), len(columns)))
    coefficients[:, np.searchsorted(columns, own)] = fitted
    return Weights(columns, coefficients, intercepts)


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
