"""`search`, and its two halves `plan` and `run`."""

import time
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

from .blas import single_threaded_blas
from .errors import InputError
from .options import Features, Options
from .planning import Plan, make_plan
from .problem import pose, prepare
from .result import Candidate, SearchResult
from .rule import fit_rule
from .scheduling.leaderboard import Leaderboard
from .scheduling.state import State
from .strategies import STRATEGIES
from .strategies.run import Progress, Run, TimeLimitError
from .wording import sizes_text


def search(
    X: Any,
    y: Any,
    *,
    criterion: str = Options.criterion,
    strategy: str = Options.strategy,
    min_size: int = Options.min_size,
    max_size: int | None = None,
    top: int = Options.top,
    include: Features = (),
    exclude: Features = (),
    check: Any = None,
    classes: Sequence[Any] | None = None,
    positive: Any = None,
    backend: str = Options.backend,
    threads: int | None = None,
    devices: Sequence[int] | None = None,
    client: Any = None,
    effort: float = Options.effort,
    shrinkage: float = Options.shrinkage,
    memory_limit: int | str | None = None,
    time_limit: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    random_state: int = Options.random_state,
    progress: Callable[[Progress], None] | None = None,
) -> SearchResult:
    """Find the subsets of X's columns that best discriminate the classes in y.

    Args:
        X: An array or data frame of numbers, one row for each sample.
        y: One label of any type for each row.
        criterion: bic, split, sliding, loo, loo-error, mahalanobis or wilks.
        strategy: auto, exhaustive, batched, bound, beam or adaptive.
        min_size: The smallest subset. Sizes count the included features.
        max_size: The largest subset. By default all features, except for bic on wide tables.
        top: How many subsets of each size to keep.
        include: Names or positions of features that every subset holds.
        exclude: Names or positions of features that no subset holds.
        check: For split, a boolean mask of the check rows. By default a seeded half of each class.
        classes: Use only the rows of these classes.
        positive: Set this class against the rest. The rule gives its log-odds.
        backend: auto, cuda, cpu or numpy.
        threads: CPU threads. By default every core.
        devices: GPU numbers. By default every GPU.
        client: A Dask client whose workers do the search.
        effort: Scales the budget of counted work that auto and the heuristics spend.
        shrinkage: λ in (1 − λ)S + λ·diag(S).
        memory_limit: For the working buffers, in bytes or as '2GB'. On a GPU, for each device.
        time_limit: Seconds after which the best so far is returned, as it is after Ctrl-C.
        checkpoint: A file that the search saves to and resumes from.
        random_state: Seeds the split and the adaptive search.
        progress: Called with a `Progress` as the search advances.

    Raises:
        InputError: The data or the options cannot be used.
    """
    options = {name: value for name, value in locals().items() if hasattr(Options, name)}
    return run(plan(X, y, **options), progress)


def plan(X: Any, y: Any, **options: Any) -> Plan:
    """Check the data and `search`'s options, and count the work without starting it."""
    checked = Options(**options)
    with single_threaded_blas():
        return make_plan(pose(*prepare(X, y, checked), checked), checked)


def run(plan: Plan, progress: Callable[[Progress], None] | None = None) -> SearchResult:
    """Carry out a plan."""
    started = time.perf_counter()
    problem, options = plan.problem, plan.options
    state = State(Leaderboard(options.top, problem.space.sizes))
    stopped = None
    with single_threaded_blas():
        try:
            with Run(plan, state, progress or (lambda _: None)) as running:
                if problem.space.sizes:
                    STRATEGIES[options.strategy](running)
        except TimeLimitError:
            stopped = "time_limit"
        except KeyboardInterrupt:
            if not state.board.lists:
                raise
            stopped = "interrupt"
        return _result(running, stopped, time.perf_counter() - started)


def _result(running: Run, stopped: str | None, seconds: float) -> SearchResult:
    plan, state, space = running.plan, running.state, running.space
    problem = plan.problem

    def candidate(indices: tuple[int, ...], score: float) -> Candidate:
        return Candidate(indices, tuple(problem.dataset.names[index] for index in indices), score)

    def own(entry: Any) -> Candidate:
        return candidate(tuple(problem.kept[feature] for feature in entry.features), entry.score)

    by_size = {size: list(map(own, entries)) for size, entries in state.board.lists.items()}
    notices = list(problem.notices)
    proven = sorted(state.proven_sizes)
    if empty := [size for size in proven if size not in by_size]:
        notices.append(f"No subset of size {sizes_text(empty)} can be scored. {_SINGULAR}")
    if problem.perfect:
        perfect = [candidate(subset, problem.criterion.perfect_score) for subset in problem.perfect]
        best, size = perfect[0], len(perfect[0].indices)
        by_size[size] = [*perfect, *by_size.get(size, [])][: plan.options.top]
    elif leader := state.board.best:
        best = own(leader)
    else:
        raise InputError(
            f"No subset of size {sizes_text(space.sizes)} was found that can be scored. {_SINGULAR} "
            "Ask for a smaller size, add rows, or set shrinkage."
        )
    all_covered = state.best_is_proven or len(proven) == len(space.sizes)
    if all_covered:
        n_subsets = plan.n_subsets
    else:
        sampled = sum(n for size, n in running.n_sampled.items() if size not in state.proven_sizes)
        n_subsets = sum(space.count(range(size, size + 1)) for size in proven)
        n_subsets += max(sampled, running.n_partly_covered)
    return SearchResult(
        best=best,
        by_size=dict(sorted(by_size.items())),
        exact=all_covered or bool(problem.perfect),
        proven_sizes=tuple(proven),
        n_subsets=n_subsets,
        rule=fit_rule(problem.dataset, best.indices, plan.options.shrinkage, problem.separators),
        criterion=plan.options.criterion,
        strategy="+".join(running.methods) or plan.options.strategy,
        backend=plan.hardware.backend,
        seconds=seconds,
        stopped=stopped,
        notices=tuple(notices),
    )


_SINGULAR = "Each is singular, or leaves the criterion no variance to divide by."
