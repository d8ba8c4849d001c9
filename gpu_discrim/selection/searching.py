"""`search` and `regress`, and their two halves `plan` and `run`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

from ..data.classes import Classes
from ..data.outcome import Outcome
from ..data.prepared import Prepared, Settings, prepare
from ..data.sample import Sample, take_sample
from ..data.target import Target
from ..errors import InputError
from ..options import Options
from ..scheduling.checkpoint import Checkpoint, identify
from ..scheduling.cluster import ClusterLostError
from ..scheduling.leaderboard import Leaderboard
from ..scheduling.plan import Plan, make_plan
from ..scheduling.problem import pose
from ..scheduling.state import State
from ..strategies import STRATEGIES
from ..strategies.averaging import average_subsets
from ..strategies.beam import find_quick_answer
from ..strategies.run import Progress, Run, TimeLimitError
from ..tables.names import Features
from ..utils.blas import single_threaded_blas
from .checking import check_options
from .conclusion import Ending, conclude
from .result import RegressionResult, SearchResult, Selection
from .tuning.tuner import settle

_DECIDE_THE_RESULT = (
    "criterion",
    "strategy",
    "top",
    "effort",
    "gamma",
    "size",
    "random_state",
)


def search(
    X: Any,
    y: Any,
    *,
    criterion: str = Options.criterion,
    strategy: str = Options.strategy,
    min_size: int = Options.min_size,
    max_size: int | None = None,
    size: int | None = None,
    top: int = Options.top,
    include: Features = (),
    exclude: Features = (),
    feature_groups: Any = None,
    feature_costs: Any = None,
    budget: float | None = None,
    min_spacing: float | None = None,
    check: Any = None,
    groups: Any = None,
    missing: str = Options.missing,
    missing_values: Any = (),
    real_values: Any = (),
    log: bool | Features | None = None,
    priors: Any = None,
    costs: Any = None,
    gamma: float | str | None = None,
    average: bool = False,
    classes: Sequence[Any] | None = None,
    positive: Any = None,
    backend: str = Options.backend,
    threads: int | None = None,
    devices: Sequence[int] | None = None,
    client: Any = None,
    effort: float = Options.effort,
    shrinkage: float | str | None = None,
    boundary: str = Options.boundary,
    pooling: float | None = None,
    fit: str | None = None,
    calibration: float | None = None,
    noise: Any = None,
    memory_limit: int | str | None = None,
    time_limit: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    random_state: int = Options.random_state,
    progress: Callable[[Progress], None] | None = None,
) -> SearchResult:
    """Find the subsets of X's columns that best discriminate the classes in y.

    By default, cross-validation first chooses how many features to keep and how to fit them. The
    search then finds the best subset of that size on all rows, and says whether it is proven.

    Args:
        X: An array or data frame, one row for each sample. Columns may be numbers or categories.
        y: One class label of any type for each row.
        criterion: The score to maximise. `"auto"` chooses one, and cross-validates those of
            `size`, `log`, `shrinkage`, `pooling`, `fit` and `calibration` that are `None`. Under a
            named criterion, `None` means the plain choice. `"bic"` is a penalised likelihood
            ratio. `"split"` scores on held-out rows, and `"loo"` and `"loo-error"` by leaving out
            one row at a time. `"mahalanobis"` (D²), `"wilks"` (−ln Λ), `"pairwise"` (from the
            distances between pairs of classes) and `"sliding"` (leave-one-out over an in-sample
            variance) rise even with useless features, so they compare subsets of one size only.
        strategy: How to search. `"auto"` proves what `effort` allows, and is heuristic beyond
            that. `"exhaustive"` scores every subset, as does `"batched"`, a slow cross-check.
            `"bound"` is branch and bound, run until it has a proof. `"beam"` (stepwise selection
            along many paths) and `"adaptive"` (random search) are heuristics.
        min_size: The fewest features in a subset. Sizes count the included features.
        max_size: The most features in a subset. By default `size`; without one all features,
            except under `"bic"` on tables with more columns than their rows can support.
        size: The size of `best`. The other sizes only get their lists in `by_size`.
        top: How many subsets of each size to keep, up to 10,000.
        include: Features that every subset holds: names, positions, ranges such as
            `"nm1100:nm1400"`, or patterns such as `"nm19*"`.
        exclude: Features that no subset holds, given likewise.
        feature_groups: Columns that enter and leave together, and count once in a size, as in
            `{"gyro": ["gx", "gy", "gz"]}`.
        feature_costs: A price by feature or group, as in `{"tau": 40, "gyro": 3}`. The others are
            free. The result's `by_price` then gives the best subset at each total price.
        budget: The highest total price of a subset.
        min_spacing: The least distance between two chosen bands: in the numbers that their names
            hold, or else in columns.
        check: For `"split"`, a boolean mask of the rows that are held out. By default a seeded
            half of each class.
        groups: A label for each row, such as the patient. A group's rows stay together whenever
            rows are held out. By default an identifier that repeats, and exact copies, form
            groups. `False` takes every row as independent.
        missing: What to do with a missing value: `"fill"` (with the median, or for a category
            with a level of its own), `"drop"` (the row) or `"error"`.
        missing_values: Codes for a missing value, such as `[-999, "n.d."]`, or a mapping from
            columns' names to their codes. The rule applies them to new rows.
        real_values: Values that only look like such codes, given in the same way; or `"all"`.
        log: Which features to replace by their base-2 logarithms. `True` takes every numeric
            feature without a negative value, a list takes those listed, and `"auto"` those that
            become more nearly normal.
        priors: The classes' prior probabilities: `"equal"`, a mapping by class, or a sequence in
            the classes' order. By default their shares of the rows.
        costs: The cost of misclassifying a row of each class, as a mapping or a sequence.
        gamma: The γ of the extended BIC, from 0 to 1, or `"mild"`. A higher one charges more for
            choosing among many features. By default it follows the table's shape. Setting it, or
            `average`, turns the criterion `"auto"` into `"bic"`.
        average: Average the rule over subsets, weighted by exp(bic / 2), and give each feature's
            inclusion probability.
        classes: Use only the rows of these classes.
        positive: Set this class against the rest. The rule gives its log-odds.
        backend: `"cuda"` (NVIDIA GPUs), `"cpu"` (compiled), `"numpy"`, or `"auto"` for the
            fastest. Whatever is proven is the same on each.
        threads: CPU threads. By default one for each core.
        devices: The numbers of the GPUs to use. By default all.
        client: A Dask client whose workers do the search.
        effort: Scales how much work `"auto"` and the heuristics may do: ten times the effort takes
            up to ten times as long. Work is counted, not timed, so a result repeats.
        shrinkage: λ in (1 − λ)S + λ·diag(S), for the pooled covariance S; or `"auto"`.
        boundary: `"linear"`, `"quadratic"` (a covariance for each class) or `"auto"`. The last two
            need the criterion `"auto"` or `"pairwise"`.
        pooling: For a quadratic boundary, the share of the pooled covariance in each class's.
        fit: How the weights of a linear rule are fitted: `"fisher"` or `"logistic"`.
        calibration: A factor on the rule's weights; below 1 it makes probabilities less extreme.
            0 says that nothing beats using no features.
        noise: The standard deviation of the noise that new rows will have on top of these, in the
            table's units: one number, one for each column, or a mapping from features.
        memory_limit: For the working buffers, in bytes or as `"2GB"`. On GPUs, for each device.
        time_limit: Seconds after which the best so far is returned, as it is after Ctrl-C. It
            counts preparing the data and tuning. The compilation on first use is not cut short.
        checkpoint: A file that the search saves to, and resumes from if it exists.
        random_state: Seeds the folds of tuning, the held-out rows of `"split"`, and `"adaptive"`.
        progress: Called with a `Progress` as the search advances.

    Returns:
        The best subset, the best few of each size, what is proven, and the fitted rule.

    Raises:
        InputError: The data or the options cannot be used.
        BackendError: The backend, the GPUs or the cluster that were asked for cannot run.
    """
    options = {name: value for name, value in locals().items() if hasattr(Options, name)}
    return cast(SearchResult, run(plan(X, y, **options), progress))


def regress(
    X: Any, y: Any, *, progress: Callable[[Progress], None] | None = None, **options: Any
) -> RegressionResult:
    """Find the subsets of X's columns that best predict the numbers y.

    Args:
        X: An array or data frame, one row for each sample.
        y: One number for each row.
        progress: Called with a `Progress` as the search advances.
        **options: Those of `search` that do not concern classes. The `criterion` is `"auto"`,
            `"bic"`, `"wilks"` (which ranks by R²), `"split"` (the error on held-out rows) or
            `"loo"` (the leave-one-out error, with a penalty).

    Returns:
        The best subset, the best few of each size, what is proven, and the fitted equation.

    Raises:
        InputError: The data or the options cannot be used.
    """
    return cast(RegressionResult, run(plan_for(Target, X, y, Options(**options)), progress))


def plan(X: Any, y: Any, **options: Any) -> Plan:
    """Do the first half of `search`: check the data and the options, tune, and estimate the time.

    Args:
        X: An array or data frame, one row for each sample.
        y: One class label for each row.
        **options: Those of `search`, but for `progress`, which goes to `run`.

    Returns:
        A plan to print, or to pass to `run`.

    Raises:
        InputError: The data or the options cannot be used, or the search would take over a year.
    """
    return plan_for(Classes, X, y, Options(**options))


def plan_for(kind: type[Outcome], X: Any, y: Any, options: Options) -> Plan:
    check_options(options, kind)
    started = time.perf_counter()
    return plan_sample(take_sample(X, y, options, kind), options, started)


def prepare_shrunk(sample: Sample, options: Options) -> Prepared:
    """An automatic shrinkage is fitted to the features that a quick unshrunk search chooses.

    Fitted to all features it would follow the useless ones, and erase the few correlations that
    carry signal.
    """
    prepared = prepare(sample, options)
    if options.shrinkage != "auto":
        return prepared
    quick = options.for_a_side_search(strategy="beam", effort=min(options.effort, 1.0) / 20)
    try:
        problem = pose(replace(prepared, settings=Settings()), quick)
        result = run(make_plan(problem, quick, None))
        if result.stopped:
            raise KeyboardInterrupt
        chosen, moments = tuple(problem.menu.weighted(result.best.indices)), problem.pooled
    except InputError:  # the included features may need shrinking to be usable at all
        chosen, moments = (
            tuple(prepared.table.names.find(options.include)),
            prepared.outcome.moments(prepared.dataset),
        )
    shrinkage = prepared.outcome.shrinkage_for(moments, prepared.dataset.blocks.columns(chosen))
    return replace(prepared, settings=prepared.settings._replace(shrinkage=shrinkage))


def plan_sample(sample: Sample, options: Options, started: float | None = None) -> Plan:
    """The plan's time limit is what remains of one that began at `started`, by default now."""
    before_tuning, tuning = time.perf_counter(), None
    with single_threaded_blas():
        if "auto" in (options.criterion, options.boundary):
            tuning = settle(sample, options)
            options = tuning.applied_to(options)
        seconds = time.perf_counter() - before_tuning if tuning else 0.0
        problem = pose(prepare_shrunk(sample, options), options)
    if tuning is not None:
        problem.notices.extend(tuning.notices)
    identity = None
    if options.checkpoint is not None:
        deciding = {name: getattr(options, name) for name in _DECIDE_THE_RESULT}
        identity = identify(problem, deciding | {"log": options.log or False})
    if limit := options.time_limit:
        spent = time.perf_counter() - (started or before_tuning)
        options = replace(options, time_limit=max(limit - spent, limit / 100))
    return replace(make_plan(problem, options, identity), tuning=tuning, tuning_seconds=seconds)


