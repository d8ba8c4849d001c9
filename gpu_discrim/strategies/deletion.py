"""One task of the deletion tree: it prunes, and the lockstep walk finishes its small nodes."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..backends.subtree_screen import Roots
from ..kernels import bound_tree
from ..kernels.bound_tree import DEPTH, IS_LEAF, MEMBERS, N_FIXED, N_MEMBERS
from ..scheduling import costs
from ..scheduling.leaderboard import OPEN, Entry, Leaderboard
from ..scheduling.worker import Leaders, Worker
from ..utils.arrays import Reals
from ..utils.combinatorics import n_subsets


class Findings(NamedTuple):
    entries: list[Entry]
    nodes: Any
    """Those still to be explored."""
    nanoseconds: float


@np.errstate(all="ignore")
def explore(
    worker: Worker, nodes: Any, board: Leaderboard, thresholds: Reals, n_leaders: int
) -> Findings:
    statistic, dataset = worker.criterion.statistic, worker.criterion.dataset
    bounding = statistic.bounding()
    assert bounding is not None
    covariance = bounding.moments.covariance()
    variances = bounding.moments.variances[:-1]
    scales = np.sqrt(np.where(variances > 0, variances, 1.0))
    prune = worker.backend.compiled(bound_tree.prune, *bound_tree.HELPERS)
    is_compiled = prune is not bound_tree.prune
    # With blocks, a size alone does not tell bic's penalty, so values cannot be compared.
    can_raise = bounding.is_tight and not dataset.blocks.n_extra and n_leaders <= 1000
    values = np.where(np.isnan(thresholds), np.inf, 1.0 + thresholds)
    before = values[0].copy()
    rows, nanoseconds = prune(
        np.ascontiguousarray(covariance / np.outer(scales, scales)),
        np.ascontiguousarray(bounding.moments.contrasts[:, :-1] / scales),
        dataset.blocks.starts,
        nodes,
        values,
        n_leaders * can_raise,
        bounding.is_tight,
        _walk_costs(dataset.n_features, costs.walk_nanoseconds(statistic), bounding.is_tight),
        costs.BOUND_TASK_NANOSECONDS / (1 if is_compiled else costs.UNCOMPILED_FACTOR),
    )
    rows = rows[rows[:, DEPTH] >= 0]
    leaves = rows[rows[:, IS_LEAF] == 1]
    raised = np.where(
        values[0] > before, statistic.slackened(np.clip(values[0] - 1.0, OPEN, -OPEN)), OPEN
    )
    sink = Leaders(worker, board.copy(), np.maximum(thresholds, raised))
    if len(leaves):
        worker.screen(_as_roots(leaves, dataset.n_features), sink)
    confirming = sink.n_confirmed * costs.solve_nanoseconds(statistic, dataset.n_features // 2)
    nanoseconds += confirming + costs.BOUND_OVERHEAD_NANOSECONDS
    return Findings(sink.board.news_since(board), rows[rows[:, IS_LEAF] == 0], nanoseconds)


@lru_cache(maxsize=64)
def _walk_costs(n_features: int, nanoseconds: float, is_tight: bool) -> Reals:
    """By free features and depth, a leaf's cost; infinite where branching is cheaper.

    A node of the tree costs the square of its free features. A loose bound prunes less for that.
    """
    table = np.full((n_features + 1, n_features + 1), np.inf)
    for n_free in range(n_features + 1):
        most = min(1 + (25 if is_tight else 400) * n_free**2, 1 << 20)
        for depth in range(n_free + 1):
            if (count := n_subsets(n_free, 0, depth)) > most:
                break
            table[n_free, depth] = count * nanoseconds
    return table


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
