"""The deletion tree of branch and bound, as plain loops that Numba can compile.

A node lists its fixed features and then its free ones, and stands for the fixed ones with any of
the free. Its *value*, 1 + the in-sample separation of them all, bounds every such subset. Child t
fixes the first t free features and drops the next. The free features are sorted by what dropping
them costs, so the largest subtrees lose the most and are pruned soonest.

A drop is an elimination step on the inverse covariance and the discriminant weights. The weights
are kept whitened, so that it multiplies the value by 1 − |weights|²/inverse for any number of
classes.
"""

from typing import Any

import numpy as np

from .recurrences import MIN_PIVOT

Array = Any

# A node's row: these four numbers, then its members.
N_FIXED, N_MEMBERS, DEPTH, IS_LEAF, MEMBERS = range(5)

_EPSILON = 2.0**-52
# Beyond this trace, the inverse has too few good digits for its error to be estimated.
_LARGEST_TRACE = 1e12
# All subsets of a set with this trace are safely non-singular.
_SAFE_TRACE = 1e7
# Scores this close may tie after rounding.
_TIE = 1e-8
# Scoring a node's leading subsets goes on for as long as it finds leaders: nanoseconds for each.
_CREDIT_FOR_A_LEADER = 3e4
# Handing a node back costs a factorisation, so smaller ones are finished even over quota.
_SMALLEST_HANDED_BACK = 12
_MOST_ROWS = 8192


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
    rows = np.empty((_MOST_ROWS + n * n + 2 * len(nodes), MEMBERS + n), np.int16)
    values = np.empty(len(rows))
    leaders = np.zeros((n + 1, max(n_leaders, 1)))
    factor = np.empty((n_columns + n_contrasts, 2 * n_columns + n_contrasts))
    listing = np.empty((2, n_columns), np.int64)
    # One entry for each level of the tree.
    inverses, weights = np.empty((n + 2, n * n)), np.empty((n + 2, n_contrasts, n))
    features, shares = np.empty((n + 2, n), np.int16), np.empty((n + 2, n))
    n_fixed, n_free, next_child = np.empty((3, n + 2), np.int64)
    value_at, lowest = np.empty((2, n + 2))
    # A node before sorting: its weights, diagonal and slopes, and its order.
    own, diagonal, slopes = np.empty((n_contrasts, n)), np.empty(n), np.empty(n)
    leading = np.empty(n)
    order, members = np.empty(n, np.int64), np.empty(n, np.int16)
    count, work, error, credit = 0, 0.0, 0.0, 10 * _CREDIT_FOR_A_LEADER

    for index in range(len(nodes) - 1, -1, -1):
        fixed, size = int(nodes[index, N_FIXED]), int(nodes[index, N_MEMBERS])
        for place in range(size):
            members[place] = nodes[index, MEMBERS + place]
        if work > quota or count > _MOST_ROWS:
            count = _emit(rows, values, count, members, fixed, size, 0, False, np.inf)
            continue
        thresholds = all_thresholds[_n_extra(starts, members, fixed)]
        depth = _last_alive(thresholds, fixed, size, np.inf) - fixed
        if depth < 0:
            continue
        work += 2000 + size**3 / 3
        value, allowance, trace, culprit = _factorise(
            covariance, contrasts, starts, members, fixed, size, listing, factor, inverses[0], own
        )
        if culprit >= 0:
            is_single = culprit < n and starts[members[culprit] + 1] - starts[members[culprit]] == 1
            if culprit < fixed and is_tight:
                continue
            has_block = fixed <= culprit < size and not is_single
            if not has_block and walk_costs[size - fixed, depth] < np.inf:
                work += walk_costs[size - fixed, depth]
                count = _emit(rows, values, count, members, fixed, size, depth, True, np.inf)
                continue
            # No bound holds here, so decide the culprit and try both halves again.
            place = culprit if fixed <= culprit < size else fixed
            members[fixed], members[place] = members[place], members[fixed]
            count = _emit(rows, values, count, members, fixed + 1, size, 0, False, np.inf)
            members[fixed] = members[size - 1]
            count = _emit(rows, values, count, members, fixed, size - 1, 0, False, np.inf)
            continue

        raises = n_leaders > 0 and trace < _SAFE_TRACE
        error = max(error, allowance) if raises else error
        level, child, free = 0, -1, size - fixed
        n_free[0] = free
        for j in range(free):
            features[0, j], diagonal[j], slopes[j] = (
                members[fixed + j],
                inverses[0, j * free + j],
                0.0,
            )
        while True:
            # Enter child `child` of `level`: it has `fixed`, `free`, `value`, `own` and `diagonal`.
            size = fixed + free
            work += 200 + 20 * free * n_contrasts
            if value + allowance > thresholds[size]:
                for j in range(free):
                    members[fixed + j] = features[level, child + 1 + j]
                count = _emit(rows, values, count, members, size, size, 0, True, value + allowance)
                if raises:
                    _raise_threshold(thresholds, leaders, size, value, error)
            _sort_by_cost(own, diagonal, free, shares[level + 1], order)
            first, floor = free, np.inf
            for t in range(free - 1, -1, -1):
                floor = min(floor, thresholds[fixed + t])
                if value * shares[level + 1, t] + allowance > floor:
                    first = t
            if first < free:
                work += (free - first) ** 2
                _build(
                    inverses,
                    weights,
                    features,
                    level,
                    n_free[level],
                    child,
                    free,
                    first,
                    order,
                    own,
                    slopes,
                )
                level += 1
                for j in range(free):
                    members[fixed + j] = features[level, j]
                n_fixed[level], n_free[level], next_child[level] = fixed, free, free
                value_at[level], lowest[level] = value, np.inf
                if raises and first == 0 and credit > 0:
                    cost = 200 + free**3 / 6
                    work, credit = work + cost, credit - cost
                    _score_leading(
                        inverses, weights, level, free, value, own, diagonal, slopes, leading
                    )
                    for j in range(free):
                        if _raise_threshold(thresholds, leaders, fixed + j, leading[j], error):
                            credit += _CREDIT_FOR_A_LEADER

            while level > 0:
                child = next_child[level] - 1
                if child < 0:
                    level -= 1
                    continue
                next_child[level] = child
                fixed, free = n_fixed[level] + child, n_free[level] - 1 - child
                value = max(1.0, value_at[level] * shares[level, child])
                lowest[level] = min(lowest[level], thresholds[fixed])
                if value_at[level] * shares[level, child] + allowance <= lowest[level]:
                    continue
                depth = _last_alive(thresholds, fixed, fixed + free, value + allowance) - fixed
                if depth < 0:
                    continue
                is_leaf = walk_costs[free, depth] < np.inf
                if is_leaf:
                    work += walk_costs[free, depth] + (fixed + free) ** 2 * (0.5 + fixed / 50)
                is_late = work > quota and free >= _SMALLEST_HANDED_BACK
                if not (is_leaf or is_late or count > _MOST_ROWS):
                    share = value / value_at[level]
                    _drop(
                        inverses[level],
                        weights[level],
                        n_free[level],
                        child,
                        share,
                        own,
                        diagonal,
                        slopes,
                    )
                    break
                for j in range(free):
                    members[fixed + j] = features[level, child + 1 + j]
                count = _emit(
                    rows,
                    values,
                    count,
                    members,
                    fixed,
                    fixed + free,
                    depth,
                    is_leaf,
                    value + allowance,
                )
            if level == 0:
                break

    # Thresholds may have risen since a row was written.
    for row in range(count):
        fixed, size = int(rows[row, N_FIXED]), int(rows[row, N_MEMBERS])
        thresholds = all_thresholds[_n_extra(starts, rows[row, MEMBERS:], fixed)]
        rows[row, DEPTH] = _last_alive(thresholds, fixed, size, values[row]) - fixed
    return rows[:count], work


