"""The loops that find a set of rows' best target box. Numba compiles them.

A box's surplus is the number of rows in it, less the number that its volume alone would give.
"""

import numpy as np

from ..utils.arrays import Integers, Mask, Reals

# In rows. A smaller improvement is rounding error.
TIE = 1e-7


def sweep_boxes(
    counts: Reals,
    strides: Integers,
    moves: Integers,
    volumes: Reals,
    n_moves: Integers,
    last_shares: Reals,
    last_is_ordered: bool,
) -> tuple[Reals, Integers]:
    """The greatest surplus of each column of `counts` (cells, sets of rows), and where it was met.

    An odometer runs through the extents of every axis but the last, whose best extent needs one
    pass. Move (keep, sign, cell) makes an axis's next extent from its previous one. The sets of
    rows are innermost, so that they fill the processor's vectors.
    """
    n_axes, n_sets = len(n_moves), counts.shape[1]
    starts = np.cumsum(strides) - strides
    # Block d holds the counts summed over the current extents of the first d axes.
    sums = np.zeros((strides.sum(), n_sets))
    sums[: strides[0]] = counts
    sizes = counts.sum(axis=0)
    best, where = np.zeros(n_sets), np.full(n_sets, -1)
    run, peak = np.zeros(n_sets), np.zeros(n_sets)
    dial, turned = np.zeros(n_axes, dtype=np.int64), 0
    for reading in range(n_moves.prod()):
        volume = 1.0
        for axis in range(n_axes):
            volume *= volumes[axis, dial[axis]]
            if axis >= turned:
                move = dial[axis]
                keep, sign = float(moves[axis, move, 0]), float(moves[axis, move, 1])
                length = strides[axis + 1]
                source = sums[starts[axis] + moves[axis, move, 2] * length :].ravel()
                total = sums[starts[axis + 1] :].ravel()
                for at in range(length * n_sets):
                    total[at] = keep * total[at] + sign * source[at]
        run[:], peak[:] = 0.0, 0.0
        for cell in range(len(last_shares)):
            row, share = starts[n_axes] + cell, volume * last_shares[cell]
            # An interval must pay for a poor cell inside it; a subset just skips the cell.
            floor = -np.inf if last_is_ordered else 0.0
            for at in range(n_sets):
                excess = sums[row, at] - share * sizes[at]
                grown = run[at] + (excess if excess > floor else floor)
                run[at] = grown if grown > 0.0 else 0.0
                peak[at] = grown if grown > peak[at] else peak[at]
        for at in range(n_sets):
            if peak[at] > best[at] + TIE:
                best[at], where[at] = peak[at], reading
        turned = n_axes - 1
        while turned >= 0 and dial[turned] == n_moves[turned] - 1:
            dial[turned] = 0
            turned -= 1
        if turned >= 0:
            dial[turned] += 1
    return best, where


def best_extent(excess: Reals, is_ordered: bool, extent: Mask) -> float:
    """Set `extent` to the interval or subset with the greatest sum of `excess`; give that sum."""
    best, run, start, first, last = 0.0, 0.0, 0, 0, -1
    for cell in range(len(excess)):
        if is_ordered and run <= TIE:
            run, start = 0.0, cell
        if is_ordered or excess[cell] > TIE:
            run += excess[cell]
        if run > best + TIE:
            best, first, last = run, start, cell
    for cell in range(len(excess)):
        extent[cell] = first <= cell <= last and (is_ordered or excess[cell] > TIE)
    return best


def ascend_box(
    cells: Integers, shares: Reals, n_cells: Integers, is_ordered: Mask
) -> tuple[float, Mask]:
    """From the whole space, give each axis in turn its best extent, until none improves."""
    n_rows, n_axes = cells.shape
    extents, volumes = np.ones(shares.shape, dtype=np.bool_), np.ones(n_axes)
    misses = np.zeros(n_rows, dtype=np.int64)
    surplus, axis, unchanged = 0.0, 0, 0
    while unchanged < n_axes:
        own, extent = shares[axis, : n_cells[axis]], extents[axis, : n_cells[axis]]
        excess = -n_rows * volumes.prod() / volumes[axis] * own
        for row in range(n_rows):
            cell = cells[row, axis]
            excess[cell] += misses[row] == 1 - extent[cell]
        proposed = extent.copy()
        reached = best_extent(excess, is_ordered[axis], proposed)
        unchanged += 1
        if reached > surplus + TIE:
            for row in range(n_rows):
                cell = cells[row, axis]
                misses[row] += np.int64(extent[cell]) - np.int64(proposed[cell])
            extent[:] = proposed
            surplus, volumes[axis], unchanged = reached, (own * proposed).sum(), 1
        axis = (axis + 1) % n_axes
    return surplus, extents
