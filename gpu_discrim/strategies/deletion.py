"""One task of the deletion tree: it prunes, and the lockstep walk finishes its small nodes."""

from typing import Any, NamedTuple

import numpy as np

from ..backends.subtree_screen import Roots
from ..criteria.criterion import Criterion
from ..criteria.solves import MAX_INFLATION
from ..criteria.statistic import Bounding, Scores
from ..data.constraints import Constraints
from ..kernels import bound_tree, node_values, tree_task
from ..kernels.set_factor import Statistics, empty_factor
from ..kernels.tree_limits import BARRED, Limits
from ..kernels.tree_records import DEPTH, MEMBERS, N_FIXED, N_MEMBERS, Standings, hopeful_rows
from ..scheduling import costs
from ..scheduling.leaderboard import OPEN, Entry, Leaderboard
from ..scheduling.space import Space
from ..scheduling.subtrees import leaf_counts
from ..scheduling.worker import Findings, Leaders, Worker
from ..utils.arrays import Reals

# A node is walked if it has up to this many subsets times its squared number of free features.
# A loose bound prunes less, so its leaves are larger.
_TIGHT_LEAF_SUBSETS, _LOOSE_LEAF_SUBSETS = 25, 400
_BLOCK_LEAF_DIVISOR, _WIDEST_WALKED = 8, (3, 12)
# Two factorisations of a set agree on its variance inflation to well within this share.
_INFLATION_ERROR = 1e-4
# Longer lists raise their thresholds by confirmed scores only.
_MOST_RANKED = 1000
# Beyond this, converting a value to another size would lose more digits than a tie allows.
_WIDEST_SCALE = 1e6


class Leaves(NamedTuple):
    rows: Any
    floors: Reals


def roots(space: Space) -> list[list[int]]:
    members = [*space.included, *space.free.tolist()]
    return [[len(space.included), len(members), 0, 0, *members]]


@np.errstate(all="ignore")
def explore(
    worker: Worker, nodes: Any, board: Leaderboard, thresholds: Reals, overall: bool, gain: int = 0
) -> Findings:
    """With `overall`, only the best subset of all sizes is wanted. With a `gain`, the leaves are
    that many times larger, and are left for `walk_leaves`."""
    criterion, n_leaders = worker.criterion, 1 if overall else board.top
    statistic, blocks = criterion.statistic, criterion.dataset.blocks
    prune = worker.backend.compiled(bound_tree.prune, *bound_tree.HELPERS)
    slowdown = costs.UNCOMPILED_FACTOR if prune is bound_tree.prune else 1
    task = _task(criterion, n_leaders, slowdown, max(gain, 1))
    standings = _standings(criterion, thresholds, min(n_leaders, _MOST_RANKED), overall)
    tree, values = tree_task.plant(task, nodes), standings.thresholds
    before = values.copy()
    prune(task, _limits(worker.space.constraints), _block_leaves(criterion), standings, tree)

    raised = np.where(
        values > before, statistic.slackened(np.clip(values - 1.0, OPEN, -OPEN)), OPEN
    )
    sink = Leaders(worker, board.copy(), np.maximum(thresholds, raised))
    leaves, sightings, still_open = (
        hopeful_rows(own, values, blocks.starts) for own in (tree.leaves, tree.sightings, tree.open)
    )
    if len(still_open) and len(sightings):
        # They may lie under the open nodes, and later tasks need their thresholds before that.
        sink.take(np.sort(_as_roots(sightings, blocks.n_features).fixed).astype(np.int64), False)
    if len(leaves) and not gain:
        worker.screen(_as_roots(leaves, blocks.n_features), sink)
    nanoseconds = float(tree.tally[0]["work"]) + costs.BOUND_OVERHEAD_NANOSECONDS
    left = Leaves(leaves, sink.thresholds()) if len(leaves) and gain else None
    return Findings(sink.board.news_since(board), still_open, nanoseconds, left)


def join_leaves(parts: list[Leaves], padding: int) -> tuple[Roots, Reals]:
    """Those of a round's tasks, which fill a GPU only together, and thresholds for them."""
    floors = np.max([part.floors for part in parts], axis=0)
    return _as_roots(np.concatenate([part.rows for part in parts]), padding), floors


def walk_leaves(worker: Worker, leaves: Roots, floors: Reals, board: Leaderboard) -> list[Entry]:
    sink = Leaders(worker, board.copy(), floors)
    worker.screen(leaves, sink)
    return sink.board.news_since(board)


def highest_qualities(criterion: Criterion, nodes: Any) -> Reals:
    """By size, a quality that no subset of these open nodes exceeds.

    It is infinite where a node is singular, and −inf at a size that no node reaches.
    """
    from ..kernels.numba_route import compile_function

    n_features = criterion.dataset.n_features
    nodes = np.array(nodes, dtype=np.int16).reshape(-1, MEMBERS + n_features)
    highest = np.full(n_features + 1, -np.inf)
    if len(nodes) == 0:
        return highest
    statistics, members = _statistics(criterion), np.empty(n_features, np.int64)
    values = np.full((len(nodes), n_features + 1), -np.inf)
    bound_nodes = compile_function(node_values.bound_nodes, *node_values.HELPERS)
    bound_nodes(statistics, nodes, members, empty_factor(statistics), values)
    # A subset that lacks r of the free features lacks one that costs as much as the r-th cheapest.
    values = np.sort(values, axis=1)[:, ::-1]
    sizes = nodes[:, N_MEMBERS, None] - np.arange(n_features + 1)
    is_reached = sizes >= nodes[:, N_FIXED, None]
    np.maximum.at(highest, sizes[is_reached], values[is_reached] - 1.0)
    *_, slope, offset = _bounding(criterion)
    return np.asarray(slope * (highest - offset))


