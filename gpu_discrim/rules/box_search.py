"""The best target box of a set of rows: by trying every box, or by coordinate ascent."""

import math
from collections.abc import Sequence

import numpy as np

from ..kernels.numba_route import compile_function
from ..utils.arrays import Array, Integers, Mask, Reals
from .box_loops import ascend_box, best_extent, sweep_boxes
from .grid import Axis

# Steps for one set of rows. Three ordered targets of 10 cells take 30,250.
MAX_SWEEP_STEPS = 50_000


def n_extents(n_cells: int, is_ordered: bool) -> int:
    return n_cells * (n_cells + 1) // 2 if is_ordered else (1 << n_cells) - 1


def all_extents(n_cells: int, is_ordered: bool) -> Mask:
    """Every interval or subset, each a single cell or one cell away from the one before."""
    cells = np.arange(n_cells)
    if is_ordered:
        first, last = np.triu_indices(n_cells)
        return np.asarray((first[:, None] <= cells) & (cells <= last[:, None]))
    numbers = np.arange(1, 2**n_cells)
    gray_codes = numbers ^ (numbers >> 1)
    return np.asarray(gray_codes[:, None] >> cells & 1, dtype=bool)


class Sweep:
    """Exact. `cells` is (rows, axes) throughout."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        self._order = _sweep_order(axes)
        *heads, self._last = (axes[at] for at in self._order)
        self._shape = [len(axes[at].shares) for at in self._order]
        self._extents = [all_extents(len(axis.shares), axis.is_ordered) for axis in heads]
        self._n_moves = np.array([len(extents) for extents in self._extents], dtype=np.int64)
        self._starts = np.append(0, np.cumprod(self._shape[::-1])[::-1].cumsum())
        self._moves = np.zeros((len(heads), self._n_moves.max(initial=0), 3), dtype=np.int64)
        self._volumes = np.zeros(self._moves.shape[:2])
        for at, extents in enumerate(self._extents):
            keep = extents.sum(axis=1) > 1
            change = extents.astype(np.int64) - np.roll(extents, 1, axis=0) * keep[:, None]
            moves = [keep, change.sum(axis=1), np.abs(change).argmax(axis=1)]
            self._moves[at, : len(extents)] = np.column_stack(moves)
            self._volumes[at, : len(extents)] = extents @ heads[at].shares

    def surpluses(self, cells: Integers, groups: Integers, sets: Mask) -> Reals:
        """Of the best box for each set, which is a row of `sets` that marks groups of rows."""
        n_groups = sets.shape[1]
        places = self._places(cells) * n_groups + groups
        counts = np.bincount(places, minlength=self._starts[1] * n_groups).reshape(-1, n_groups)
        return self._sweep(counts.astype(np.float64) @ sets.T.astype(np.float64))[0]

    def extents(self, cells: Integers) -> list[Mask]:
        """Of the best box: the whole space, unless another has a surplus."""
        counts = np.bincount(self._places(cells), minlength=self._starts[1]).astype(np.float64)
        (surplus,), (reading,) = self._sweep(counts.reshape(-1, 1))
        found = [np.ones(len(axis.shares), dtype=bool) for axis in self.axes]
        if not surplus:
            return found
        counts, volume = counts.reshape(self._shape), 1.0
        dial = np.unravel_index(reading, self._n_moves.tolist())
        for at, extents, move in zip(self._order[:-1], self._extents, dial, strict=True):
            found[at] = extents[move]
            counts, volume = (
                counts[found[at]].sum(axis=0),
                volume * self.axes[at].shares[found[at]].sum(),
            )
        excess = counts - len(cells) * volume * self._last.shares
        best_extent(excess, self._last.is_ordered, found[self._order[-1]])
        return found

    def _places(self, cells: Integers) -> Integers:
        places = np.ravel_multi_index([cells[:, at] for at in self._order], self._shape)
        return np.asarray(places)

    def _sweep(self, counts: Reals) -> tuple[Reals, Integers]:
        walk = self._starts, self._moves, self._volumes, self._n_moves
        sweep = compile_function(sweep_boxes)
        best, where = sweep(counts, *walk, self._last.shares, self._last.is_ordered)
        return best, where


class Ascent:
    """Finds a box that no change to one axis improves. Its methods mean what `Sweep`'s do."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        self._n_cells = np.array([len(axis.shares) for axis in axes])
        self._is_ordered = np.array([axis.is_ordered for axis in axes])
        self._shares = np.zeros((len(axes), self._n_cells.max()))
        for row, axis in zip(self._shares, axes, strict=True):
            row[: len(axis.shares)] = axis.shares

    def surpluses(self, cells: Integers, groups: Integers, sets: Mask) -> Reals:
        narrow = self._narrow(cells)
        return np.array(
            [self._ascend(narrow.compress(own.take(groups), axis=1))[0] for own in sets]
        )

    def extents(self, cells: Integers) -> list[Mask]:
        _, extents = self._ascend(self._narrow(cells))
        return [row[:n] for row, n in zip(extents, self._n_cells, strict=True)]

    def _narrow(self, cells: Integers) -> Array:
        """(axes, rows). Unsigned cells need no test for an index from the end."""
        return np.ascontiguousarray(cells.T, dtype=np.uint32)

    def _ascend(self, cells: Array) -> tuple[float, Mask]:
        ascend = compile_function(ascend_box, best_extent)
        extents = np.ones(self._shares.shape, dtype=bool)
        return ascend(cells, self._shares, self._n_cells, self._is_ordered, extents), extents


BoxSearch = Sweep | Ascent


def box_search(axes: Sequence[Axis]) -> BoxSearch:
    *heads, last = (axes[at] for at in _sweep_order(axes))
    readings = math.prod(n_extents(len(axis.shares), axis.is_ordered) for axis in heads)
    return Sweep(axes) if readings * len(last.shares) <= MAX_SWEEP_STEPS else Ascent(axes)


def _sweep_order(axes: Sequence[Axis]) -> list[int]:
    """The last axis is solved without a search, so it should be the one with most extents."""
    sizes = [n_extents(len(axis.shares), axis.is_ordered) for axis in axes]
    return sorted(range(len(axes)), key=sizes.__getitem__)
