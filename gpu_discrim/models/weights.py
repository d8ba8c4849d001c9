"""The linear discriminant of some of a dataset's columns, in the units of those columns."""

from typing import NamedTuple

import numpy as np

from ..scheduling.problem import Problem
from ..utils.arrays import Integers, Reals

# A perfect separator has no variance along some direction. It is given this much, which makes every
# training row's class all but certain.
_SEPARATOR_VARIANCE = 1e-4


class Weights(NamedTuple):
    """Log-odds of each later class against the first: `intercepts + coefficients @ x[columns]`."""

    columns: Integers
    coefficients: Reals
    intercepts: Reals

    def log_odds(self, encoded: Reals) -> Reals:
        return encoded[:, self.columns] @ self.coefficients.T + self.intercepts


def fit_weights(problem: Problem, features: list[int], shrinkage: float | None = None) -> Weights:
    """On all rows, with a shared covariance; by default shrunk as in the search."""
    dataset, moments = problem.dataset, problem.pooled
    shrinkage = problem.prepared.settings.shrinkage if shrinkage is None else shrinkage
    columns = dataset.columns(features)
    deviations = moments.deviations[columns] / np.sqrt(moments.freedom)
    gaps = (moments.means[1:, columns] - moments.means[0, columns]).T
    if separators := [feature for feature in features if feature in problem.separators]:
        own = np.isin(columns, dataset.columns(separators[:1]))
        deviations, gaps, shrinkage = (
            deviations * own[:, None],
            gaps * own[:, None],
            _SEPARATOR_VARIANCE,
        )
    if len(columns) > moments.n_rows and shrinkage > 0:
        # Woodbury's identity needs a matrix of rows by rows only.
        inner = (1 - shrinkage) * deviations.T @ deviations + shrinkage * np.eye(moments.n_rows)
        pulled = deviations @ np.linalg.solve(inner, deviations.T @ gaps)
        directions = (gaps - (1 - shrinkage) * pulled) / shrinkage
    else:
        covariance = (1 - shrinkage) * deviations @ deviations.T + shrinkage * np.eye(len(columns))
        directions = np.linalg.solve(covariance, gaps)
    return from_directions(problem, columns, directions.T / moments.scales[columns])


def from_directions(problem: Problem, columns: Integers, directions: Reals) -> Weights:
    """`directions` are (classes − 1, columns), on the scale of the dataset's values."""
    dataset, moments, priors = problem.dataset, problem.pooled, problem.prepared.priors
    means = (
        dataset.centres[columns]
        + dataset.scales[columns] * (moments.scales * moments.means)[:, columns]
    )
    coefficients = directions / dataset.scales[columns]
    offsets = np.sum(coefficients * (means[1:] + means[0]) / 2, axis=1)
    return Weights(columns, coefficients, np.log(priors[1:] / priors[0]) - offsets)


def posteriors(log_odds: Reals) -> Reals:
    logs = np.insert(log_odds, 0, 0.0, axis=1)
    odds: Reals = np.exp(logs - logs.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def decision_scores(log_odds: Reals, costs: Reals) -> Reals:
    """(rows, classes): the class with the highest has the least expected cost."""
    scores: Reals = np.insert(log_odds, 0, 0.0, axis=1) + np.log(costs / costs[0])
    return scores
