"""A delimited text file as a data frame."""

import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, islice
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables.cells import Column, distinct_texts, position_of, quoted
from ..tables.columns import infer_content
from ..tables.identifiers import IDENTIFIER, may_name_rows, numeric_identifiers
from ..tables.limits import refuse_oversize
from ..tables.names import Names
from ..utils.arrays import Reals
from ..utils.wording import list_text
from .layout import Hints, Layout, find_layout
from .notation import decimal_mark, respell
from .text import Record, TextFile

_PLAIN_NUMBER = re.compile(r"0|[1-9]\d*")
# A float holds every whole number of so many digits.
_EXACT_DIGITS = 15
# Enough of a column to tell categories from numbers.
_TELLING_ROWS = 10_000
# Checkpoints hold a digest of the values, and pandas 2 rounds long decimals wrongly unless asked.
_ROUNDING: dict[str, Any] = {"float_precision": "round_trip"} if pd.__version__[:2] == "2." else {}


def read_delimited(file: TextFile, hints: Hints, notices: list[str]) -> pd.DataFrame:
    """Row names become the index."""
    layout = find_layout(file.records(), hints, notices)
    names = layout.names
    texts = _text_columns(layout, hints)
    mark = decimal_mark(islice(chain.from_iterable(layout.sample), 5000))
    # Spreadsheets separate with semicolons where the comma is taken for decimals.
    if file.separator == ";" and not any("." in "".join(row) for row in layout.sample):
        mark = mark or ","
    try:
        frame = _parse(file, layout, texts, mark, hints.missing)
    except pd.errors.ParserError:
        # Either a row is wrong, or one far down has more trailing separators.
        layout = layout._replace(width=max(len(row.cells) for row in _checked_rows(file, layout)))
        frame = _parse(file, layout, texts, mark, hints.missing)
    if altered := _altered_identifiers(frame, layout, hints):
        del frame
        frame = _parse(file, layout, texts | altered, mark, hints.missing)
    # As plain text, not categories, identifiers still count as numbers if they are included.
    for at in altered:
        cells = frame[at].str.strip()
        frame[at] = cells.mask(cells == "")
    for at in texts:
        frame.isetitem(at, as_categorical(frame[at]))
    # pandas pads comments and empty or short rows, which then look like samples with gaps.
    last, beyond = frame.iloc[:, len(names) - 1], frame.iloc[:, len(names) :]
    may_be_padded = last.isna().any() and not file.is_even(layout.n_skipped, frame.shape[1])
    if may_be_padded or beyond.notna().to_numpy().any():
        rows = _checked_rows(file, layout)
        is_sample = [row.extent > 0 and not row.is_comment(len(names)) for row in rows]
        frame = frame[is_sample] if len(is_sample) == len(frame) else frame.dropna(how="all")
        frame.index = pd.RangeIndex(len(frame))
    frame = frame if frame.shape[1] == len(names) else frame.iloc[:, : len(names)].copy(deep=False)
    # The identifiers have been parsed as numbers once, so only a decimal comma is left to respell.
    settled = texts if mark == "," else texts | altered
    _respell_numbers(frame, names, settled, mark, hints.is_transposed, notices)
    return _named(frame, names, hints.is_keyed, notices)


def as_categorical(column: "pd.Series[Any]") -> Any:
    """Its cells as tidied text, with NA as a word. pandas finds the distinct ones quickly."""
    codes, values = pd.factorize(column)
    text_codes, texts = distinct_texts(values.to_numpy(object), ())
    return pd.Categorical.from_codes(
        np.append(text_codes, -1)[codes], pd.Index(texts, dtype=object)
    )


def _text_columns(layout: Layout, hints: Hints) -> set[int]:
    """Those that are not to be parsed as numbers."""
    names = Names(layout.names)
    found = [position_of(name, names) for name in hints.as_text] + [0 if hints.is_keyed else None]
    texts = {position for position in found if position is not None}
    for text in filter(names.is_for_several, hints.as_text):
        texts.update(at for at in names.matching(text) if names[at] not in hints.names)
    return texts


def _altered_identifiers(frame: pd.DataFrame, layout: Layout, hints: Hints) -> set[int]:
    """Those that lose something as numbers, such as 007 and 12.10. Text is slower to parse."""
    found = set()
    for at, (name, *cells) in enumerate(zip(layout.names, *layout.sample, strict=False)):
        is_named = may_name_rows(name) and name not in hints.names and not hints.is_transposed
        if not (is_named or (at, name) == (0, "")) or frame[at].dtype.kind not in "iuf":
            continue
        numbers = frame[at].to_numpy(np.float64)
        if _are_plain([cell.strip() for cell in cells if cell not in hints.missing], numbers):
            continue
        kinds = numeric_identifiers(numbers[:, None], [name], ()) if name else {}
        if IDENTIFIER in kinds.values() or (not name and _are_row_names(frame[at])):
            found.add(at)
    return found


