"""CSV text in which a spreadsheet finds no formula."""

import csv
import re

import pandas as pd

# A signed number is harmless, and as a class label should stay as it is.
_FORMULA = re.compile(r"(?![+-]\d+\.?\d*\Z)(\s*[=+\-@＝＋－＠]|[\t\r\n])")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def to_csv(frame: pd.DataFrame) -> str:
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        distinct = frame[name].dropna().unique()
        safe[name] = frame[name].map({cell: _as_text(cell) for cell in distinct})
    safe = safe.rename(columns=_as_text)
    # Quoted throughout, so that a spreadsheet that splits at semicolons cannot start a cell in one.
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def for_file(text: str) -> str:
    """Excel reads a CSV file as UTF-8 only after a byte-order mark."""
    return text if text.isascii() else f"\ufeff{text}"
