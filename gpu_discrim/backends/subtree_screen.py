"""Launch the lockstep walk on a batch of roots, and turn its records into subsets."""

from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..criteria.statistic import Statistic
from ..data.constraints import Constraints
from ..kernels.catalogue import Kernel
from ..kernels.recurrences import Recurrence
from ..kernels.states import LOOPED_DEPTH, MAX_DEPTH, Layout
from ..kernels.subtree_walk import N_THRESHOLDS
from ..utils.arrays import Array, Integers, Namespace, Reals, flat
from ..utils.combinatorics import n_subsets
from .base import Backend, Survivors


class Roots(NamedTuple):
    """Each root stands for its fixed features with any `depth` or fewer of its free ones.

    Neighbouring roots walk in lockstep, so they should be of similar shape.
    """

    fixed: Array
    """(roots, places): features, padded at the end."""
    free: Array
    """(roots, places): likewise. A `SubtreeScreen` takes only those of one column."""
    depth: Array

    def n_subsets(self, padding: int) -> int:
        """Of host arrays."""
        n_free = np.count_nonzero(self.free < padding, axis=1)
        return int(_n_before(self.free.shape[1] + 1)[n_free, self.depth].sum())

    def part(self, start: int, stop: int) -> "Roots":
        return Roots(*(array[start:stop, ...] for array in self))


@cache
def _n_before(n_free: int) -> Integers:
    """Entry [k, d] counts the subsets of k features with at most d members."""
    depths = range(MAX_DEPTH + 1)
    return np.array([[min(n_subsets(k, 0, d), 2**31 - 1) for d in depths] for k in range(n_free)])


def in_one_row(thresholds: Reals) -> Reals:
    """A table of thresholds as the kernel reads it."""
    return np.pad(thresholds, ((0, 0), (0, N_THRESHOLDS)), constant_values=np.nan).ravel()