def _emit(
    rows: Array,
    values: Array,
    count: int,
    members: Array,
    n_fixed: int,
    size: int,
    depth: int,
    is_leaf: bool,
    value: float,
) -> int:
    rows[count, N_FIXED], rows[count, N_MEMBERS] = n_fixed, size
    rows[count, DEPTH], rows[count, IS_LEAF], values[count] = depth, is_leaf, value
    for place in range(size):
        rows[count, MEMBERS + place] = members[place]
    return count + 1


def _n_extra(starts: Array, members: Array, n_fixed: int) -> int:
    count = 0
    for place in range(n_fixed if starts[-1] >= len(starts) else 0):
        count += starts[members[place] + 1] - starts[members[place]] - 1
    return count


def _last_alive(thresholds: Array, smallest: int, largest: int, value: float) -> int:
    """The largest of these sizes at which `value` beats the threshold, or `smallest` − 1."""
    while largest >= smallest and not value > thresholds[largest]:
        largest -= 1
    return largest


def _raise_threshold(
    thresholds: Array, leaders: Array, size: int, value: float, error: float
) -> bool:
    """Note a subset's value, known to within `error`. `leaders[size]` holds the best, ascending."""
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


def _kept_share(weights: Array, j: int, diagonal: float) -> float:
    lost = 0.0
    for contrast in range(len(weights)):
        lost += weights[contrast, j] ** 2
    return 1.0 - lost / diagonal


