"""Read a table from a file, as people and their programs save it."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables.cells import Column, position_of, quoted
from ..tables.names import Names
from ..utils.wording import suggestion
from .delimited import as_categorical, read_delimited
from .layout import is_numeric
from .parquet import read_parquet
from .samples import match_samples, row_names, transposed
from .sources import plain_file
from .text import open_text


def read_table(
    source: Path,
    columns: Sequence[str] = (),
    *,
    as_text: Collection[str] = (),
    transpose: bool = False,
    labels_from: Path | None = None,
) -> tuple[pd.DataFrame, dict[str, Column], list[str]]:
    """The features; the `columns` taken out of them, as text with None where missing; and notices.

    `Path("-")` is standard input. The `as_text` columns, if present, are not parsed as numbers.
    With `transpose`, the file has a row for each feature, named in its first column. With
    `labels_from`, the `columns` come from that table, whose first column names the samples.
    Row names become the frame's index.
    """
    if source == labels_from == Path("-"):
        raise InputError("Only one table can come from standard input. Give a file for the other.")
    notices: list[str] = []
    texts = [] if transpose else [*as_text, *(columns if labels_from is None else ())]
    frame = _read(source, texts, transpose or labels_from is not None, notices)
    if labels_from is None:
        frame = transposed(frame, notices) if transpose else frame
        taken = _take(frame, columns)
    else:
        label_notices: list[str] = []
        labels = _read(labels_from, columns, True, label_notices)
        notices += [f"{_title(labels_from)}: {notice}" for notice in label_notices]
        rows = match_samples(
            list(frame.columns) if transpose else row_names(frame), row_names(labels), notices
        )
        if transpose:
            # Columns that are no samples often describe the features, and are not numbers.
            frame, rows = transposed(frame.iloc[:, rows >= 0], notices), rows[rows >= 0]
        # The names of the samples may serve as their groups.
        if (key := labels.index.name) and key not in labels.columns:
            labels[key] = labels.index
        taken = {
            name: np.append(cells, np.array([None]))[rows]
            for name, cells in _take(labels, columns).items()
        }
    if frame.shape[1] == 0:
        raise InputError(
            f"{_title(source)} has no column of features. Separate its cells with commas, "
            "semicolons or tabs."
        )
    return frame, taken, notices


def _title(source: Path) -> str:
    return "Standard input" if source == Path("-") else repr(str(source))


def _read(
    source: Path, as_text: Collection[str], is_keyed: bool, notices: list[str]
) -> pd.DataFrame:
    try:
        with plain_file(source, as_text, notices) as file:
            if file.format == "parquet":
                frame = read_parquet(file.path, is_keyed)
            else:
                text = open_text(file.path, file.format == "sheet", notices)
                frame = read_delimited(text, as_text, is_keyed, notices)
        if frame.columns.has_duplicates:
            Names(frame.columns).refuse_repeats()
        return frame
    except (InputError, OSError, UnicodeError, MemoryError, pd.errors.ParserError) as error:
        name = "standard input" if source == Path("-") else _title(source)
        raise InputError(f"Cannot read {name}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, UnicodeError):
        return "It is not text in UTF-8, UTF-16 or Windows-1252. Save it as 'CSV UTF-8'."
    if isinstance(error, MemoryError) or "out of memory" in str(error):
        return "It does not fit in memory. Use a part of it, or a larger machine."
    if isinstance(error, OSError):
        return f"{error.strerror or ' '.join(str(error).split())}."
    return f"{str(error).rpartition('error: ')[2].strip()}. Close any open quotation mark."


def _take(frame: pd.DataFrame, columns: Sequence[str]) -> dict[str, Column]:
    """Removes them from the frame."""
    names = frame.columns.tolist()
    found = {name: names[find_column(name, names)] for name in columns}
    cells = {name: _texts(frame.pop(name)) for name in set(found.values())}
    return {name: cells[actual] for name, actual in found.items()}


def _texts(column: "pd.Series[Any]") -> Column:
    cells = as_categorical(column)
    texts: Column = np.array([*cells.categories, None], dtype=object)[cells.codes]
    return texts


def find_column(name: str, names: list[str]) -> int:
    if (position := position_of(name, names)) is not None:
        return position
    advice = suggestion(name, names)
    if len(names) == 1 and name in names[0]:
        advice = (
            f"The header is one cell, {quoted(names[0])}: separate cells with commas, semicolons "
            "or tabs."
        )
    elif 2 * sum(map(is_numeric, names)) >= len(names):
        advice += " If the first row holds data, add a row of column names above it."
    raise InputError(f"There is no column {name!r}. {advice}")
