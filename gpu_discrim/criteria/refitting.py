"""Refit without each group of rows, from the other rows' own sums.

The closed form subtracts a row from the scatter, which leaves no digits after a gross outlier, and
serves only single rows and their exact copies. This only ever adds.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..data.moments import Moments
from ..kernels.recurrences import Refit
from ..utils.arrays import Array, Integers, Namespace, Portable, ordered_sum, taken
from .solves import solve

# Of the systems that are solved together, which should stay in a CPU's cache.
_MOST_CELLS = 1 << 17
# Every refit's correlations of all columns may take 128 MB. With few columns, they cost no more
# than those of a few subsets.
_MOST_HELD_CELLS, _FEW_COLUMNS = 1 << 24, 40
# Less than this share of a sum of squares, left after centring, is rounding error.
_CANCELLED = 1e-13


class Columns(NamedTuple):
    """Some columns as each refit sees them: (columns, groups), unless it says otherwise."""

    cells: Array
    """(columns, rows) from their stratum's median, with each group's rows together."""
    means: list[Array]
    """Of those cells, by stratum."""
    spreads: Array
    """NaN where it does not vary. What follows is in these units."""
    sides: Array
    noise: Array
    deviations: Array
    """(columns, rows): what a unit of weight adds to the row's offset."""


