"""CSV text in which a spreadsheet finds no formula."""

import csv
import re

import pandas as pd

# A signed number is harmless, and as a class label should stay as it is.
_FORMULA = re.compile(r"(?![+-]\d+\.?\d*\Z)(\s*[=+\-@＝＋－＠]|[\t\r\n])")


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # In some countries a spreadsheet starts a new cell at each semicolon, whatever the quoting.
    return ";".join(f"'{part}" if _FORMULA.match(part) else part for part in cell.split(";"))


def to_csv(frame: pd.DataFrame) -> str:
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        distinct = frame[name].dropna().unique()
        safe[name] = frame[name].map({cell: _as_text(cell) for cell in distinct})
    safe = safe.rename(columns=_as_text)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def for_file(text: str) -> str:
    """Excel reads a CSV file as UTF-8 only after a byte-order mark."""
    return text if text.isascii() else f"\ufeff{text}"
