"""The deletion tree of branch and bound, as plain loops that Numba can compile.

A node lists its fixed features and then its free ones, and stands for the fixed ones with any of
the free. Its value bounds every such subset. Child t fixes the t free features that would cost most
to drop and drops the next, so the largest subtrees lose the most and are pruned soonest.

Open nodes wait as rows. Each is factorised afresh, and explored by drops from there.
"""

from typing import NamedTuple

import numpy as np

from . import drops, set_factor, tree_path, tree_records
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
    last_alive,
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
    waiting = empty_rows(len(nodes) + spare, n_features)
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
                _eliminate(standings, tree, level, dropped, cost, task.costs.leader)
            depth = depth_of(
                path, tree.drops, level, dropped, thresholds, tally["allowance"], tally["width"]
            )
            branch(path, level, _delegate(task, standings, tree, level, depth), tally["width"])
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


def _is_full(written: Rows) -> bool:
    return bool(written.filled[0] >= _MOST_ROWS)


def _open_next(task: Task, all_thresholds: Array, tree: Tree) -> bool:
    """Take the last open node, and say whether it now heads the path. If not, it is dealt with."""
    tally, members, starts = tree.tally[0], tree.path.members, task.statistics.starts
    tree.open.filled[0] = row = tree.open.filled[0] - 1
    n_fixed, size = read_row(tree.open.rows, row, members)
    n_extra = n_extra_columns(starts, members, 0, n_fixed)
    thresholds = all_thresholds[n_extra]
    if last_alive(thresholds, n_fixed, size, tree.open.values[row]) < n_fixed:
        return False
    tally["work"] += task.costs.factorisation + task.costs.factorisation_by_cubed_size * size**3
    value, allowance, inflation, culprit = factorise(task.statistics, members, size, tree.factor)
    depth = last_alive(thresholds, n_fixed, size, value + allowance) - n_fixed
    if depth < 0 or (culprit < n_fixed and task.statistics.most_inflation < np.inf):
        return False
    # Only single columns are dropped or walked, so blocks are decided first.
    place = n_fixed
    while place < size and not n_extra_columns(starts, members, place, place + 1):
        place += 1
    walking = task.walk_costs[size - n_fixed, depth]
    if place < size:
        _divide(tree.open, members, n_fixed, size, place, value + allowance)
    elif value == np.inf and walking < np.inf:
        tally["work"] += walking
        write_row(tree.leaves, members, n_fixed, size, depth, value)
    elif value == np.inf or (
        culprit < size and n_inflated(tree.factor, size + n_extra, inflation) <= n_fixed + depth
    ):
        # Invalid subsets of a wanted size would flood the confirmation, and raise no threshold.
        place = culprit if n_fixed <= culprit < size else n_fixed
        _divide(tree.open, members, n_fixed, size, place, value + allowance)
    else:
        margin = allowance / value
        width = drops.begin(tree.drops, tree.factor.work, size + n_extra, size - n_fixed, margin)
        tree_path.start(tree.path, n_fixed, size, value, width)
        tally["allowance"], tally["n_extra"], tally["width"] = allowance, n_extra, width
        tally["is_valid"] = inflation <= task.safe_inflation
        return True
    return False


def _divide(into: Rows, members: Array, n_fixed: int, size: int, place: int, bound: float) -> None:
    """Open a node's two halves, with and without the member at `place`."""
    members[n_fixed], members[place] = members[place], members[n_fixed]
    write_row(into, members, n_fixed + 1, size, size - n_fixed - 1, bound)
    members[n_fixed] = members[size - 1]
    write_row(into, members, n_fixed, size - 1, size - n_fixed - 1, bound)


def _delegate(task: Task, standings: Standings, tree: Tree, level: int, depth: int) -> int:
    """Write a row for what the tree will not explore of a node. Returns the depth left to it."""
    node, tally, members = tree.path.nodes[level], tree.tally[0], tree.path.members
    n_fixed, n_free = node["n_fixed"], node["n_free"]
    size, bound = n_fixed + n_free, node["value"] + tally["allowance"]
    is_hopeful = bound > standings.thresholds[tally["n_extra"], size]
    if depth < 0 and not is_hopeful:
        return depth
    walked = n_free if is_hopeful else depth
    walking = task.walk_costs[n_free, walked] if depth >= 0 else np.inf
    is_late = tally["work"] > task.quota and level > 0 and n_free >= _SMALLEST_HANDED_BACK
    is_full = _is_full(tree.leaves)
    if not (is_hopeful or walking < np.inf or is_late or is_full):
        return depth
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
    standings: Standings, tree: Tree, origin: int, dropped: int, cost: float, reward: float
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
            if rank(standings, path.members, size, n_extra, value - tally["allowance"]):
                tally["credit"] += reward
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
    _is_full,
    _enter,
    _open_next,
    _divide,
    _delegate,
    _eliminate,
)
