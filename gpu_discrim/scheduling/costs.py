"""The cost model: counted work, in the time that one CPU core would take.

Plans and budgets use these figures and never a clock, so what gets proven repeats on any machine.
Names end in their unit. `python -m benchmarks cost_model` sets them beside measured times.
"""

from ..backends.cuda import Device
from ..criteria.statistic import Statistic
from ..kernels.bound_tree import TreeCosts
from ..utils.arrays import Array

# Budgets at effort 1. For proofs: 20 s of two cores, a multiple on a GPU, a fraction on NumPy.
PROOF_BUDGET_SECONDS = {"cpu": 40.0, "cuda": 40.0 * 25, "numpy": 40.0 / 40}
BEAM_BUDGET_SECONDS = 6.0
ADAPTIVE_BUDGET_SECONDS = 24.0
AVERAGING_BUDGET_SECONDS = 20.0
TRIVIAL_SECONDS = 0.03
"""Below this, visiting every subset is cheaper than any cleverness."""

NUMPY_SPEED_CORES = 1 / 25
GPU_START_SECONDS = 0.5

LONE_SUBSET_SUBSETS = 2000
"""A subset walked to on its own costs this many that share their prefixes."""

BOUND_TASK_NANOSECONDS = 2.5e7
BOUND_OVERHEAD_NANOSECONDS = 7e5
"""What a task costs before it does anything."""
UNCOMPILED_FACTOR = 10
"""A tree in plain Python, against compiled."""
DELETION_TREE_NANOSECONDS = TreeCosts(
    factorisation=2000.0,
    factorisation_by_cubed_size=0.4,
    node=60.0,
    node_by_entry=0.1,
    leaf_by_squared_size=0.5,
    leaf_by_cubed_size=0.02,
    leader=3e4,
)


def device_speed_cores(device: Device) -> float:
    return 4 * device.float64_rate


def walk_nanoseconds(statistic: Statistic) -> float:
    """One subset in a full walk."""
    recurrence = statistic.recurrence
    if recurrence.over_rows:
        return 10 + 0.35 * statistic.moments.n_rows
    # With fewer features in registers, the stack's traffic shows.
    return 0.15 * recurrence.feature_width + (0.35 if recurrence.unrolled < 5 else 0.0)


def subtree_nanoseconds(statistic: Statistic, n_free: int, depth: int) -> float:
    """One subset in a walk that may be cut off at a depth."""
    return walk_nanoseconds(statistic) * (1 if depth > n_free // 2 else 2)


def tile_nanoseconds(statistic: Statistic, size: int) -> float:
    # Each pair's covariance must be computed once, which only larger subsets share.
    shared = 3 + statistic.moments.n_rows / 40 if size == 2 else 0
    return walk_nanoseconds(statistic) * (1 + size**2 / 20) + shared


def solve_nanoseconds(statistic: Statistic, n_columns: Array) -> Array:
    """One subset solved on its own."""
    n_rows = statistic.moments.n_rows if statistic.reads_rows else 0
    factorising = 400 + 10 * n_columns**2 + n_columns**3 / 2
    if statistic.n_refits:
        return statistic.n_refits * factorising + 12 * n_rows * (n_columns + 3) ** 2
    return factorising + n_rows * (15 + n_columns)


def expansion_nanoseconds(statistic: Statistic, sizes: list[int]) -> float:
    """All the neighbours of subsets of these sizes, in one batch."""
    largest, dataset = max(sizes), statistic.dataset
    per_cell = 8 * statistic.recurrence.feature_width + largest / 4
    if statistic.moments.dense is None:
        per_cell += dataset.n_rows / 20
    # The first term is Python's calls.
    return 1e5 * (largest + 5) + per_cell * sum(sizes) * dataset.n_columns


def draw_nanoseconds(statistic: Statistic, size: int, n_free: int) -> float:
    """One subset drawn at random and solved."""
    return float(solve_nanoseconds(statistic, size) + 20 * n_free)


def averaged_nanoseconds(statistic: Statistic, size: int, n_free: int) -> float:
    """Whatever the backend, the host must decode a survivor's features and solve it twice."""
    return float(solve_nanoseconds(statistic, size + 4) + 100 * min(n_free, 400))
