"""The deletion tree of branch and bound, as plain loops that Numba can compile.

A node lists its fixed features and then its free ones, and stands for the fixed ones with any of
the free. Its value bounds every such subset. Child t fixes the t free features that would cost most
to drop and drops the next, so the largest subtrees lose the most and are pruned soonest.

Open nodes wait as rows. Each is factorised afresh, and explored by drops from there.
"""

from typing import NamedTuple

import numpy as np

from . import block_nodes, drops, set_factor, tree_limits, tree_path, tree_records
from .drops import Drops, drop, empty_drops, loss_of
from .marks import allocates_nothing
from .set_factor import (
    Array,
    Factor,
    Statistics,
    empty_factor,
    factorise,
    n_extra_columns,
    n_inflated,
)
from .tree_limits import BARRED, Limits, allows, n_allowed, narrow
from .tree_path import (
    DECIDED,
    POSITION,
    Path,
    branch,
    cheapest,
    depth_of,
    empty_path,
    list_free,
    next_child,
    promote_copies,
    set_keys,
)
from .tree_records import (
    DEPTH,
    N_FIXED,
    N_MEMBERS,
    Rows,
    Standings,
    empty_rows,
    rank,
    read_row,
    write_row,
)

# Handing a node back costs a factorisation, so smaller ones are finished even over quota.
_SMALLEST_HANDED_BACK = 12
_MOST_ROWS = 8192
# Backward elimination gets this share of the work even while it finds no leader.
_SHARE_FOR_ELIMINATION = 0.03

_TALLY = np.dtype(
    [
        ("work", "f8"),  # nanoseconds counted so far
        ("credit", "f8"),  # nanoseconds that backward elimination may still take
        # Of the node that was last factorised:
        ("allowance", "f8"),
        ("n_extra", "i8"),
        ("width", "i8"),
        ("is_valid", "i8"),
    ]
)


class TreeCosts(NamedTuple):
    """Counted work, in nanoseconds."""

    factorisation: float
    factorisation_by_cubed_size: float
    node: float
    node_by_entry: float
    """For each feature in each pass over them: one a drop so far, and several a contrast."""
    leaf_by_squared_size: float
    """Besides its walk."""
    leaf_by_cubed_size: float
    leader: float
    """What backward elimination may spend for each leader that it finds."""


class Task(NamedTuple):
    statistics: Statistics
    safe_inflation: float
    """Up to this a set and its subsets are surely valid, and their values are their scores."""
    walk_costs: Array
    """By free features and depth, a leaf's cost; infinite where branching is cheaper."""
    block_walk_costs: Array
    """Likewise, where some of them have several columns."""
    widest: int
    """The most columns in a free feature of a leaf."""
    limits: Limits
    costs: TreeCosts
    quota: float


class Tree(NamedTuple):
    factor: Factor
    drops: Drops
    path: Path
    open: Rows
    leaves: Rows
    """For the walk. No subset is in two of them."""
    sightings: Rows
    """Single subsets that raised a threshold. Each is also in a leaf or under an open node."""
    tally: Array


