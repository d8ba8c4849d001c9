"""Array types, and the few helpers that the array API lacks."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = Any
"""An array of any array-API library, on the host or on a device."""
Namespace = Any
"""The array-API module that goes with an `Array`."""

Reals = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

_STRIP_CELLS = 1 << 16


def flat(xp: Namespace, array: Array) -> Array:
    """The elements in row-major order, contiguous in memory."""
    return xp.reshape(array, (-1,), copy=True)


def taken(xp: Namespace, table: Array, places: Array, axis: int) -> Array:
    """`xp.take` for places of any shape, which stands in for that axis."""
    chosen = xp.take(table, xp.reshape(places, (-1,)), axis=axis)
    return xp.reshape(chosen, (*table.shape[:axis], *places.shape, *table.shape[axis + 1 :]))


def ordered_sum(array: Array) -> Array:
    """Sum over the first axis strictly in order, so that the other axes cannot alter rounding."""
    total = array[0, ...]
    for index in range(1, array.shape[0]):
        total = total + array[index, ...]
    return total


def padded(lists: Any, padding: int) -> Integers:
    """Lists of unequal length as the rows of one array."""
    width = max(map(len, lists), default=0)
    rows = [[*items, *[padding] * (width - len(items))] for items in lists]
    return np.array(rows, dtype=np.int64).reshape(len(rows), width)


def listed(chosen: Mask, items: Integers, padding: int) -> Integers:
    """The `items` that each row marks, ascending and padded."""
    rows = np.sort(np.where(chosen, items, padding), axis=1)
    return rows[:, : np.count_nonzero(chosen, axis=1).max(initial=0)]


def stacked(parts: list[Array]) -> Array:
    """The rows of several arrays, padded with zeros to the widest."""
    if len(parts) == 1:
        return parts[0]
    shape = sum(map(len, parts)), max(part.shape[1] for part in parts)
    rows, start = np.zeros(shape, dtype=parts[0].dtype), 0
    for part in parts:
        rows[start : start + len(part), : part.shape[1]] = part
        start += len(part)
    return rows


def strips(n_items: int, cells_each: int) -> list[slice]:
    """So few columns, or rows, at a time that temporary arrays stay in cache."""
    step = max(1, _STRIP_CELLS // max(cells_each, 1))
    return [slice(start, start + step) for start in range(0, n_items, step)]


def on_host(array: Any) -> Any:
    """CuPy refuses the implicit copy that NumPy would ask for."""
    return array.get() if hasattr(array, "__cuda_array_interface__") else array


class Portable:
    """Holds arrays, and computes on them with `xp`."""

    xp: Namespace = np

    def on(self, xp: Namespace) -> Self:
        """A copy whose arrays belong to another library."""
        if xp is np:
            return self
        moved = copy(self)
        moved.xp = xp
        for name, value in list(vars(self).items()):
            if isinstance(value, Portable):
                setattr(moved, name, value.on(xp))
            elif isinstance(value, np.ndarray):
                setattr(moved, name, xp.asarray(value))
        return moved