def _sort_by_cost(
    weights: Array, diagonal: Array, n_free: int, shares: Array, order: Array
) -> None:
    """The share of the value that each drop keeps, ascending. They come nearly sorted."""
    for j in range(n_free):
        share, place = _kept_share(weights, j, diagonal[j]), j
        while place > 0 and shares[place - 1] > share:
            shares[place], order[place] = shares[place - 1], order[place - 1]
            place -= 1
        shares[place], order[place] = share, j


def _drop(
    inverse: Array,
    weights: Array,
    n_free: int,
    child: int,
    share: float,
    own: Array,
    diagonal: Array,
    slopes: Array,
) -> None:
    """The weights, diagonal and slopes of the features after `child`, once it is dropped."""
    row, reciprocal = child * n_free, 1.0 / inverse[child * n_free + child]
    root = np.sqrt(share)
    whitening = reciprocal / (root * (1.0 + root))
    for j in range(n_free - 1 - child):
        other = child + 1 + j
        slopes[j] = inverse[row + other] * reciprocal
        diagonal[j] = inverse[other * n_free + other] - slopes[j] * inverse[row + other]
        along = 0.0
        for contrast in range(len(weights)):
            along += weights[contrast, child] * weights[contrast, other]
        along = slopes[j] / root - whitening * along
        for contrast in range(len(weights)):
            own[contrast, j] = weights[contrast, other] - along * weights[contrast, child]


def _score_leading(
    inverses: Array,
    weights: Array,
    level: int,
    n_free: int,
    value: float,
    own: Array,
    diagonal: Array,
    slopes: Array,
    leading: Array,
) -> None:
    """The values with only the first j free features, which are good subsets of each size."""
    inverse, reversed_weights = inverses[level + 1], weights[level + 1]
    last = n_free - 1
    for i in range(n_free):
        for contrast in range(len(own)):
            reversed_weights[contrast, i] = weights[level, contrast, last - i]
        for j in range(i, n_free):
            inverse[i * n_free + j] = inverses[level, (last - i) * n_free + last - j]
    for k in range(n_free):
        share = max(_kept_share(reversed_weights, k, inverse[k * n_free + k]), 1.0 / value)
        leading[last - k] = value = value * share
        _drop(inverse, reversed_weights, n_free, k, share, own, diagonal, slopes)
        for i in range(k + 1, n_free):
            for contrast in range(len(own)):
                reversed_weights[contrast, i] = own[contrast, i - k - 1]
            target = inverse[i * n_free + i : (i + 1) * n_free]
            source, slope = inverse[k * n_free + i :], slopes[i - k - 1]
            for j in range(len(target)):
                target[j] -= slope * source[j]


