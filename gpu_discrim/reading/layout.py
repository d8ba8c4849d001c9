"""Which row of a file holds the column names, and how the rows below line up with it."""

import re
from collections.abc import Iterable, Sequence
from statistics import median_high
from typing import NamedTuple
from unicodedata import normalize

from ..errors import InputError
from ..tables.cells import MISSING, folded, quoted
from .text import Record

_NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+")
# Enough of the file to hold any title and some rows of data.
_FIRST_RECORDS = 200
_FIRST_CELLS = 100_000
_FEWEST_RECORDS = 12
# Enough of a row to tell what kind of row it is.
_SEEN_CELLS = 300


class Layout(NamedTuple):
    n_skipped: int
    """Lines above the first row of data."""
    names: list[str]
    """One for each column, and "" where the header has none."""
    width: int
    """Cells in the longest of the first rows, trailing separators included."""
    sample: list[list[str]]
    """The upper left corner of the data."""


def clean_name(name: str) -> str:
    """A spreadsheet's header may wrap over several lines."""
    name = name.strip()
    return (
        name if name.isprintable() and name.isascii() else normalize("NFC", " ".join(name.split()))
    )


def is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell.strip()) is not None


def find_layout(records: Iterable[Record], wanted: Sequence[str], notices: list[str]) -> Layout:
    """`wanted` are names that the header is expected to have."""
    rows = _first_rows(records)
    if not rows:
        raise InputError("It is empty, or has only empty cells. Save or export the table again.")
    at = _header_index(rows, wanted)
    header, body = rows[at], rows[at + 1 :]
    if not body:
        raise InputError("It has column names but no data rows. Save or export the table again.")
    if at:
        title = next(cell for cell in rows[0].cells if cell.strip())
        notices.append(
            f"Took line {header.line} for the column names, and skipped the text above it, which "
            f"begins {quoted(title)}."
        )
    names = list(map(clean_name, header.cells[: header.extent]))
    if _lacks_corner(header, body):
        names.insert(0, "")
    width = max(len(names), *(len(row.cells) for row in body))
    return Layout(body[0].line - 1, names, width, [row.cells[:_SEEN_CELLS] for row in body])


def _first_rows(records: Iterable[Record]) -> list[Record]:
    """Those that are not empty."""
    rows, n_cells = [], 0
    for record in records:
        if record.extent:
            rows.append(record)
            n_cells += len(record.cells)
        if len(rows) >= (_FIRST_RECORDS if n_cells < _FIRST_CELLS else _FEWEST_RECORDS):
            break
    return rows


def _header_index(rows: list[Record], wanted: Sequence[str]) -> int:
    """A title fills few cells, the header nearly all, and the data bring numbers."""
    width = min(_SEEN_CELLS, median_high(row.extent for row in rows[len(rows) // 2 :]))
    # One name may be missing, above row names; but in a narrow table a title looks like that too.
    full = width - 1 if width > 3 else width
    starts = [[cell.strip() for cell in row.cells[:_SEEN_CELLS]] for row in rows]
    fills = [min(full, sum(map(bool, cells[1:])) + 1) for cells in starts]
    wide = [at for at, fill in enumerate(fills) if 2 * fill > width]
    is_data = {
        at: any(cell and (is_numeric(cell) or cell in MISSING) for cell in starts[at])
        for at in wide
    }
    keys = set(map(folded, wanted))
    named = (at for at in wide if not is_data[at] and keys & set(map(folded, rows[at].cells)))
    if (first := next(named, None)) is not None and _has_name(rows[first], keys, rows[first + 1 :]):
        return first
    fullest = [at for at in wide if fills[at] == full]
    if not fullest:
        return wide[0] if wide else 0
    end = next((at for at in fullest if is_data[at]), fullest[0] + 1)
    worded = [at for at in wide if at < end and not is_data[at]]
    # Wavelengths and years are names too, so the header may be the first row with numbers.
    if not worded or _has_name(rows[fullest[0]], keys, rows[fullest[0] + 1 :]):
        return fullest[0]
    return max(worded, key=fills.__getitem__)


def _has_name(row: Record, keys: set[str], below: list[Record]) -> bool:
    """Whether it has a wanted name that does not come again below, as a class would."""
    return bool(keys) and any(
        all(other.cells[at : at + 1] != [cell] for other in below)
        for at, cell in enumerate(row.cells)
        if folded(cell) in keys
    )


def _lacks_corner(header: Record, body: list[Record]) -> bool:
    """R writes a name before each row, and no cell for them in the header."""
    row_names = [row.cells[0].strip() for row in body]
    return (
        all(len(row.cells) == len(header.cells) + 1 for row in body)
        and any(row.extent > header.extent for row in body)
        and len(set(row_names) - {""}) == len(body)
        and not any(map(_FRACTION.fullmatch, row_names))
    )