def run(plan: Plan, progress: Callable[[Progress], None] | None = None) -> Selection:
    """Do the second half of `search`: carry out a plan.

    Args:
        plan: What `plan` returned.
        progress: Called with a `Progress` as the search advances.

    Returns:
        The `SearchResult` that `search` would have given.
    """
    with single_threaded_blas():
        return conclude(_execute(plan, progress))


def _execute(plan: Plan, progress: Callable[[Progress], None] | None) -> Ending:
    started = time.perf_counter()
    problem, options = plan.problem, plan.options
    state, checkpoint = State(Leaderboard(options.top, problem.space.sizes)), None

    def on_progress(report: Progress) -> None:
        if checkpoint is not None:
            checkpoint.save_if_due(state)
        if progress is not None:
            progress(report)

    if options.checkpoint is not None and plan.identity is not None:
        checkpoint = Checkpoint(Path(options.checkpoint), plan.identity, plan.tuning)
        checkpoint.resume(state, problem)
    running, stopped, averaged = Run(plan, state, on_progress), None, None
    try:
        with running:
            if problem.space.sizes:
                STRATEGIES[options.strategy](running)
            if options.average and state.board.lists and not problem.perfect:
                averaged = average_subsets(running)
    except TimeLimitError:
        stopped = "time_limit"
    except KeyboardInterrupt:
        stopped = "interrupt"
    except ClusterLostError:
        stopped = "cluster_lost"
    finally:
        if checkpoint is not None:
            checkpoint.save(state)
    if stopped and not state.board.lists:
        find_quick_answer(running)
    seconds = plan.tuning_seconds + state.seconds + time.perf_counter() - started
    return Ending(running, stopped, averaged, seconds, checkpoint.notices if checkpoint else [])
