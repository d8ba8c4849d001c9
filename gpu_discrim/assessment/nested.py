"""`assess`: preparation, search and fit, all repeated inside each fold."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.classes import Classes
from ..data.menu import make_menu
from ..data.prepared import prepare
from ..data.replicates import independent_units
from ..data.sample import take_sample
from ..data.target import Target, is_measurement
from ..errors import InputError
from ..models.rule import Rule
from ..options import Options
from ..selection.checking import check_options
from ..selection.result import Selection
from ..strategies.run import Progress
from ..tables.names import Features
from ..utils.blas import single_threaded_blas
from ..utils.checks import check_probability, check_whole
from ..utils.wording import option_text
from .classes import SPECIFICITY, measure_classes, refuse_specificity
from .cross_validation import CrossValidation
from .evaluation import HeldOut, Origins
from .metrics import VARIANCE_INFLATION, Design
from .result import Assessed, Assessment, RegressionAssessment
from .stability import selection_frequency, stand_ins
from .target import measure_target
from .trials import Questions, Trial, mean_loss_by_size, pool, scale_of
from .worth import Judge

N_FOLDS = 10
MAX_PERMUTATIONS = 100_000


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
            `time_limit` are shared among the folds and the final search. If the folds take seconds,
            they run in other processes, up to `threads` at a time, with the same result.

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
    sample = take_sample(X, y, options, kind)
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
    validation = CrossValidation(sample, options, cv, permutations, progress)
    with single_threaded_blas():
        final = validation.search_all_rows()
        assert final.plan is not None
        problem, menu = final.plan.problem, final.plan.problem.menu
        trials = validation.trials(Questions(given, menu.owners(final.best.indices)))
        held_out = pool(trials, sample)
        p_value = validation.p_value(held_out)
    design = Design(held_out.rows, VARIANCE_INFLATION)
    if sample.groups is not None:
        rows, entries = np.unique(held_out.rows, return_inverse=True)
        units = independent_units(sample.groups[rows], sample.outcome.values[rows])
        design = Design(units[entries], VARIANCE_INFLATION, sample.groups[held_out.rows])
    origins = Origins.read(X, groups, sample.groups)
    judge = Judge(trials, sample.outcome, held_out, design)
    chosen = [trial.subset for trial in trials]
    notices = list(problem.notices)
    if sample.table.noise is not None:
        notices.append("The held-out rows were given the noise, so these figures include it.")
    if any(trial.stopped for trial in trials):
        notices.append("Some folds' searches reached their share of the time limit.")
    assessment: type[Assessed] = RegressionAssessment if regression else Assessment
    return assessment(
        **_measure(final, trials, held_out, design, origins, specificity),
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
        p_value=p_value,
        result=final,
        held_out=held_out,
        seconds=time.perf_counter() - started,
        notices=tuple(notices),
    )


def _measure(
    final: Selection,
    trials: list[Trial],
    held_out: HeldOut,
    design: Design,
    origins: Origins,
    specificity: float,
) -> dict[str, Any]:
    """The fields that depend on the kind of outcome."""
    guessing = np.concatenate([trial.guess_losses for trial in trials])
    full = float(np.concatenate([trial.full_losses for trial in trials]).mean())
    by_size = mean_loss_by_size(trials)
    if not isinstance(final.model, Rule):
        return measure_target(held_out, design, origins, guessing) | {
            "error_by_size": {size: loss**0.5 for size, loss in by_size.items()},
            "ridge_error": full**0.5,
        }
    scales, classes = [*(own.parts.scale for own in trials), scale_of(final)], final.model.classes
    return measure_classes(classes, held_out, design, origins, specificity, scales=scales) | {
        "error_by_size": by_size,
        "majority_error": float(guessing.mean()),
        "lda_error": full,
    }


def _listed(features: Features) -> list[int | str]:
    return list(features) if isinstance(features, tuple) else [features]  # type: ignore[list-item]
