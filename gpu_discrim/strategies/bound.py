"""Exact branch and bound.

Work goes in rounds. What a round does depends only on the rounds before it, never on threads or
timing, so a search that is cut off by its budget is as repeatable as one that ends.
"""

import math
from typing import NamedTuple

import numpy as np

from ..scheduling import costs
from ..utils.wording import sizes_text
from .deletion import explore
from .run import Progress, Run

_TASKS_IN_A_ROUND, _NODES_IN_A_TASK = 32, 16


class Attempt(NamedTuple):
    seconds: float
    """Of counted work."""
    succeeded: bool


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
        thresholds[:, : sizes.start] = thresholds[:, sizes.stop :] = np.nan
        n_leaders = 1 if overall else state.board.top
        # Few tasks at first: until thresholds are good, each would find the same leaders again.
        affordable = (
            min(notes["seconds"], budget - notes["seconds"]) * 1e9 / costs.BOUND_TASK_NANOSECONDS
        )
        n_tasks = min(_TASKS_IN_A_ROUND, len(taken), 2 + int(affordable))
        tasks = (
            (task, (explore, (taken[task::n_tasks].copy(), state.board, thresholds, n_leaders)))
            for task in range(n_tasks)
        )
        findings = [found for _, found in sorted(run.execute(tasks, on_host=True))]
        board = state.board.copy()
        board.merge(entry for found in findings for entry in found.entries)
        nodes = np.concatenate([waiting, *(found.nodes for found in findings)])
        seconds = notes["seconds"] + 1e-9 * sum(found.nanoseconds for found in findings)
        state.board = board
        notes.update(nodes=nodes, seconds=seconds)
    if notes["nodes"] is not None:
        if overall:
            state.best_is_proven = True
        else:
            state.proven_sizes.update(sizes)
    return Attempt(notes["seconds"], notes["nodes"] is not None)
