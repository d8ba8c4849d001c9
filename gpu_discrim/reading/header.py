"""Which of the first rows of a file holds the column names, if any does."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from statistics import median_high

import numpy as np

from ..errors import InputError
from ..tables.cells import MISSING, folded, number_in, quoted
from ..utils.wording import option_text
from .text import Record

_NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
# Enough of a row to tell what kind of row it is.
SEEN_CELLS = 300
# Measurements fall in order by chance in one of 360 rows of this length.
_LONG_SERIES = 6


def is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell.strip()) is not None


def no_header_advice() -> str:
    return (
        f"add a row of column names above it, or give {option_text('no_header', True)} to name "
        "the columns 1, 2, 3 and so on."
    )


def header_index(rows: list[Record], keys: set[str]) -> int:
    """The row with most of the expected names, whose folded forms are `keys`.

    Failing that: a title fills few cells, the header nearly all, and the data bring numbers.
    """
    width = min(SEEN_CELLS, median_high(row.extent for row in rows[len(rows) // 2 :]))
    # One name may be missing, above row names; but in a narrow table a title looks like that too.
    full = width - 1 if width > 3 else width
    fills = [min(full, sum(map(bool, _start(row)[1:])) + 1) for row in rows]
    wide = [at for at, fill in enumerate(fills) if 2 * fill > width]
    worded = [at for at in wide if not _has_values(rows[at])]
    # Wavelengths and years are names too, so the header may be the first row with numbers.
    candidates = [*worded, *[at for at in wide if fills[at] == full][:1]]
    counts = {
        at: len(_names_among(keys, rows[at], rows[:at] + rows[at + 1 :])) for at in candidates
    }
    if named := [at for at in candidates if counts[at] and not _repeated(rows[at].cells[1:])]:
        return max(named, key=lambda at: (counts[at], fills[at]))
    # A header may begin like a comment, but not if a plain comment follows it.
    comments = enumerate(takewhile(lambda row: row.is_marked, rows))
    top = max((at for at, row in comments if row.extent == 1 < width), default=-1)
    wide = [at for at in wide if at > top]
    fullest = [at for at in wide if fills[at] == full]
    if not fullest:
        return wide[0] if wide else 0
    end = next((at for at in fullest if at not in worded), fullest[0] + 1)
    above = (at for at in worded if top < at < end)
    return max(above, key=fills.__getitem__, default=fullest[0])


def refuse_false_header(header: Record, body: list[Record], keys: set[str]) -> None:
    """Name the cause, where a row was taken for the header only for want of a better one."""
    if _is_data(header, body, keys):
        raise InputError(
            f"Line {header.line:,}, which begins {quoted(header.cells[0])}, holds data like the "
            f"lines below it, not column names. Either {no_header_advice()}"
        )
    if not (repeated := _repeated(header.cells[1:])):
        return
    if folded(header.cells[0]) in keys and 2 * len(set(header.cells)) <= len(header.cells):
        raise InputError(
            f"Line {header.line:,} holds the values of {quoted(header.cells[0])}, not column "
            f"names. Add a row of sample names above it, and give {option_text('transpose', True)}."
        )
    worded = list(takewhile(lambda row: not _has_values(row), body))
    if 0 < len(worded) < len(body) / 2:
        raise InputError(
            f"The header takes up lines {header.line:,} to {worded[-1].line:,}, and the first has "
            f"{quoted(repeated[0])} more than once. Keep only a line that gives each column a "
            "name of its own."
        )


def _start(row: Record) -> list[str]:
    return [cell.strip() for cell in row.cells[:SEEN_CELLS]]


def _has_values(row: Record) -> bool:
    return any(cell and (is_numeric(cell) or cell in MISSING) for cell in _start(row))


def _repeated(cells: Iterable[str]) -> list[str]:
    return [cell for cell, count in Counter(cells).items() if count > 1 and cell.strip()]


def _names_among(keys: set[str], row: Record, others: list[Record]) -> set[str]:
    """The expected names that the row has, and that no other repeats, as it would a class."""
    return {
        cell
        for at, cell in enumerate(row.cells if keys else ())
        if folded(cell) in keys and all(other.cells[at : at + 1] != [cell] for other in others)
    }


def _is_data(row: Record, below: list[Record], keys: set[str]) -> bool:
    """Whether most of its cells would pass unnoticed in their columns."""
    cells, numbers, n_typical = _start(row), [], 0
    for cell, *column in zip(cells, *map(_start, below), strict=False):
        values = _numbers(column)
        if own := _numbers([cell]):
            numbers += own
            low, high = min(values, default=np.nan), max(values, default=np.nan)
            n_typical += 2 * low - high <= own[0] <= 2 * high - low
        elif cell in column:
            n_typical += bool(cell)
        elif 2 * len(values) > len(column) and cell not in MISSING:
            return False
    names = _names_among(keys, row, below)
    if 2 * n_typical <= row._replace(cells=cells).extent or not all(map(is_numeric, names)):
        return False
    return not _may_be_names(numbers, bool(keys & set(map(folded, set(cells) - names))))


def _numbers(cells: Iterable[str]) -> list[float]:
    found = (number_in(cell.replace(",", ".")) for cell in cells)
    return [number for number in found if number is not None]


def _may_be_names(numbers: Sequence[float], is_suspect: bool) -> bool:
    """Wavelengths come in order, and codes are whole and distinct. If a name that was asked for
    comes again in its column, only a series that cannot be chance will do."""
    if not numbers or len(set(numbers)) < len(numbers):
        return False
    steps = np.diff(numbers)
    is_ordered = bool((steps > 0).all() or (steps < 0).all())
    if is_suspect:
        return is_ordered and (len(numbers) >= _LONG_SERIES or bool((steps == 1).all()))
    return is_ordered or all(map(float.is_integer, numbers))
