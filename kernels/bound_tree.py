"""The deletion tree of branch and bound, as plain loops that Numba can compile.

A node lists its fixed features and then its free ones, and stands for the fixed ones with any of
the free. Its value bounds every such subset. Child t fixes the t free features that would cost most
to drop and drops the next, so the largest subtrees lose the most and are pruned soonest.

Open nodes wait as rows. Each is factorised afresh, and explored by drops from there.
"""

import numpy as np

from . import drops, set_factor, tree_limits, tree_opening, tree_path, tree_records
from .drops import drop, loss_of
from .marks import allocates_nothing
from .tree_limits import BARRED, Limits, allows, n_allowed, narrow
from .tree_opening import open_next
from .tree_path import (
    DECIDED,
    POSITION,
    Path,
    branch,
    cheapest,
    depth_of,
    list_free,
    next_child,
    promote_copies,
    set_keys,
)
from .tree_records import Standings, rank, write_row
from .tree_task import BlockLeaves, Task, Tree, TreeCosts, is_full

# Handing a node back costs a factorisation, so smaller ones are finished even over quota.
_SMALLEST_HANDED_BACK = 12
# Backward elimination gets this share of the work even while it finds no leader.
_SHARE_FOR_ELIMINATION = 0.03


@allocates_nothing
def prune(
    task: Task, limits: Limits | None, blocks: BlockLeaves | None, standings: Standings, tree: Tree
) -> None:
    """Explore the open nodes, from the last, until about the quota of counted work is spent.

    Numba compiles no branch that an argument of None rules out, which spares most users a wait.
    """
    path, tally = tree.path, tree.tally[0]
    while tree.open.filled[0] and tally["work"] <= task.quota and not is_full(tree.leaves):
        level = 0 if open_next(task, limits, blocks, standings.thresholds, tree) else -1
        thresholds = standings.thresholds[tally["n_extra"]]
        while level >= 0:
            dropped, cost = _enter(task.costs, tree, level)
            if level == 0 or (tally["is_valid"] and tally["credit"] > 0):
                _eliminate(task, limits, standings, tree, level, dropped, cost)
            n_open = path.nodes[level]["n_free"]
            if limits is not None:
                n_open = _narrow(limits, tree, level, dropped, cost)
            depth = depth_of(
                path, tree.drops, level, dropped, thresholds, tally["allowance"], tally["width"]
            )
            depth = _delegate(task, limits, standings, tree, level, depth, n_open)
            if limits is None:
                branch(path, level, depth, tally["width"])
            else:
                _branch_within(limits, path, level, depth, n_open, tally["width"])
            level = next_child(path, tree.drops, level, thresholds, tally["allowance"])


def _enter(costs: TreeCosts, tree: Tree, level: int) -> tuple[int, float]:
    """Make the drop that leads to a node. Returns that feature's key, and the cost of the step."""
    nodes, tally, dropped = tree.path.nodes, tree.tally[0], DECIDED
    if level > 0:
        dropped = tree.path.picks[nodes[level]["n_fixed"]]
        kept = nodes[level]["value"] / nodes[level - 1]["value"]
        drop(tree.drops, level - 1, dropped & POSITION, kept, tally["width"])
    n_passes = level + 12 * tree.drops.weights.shape[1]
    cost = costs.node + costs.node_by_entry * tally["width"] * n_passes
    tally["work"] += cost
    tally["credit"] += _SHARE_FOR_ELIMINATION * cost
    return dropped, cost


def _narrow(limits: Limits, tree: Tree, level: int, dropped: int, cost: float) -> int:
    """How many of a node's free features may join its fixed ones. It lists them."""
    path, tally = tree.path, tree.tally[0]
    node = path.nodes[level]
    n_fixed = node["n_fixed"]
    set_keys(path, tree.drops, level, dropped, dropped, tally["width"])
    list_free(path, level, n_fixed, tally["width"])
    size, largest = narrow(limits, path.members, n_fixed, n_fixed + node["n_free"])
    node["largest"] = min(node["largest"], largest)
    tally["work"] += cost
    return int(size - n_fixed)


