"""One task of the superset tree, for any statistic that never falls as a subset grows.

A node stands for its fixed features with any of its free ones, and none of those subsets beats the
set of them all. Its child i lacks the free feature that is the i-th most costly to drop, and fixes
those before it: the largest children then have the lowest bounds. Nodes are judged in batches, and
the lockstep walk finishes the small ones.

A node is a row: its bound, then OUT, FREE or FIXED for each feature.
"""

from typing import Any

import numpy as np

from ..backends.subtree_screen import Roots
from ..criteria.criterion import HOST_BATCH_BYTES, Criterion
from ..criteria.solves import MAX_INFLATION
from ..criteria.statistic import Monotone
from ..data.constraints import Constraints
from ..scheduling import costs
from ..scheduling.leaderboard import OPEN, Leaderboard
from ..scheduling.space import Space
from ..scheduling.subtrees import leaf_counts
from ..scheduling.worker import Findings, Leaders, Worker
from ..utils.arrays import Integers, Mask, Reals, listed

OUT, FREE, FIXED = range(3)
UNBOUNDED = -OPEN
BATCH = 128
# A node is walked if that costs less than judging this many nodes.
_LEAF_NODES = 8


def roots(space: Space, n_features: int) -> Reals:
    root = np.full((1, 1 + n_features), float(FREE))
    root[0, 0], root[0, 1:][list(space.included)] = UNBOUNDED, FIXED
    return root


@np.errstate(all="ignore")
def explore(
    worker: Worker, nodes: Reals, board: Leaderboard, thresholds: Reals, overall: bool
) -> Findings:
    criterion, statistic = worker.criterion, worker.criterion.statistic
    sink, spent = Leaders(worker, board.copy(), thresholds, overall), 0.0
    while len(nodes) and spent < costs.SUPERSET_TASK_NANOSECONDS:
        worker.check_in()
        nodes = nodes[_depths(nodes, sink.thresholds()) >= 0]
        nodes, parents = np.split(nodes, [max(0, len(nodes) - BATCH)])
        if len(parents) == 0:
            break
        children, most = _narrowed(worker.space.constraints, _children(criterion, parents))
        depths = _depths(children, sink.thresholds(), most)
        children, depths = children[depths >= 0], depths[depths >= 0]
        walking = _leaf_nanoseconds(criterion, children, depths)
        judging = costs.superset_node_nanoseconds(statistic, _widths(criterion, children, FREE))
        is_leaf = (depths == 0) | (walking < _LEAF_NODES * judging)
        if is_leaf.any():
            _finish(worker, children[is_leaf], depths[is_leaf], sink)
        nodes = np.concatenate([nodes, children[~is_leaf]])
        spent += walking[is_leaf & statistic.can_walk].sum()
        spent += costs.superset_pass_nanoseconds(statistic, _widths(criterion, parents, FREE))
    return Findings(sink.board.news_since(board), nodes, spent + costs.BOUND_OVERHEAD_NANOSECONDS)


@np.errstate(all="ignore")
def highest_qualities(criterion: Criterion, nodes: Any) -> Reals:
    """By size, a quality that no subset of these open nodes exceeds."""
    nodes = np.asarray(nodes, dtype=np.float64)
    if len(nodes) == 1:  # a root has no bound of its own yet
        nodes = _children(criterion, nodes)
    bounds = np.where(nodes[:, :1] < UNBOUNDED, nodes[:, :1], np.inf)
    return np.asarray(np.where(_reached(nodes), bounds, -np.inf).max(axis=0, initial=-np.inf))


def _reached(nodes: Reals) -> Mask:
    """(nodes, sizes)."""
    fewest, most = (np.count_nonzero(nodes[:, 1:] >= own, axis=1) for own in (FIXED, FREE))
    sizes = np.arange(nodes.shape[1])
    return np.asarray((sizes >= fewest[:, None]) & (sizes <= most[:, None]))


def _narrowed(constraints: Constraints, nodes: Reals) -> tuple[Reals, Integers | None]:
    """The nodes whose fixed features are allowed, without the free ones that cannot join those;
    and the largest size that each has the budget for."""
    if not constraints.binds:
        return nodes, None
    nodes = nodes[constraints.allows(_listed(nodes[:, 1:] == FIXED))]
    states, fixed = nodes[:, 1:], _listed(nodes[:, 1:] == FIXED)
    states[(states == FREE) & ~constraints.additions(fixed, np.arange(states.shape[1]))] = OUT
    n_more = constraints.most_affordable(fixed, _listed(states == FREE))
    return nodes, np.count_nonzero(states == FIXED, axis=1) + n_more


