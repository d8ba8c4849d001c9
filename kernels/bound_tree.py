"""The deletion tree of branch and bound, as plain loops that Numba can compile.

A node lists its fixed features and then its free ones, and stands for the fixed ones with any of
the free. Its *value*, 1 + the in-sample separation of them all, bounds every such subset. Child t
fixes the first t free features and drops the next. The free features are sorted by what dropping
them costs, so the largest subtrees lose the most and are pruned soonest.
"""

from typing import Any, NamedTuple

import numpy as np

from . import drops
from .drops import Array, Factor, Remainder, Statistics, drop, kept_share, n_columns_of

# A node's row: these four numbers, then its members.
N_FIXED, N_MEMBERS, DEPTH, IS_LEAF, MEMBERS = range(5)

# All subsets of a set with this trace are safely non-singular.
_SAFE_TRACE = 1e7
# Scores this close may tie after rounding.
_TIE = 1e-8
# Scoring a node's leading subsets goes on for as long as it finds leaders: nanoseconds for each.
_CREDIT_FOR_A_LEADER = 3e4
# Handing a node back costs a factorisation, so smaller ones are finished even over quota.
_SMALLEST_HANDED_BACK = 12
_MOST_ROWS = 8192


_LEVEL = np.dtype(
    [("n_fixed", "i8"), ("n_free", "i8"), ("child", "i8"), ("value", "f8"), ("lowest", "f8")]
)
_TALLY = np.dtype([("n_rows", "i8"), ("work", "f8"), ("error", "f8"), ("credit", "f8")])


class _Path(NamedTuple):
    """The nodes from a factorised one down to the current one, by level."""

    levels: Array
    inverses: Array
    weights: Array
    features: Array
    shares: Array
    members: Array
    """Of the current node."""
    remainder: Remainder
    """The current node before it is sorted."""
    order: Array


class _Findings(NamedTuple):
    rows: Array
    values: Array
    """The bound on each row."""
    leaders: Array
    """By size, the best values met, ascending."""
    tally: Array


def prune(
    covariance: Array,
    contrasts: Array,
    starts: Array,
    nodes: Array,
    all_thresholds: Array,
    n_leaders: int,
    is_tight: bool,
    walk_costs: Array,
    quota: float,
) -> tuple[Array, float]:
    """Explore `nodes`, from the last, until about `quota` nanoseconds of counted work are spent.

    Args:
        covariance: Correlations of the columns, of which feature f's begin at starts[f].
        all_thresholds: By columns beyond one a feature and by size, the value that a subset must
            exceed; infinite for a size not wanted. Where the tree itself meets `n_leaders` better
            subsets, they are raised in place.
        is_tight: Whether a value is the subset's own score, and a singular subset is invalid.
        walk_costs: By free features and depth, a leaf's cost; infinite where branching is cheaper.

    Returns:
        Rows for the leaves to walk and the nodes still to explore, and the work.
    """
    n, n_columns, n_contrasts = len(starts) - 1, len(covariance), len(contrasts)
    statistics = Statistics(covariance, contrasts, starts)
    work = np.empty((n_columns + n_contrasts, 2 * n_columns + n_contrasts))
    factor = Factor(np.empty(n_columns, np.int64), np.empty(n_columns, np.int64), work)
    path = _Path(
        np.empty(n + 2, _LEVEL),
        np.empty((n + 2, n * n)),
        np.empty((n + 2, n_contrasts, n)),
        np.empty((n + 2, n), np.int16),
        np.empty((n + 2, n)),
        np.empty(n, np.int16),
        Remainder(np.empty((n_contrasts, n)), np.empty(n), np.empty(n)),
        np.empty(n, np.int64),
    )
    rows = np.empty((_MOST_ROWS + n * n + 2 * len(nodes), MEMBERS + n), np.int16)
    leaders = np.zeros((n + 1, max(n_leaders, 1)))
    found = _Findings(rows, np.empty(len(rows)), leaders, np.empty(1, _TALLY))
    tally, members = found.tally[0], path.members
    tally["n_rows"], tally["work"], tally["error"] = 0, 0.0, 0.0
    tally["credit"] = 10 * _CREDIT_FOR_A_LEADER

    for index in range(len(nodes) - 1, -1, -1):
        fixed, size = _extent(nodes[index])
        for place in range(size):
            members[place] = nodes[index, MEMBERS + place]
        if tally["work"] > quota or tally["n_rows"] > _MOST_ROWS:
            _emit(found, members, fixed, size, False, np.inf)
            continue
        thresholds = all_thresholds[_n_extra(starts, members, fixed)]
        depth = _last_alive(thresholds, fixed, size, np.inf) - fixed
        if depth < 0:
            continue
        tally["work"] += 2000 + size**3 / 3
        value, allowance, trace, culprit = drops.factorise(statistics, members, fixed, size, factor)
        if culprit < 0:
            _start(path, work, size + _n_extra(starts, members, fixed), fixed, size - fixed)
            raises = n_leaders > 0 and trace < _SAFE_TRACE
            _descend(path, found, thresholds, value, allowance, raises, walk_costs, quota)
        elif culprit >= fixed or not is_tight:
            _divide(found, starts, members, fixed, size, culprit, walk_costs[size - fixed, depth])

    _set_depths(found, starts, all_thresholds)
    return rows[: tally["n_rows"]], tally["work"]


