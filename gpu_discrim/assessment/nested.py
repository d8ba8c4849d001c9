"""`assess`: preparation, search and fit, all repeated inside each fold."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..data.sample import Sample, take_sample
from ..data.shrinkage import analytic_shrinkage
from ..errors import InputError
from ..models.weights import Weights, decision_scores, fit_weights
from ..options import Options
from ..selection.result import SearchResult
from ..selection.searching import plan_sample, run
from ..strategies.run import Progress
from ..tables.encoding import learn_encoding
from ..tables.labels import encode_groups
from ..utils.arrays import Integers, Reals
from ..utils.blas import single_threaded_blas
from ..utils.checks import check_whole
from .folds import Fold, dealt_folds, given_folds, shuffled
from .metrics import balancing_weights, mean_auc, weighted_error
from .result import Assessment, HeldOut
from .stability import selection_frequency, stand_ins

N_FOLDS = 10
MAX_PERMUTATIONS = 100_000
# Keeps the comparison on all features solvable when the analytic shrinkage is nil.
_LEAST_SHRINKAGE = 1e-6


class _Trial(NamedTuple):
    """One fold's outcome on its test rows."""

    subset: tuple[int, ...]
    log_odds: Reals
    predicted: Integers
    by_size: dict[int, Integers]
    by_lda: Integers | None
    majority: int
    stopped: bool


def assess(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    cv: Any = N_FOLDS,
    permutations: int = 0,
    progress: Callable[[Progress], None] | None = None,
    **search_options: Any,
) -> Assessment:
    """Estimate the error on new rows of what `search` would give with the same options.

    Args:
        groups: A label for each row. A group is never on both sides of any split.
        cv: A number of stratified folds, a scikit-learn splitter, or (training, test) rows.
        permutations: How often to repeat everything on shuffled labels, for a p-value.
        progress: Called with a `Progress` before each search.
        search_options: `effort` and `time_limit` are shared among the folds and the final search.
    """
    started = time.perf_counter()
    options = Options(groups=groups, **search_options)
    if options.checkpoint is not None:
        raise InputError("assess runs many short searches, and keeps no checkpoint.")
    check_whole("permutations", permutations, 0, MAX_PERMUTATIONS)
    sample = take_sample(X, y, options)
    codes, classes, _ = sample.labels
    group_codes = None if groups is None else encode_groups(groups, len(codes), codes >= 0)
    given = given_folds(cv, codes, group_codes)

    def folds_for(labels: Integers) -> list[Fold]:
        return (
            dealt_folds(labels, group_codes, cv, options.random_state) if given is None else given
        )

    folds = folds_for(codes)
    _check_folds(folds, codes, classes)
    n_searches = len(folds) + 1
    options = replace(
        options,
        effort=options.effort / n_searches,
        time_limit=options.time_limit and options.time_limit / n_searches,
    )
    done, total = 0, n_searches + permutations * len(folds)

    def search(labels: Integers, rows: Integers | None = None) -> SearchResult:
        nonlocal done
        if progress is not None:
            progress(Progress("cross-validation", done, total))
        done += 1
        return _search(sample, options, labels, rows)

    def trials_for(labels: Integers, own: list[Fold], compare: bool) -> list[_Trial]:
        trials = []
        for number, fold in enumerate(own, start=1):
            try:
                result = search(labels, fold.training)
            except InputError as error:
                raise InputError(f"In fold {number}, without its test rows: {error}") from error
            trials.append(_try(result, sample, fold.test, compare))
        return trials

    with single_threaded_blas():
        final = search(codes)
        trials = trials_for(codes, folds, compare=True)
        generator, chance = np.random.default_rng([options.random_state, 1]), []
        for _ in range(permutations):
            labels, own = _usable_shuffle(codes, group_codes, generator, folds_for, classes)
            held_out = _pool(own, labels, trials_for(labels, own, compare=False))
            chance.append(_balanced_error(held_out, held_out.rows)[0])
    held_out = _pool(folds, codes, trials)
    units = held_out.rows if group_codes is None else group_codes[held_out.rows]
    return _summarise(final, trials, held_out, units, chance, time.perf_counter() - started)


def _check_folds(folds: list[Fold], codes: Integers, classes: tuple[Any, ...]) -> None:
    tested = np.concatenate([np.zeros(0, dtype=np.int64), *(fold.test for fold in folds)])
    for rows in (tested, *(fold.training for fold in folds)):
        counts = np.bincount(codes[rows], minlength=len(classes))
        if counts.min() == 0:
            fault = (
                "is never held out" if rows is tested else "is missing from a fold's training rows"
            )
            raise InputError(
                f"Class {classes[counts.argmin()]!r} {fault}. Each class needs rows in at least "
                "two folds, and so in at least two groups."
            )


