"""The cost model: counted work, in the time that one CPU core would take.

Plans and budgets use these figures and never a clock, so what gets proven repeats on any machine.
Names end in their unit. `python -m benchmarks cost_model` sets them beside measured times.
"""

import math

import numpy as np

from ..backends.cuda import Device
from ..criteria.conditioning import has_bounds, tiles_in_single
from ..criteria.left_out import LeftOut
from ..criteria.ridge_form import RidgeForm
from ..criteria.solves import FEWEST_FOR_LAPACK
from ..criteria.statistic import Statistic
from ..kernels.allowances import ALLOWANCES, SHORTENING
from ..kernels.class_pairs import ClassPairs
from ..kernels.tree_task import TreeCosts
from ..utils.arrays import Array

# Budgets at effort 1. For `auto`: 20 s of two cores, a fraction on NumPy, and 20 s of a GPU.
PROOF_BUDGET_SECONDS = {"cpu": 40.0, "numpy": 40.0 / 40}
GPU_WAIT_SECONDS = 20.0
# Shares of that budget: the most for the beams, and the most for visiting small sizes.
HEURISTIC_SHARE, VISITING_SHARE = 0.5, 0.8
SHARE_FOR_LISTS = 0.1
"""For lists that nobody asked for."""
PRICES_SHARE = 0.2
"""For the table of the best score at each price."""
BOUND_SHARE_OF_A_VISIT = 0.2
"""What a bound may spend on trying to be cheaper than visiting every subset."""
BEAM_BUDGET_SECONDS = 6.0
ADAPTIVE_BUDGET_SECONDS = 24.0
AVERAGING_BUDGET_SECONDS = 20.0
TRIVIAL_SECONDS = 0.03
"""Below this, visiting every subset is cheaper than any cleverness."""

NUMPY_SPEED_CORES = 1 / 35
GPU_START_SECONDS = 0.5
FEWEST_RIDGE_CELLS_FOR_A_GPU = 500_000

LONE_SUBSET_SUBSETS = 2000
"""A subset walked to on its own costs this many that share their prefixes."""

PART_SECONDS = 6e-4
"""What each further part of a stage costs, however few its subsets."""
SINGLE_SUBTREE_SHARE, SINGLE_TILE_SHARE = 0.6, 0.4
"""What float32 leaves of a walk's time, with some room for falling back to float64."""
FEWEST_SINGLE_ROOT_SUBSETS = 1 << 13
SHORTEST_SINGLE_NANOSECONDS = 3e6
"""A shorter walk does not repay the float32 screen's second launch."""
SECOND_LOOK_NANOSECONDS = 4e3
"""The walking that pays for one survivor of float32 to be screened again in float64."""

LEAVES_ON_THE_HOST_SECONDS = 0.5
"""How long a deletion tree runs before a GPU takes its leaves."""
SHORTEST_LAUNCH_NANOSECONDS = 1e7
"""Less of one core's work is not worth sending to a GPU."""
BOUND_TASK_NANOSECONDS = 2.5e7
RIDGE_TASK_NANOSECONDS = 6e7
SUPERSET_TASK_NANOSECONDS = 6e7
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


def device_speed_cores(device: Device, single: bool) -> float:
    """Estimated from the instructions and the stack's traffic of a subset under `split`, which
    counts as 0.75 ns. No device has been timed."""
    if single:
        return 0.75 * SINGLE_SUBTREE_SHARE / (90 / device.float32_rate + 0.3 / device.float64_rate)
    return 0.75 / (170 / device.float32_rate + 33 / device.float64_rate)


def leaf_gain(double_speed_cores: float) -> int:
    """How many times larger and cheaper a tree's leaves are on such a GPU than on two cores."""
    return int(np.clip(double_speed_cores / 2, 1, 16))


def walk_nanoseconds(statistic: Statistic) -> float:
    """One subset in a full walk."""
    recurrence = statistic.recurrence
    if recurrence.over_rows:
        return 10 + (1.2 if recurrence.walks_refits else 0.35) * statistic.moments.n_rows
    if isinstance(recurrence, ClassPairs):
        return (1.3 * recurrence.node_width + recurrence.n_matrices) * (1 + 2 * recurrence.is_large)
    # With fewer features in registers, the stack's traffic shows.
    return 0.15 * recurrence.feature_width + (0.35 if recurrence.unrolled < 5 else 0.0)


