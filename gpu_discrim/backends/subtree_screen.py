"""Launch the lockstep walk on a batch of roots, and turn its records into subsets."""

from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..criteria.statistic import Statistic
from ..kernels.catalogue import Kernel
from ..kernels.subtree_walk import MAX_DEPTH, N_THRESHOLDS, Layout
from ..utils.arrays import Array, Integers, Reals, flat
from ..utils.combinatorics import n_subsets
from .base import Backend, Survivors


class Roots(NamedTuple):
    """Each root stands for its fixed features with any `depth` or fewer of its free ones.

    Neighbouring roots walk in lockstep, so they should be of similar shape.
    """

    fixed: Array
    """(roots, places): features, padded at the end."""
    free: Array
    """(roots, places): one-column features, padded at the end."""
    depth: Array

    def part(self, start: int, stop: int) -> "Roots":
        return Roots(*(array[start:stop, ...] for array in self))


@cache
def _n_before(n_free: int) -> Integers:
    """Entry [k, d] counts the subsets of k features with at most d members."""
    depths = range(MAX_DEPTH + 1)
    return np.array([[min(n_subsets(k, 0, d), 2**31 - 1) for d in depths] for k in range(n_free)])


class SubtreeScreen:
    def __init__(self, statistic: Statistic, backend: Backend) -> None:
        """`statistic` is on the backend's array library."""
        xp = backend.xp
        self.backend, self.dataset = backend, statistic.dataset
        recurrence = statistic.recurrence
        self.kernel = Kernel("subtree", recurrence, backend.unrolled(recurrence.unrolled))
        self.shared_rows = statistic.moments.n_rows if self.kernel.shares_rows else None
        self.width = backend.team_width(self.shared_rows)
        self.roots_in_a_team = 1 if self.shared_rows else self.width
        self.layout = Layout(recurrence, -(-(self.shared_rows or 0) // self.width))

        columns = xp.arange(self.dataset.n_columns + 1)
        self._constant: dict[str, Any] = {
            "n_columns": columns.shape[0],
            "features": flat(xp, xp.stack(statistic.features(columns))),
            "pairs": flat(xp, xp.stack(statistic.pairs(columns))),
            **statistic.kernel_arguments(),
        }
        if rows := statistic.row_arguments(columns):
            self._constant |= {
                "n_row_steps": self.layout.n_row_steps,
                "deviations": self._in_whole_steps(rows["deviations"]),
                "constants": self._in_whole_steps(rows["constants"]),
                "counts": rows["counts"],
            }

    def _in_whole_steps(self, array: Array) -> Array:
        xp = self.backend.xp
        missing = self.layout.n_row_steps * self.width - array.shape[1]
        return flat(xp, xp.concat([array, xp.zeros((array.shape[0], missing))], axis=1))

    @property
    def roots_wanted(self) -> int:
        wanted = self.backend.teams_wanted(self.shared_rows) * self.roots_in_a_team
        return max(1, min(wanted, self.backend.memory // (256 * (self.dataset.n_columns + 8))))

    def most_free(self, n_free: int, n_fixed: int, depth: int) -> int:
        """The most free features, up to `n_free`, at which the stacks fit in memory."""
        slots = self.backend.teams_resident(self.shared_rows) * self.width
        # Below this, building roots would cost more than running fewer of them at once.
        least = min(n_free, self.kernel.unrolled + 3)
        while n_free > least:
            if (
                8 * slots * self.layout.stack_size(n_free, n_fixed, depth)
                <= self.backend.stack_memory
            ):
                break
            n_free -= 1 + n_free // 32
        return n_free

    def survivors(self, roots: Roots, thresholds: Reals) -> Survivors:
        """The subsets that might beat `thresholds[extra columns, size]`. A NaN closes a size."""
        bounds = [0, roots.depth.shape[0]]
        if not self.backend.mixes_depths:
            bounds[1:1] = (np.flatnonzero(np.diff(roots.depth)) + 1).tolist()
        found = []
        for start, stop in pairwise(bounds):
            part = roots.part(start, stop)
            records, complete = self._launch(part, thresholds)
            found.append(self._decode(part, records))
            if not complete:
                break
        width = max(subsets.shape[1] for subsets in found)
        subsets = np.full((sum(map(len, found)), width), self.dataset.n_features)
        for start, part_found in zip(np.cumsum([0, *map(len, found)]), found, strict=False):
            subsets[start : start + len(part_found), : part_found.shape[1]] = part_found
        return Survivors(subsets, complete)

    def _launch(self, roots: Roots, thresholds: Reals) -> Survivors:
        xp, dataset = self.backend.xp, self.dataset
        n_roots = roots.depth.shape[0]
        n_free = xp.count_nonzero(roots.free < dataset.n_features, axis=1)
        most_free = max(int(xp.max(n_free)), self.kernel.unrolled)
        free = dataset.blocks.first_columns(roots.free, xp)
        fixed = dataset.blocks.columns_of(roots.fixed, xp)
        padding = xp.full((n_roots, self.kernel.unrolled), dataset.n_columns, dtype=free.dtype)
        columns = xp.concat([free, padding, fixed], axis=1)
        size = xp.count_nonzero(roots.fixed < dataset.n_features, axis=1)
        n_fixed = (
            size if fixed is roots.fixed else xp.count_nonzero(fixed < dataset.n_columns, axis=1)
        )
        integers = {
            "columns": columns,
            "n_free": n_free,
            "n_fixed": n_fixed,
            "depth": roots.depth,
            "size": size + (n_fixed - size) * (thresholds.shape[1] + N_THRESHOLDS),
            "n_before": xp.asarray(_n_before(most_free)),
        }
        arguments = {
            **self._constant,
            **{
                name: xp.reshape(xp.astype(array, xp.int32), (-1,))
                for name, array in integers.items()
            },
            "thresholds": xp.asarray(
                np.pad(thresholds, ((0, 0), (0, N_THRESHOLDS)), constant_values=np.nan).ravel()
            ),
            "n_teams": -(-n_roots // self.roots_in_a_team),
            "n_roots": n_roots,
            "n_places": columns.shape[1],
            "first_fixed": free.shape[1] + self.kernel.unrolled,
            "state_size": self.layout.feature(most_free),
        }
        stack_size = self.layout.stack_size(most_free, fixed.shape[1], int(xp.max(roots.depth)))
        return self.backend.launch(self.kernel, arguments, self.width, stack_size)

    def _decode(self, roots: Roots, records: Integers) -> Integers:
        xp, padding = self.backend.xp, self.dataset.n_features
        if len(records) == 0:
            return np.zeros((0, 0), dtype=np.int64)
        owners = xp.asarray(records[:, 0].copy())
        fixed, free = (
            self.backend.download(xp.take(table, owners, axis=0))
            for table in (roots.fixed, roots.free)
        )
        n_places = max(free.shape[1], self.kernel.unrolled)
        chosen = np.zeros((len(records), n_places + 1), dtype=bool)
        depths, positions = records[:, 1].copy(), records[:, 2].copy()
        n_before = _n_before(n_places).T
        while positions.any():
            # An exhausted position gives place −1, the spare last column.
            places = np.count_nonzero(n_before[depths] <= positions[:, None], axis=1) - 1
            chosen[np.arange(len(records)), places] = True
            positions -= np.where(places >= 0, n_before[depths, places], 0)
            depths = np.maximum(depths - 1, 0)
        record, bits = np.nonzero(records[:, 3:] >> np.arange(1 << self.kernel.unrolled) & 1)
        chosen = chosen[record, : free.shape[1]]
        low = min(self.kernel.unrolled, free.shape[1])
        chosen[:, :low] |= (bits[:, None] >> np.arange(low) & 1).astype(bool)
        subsets = np.sort(np.hstack([fixed[record], np.where(chosen, free[record], padding)]))
        return subsets[:, : np.count_nonzero(subsets < padding, axis=1).max()]