def _usable_shuffle(
    codes: Integers,
    groups: Integers | None,
    generator: np.random.Generator,
    folds_for: Callable[[Integers], list[Fold]],
    classes: tuple[Any, ...],
) -> tuple[Integers, list[Fold]]:
    """Given folds may lack a class after a shuffle. Drawing again keeps the test exact, since the
    real labels met the same condition."""
    for _ in range(1000):
        labels = shuffled(codes, groups, generator)
        folds = folds_for(labels)
        with suppress(InputError):
            _check_folds(folds, labels, classes)
            return labels, folds
    raise InputError("Shuffled labels keep leaving a class out of some fold. Use other folds.")


def _search(
    sample: Sample, options: Options, labels: Integers, rows: Integers | None
) -> SearchResult:
    """Rows outside the training set lose their label, so nothing is learnt from them."""
    if rows is not None:
        labels = np.where(np.isin(np.arange(len(labels)), rows), labels, -1)
    result = run(plan_sample(sample._replace(labels=sample.labels._replace(codes=labels)), options))
    if result.stopped == "interrupt":
        raise KeyboardInterrupt
    return result


def _try(result: SearchResult, sample: Sample, test: Integers, compare: bool) -> _Trial:
    assert result.plan is not None
    problem, rule = result.plan.problem, result.rule
    dataset, prepared = problem.dataset, problem.prepared
    table = sample.table.rows(test)
    encoding = prepared.encoding
    if (to_fill := np.isnan(table.numbers.sum(axis=0))).any():
        encoding = learn_encoding(prepared.table, encoding.logged, to_fill)
    encoded = encoding.encode(table, unseen_is_missing=True)

    def decide(weights: Weights) -> Integers:
        return np.asarray(decision_scores(weights.log_odds(encoded), prepared.costs).argmax(axis=1))

    own = Weights(dataset.columns(rule.indices), rule.coefficients, rule.intercepts)
    by_size, by_lda = {}, None
    if compare:
        for size, (leader, *_) in result.by_size.items():
            by_size[size] = decide(fit_weights(problem, list(leader.indices)))
        shrinkage = max(analytic_shrinkage(problem.pooled), _LEAST_SHRINKAGE)
        by_lda = decide(fit_weights(problem, sorted(problem.kept + problem.separators), shrinkage))
    majority = int(np.argmax(dataset.class_sizes))
    subset, stopped = result.best.indices, result.stopped is not None
    return _Trial(subset, own.log_odds(encoded), decide(own), by_size, by_lda, majority, stopped)


def _pool(folds: list[Fold], labels: Integers, trials: list[_Trial]) -> HeldOut:
    rows = np.concatenate([fold.test for fold in folds])
    predicted = np.concatenate([trial.predicted for trial in trials])
    return HeldOut(
        rows, labels[rows], predicted, np.concatenate([trial.log_odds for trial in trials])
    )


def _balanced_error(held_out: HeldOut, units: Integers) -> tuple[float, tuple[float, float]]:
    wrong = held_out.predicted != held_out.labels
    return weighted_error(wrong, balancing_weights(held_out.labels), units)


def _summarise(
    final: SearchResult,
    trials: list[_Trial],
    held_out: HeldOut,
    units: Integers,
    chance: list[float],
    seconds: float,
) -> Assessment:
    assert final.plan is not None
    dataset, labels = final.plan.problem.dataset, held_out.labels
    wrong = held_out.predicted != labels

    def error_of(predictions: list[Any]) -> float:
        return float(np.mean(np.concatenate(predictions) != labels))

    error, interval = weighted_error(wrong, np.ones(len(wrong)), units)
    balanced, balanced_interval = _balanced_error(held_out, units)
    beats_guessing = balanced_interval[1] < 1 - 1 / len(dataset.classes)
    sizes = sorted(set.intersection(*(set(trial.by_size) for trial in trials)))
    chosen = [trial.subset for trial in trials]
    n_as_good = sum(other <= balanced + 1e-12 for other in chance)
    notices = list(final.plan.problem.notices)
    if any(trial.stopped for trial in trials):
        notices.append("Some folds' searches reached their share of the time limit.")
    return Assessment(
        error=error,
        interval=interval,
        balanced_error=balanced,
        balanced_interval=balanced_interval,
        class_errors={
            own: float(wrong[labels == code].mean()) for code, own in enumerate(dataset.classes)
        },
        auc=mean_auc(held_out.log_odds, labels),
        error_by_size={size: error_of([trial.by_size[size] for trial in trials]) for size in sizes},
        majority_error=error_of(
            [np.full(len(trial.predicted), trial.majority) for trial in trials]
        ),
        lda_error=error_of([trial.by_lda for trial in trials]),
        beats_guessing=beats_guessing,
        selection_frequency=selection_frequency(dataset, chosen),
        stand_ins=stand_ins(dataset, chosen),
        fold_sizes=tuple(map(len, chosen)),
        n_permutations=len(chance),
        p_value=(1 + n_as_good) / (1 + len(chance)) if chance else None,
        result=final,
        held_out=held_out,
        seconds=seconds,
        notices=tuple(notices),
    )
