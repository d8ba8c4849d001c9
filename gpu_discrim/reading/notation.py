"""Decimal commas and thousands marks."""

import re
from collections.abc import Iterable

import numpy as np

from ..tables.cells import Column, distinct

_SPACES = " \u00a0\u202f\u2009'’"
_NOTATIONS = {
    mark: re.compile(
        rf"[-+−]?([1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+|\d+|(?=[{mark}]\d))"
        rf"([{mark}]\d+)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more cells can only be read with. 1,234 fits both, and so has no vote."""
    lead = 0
    for cell in map(str.strip, cells):
        lead += bool(_NOTATIONS["."].fullmatch(cell)) - bool(_NOTATIONS[","].fullmatch(cell))
    return "." if lead > 0 else "," if lead < 0 else None


def respell(column: Column, file_mark: str | None) -> tuple[Column, tuple[str, str] | None]:
    """Numbers in the form 1234.5; and a cell that the reader should confirm, before and after.

    The column's own cells decide the mark, or else the file's. If neither can, the cells stay as
    they are, and are refused unless the column is excluded.
    """
    codes, values = distinct(column)
    texts = {at: value.strip() for at, value in enumerate(values) if isinstance(value, str)}
    marked = {
        at: text for at, text in texts.items() if text[-1:].isdigit() and not text[0].isalpha()
    }
    mark = decimal_mark(marked.values()) or file_mark
    if mark is None:
        return column, None
    plain = str.maketrans({**dict.fromkeys(".," + _SPACES), mark: "."})
    changes = {
        at: respelt
        for at, text in marked.items()
        if _NOTATIONS[mark].fullmatch(text) and (respelt := text.translate(plain)) != text
    }
    if not changes:
        return column, None
    cells = np.array(values, dtype=object)
    cells[list(changes)] = list(changes.values())
    doubtful = (at for at in changes if mark != file_mark or decimal_mark([texts[at]]) is None)
    return cells[codes], next(((texts[at], changes[at]) for at in doubtful), None)
