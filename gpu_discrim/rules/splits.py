"""The best way to split one leaf, with the correction for the inputs' types."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..tables.table import Table
from ..utils.arrays import Integers, Mask, Reals
from .box_loops import TIE
from .box_search import BoxSearch, all_extents
from .boxes import Box, Categories, Interval, cut_between, short_decimal

# An ordered input's rows are put in this many groups at most; thresholds lie between groups.
MAX_GROUPS = 32
# Up to 127 ways to part the categories.
MAX_LEVELS_IN_FULL = 8
# A threshold may move by this share of the gap between its neighbours to lose digits.
_THRESHOLD_TOLERANCE = 0.1


class Split(NamedTuple):
    gain: float
    """In rows, after the correction."""
    sides: tuple[Box, Box]


class _Grouping(NamedTuple):
    """One input's rows in a leaf, in the groups that a split keeps whole."""

    groups: Integers
    sizes: Integers
    is_ordered: bool


@dataclass(frozen=True)
class Splitter:
    search: BoxSearch
    min_leaf: int
    permutations: int
    generator: np.random.Generator

    def best_split(self, inputs: Table, cells: Integers) -> Split | None:
        """None if no split gains. Of inputs that tie, the first wins."""
        if len(cells) < 2 * self.min_leaf:
            return None
        together = np.zeros(len(cells), dtype=np.int64)
        unsplit = self.search.surpluses(cells, together, np.ones((1, 1), dtype=bool))[0]
        # Every input meets the same permutations, so that luck favours none.
        orders = [self.generator.permutation(len(cells)) for _ in range(self.permutations)]
        shuffles = [cells[order] for order in orders]
        best, bar = None, TIE
        for position, values in enumerate(inputs.numbers.T):
            grouping = _group(values, position not in inputs.levels)
            gain, left = self._best_parting(grouping, cells, unsplit)
            # The correction only lowers a gain, so an input that is behind needs none.
            if shuffles and gain > bar:
                by_luck = [self._best_parting(grouping, other, unsplit)[0] for other in shuffles]
                gain -= sum(by_luck) / len(by_luck)
            if gain > bar:
                best, bar = Split(gain, _sides(inputs, position, left[grouping.groups])), gain + TIE
        return best

    def _best_parting(
        self, grouping: _Grouping, cells: Integers, unsplit: float
    ) -> tuple[float, Mask]:
        """Its gain, and the groups on its left."""
        lefts = _partings(grouping, cells)
        n_left = lefts @ grouping.sizes
        lefts = lefts[np.minimum(n_left, len(cells) - n_left) >= self.min_leaf]
        if not len(lefts):
            return 0.0, np.zeros(len(grouping.sizes), dtype=bool)
        surpluses = self.search.surpluses(cells, grouping.groups, np.vstack([lefts, ~lefts]))
        gains = surpluses.reshape(2, -1).sum(axis=0) - unsplit
        best = np.argmax(gains > gains.max() - TIE)
        return max(0.0, float(gains[best])), lefts[best]


def _group(values: Reals, is_ordered: bool) -> _Grouping:
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if is_ordered and len(sizes) > MAX_GROUPS:
        # By its middle rank, a very common value gets a group to itself.
        quantiles = (np.cumsum(sizes) - sizes / 2) * MAX_GROUPS // len(values)
        groups = np.unique(quantiles, return_inverse=True)[1][groups]
    return _Grouping(groups, np.bincount(groups), is_ordered)


def _partings(grouping: _Grouping, cells: Integers) -> Mask:
    """(partings, groups): which groups go left."""
    n_groups = len(grouping.sizes)
    if not grouping.is_ordered and n_groups <= MAX_LEVELS_IN_FULL:
        return all_extents(n_groups, is_ordered=False)[: 2 ** (n_groups - 1) - 1]
    ranks = np.arange(n_groups) if grouping.is_ordered else _ranks_by_profile(grouping, cells)
    return ranks <= np.arange(n_groups - 1)[:, None]


def _ranks_by_profile(grouping: _Grouping, cells: Integers) -> Integers:
    """Order categories along the first principal component of their targets' histograms."""
    sizes, n_axes, width = grouping.sizes[:, None], cells.shape[1], int(cells.max()) + 1
    places = (grouping.groups[:, None] * n_axes + np.arange(n_axes)) * width + cells
    counts = np.bincount(places.ravel(), minlength=len(sizes) * n_axes * width)
    counts = counts.reshape(len(sizes), -1)
    profiles = counts / sizes - counts.sum(axis=0) / len(cells)
    direction = np.linalg.svd(profiles * np.sqrt(sizes), full_matrices=False)[2][0]
    return np.argsort(np.argsort(profiles @ direction, kind="stable"))


def _sides(inputs: Table, position: int, goes_left: Mask) -> tuple[Box, Box]:
    name, values = inputs.names[position], inputs.numbers[:, position]
    if position not in inputs.levels:
        below, above = float(values[goes_left].max()), float(values[~goes_left].min())
        middle = cut_between(below, above)
        cut = short_decimal(middle, 2 * _THRESHOLD_TOLERANCE * (middle - below))
        return {name: Interval(high=cut)}, {name: Interval(low=cut)}
    # The rules must cover every input, so categories without a row here join the larger side.
    levels = inputs.levels[position]
    is_left = np.full(len(levels), 2 * goes_left.sum() >= len(values))
    is_left[values.astype(np.int64)] = goes_left
    left = tuple(level for level, goes in zip(levels, is_left, strict=True) if goes)
    right = tuple(level for level in levels if level not in left)
    return {name: Categories(left)}, {name: Categories(right)}