class SubtreeScreen:
    most_under_a_root = 1 << 20
    """Subsets. A survivor's position must fit in 32 bits."""

    def __init__(
        self, statistic: Statistic, backend: Backend, constraints: Constraints, single: bool = False
    ) -> None:
        """`statistic` is on the backend's array library."""
        self.backend, self.dataset = backend, statistic.dataset
        recurrence = statistic.recurrence.for_twigs() if single else statistic.recurrence
        self.kernel = self._kernel(recurrence, single, constraints.binds)
        self.shared_rows = self._n_rows(statistic) if self.kernel.shares_rows else None
        self.width = backend.team_width(self.shared_rows, single)
        self.roots_in_a_team = 1 if self.shared_rows else self.width
        self.n_row_steps = -(-(self.shared_rows or 0) // self.width)
        self.layout = self._layout()
        self._row_length = self.dataset.n_features + 1 + N_THRESHOLDS
        self._constant: dict[str, Any] = {
            "n_columns": self.dataset.n_columns + 1,
            "n_row_steps": self.n_row_steps,
            **self._opening(statistic),
        }
        if constraints.binds:
            self._constrain(constraints)

    def _n_rows(self, statistic: Statistic) -> int:
        return statistic.moments.n_rows

    def _layout(self) -> Layout:
        return Layout(self.kernel.recurrence, self.n_row_steps, self.kernel.constrained)

    def _opening(self, statistic: Statistic) -> dict[str, Any]:
        """The arguments that describe the empty subset."""
        xp, columns = self.backend.xp, self.backend.xp.arange(self.dataset.n_columns + 1)
        rows = statistic.row_arguments(columns)
        return {
            "features": flat(xp, xp.stack(statistic.features(columns))),
            "pairs": flat(xp, xp.stack(statistic.pairs(columns))),
            **statistic.kernel_arguments(),
            **{n: own if own.ndim == 1 else self._in_whole_steps(own) for n, own in rows.items()},
        }

    def _kernel(self, recurrence: Recurrence, single: bool, constrained: bool) -> Kernel:
        unrolled = self.backend.unrolled(recurrence, single)
        return Kernel("subtree", recurrence, unrolled, single, constrained)

    def _constrain(self, constraints: Constraints) -> None:
        """A feature's first column bears its price, and a NaN for each that it is too close to."""
        xp, owners = self.backend.xp, self.dataset.blocks.heads
        are_close = xp.asarray(constraints.are_close(owners[:, None], owners).ravel())
        shape = self.kernel.recurrence.pair_width, len(owners) ** 2, -1
        pairs = xp.where(are_close[:, None], xp.nan, xp.reshape(self._constant["pairs"], shape))
        self._constant["pairs"] = xp.reshape(pairs, (-1,))
        self._constant["shares"] = xp.asarray(constraints.shares[owners])

    def _in_whole_steps(self, array: Array) -> Array:
        xp = self.backend.xp
        missing = self.n_row_steps * self.width - array.shape[1]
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
            if 8 * slots * self._stack_size(n_free, n_fixed, depth) <= self.backend.stack_memory:
                break
            n_free -= 1 + n_free // 32
        return n_free

    def _stack_size(self, n_free: int, n_fixed: int, depth: int) -> int:
        return N_THRESHOLDS + self.layout.stack_size(n_free, n_fixed, max(0, depth - LOOPED_DEPTH))

    def survivors(self, roots: Roots, thresholds: Reals) -> Survivors:
        """The subsets that might beat `thresholds[extra columns, size]`. A NaN closes a size."""
        if roots.depth.shape[0] == 0:
            return Survivors(np.zeros((0, 0), dtype=np.int64), complete=True)
        bounds = [0, roots.depth.shape[0]]
        if not self.backend.mixes_depths:
            bounds[1:1] = (np.flatnonzero(np.diff(roots.depth)) + 1).tolist()
        found = []
        for start, stop in pairwise(bounds):
            part = roots if len(bounds) == 2 else roots.part(start, stop)
            arguments, shape = self._arguments(part)
            arguments |= self._threshold_arguments(thresholds)
            records, complete = self.backend.launch(
                self.kernel, arguments, self.width, self._stack_size(*shape), self.backend.capacity
            )
            found.append(self._decode(part, records))
            if not complete:
                break
        width = max(subsets.shape[1] for subsets in found)
        subsets = np.full((sum(map(len, found)), width), self.dataset.n_features)
        for start, part_found in zip(np.cumsum([0, *map(len, found)]), found, strict=False):
            subsets[start : start + len(part_found), : part_found.shape[1]] = part_found
        return Survivors(subsets, complete)

    def _namespace(self, roots: Roots) -> Namespace:
        """Roots that the host has listed stay there, where a call costs less."""
        return np if isinstance(roots.depth, np.ndarray) else self.backend.xp

    def on_host(self, array: Array) -> Array:
        return array if isinstance(array, np.ndarray) else self.backend.download(array)

    def _as_argument(self, integers: Array) -> Array:
        xp = self.backend.xp
        if isinstance(integers, np.ndarray):
            return xp.asarray(integers.astype(np.int32).ravel())
        converted = xp.astype(integers, xp.int32)
        return converted if converted.ndim == 1 else xp.reshape(converted, (-1,))

    def _rows(self, table: Array, rows: Integers) -> Integers:
        if isinstance(table, np.ndarray):
            return table[rows]
        xp = self.backend.xp
        return np.asarray(self.backend.download(xp.take(table, xp.asarray(rows.copy()), axis=0)))

    def _threshold_arguments(self, thresholds: Reals) -> dict[str, Any]:
        return {"thresholds": self.backend.xp.asarray(in_one_row(thresholds))}

    def _free_columns(
        self, xp: Namespace, free: Array, n_free: Array
    ) -> tuple[Array, dict[str, Array]]:
        """And the arrays of integers that describe them."""
        return self.dataset.blocks.first_columns(free, xp), {"n_free": n_free}

    def _arguments(self, roots: Roots) -> tuple[dict[str, Any], tuple[int, int, int]]:
        """All but the thresholds; and the roots' most free columns, fixed columns and depth."""
        xp, dataset = self._namespace(roots), self.dataset
        n_roots = roots.depth.shape[0]
        n_free = xp.count_nonzero(roots.free < dataset.n_features, axis=1)
        free, described = self._free_columns(xp, roots.free, n_free)
        most_free = max(int(xp.max(described["n_free"])), self.kernel.unrolled)
        fixed = dataset.blocks.columns_of(roots.fixed, xp)
        padding = xp.full((n_roots, self.kernel.unrolled), dataset.n_columns, dtype=free.dtype)
        columns = xp.concat([free, padding, fixed], axis=1)
        size = xp.count_nonzero(roots.fixed < dataset.n_features, axis=1)
        n_fixed = (
            size if fixed is roots.fixed else xp.count_nonzero(fixed < dataset.n_columns, axis=1)
        )
        integers = {
            "columns": columns,
            **described,
            "n_fixed": n_fixed,
            "depth": roots.depth,
            "size": size + (n_fixed - size) * self._row_length,
            "n_before": _n_before(1 + max(int(xp.max(n_free)), self.kernel.unrolled)),
        }
        arguments = {
            **self._constant,
            **{name: self._as_argument(array) for name, array in integers.items()},
            "n_teams": -(-n_roots // self.roots_in_a_team),
            "n_roots": n_roots,
            "n_places": columns.shape[1],
            "first_fixed": free.shape[1] + self.kernel.unrolled,
            "state_size": self.layout.feature(most_free),
        }
        return arguments, (most_free, fixed.shape[1], int(xp.max(roots.depth)))

    def _decode(self, roots: Roots, records: Integers) -> Integers:
        padding = self.dataset.n_features
        if len(records) == 0:
            return np.zeros((0, 0), dtype=np.int64)
        fixed, free = (self._rows(table, records[:, 0]) for table in (roots.fixed, roots.free))
        n_places = max(free.shape[1], self.kernel.unrolled)
        chosen = np.zeros((len(records), n_places + 1), dtype=bool)
        depths, positions = records[:, 1].copy(), records[:, 2].copy()
        n_before = _n_before(n_places).T
        # The depths' ascending rows, one after another, so that one bisection serves all records.
        keys = (n_before + (np.arange(len(n_before)) << 32)[:, None]).ravel()
        while positions.any():
            # An exhausted position gives place −1, the spare last column.
            places = (
                np.searchsorted(keys, (depths << 32) + positions, "right") - depths * n_places - 1
            )
            chosen[np.arange(len(records)), places] = True
            positions -= np.where(places >= 0, n_before[depths, places], 0)
            depths = np.maximum(depths - 1, 0)
        record, bits = np.nonzero(records[:, 3:] >> np.arange(1 << self.kernel.unrolled) & 1)
        chosen = chosen[record, : free.shape[1]]
        low = min(self.kernel.unrolled, free.shape[1])
        chosen[:, :low] |= (bits[:, None] >> np.arange(low) & 1).astype(bool)
        subsets = np.sort(np.hstack([fixed[record], np.where(chosen, free[record], padding)]))
        return subsets[:, : np.count_nonzero(subsets < padding, axis=1).max()]