def _bounding(criterion: Criterion) -> Bounding:
    bounding = criterion.statistic.bounding()
    assert bounding is not None
    return bounding


def _task(criterion: Criterion, n_leaders: int, slowdown: int, gain: int) -> tree_task.Task:
    """A slower tree gets a shorter turn, and less time to look for leaders."""
    is_tight, own = _bounding(criterion).is_tight, costs.DELETION_TREE_NANOSECONDS
    walking = costs.walk_nanoseconds(criterion.statistic)
    return tree_task.Task(
        _statistics(criterion),
        MAX_INFLATION * (1 - _INFLATION_ERROR) if is_tight and n_leaders <= _MOST_RANKED else -1.0,
        _walk_costs(criterion.dataset.n_features, walking / gain, _leaf_subsets(criterion) * gain),
        own._replace(leader=own.leader / slowdown**2),
        costs.BOUND_TASK_NANOSECONDS / slowdown,
    )


def _leaf_subsets(criterion: Criterion) -> int:
    return _TIGHT_LEAF_SUBSETS if _bounding(criterion).is_tight else _LOOSE_LEAF_SUBSETS


def _block_leaves(criterion: Criterion) -> tree_task.BlockLeaves | None:
    blocks = criterion.dataset.blocks
    if not blocks.n_extra:
        return None
    # Leaves walk together, each at the pace of the widest.
    widest = int(np.clip(np.quantile(blocks.widths, 0.8), *_WIDEST_WALKED))
    places, usual = np.arange(blocks.n_features + 1), np.minimum(blocks.widths, widest).mean()
    each = costs.block_walk_nanoseconds(criterion.statistic, usual, places[:, None], places)
    counts = _walk_costs(blocks.n_features, 1.0, _leaf_subsets(criterion) // _BLOCK_LEAF_DIVISOR)
    return tree_task.BlockLeaves(counts * each, widest)


def _limits(constraints: Constraints) -> Limits | None:
    if not constraints.binds:
        return None
    prices, bands = constraints.prices[:-1], constraints.bands[:-1, 0].copy()
    features = np.arange(len(prices))
    return Limits(
        prices,
        constraints.limit,
        prices.argsort(),
        bands,
        constraints.gap,
        bands.argsort(),
        constraints.are_close(features[:, None], features) * np.uint8(BARRED),
        np.zeros(len(prices), np.uint8),
    )


def _statistics(criterion: Criterion) -> Statistics:
    moments, is_tight, *_ = _bounding(criterion)
    variances = moments.variances[:-1]
    scales = np.sqrt(np.where(variances > 0, variances, 1.0))
    return Statistics(
        np.ascontiguousarray(moments.covariance() / np.outer(scales, scales)),
        np.ascontiguousarray(moments.contrasts[:, :-1] / scales),
        criterion.dataset.blocks.starts,
        MAX_INFLATION * (1 + _INFLATION_ERROR) if is_tight else np.inf,
    )


def _standings(criterion: Criterion, thresholds: Reals, n_leaders: int, overall: bool) -> Standings:
    """Under a tight bound, the values that give one score at two widths or sizes are linear
    functions of each other. So two scores fix the scale on which all subsets compete."""
    statistic, is_wanted = criterion.statistic, ~np.isnan(thresholds)
    n_extra, sizes = np.indices(thresholds.shape)
    reference = np.full_like(sizes, np.argmax(is_wanted[0])) if overall else sizes
    offsets, slopes = np.full((2, *thresholds.shape), np.nan)
    if _bounding(criterion).is_tight:
        scores = criterion.from_quality(np.array([0.0, 0.5])[:, None, None], reference)
        values = criterion.penalty.remove(scores + 0.0 * sizes, sizes, sizes + n_extra)
        low, high = 1.0 + statistic.quality(Scores(values, np.zeros_like(values)))
        is_usable = (np.abs(low) < _WIDEST_SCALE) & (high - low > 1 / _WIDEST_SCALE)
        offsets = np.where(is_usable & (sizes + n_extra <= statistic.rank_of_rows), low, np.nan)
        slopes = high - low
    shape, (*_, slope, offset) = (thresholds.shape[1], n_leaders), _bounding(criterion)
    values = np.ascontiguousarray(np.where(is_wanted, 1.0 + offset + thresholds / slope, np.inf))
    return Standings(values, offsets, slopes, np.full(shape, -np.inf), np.full(shape, -1), overall)


def _walk_costs(n_features: int, nanoseconds: float, leaf_subsets: int) -> Reals:
    """By free features and depth, a leaf's cost; infinite where branching is cheaper."""
    counts, n_free = leaf_counts(n_features), np.arange(n_features + 1)[:, None]
    return np.where(counts <= 1 + leaf_subsets * n_free**2, counts * nanoseconds, np.inf)


def _as_roots(leaves: Any, padding: int) -> Roots:
    n_fixed, n_free = leaves[:, N_FIXED], leaves[:, N_MEMBERS] - leaves[:, N_FIXED]
    n_free = n_free * (leaves[:, DEPTH] > 0)
    order = np.lexsort((n_fixed, -n_free, leaves[:, DEPTH]))
    leaves, n_fixed, n_free = leaves[order], n_fixed[order, None], n_free[order, None]
    places = np.arange(n_fixed.max(), dtype=np.int16)
    fixed = np.where(places < n_fixed, leaves[:, MEMBERS : MEMBERS + len(places)], padding)
    places = np.arange(n_free.max(), dtype=np.int16)
    free = np.take_along_axis(
        leaves, np.minimum(MEMBERS + n_fixed + places, leaves.shape[1] - 1), 1
    )
    return Roots(fixed, np.where(places < n_free, free, padding), leaves[:, DEPTH])