def _divide(
    found: _Findings,
    starts: Array,
    members: Array,
    fixed: int,
    size: int,
    culprit: int,
    walk: float,
) -> None:
    """No bound holds here, so walk the node, or decide the culprit and try both halves again."""
    is_free = fixed <= culprit < size
    if walk < np.inf and not (is_free and n_columns_of(starts, members[culprit]) > 1):
        found.tally[0]["work"] += walk
        _emit(found, members, fixed, size, True, np.inf)
        return
    place = culprit if is_free else fixed
    members[fixed], members[place] = members[place], members[fixed]
    _emit(found, members, fixed + 1, size, False, np.inf)
    members[fixed] = members[size - 1]
    _emit(found, members, fixed, size - 1, False, np.inf)


def _start(path: _Path, work: Array, width: int, fixed: int, free: int) -> None:
    """Put the node just factorised at level 0, as the parent of itself with nothing dropped."""
    top, remainder = path.levels[0], path.remainder
    top["n_fixed"], top["n_free"], top["child"] = fixed, free, -1
    drops.invert(work, width, free, path.inverses[0], remainder.weights)
    for j in range(free):
        path.features[0, j] = path.members[fixed + j]
        remainder.diagonal[j], remainder.slopes[j] = path.inverses[0, j * free + j], 0.0


def _descend(
    path: _Path,
    found: _Findings,
    thresholds: Array,
    value: float,
    allowance: float,
    raises: bool,
    walk_costs: Array,
    quota: float,
) -> None:
    """Explore the node at level 0, depth first."""
    tally, level = found.tally[0], 0
    if raises:
        tally["error"] = max(tally["error"], allowance)
    fixed, free = path.levels[0]["n_fixed"], path.levels[0]["n_free"]
    while True:
        tally["work"] += 200 + 20 * free * len(path.remainder.weights)
        if value + allowance > thresholds[fixed + free]:
            _list_child(path, level, fixed, free)
            _emit(found, path.members, fixed + free, fixed + free, True, value + allowance)
            if raises:
                _raise_threshold(found, thresholds, fixed + free, value)
        _sort_by_cost(path.remainder, free, path.shares[level + 1], path.order)
        first = _first_hopeful(path.shares[level + 1], thresholds, fixed, free, value, allowance)
        if first < free:
            tally["work"] += (free - first) ** 2
            _build(path, level, fixed, free, first, value)
            level += 1
            if raises and first == 0 and tally["credit"] > 0:
                _score_leading(path, found, thresholds, level)
        level, value = _next_child(path, found, thresholds, level, allowance, walk_costs, quota)
        if level == 0:
            return
        node = path.levels[level]
        fixed, free = node["n_fixed"] + node["child"], node["n_free"] - 1 - node["child"]


