"""The rule or equation of some features, fitted on all rows."""

from dataclasses import replace

import numpy as np

from ..data.classes import Classes
from ..data.logistic import fit_logistic
from ..data.outcome import Weights
from ..models.linear import LinearModel
from ..models.products import product_sums
from ..models.training import Numbers, Training, learn_profiles
from ..scheduling.problem import Problem
from ..strategies.averaging import Sums
from ..tables.encoding import features_of
from ..utils.arrays import Integers, Reals


def fit_weights(problem: Problem, features: list[int], shrinkage: float | None = None) -> Weights:
    """By the search's recipe; given a `shrinkage`, the plain linear fit.

    Beside a perfect separator, nothing else has weight.
    """
    separators = [feature for feature in features if feature in problem.separators]
    if separators or shrinkage is not None:
        return fit_some(problem, features, separators[:1] or features, shrinkage)
    outcome, dataset, settings = problem.outcome, problem.dataset, problem.prepared.settings
    columns = dataset.blocks.columns(features)
    if isinstance(outcome, Classes) and settings.boundary == "quadratic":
        weights = outcome.fit_quadratic(dataset, problem.pooled, columns, settings.pooling)
    elif isinstance(outcome, Classes) and settings.fit == "logistic":
        weights = fit_logistic(outcome, dataset, columns, settings.shrinkage)
    else:
        weights = fit_some(problem, features, features)
    # A factor of 0 is a verdict on the best subset, and leaves the others to be compared.
    factor = settings.calibration or 1.0
    intercepts = factor * weights.intercepts + (1 - factor) * outcome.baseline
    return weights._replace(coefficients=factor * weights.coefficients, intercepts=intercepts)


def fit_some(
    problem: Problem, features: list[int], weighted: list[int], shrinkage: float | None = None
) -> Weights:
    """The `features` that are not `weighted` get zeros."""
    dataset = problem.dataset
    shrinkage = problem.prepared.settings.shrinkage if shrinkage is None else shrinkage
    columns, own = dataset.blocks.columns(features), dataset.blocks.columns(weighted)
    _, fitted, intercepts, _ = problem.outcome.fit(dataset, problem.pooled, own, shrinkage)
    coefficients = np.zeros((len(fitted), len(columns)))
    coefficients[:, np.searchsorted(columns, own)] = fitted
    return Weights(columns, coefficients, intercepts)


def fit_averaged(problem: Problem, sums: Sums) -> tuple[Reals, list[int], Weights]:
    """Inclusion probabilities, the features that have any, and their weights."""
    dataset, statistic = problem.dataset, problem.criterion.statistic
    assert isinstance(problem.outcome, Classes)
    inclusion = np.zeros(dataset.n_features)
    inclusion[problem.kept] = np.minimum(sums.inclusions[:-1] / sums.weight, 1.0)
    for first, members in problem.menu.groups.items():
        inclusion[list(members)] = inclusion[first]
    features = problem.menu.weighted(np.flatnonzero(inclusion).tolist())
    used = np.flatnonzero(sums.inclusions[:-1]).tolist()
    in_table = np.concatenate(problem.menu.columns(dataset, [problem.kept[own] for own in used]))
    searched = statistic.dataset.blocks.columns(used)[np.argsort(in_table)]
    directions = (sums.directions / (sums.weight * statistic.moments.scales))[:, searched]
    columns = dataset.blocks.columns(features)
    weights = problem.outcome.from_directions(dataset, problem.pooled, columns, directions)
    return inclusion, features, weights


def neutral_values(problem: Problem, columns: Integers) -> Reals:
    """(outputs, columns): where a column speaks for no outcome, whatever its weight.

    That is half-way between the means of the two classes compared, or for a target the mean.
    """
    dataset, moments = problem.dataset, problem.pooled
    means = moments.scales[columns] * moments.means[:, columns]
    middles = (means[1:] + means[0]) / 2 if len(means) > 1 else means
    neutral: Reals = dataset.centres[columns] + dataset.scales[columns] * middles
    return neutral


def make_model(
    problem: Problem, features: list[int], weights: Weights, missing: str
) -> LinearModel:
    prepared, dataset, columns = problem.prepared, problem.dataset, weights.columns
    table, encoding = features_of(prepared.table, features), prepared.encoding.select(features)
    profiles = learn_profiles(table, encoding)
    medians = [own.quantiles[2] if isinstance(own, Numbers) else np.nan for own in profiles]
    neutral = neutral_values(problem, columns)
    plain, products = np.split(weights.coefficients, [len(columns)], axis=1)
    deviations = (plain * dataset.scales[columns]) @ dataset.values[columns]
    if weights.centres is not None:
        terms = dataset.centres[columns] + dataset.scales[columns] * dataset.values[columns].T
        deviations += product_sums(terms, weights.centres, products, neutral).T
    outcome = problem.outcome
    return outcome.model(
        indices=tuple(features),
        n_inputs=len(prepared.table.names),
        encoding=replace(encoding, fills=np.fmax(encoding.fills, medians)),
        missing=missing,
        codes=prepared.table.codes,
        coefficients=weights.coefficients,
        intercepts=weights.intercepts,
        centres=weights.centres,
        training=Training(
            n_rows=dataset.n_rows,
            profiles=profiles,
            baseline=outcome.priors if isinstance(outcome, Classes) else outcome.baseline,
            neutral=neutral,
            output_sds=deviations.std(axis=1),
            class_shares=np.bincount(outcome.strata) / dataset.n_rows,
        ),
    )
