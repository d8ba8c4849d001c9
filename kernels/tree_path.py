"""The way down the deletion tree from a factorised node, as plain loops that Numba can compile.

A node's level is its number of drops. Nothing is sorted, since a node needs only its few costliest
features: each has an integer *key*, its loss above its position, and a pick is one vector maximum.
"""

from typing import NamedTuple

import numpy as np

from .drops import Drops, kept_by_several, loss_of
from .set_factor import Array
from .tree_records import last_alive

POSITION_BITS = 16
POSITION = (1 << POSITION_BITS) - 1
DECIDED = 1 << 62
"""The key of a feature that is fixed or dropped."""
UNIT = 2.0**44
# A drop that leaves this little of another feature's variance inflation was its near-copy.
_NEAR_COPY = 0.01

_NODE = np.dtype(
    [("n_fixed", "i8"), ("n_free", "i8"), ("largest", "i8"), ("child", "i8"), ("value", "f8")]
)


class Path(NamedTuple):
    nodes: Array
    """By level. `largest` is the last size at which the node may beat a threshold."""
    keys: Array
    """By level + 1 and position."""
    floors: Array
    """For the latest node, keys of the least that each feature adds to a loss of several."""
    priorities: Array
    """By position, the least loss to put in a key."""
    features: Array
    """By position."""
    members: Array
    picks: Array
    """The keys of `members`."""


def empty_path(n_features: int, width: int) -> Path:
    floors, features = np.zeros((2, width), np.int64)
    members, picks = np.zeros((2, n_features + 1), np.int64)
    nodes, keys = np.zeros(n_features + 2, _NODE), np.zeros((n_features + 3, width), np.int64)
    return Path(nodes, keys, floors, np.zeros(width), features, members, picks)


def start(path: Path, n_fixed: int, size: int, value: float, width: int) -> None:
    """Put the node in `members` at level 0."""
    top = path.nodes[0]
    top["n_fixed"], top["n_free"] = n_fixed, size - n_fixed
    top["largest"], top["value"] = size, value
    for j in range(width):
        is_free = n_fixed + j < size
        path.features[j] = path.members[n_fixed + j] if is_free else -1
        path.keys[0, j], path.priorities[j] = j if is_free else DECIDED, 0.0


def set_keys(path: Path, drops: Drops, level: int, dropped: int, limit: int, width: int) -> int:
    """Key the features whose keys at the level above are below `limit`, except `dropped`.

    Returns the sum of their floors.
    """
    total = 0
    for j in range(width):
        key, floor, before = DECIDED, 0, path.keys[level, j]
        square, diagonal = drops.squares[level, j], drops.diagonals[level, j]
        priority, ceiling = path.priorities[j], drops.ceilings[j]
        if (before < limit) & (before != dropped):
            key = int(min(max(square / diagonal, priority), 1.0) * UNIT) << POSITION_BITS | j
            floor = int(min(square * ceiling, 1.0) * UNIT)
        path.keys[level + 1, j], path.floors[j] = key, floor << POSITION_BITS | j
        total += floor
    return total


def _largest_below(keys: Array, limit: int, width: int) -> int:
    largest = -1
    for j in range(width):
        largest = max(largest, keys[j] if keys[j] < limit else -1)
    return largest


def cheapest(keys: Array, width: int) -> int:
    smallest = DECIDED
    for j in range(width):
        smallest = min(smallest, keys[j])
    return smallest


def promote_copies(path: Path, drops: Drops, level: int, width: int) -> None:
    """Each of two near-copies costs nothing while the other is there, and would be picked last.

    So where the drop to this level removed a feature's near-copy, it keeps the loss it has now.
    """
    for j in range(width):
        was_copied = drops.diagonals[level, j] < _NEAR_COPY * drops.diagonals[level - 1, j]
        if was_copied and path.keys[level + 1, j] < DECIDED:
            path.priorities[j] = loss_of(drops, level, j)


def depth_of(
    path: Path,
    drops: Drops,
    level: int,
    dropped: int,
    thresholds: Array,
    allowance: float,
    width: int,
) -> int:
    """Key a node's free features. Returns how many at most, short of all, a leader can keep, or −1.

    A subset that keeps k of them loses at least the sum of their floors less the k largest.
    """
    total = set_keys(path, drops, level, dropped, dropped, width)
    n_contrasts = drops.weights.shape[1]
    node = path.nodes[level]
    n_fixed, value = node["n_fixed"], node["value"]
    largest = min(node["largest"], n_fixed + node["n_free"] - 1)
    depth, floor = -1, DECIDED
    for n_kept in range(last_alive(thresholds, n_fixed, largest, value + allowance) - n_fixed + 1):
        if n_kept:
            floor = _largest_below(path.floors, floor, width)
            total -= floor >> POSITION_BITS
        bound = value * kept_by_several(total / UNIT, n_contrasts) + allowance
        if bound > thresholds[n_fixed + n_kept]:
            depth = n_kept
    return depth


def branch(path: Path, level: int, depth: int, width: int) -> None:
    """Give a node its children: the costliest features, as far as `depth` of them may be fixed."""
    node, key = path.nodes[level], DECIDED
    node["largest"], node["child"] = node["n_fixed"] + depth, depth + 1
    for place in range(node["n_fixed"], node["largest"] + 1):
        path.picks[place] = key = _largest_below(path.keys[level + 1], key, width)
        path.members[place] = path.features[key & POSITION]


def next_child(path: Path, drops: Drops, level: int, thresholds: Array, allowance: float) -> int:
    """Set up the next node that its value does not prune, and return its level, or −1.

    The last children come first: they are small, and raise the thresholds for the others.
    """
    while level >= 0:
        node = path.nodes[level]
        node["child"] = child = node["child"] - 1
        if child < 0:
            level -= 1
            continue
        n_fixed = node["n_fixed"] + child
        loss = loss_of(drops, level, path.picks[n_fixed] & POSITION)
        value = max(1.0, node["value"] * (1.0 - loss))
        largest = last_alive(thresholds, n_fixed, node["largest"], value + allowance)
        if largest >= n_fixed:
            below = path.nodes[level + 1]
            below["n_fixed"], below["n_free"] = n_fixed, node["n_free"] - 1 - child
            below["largest"], below["value"] = largest, value
            return level + 1
    return -1


def list_free(path: Path, level: int, n_fixed: int, width: int) -> None:
    """Put a level's free features in `members`, after the fixed ones."""
    place = n_fixed
    for j in range(width):
        path.members[place] = path.features[j]
        place += path.keys[level + 1, j] < DECIDED


HELPERS = (
    start,
    set_keys,
    _largest_below,
    cheapest,
    promote_copies,
    depth_of,
    branch,
    next_child,
    list_free,
)
