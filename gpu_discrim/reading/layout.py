"""The column names of a file, and how the rows below line up with them."""

import re
from collections.abc import Collection, Iterable
from itertools import dropwhile
from statistics import median_high
from typing import NamedTuple
from unicodedata import normalize

from ..errors import InputError
from ..tables.cells import MISSING, folded, quoted
from ..utils.wording import option_text
from .header import SEEN_CELLS, header_index, refuse_false_header
from .text import Record

_FRACTION = re.compile(r"[-+]?\d*[.,]\d+")
# Enough of the file to hold any title and some rows of data.
_FIRST_RECORDS = 200
_FIRST_CELLS = 100_000
_FEWEST_RECORDS = 12


class Hints(NamedTuple):
    """What the caller knows of a file."""

    names: Collection[str]
    """Of columns that it should have, or of rows if it `is_transposed`."""
    as_text: Collection[str]
    is_keyed: bool
    """Whether the first column holds row names, whatever it is called."""
    is_transposed: bool = False
    no_header: bool = False
    missing: Collection[str] = MISSING
    """The words to blank while parsing, outside the `as_text` columns."""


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


def find_layout(records: Iterable[Record], hints: Hints, notices: list[str]) -> Layout:
    rows = _first_rows(records)
    if not rows:
        raise InputError("It is empty, or has only empty cells. Save or export the table again.")
    names, top, body = _numbered(rows) if hints.no_header else _headed(rows, hints)
    if top.line > rows[0].line:
        title = next(cell for cell in rows[0].cells if cell.strip())
        notices.append(
            f"Took line {top.line} for the {'first row' if hints.no_header else 'column names'}, "
            f"and skipped the text above it, which begins {quoted(title)}."
        )
    width = max(len(names), *(len(row.cells) for row in body))
    return Layout(body[0].line - 1, names, width, [row.cells[:SEEN_CELLS] for row in body])


def _numbered(rows: list[Record]) -> tuple[list[str], Record, list[Record]]:
    """The names, the table's top row, and its first rows of data."""
    width = median_high(len(row.cells) for row in rows[len(rows) // 2 :])

    def is_title(row: Record) -> bool:
        return row.extent == 1 < width or (row.is_marked and len(row.cells) != width)

    body = list(dropwhile(is_title, rows)) or rows
    return [str(number) for number in range(1, width + 1)], body[0], body


def _headed(rows: list[Record], hints: Hints) -> tuple[list[str], Record, list[Record]]:
    keys = set(map(folded, hints.names))
    at = header_index(rows, set() if hints.is_transposed else keys)
    header = rows[at]
    body = [row for row in rows[at + 1 :] if not row.is_comment(len(header.cells))]
    if not body:
        raise InputError("It has column names but no data rows. Save or export the table again.")
    names = list(map(clean_name, header.cells[: header.extent]))
    if _lacks_corner(header, body):
        return ["", *names], header, body
    refuse_false_header(header, body, keys)
    for row in rows[:at]:
        if row.extent == header.extent > 2 and (key := folded(row.cells[0])) in keys:
            if key in map(folded, [*names, *(own.cells[0] for own in body)]):
                continue
            raise InputError(
                f"{quoted(row.cells[0])} begins line {row.line:,}, above the column names in line "
                f"{header.line:,}. Move it below them, and give {option_text('transpose', True)}."
            )
    return names, header, body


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


def _lacks_corner(header: Record, body: list[Record]) -> bool:
    """R writes a name before each row, and no cell for them in the header."""
    row_names = [row.cells[0].strip() for row in body]
    return (
        all(len(row.cells) == len(header.cells) + 1 for row in body)
        and any(row.extent > header.extent for row in body)
        and len(set(row_names) - {""}) == len(body)
        and not any(map(_FRACTION.fullmatch, row_names))
    )
