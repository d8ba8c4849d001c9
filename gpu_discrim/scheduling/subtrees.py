"""Chunks that are nodes of the subset tree."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..utils.arrays import Reals
from ..utils.combinatorics import n_subsets
from .costs import LONE_SUBSET_SUBSETS


@dataclass(frozen=True)
class Subtree:
    """The `fixed` places of a space, with `fewest` to `most` of its first `n_free` places."""

    fixed: tuple[int, ...]
    n_free: int
    fewest: int
    most: int
    batched: bool = False
    """Solve each subset instead of walking the tree."""

    @property
    def n_subsets(self) -> int:
        return n_subsets(self.n_free, self.fewest, self.most)

    @property
    def work(self) -> int:
        """In subsets. A walk also passes through those that are too small."""
        if self.batched:
            return self.n_subsets
        return min(n_subsets(self.n_free, 0, self.most), LONE_SUBSET_SUBSETS * self.n_subsets)

    def halves(self) -> list["Subtree"]:
        """Without and with the last free place, which keeps colexicographic order."""
        last = self.n_free - 1
        halves = (
            Subtree(self.fixed, last, self.fewest, self.most, self.batched),
            Subtree((*self.fixed, last), last, self.fewest - 1, self.most - 1, self.batched),
        )
        return [half for half in halves if half.n_subsets]


@cache
def leaf_counts(n_features: int) -> Reals:
    """By free features and depth, the subsets under a tree's leaf; infinite where one root of a
    walk cannot hold them."""
    table = np.full((n_features + 1, n_features + 1), np.inf)
    for n_free in range(n_features + 1):
        for depth in range(n_free + 1):
            if (count := n_subsets(n_free, 0, depth)) > 1 << 20:
                break
            table[n_free, depth] = count
    return table


def cut_subtrees(
    whole: Subtree,
    most_work: int,
    start: int,
    admits: Callable[[tuple[int, ...], int], bool] = lambda fixed, fewest: True,
) -> Iterator[tuple[Subtree, int]]:
    """Chunks and their counts, in an order that `most_work` does not alter, from subset `start`.

    A chunk that holds no allowed subset stays whole, since a worker passes over it.
    """
    pending, position = [whole], 0
    while pending:
        chunk = pending.pop()
        count = chunk.n_subsets
        if position + count <= start:
            position += count
        elif position < start or (
            count > 1 and chunk.work > most_work and admits(chunk.fixed, chunk.fewest)
        ):
            pending += reversed(chunk.halves())
        else:
            yield chunk, count
            position += count
