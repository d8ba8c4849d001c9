"""Refit without each group of rows, from the other rows' own sums.

The closed form subtracts a row from the scatter, which leaves no digits after a gross outlier, and
serves only single rows and their exact copies. This only ever adds.
"""

import numpy as np

from ..data.moments import Moments
from ..kernels.recurrences import Refit
from ..utils.arrays import Array, Integers, Portable, ordered_sum
from .solves import solve

_MOST_CELLS = 1 << 20
# Less than this share of a sum of squares, left after centring, is rounding error.
_CANCELLED = 1e-13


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
        self._ends = np.append(0, np.cumsum(counts))
        # Beside the columns: a 0/1 column for each stratum, and the target.
        target = np.zeros(moments.n_rows) if moments.target is None else moments.target
        self._others = np.vstack([np.eye(len(sizes))[:, self.strata], target - np.median(target)])

    def has_only_copies(self) -> bool:
        if len(self.firsts) == len(self.units):
            return True
        arrays, firsts = (self.moments.deviations, self._others), self.firsts[self.units]
        return all(np.array_equal(own, own[:, firsts]) for own in arrays)

    def null_error(self) -> float:
        """The mean squared error of predicting a group's targets by the other rows' mean."""
        target = self.moments.target
        others = -np.bincount(self.units, target)[self.units] / (len(target) - self.n_left_out)
        return float(np.mean((target - others) ** 2))

    def refit(self, columns: Array) -> tuple[Refit, Array]:
        """(batch, rows) for (places, batch) columns. The freedom is 1, or NaN where singular.

        With it comes the *blur*: the variance that noise gives the refit's output for the row.
        """
        xp, (size, batch) = self.xp, columns.shape
        step = max(1, _MOST_CELLS // (self.moments.n_rows * (size + 3) ** 2))
        starts = range(0, batch, step)
        parts = [self._refit(columns[:, start : min(start + step, batch)]) for start in starts]
        *refit, blur = (xp.concat(own) for own in zip(*parts, strict=True))
        return Refit(*refit), blur

    def _anchored(self, columns: Array) -> tuple[Array, list[Array]]:
        """(size, batch, rows) deviations from each stratum's median, and those medians."""
        xp, moments = self.xp, self.moments
        deviations = xp.permute_dims(moments.deviations_of(columns), (1, 0, 2))
        parts, anchors, start = [], [], 0
        for code, count in enumerate(moments.stratum_sizes):
            own = deviations[:, :, start : start + count]
            median = xp.sort(own, axis=2)[:, :, count // 2]
            parts.append(own - median[:, :, None])
            anchors.append((moments.means[code, :][columns] + median)[:, :, None])
            start += count
        return xp.concat(parts, axis=2), anchors

    def _sums_without(self, values: Array) -> Array:
        """(values, values, batch, groups): the sums of products over all the other groups."""
        xp = self.xp
        ordered = xp.take(values, self._order, axis=2)
        products = ordered[:, None, ...] * ordered[None, ...]
        before, after = (
            xp.cumulative_sum(own, axis=3, include_initial=True)
            for own in (products, xp.flip(products, axis=3))
        )
        n_after = self.moments.n_rows - self._ends[1:]
        return xp.take(before, self._ends[:-1], axis=3) + xp.take(after, n_after, axis=3)

    def _refit(self, columns: Array) -> tuple[Array, ...]:
        xp, moments, (size, batch) = self.xp, self.moments, columns.shape
        cells, anchors = self._anchored(columns)
        others = xp.broadcast_to(self._others[:, None, :], (len(anchors) + 1, *cells.shape[1:]))
        values = xp.concat([cells, others])
        sums = scatter = self._sums_without(values)
        means = [sums[:, at, ...] / sums[at, at, ...] for at in range(size, size + len(anchors))]
        for at, mean in enumerate(means, start=size):
            scatter = scatter - mean[:, None, ...] * sums[at, ...][None, ...]
        covariance = scatter * ((1 - moments.shrinkage) / moments.freedom)

        raw, own = (xp.stack([a[j, j, ...] for j in range(size)]) for a in (sums, covariance))
        own = own + moments.ridge[columns][:, :, None]
        noise = _CANCELLED * raw / moments.freedom + moments.resolutions[columns][:, :, None] ** 2
        spreads = xp.sqrt(xp.where(own > noise, own, xp.nan))
        matrices = covariance[:size, :size, ...] / (spreads[:, None, ...] * spreads[None, ...])
        matrices = xp.where(xp.eye(size, dtype=xp.bool)[:, :, None, None], 1.0, matrices)
        if len(anchors) == 1:
            side = covariance[:size, -1, ...]
        else:
            side = anchors[0] - anchors[1] + (means[0] - means[1])[:size, ...]
        solution = solve(
            xp, xp.reshape(matrices, (size, size, -1)), xp.reshape(side / spreads, (size, 1, -1))
        )
        direction = xp.reshape(solution.direction(), spreads.shape) / spreads

        def by_row(array: Array) -> Array:
            return xp.take(array, self.units, axis=-1)

        deviations = values - xp.where(self.strata == 0, by_row(means[0]), by_row(means[-1]))
        fitted = ordered_sum(by_row(direction) * deviations[:size, ...])
        distance = by_row(xp.reshape(solution.distance(), (batch, -1)))
        blur = by_row(ordered_sum(direction**2 * moments.noise[columns][:, :, None]))
        if len(anchors) == 1:
            return 1.0 + 0.0 * distance, distance, deviations[-1, ...] - fitted, blur
        return 1.0 + 0.0 * distance, distance, xp.where(self.strata == 0, fitted, -fitted), blur