def _branch_within(
    limits: Limits, path: Path, level: int, depth: int, n_open: int, width: int
) -> None:
    """A node with a feature that cannot join has one child, which drops it."""
    node = path.nodes[level]
    if depth < 0 or n_open == node["n_free"]:
        branch(path, level, depth, width)
        if depth > 0:
            allowed = n_allowed(limits, path.members, node["largest"])
            node["child"] = allowed - node["n_fixed"] + 1
        return
    keys, costliest = path.keys[level + 1], -1
    for j in range(width):
        if keys[j] < DECIDED and limits.marks[path.features[j]] == BARRED:
            costliest = max(costliest, keys[j])
    # The child frees the features whose keys are below that of its drop.
    keys[costliest & POSITION] = path.picks[node["n_fixed"]] = DECIDED // 2 | costliest & POSITION
    node["largest"], node["child"] = node["n_fixed"] + depth, 1


def _delegate(
    task: Task,
    limits: Limits | None,
    standings: Standings,
    tree: Tree,
    level: int,
    depth: int,
    n_free: int,
) -> int:
    """Write a row for what the tree will not explore of a node, with the `n_free` features that
    may join. Returns the depth left to it."""
    node, tally, members = tree.path.nodes[level], tree.tally[0], tree.path.members
    n_fixed = node["n_fixed"]
    size, bound = n_fixed + n_free, node["value"] + tally["allowance"]
    is_hopeful = n_free == node["n_free"] and bound > standings.thresholds[tally["n_extra"], size]
    is_hopeful = is_hopeful and allows(limits, members, size)
    if depth < 0 and not is_hopeful:
        return depth
    walked = n_free if is_hopeful else depth
    walking = task.walk_costs[n_free, walked] if depth >= 0 else np.inf
    is_late = tally["work"] > task.quota and level > 0 and n_free >= _SMALLEST_HANDED_BACK
    has_no_room = is_full(tree.leaves)
    if not (is_hopeful or walking < np.inf or is_late or has_no_room):
        return depth
    if limits is None:
        list_free(tree.path, level, n_fixed, tally["width"])
    if has_no_room or (is_late and walking == np.inf):
        write_row(tree.open, members, n_fixed, size, walked, bound)
        return -1
    if is_hopeful and tally["is_valid"]:
        rank(standings, members, size, tally["n_extra"], node["value"] - tally["allowance"])
    if walking == np.inf:  # only the whole set is left to the walk
        n_fixed, walked, walking = size, 0, 0.0
    else:
        depth = -1
    costs = task.costs
    tally["work"] += walking + size**2 * (
        costs.leaf_by_squared_size + costs.leaf_by_cubed_size * n_fixed
    )
    write_row(tree.leaves, members, n_fixed, size, walked, bound)
    return depth


def _eliminate(
    task: Task,
    limits: Limits | None,
    standings: Standings,
    tree: Tree,
    origin: int,
    dropped: int,
    cost: float,
) -> None:
    """Backward elimination from a node meets good subsets of each size, and near-copies."""
    path, chain, tally = tree.path, tree.drops, tree.tally[0]
    node, width, n_extra = path.nodes[origin], tally["width"], tally["n_extra"]
    value, limit = node["value"], dropped
    for level in range(origin, origin + node["n_free"] + 1):
        set_keys(path, chain, level, dropped, limit, width)
        size = node["n_fixed"] + node["n_free"] - (level - origin)
        if origin == 0 < level:
            promote_copies(path, chain, level, width)
        if tally["is_valid"] and value > standings.thresholds[n_extra, size]:
            list_free(path, level, node["n_fixed"], width)
            is_allowed = allows(limits, path.members, size)
            if is_allowed and rank(
                standings, path.members, size, n_extra, value - tally["allowance"]
            ):
                tally["credit"] += task.costs.leader
                if not is_full(tree.sightings):
                    write_row(tree.sightings, path.members, size, size, 0, value)
        if size > node["n_fixed"]:
            dropped, limit = cheapest(path.keys[level + 1], width), DECIDED
            after = max(1.0, value * (1.0 - loss_of(chain, level, dropped & POSITION)))
            drop(chain, level, dropped & POSITION, after / value, width)
            value = after
        tally["work"] += cost
        tally["credit"] -= cost


HELPERS = (
    *set_factor.HELPERS,
    *drops.HELPERS,
    *tree_records.HELPERS,
    *tree_path.HELPERS,
    *tree_limits.HELPERS,
    *tree_opening.HELPERS,
    is_full,
    _narrow,
    _branch_within,
    _enter,
    _delegate,
    _eliminate,
)