def _build(
    inverses: Array,
    weights: Array,
    features: Array,
    level: int,
    stride: int,
    child: int,
    n_free: int,
    first: int,
    order: Array,
    own: Array,
    slopes: Array,
) -> None:
    """Store a child at the next level, sorted. Its inverse is needed only from place `first` on."""
    parent, inverse = inverses[level], inverses[level + 1]
    for i in range(n_free):
        features[level + 1, i] = features[level, child + 1 + order[i]]
    for i in range(first, n_free):
        for contrast in range(len(own)):
            weights[level + 1, contrast, i] = own[contrast, order[i]]
        row = (child + 1 + order[i]) * stride + child + 1
        dropped = parent[row - 1] if child >= 0 else 0.0
        for j in range(i, n_free):
            entry = parent[row + order[j]] - dropped * slopes[order[j]]
            inverse[i * n_free + j] = inverse[j * n_free + i] = entry


def _factorise(
    covariance: Array,
    contrasts: Array,
    starts: Array,
    members: Array,
    n_fixed: int,
    size: int,
    listing: Array,
    work: Array,
    inverse: Array,
    weights: Array,
) -> tuple[float, float, float, int]:
    """A node's value, its rounding allowance and the trace of its inverse, from a Cholesky factor.

    Fills in the free features' inverse and weights. The last number is −1, or else the place of a
    member that prevents a bound, or the number of features if no one member does.
    """
    for place in range(n_fixed, size):
        if starts[members[place] + 1] - starts[members[place]] > 1:
            return 0.0, 0.0, 0.0, place
    columns, places = listing[0], listing[1]
    width, n_contrasts = 0, len(contrasts)
    for place in range(size):
        for column in range(starts[members[place]], starts[members[place] + 1]):
            columns[width], places[width] = column, place
            width += 1
    # Eliminating [[S, H, I], [Hᵀ, −I, 0]] leaves L⁻¹ on the right of the upper rows. The lower rows
    # become −(I + Hᵀ S⁻¹ H) and the weights; going on gives its determinant and whitens them.
    total = width + n_contrasts
    for i in range(total):
        for j in range(i, total + width):
            work[i, j] = 0.0
        work[i, i + total if i < width else i] = 1.0 if i < width else -1.0
    for i in range(width):
        for j in range(i, width):
            work[i, j] = covariance[columns[i], columns[j]]
        for contrast in range(n_contrasts):
            work[i, width + contrast] = contrasts[contrast, columns[i]]
    value, trace, spread = 1.0, 0.0, 0.0
    for k in range(total):
        pivot, end = work[k, k], total + min(k + 1, width)
        if k < width and not pivot > MIN_PIVOT:
            return 0.0, 0.0, 0.0, places[k]
        if k == width and n_contrasts > 1:
            for i in range(width, total):
                spread -= work[i, i]
        for i in range(k + 1, total):
            slope, target, source = work[k, i] / pivot, work[i, i:end], work[k, i:end]
            for j in range(len(target)):
                target[j] -= slope * source[j]
        scale = 1.0 / np.sqrt(abs(pivot))
        for j in range(total, end):
            work[k, j] *= scale
            trace += work[k, j] ** 2 if k < width else 0.0
        value *= -pivot if k >= width else 1.0
    if not (trace + spread < _LARGEST_TRACE and value < 1e100):
        return 0.0, 0.0, 0.0, len(starts) - 1

    n_free = size - n_fixed
    first = total + width - n_free
    for i in range(n_free):
        for contrast in range(n_contrasts):
            weights[contrast, i] = work[width + contrast, first + i]
        target = inverse[i * n_free : (i + 1) * n_free]
        for j in range(n_free):
            target[j] = 0.0
        for k in range(width - n_free + i, width):
            slope, source = work[k, first + i], work[k, first : first + n_free]
            for j in range(n_free):
                target[j] += slope * source[j]
    return value, 16 * _EPSILON * (trace + spread + size) * value, trace, -1


HELPERS = (
    _emit,
    _n_extra,
    _last_alive,
    _raise_threshold,
    _kept_share,
    _sort_by_cost,
    _drop,
    _score_leading,
    _build,
    _factorise,
)
