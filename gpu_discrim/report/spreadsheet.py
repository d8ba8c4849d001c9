"""A data frame as JSON, or as CSV text in which a spreadsheet finds no formula."""

import csv
import io
import json
import re
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..utils.arrays import strips
from ..utils.files import write_output

# In some countries a spreadsheet starts a new cell at each semicolon, whatever the quoting.
# A signed number is harmless, and as a class label should stay as it is.
_FORMULA = re.compile(r"(?<![^;])(?![+-]\d+\.?\d*(;|\Z))(?=\s*[=+\-@＝＋－＠]|[\t\r\n])")


def _values(column: "pd.Series[Any]") -> list[Any]:
    """None where missing."""
    values = column.tolist()
    for row in np.flatnonzero(column.isna()).tolist():
        values[row] = None
    return values


def _harmless(cells: list[Any]) -> list[Any]:
    escaped = cache(partial(_FORMULA.sub, "'"))
    return [escaped(cell) if isinstance(cell, str) else cell for cell in cells]


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
    return text.getvalue()


def to_csv(frame: pd.DataFrame) -> str:
    parts = [_lines([_harmless(frame.columns.tolist())])]
    # As Python objects, all the cells at once would take several times the frame's memory.
    for strip in strips(len(frame), frame.shape[1]):
        columns = [
            _harmless(_values(column)) if column.dtype.kind == "O" else _values(column)
            for _, column in frame.iloc[strip].items()
        ]
        parts.append(_lines(zip(*columns, strict=True)))
    return "".join(parts)


def to_json(frame: pd.DataFrame) -> str:
    """One list for each column. A date, which JSON has no type for, becomes text."""
    return json.dumps({name: _values(own) for name, own in frame.items()}, default=str) + "\n"


def is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    text = to_json(frame) if is_json(path) else to_csv(frame)
    # Excel reads a CSV file as UTF-8 only after a byte-order mark. The JSON is ASCII.
    write_output(path, text if text.isascii() else f"\ufeff{text}")
