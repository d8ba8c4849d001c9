"""One fold's search, tried on the rows that it has not seen."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ..data.outcome import Weights
from ..data.sample import Sample
from ..models.linear import blank_empty_rows, quadratic_sums, weighted_sums
from ..models.rule import Rule
from ..selection.fitting import fit_some, fit_weights, neutral_values
from ..selection.result import Selection
from ..tables.encoding import features_with_gaps
from ..tables.noise import noisy_rows
from ..utils.arrays import Integers, Reals
from .classes import Scale
from .evaluation import HeldOut


class Questions(NamedTuple):
    """Which smaller models to try beside a fold's own. Features go by their places in the menu."""

    baseline: list[int]
    members: list[int]


class Parts(NamedTuple):
    """Their outputs for the test rows."""

    panel: Reals
    """Of the fold's best subset, even where its model is an average."""
    without: dict[int, Reals]
    baseline: Reals
    scale: Scale


class Trial(NamedTuple):
    rows: Integers
    subset: tuple[int, ...]
    outputs: Reals
    guess_losses: Reals
    """Each row's, under the prediction that uses no feature."""
    full_losses: Reals
    """Under a shrunk fit to all features."""
    loss_by_size: dict[int, float]
    """Summed over the rows."""
    stopped: bool
    parts: Parts


def try_result(
    result: Selection, sample: Sample, test: Integers, questions: Questions | None
) -> Trial:
    """Only with `questions` are smaller models, the other sizes and all features tried too."""
    assert result.plan is not None
    problem, model, menu = result.plan.problem, result.model, result.plan.problem.menu
    table = noisy_rows(sample.table, test, result.plan.options.random_state)
    truth = sample.outcome.rows(test)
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

    @cache
    def refitted(*features: int) -> Reals:
        """The sizes' leaders, the baseline and the panel less a member often coincide."""
        if features:
            return apply(list(features), fit_weights(problem, list(features)))
        unweighted = menu.weighted(result.best.indices)
        return apply(unweighted, fit_some(problem, unweighted, weighted=[]))

    def losses(outputs: Reals) -> Reals:
        return truth.losses(truth.decide(outputs))

    columns = problem.dataset.blocks.columns(model.indices)
    weights = Weights(columns, model.coefficients, model.intercepts, model.centres)
    outputs = apply(list(model.indices), weights)
    by_size, full, parts = {}, np.zeros(0), Parts(outputs, {}, outputs, Scale(0.0, 1.0))
    if questions:
        for size, (leader, *_) in result.by_size.items():
            by_size[size] = float(losses(refitted(*menu.weighted(leader.indices))).sum())
        every = sorted({*menu.weighted(menu.members(problem.kept)), *problem.separators})
        shrinkage = problem.outcome.shrinkage_for_all(problem.pooled)
        full = losses(apply(every, fit_weights(problem, every, shrinkage)))
        parts = _try_parts(result, outputs, refitted, questions)
    guessing = truth.losses(problem.outcome.guess())
    subset = tuple(menu.owners(result.best.indices))
    return Trial(test, subset, outputs, guessing, full, by_size, bool(result.stopped), parts)


def _try_parts(
    result: Selection, outputs: Reals, refitted: Callable[..., Reals], questions: Questions
) -> Parts:
    assert result.plan is not None
    menu = result.plan.problem.menu
    panel = menu.owners(result.best.indices)

    def of(chosen: list[int]) -> Reals:
        return refitted(*menu.weighted(menu.members(chosen)))

    without = {
        member: of([feature for feature in panel if feature != member])
        for member in questions.members
        if member in panel and result.model.coefficients.any()
    }
    return Parts(
        of(panel) if result.plan.options.average else outputs,
        without,
        of(questions.baseline) if questions.baseline else outputs,
        scale_of(result),
    )


def scale_of(result: Selection) -> Scale:
    assert result.plan is not None
    prepared = result.plan.problem.prepared
    if not (isinstance(result.model, Rule) and len(result.model.classes) == 2):
        return Scale(0.0, 1.0)
    scores = result.model.evaluate(prepared.table)[0][prepared.outcome.strata == 0, 0]
    # The mean of equal numbers may differ from them by rounding.
    offsets = scores - scores[0]
    return Scale(float(scores[0] + offsets.mean()), float(offsets.std()))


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