def plant(task: Task, nodes: Array) -> Tree:
    """Room for `prune` to explore these nodes."""
    n_features = len(task.statistics.starts) - 1
    chain = empty_drops(*task.statistics.contrasts.shape[::-1])
    # Dividing adds a row for each feature at most, and so does leaving a path.
    spare = 2 * n_features + 4
    n_blocks = int(np.count_nonzero(np.diff(task.statistics.starts) > 1))
    waiting = empty_rows(len(nodes) + spare + (n_blocks + 2) ** 2 // 2, n_features)
    waiting.rows[: len(nodes)], waiting.values[:], waiting.filled[0] = nodes, np.inf, len(nodes)
    waiting.rows[: len(nodes), DEPTH] = nodes[:, N_MEMBERS] - nodes[:, N_FIXED]
    tally = np.zeros(1, _TALLY)
    tally["credit"] = 10 * task.costs.leader
    path = empty_path(n_features, len(chain.ceilings))
    leaves, sightings = (empty_rows(_MOST_ROWS + spare, n_features) for _ in range(2))
    return Tree(empty_factor(task.statistics), chain, path, waiting, leaves, sightings, tally)


@allocates_nothing
def prune(task: Task, standings: Standings, tree: Tree) -> None:
    """Explore the open nodes, from the last, until about the quota of counted work is spent."""
    path, tally = tree.path, tree.tally[0]
    while tree.open.filled[0] and tally["work"] <= task.quota and not _is_full(tree.leaves):
        level = 0 if _open_next(task, standings.thresholds, tree) else -1
        thresholds = standings.thresholds[tally["n_extra"]]
        while level >= 0:
            dropped, cost = _enter(task.costs, tree, level)
            if level == 0 or (tally["is_valid"] and tally["credit"] > 0):
                _eliminate(task, standings, tree, level, dropped, cost)
            n_open = _narrow(task.limits, tree, level, dropped, cost)
            depth = depth_of(
                path, tree.drops, level, dropped, thresholds, tally["allowance"], tally["width"]
            )
            depth = _delegate(task, standings, tree, level, depth, n_open)
            _branch(task.limits, path, level, depth, n_open, tally["width"])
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
    """How many of a node's free features may join its fixed ones. Under limits it lists them."""
    path, tally = tree.path, tree.tally[0]
    node = path.nodes[level]
    if not limits.binds:
        return int(node["n_free"])
    n_fixed = node["n_fixed"]
    set_keys(path, tree.drops, level, dropped, dropped, tally["width"])
    list_free(path, level, n_fixed, tally["width"])
    size, largest = narrow(limits, path.members, n_fixed, n_fixed + node["n_free"])
    node["largest"] = min(node["largest"], largest)
    tally["work"] += cost
    return int(size - n_fixed)


def _branch(limits: Limits, path: Path, level: int, depth: int, n_open: int, width: int) -> None:
    """A node with a feature that cannot join has one child, which drops it."""
    node = path.nodes[level]
    if depth < 0 or n_open == node["n_free"]:
        branch(path, level, depth, width)
        if limits.binds and depth > 0:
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


def _is_full(written: Rows) -> bool:
    return bool(written.filled[0] >= _MOST_ROWS)


def _open_next(task: Task, all_thresholds: Array, tree: Tree) -> bool:
    """Take the last open node, and say whether it now heads the path. If not, it is dealt with."""
    tally, members, starts = tree.tally[0], tree.path.members, task.statistics.starts
    tree.open.filled[0] = row = tree.open.filled[0] - 1
    n_fixed, size = read_row(tree.open.rows, row, members)
    bound, largest = tree.open.values[row], n_fixed + tree.open.rows[row, DEPTH]
    if not allows(task.limits, members, n_fixed):
        return False
    if task.limits.binds:
        size, affordable = narrow(task.limits, members, n_fixed, size)
        largest = min(largest, affordable)
    n_extra, n_free = n_extra_columns(starts, members, 0, n_fixed), size - n_fixed
    n_columns = size + n_extra_columns(starts, members, 0, size)
    shape = block_nodes.narrowest(starts, members, n_fixed, size)
    depth = block_nodes.deepest(all_thresholds, n_fixed, n_extra, shape, largest - n_fixed, bound)
    has_blocks = shape[0] < n_free
    if depth < 0 or (has_blocks and _walks_blocks(task, tree, n_fixed, size, depth, bound)):
        return False
    costs = task.costs
    tally["work"] += costs.factorisation + costs.factorisation_by_cubed_size * n_columns**3
    value, allowance, inflation, culprit = factorise(task.statistics, members, size, tree.factor)
    depth = block_nodes.deepest(all_thresholds, n_fixed, n_extra, shape, depth, value + allowance)
    if depth < 0 or (culprit < n_fixed and task.statistics.most_inflation < np.inf):
        return False
    walking = np.inf if has_blocks else task.walk_costs[n_free, depth]
    if has_blocks and value < np.inf:
        # A path drops only single columns, so blocks are decided first.
        n_free_columns = n_columns - n_fixed - n_extra
        margin, n_contrasts = allowance / value, len(task.statistics.contrasts)
        width = drops.begin(tree.drops, tree.factor.work, n_columns, n_free_columns, margin)
        block_nodes.weigh(starts, tree.path, tree.drops, n_fixed, size, value, width, task.widest)
        counts = n_fixed, n_extra, n_free
        depth = block_nodes.deepest_by_floors(
            all_thresholds, tree.path, n_contrasts, counts, shape, depth, value, allowance
        )
        if depth >= 0 and not _walks_blocks(task, tree, n_fixed, size, depth, value + allowance):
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


def _walks_blocks(
    task: Task, tree: Tree, n_fixed: int, size: int, depth: int, bound: float
) -> bool:
    """Make a leaf of the node in `members`, if it is small enough."""
    walking, members = task.block_walk_costs[size - n_fixed, depth], tree.path.members
    starts = task.statistics.starts
    for place in range(n_fixed, size if depth else n_fixed):
        if n_extra_columns(starts, members, place, place + 1) >= task.widest:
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


def _delegate(
    task: Task, standings: Standings, tree: Tree, level: int, depth: int, n_free: int
) -> int:
    """Write a row for what the tree will not explore of a node, with the `n_free` features that
    may join. Returns the depth left to it."""
    node, tally, members = tree.path.nodes[level], tree.tally[0], tree.path.members
    n_fixed = node["n_fixed"]
    size, bound = n_fixed + n_free, node["value"] + tally["allowance"]
    is_hopeful = n_free == node["n_free"] and bound > standings.thresholds[tally["n_extra"], size]
    is_hopeful = is_hopeful and allows(task.limits, members, size)
    if depth < 0 and not is_hopeful:
        return depth
    walked = n_free if is_hopeful else depth
    walking = task.walk_costs[n_free, walked] if depth >= 0 else np.inf
    is_late = tally["work"] > task.quota and level > 0 and n_free >= _SMALLEST_HANDED_BACK
    is_full = _is_full(tree.leaves)
    if not (is_hopeful or walking < np.inf or is_late or is_full):
        return depth
    if not task.limits.binds:
        list_free(tree.path, level, n_fixed, tally["width"])
    if is_full or (is_late and walking == np.inf):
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
    task: Task, standings: Standings, tree: Tree, origin: int, dropped: int, cost: float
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
            is_allowed = allows(task.limits, path.members, size)
            if is_allowed and rank(
                standings, path.members, size, n_extra, value - tally["allowance"]
            ):
                tally["credit"] += task.costs.leader
                if not _is_full(tree.sightings):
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
    *block_nodes.HELPERS,
    _narrow,
    _branch,
    _walks_blocks,
    _is_full,
    _enter,
    _open_next,
    _divide,
    _delegate,
    _eliminate,
)
