"""A lone column of any type, such as the labels, as codes and the values that they stand for."""

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import InputError
from ..utils.arrays import Integers, on_host
from .cells import Column, distinct, folded, is_blank

_WHOLE = re.compile(r"(-?\d+)\.0+")


def name_of(column: Any) -> str | None:
    return name if isinstance(name := getattr(column, "name", None), str) else None


def as_column(column: Any, n_rows: int, argument: str, item: str) -> Column:
    if hasattr(column, "mask") and np.ma.is_masked(column):
        column = column.tolist()
    # A plain list keeps its objects: NumPy would turn NaN among strings into 'nan'.
    array = np.asarray(on_host(column), dtype=object if isinstance(column, list | tuple) else None)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{argument} must hold one {item} for each of the {n_rows:,} rows of X; its shape is "
            f"{array.shape}."
        )
    return array.ravel()


def factorise(column: Any, n_rows: int, argument: str, item: str) -> tuple[Integers, list[Any]]:
    """Each row's code, or −1 if it is blank; and the values, sorted."""
    if hasattr(column, "to_list") and not isinstance(getattr(column, "dtype", None), np.dtype):
        column = column.to_list()  # Nullable integers would become floats on the way to NumPy.
    codes, values = distinct(as_column(column, n_rows, argument, item))
    found = in_order([value for value in values if not is_blank(value)])
    return recode(codes, values, {value: code for code, value in enumerate(found)}), found


def in_order(values: list[Any]) -> list[Any]:
    with suppress(TypeError, ValueError):
        # A file's labels come as text, in which '+1' would precede '-1', and '10' precede '2'.
        if all(isinstance(value, str) and math.isfinite(float(value)) for value in values):
            return sorted(values, key=lambda value: (float(value), value))
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=str)


def recode(codes: Integers, values: list[Any], new_codes: dict[Any, int]) -> Integers:
    return np.array([*(new_codes.get(value, -1) for value in values), -1], dtype=np.int64)[codes]


def as_whole(text: str) -> str:
    return match[1] if (match := _WHOLE.fullmatch(text)) else text


def spelling_key(label: Any) -> str:
    return as_whole(folded(str(label)))
