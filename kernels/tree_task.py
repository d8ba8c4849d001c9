"""What one task of the deletion tree is given, and the room that it works in."""

from typing import NamedTuple

import numpy as np

from .drops import Drops, empty_drops
from .set_factor import Array, Factor, Statistics, empty_factor
from .tree_path import Path, empty_path
from .tree_records import DEPTH, N_FIXED, N_MEMBERS, Rows, empty_rows

_MOST_ROWS = 8192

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


class BlockLeaves(NamedTuple):
    """Leaves in which some free features have several columns."""

    walk_costs: Array
    """As in a `Task`."""
    widest: int
    """The most columns in a free feature."""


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


def is_full(written: Rows) -> bool:
    return bool(written.filled[0] >= _MOST_ROWS)
