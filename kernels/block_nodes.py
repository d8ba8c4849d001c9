"""The deletion tree's nodes that have a free feature of several columns, for Numba to compile.

Such a node is factorised, and all its children become open rows: child t fixes the t blocks that
would cost most to drop, and drops the next. The last fixes them all.
"""

from .drops import Drops, drop, kept_by_several, loss_of
from .set_factor import Array, n_extra_columns
from .tree_path import POSITION, POSITION_BITS, UNIT, Path
from .tree_records import Rows, write_row

# They sort a block before every single column, and one too wide to be walked before any other.
_IS_BLOCK, _IS_WIDE = 1 << 61, 1 << 62


def narrowest(starts: Array, members: Array, n_fixed: int, size: int) -> tuple[int, int]:
    """How many free members have one column, and the fewest further columns of any other."""
    n_singles, fewest = 0, 0
    for place in range(n_fixed, size):
        n_extra = n_extra_columns(starts, members, place, place + 1)
        n_singles += n_extra == 0
        if n_extra and not 0 < fewest <= n_extra:
            fewest = n_extra
    return n_singles, fewest


def deepest(
    thresholds: Array,
    n_fixed: int,
    n_extra: int,
    shape: tuple[int, int],
    most: int,
    value: float,
) -> int:
    """Up to `most`, how many free features a subset of this value can take and lead; or −1.

    `n_extra` is of the fixed ones, and `shape` what `narrowest` gives.
    """
    while most >= 0 and not value > _threshold(thresholds, n_fixed, n_extra, shape, most):
        most -= 1
    return most


def _threshold(
    thresholds: Array, n_fixed: int, n_extra: int, shape: tuple[int, int], n_taken: int
) -> float:
    n_extra += max(0, n_taken - shape[0]) * shape[1]
    return float(thresholds[min(n_extra, len(thresholds) - 1), n_fixed + n_taken])


def weigh(
    starts: Array,
    path: Path,
    drops: Drops,
    n_fixed: int,
    size: int,
    value: float,
    width: int,
    widest: int,
) -> None:
    """Sort the free members, blocks first, by their losses, which go in `picks`; and their floors.

    `drops` has begun on their columns.
    """
    position = 0
    for place in range(n_fixed, size):
        n_extra, left, floor = n_extra_columns(starts, path.members, place, place + 1), value, 0.0
        for level in range(n_extra + 1):
            floor += drops.squares[0, position] * drops.ceilings[position]
            after = max(1.0, left * (1.0 - loss_of(drops, level, position)))
            if level < n_extra:
                drop(drops, level, position, after / left, width)
            left, position = after, position + 1
        key = int(max(0.0, 1.0 - left / value) * UNIT) << POSITION_BITS | path.members[place]
        _insert(
            path.picks,
            n_fixed,
            place,
            key + _IS_BLOCK * (n_extra > 0) + _IS_WIDE * (n_extra >= widest),
        )
        _insert(path.floors, 0, place - n_fixed, int(min(floor, 1.0) * UNIT))
    for place in range(n_fixed, size):
        path.members[place] = path.picks[place] & POSITION


def _insert(descending: Array, first: int, stop: int, key: int) -> None:
    while stop > first and descending[stop - 1] < key:
        descending[stop] = descending[stop - 1]
        stop -= 1
    descending[stop] = key


def deepest_by_floors(
    thresholds: Array,
    path: Path,
    n_contrasts: int,
    counts: tuple[int, int, int],
    shape: tuple[int, int],
    most: int,
    value: float,
    allowance: float,
) -> int:
    """As `deepest`, for a weighed node with these `counts` of fixed features, of their further
    columns and of free features. A subset that keeps k loses all floors but the k largest."""
    (n_fixed, n_extra, n_free), lost = counts, 0
    for n_taken in range(n_free, -1, -1):
        bound = value * kept_by_several(lost / UNIT, n_contrasts) + allowance
        if n_taken <= most and bound > _threshold(thresholds, n_fixed, n_extra, shape, n_taken):
            return n_taken
        lost += path.floors[max(0, n_taken - 1)]
    return -1


def open_children(
    into: Rows, path: Path, n_fixed: int, size: int, depth: int, value: float, allowance: float
) -> None:
    """Of a weighed node. The smallest comes last, to be explored first."""
    members = path.members
    for place in range(n_fixed, n_fixed + depth + 1):
        left = n_fixed + depth - place
        if place == size or path.picks[place] < _IS_BLOCK:
            write_row(into, members, place, size, left, value + allowance)
            return
        loss = ((path.picks[place] % _IS_BLOCK) >> POSITION_BITS) / UNIT
        block, members[place] = members[place], members[size - 1]
        bound = max(1.0, value * (1.0 - loss)) + allowance
        write_row(into, members, place, size - 1, min(left, size - 1 - place), bound)
        members[place] = block


HELPERS = (narrowest, deepest, _threshold, weigh, _insert, deepest_by_floors, open_children)
