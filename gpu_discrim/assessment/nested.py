"""`assess`: preparation, search and fit, all repeated inside each fold."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.classes import Classes
from ..data.menu import make_menu
from ..data.outcome import Outcome
from ..data.prepared import prepare
from ..data.replicates import independent_units
from ..data.sample import Sample, take_sample
from ..data.target import Target, is_measurement
from ..errors import BackendError, InputError
from ..options import Options
from ..selection.checking import check_options
from ..selection.result import Selection
from ..selection.searching import plan_sample, run
from ..strategies.run import Progress
from ..tables.names import Features
from ..utils.blas import single_threaded_blas
from ..utils.checks import check_probability, check_whole
from ..utils.wording import option_text
from .classes import SPECIFICITY, refuse_specificity
from .evaluation import Origins
from .folds import Fold, dealt_folds, given_folds, shuffled_rows
from .metrics import VARIANCE_INFLATION, Design
from .result import Assessed, Assessment, RegressionAssessment
from .stability import selection_frequency, stand_ins
from .trials import Questions, Trial, pool, try_result
from .worth import Judge

N_FOLDS = 10
MAX_PERMUTATIONS = 100_000
_ASSESSMENTS: dict[type[Outcome], type[Assessed]] = {
    Classes: Assessment,
    Target: RegressionAssessment,
}


def assess(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    regression: bool | None = None,
    cv: Any = N_FOLDS,
    permutations: int = 0,
    baseline: Features | None = None,
    specificity: float = SPECIFICITY,
    progress: Callable[[Progress], None] | None = None,
    **search_options: Any,
) -> Any:
    """Estimate the error on new rows of the model that `search` or `regress` would give.

    The best of many scores is optimistic. So everything (filling, encoding, tuning, selection and
    fit) is repeated in each fold of a cross-validation, and judged on the rows left out.

    Args:
        X: An array or data frame, with one row for each sample.
        y: Each row's class, or the number to predict.
        groups: Each row's subject or site. A group is never on both sides of a split. By default
            groups come from an identifier that repeats, and from exact copies. `False` takes every
            row as independent.
        regression: Whether `y` is a number to predict. By default it is if it holds numbers that
            are too varied to be classes.
        cv: A number of stratified folds, a scikit-learn splitter, or pairs of training and test row
            positions.
        permutations: How often to repeat everything on a shuffled `y`, for a p-value.
        baseline: Features, such as age and sex, that every subset includes. The result tells what
            the others add to them.
        specificity: With two classes, the specificity at which to report the sensitivity and its
            cut-off.
        progress: Called with a `Progress` that counts the searches done.
        **search_options: Those of `search` or `regress`, except `checkpoint`. `effort` and
            `time_limit` are shared among the folds and the final search.

    Returns:
        An `Assessment` for classes, or a `RegressionAssessment` for a number.

    Raises:
        InputError: The data or the options cannot be used.
    """
    started = time.perf_counter()
    options = Options(groups=groups, **search_options)
    listed = () if baseline is None else baseline
    given = Options(include=listed, feature_groups=options.feature_groups).include
    options = replace(options, include=[*_listed(options.include), *_listed(given)])
    if regression is None:
        regression = options.classes is None and options.positive is None and is_measurement(y)
    kind = Target if regression else Classes
    check_options(options, kind)
    options.refuse(["checkpoint"], "on assess, which runs many short searches")
    check_whole("permutations", permutations, 0, MAX_PERMUTATIONS)
    check_probability("specificity", specificity)
    sample, assessment = take_sample(X, y, options, kind), _ASSESSMENTS[kind]
    if not (isinstance(sample.outcome, Classes) and len(sample.outcome.classes) == 2):
        refuse_specificity(specificity, "unless there are two classes")
    names = sample.table.names
    included, given = names.find(options.include), names.find(given)
    if options.feature_groups:
        owners = make_menu(prepare(sample, options), options).owners
        included, given = owners(included), owners(given)
    if given and options.max_size is not None and options.max_size <= len(included):
        raise InputError(
            f"{option_text('max_size', options.max_size)} leaves no room beside the "
            f"{len(included)} baseline and included features. Sizes count them too."
        )
    validation = _CrossValidation(sample, options, cv, permutations, progress)
    with single_threaded_blas():
        final = validation.search(sample)
        assert final.plan is not None
        problem, menu = final.plan.problem, final.plan.problem.menu
        questions = Questions(given, menu.owners(final.best.indices))
        trials = validation.trials(sample, validation.folds, questions)
        chance = [
            assessment.tested_error(pool(validation.trials(own, folds, compare=None), own))
            for own, folds in (validation.shuffled() for _ in range(permutations))
        ]
    held_out = pool(trials, sample)
    design = Design(held_out.rows, VARIANCE_INFLATION)
    if sample.groups is not None:
        rows, entries = np.unique(held_out.rows, return_inverse=True)
        units = independent_units(sample.groups[rows], sample.outcome.values[rows])
        design = Design(units[entries], VARIANCE_INFLATION, sample.groups[held_out.rows])
    origins = Origins.read(X, groups, sample.groups)
    judge = Judge(trials, sample.outcome, held_out, design)
    chosen, error = [trial.subset for trial in trials], assessment.tested_error(held_out)
    n_as_good = sum(other <= error * (1 + 1e-12) for other in chance)
    notices = list(problem.notices)
    if sample.table.noise is not None:
        notices.append("The held-out rows were given the noise, so these figures include it.")
    if any(trial.stopped for trial in trials):
        notices.append("Some folds' searches reached their share of the time limit.")
    return assessment(
        **assessment.measure(final, trials, held_out, design, origins, specificity),
        baseline=judge.baseline(tuple(menu.names[at] for at in given)) if given else None,
        members=judge.members(final),
        included=tuple(menu.names[at] for at in included),
        model=final.model,
        design=design,
        origins=origins,
        selection_frequency=selection_frequency(menu, chosen),
        stand_ins=stand_ins(menu, problem.dataset, chosen),
        fold_sizes=tuple(map(len, chosen)),
        n_permutations=permutations,
        p_value=(1 + n_as_good) / (1 + permutations) if permutations else None,
        result=final,
        held_out=held_out,
        seconds=time.perf_counter() - started,
        notices=tuple(notices),
    )


def _listed(features: Features) -> list[int | str]:
    return list(features) if isinstance(features, tuple) else [features]  # type: ignore[list-item]


class _CrossValidation:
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
        self._seed = options.random_state
        self._generator = np.random.default_rng([self._seed, 1])
        self.folds = self._folds_for(sample.outcome)
        if fault := _fault(self.folds, sample.outcome):
            raise InputError(
                f"{fault}. It needs rows in at least two folds, and so in at least two groups."
            )
        n_searches = len(self.folds) + 1
        self._options = replace(
            options,
            effort=options.effort / n_searches,
            time_limit=options.time_limit and options.time_limit / n_searches,
        )
        self._done, self._total = 0, n_searches + permutations * len(self.folds)

    def _folds_for(self, outcome: Outcome) -> list[Fold]:
        if self._given is not None:
            return self._given
        return dealt_folds(outcome.strata, self._sample.groups, self._cv, self._seed)

    def search(self, sample: Sample) -> Selection:
        if self._progress is not None:
            self._progress(Progress("cross-validation", self._done, self._total))
        self._done += 1
        return _finished(sample, self._options)

    def trials(self, sample: Sample, folds: list[Fold], compare: Questions | None) -> list[Trial]:
        trials, rows = [], np.arange(len(sample.table.numbers))
        for number, fold in enumerate(folds, start=1):
            try:
                training = sample.outcome.only(np.isin(rows, fold.training))
                training.check_enough_rows()
                result = self.search(sample._replace(outcome=training))
                alone = self._tuned_baseline(result, sample._replace(outcome=training), compare)
            except InputError as error:
                raise InputError(f"In fold {number}, without its test rows: {error}") from error
            trial = try_result(result, sample, fold.test, compare)
            if alone is not None:
                outputs = try_result(alone, sample, fold.test, None).outputs
                trial = trial._replace(parts=trial.parts._replace(baseline=outputs))
            trials.append(trial)
        return trials

    def _tuned_baseline(
        self, panel: Selection, training: Sample, compare: Questions | None
    ) -> Selection | None:
        """A shrinkage and a factor that suit the panel would handicap the baseline."""
        assert panel.plan is not None
        given = panel.plan.problem.menu.members(compare.baseline) if compare else []
        if not given or panel.plan.tuning is None or set(given) == set(panel.best.indices):
            return None
        others = sorted(set(range(len(training.table.names))) - set(given))
        options = replace(self._options, include=given, min_size=1, max_size=None, size=None)
        return _finished(training._replace(unused=others), options)

    def shuffled(self) -> tuple[Sample, list[Fold]]:
        """Given folds may lack a class after a shuffle. Drawing again keeps the test exact, since
        the real labels met the same condition."""
        sample = self._sample
        for _ in range(1000):
            sources = shuffled_rows(sample.outcome, sample.groups, self._generator)
            outcome = sample.outcome.rows(sources)
            if not _fault(folds := self._folds_for(outcome), outcome):
                return sample._replace(outcome=outcome), folds
        raise InputError("Shuffled labels keep leaving a class out of some fold. Use other folds.")


def _finished(sample: Sample, options: Options) -> Selection:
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