def _next_child(
    path: _Path,
    found: _Findings,
    thresholds: Array,
    level: int,
    allowance: float,
    walk_costs: Array,
    quota: float,
) -> tuple[int, float]:
    """Move to the next child worth entering: its parent's level, or 0 at the end, and its value.

    Those on the way are pruned, left to the walk or handed back.
    """
    tally = found.tally[0]
    while level > 0:
        node = path.levels[level]
        node["child"] = child = node["child"] - 1
        if child < 0:
            level -= 1
            continue
        fixed, free = node["n_fixed"] + child, node["n_free"] - 1 - child
        value = node["value"] * path.shares[level, child]
        node["lowest"] = min(node["lowest"], thresholds[fixed])
        if value + allowance <= node["lowest"]:
            continue
        value = max(1.0, value)
        depth = _last_alive(thresholds, fixed, fixed + free, value + allowance) - fixed
        if depth < 0:
            continue
        is_leaf = walk_costs[free, depth] < np.inf
        if is_leaf:
            tally["work"] += walk_costs[free, depth] + (fixed + free) ** 2 * (0.5 + fixed / 50)
        is_late = tally["work"] > quota and free >= _SMALLEST_HANDED_BACK
        if not (is_leaf or is_late or tally["n_rows"] > _MOST_ROWS):
            inverse, weights = path.inverses[level], path.weights[level]
            drop(inverse, weights, node["n_free"], child, value / node["value"], path.remainder)
            return level, value
        _list_child(path, level, fixed, free)
        _emit(found, path.members, fixed, fixed + free, is_leaf, value + allowance)
    return 0, 0.0


def _list_child(path: _Path, level: int, fixed: int, free: int) -> None:
    """Put the current child's free features after its fixed ones."""
    for j in range(free):
        path.members[fixed + j] = path.features[level, path.levels[level]["child"] + 1 + j]


def _first_hopeful(
    shares: Array, thresholds: Array, fixed: int, free: int, value: float, allowance: float
) -> int:
    """The first child that its bound does not prune, or `free`."""
    first, floor = free, np.inf
    for child in range(free - 1, -1, -1):
        floor = min(floor, thresholds[fixed + child])
        if value * shares[child] + allowance > floor:
            first = child
    return first


def _emit(
    found: _Findings, members: Array, n_fixed: int, size: int, is_leaf: bool, value: float
) -> None:
    rows, row = found.rows, found.tally[0]["n_rows"]
    rows[row, N_FIXED], rows[row, N_MEMBERS], rows[row, IS_LEAF] = n_fixed, size, is_leaf
    for place in range(size):
        rows[row, MEMBERS + place] = members[place]
    found.values[row], found.tally[0]["n_rows"] = value, row + 1


def _set_depths(found: _Findings, starts: Array, all_thresholds: Array) -> None:
    """Last of all, because thresholds may have risen since a row was written."""
    rows = found.rows
    for row in range(found.tally[0]["n_rows"]):
        fixed, size = _extent(rows[row])
        thresholds = all_thresholds[_n_extra(starts, rows[row][MEMBERS:], fixed)]
        rows[row, DEPTH] = _last_alive(thresholds, fixed, size, found.values[row]) - fixed


def _extent(row: Array) -> tuple[Any, Any]:
    """A row's fixed features and members. Numba would compile each helper anew for int16."""
    return np.int64(row[N_FIXED]), np.int64(row[N_MEMBERS])


def _n_extra(starts: Array, members: Array, n_fixed: int) -> int:
    count = 0
    for place in range(n_fixed if starts[-1] >= len(starts) else 0):
        count += n_columns_of(starts, members[place]) - 1
    return count


def _last_alive(thresholds: Array, smallest: int, largest: int, value: float) -> int:
    """The largest of these sizes at which `value` beats the threshold, or `smallest` − 1."""
    while largest >= smallest and not value > thresholds[largest]:
        largest -= 1
    return largest


