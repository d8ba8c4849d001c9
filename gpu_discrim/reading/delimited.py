"""A delimited text file as a data frame."""

import warnings
from collections.abc import Collection, Sequence
from itertools import chain, dropwhile, islice
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables.cells import MISSING, distinct_texts, position_of, quoted
from ..tables.limits import refuse_oversize
from ..utils.wording import list_text
from .layout import Layout, find_layout
from .notation import decimal_mark, respell
from .text import TextFile


def read_delimited(
    file: TextFile, as_text: Collection[str], is_keyed: bool, notices: list[str]
) -> pd.DataFrame:
    """Row names become the index. If `is_keyed`, the first column holds them whatever its name."""
    layout = find_layout(file.records(), list(as_text), notices)
    names = layout.names
    refuse_oversize(file.n_lines - layout.n_skipped, layout.width)
    found = [position_of(name, names) for name in as_text] + [0 if is_keyed else None]
    texts = {position for position in found if position is not None}
    mark = decimal_mark(islice(chain.from_iterable(layout.sample), 5000))
    # Spreadsheets separate with semicolons where the comma is taken for decimals.
    if (
        mark is None
        and file.separator == ";"
        and not any("." in "".join(row) for row in layout.sample)
    ):
        mark = ","
    try:
        frame = _parse(file, layout, texts, mark)
    except pd.errors.ParserError:
        # Either a row is wrong, or one further down has more trailing separators.
        frame = _parse(file, layout._replace(width=_check_rows(file, layout)), texts, mark)
    for position in texts:
        frame.isetitem(position, as_categorical(frame[position]))
    frame = _without_empty_rows(frame, file, layout)
    # pandas pads a short row, which then has its last cell missing.
    last, beyond = frame.iloc[:, len(names) - 1], frame.iloc[:, len(names) :]
    if last.isna().any() or beyond.notna().to_numpy().any():
        _check_rows(file, layout)
    if frame.shape[1] > len(names):
        frame = frame.iloc[:, : len(names)]
    _respell_numbers(frame, names, texts, mark, notices)
    return _named(frame, names, is_keyed, notices)


def as_categorical(column: "pd.Series[Any]") -> Any:
    """Its cells as tidied text. pandas finds the distinct ones without calling Python."""
    codes, values = pd.factorize(column)
    text_codes, texts = distinct_texts(values.to_numpy(object))
    return pd.Categorical.from_codes(
        np.append(text_codes, -1)[codes], pd.Index(texts, dtype=object)
    )


def _objects(cells: Any, frame: pd.DataFrame) -> Any:
    """Without the type, pandas would convert the strings to its own."""
    return pd.Series(cells, index=frame.index, dtype=object, copy=False)


def _parse(file: TextFile, layout: Layout, texts: set[int], mark: str | None) -> pd.DataFrame:
    # With `dtype` pandas builds a Series for every column, and with `converters` it calls Python
    # for every row.
    is_wide = layout.width > file.n_lines / 100
    as_text: dict[str, Any] = (
        {"converters": dict.fromkeys(texts, str)}
        if is_wide
        else {"dtype": dict.fromkeys(texts, str)}
    )
    with file.below(layout.n_skipped) as source, warnings.catch_warnings():
        # A column that mixes numbers and text gets our own message later.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        frame: pd.DataFrame = pd.read_csv(
            **source,
            compression=None,
            sep=file.separator,
            decimal="," if mark == "," else ".",
            skipinitialspace=file.is_spaced,
            header=None,
            names=range(layout.width),
            keep_default_na=False,
            na_values=list(MISSING),
            **as_text,
        )
    return frame


def _without_empty_rows(frame: pd.DataFrame, file: TextFile, layout: Layout) -> pd.DataFrame:
    """A row that spells out its missing values is a sample, and stays."""
    suspects = np.flatnonzero(frame.iloc[:, len(layout.names) - 1].isna())
    if not len(suspects):
        return frame
    empty = suspects[frame.iloc[suspects].isna().to_numpy().all(axis=1)]
    if len(empty):
        records = (own for own in file.records() if own.line > layout.n_skipped)
        # pandas skips the lines that hold no separator and no text.
        written = np.array([own.extent > 0 for own in records if own.extent or len(own.cells) > 1])
        empty = empty[~written[empty]] if len(written) == len(frame) else empty
    return frame.drop(index=frame.index[empty]).reset_index(drop=True) if len(empty) else frame


def _check_rows(file: TextFile, layout: Layout) -> int:
    """Refuse the first row that does not line up with the header. Returns the greatest width."""
    n_names, width = len(layout.names), layout.width
    for record in dropwhile(lambda record: record.line <= layout.n_skipped, file.records()):
        n_cells, extent = len(record.cells), record.extent
        width = max(width, n_cells)
        if extent > n_names:
            raise InputError(
                f"Line {record.line:,} has {quoted(record.cells[extent - 1])} in column "
                f"{extent:,}, but the header names {n_names:,} columns. Name that column, or put "
                f"quotation marks around cells that contain {file.separator!r}."
            )
        if extent and n_cells < n_names:
            raise InputError(
                f"Line {record.line:,}, which begins {quoted(record.cells[0])}, has {n_cells:,} of "
                f"the {n_names:,} cells that the header names. Complete or remove it, or close "
                "any open quotation mark."
            )
    refuse_oversize(file.n_lines - layout.n_skipped, width)
    return width


def _respell_numbers(
    frame: pd.DataFrame, names: Sequence[str], texts: set[int], mark: str | None, notices: list[str]
) -> None:
    """Reaches the columns that pandas left as text: thousands marks, or a word among numbers."""
    examples = {}
    for position, dtype in enumerate(frame.dtypes.tolist()):
        if dtype.kind != "O" or position in texts:
            continue
        if isinstance(dtype, pd.StringDtype) and not frame[position].str.match(r"[-+−.,\d]").any():
            continue
        column = frame[position].to_numpy(object)
        cells, example = respell(column, mark)
        if cells is not column:
            frame.isetitem(position, _objects(cells, frame))
        if example:
            examples[names[position]] = example
    if examples:
        before, after = next(iter(examples.values()))
        notices.append(f"Read numbers such as {before!r} as {after}, in {list_text(examples)}.")


def _named(
    frame: pd.DataFrame, names: list[str], is_keyed: bool, notices: list[str]
) -> pd.DataFrame:
    """Columns without a name must be empty, or be the first and hold row names."""
    unnamed = [position for position, name in enumerate(names) if not name]
    filled = [position for position in unnamed if frame[position].notna().any()]
    first = 0 if is_keyed else min(filled, default=None)
    is_leftmost = first is not None and not any(names[:first])
    if first is not None and is_leftmost and (is_keyed or _are_row_names(frame[first])):
        frame.index = pd.Index(np.asarray(frame[first]), name=names[first] or None)
        unnamed, filled = [*unnamed, first], [at for at in filled if at != first]
        if not is_keyed:
            notices.append("Took the first column, which has no name, for row names.")
    if filled:
        raise InputError(
            f"Column {filled[0] + 1} has values but no name in the header. Name it or remove it."
        )
    dropped = set(unnamed)
    for position in dropped:
        del frame[position]
    frame.columns = pd.Index(
        [name for at, name in enumerate(names) if at not in dropped], dtype=object
    )
    return frame


def _are_row_names(column: "pd.Series[Any]") -> bool:
    """Row numbers repeat in frames that were stacked, but repeated words may be the classes."""
    if column.dtype.kind in "iuf":
        return bool((column % 1 == 0).all())
    return column.is_unique