def subtree_nanoseconds(statistic: Statistic, n_free: int, depth: int) -> float:
    """One subset in a walk that may be cut off at a depth."""
    share = SINGLE_SUBTREE_SHARE if has_bounds(statistic) else 1.0
    return share * walk_nanoseconds(statistic) * (1 if depth > n_free // 2 else 2)


def second_looks_outweigh(statistic: Statistic, share_left: float) -> bool:
    """Whether a walk that leaves this share of its short twigs is not worth trying in float32.
    The share is a sample's, so it gets the benefit of the doubt."""
    n_subsets = 2 ** (ALLOWANCES[type(statistic.recurrence)].twig_size - SHORTENING)
    return bool(
        share_left * SECOND_LOOK_NANOSECONDS > 1.5 * n_subsets * walk_nanoseconds(statistic)
    )


def block_walk_nanoseconds(
    statistic: Statistic, width: Array, n_free: Array, depth: Array
) -> Array:
    """One subset in the walk over features of about `width` columns."""
    recurrence = statistic.recurrence
    if recurrence.walks_refits:  # it has no such walk
        return math.inf
    # A shallow tree's nodes have many children, and update the columns of all.
    spread = np.maximum(n_free / np.maximum(depth, 1) / 2, 1.0)
    if recurrence.over_rows:
        return walk_nanoseconds(statistic) * width * (1 + width / 2) + 4 * width**3 * spread
    by_column = 3 * walk_nanoseconds(statistic) + width * recurrence.feature_width / 4
    return 1 + width * by_column + 0.15 * recurrence.pair_width * width**3 * spread


def tile_nanoseconds(statistic: Statistic, size: int) -> float:
    # Each pair's covariance must be computed once, which only larger subsets share.
    shared = 3 + statistic.moments.n_rows / 40 if size == 2 else 0
    share = SINGLE_TILE_SHARE if tiles_in_single(statistic, size) else 1.0
    return share * walk_nanoseconds(statistic) * (1 + size**2 / 20) + shared


def root_nanoseconds(statistic: Statistic, n_fixed: Array, n_free: Array) -> Array:
    """Building a walk's root from these columns. Each choice among the blocks needs its own."""
    recurrence, n_columns = statistic.recurrence, n_fixed + n_free
    if recurrence.walks_refits:
        return statistic.moments.n_rows * n_columns**2 * (0.5 + n_fixed / 20)
    if recurrence.over_rows:
        return n_columns * (n_columns + statistic.moments.n_rows / 8) * (2 + n_fixed / 2)
    return 300 + recurrence.pair_width * n_columns**2 * (0.8 + n_fixed / 30)


def ridge_form_seconds(statistic: Statistic) -> float:
    """Setting up the ridge bound, before its first node."""
    n_rows, n_columns = statistic.moments.n_rows, statistic.dataset.n_columns
    if statistic.moments.dense is not None and n_rows >= n_columns:
        return 5e-10 * n_columns**3
    return 1.2e-10 * n_rows * n_columns * min(n_rows, n_columns)


def ridge_pass_nanoseconds(
    form: RidgeForm, n_nodes: int, n_pooled: int, n_steps: int, n_checked: int
) -> float:
    """One batch of the ridge tree."""
    n_contrasts, (n_columns, depth) = form.contrasts.shape[0], form.factor.shape
    shared = 6e5 + 0.08 * n_pooled * min(n_pooled, depth) * (n_pooled + depth) + 5 * n_columns
    relaxing = n_pooled * (n_steps * (4 + n_pooled / 45) + 30 + depth / 8)
    checking = n_columns * (2 + depth / 22)
    return float(shared + n_contrasts * (n_nodes * relaxing + n_checked * checking))


def ridge_suits_a_gpu(form: RidgeForm) -> bool:
    """A pass makes some hundreds of calls, which only a large check can outweigh."""
    return bool(math.prod(form.factor.shape) >= FEWEST_RIDGE_CELLS_FOR_A_GPU)


def survivors_worth_keeping(statistic: Statistic, n_columns: int, nanoseconds: float) -> int:
    """By a launch of that much work, which is repeated if it finds more. Confirming so many
    subsets of this width costs a quarter as much."""
    return int(nanoseconds / 4 / solve_nanoseconds(statistic, n_columns))


def superset_node_nanoseconds(statistic: Statistic, n_columns: Array) -> Array:
    """A set's bounds without each of its columns."""
    return (
        1.5 * solve_nanoseconds(statistic, n_columns)
        + 40 * statistic.recurrence.node_width * n_columns
    )


def superset_pass_nanoseconds(statistic: Statistic, n_columns: Array) -> float:
    """One batch of the superset tree, without its leaves. All are padded to the widest."""
    return float(1e6 + len(n_columns) * superset_node_nanoseconds(statistic, n_columns.max()))


def solve_nanoseconds(statistic: Statistic, n_columns: Array) -> Array:
    """One subset solved on its own."""
    n_rows = statistic.moments.n_rows if statistic.reads_rows else 0
    factorising = np.where(
        n_columns < FEWEST_FOR_LAPACK,
        400 + 10 * n_columns**2 + n_columns**3 / 2,
        2e4 + 18 * n_columns**2 + n_columns**3 / 25,
    )
    if isinstance(statistic, LeftOut) and statistic.n_refits:
        summing = (0.5 if statistic.refitter.holds_all else 4) * n_rows * (n_columns + 3) ** 2
        return statistic.n_refits * factorising / 2 + summing
    if isinstance(recurrence := statistic.recurrence, ClassPairs):
        factorising = recurrence.n_matrices * factorising + recurrence.node_width * (
            40 + 5 * n_columns
        )
    else:
        factorising = factorising + 2.7 * (len(statistic.moments.contrasts) - 1) * n_columns**2
    return factorising + n_rows * (15 + n_columns)


def expansion_nanoseconds(statistic: Statistic, sizes: list[int]) -> float:
    """All the neighbours of subsets of these sizes, in one batch."""
    largest, dataset = max(sizes), statistic.dataset
    per_cell = 8 * statistic.recurrence.feature_width + largest / 4
    n_calls = largest + 5
    if isinstance(recurrence := statistic.recurrence, ClassPairs):
        per_cell += 30 * recurrence.node_width + (recurrence.n_matrices - 1) * largest / 4
        n_calls *= 1 + (recurrence.node_width + 6 * recurrence.n_matrices) // 25
    if statistic.moments.dense is None:
        per_cell += dataset.n_rows / 20
    return 1e5 * n_calls + per_cell * sum(sizes) * dataset.n_columns


def draw_nanoseconds(statistic: Statistic, size: int, n_free: int) -> float:
    """One subset drawn at random and solved."""
    return float(solve_nanoseconds(statistic, size) + 20 * n_free)


def averaged_nanoseconds(statistic: Statistic, size: int, n_free: int) -> float:
    """Whatever the backend, the host must decode a survivor's features and solve it twice."""
    return float(solve_nanoseconds(statistic, size + 4) + 100 * min(n_free, 400))