def _raise_threshold(found: _Findings, thresholds: Array, size: int, value: float) -> bool:
    """Note a subset's value, and say whether it is a new leader."""
    leaders, error = found.leaders, found.tally[0]["error"]
    if value * (1 - _TIE) - error <= thresholds[size]:
        return False
    for known in leaders[size]:
        if abs(value - known) <= 2 * error + _TIE * value:  # possibly the same subset again
            return False
    place = 0
    while place + 1 < leaders.shape[1] and leaders[size, place + 1] < value:
        leaders[size, place] = leaders[size, place + 1]
        place += 1
    leaders[size, place] = value
    thresholds[size] = max(thresholds[size], leaders[size, 0] * (1 - _TIE) - error)
    return True


def _sort_by_cost(remainder: Remainder, n_free: int, shares: Array, order: Array) -> None:
    """The share of the value that each drop keeps, ascending. They come nearly sorted."""
    for j in range(n_free):
        share, place = kept_share(remainder.weights, j, remainder.diagonal[j]), j
        while place > 0 and shares[place - 1] > share:
            shares[place], order[place] = shares[place - 1], order[place - 1]
            place -= 1
        shares[place], order[place] = share, j


def _score_leading(path: _Path, found: _Findings, thresholds: Array, level: int) -> None:
    """Note the values with only the first j free features, which are good subsets of each size."""
    node, tally, (own, _, slopes) = path.levels[level], found.tally[0], path.remainder
    inverses, weights, n_free, value = path.inverses, path.weights, node["n_free"], node["value"]
    cost = 200 + n_free**3 / 6
    tally["work"], tally["credit"] = tally["work"] + cost, tally["credit"] - cost
    inverse, reversed_weights = inverses[level + 1], weights[level + 1]
    last = n_free - 1
    for i in range(n_free):
        for contrast in range(len(own)):
            reversed_weights[contrast, i] = weights[level, contrast, last - i]
        for j in range(i, n_free):
            inverse[i * n_free + j] = inverses[level, (last - i) * n_free + last - j]
    for k in range(n_free):
        share = max(kept_share(reversed_weights, k, inverse[k * n_free + k]), 1.0 / value)
        value *= share
        if _raise_threshold(found, thresholds, node["n_fixed"] + last - k, value):
            tally["credit"] += _CREDIT_FOR_A_LEADER
        drop(inverse, reversed_weights, n_free, k, share, path.remainder)
        for i in range(k + 1, n_free):
            for contrast in range(len(own)):
                reversed_weights[contrast, i] = own[contrast, i - k - 1]
            target = inverse[i * n_free + i : (i + 1) * n_free]
            source, slope = inverse[k * n_free + i :], slopes[i - k - 1]
            for j in range(len(target)):
                target[j] -= slope * source[j]


def _build(path: _Path, level: int, fixed: int, n_free: int, first: int, value: float) -> None:
    """Store a child at the next level, sorted. Its inverse is needed only from place `first` on."""
    node, (own, _, slopes) = path.levels[level + 1], path.remainder
    node["n_fixed"], node["n_free"], node["child"] = fixed, n_free, n_free
    node["value"], node["lowest"] = value, np.inf
    stride, child = path.levels[level]["n_free"], path.levels[level]["child"]
    inverses, weights, features, order = path.inverses, path.weights, path.features, path.order
    parent, inverse = inverses[level], inverses[level + 1]
    for i in range(n_free):
        path.members[fixed + i] = features[level + 1, i] = features[level, child + 1 + order[i]]
    for i in range(first, n_free):
        for contrast in range(len(own)):
            weights[level + 1, contrast, i] = own[contrast, order[i]]
        row = (child + 1 + order[i]) * stride + child + 1
        dropped = parent[row - 1] if child >= 0 else 0.0
        for j in range(i, n_free):
            entry = parent[row + order[j]] - dropped * slopes[order[j]]
            inverse[i * n_free + j] = inverse[j * n_free + i] = entry


HELPERS = (
    *drops.HELPERS,
    _divide,
    _start,
    _descend,
    _next_child,
    _list_child,
    _first_hopeful,
    _emit,
    _set_depths,
    _extent,
    _n_extra,
    _last_alive,
    _raise_threshold,
    _sort_by_cost,
    _score_leading,
    _build,
)