class Refitter(Portable):
    def __init__(self, moments: Moments, groups: Integers | None) -> None:
        """`groups` are in the order of the moments' rows."""
        self.moments, sizes = moments, moments.stratum_sizes
        groups = np.arange(moments.n_rows) if groups is None else groups
        _, self.firsts, self.units, counts = np.unique(groups, True, True, True)
        self.n_left_out = counts[self.units]
        """For each row, the size of its group."""
        self.strata = np.repeat(np.arange(len(sizes)), sizes)
        self._order = np.argsort(self.units, kind="stable")
        # A last group is empty, so that its refit is the fit to all rows.
        self._ends = np.cumsum([0, *counts, 0])
        self._is_in = (self.strata[self._order] == np.arange(len(sizes))[:, None]).astype(float)
        self._n_kept = self._sums_without(self._is_in).clip(1)
        """(strata, groups)."""
        self._target = np.zeros(moments.n_rows)
        if moments.target is not None:
            self._target = moments.target - np.median(moments.target)
        sums = self._sums_without(self._target[None, self._order])
        self._target_means = sums[0] / self._n_kept[0]
        self.null_offsets: Array = self._target - self._target_means[self.units]
        """Each row's offset under a refit without columns."""
        width = len(moments.variances)
        self.can_hold_all = width * (width * len(counts) + 4 * moments.n_rows) <= _MOST_HELD_CELLS
        self.holds_all = self.can_hold_all and width <= _FEW_COLUMNS

    def has_only_copies(self) -> bool:
        if len(self.firsts) == len(self.units):
            return True
        firsts = self.firsts[self.units]
        arrays = self.strata, self._target, self.moments.deviations
        return all(np.array_equal(own, own[..., firsts]) for own in arrays)

    def refit(self, columns: Array) -> tuple[Refit, Array]:
        """(batch, rows) for (places, batch) columns. The freedom is 1, or NaN where singular.

        With it comes the *blur*: the variance that noise gives the refit's output for the row.
        """
        xp, (size, batch) = self.xp, columns.shape
        if self.holds_all:
            (own, correlations), places = self.of_all_columns, columns
            entries = places[:, None, :] * own.cells.shape[0] + places[None, :, :]
        else:
            # The subsets of a batch share most of their columns, and of their pairs.
            distinct, places = xp.unique_inverse(columns)
            own, count = self._columns(distinct), distinct.shape[0]
            ends = places[:, None, :], places[None, :, :]
            pairs, entries = xp.unique_inverse(xp.minimum(*ends) * count + xp.maximum(*ends))
            correlations = self._correlations(own, pairs // count, pairs % count)
        step = max(1, _MOST_CELLS // (size * (size * self.firsts.shape[0] + self.moments.n_rows)))
        slices = (slice(start, min(start + step, batch)) for start in range(0, batch, step))
        parts = [
            self._solved(own, places[:, part], taken(xp, correlations, entries[:, :, part], axis=0))
            for part in slices
        ]
        distance, offset, blur = (xp.concat(part) for part in zip(*parts, strict=True))
        return Refit(1.0 + 0.0 * distance, distance, offset), blur

    @cached_property
    def of_all_columns(self) -> tuple[Columns, Array]:
        """With their (columns · columns, groups) correlations. Needs `can_hold_all`."""
        xp, count = self.xp, self.moments.variances.shape[0]
        columns = xp.arange(count)
        pairs = xp.empty((count, count, self._n_kept.shape[1]), dtype=xp.float64)
        with np.errstate(all="ignore"):
            own = self._columns(columns)
            for column in range(count):
                row = self._correlations(own, columns[column : column + 1], columns[column:])
                pairs[column, column:, :] = pairs[column:, column, :] = row
        return own, xp.reshape(pairs, (count * count, -1))

    def on(self, xp: Namespace) -> Self:
        moved = super().on(xp)
        if moved is not self:
            vars(moved).pop("of_all_columns", None)
        return moved

    def _sums_without(self, values: Array) -> Array:
        """(any number, rows by group) -> (that number, groups): over all the other groups."""
        xp = self.xp
        before, after = (
            xp.cumulative_sum(own, axis=1, include_initial=True)
            for own in (values, xp.flip(values, axis=1))
        )
        n_after = self.moments.n_rows - self._ends[1:]
        return xp.take(before, self._ends[:-1], axis=1) + xp.take(after, n_after, axis=1)

    def _covariances(self, sums: Array, first: list[Array], second: list[Array]) -> Array:
        """From the sums of products, and both factors' means by stratum."""
        for count, one, other in zip(self.xp.unstack(self._n_kept), first, second, strict=True):
            sums = sums - one * other * count
        return sums * ((1 - self.moments.shrinkage) / self.moments.freedom)

    def _anchored(self, columns: Array) -> tuple[Array, list[Array]]:
        """(columns, rows) deviations from each stratum's median, and those medians."""
        xp, moments = self.xp, self.moments
        deviations = xp.take(moments.deviations, columns, axis=0)
        parts, anchors, start = [], [], 0
        for code, count in enumerate(moments.stratum_sizes):
            own = deviations[:, start : start + count]
            median = xp.sort(own, axis=1, stable=False)[:, count // 2, None]
            parts.append(own - median)
            anchors.append(moments.means[code, :][columns][:, None] + median)
            start += count
        return xp.concat(parts, axis=1), anchors

    def _columns(self, columns: Array) -> Columns:
        xp, moments = self.xp, self.moments
        by_row, anchors = self._anchored(columns)
        cells = xp.take(by_row, self._order, axis=1)
        strata = zip(xp.unstack(self._is_in), xp.unstack(self._n_kept), strict=True)
        means = [self._sums_without(cells * is_in) / count for is_in, count in strata]
        squares = self._sums_without(cells * cells)
        variances = self._covariances(squares, means, means) + moments.ridge[columns][:, None]
        least = _CANCELLED * squares / moments.freedom + moments.resolutions[columns][:, None] ** 2
        spreads = xp.sqrt(xp.where(variances > least, variances, xp.nan))
        if moments.target is None:
            sides = anchors[0] - anchors[1] + (means[0] - means[1])
            first, second = map(self._by_row, means)
            deviations = xp.where(self.strata == 0, by_row - first, second - by_row)
        else:
            products = self._sums_without(cells * self._target[self._order])
            sides = self._covariances(products, means, [self._target_means])
            deviations = self._by_row(means[0]) - by_row
        noise = moments.noise[columns][:, None] / spreads**2
        deviations = deviations / self._by_row(spreads)
        return Columns(cells, means, spreads, sides / spreads, noise, deviations)

    def _correlations(self, own: Columns, firsts: Array, seconds: Array) -> Array:
        """(pairs, groups) for these places in `own`."""
        xp = self.xp
        (cells, spreads, *means), (other_cells, other_spreads, *other_means) = (
            [xp.take(array, places, axis=0) for array in (own.cells, own.spreads, *own.means)]
            for places in (firsts, seconds)
        )
        covariances = self._covariances(self._sums_without(cells * other_cells), means, other_means)
        return covariances / (spreads * other_spreads)

    def _solved(self, own: Columns, places: Array, matrices: Array) -> tuple[Array, Array, Array]:
        """(batch, rows) distances, offsets and blurs."""
        xp, (size, batch) = self.xp, places.shape
        sides = taken(xp, own.sides, places, axis=0)
        for place in range(size):
            matrices[place, place, ...] = 1.0
        solution = solve(
            xp, xp.reshape(matrices, (size, size, -1)), xp.reshape(sides, (size, 1, -1))
        )
        direction = xp.reshape(solution.direction(), sides.shape)
        offset = ordered_sum(self._by_row(direction) * taken(xp, own.deviations, places, axis=0))
        blur = ordered_sum(direction**2 * taken(xp, own.noise, places, axis=0))
        distance = xp.reshape(solution.distance(), (batch, -1))
        return self._by_row(distance), self.null_offsets + offset, self._by_row(blur)

    def _by_row(self, by_group: Array) -> Array:
        return self.xp.take(by_group, self.units, axis=-1)
