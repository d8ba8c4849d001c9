"""Divide a subtree into roots of similar shape that can walk in lockstep."""

from functools import lru_cache
from itertools import accumulate
from math import comb
from typing import NamedTuple

from ..utils.arrays import Array, Namespace
from ..utils.combinatorics import binomials, n_subsets

_FEWEST_UNDER_A_ROOT = 1 << 5


class Group(NamedTuple):
    """Roots that fix any `n_fixed` of the places from `first` on.

    Each leaves free the places before its lowest, up to `n_free` of them.
    """

    n_fixed: int
    first: int
    n_free: int
    depth: int
    n_roots: int


@lru_cache(maxsize=1024)
def plan_groups(
    n_places: int, fewest: int, most: int, most_free: int, most_subsets: int, n_shared: int
) -> tuple[Group, ...]:
    """The cheapest division into roots of `most_subsets`, each fixing `n_shared` features more."""
    most = min(most, n_places)
    limit = max(most_subsets, _FEWEST_UNDER_A_ROOT)
    options = [_groups(n_places, fewest, most, most_free, limit)]
    while fewest > 1 and limit > _FEWEST_UNDER_A_ROOT:
        limit //= 4
        options.append(_groups(n_places, fewest, most, most_free, limit))

    def overhead(group: Group) -> int:
        n_fixed = n_shared + group.n_fixed
        building = (n_fixed + group.n_free) ** 2 * (n_fixed + 8) // 16
        return group.n_roots * (building + n_subsets(group.n_free, 0, fewest - group.n_fixed - 1))

    return min(options, key=lambda groups: sum(map(overhead, groups)))


def _groups(n_places: int, fewest: int, most: int, most_free: int, limit: int) -> tuple[Group, ...]:
    """Decide places from the last one down, until at most `limit` subsets are left."""
    groups, first, n_free = [], 0, 0
    for n_fixed in range(most + 1):
        depth = most - n_fixed
        while n_free < most_free and n_subsets(n_free + 1, 0, depth) <= limit:
            n_free += 1
        count = comb(n_places - first, n_fixed)
        if count and n_fixed + n_free >= fewest:
            groups.append(Group(n_fixed, first, n_free * (depth > 0), min(depth, n_free), count))
        first = n_free
    # Shallow roots first and, below, wide ones first: each root then resembles its neighbours.
    return tuple(reversed(groups))


class Lanes(NamedTuple):
    fixed: Array
    """(roots, places), padded with the number of places."""
    n_free: Array
    depth: Array


def build_lanes(xp: Namespace, n_places: int, groups: tuple[Group, ...]) -> Lanes:
    """Unranks all groups together, since a GPU's calls cost more than their work."""
    ends = list(accumulate(group.n_roots for group in groups))
    facts = [
        (end - own.n_roots, own.n_free, own.depth) for end, own in zip(ends, groups, strict=True)
    ]
    numbers, most = xp.arange(ends[-1]), groups[0].n_fixed
    owners = xp.searchsorted(xp.asarray(ends), numbers, side="right")
    firsts, n_free, depth = xp.unstack(
        xp.take(xp.asarray(list(zip(*facts, strict=True))), owners, axis=1)
    )
    ranks = numbers - firsts
    fixed = xp.full((ends[-1], most), n_places, dtype=xp.int64)
    if most:
        table = xp.asarray(binomials(n_places, most))
        for count in range(most, 0, -1):
            # The groups that fix this many places or more come first.
            end = sum(own.n_roots for own in groups if own.n_fixed >= count)
            row, own = table[count, :], ranks[:end]
            skipped = xp.searchsorted(row, own, side="right") - 1
            own -= row[skipped]
            fixed[:end, count - 1] = n_places - 1 - skipped
        n_free = xp.minimum(n_free, xp.min(fixed, axis=1))
    return Lanes(fixed, n_free, depth)
