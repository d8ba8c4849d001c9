"""Exact branch and bound, by whichever of the trees that apply ends first.

Work goes in rounds. What a round does depends only on the rounds before it, never on threads or
timing, so a search that is cut off by its budget is as repeatable as one that ends.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..scheduling import costs
from ..scheduling.leaderboard import Entry, Leaderboard
from ..scheduling.worker import Findings, Worker
from ..scheduling.workload import LARGEST_RIDGE_SIZE
from ..utils.arrays import Array, Reals, stacked
from ..utils.wording import sizes_text
from . import deletion, supersets
from .ridge import tree as ridge
from .run import Progress, Run

# The tree that is expected to lose starts this late, and then gets this share of the other's work.
_HEAD_START_SECONDS, _OUTSIDER_SHARE = 0.5, 0.15
# On a diagonal this faint, the ridge tree proves larger subsets at once or not at all.
_FAINT_DIAGONAL, _MOST_ON_A_FAINT_DIAGONAL, _SHARE_FOR_A_LONG_SHOT = 0.005, 8, 0.05


class Tree(NamedTuple):
    name: str
    dtype: type
    explore: Callable[..., Findings]
    most_tasks: int
    nodes_in_a_task: range
    task_nanoseconds: float


DELETION = Tree("bound", np.int16, deletion.explore, 32, range(1, 17), costs.BOUND_TASK_NANOSECONDS)
RIDGE = Tree("ridge", np.int32, ridge.explore, 16, range(100, 161), costs.RIDGE_TASK_NANOSECONDS)
SUPERSETS = Tree(
    "supersets", np.float64, supersets.explore, 16, range(64, 257), costs.SUPERSET_TASK_NANOSECONDS
)


class Attempt(NamedTuple):
    seconds: float
    """Of counted work."""
    succeeded: bool


def search_bounded(run: Run, sizes: range, overall: bool, budget: float = math.inf) -> Attempt:
    """Prove these sizes' lists, or with `overall` only the best among them, within `budget` seconds
    of one core's counted work. A second call with a larger budget carries on."""
    state, progress = run.state, Progress(f"branch and bound on sizes {sizes_text(sizes)}", 0, None)
    # In each tree's notes, `nodes` are still to be explored.
    notes = {}
    for tree in trees_for(run, sizes, overall):
        name = f"{tree.name} {'best' if overall else 'lists'} {sizes_text(sizes)}"
        notes[tree] = state.steps.setdefault(name, {"nodes": None, "seconds": 0.0})
        if notes[tree]["nodes"] is None:
            notes[tree]["nodes"] = _roots(run, tree, sizes, overall)
        notes[tree]["sizes"] = [sizes.start, sizes.stop]
        run.uses("bound")
    trees = list(notes)
    if trees == [RIDGE] and _is_long_shot(run, sizes, overall):
        budget *= _SHARE_FOR_A_LONG_SHOT
    while True:
        seconds = sum(own["seconds"] for own in notes.values())
        if any(len(own["nodes"]) == 0 for own in notes.values()):
            break
        if seconds >= budget or not trees:
            return Attempt(seconds, False)
        run.advance(progress)
        lead = notes[trees[0]]["seconds"] - _HEAD_START_SECONDS
        tree = trees[-1] if notes[trees[-1]]["seconds"] < _OUTSIDER_SHARE * lead else trees[0]
        _run_round(run, tree, notes[tree], sizes, overall, budget - seconds)
    for own in notes.values():
        own["nodes"] = []
    if overall and any(size in state.board.lists for size in sizes):
        state.best_is_proven = True
    else:
        state.proven_sizes.update(sizes)
    return Attempt(seconds, True)


def trees_for(run: Run, sizes: range, overall: bool) -> list[Tree]:
    """The one that is expected to win first."""
    trees = [DELETION] * run.plan.can_delete + [SUPERSETS] * run.plan.can_bound_by_supersets
    blocks = run.criterion.dataset.blocks
    # Where one tree of all sizes is this small, even measuring the other would not pay.
    if (trees and blocks.n_columns <= 36 and not blocks.n_extra) or not run.plan.can_ridge:
        return trees
    largest = int(_open_sizes(run, sizes, overall).max(initial=0)) - len(run.space.included)
    if largest > LARGEST_RIDGE_SIZE:
        return trees
    strength = run.criterion.ridge_form.strength
    is_ahead = (len(run.space.blocks) > 12 and blocks.n_features >= 3 * largest) or (
        strength > 0.15 and blocks.n_features >= max(72, 3 * largest)
    )
    if trees and not is_ahead and (strength < 0.05 or 2 * largest > blocks.n_features):
        return trees
    return [RIDGE, *trees] if is_ahead else [*trees, RIDGE]


def _is_long_shot(run: Run, sizes: range, overall: bool) -> bool:
    if run.criterion.ridge_form.strength >= _FAINT_DIAGONAL:
        return False
    # Beside a named size that is out of reach, the small sizes' lists are not worth a long wait.
    largest = _open_sizes(run, sizes, overall).max(initial=run.plan.options.size or 0)
    return bool(largest - len(run.space.included) > _MOST_ON_A_FAINT_DIAGONAL)


def _open_sizes(run: Run, sizes: range, overall: bool) -> Array:
    """Those that the ridge bound cannot rule out without a search."""
    values = ridge.opening_values(run.criterion.ridge_form, run.space)
    thresholds = run.state.board.copy(sizes).thresholds(run.criterion, overall)
    return np.flatnonzero(values - 1.0 > thresholds[0])


