"""An array or a data frame as a matrix of real numbers with named columns."""

from typing import Any

import numpy as np

from ..arrays import Reals
from ..errors import InputError
from .names import Features, Names


def on_host(array: Any) -> Any:
    """CuPy refuses the implicit copy that NumPy would ask for."""
    return array.get() if hasattr(array, "__cuda_array_interface__") else array


def as_numbers(table: Any, unread: Features = ()) -> tuple[Reals, Names]:
    """The `unread` columns may hold anything, and become zero."""
    try:
        cells = np.asarray(on_host(table))
    except ValueError as error:
        raise InputError("The rows of X differ in length.") from error
    if cells.ndim != 2 or 0 in cells.shape:
        raise InputError(
            f"X must have one row for each sample and one column for each feature, and at least "
            f"one of each; its shape is {cells.shape}."
        )
    if np.ma.is_masked(table):
        raise InputError("X has masked values. Fill them in or remove those rows.")
    default_names = (f"x{position}" for position in range(cells.shape[1]))
    names = Names(map(str, getattr(table, "columns", default_names)))
    names.refuse_repeats()
    if ignored := names.find(unread):
        cells = cells.copy()
        cells[:, ignored] = 0
    if cells.dtype.kind in "cmM":
        raise InputError(f"X must hold real numbers, not {cells.dtype} values.")
    try:
        return cells.astype(np.float64, copy=False), names
    except (TypeError, ValueError) as error:
        raise InputError(_first_non_number(cells, names)) from error


def _first_non_number(cells: Any, names: tuple[str, ...]) -> str:
    for name, column in zip(names, cells.T, strict=True):
        for row, cell in enumerate(column.tolist(), start=1):
            try:
                float(cell)
            except (TypeError, ValueError):
                return (
                    f"Column {name!r} holds {cell!r} in data row {row}, which is not a number. "
                    "Correct it, or exclude the column."
                )
    return "X must hold real numbers."
