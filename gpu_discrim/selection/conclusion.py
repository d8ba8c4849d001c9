"""Turn a finished or stopped run into a result that says what is proven and what is not."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..data.target import EXACT_FIT, Target
from ..errors import InputError
from ..scheduling.leaderboard import Entry
from ..scheduling.problem import remedy_for_singular
from ..strategies.averaging import Average, average_lists
from ..strategies.bound import highest_qualities
from ..strategies.run import Run
from ..utils.arrays import Integers
from ..utils.wording import SECONDS_IN_A_YEAR, count_text, estimate_text, option_text, sizes_text
from .candidates import Candidate, as_candidate
from .fitting import fit_averaged, fit_some, fit_weights, make_model
from .result import RegressionResult, SearchResult, Selection

# Up to this share of the target's variance, a residual is the data's own rounding.
_ROUNDING = 1e-24
_CAUSES = {
    "time_limit": "at the time limit",
    "interrupt": "by an interrupt",
    "cluster_lost": "when the Dask cluster closed or was left without workers",
}
_INVALID = "Each is singular, or leaves the criterion no variance to divide by."


class Ending(NamedTuple):
    run: Run
    stopped: str | None
    averaged: Average | None
    seconds: float
    notices: list[str]


def _selection_parts(ending: Ending) -> dict[str, Any]:
    """The fields of a `Selection`."""
    run, stopped, _, seconds, notices = ending
    plan, state, space = run.plan, run.state, run.space
    problem, options = plan.problem, plan.options

    def found(entry: Entry) -> Candidate:
        return as_candidate(
            problem, [problem.kept[feature] for feature in entry.features], entry.score
        )

    by_size = {size: list(map(found, entries)) for size, entries in state.board.lists.items()}
    proven = sorted(state.proven_sizes)
    notices = [*problem.notices, *notices]
    wanted, cause = "can be scored", _INVALID
    if space.constraints.binds:
        wanted, cause = f"satisfies {space.constraints} and can be scored", ""
    if empty := [size for size in proven if size not in by_size]:
        notices.append(f"No subset of size {sizes_text(empty)} {wanted}. {cause}".strip())
    if problem.perfect:
        perfect = [
            as_candidate(problem, subset, problem.criterion.statistic.perfect_value)
            for subset in problem.perfect
        ]
        best, size = perfect[0], len(perfect[0].features)
        by_size[size] = [*perfect, *by_size.get(size, [])][: options.top]
    elif leader := run.answer:
        best = found(leader)
    else:
        remedy = f" {cause} {remedy_for_singular()}" * bool(cause)
        raise InputError(
            f"No subset of size {sizes_text(space.sizes)} was found that {wanted}.{remedy}"
        )
    rivals = [] if problem.perfect or state.best_is_proven else _open_rivals(run, best)
    exact = not rivals
    if len(proven) == len(space.sizes) and stopped == "time_limit" and not options.average:
        stopped = None  # the limit passed during the last chunk
    sibling = problem.criterion.definition.size_chooser
    if sibling and len(space.sizes) > 1 and options.size is None:
        notices.append(
            f"{options.criterion!r} rises as features are added, useful or not, so it compares "
            f"subsets of one size only. To choose a size, use {sibling!r}."
        )
    if fault := plan.unannounced_fault:
        notices.append(f"No GPU could be used: {fault}.")
    if not exact:
        notices.append(_how_to_prove(run, stopped))
    was_tuned = plan.tuning is not None and plan.tuning.has_signal is not None
    return {
        "best": best,
        "by_size": dict(sorted(by_size.items())),
        "beats_no_features": _beats_no_features(run, best),
        "exact": exact,
        "upper_bound": best.score if exact else _upper_bound(run, np.array(rivals), best.score),
        "proven_sizes": tuple(proven),
        "n_subsets": _n_covered(run),
        "criterion": options.criterion,
        "recipe": plan.recipe,
        "recipe_text": f"Recipe{', by cross-validation' * was_tuned}: {plan.recipe_text}.",
        "strategy": "+".join(run.methods) or options.strategy,
        "backend": "cuda" if plan.tuning and plan.tuning.used_a_gpu else run.backend,
        "seconds": seconds,
        "stopped": stopped,
        "notices": tuple(notices),
        "plan": plan,
    }


def _beats_no_features(run: Run, best: Candidate) -> bool:
    """A penalised score cannot tell once the size is not its own choice."""
    plan, options = run.plan, run.plan.options
    if plan.problem.perfect:
        return True
    if options.calibration == 0 or (plan.tuning and plan.tuning.has_signal is False):
        return False
    return options.size is not None or best.score >= run.criterion.null_score


def conclude(ending: Ending) -> Selection:
    parts, run, averaged = _selection_parts(ending), ending.run, ending.averaged
    problem, options = run.plan.problem, run.plan.options
    features, inclusion = problem.menu.weighted(parts["best"].indices), None
    if options.average and not problem.perfect:
        averaged = averaged or average_lists(run.criterion, run.state.board)
        inclusion, features, weights = fit_averaged(problem, averaged.sums)
        if averaged.is_approximate:
            parts["notices"] += (
                f"The average is approximate: it covers the {averaged.sums.n_subsets:,} best "
                "subsets that were found, so it understates small inclusion probabilities.",
            )
    else:
        weights = fit_weights(problem, features)
        if options.average:
            inclusion = np.isin(
                np.arange(problem.dataset.n_features), parts["best"].indices
            ).astype(float)
    is_asked_for = run.space.included or options.min_size > 1 or options.size is not None
    if not parts["beats_no_features"] and (options.calibration == 0 or not is_asked_for):
        weights = fit_some(problem, features, weighted=[])
    model: Any = make_model(problem, features, weights, options.missing)
    if isinstance(problem.outcome, Target):
        unexplained = problem.outcome.unexplained(problem.dataset, problem.pooled, weights)
        return RegressionResult(
            **_unless_too_close(parts, unexplained), equation=model, r_squared=1 - unexplained
        )
    return SearchResult(
        **parts,
        rule=model,
        inclusion_probabilities=inclusion,
        average_is_approximate=averaged is not None and averaged.is_approximate,
    )


def _unless_too_close(parts: dict[str, Any], unexplained: float) -> dict[str, Any]:
    """The search cannot see what so close a fit leaves, so another subset may fit far better."""
    if not _ROUNDING < unexplained < 10 * EXACT_FIT:
        return parts
    notice = (
        "Not proven: fits this close, within a millionth of the target's deviation, all tie. "
        "To tell them apart, subtract this equation from the target and search again."
    )
    return parts | {
        "exact": False,
        "upper_bound": math.inf,
        "proven_sizes": (),
        "notices": (*parts["notices"], notice),
    }


def _open_rivals(run: Run, best: Candidate) -> list[int]:
    """The unproven sizes whose subsets might replace the best."""
    sizes, named = run.space.sizes, run.plan.options.size
    if named is not None:
        sizes = range(min(len(best.features), named), min(named, sizes[-1]) + 1)
    return [size for size in sizes if size not in run.state.proven_sizes]


def _upper_bound(run: Run, sizes: Integers, best_score: float) -> float:
    qualities = highest_qualities(run)[sizes]
    if np.isposinf(qualities).any():
        return math.inf
    is_open = np.isfinite(qualities)
    scores = run.criterion.from_quality(qualities[is_open], sizes[is_open])
    return float(scores.max(initial=best_score))


def _n_covered(run: Run) -> int:
    """A lower limit: what an unfinished bound has ruled out is not counted."""
    proven, is_named = run.state.proven_sizes, run.plan.options.size is not None
    if run.state.best_is_proven and is_named and run.answer:
        proven = proven | {run.answer.size}
    elif run.state.best_is_proven or len(proven) == len(run.space.sizes):
        return run.plan.n_subsets
    sampled = sum(count for size, count in run.n_sampled.items() if size not in proven)
    whole = sum(run.space.count(range(size, size + 1)) for size in proven)
    return whole + max(sampled, run.n_partly_covered)


def _how_to_prove(run: Run, stopped: str | None) -> str:
    plan, sizes, proven = run.plan, run.space.sizes, run.state.proven_sizes
    if stopped:
        cause = _CAUSES[stopped]
        remedy = (
            "Run it again to resume."
            if plan.options.checkpoint
            else "A checkpoint would let it resume."
        )
        return f"Not proven: the search was stopped {cause}, and this is the best so far. {remedy}"
    next_size = next(size for size in sizes if size not in proven)
    # A max_size below a named size would be refused.
    fewer = range(sizes[0], next_size + 1) if plan.options.size is None else sizes
    ways = []
    for wanted in dict.fromkeys([fewer, sizes]):
        # An estimate is no reason to open a GPU.
        is_for_host = run.backend != "cuda" and plan.opens_gpus_for(wanted)
        seconds = (plan.without_opening_gpus() if is_for_host else plan).seconds(wanted)
        if seconds <= SECONDS_IN_A_YEAR:
            limit = "" if wanted == sizes else f" with {option_text('max_size', next_size)}"
            ways.append(
                f"{option_text('strategy', 'exhaustive')}{limit} proves sizes up to {wanted[-1]} "
                f"({count_text(run.space.count(wanted))} subsets, {estimate_text(seconds)}"
                f"{' without a GPU' * is_for_host})"
            )
    if plan.can_bound:
        ways.append(
            f"{option_text('strategy', 'bound')} goes on until it has a proof, in a time that "
            "cannot be foreseen"
        )
    if plan.options.strategy == "auto":
        harder = math.ceil(10 * plan.options.effort / plan.effort_share - 1e-9)
        ways.append(f"{option_text('effort', harder)} works ten times as hard")
    limiting = option_text("max_size" if plan.options.size is None else "size")
    advice = "; ".join(ways) or f"a smaller {limiting} would allow one"
    return f"Not proven: a better subset may exist. To prove it, or find that one: {advice}."