def _roots(run: Run, tree: Tree, sizes: range, overall: bool) -> Any:
    space = run.space
    if tree is DELETION:
        return deletion.roots(space)
    if tree is SUPERSETS:
        return supersets.roots(space, run.criterion.dataset.n_features)
    own = _open_sizes(run, sizes, overall)
    return ridge.roots(run.criterion.ridge_form, space, own) if len(own) else []


def _run_round(
    run: Run, tree: Tree, notes: dict[str, Any], sizes: range, overall: bool, left: float
) -> None:
    rivals = run.state.board.copy(sizes)
    thresholds = rivals.thresholds(run.criterion, overall)
    nodes: Array = np.asarray(notes["nodes"], dtype=tree.dtype)
    waiting, taken = np.split(
        nodes, [max(0, len(nodes) - tree.most_tasks * tree.nodes_in_a_task[-1])]
    )
    # Few tasks at first: until thresholds are good, each would find the same leaders again.
    affordable = min(notes["seconds"], left) * 1e9 / tree.task_nanoseconds
    n_tasks = min(tree.most_tasks, -(-len(taken) // tree.nodes_in_a_task[0]), 2 + int(affordable))
    allowance = 1e9 * left / n_tasks + tree.task_nanoseconds
    shares = [taken[task::n_tasks].copy() for task in range(n_tasks)]
    explore, plan, hardware = tree.explore, run.plan, run.plan.host
    is_long = notes["seconds"] >= costs.LEAVES_ON_THE_HOST_SECONDS
    if tree is DELETION and is_long and plan.hardware.devices:
        explore = partial(explore, gain=plan.hardware.leaf_gain)
    elif tree is RIDGE and costs.ridge_suits_a_gpu(run.criterion.ridge_form):
        other = plan.hardware if is_long else plan.at_hand
        hardware = other if other.speed / other.slowness >= hardware.speed else hardware
    tasks = (
        (Worker.within, (allowance, explore, own, rivals, thresholds, overall)) for own in shares
    )
    done = run.execute_in_order(tasks, hardware)
    # A task that could not afford its confirmations leaves its nodes as they were.
    findings = [
        found or Findings([], own, 0.0) for (found, _), own in zip(done, shares, strict=True)
    ]
    board = run.state.board.copy()
    board.merge(entry for found in findings for entry in found.entries)
    nanoseconds = sum(found.nanoseconds for found in findings) + sum(own for _, own in done)
    nodes = stacked([waiting, *(found.nodes for found in findings)])
    if leaves := [found.leaves for found in findings if found.leaves]:
        entries, confirming = _walk_leaves(run, leaves, board.copy(sizes), n_tasks * allowance)
        board.merge(entries or [])
        nanoseconds += confirming
        if entries is None:
            nodes = stacked([waiting, taken])
    run.state.board = board
    notes.update(nodes=nodes, seconds=notes["seconds"] + 1e-9 * nanoseconds)


def _walk_leaves(
    run: Run, parts: list[deletion.Leaves], board: Leaderboard, allowance: float
) -> tuple[list[Entry] | None, float]:
    """As `Worker.within`."""
    padding, statistic = run.criterion.dataset.n_features, run.criterion.statistic
    leaves, floors = deletion.join_leaves(parts, padding)
    work = leaves.n_subsets(padding) * costs.walk_nanoseconds(statistic)
    task = Worker.within, (allowance, deletion.walk_leaves, leaves, floors, board)
    hardware = run.plan.host if work < costs.SHORTEST_LAUNCH_NANOSECONDS else run.plan.hardware
    ((entries, confirming),) = run.execute_in_order([task], hardware)
    return entries, confirming


def highest_qualities(run: Run) -> Reals:
    """By size, what no subset exceeds that might still enter a list or beat the best."""
    criterion, space = run.criterion, run.space
    n_features = criterion.dataset.n_features
    highest = np.full(n_features + 1, np.inf)
    # A search that has been stopped must not start on anything long.
    is_at_hand = any(name.startswith(RIDGE.name) for name in run.state.steps)
    if (is_at_hand or costs.ridge_form_seconds(criterion.statistic) < 0.3) and run.plan.can_ridge:
        highest = ridge.opening_values(criterion.ridge_form, space) - 1.0
    if run.plan.can_bound_by_supersets:
        root = supersets.roots(space, n_features)
        highest = np.minimum(highest, supersets.highest_qualities(criterion, root))
    # Without a compiler the deletion tree's nodes would take too long to judge.
    can_judge = run.plan.can_delete and run.plan.host.backend == "cpu"
    for name, notes in run.state.steps.items():
        if isinstance(notes, dict) and "sizes" in notes:
            if len(notes["nodes"]) == 0:
                own = np.full(n_features + 1, -np.inf)
            elif name.startswith(RIDGE.name):
                own = ridge.highest_qualities(n_features, np.asarray(notes["nodes"]))
            elif name.startswith(SUPERSETS.name):
                own = supersets.highest_qualities(criterion, notes["nodes"])
            elif can_judge:
                own = deletion.highest_qualities(criterion, notes["nodes"])
            else:
                continue
            covered = slice(*notes["sizes"])
            highest[covered] = np.minimum(highest[covered], own[covered])
    return highest
