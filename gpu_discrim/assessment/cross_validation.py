"""The searches of an assessment: on all rows, in each fold, and on shuffled outcomes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..data.outcome import Outcome
from ..data.sample import Sample
from ..errors import BackendError, InputError
from ..options import Options
from ..selection.result import Selection
from ..selection.searching import plan_sample, run
from ..strategies.run import Progress
from .evaluation import HeldOut
from .folds import Fold, dealt_folds, given_folds, shuffled_rows
from .metrics import balancing_weights
from .processes import Found, Job, run_jobs
from .trials import Questions, Trial, pool, try_result

_MOST_SHUFFLES = 1000


class CrossValidation:
    def __init__(
        self,
        sample: Sample,
        options: Options,
        cv: Any,
        permutations: int,
        progress: Callable[[Progress], None] | None,
    ) -> None:
        self._sample, self._cv, self._progress = sample, cv, progress
        self._given = given_folds(cv, sample.outcome.strata, sample.groups)
        self._seed, self._permutations = options.random_state, permutations
        self._folds = self._folds_for(sample.outcome)
        if fault := _fault(self._folds, sample.outcome):
            raise InputError(
                f"{fault}. It needs rows in at least two folds, and so in at least two groups."
            )
        n_searches = len(self._folds) + 1
        self._options = replace(
            options,
            effort=options.effort / n_searches,
            time_limit=options.time_limit and options.time_limit / n_searches,
        )
        self._done, self._total = 0, n_searches + permutations * len(self._folds)

    def search_all_rows(self) -> Selection:
        self._advance(0)
        result = _search(self._sample, self._options)
        self._advance(1)
        return result

    def trials(self, questions: Questions) -> list[Trial]:
        jobs = [
            partial(_try_fold, self._sample, number, fold, questions)
            for number, fold in enumerate(self._folds, start=1)
        ]
        return self._run(jobs, len(jobs), searches_in_each=1)

    def p_value(self, held_out: HeldOut) -> float | None:
        if not self._permutations:
            return None
        generator = np.random.default_rng([self._seed, 1])
        shuffles = (self._shuffled(generator) for _ in range(self._permutations))
        jobs = (partial(_loss_in_folds, *shuffle) for shuffle in shuffles)
        chance = self._run(jobs, self._permutations, len(self._folds))
        loss = _balanced_loss(held_out, self._sample.outcome)
        return (1 + sum(other <= loss * (1 + 1e-12) for other in chance)) / (1 + len(chance))

    def _run(self, jobs: Iterable[Job[Found]], n_jobs: int, searches_in_each: int) -> list[Found]:
        results = []
        for found in run_jobs(jobs, n_jobs, self._options, self._sample.table.numbers.nbytes):
            results.append(found)
            self._advance(searches_in_each)
        return results

    def _advance(self, n_searches: int) -> None:
        self._done += n_searches
        if self._progress is not None and self._done < self._total:
            self._progress(Progress("cross-validation", self._done, self._total))

    def _folds_for(self, outcome: Outcome) -> list[Fold]:
        if self._given is not None:
            return self._given
        return dealt_folds(outcome.strata, self._sample.groups, self._cv, self._seed)

    def _shuffled(self, generator: np.random.Generator) -> tuple[Sample, list[Fold]]:
        """Given folds may lack a class after a shuffle. Drawing again keeps the test exact, since
        the real labels met the same condition."""
        sample = self._sample
        for _ in range(_MOST_SHUFFLES):
            outcome = sample.outcome.rows(shuffled_rows(sample.outcome, sample.groups, generator))
            if not _fault(folds := self._folds_for(outcome), outcome):
                return sample._replace(outcome=outcome), folds
        raise InputError("Shuffled labels keep leaving a class out of some fold. Use other folds.")


def _try_fold(
    sample: Sample, number: int, fold: Fold, questions: Questions | None, options: Options
) -> Trial:
    is_training = np.isin(np.arange(len(sample.table.numbers)), fold.training)
    try:
        training = sample._replace(outcome=sample.outcome.only(is_training))
        training.outcome.check_enough_rows()
        result = _search(training, options)
        alone = _tuned_baseline(result, training, questions, options) if questions else None
    except InputError as error:
        raise InputError(f"In fold {number}, without its test rows: {error}") from error
    trial = try_result(result, sample, fold.test, questions)
    if alone is None:
        return trial
    outputs = try_result(alone, sample, fold.test, None).outputs
    return trial._replace(parts=trial.parts._replace(baseline=outputs))


def _tuned_baseline(
    panel: Selection, training: Sample, questions: Questions, options: Options
) -> Selection | None:
    """A shrinkage and a factor that suit the panel would handicap the baseline."""
    assert panel.plan is not None
    given = panel.plan.problem.menu.members(questions.baseline)
    if not given or panel.plan.tuning is None or set(given) == set(panel.best.indices):
        return None
    others = sorted(set(range(len(training.table.names))) - set(given))
    options = replace(options, include=given, min_size=1, max_size=None, size=None)
    return _search(training._replace(unused=others), options)


def _loss_in_folds(sample: Sample, folds: list[Fold], options: Options) -> float:
    trials = [_try_fold(sample, at, fold, None, options) for at, fold in enumerate(folds, start=1)]
    return _balanced_loss(pool(trials, sample), sample.outcome)


def _balanced_loss(held_out: HeldOut, outcome: Outcome) -> float:
    """The mean of the classes' errors, or the mean squared error."""
    truth = outcome.rows(held_out.rows)
    losses = truth.losses(held_out.predicted)
    return float(np.average(losses, weights=balancing_weights(truth.strata)))


def _search(sample: Sample, options: Options) -> Selection:
    result = run(plan_sample(sample, options))
    if result.stopped == "interrupt":
        raise KeyboardInterrupt
    if result.stopped == "cluster_lost":
        raise BackendError("The Dask cluster closed or was left without workers. Start it again.")
    return result


def _fault(folds: list[Fold], outcome: Outcome) -> str | None:
    tested = np.concatenate([np.arange(0), *(fold.test for fold in folds)])
    if lacking := outcome.shortage(tested):
        return f"{lacking} is never held out"
    lacking = next(filter(None, (outcome.shortage(fold.training) for fold in folds)), None)
    return lacking and f"{lacking} is missing from a fold's training rows"
