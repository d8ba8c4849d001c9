"""What the deletion tree writes down: rows of nodes, and the leaders that raise its thresholds."""

from typing import Any, NamedTuple

import numpy as np

from .set_factor import Array

# A node's row: these four numbers, then its members. Checkpoints hold open nodes in this form.
# DEPTH is the most free features that a wanted subset can take; IS_LEAF is 0.
N_FIXED, N_MEMBERS, DEPTH, IS_LEAF, MEMBERS = range(5)

# Scores this close may tie after rounding.
_TIE = 1e-8


class Rows(NamedTuple):
    rows: Array
    values: Array
    """A bound on each."""
    filled: Array
    """One integer."""


class Standings(NamedTuple):
    """Subsets of different widths and sizes compete by *merit*, (value − offset)/slope."""

    thresholds: Array
    """By columns beyond one a feature and by size, the value that a subset must exceed; infinite
    for a size that is not wanted. They are raised in place."""
    offsets: Array
    """Laid out likewise. NaN where the tree must not compare subsets."""
    slopes: Array
    merits: Array
    """By size, the best that the tree has met, ascending."""
    signatures: Array
    """Of those subsets."""
    overall: bool
    """Whether one size's leader raises the thresholds of all."""


def empty_rows(length: int, n_features: int) -> Rows:
    rows = np.zeros((length, MEMBERS + n_features), np.int16)
    return Rows(rows, np.empty(length), np.zeros(1, np.int64))


def hopeful_rows(written: Rows, thresholds: Array, starts: Array) -> Array:
    """Those that still beat a threshold, with their depths cut to the last size that does."""
    rows, values = written.rows[: written.filled[0]], written.values[: written.filled[0]]
    n_fixed, sizes = rows[:, N_FIXED, None], np.arange(thresholds.shape[1], dtype=np.int16)
    if len(thresholds) > 1:
        n_extra = np.diff(starts)[rows[:, MEMBERS:]] - 1
        thresholds = thresholds[np.sum(n_extra, axis=1, where=sizes[:-1] < n_fixed)]
    is_alive = (values[:, None] > thresholds) & (sizes <= n_fixed + rows[:, DEPTH, None])
    rows[:, DEPTH] = np.max(is_alive * (sizes + 1), axis=1) - 1 - n_fixed[:, 0]
    return rows[rows[:, DEPTH] >= 0]


def write_row(
    into: Rows, members: Array, n_fixed: int, size: int, depth: int, value: float
) -> None:
    row = into.filled[0]
    into.rows[row, DEPTH] = depth
    into.rows[row, N_FIXED], into.rows[row, N_MEMBERS] = n_fixed, size
    for place in range(size):
        into.rows[row, MEMBERS + place] = members[place]
    into.values[row], into.filled[0] = value, row + 1


def read_row(rows: Array, row: int, members: Array) -> tuple[Any, int]:
    """Fill in `members`, and return how many are fixed and how many there are."""
    size = 0
    while size < rows[row, N_MEMBERS]:
        members[size] = rows[row, MEMBERS + size]
        size += 1
    return np.int64(rows[row, N_FIXED]), size  # Numba would compile each helper anew for int16


def last_alive(thresholds: Array, smallest: int, largest: int, value: float) -> int:
    """The largest of these sizes at which `value` beats the threshold, or `smallest` − 1."""
    while largest >= smallest and not value > thresholds[largest]:
        largest -= 1
    return largest


def rank(standings: Standings, members: Array, size: int, n_extra: int, least: float) -> bool:
    """Enter a valid subset whose value is at least `least`, and say whether it is a new leader."""
    thresholds, offsets, slopes, merits, signatures, overall = standings
    least *= 1 - _TIE
    merit = (least - offsets[n_extra, size]) / slopes[n_extra, size]
    if not (least > thresholds[n_extra, size] and merit > merits[size, 0]):
        return False
    # No subset may count twice. Taking two for the same only forgoes a rise.
    signature = 0
    for place in range(size):
        signature += (members[place] + 1) ** 5
    for known in signatures[size]:
        if known == signature:
            return False
    place = 0
    while place + 1 < merits.shape[1] and merits[size, place + 1] < merit:
        merits[size, place] = merits[size, place + 1]
        signatures[size, place] = signatures[size, place + 1]
        place += 1
    merits[size, place], signatures[size, place] = merit, signature
    for extra in range(len(thresholds)):
        for other in range(0 if overall else size, len(merits) if overall else size + 1):
            raised = offsets[extra, other] + slopes[extra, other] * merits[size, 0]
            if raised > thresholds[extra, other]:
                thresholds[extra, other] = raised
    return True


HELPERS = (write_row, read_row, last_alive, rank)
