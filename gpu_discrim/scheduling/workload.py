"""What the parts of a search would cost, on which hardware, and which bounds could spare them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ..criteria.statistic import Monotone
from ..options import Options
from . import costs
from .cluster import cluster_hardware
from .hardware import Hardware, choose_hardware, has_gpus
from .problem import Problem
from .stages import Stage, core_seconds, plan_stages, runs_in_single

_MOST_DELETION_COLUMNS, _MOST_SUPERSET_COLUMNS = 256, 128
# The ridge tree takes each size on its own, and its pool must hold several times as many columns.
LARGEST_RIDGE_SIZE = 256
LARGEST_READ_SIZE = 64
"""Lists of larger subsets are proven only near the best one's size."""
# No card comes near this speed. An H100's is estimated at under 200 cores.
_UNREACHED_SPEED_CORES = 4000


@dataclass(frozen=True, eq=False)
class Workload:
    problem: Problem
    options: Options
    at_hand: Hardware
    may_take_gpus: bool
    """Whether `auto` has left that choice until they would get work. The host is then at hand."""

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
        return bool(seconds >= costs.GPU_START_SECONDS)

    def opens_gpus_for(self, sizes: range) -> bool:
        """Whether visiting these sizes is long enough for `auto` to look at the GPUs."""
        return self._has_idle_gpus and self._is_long(sizes)

    def opens_gpus_to_charge(self, sizes: range) -> bool:
        """Not for a visit that no card could afford."""
        most = _UNREACHED_SPEED_CORES * costs.GPU_WAIT_SECONDS * self.options.effort
        return self.opens_gpus_for(sizes) and self.core_seconds(sizes, on_host=True) <= most

    def hardware_for(self, sizes: range) -> Hardware:
        """Where every subset of these sizes would be visited."""
        return self.hardware if self.opens_gpus_for(sizes) else self.at_hand

    def without_opening_gpus(self) -> Self:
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
        return self.hardware.budget_seconds * self.options.effort

    @property
    def host_budget_seconds(self) -> float:
        return self.host.budget_seconds * self.options.effort

    @property
    def can_delete(self) -> bool:
        """The deletion tree bounds only below a non-singular set, which on wide data is too far
        down."""
        criterion = self.problem.criterion
        bounding, n_columns = criterion.statistic.bounding(), criterion.dataset.n_columns
        if bounding is None or n_columns > _MOST_DELETION_COLUMNS:
            return False
        return bounding.moments.least_ridge > 0 or n_columns <= bounding.moments.freedom + 24

    @property
    def can_bound_by_supersets(self) -> bool:
        """That tree too needs a non-singular set near its root."""
        criterion = self.problem.criterion
        most = min(_MOST_SUPERSET_COLUMNS, criterion.statistic.rank + 12)
        return isinstance(criterion.statistic, Monotone) and criterion.dataset.n_columns <= most

    @property
    def can_ridge(self) -> bool:
        criterion, most = self.problem.criterion, max(0.3, self.host_budget_seconds / 8)
        return (
            costs.ridge_form_seconds(criterion.statistic) <= most and criterion.diagonal is not None
        )

    @property
    def can_bound(self) -> bool:
        return self.can_delete or self.can_bound_by_supersets or self.can_ridge

    @property
    def share_for_small_sizes(self) -> float:
        """Of the budget, for their lists while the best subset is unproven. Those who name one
        size and no range of them seldom read the others."""
        is_aside = self.options.size is not None and self.options.max_size is None
        return costs.SHARE_FOR_LISTS if is_aside else costs.VISITING_SHARE

    @property
    def wants_lists(self) -> bool:
        """Where the best subset is merely the largest, the lists are what is read."""
        sizes, chooser = self.problem.space.sizes, self.problem.criterion.definition.size_chooser
        return (len(sizes) == 1 or chooser is not None) and sizes[-1] <= LARGEST_READ_SIZE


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
    single = work > costs.TRIVIAL_SECONDS and any(
        runs_in_single(problem.criterion, problem.space, stage.parts[0]) for stage in stages
    )
    return _find_hardware(options, work, single)


def hardware_at_hand(problem: Problem, options: Options) -> Hardware:
    """A cluster is asked only once. On this machine, `auto` opens no GPU yet."""
    return (
        _find_hardware(options, 0.0) if options.client is None else _best_hardware(problem, options)
    )
