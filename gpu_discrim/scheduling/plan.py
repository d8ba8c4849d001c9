"""A search's plan: what will be searched, where, and at about what cost."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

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
from .checkpoint import Identity
from .cluster import cluster_hardware
from .costs import (
    BOUND_SHARE_OF_A_VISIT,
    GPU_START_SECONDS,
    GPU_WAIT_SECONDS,
    HEURISTIC_SHARE,
    TRIVIAL_SECONDS,
    VISITING_SHARE,
    ridge_form_seconds,
)
from .hardware import Hardware, choose_hardware, has_gpus
from .problem import Problem
from .recipes import Tuning, as_json, recipe_of, recipe_text
from .stages import Stage, core_seconds, most_work, plan_stages, runs_in_single

MAX_BOUNDED_COLUMNS, MAX_SUPERSET_COLUMNS = 256, 128
# The ridge tree takes each size on its own, and its pool must hold several times as many columns.
LARGEST_RIDGE_SIZE = 256
LARGEST_READ_SIZE = 64
"""Lists of larger subsets are proven only near the best one's size."""
# No card comes near this speed. An H100's is estimated at under 200 cores.
_UNREACHED_SPEED_CORES = 4000


@dataclass(frozen=True, eq=False)
class Plan:
    """`print` it, or pass it to `gpu_discrim.run`."""

    problem: Problem
    options: Options
    at_hand: Hardware
    may_take_gpus: bool
    """Whether `auto` has left that choice until they would get work. The host is then at hand."""
    identity: Identity | None
    """What a checkpoint must match, if there is one."""
    tuning: Tuning | None = None
    """How `options` came about, unless the user gave them all."""
    tuning_seconds: float = 0.0

    @property
    def was_tuned(self) -> bool:
        """Not where tuning had to give up."""
        return self.tuning is not None and self.tuning.has_signal is not None

    @property
    def recipe(self) -> dict[str, Any]:
        return recipe_of(self.options, self.tuning)

    @property
    def recipe_text(self) -> str:
        return recipe_text(self.options, self.problem.prepared)

    @property
    def n_subsets(self) -> int:
        return self.problem.space.count(self.problem.space.sizes)

    @cached_property
    def hardware(self) -> Hardware:
        """For long work. Asking may open the GPUs, which takes time and some of their memory."""
        return _best_hardware(self.problem, self.options) if self.may_take_gpus else self.at_hand

    @property
    def unannounced_fault(self) -> str:
        """Why GPUs that the driver listed could not be opened, if that has been tried."""
        fault = self.hardware.gpu_fault if "hardware" in vars(self) else ""
        return fault if fault and self._has_idle_gpus else ""

    @cached_property
    def _has_idle_gpus(self) -> bool:
        return self.may_take_gpus and self._is_long(self.problem.space.sizes) and has_gpus()

    def _is_long(self, sizes: range) -> bool:
        seconds = self.core_seconds(sizes, on_host=True) / self.at_hand.speed
        return bool(seconds >= GPU_START_SECONDS)

    def opens_gpus_for(self, sizes: range) -> bool:
        """Whether visiting these sizes is long enough for `auto` to look at the GPUs."""
        return self._has_idle_gpus and self._is_long(sizes)

    def opens_gpus_to_charge(self, sizes: range) -> bool:
        """Not for a visit that no card could afford."""
        most = _UNREACHED_SPEED_CORES * GPU_WAIT_SECONDS * self.options.effort
        return self.opens_gpus_for(sizes) and self.core_seconds(sizes, on_host=True) <= most

    def hardware_for(self, sizes: range) -> Hardware:
        """Where every subset of these sizes would be visited."""
        return self.hardware if self.opens_gpus_for(sizes) else self.at_hand

    def without_opening_gpus(self) -> "Plan":
        return replace(self, may_take_gpus=False)

    def stages(self, sizes: range) -> list[Stage]:
        return _stages(self.problem, self.options, sizes, self.hardware_for(sizes).worker_memory)

    def core_seconds(self, sizes: range, on_host: bool = False) -> float:
        """The counted work of visiting every subset of these sizes."""
        slowness = 1.0 if on_host else self.hardware_for(sizes).slowness
        stages = _stages(self.problem, self.options, sizes, memory=0)
        return core_seconds(self.problem.criterion, self.problem.space, stages, slowness)

    def charge(self, sizes: range) -> float:
        """That work, as the same share of the host's budget as it is of its own hardware's."""
        if self.may_take_gpus and not self.opens_gpus_to_charge(sizes):
            return self.core_seconds(sizes, on_host=True)
        share = self.host.budget_seconds / self.hardware.budget_seconds
        return self.core_seconds(sizes) * share

    def seconds(self, sizes: range) -> float:
        """A rough estimate for visiting every subset of these sizes on this hardware."""
        hardware = self.hardware_for(sizes)
        on_host_arrays = self.options.strategy == "batched" and not hardware.devices
        speed = hardware.n_workers if on_host_arrays else hardware.speed
        return self.core_seconds(sizes) / speed

    def sizes_costing(self, seconds: float, cost: Callable[[range], float] | None = None) -> range:
        """The longest run of sizes, from the smallest, whose visit costs no more: by default in
        counted work."""
        sizes, cost = self.problem.space.sizes, cost or self.core_seconds
        n_sizes = 0
        while n_sizes < len(sizes) and cost(sizes[: n_sizes + 1]) <= seconds:
            n_sizes += 1
        return sizes[:n_sizes]

    @cached_property
    def host(self) -> Hardware:
        """Where the trees branch, which is no work for a GPU."""
        if not self.at_hand.devices:
            return self.at_hand
        return _find_hardware(replace(self.options, backend="auto", devices=None), 0.0)

    @property
    def local(self) -> Hardware:
        """Where the heuristics run: their batches are too small for a GPU or a cluster."""
        if self.options.client is None:
            return self.host
        return choose_hardware("numpy", 1, self.options.memory_bytes)

    @property
    def budget_seconds(self) -> float:
        """The counted work that `auto` may spend, as the time of one CPU core."""
        return _budget(self.hardware, self.options)

    @property
    def host_budget_seconds(self) -> float:
        return _budget(self.host, self.options)

    @property
    def can_delete(self) -> bool:
        """The deletion tree bounds only below a non-singular set, which on wide data is too far
        down."""
        criterion = self.problem.criterion
        bounding, n_columns = criterion.statistic.bounding(), criterion.dataset.n_columns
        if bounding is None or n_columns > MAX_BOUNDED_COLUMNS:
            return False
        return bounding.moments.least_ridge > 0 or n_columns <= bounding.moments.freedom + 24

    @property
    def can_bound_by_supersets(self) -> bool:
        """That tree too needs a non-singular set near its root."""
        criterion = self.problem.criterion
        most = min(MAX_SUPERSET_COLUMNS, criterion.statistic.rank + 12)
        return isinstance(criterion.statistic, Monotone) and criterion.dataset.n_columns <= most

    @property
    def can_ridge(self) -> bool:
        criterion, most = self.problem.criterion, max(0.3, self.host_budget_seconds / 8)
        return ridge_form_seconds(criterion.statistic) <= most and criterion.diagonal is not None

    @property
    def can_bound(self) -> bool:
        return self.can_delete or self.can_bound_by_supersets or self.can_ridge

    @property
    def wants_lists(self) -> bool:
        """Where the best subset is merely the largest, the lists are what is read."""
        sizes, chooser = self.problem.space.sizes, self.problem.criterion.definition.size_chooser
        return (len(sizes) == 1 or chooser is not None) and sizes[-1] <= LARGEST_READ_SIZE

    @property
    def expected_seconds(self) -> float | None:
        """At most about this long; None if it cannot be foreseen."""
        strategy, sizes = self.options.strategy, self.problem.space.sizes
        visiting = self.seconds(sizes)
        if strategy in ("exhaustive", "batched"):
            return visiting
        if strategy != "auto":
            return None
        if self.core_seconds(sizes) <= self.budget_seconds:
            return visiting * (1 + BOUND_SHARE_OF_A_VISIT * self.can_bound)
        # The heuristics have one thread.
        heuristics = HEURISTIC_SHARE * self.host_budget_seconds / min(1.0, self.host.speed)
        return heuristics + (1 - HEURISTIC_SHARE) * self.host_budget_seconds / self.host.speed

    def course(self) -> str:
        """What the strategy will do."""
        if self.options.strategy != "auto":
            return self.options.strategy
        if self.core_seconds(self.problem.space.sizes) <= self.budget_seconds:
            by_bound = "by a bound if that is quicker, otherwise " * self.can_bound
            return f"auto: prove every size, {by_bound}by visiting every subset"
        first = "a bound to prove the best subset and then the sizes near it"
        if not self.can_bound:
            affordable = self.sizes_costing(VISITING_SHARE * self.budget_seconds)
            first = f"all subsets of sizes {sizes_text(affordable)}" if affordable else "no proof"
        opening = "a bound on all sizes; if that is slow, " * (self.can_bound and self.wants_lists)
        return f"auto: {opening}a beam search, {first}, and wider beams while the best is unproven"

    def announcement(self) -> str:
        """One line to show before the work starts."""
        visits_all = self.options.strategy in ("exhaustive", "batched")
        is_undecided = not visits_all and self.opens_gpus_for(self.problem.space.sizes)
        known = self.without_opening_gpus() if is_undecided else self
        where, seconds, outlook = str(known.hardware), known.expected_seconds, ""
        if seconds is not None:
            verb = (
                "taking at most"
                if self.options.strategy == "auto" and seconds >= 1
                else "expected to take"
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
        own = "" if seconds is None else f"{estimate_text(seconds)} at most; "
        rows = {
            "Data": f"{problem.dataset.n_rows:,} rows, {len(problem.kept):,} features to search",
            "Criterion": self.options.criterion,
            **({"Recipe": self.recipe_text} if self.tuning else {}),
            "Strategy": self.course(),
            "Subsets": f"{count_text(self.n_subsets)} of sizes {sizes_text(space.sizes) or 'none'}",
            "Backend": str(self.hardware),
            "Chunks": f"up to {facts['chunk_subsets']:,} subsets, within "
            f"{self.hardware.worker_memory / 1e6:,.3g} MB a worker",
            "Time": f"{own}visiting every subset would take {visiting}",
        }
        return "\n".join(f"{name:<10} {text}" for name, text in rows.items())


def _budget(hardware: Hardware, options: Options) -> float:
    return hardware.budget_seconds * options.effort


def _stages(problem: Problem, options: Options, sizes: range, memory: int) -> list[Stage]:
    if not sizes:
        return []
    return plan_stages(
        problem.criterion, problem.space, sizes, memory, options.strategy == "batched"
    )


def _find_hardware(options: Options, work: float, single: bool = False) -> Hardware:
    if options.client is not None:
        return cluster_hardware(
            options.client, options.backend, options.memory_bytes, options.devices, work, single
        )
    return choose_hardware(
        options.backend, options.threads, options.memory_bytes, options.devices, work, single=single
    )


def _best_hardware(problem: Problem, options: Options) -> Hardware:
    stages = _stages(problem, options, problem.space.sizes, memory=0)
    work = core_seconds(problem.criterion, problem.space, stages)
    if options.strategy == "auto":
        # Of a wide table it visits only the small sizes.
        stages += _stages(problem, options, problem.space.sizes[:3], memory=0)
    # It only decides for or against a GPU, and is not worth finding out for a trivial search.
    single = work > TRIVIAL_SECONDS and any(
        runs_in_single(problem.criterion, problem.space, stage.parts[0]) for stage in stages
    )
    return _find_hardware(options, work, single)


def make_plan(problem: Problem, options: Options, identity: Identity | None) -> Plan:
    is_local = options.client is None
    at_hand = _find_hardware(options, 0.0) if is_local else _best_hardware(problem, options)
    may_take_gpus = is_local and options.backend == "auto" and not at_hand.devices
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
