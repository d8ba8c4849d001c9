"""Open a waiting node of the deletion tree: factorise it, and prune it, divide it, make it a leaf
or start a path from it."""

import numpy as np

from . import block_nodes, drops, tree_path
from .set_factor import Array, factorise, n_extra_columns, n_inflated
from .tree_limits import Limits, allows, narrow
from .tree_records import DEPTH, Rows, read_row, write_row
from .tree_task import BlockLeaves, Task, Tree


def open_next(
    task: Task, limits: Limits | None, blocks: BlockLeaves | None, all_thresholds: Array, tree: Tree
) -> bool:
    """Take the last open node, and say whether it now heads the path. If not, it is dealt with."""
    tally, members, starts = tree.tally[0], tree.path.members, task.statistics.starts
    tree.open.filled[0] = row = tree.open.filled[0] - 1
    n_fixed, size = read_row(tree.open.rows, row, members)
    bound, largest = tree.open.values[row], n_fixed + tree.open.rows[row, DEPTH]
    if not allows(limits, members, n_fixed):
        return False
    if limits is not None:
        size, affordable = narrow(limits, members, n_fixed, size)
        largest = min(largest, affordable)
    n_extra, n_free = n_extra_columns(starts, members, 0, n_fixed), size - n_fixed
    n_columns = size + n_extra_columns(starts, members, 0, size)
    shape = block_nodes.narrowest(starts, members, n_fixed, size)
    depth = block_nodes.deepest(all_thresholds, n_fixed, n_extra, shape, largest - n_fixed, bound)
    has_blocks = shape[0] < n_free
    if depth < 0:
        return False
    if (
        blocks is not None
        and has_blocks
        and _walks(task, blocks, tree, n_fixed, size, depth, bound)
    ):
        return False
    costs = task.costs
    tally["work"] += costs.factorisation + costs.factorisation_by_cubed_size * n_columns**3
    value, allowance, inflation, culprit = factorise(task.statistics, members, size, tree.factor)
    depth = block_nodes.deepest(all_thresholds, n_fixed, n_extra, shape, depth, value + allowance)
    if depth < 0 or (culprit < n_fixed and task.statistics.most_inflation < np.inf):
        return False
    walking = np.inf if has_blocks else task.walk_costs[n_free, depth]
    if blocks is not None and has_blocks and value < np.inf:
        # A path drops only single columns, so blocks are decided first.
        n_free_columns = n_columns - n_fixed - n_extra
        margin, n_contrasts = allowance / value, len(task.statistics.contrasts)
        width = drops.begin(tree.drops, tree.factor.work, n_columns, n_free_columns, margin)
        block_nodes.weigh(starts, tree.path, tree.drops, n_fixed, size, value, width, blocks.widest)
        counts = n_fixed, n_extra, n_free
        depth = block_nodes.deepest_by_floors(
            all_thresholds, tree.path, n_contrasts, counts, shape, depth, value, allowance
        )
        if depth >= 0 and not _walks(task, blocks, tree, n_fixed, size, depth, value + allowance):
            block_nodes.open_children(tree.open, tree.path, n_fixed, size, depth, value, allowance)
    elif value == np.inf and walking < np.inf:
        tally["work"] += walking
        write_row(tree.leaves, members, n_fixed, size, depth, value)
    elif value == np.inf or (
        culprit < size and n_inflated(tree.factor, n_columns, inflation) <= n_fixed + depth
    ):
        # Invalid subsets of a wanted size would flood the confirmation, and raise no threshold.
        place = culprit if n_fixed <= culprit < size else n_fixed
        _divide(tree.open, members, n_fixed, size, place, value + allowance)
    else:
        margin = allowance / value
        width = drops.begin(tree.drops, tree.factor.work, n_columns, n_free, margin)
        tree_path.start(tree.path, n_fixed, size, value, width)
        tally["allowance"], tally["n_extra"], tally["width"] = allowance, n_extra, width
        tally["is_valid"] = inflation <= task.safe_inflation
        return True
    return False


def _walks(
    task: Task, blocks: BlockLeaves, tree: Tree, n_fixed: int, size: int, depth: int, bound: float
) -> bool:
    """Make a leaf of the node in `members`, if it is small enough."""
    walking, members = blocks.walk_costs[size - n_fixed, depth], tree.path.members
    starts = task.statistics.starts
    for place in range(n_fixed, size if depth else n_fixed):
        if n_extra_columns(starts, members, place, place + 1) >= blocks.widest:
            return False
    if walking < np.inf:
        n_columns = size + n_extra_columns(starts, members, 0, size)
        building = task.costs.leaf_by_squared_size + task.costs.leaf_by_cubed_size * n_columns
        tree.tally[0]["work"] += walking + n_columns**2 * building
        write_row(tree.leaves, members, n_fixed, size, depth, bound)
    return bool(walking < np.inf)


def _divide(into: Rows, members: Array, n_fixed: int, size: int, place: int, bound: float) -> None:
    """Open a node's two halves, with and without the member at `place`."""
    members[n_fixed], members[place] = members[place], members[n_fixed]
    write_row(into, members, n_fixed + 1, size, size - n_fixed - 1, bound)
    members[n_fixed] = members[size - 1]
    write_row(into, members, n_fixed, size - 1, size - n_fixed - 1, bound)


HELPERS = (*block_nodes.HELPERS, open_next, _walks, _divide)
