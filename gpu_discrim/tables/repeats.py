"""Identifiers and row names that repeat, and so may tell which rows are of one sample."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ..utils.arrays import Array, Integers, Mask
from .cells import Column, distinct, folded, text_of
from .dates import is_date
from .frames import Frame
from .identifiers import FEWEST_IDS, fewest_ids


class Repeat(NamedTuple):
    name: str | None
    """None for row names without a name."""
    codes: Integers
    """Of each row; −1 for a gap."""
    is_identifier: bool
    """If not, it may also be a category, or the row numbers of frames that were stacked."""


def repeat_in(column: Column, name: str | None, missing: Collection[str]) -> Repeat | None:
    """None if no value repeats. Spellings are merged, or a sample could be split in two."""
    if column.dtype.kind in "iuf":
        _, codes = np.unique(column, return_inverse=True)
        declared = [float(text) for text in missing if text.lstrip("-").isdigit()]
        codes[np.isnan(column) | np.isin(column, declared)] = -1
    else:
        if set(map(type, column[:1])) == {str} and _all_differ(column):
            return None
        codes, values = distinct(column)
        keys = [text and folded(text) for text in (text_of(value, missing) for value in values)]
        code_of: dict[str | None, int] = {key: code for code, key in enumerate(keys)} | {None: -1}
        codes = np.array([code_of[key] for key in keys], dtype=np.int64)[codes]
    return Repeat(name, codes, True) if (np.bincount(codes + 1)[1:] > 1).any() else None


def _all_differ(column: Column) -> bool:
    try:
        return len(set(column.tolist())) == len(column)
    except TypeError:
        return False


def named_repeat(column: Column, name: str, missing: Collection[str]) -> Repeat | None:
    """For a column of which only the name tells anything."""
    repeat = repeat_in(column, name, missing)
    is_varied = repeat and count_values(repeat.codes) >= fewest_ids(
        name, len(column), _is_numbered(column)
    )
    return repeat if is_varied else None


def repeats_in_index(frame: Frame, missing: Collection[str]) -> Iterator[Repeat]:
    for name, column in frame.repeated_row_names():
        if (repeat := repeat_in(column, name, missing)) is None:
            continue
        if name is not None:
            fewest = fewest_ids(name, len(column), _is_numbered(column))
        # Row numbers start at 0 or 1.
        elif column.dtype.kind in "iuf" and np.nanmin(column) <= 1:
            fewest = np.inf
        else:
            fewest = np.inf if is_date(str(column[0])) else FEWEST_IDS
        yield repeat._replace(is_identifier=count_values(repeat.codes) >= fewest)


def count_values(codes: Integers) -> int:
    return int(np.count_nonzero(np.bincount(codes + 1)[1:]))


def are_mixed(codes: Integers, values: Array) -> Mask:
    """For each code from 0 up, whether its rows differ in their values."""
    one_of_each = np.empty(codes.max(initial=0) + 2, values.dtype)
    one_of_each[codes] = values
    return np.bincount(codes + 1, values != one_of_each[codes])[1:] > 0


def _is_numbered(column: Column) -> bool:
    return any(map(str.isdigit, str(column[0])))
