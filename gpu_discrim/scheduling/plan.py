"""A search's plan as its user reads it: what will be searched, how, and in about what time."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..criteria.statistic import Monotone
from ..errors import InputError
from ..options import Options
from ..utils.wording import (
    SECONDS_IN_A_YEAR,
    count_for_json,
    count_text,
    duration_text,
    estimate_text,
    option_text,
    sizes_text,
)
from . import costs
from .checkpoint import Identity
from .problem import Problem
from .recipes import Tuning, as_json, recipe_of, recipe_text
from .stages import Stage, most_work
from .workload import LARGEST_RIDGE_SIZE, Workload, hardware_at_hand

# For each place in a list, several subsets are solved and ranked before the last one stays.
_SOLVES_FOR_A_PLACE, _RANKING_NANOSECONDS, _MOST_FILLED_LISTS = 4, 2.5e4, 100
# Over a budget of counted work: the last step runs on, and what is solved must also be sorted.
_MARGIN = 1.5


@dataclass(frozen=True, eq=False)
class Plan(Workload):
    """A search that is checked, tuned and ready to start.

    `print` it to see its size, its hardware and its likely time. Pass it to `run` to carry it out.
    """

    identity: Identity | None = None  # what a checkpoint must match, if there is one
    tuning: Tuning | None = None  # how `options` came about, unless the user gave them all
    tuning_seconds: float = 0.0

    @property
    def recipe(self) -> dict[str, Any]:
        """The options that repeat this search on the same rows without tuning."""
        return recipe_of(self.options, self.tuning)

    @property
    def recipe_text(self) -> str:
        """The recipe's main choices, in words."""
        return recipe_text(self.options, self.problem.prepared)

    @property
    def effort_share(self) -> float:
        """The part of the given `effort` that the search gets: less than 1 after tuning."""
        return self.tuning.effort_share if self.tuning else 1.0

    @property
    def n_subsets(self) -> int:
        """How many subsets the sizes hold, counting those that a budget or a spacing rules out."""
        return self.problem.space.count(self.problem.space.sizes)

    @property
    def expected_seconds(self) -> float | None:
        """Roughly how long `run` takes, or under the strategy `auto` at most.

        It leaves out the compilation on first use. It is `None` for `bound`, `beam` and `adaptive`.
        """
        options, sizes = self.options, self.problem.space.sizes
        if options.strategy in ("exhaustive", "batched"):
            return self.seconds(sizes) + self._further_seconds()
        if options.strategy != "auto":
            return None
        if self._can_visit_all:
            seconds = self.seconds(sizes) * (1 + costs.BOUND_SHARE_OF_A_VISIT * self.can_bound)
        else:
            seconds = _MARGIN * self._whole_budget_seconds()
        return min(seconds + self._further_seconds(), options.time_limit or np.inf)

    @property
    def _can_visit_all(self) -> bool:
        return self.core_seconds(self.problem.space.sizes) <= self.budget_seconds

    @property
    def _expects_at_most(self) -> bool:
        return self.options.strategy == "auto" or self.options.average

    def _whole_budget_seconds(self) -> float:
        """The heuristics have one thread, and the trees that NumPy runs gain little from more."""
        is_serial = self.can_ridge or self.can_bound_by_supersets
        serial, speed = 1.0 if is_serial else costs.HEURISTIC_SHARE, self.host.speed
        budget = self.host_budget_seconds
        return serial * budget / min(1.0, speed) + (1 - serial) * budget / speed

    def _further_seconds(self) -> float:
        """For filling the lists, and at most for averaging."""
        space, options = self.problem.space, self.options
        statistic = self.problem.criterion.statistic
        sizes = space.sizes[:_MOST_FILLED_LISTS]
        places = [min(options.top, space.count(range(size, size + 1))) for size in sizes]
        each = _SOLVES_FOR_A_PLACE * costs.solve_nanoseconds(statistic, np.array(sizes))
        seconds = 1e-9 * float(np.dot(places, each + _RANKING_NANOSECONDS))
        if options.average:
            each = costs.averaged_nanoseconds(statistic, space.sizes.stop // 2, len(space.free))
            most = costs.AVERAGING_BUDGET_SECONDS * options.effort
            seconds += _MARGIN * 1e-9 * each * min(self.n_subsets, 1e9 * most / each)
        return seconds

    def course(self) -> str:
        """What the strategy will do, in words."""
        if self.options.strategy != "auto":
            return self.options.strategy
        if self._can_visit_all:
            by_bound = "by a bound if that is quicker, otherwise " * self.can_bound
            return f"auto: prove every size, {by_bound}by visiting every subset"
        first = "a bound to prove the best subset and then the sizes near it"
        if not self.can_bound:
            affordable = self.sizes_costing(self.share_for_small_sizes * self.budget_seconds)
            first = f"all subsets of sizes {sizes_text(affordable)}" if affordable else "no proof"
        opening = "a bound on all sizes; if that is slow, " * (self.can_bound and self.wants_lists)
        return f"auto: {opening}a beam search, {first}, and wider beams while the best is unproven"

    def announcement(self) -> str:
        """One line on the size, the time and the hardware, to show before the work starts."""
        visits_all = self.options.strategy in ("exhaustive", "batched")
        is_undecided = not visits_all and self.opens_gpus_for(self.problem.space.sizes)
        known = self.without_opening_gpus() if is_undecided else self
        where, seconds, outlook = str(known.hardware), known.expected_seconds, ""
        if seconds is not None:
            verb = (
                "taking at most" if self._expects_at_most and seconds >= 1 else "expected to take"
            )
            outlook = f", {verb} {estimate_text(seconds)}"
        if is_undecided:
            where += ", and a GPU for any long work that it does faster"
        elif self.hardware.gpu_fault:
            where += f", as no GPU can be used: {self.hardware.gpu_fault}"
        elif self.options.backend == "auto" and not self.hardware.devices and find_spec("cupy"):
            where += ", as no GPU would be faster"
        return f"Searching {count_text(self.n_subsets)} subsets{outlook} ({where})."

    def summary(self) -> dict[str, object]:
        """The plan as JSON values, as `--dry-run --json` prints it."""
        problem, space = self.problem, self.problem.space
        stages = self.stages(space.sizes)
        return {
            "criterion": self.options.criterion,
            "recipe": as_json(self.recipe),
            "strategy": self.options.strategy,
            "n_rows": problem.dataset.n_rows,
            "n_features": len(problem.kept),
            "min_size": min(space.sizes, default=None),
            "max_size": max(space.sizes, default=None),
            "n_subsets": count_for_json(self.n_subsets),
            "backend": self.hardware.backend,
            "workers": self.hardware.n_workers,
            "worker_memory": self.hardware.worker_memory,
            "chunk_subsets": max(map(self._chunk_subsets, stages), default=0),
            "course": self.course(),
            "estimated_seconds": self.expected_seconds,
            "estimated_exhaustive_seconds": self.seconds(space.sizes),
            "notices": problem.notices,
        }

    def _chunk_subsets(self, stage: Stage) -> int:
        criterion, space = self.problem.criterion, self.problem.space
        limits = (most_work(criterion, space, self.hardware, part) for part in stage.parts)
        return min(stage.n_subsets, max(limits))

    def __str__(self) -> str:
        problem, space, facts = self.problem, self.problem.space, self.summary()
        visiting, seconds = estimate_text(self.seconds(space.sizes)), self.expected_seconds
        time = f"visiting every subset would take {visiting}"
        if seconds is not None:
            own = estimate_text(seconds) + " at most" * self._expects_at_most
            time = own if own == visiting else f"{own}; {time}"
        rows = {
            "Data": f"{problem.dataset.n_rows:,} rows, {len(problem.kept):,} features to search",
            "Criterion": self.options.criterion,
            **({"Recipe": self.recipe_text} if self.tuning else {}),
            "Strategy": self.course(),
            "Subsets": f"{count_text(self.n_subsets)} of sizes {sizes_text(space.sizes) or 'none'}",
            "Backend": str(self.hardware),
            "Chunks": f"up to {facts['chunk_subsets']:,} subsets, within "
            f"{self.hardware.worker_memory / 1e6:,.3g} MB a worker",
            "Time": time,
        }
        return "\n".join(f"{name:<10} {text}" for name, text in rows.items())


def make_plan(problem: Problem, options: Options, identity: Identity | None) -> Plan:
    at_hand = hardware_at_hand(problem, options)
    may_take_gpus = options.client is None and options.backend == "auto" and not at_hand.devices
    plan = Plan(problem, options, at_hand, may_take_gpus, identity)
    statistic = problem.criterion.statistic
    has_bound = isinstance(statistic, Monotone) or statistic.bounding() is not None
    if options.strategy == "bound" and not has_bound:
        grouped = " when whole groups are left out" * bool(statistic.n_refits)
        grouped = grouped or f" with {option_text('noise')}" * bool(statistic.moments.n_noisy)
        raise InputError(
            f"No bound is known for {options.criterion!r}{grouped}. "
            f"Use {option_text('strategy', 'auto')} "
            f"or {option_text('strategy', 'exhaustive')}."
        )
    sizes = problem.space.sizes
    can_reach = problem.criterion.penalty.is_additive or sizes.stop <= LARGEST_RIDGE_SIZE + 1
    if options.strategy in ("exhaustive", "batched") or (
        options.strategy == "bound"
        and not (plan.can_delete or plan.can_bound_by_supersets or (can_reach and plan.can_ridge))
    ):
        refuse_if_hopeless(plan)
    return plan


def refuse_if_hopeless(plan: Plan) -> None:
    space = plan.problem.space
    if (seconds := plan.seconds(space.sizes)) <= SECONDS_IN_A_YEAR:
        return
    remedy = f"Use {option_text('strategy', 'auto')}"
    if feasible := plan.sizes_costing(3600 * plan.hardware.speed):
        remedy += (
            f", or {option_text('max_size', feasible[-1])}: {count_text(space.count(feasible))} "
            f"subsets in {estimate_text(plan.seconds(feasible))}"
        )
    raise InputError(
        f"There are {count_text(plan.n_subsets)} subsets of sizes {sizes_text(space.sizes)}. "
        f"Visiting them all would take {duration_text(seconds)} or more with {plan.hardware}. "
        f"{remedy}."
    )