def _are_plain(first_cells: list[str], numbers: Reals) -> bool:
    """Whether a column's cells are whole numbers that would be written back as they were."""
    widths = set(map(len, first_cells))
    # Where the first cells have one width, smaller numbers further down may be padded to it.
    least = 10 ** (min(widths) - 1) if len(widths) == 1 else 0
    in_range = not ((numbers < least) | (numbers >= 10**_EXACT_DIGITS)).any()
    return in_range and all(map(_PLAIN_NUMBER.fullmatch, first_cells))


def _parse(
    file: TextFile, layout: Layout, texts: set[int], mark: str | None, missing: Collection[str]
) -> pd.DataFrame:
    refuse_oversize(file.n_lines - layout.n_skipped, layout.width)
    # With `dtype` pandas builds a Series for every column, and with `converters` it calls Python
    # for every row.
    way = "converters" if layout.width > file.n_lines / 100 else "dtype"
    gaps: Any = list(missing)
    # Text keeps a word such as NA. A space hides it from pandas, and is tidied away later.
    as_text: dict[str, Any] = {way: dict.fromkeys(texts, str if way == "dtype" else " ".__add__)}
    if way == "dtype" and texts:
        gaps = {at: [""] if at in texts else gaps for at in range(layout.width)}
    # A column that mixes numbers and text gets our own message later.
    quiet = warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning)
    with file.path.open(encoding=file.encoding) as stream, quiet:
        list(islice(stream, layout.n_skipped))
        # pandas uses several threads only on a path, but there it miscounts lines other than these.
        by_path = layout.n_skipped <= 1 and stream.newlines in ("\n", "\r\n")
        frame: pd.DataFrame = pd.read_csv(
            file.path.absolute() if by_path else stream,
            skiprows=layout.n_skipped if by_path else 0,
            encoding=file.encoding,
            compression=None,
            sep=file.separator,
            decimal=mark or ".",
            skipinitialspace=file.is_spaced,
            names=range(layout.width),
            keep_default_na=False,
            na_values=gaps,
            **as_text,
            **_ROUNDING,
        )
    return frame


def _checked_rows(file: TextFile, layout: Layout) -> Iterator[Record]:
    """The rows that pandas reads. One that does not line up with the header is refused."""
    n_names = len(layout.names)
    for row in dropwhile(lambda row: row.line <= layout.n_skipped, file.records()):
        n_cells, extent = len(row.cells), row.extent
        if extent > n_names:
            raise InputError(
                f"Line {row.line:,} has {quoted(row.cells[extent - 1])} in column {extent:,}, but "
                f"the header names {n_names:,} columns. Name that column, or put quotation marks "
                f"around cells that contain {file.separator!r}."
            )
        if extent and n_cells < n_names and not row.is_comment(n_names):
            raise InputError(
                f"Line {row.line:,}, which begins {quoted(row.cells[0])}, has {n_cells:,} of the "
                f"{n_names:,} cells that the header names. Complete or remove it, or close any "
                "open quotation mark."
            )
        if extent or n_cells > 1:
            yield row


def _respell_numbers(
    frame: pd.DataFrame,
    names: Sequence[str],
    texts: set[int],
    mark: str | None,
    is_transposed: bool,
    notices: list[str],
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
        if cells is column or (not is_transposed and _are_categories(cells)):
            continue
        # Without the type, pandas would convert the strings to its own.
        frame.isetitem(position, pd.Series(cells, dtype=object, copy=False))  # type: ignore[arg-type]
        if example:
            examples[names[position]] = example
    if examples:
        before, after = next(iter(examples.values()))
        notices.append(f"Read numbers such as {before!r} as {after}, in {list_text(examples)}.")


def _are_categories(cells: Column) -> bool:
    """A level such as 2,5 is a name, and keeps its spelling."""
    with suppress(InputError):
        return infer_content(cells[:_TELLING_ROWS], "", is_included=False).levels is not None
    return False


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
    """They may repeat, as in frames that were stacked. Fractions are a feature without its name."""
    return column.dtype.kind not in "iuf" or bool((column % 1 == 0).all())
