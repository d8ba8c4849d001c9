"""Exact branch and bound: the deletion tree prunes, and the lockstep walk finishes small nodes.

Work goes in rounds. What a round does depends only on the rounds before it, never on threads or
timing, so a search that is cut off by its budget is as repeatable as one that ends.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..backends.subtree_screen import Roots
from ..kernels import bound_tree
from ..kernels.bound_tree import DEPTH, IS_LEAF, MEMBERS, N_FIXED, N_MEMBERS
from ..scheduling.leaderboard import OPEN, Entry, Leaderboard
from ..scheduling.stages import solve_nanoseconds
from ..scheduling.worker import Leaders, Worker
from ..utils.arrays import Reals
from ..utils.combinatorics import n_subsets
from ..utils.wording import sizes_text
from .run import Progress, Run

_TASKS_IN_A_ROUND, _NODES_IN_A_TASK = 32, 16
_TASK_NANOSECONDS = 2.5e7
# What a task costs before it does anything.
_TASK_OVERHEAD = 7e5
# The tree in plain Python, against compiled.
_UNCOMPILED_SLOWDOWN = 10


class Attempt(NamedTuple):
    seconds: float
    """Of counted work."""
    succeeded: bool


class Outcome(NamedTuple):
    entries: list[Entry]
    nodes: Any
    nanoseconds: float


def search_bounded(run: Run, sizes: range, overall: bool, budget: float = math.inf) -> Attempt:
    """Prove these sizes' lists, or with `overall` only the best subset, within `budget` seconds of
    one core's counted work."""
    run.uses("bound")
    state, space = run.state, run.space
    n_features = run.criterion.dataset.n_features
    root = [len(space.included), n_features, 0, 0, *space.included, *space.free.tolist()]
    name = f"bound {'best' if overall else 'lists'} {sizes_text(sizes)}"
    # `nodes` are still to be explored, or None once the attempt is given up.
    notes = state.steps.setdefault(name, {"nodes": [root], "seconds": 0.0})
    progress = Progress(f"branch and bound on sizes {sizes_text(sizes)}", 0, None)
    while notes["nodes"] is not None and len(notes["nodes"]):
        if notes["seconds"] >= budget:
            notes["nodes"] = None
            break
        run.advance(progress)
        nodes = np.asarray(notes["nodes"], dtype=np.int16)
        waiting, taken = np.split(
            nodes, [max(0, len(nodes) - _TASKS_IN_A_ROUND * _NODES_IN_A_TASK)]
        )
        thresholds = state.board.thresholds(run.criterion, overall)
        thresholds[: sizes.start] = thresholds[sizes.stop :] = np.nan
        n_leaders = 1 if overall else state.board.top
        # Few tasks at first: until thresholds are good, each would find the same leaders again.
        affordable = min(notes["seconds"], budget - notes["seconds"]) * 1e9 / _TASK_NANOSECONDS
        n_tasks = min(_TASKS_IN_A_ROUND, len(taken), 2 + int(affordable))
        tasks = (
            (task, (_explore, (taken[task::n_tasks].copy(), state.board, thresholds, n_leaders)))
            for task in range(n_tasks)
        )
        outcomes = [outcome for _, outcome in sorted(run.execute(tasks, on_host=True))]
        board = state.board.copy()
        board.merge(entry for outcome in outcomes for entry in outcome.entries)
        nodes = np.concatenate([waiting, *(outcome.nodes for outcome in outcomes)])
        seconds = notes["seconds"] + 1e-9 * sum(outcome.nanoseconds for outcome in outcomes)
        state.board = board
        notes.update(nodes=nodes, seconds=seconds)
    if notes["nodes"] is not None:
        if overall:
            state.best_is_proven = True
        else:
            state.proven_sizes.update(sizes)
    return Attempt(notes["seconds"], notes["nodes"] is not None)


@np.errstate(all="ignore")
def _explore(
    worker: Worker, nodes: Any, board: Leaderboard, thresholds: Reals, n_leaders: int
) -> Outcome:
    criterion, dataset = worker.criterion, worker.criterion.dataset
    bounding = criterion.bounding()
    assert bounding is not None
    covariance = bounding.moments.submatrices(np.arange(dataset.n_columns)[:, None])[:, :, 0]
    variances = bounding.moments.variances[:-1]
    scales = np.sqrt(np.where(variances > 0, variances, 1.0))
    prune = worker.backend.compiled(bound_tree.prune, *bound_tree.HELPERS)
    is_compiled = prune is not bound_tree.prune
    # With blocks, a size alone does not tell bic's penalty, so values cannot be compared.
    can_raise = bounding.is_tight and dataset.n_columns == dataset.n_features and n_leaders <= 1000
    values = np.where(np.isnan(thresholds), np.inf, 1.0 + criterion.by_extra_columns(thresholds))
    before = values[0].copy()
    rows, nanoseconds = prune(
        np.ascontiguousarray(covariance / np.outer(scales, scales)),
        np.ascontiguousarray(bounding.contrasts[:, :-1] / scales),
        np.append(0, np.cumsum(dataset.widths)),
        nodes,
        values,
        n_leaders * can_raise,
        bounding.is_tight,
        _walk_costs(dataset.n_features, criterion.nanoseconds, bounding.is_tight),
        _TASK_NANOSECONDS / (1 if is_compiled else _UNCOMPILED_SLOWDOWN),
    )
    rows = rows[rows[:, DEPTH] >= 0]
    leaves = rows[rows[:, IS_LEAF] == 1]
    raised = np.where(
        values[0] > before, criterion.slackened(np.clip(values[0] - 1.0, OPEN, -OPEN)), OPEN
    )
    sink = Leaders(worker, board.copy(), np.maximum(thresholds, raised))
    if len(leaves):
        worker.screen(_as_roots(leaves, dataset.n_features), sink)
    confirming = sink.n_confirmed * solve_nanoseconds(criterion, dataset.n_features // 2)
    nanoseconds += confirming + _TASK_OVERHEAD
    return Outcome(sink.board.news_since(board), rows[rows[:, IS_LEAF] == 0], nanoseconds)


@lru_cache(maxsize=64)
def _walk_costs(n_features: int, nanoseconds: float, is_tight: bool) -> Reals:
    """By free features and depth, a leaf's cost; infinite where branching is cheaper.

    A node of the tree costs the square of its free features. A loose bound prunes less for that.
    """
    costs = np.full((n_features + 1, n_features + 1), np.inf)
    for n_free in range(n_features + 1):
        most = min(1 + (25 if is_tight else 400) * n_free**2, 1 << 20)
        for depth in range(n_free + 1):
            if (count := n_subsets(n_free, 0, depth)) > most:
                break
            costs[n_free, depth] = count * nanoseconds
    return costs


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
