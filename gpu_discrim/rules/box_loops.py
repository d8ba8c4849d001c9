"""The loops that find a set of rows' best target box. Numba compiles them.

A box's surplus is the number of rows in it, less the number that its volume alone would give.
Arrays are summed and copied in plain loops, as NumPy's forms take seconds to compile.
"""

import numpy as np

from ..utils.arrays import Array, Integers, Mask, Reals

# In rows. A smaller improvement is rounding error.
TIE = 1e-7


def sweep_boxes(
    counts: Reals,
    starts: Integers,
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
    # From `starts[d]` on, the counts summed over the current extents of the first d axes.
    sums, sizes = np.zeros((starts[-1], n_sets)), np.zeros(n_sets)
    for cell in range(len(counts)):
        for at in range(n_sets):
            sums[cell, at] = counts[cell, at]
            sizes[at] += counts[cell, at]
    best, where = np.zeros(n_sets), np.zeros(n_sets, np.int64)
    run, peak = np.zeros(n_sets), np.zeros(n_sets)
    dial, turned, reading = np.zeros(n_axes, np.int64), 0, 0
    while turned >= 0:
        volume = 1.0
        for axis in range(n_axes):
            volume *= volumes[axis, dial[axis]]
            if axis >= turned:
                move = dial[axis]
                keep, sign = float(moves[axis, move, 0]), float(moves[axis, move, 1])
                length = starts[axis + 2] - starts[axis + 1]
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
        reading += 1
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
    cells: Array, shares: Reals, n_cells: Integers, is_ordered: Mask, extents: Mask
) -> float:
    """From the whole space, give each axis in turn its best extent, until none improves.

    `cells` is (axes, rows). `extents` start all true, and end as the box whose surplus is returned.
    """
    n_axes, n_rows = cells.shape
    volumes, excess = np.ones(n_axes), np.zeros(shares.shape[1])
    counts, changes = np.zeros(len(excess), np.int64), np.zeros(len(excess), np.int64)
    proposed = np.zeros(len(excess), np.bool_)
    # A row's bit for an axis is set while it lies outside that axis's extent.
    misses = np.zeros(n_rows, np.int64)
    surplus, axis, unchanged = 0.0, 0, 0
    while unchanged < n_axes:
        own, bit, volume = cells[axis], 1 << axis, 1.0
        for other in range(n_axes):
            volume *= volumes[other] if other != axis else 1.0
        counts[:] = 0
        for row in range(n_rows):
            counts[own[row]] += misses[row] | bit == bit
        for cell in range(n_cells[axis]):
            excess[cell] = counts[cell] - n_rows * volume * shares[axis, cell]
        reached = best_extent(excess[: n_cells[axis]], is_ordered[axis], proposed)
        unchanged += 1
        if reached > surplus + TIE:
            surplus, volumes[axis], unchanged = reached, 0.0, 1
            for cell in range(n_cells[axis]):
                changes[cell] = bit * (extents[axis, cell] != proposed[cell])
                extents[axis, cell] = proposed[cell]
                volumes[axis] += shares[axis, cell] * proposed[cell]
            for row in range(n_rows):
                misses[row] ^= changes[own[row]]
        axis = (axis + 1) % n_axes
    return surplus
