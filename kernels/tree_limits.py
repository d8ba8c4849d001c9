"""A budget and a spacing in the deletion tree, as plain loops that Numba can compile."""

import math
from typing import NamedTuple

from .set_factor import Array

OPEN, BARRED = 1, 2


class Limits(NamedTuple):
    prices: Array
    limit: float
    by_price: Array
    """The features, cheapest first."""
    bands: Array
    """Each feature's first, or NaN."""
    gap: float
    by_band: Array
    conflicts: Array
    """(features, features): BARRED where two cannot go together, and otherwise 0."""
    marks: Array
    """By feature, OPEN or BARRED for the free ones of the node that was last narrowed."""


def n_allowed(limits: Limits, members: Array, size: int) -> int:
    """How many members, from the first, make an allowed subset."""
    total = 0.0
    for place in range(size):
        total += limits.prices[members[place]]
        if total > limits.limit:
            return place
        for earlier in range(place):
            if limits.conflicts[members[place], members[earlier]]:
                return place
    return size


def allows(limits: Limits | None, members: Array, size: int) -> bool:
    if limits is None:
        return True
    return n_allowed(limits, members, size) == size


def narrow(limits: Limits, members: Array, n_fixed: int, size: int) -> tuple[int, int]:
    """Keep only the free members that may join the fixed ones.

    Returns the node's new size, and a size that none of its allowed subsets exceeds.
    """
    marks, room, n_kept, largest = limits.marks, limits.limit, n_fixed, n_fixed
    for feature in range(len(marks)):
        marks[feature] = 0
    for place in range(n_fixed):
        room -= limits.prices[members[place]]
        conflicts = limits.conflicts[members[place]]
        for feature in range(len(marks)):
            marks[feature] |= conflicts[feature]
    for place in range(n_fixed, size):
        feature = members[place]
        if marks[feature] or limits.prices[feature] > room:
            marks[feature] = BARRED
        else:
            marks[feature], members[n_kept] = OPEN, feature
            n_kept += 1
    for feature in limits.by_price:
        if marks[feature] == OPEN:
            room -= limits.prices[feature]
            largest += room >= 0
    most_apart, reach = n_fixed, -math.inf
    for feature in limits.by_band:
        if marks[feature] == OPEN and not limits.bands[feature] < reach:
            most_apart, reach = most_apart + 1, limits.bands[feature] + limits.gap
    return n_kept, min(largest, most_apart)


HELPERS = (n_allowed, allows, narrow)
