"""Exact counts of subsets, and subsets from their ranks."""

from functools import lru_cache
from itertools import accumulate
from math import comb

import numpy as np

from .arrays import Array, Integers, Namespace

# No rank that is ever unranked comes near this, so larger counts may be clipped to it.
_LARGEST_RANK = 2**62


@lru_cache(maxsize=1 << 16)
def n_subsets(n: int, smallest: int, largest: int) -> int:
    """How many subsets of n things have a size in that closed range."""
    if smallest <= 0 and largest >= n:
        return 1 << n
    size = max(smallest, 0)
    total, term = 0, comb(n, size)
    while size <= min(largest, n):
        total += term
        size += 1
        term = term * (n - size + 1) // size
    return total


@lru_cache(maxsize=256)
def binomials(n: int, size: int) -> Integers:
    """Row t holds C(k, t) for k below n."""
    rows = [[1] * n]
    for _ in range(size):
        rows.append([min(count, _LARGEST_RANK) for count in accumulate(rows[-1][:-1], initial=0)])
    return np.array(rows, dtype=np.int64)


def unrank(xp: Namespace, n: int, size: int, start: int, stop: int) -> Array:
    """Subsets of range(n) with ranks in [start, stop) in colexicographic order, one a row."""
    ranks = xp.arange(start, stop, dtype=xp.int64)
    members = xp.zeros((stop - start, size), dtype=xp.int64)
    table = xp.asarray(binomials(max(n, 1), size))
    for place in range(size, 0, -1):
        counts = table[place, :]
        member = xp.searchsorted(counts, ranks, side="right") - 1
        members[:, place - 1] = member
        ranks = ranks - counts[member]
    return members