def _depths(nodes: Reals, thresholds: Reals, most: Integers | None = None) -> Integers:
    """The most free features that a subset might take and still be wanted; negative for none."""
    is_open = _reached(nodes) & (nodes[:, :1] > np.fmin.reduce(thresholds, axis=0))
    if most is not None:
        is_open &= np.arange(nodes.shape[1]) <= most[:, None]
    largest = np.where(is_open, np.arange(nodes.shape[1]), -1).max(axis=1)
    return np.asarray(largest - np.count_nonzero(nodes[:, 1:] == FIXED, axis=1))


def _widths(criterion: Criterion, nodes: Reals, least: int) -> Integers:
    """The columns of the FIXED features, or with FREE of all members."""
    return np.asarray((nodes[:, 1:] >= least) @ criterion.dataset.blocks.widths)


def _listed(chosen: Mask) -> Integers:
    """Each row's positions, ascending and padded."""
    return listed(chosen, np.arange(chosen.shape[1]), chosen.shape[1])


def _by_feature(criterion: Criterion, judge: Any, members: Mask, reduce: np.ufunc) -> Reals:
    """What `judge` gives for each set's columns, as (sets, features), and for the padding last."""
    blocks = criterion.dataset.blocks
    columns = blocks.columns_of(_listed(members))
    columns = np.pad(columns, ((0, 0), (0, 1)), constant_values=blocks.n_columns)
    step = criterion.batch_length(columns.shape[1], 4 * HOST_BATCH_BYTES)
    parts = [judge(columns[start : start + step].T).T for start in range(0, len(columns), step)]
    by_column = np.zeros((len(columns), blocks.n_columns + 1))
    np.put_along_axis(by_column, columns, np.concatenate(parts), axis=1)
    return np.asarray(reduce.reduceat(by_column, blocks.starts, axis=1))


def _children(criterion: Criterion, parents: Reals) -> Reals:
    """Those with the highest bounds come last, to be explored first."""
    statistic, states = criterion.statistic, parents[:, 1:]
    assert isinstance(statistic, Monotone)
    # Dropping the padding leaves the whole set. A block costs at least what any column of it does.
    bounds = _by_feature(criterion, statistic.drop_bounds, states >= FREE, np.minimum)
    keys, is_alive = bounds[:, :-1].copy(), np.ones(len(parents), dtype=bool)
    if (is_singular := np.isnan(bounds[:, -1])).any():
        # The members of a dependency go first, as a node that fixes them all holds nothing valid.
        own, fixed = (
            _by_feature(criterion, statistic.inflations, states[is_singular] >= least, np.maximum)
            for least in (FREE, FIXED)
        )
        keys[is_singular], is_alive[is_singular] = -own[:, :-1], fixed.max(1) <= 2 * MAX_INFLATION
    bounds = np.fmin(bounds, parents[:, :1])
    is_free = states == FREE
    order = np.argsort(np.where(is_free, keys, np.inf), axis=1, kind="stable")
    ranks, n_free = np.argsort(order, axis=1), np.count_nonzero(is_free, axis=1)
    turn, parent = np.nonzero(is_alive & (np.arange(parents.shape[1])[:, None] <= n_free))
    # The last child drops nothing.
    dropped = np.where(turn < n_free[parent], order[parent, turn % order.shape[1]], -1)
    own_ranks, turns = ranks[parent], turn[:, None]
    decided = np.where(own_ranks < turns, FIXED, OUT)
    own_states = np.where(is_free[parent] & (own_ranks <= turns), decided, states[parent])
    return np.column_stack([bounds[parent, dropped], own_states])


def _leaf_nanoseconds(criterion: Criterion, nodes: Reals, depths: Integers) -> Reals:
    """Infinite where no walk can take them."""
    statistic, is_free = criterion.statistic, nodes[:, 1:] == FREE
    n_free = np.count_nonzero(is_free, axis=1) * (depths > 0)
    n_columns = is_free @ criterion.dataset.blocks.widths * (depths > 0)
    widest = np.max(is_free * criterion.dataset.blocks.widths, axis=1)
    each = np.where(
        n_columns > n_free,
        costs.block_walk_nanoseconds(statistic, widest, n_free, depths),
        costs.walk_nanoseconds(statistic),
    )
    walking = leaf_counts(is_free.shape[1])[n_free, depths] * each
    building = costs.root_nanoseconds(statistic, _widths(criterion, nodes, FIXED), n_columns)
    return np.asarray(np.where(statistic.can_walk, walking + building, np.inf))


def _finish(worker: Worker, leaves: Reals, depths: Integers, sink: Leaders) -> None:
    is_fixed, is_free = leaves[:, 1:] == FIXED, (leaves[:, 1:] == FREE) & (depths[:, None] > 0)
    if not worker.criterion.statistic.can_walk:
        sink.take(_listed(is_fixed), final=True)
        return
    order = np.lexsort((is_fixed.sum(axis=1), -is_free.sum(axis=1), depths))
    worker.screen(Roots(_listed(is_fixed[order]), _listed(is_free[order]), depths[order]), sink)
