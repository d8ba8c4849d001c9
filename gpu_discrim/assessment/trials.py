"""One fold's search, tried on the rows that it has not seen."""

from typing import NamedTuple

import numpy as np

from ..data.outcome import Weights
from ..data.sample import Sample
from ..models.linear import blank_empty_rows, quadratic_sums, weighted_sums
from ..selection.fitting import fit_weights, neutral_values
from ..selection.result import Selection
from ..tables.encoding import features_with_gaps
from ..utils.arrays import Array, Integers, Reals


class Trial(NamedTuple):
    rows: Integers
    subset: tuple[int, ...]
    outputs: Reals
    guess_losses: Reals
    """Of the prediction that uses no feature, as are the next two of other fits: one a row."""
    full_losses: Reals
    loss_by_size: dict[int, float]
    """Summed over the rows."""
    stopped: bool


class HeldOut(NamedTuple):
    """One entry for each time that a row was left out."""

    rows: Integers
    """Positions in X."""
    labels: Array
    """Positions in the classes, or the target's values; so are `predicted`."""
    predicted: Array
    log_odds: Reals
    """(entries, classes − 1), against the first class. In regression, the predictions again."""
    folds: Integers


def try_result(result: Selection, sample: Sample, test: Integers, compare: bool) -> Trial:
    """Only with `compare` are the other sizes and all features tried too."""
    assert result.plan is not None
    problem, model = result.plan.problem, result.model
    table, truth = sample.table.rows(test), sample.outcome.rows(test)
    prepared = problem.prepared
    encoding = prepared.encoding.with_medians(prepared.table, features_with_gaps(table))
    encoded, missing = encoding.encode(table, unseen_is_unknown=True), np.isnan(table.numbers)

    def apply(features: list[int], weights: Weights) -> Reals:
        """As a model of these features would."""
        terms = encoded[:, weights.columns]
        blank_empty_rows(terms, missing[:, features], encoding.select(features))
        neutral = neutral_values(problem, weights.columns)
        parts = terms, weights.coefficients, weights.intercepts, neutral
        if weights.centres is None:
            return weighted_sums(*parts)
        return quadratic_sums(*parts, weights.centres, problem.outcome.baseline)

    def losses(features: list[int], shrinkage: float | None = None) -> Reals:
        outputs = apply(features, fit_weights(problem, features, shrinkage))
        return truth.losses(truth.decide(outputs))

    by_size, full = {}, np.zeros(0)
    if compare:
        for size, (leader, *_) in result.by_size.items():
            by_size[size] = float(losses(list(leader.indices)).sum())
        shrinkage = problem.outcome.shrinkage_for_all(problem.pooled)
        full = losses(sorted(problem.kept + problem.separators), shrinkage)
    columns = problem.dataset.blocks.columns(model.indices)
    weights = Weights(columns, model.coefficients, model.intercepts, model.centres)
    outputs = apply(list(model.indices), weights)
    guessing = truth.losses(problem.outcome.guess())
    return Trial(test, result.best.indices, outputs, guessing, full, by_size, bool(result.stopped))


def pool(trials: list[Trial], sample: Sample) -> HeldOut:
    rows = np.concatenate([trial.rows for trial in trials])
    outputs = np.concatenate([trial.outputs for trial in trials])
    folds = np.repeat(np.arange(len(trials)), [len(trial.rows) for trial in trials])
    predicted = sample.outcome.decide(outputs)
    return HeldOut(rows, sample.outcome.values[rows], predicted, outputs, folds)


def mean_loss_by_size(trials: list[Trial]) -> dict[int, float]:
    """For the sizes that every fold has."""
    sizes = sorted(set.intersection(*(set(trial.loss_by_size) for trial in trials)))
    n_rows = sum(len(trial.rows) for trial in trials)
    return {size: sum(trial.loss_by_size[size] for trial in trials) / n_rows for size in sizes}
