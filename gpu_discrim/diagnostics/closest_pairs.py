"""The closest pairs between two classes that share no row, and the bound that they give."""

import math
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from ..errors import InputError
from ..utils.arrays import Integers, Reals
from ..utils.checks import check_probability

N_PAIRS = 10
_PAIR = np.dtype([("distance", float), ("first", np.int64), ("second", np.int64)])
# A chosen pair blocks at most two of any disjoint pairs, so the longest of this many is no
# shorter than the last that will be chosen.
_N_WITNESSES = 2 * N_PAIRS - 1
# With more columns a tree visits most rows anyway, and matrix products are faster.
_MAX_TREE_COLUMNS = 12
# Blocks start small, because the first has no radius to prune with.
_FIRST_BLOCK, _LARGEST_BLOCK = 64, 4096


def closest_pairs_bound(
    closest: float, tenth: float, n_features: int, confidence: float = 0.95
) -> float:
    """The lower confidence limit of the gap between two classes with sharp edges.

    Args:
        closest: The distance of the closest pair of rows, one from each class.
        tenth: That of the tenth closest, when each pair's rows are removed in turn.
        n_features: The number of dimensions.
        confidence: The level of the limit.

    Returns:
        The limit, from 0 to `closest`.
    """
    check_probability("confidence", confidence)
    if not (0 <= closest <= tenth < math.inf and n_features >= 1):
        raise InputError(
            "The bound needs 0 <= closest <= tenth and at least one feature, "
            f"not {closest!r}, {tenth!r} and {n_features!r}."
        )
    q = (-math.expm1(math.log1p(-confidence) / (N_PAIRS - 1))) ** (1 / (2 * n_features))
    return max(0.0, closest - float(q / (1 - q)) * (tenth - closest))


def closest_pairs(first: Reals, second: Reals) -> np.ndarray:
    """The closest pair, then the closest of the remaining rows, and so on: `N_PAIRS` records.

    Both classes are (rows, columns). Memory grows with the rows, never with the pairs.
    """
    if len(first) > len(second):
        # Every row of the first class is a query, and keeps its pairs until there is a radius.
        pairs = closest_pairs(second, first)
        pairs["first"], pairs["second"] = pairs["second"].copy(), pairs["first"].copy()
        return pairs
    margins = _margins(first, second)
    order = np.argsort(margins, kind="stable")
    neighbours_of = _neighbour_search(second)
    pairs, radius = np.empty(0, _PAIR), math.inf
    start, size = 0, _FIRST_BLOCK
    while start < len(first) and margins[order[start]] < radius:
        rows = order[start : start + size]
        distances, neighbours = neighbours_of(first[rows], radius)
        is_near = distances < radius
        found = np.empty(int(is_near.sum()), _PAIR)
        found["distance"], found["second"] = distances[is_near], neighbours[is_near]
        found["first"] = rows[is_near.nonzero()[0]]
        pairs = np.concatenate([pairs, found])
        if len(witnesses := _disjoint(pairs, _N_WITNESSES)) == _N_WITNESSES:
            radius = min(radius, witnesses["distance"][-1])
            pairs = pairs[pairs["distance"] <= radius]
        start, size = start + size, min(2 * size, _LARGEST_BLOCK)
    return _disjoint(pairs, N_PAIRS)


def _margins(first: Reals, second: Reals) -> Reals:
    """No row of `first` is nearer to `second` than this: its lead along the line of the means."""
    direction = first.mean(axis=0) - second.mean(axis=0)
    direction /= np.linalg.norm(direction) or 1.0
    margins: Reals = np.maximum(first @ direction - (second @ direction).max(), 0.0)
    return margins


def _neighbour_search(points: Reals) -> Callable[[Reals, float], tuple[Reals, Integers]]:
    """A function of rows and a radius: each row's nearest points, right within that radius."""
    count = min(_N_WITNESSES, len(points))
    if points.shape[1] <= _MAX_TREE_COLUMNS:
        tree = KDTree(points)
        return lambda rows, radius: tree.query(rows, count, distance_upper_bound=radius)

    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(points)

    def by_products(rows: Reals, radius: float) -> tuple[Reals, Integers]:
        neighbours = index.kneighbors(rows, return_distance=False)
        # Distances from products lose half their digits near zero.
        distances = [np.linalg.norm(rows - points[column], axis=1) for column in neighbours.T]
        return np.column_stack(distances), neighbours

    return by_products


def _disjoint(pairs: np.ndarray, most: int) -> np.ndarray:
    chosen: list[np.void] = []
    while len(pairs) and len(chosen) < most:
        chosen.append(best := pairs[pairs["distance"].argmin()].copy())
        pairs = pairs[(pairs["first"] != best["first"]) & (pairs["second"] != best["second"])]
    return np.array(chosen, _PAIR)
