"""Read a table from a file, as people and their programs save it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables.cells import Column, folded, position_of
from ..tables.missing import NO_CODES, MissingCodes
from ..tables.names import Names, split_names
from ..utils.wording import option_text
from .arff import read_arff
from .delimited import as_categorical, read_delimited
from .header import is_numeric
from .layout import Hints
from .lookup import find_column
from .parquet import read_parquet
from .samples import keyed_alike, match_samples, row_names, transposed, without_descriptions
from .sources import plain_file
from .taken import take, without_codes
from .text import open_text


def read_table(
    source: Path,
    columns: Sequence[str] = (),
    *,
    targets: Sequence[str] = (),
    needed: Collection[str] = (),
    levels: Mapping[str, Collection[str]] | None = None,
    as_text: Collection[str] = (),
    transpose: bool = False,
    labels_from: Path | None = None,
    no_header: bool = False,
    codes: MissingCodes = NO_CODES,
) -> tuple[pd.DataFrame, dict[str, Column], list[str]]:
    """The features; the `columns` taken out of them, as text with None where missing; and notices.

    `Path("-")` is standard input. The `needed` columns, such as a rule's features, stay in the
    frame; like `columns`, they point to the sheet and the header. Columns with known `levels`, and
    the `as_text` ones, are not parsed as numbers.
    The `targets`, which commas may separate, are needed too, but come from where `columns` do.
    With `transpose`, the file has a row for each feature, named in its first column. With
    `labels_from`, the `columns` come from that table, whose first column names the samples.
    With `no_header`, the columns of `source` are named 1, 2, 3 and so on.
    Row names become the frame's index. The frame may still hold `codes`, for `as_table` to apply.
    """
    if source == labels_from == Path("-"):
        raise InputError("Only one table can come from standard input. Give a file for the other.")
    notices: list[str] = []
    texts = [*as_text, *(levels or ()), *(columns if labels_from is None else ())]
    is_keyed = transpose or labels_from is not None
    outcomes = [*targets, *split_names(targets, (), "target")]
    needed = [*needed, *(outcomes if labels_from is None else ())]
    # A row of labels runs through every column, and keeps its words.
    missing = [""] if transpose and columns and labels_from is None else codes.words_everywhere()
    hints = Hints(
        [*texts, *needed], [] if transpose else texts, is_keyed, transpose, no_header, missing
    )
    frame = _read(source, hints, notices)
    if labels_from is None:
        _refuse_wrong_way(frame, [*columns, *needed], transpose)
        frame = transposed(without_descriptions(frame, notices), notices) if transpose else frame
        taken = take(frame, columns)
    else:
        label_notices: list[str] = []
        label_hints = Hints([*columns, *outcomes], columns, is_keyed=True, missing=missing)
        labels = _read(labels_from, label_hints, label_notices)
        notices += [f"{_title(labels_from)}: {notice}" for notice in label_notices]
        frame, labels = keyed_alike(frame, labels, transpose)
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
            name: cells.take(rows, allow_fill=True) for name, cells in take(labels, columns).items()
        }
        listed = labels.columns.tolist()
        for name in split_names(targets, listed, "target"):
            cells = labels.iloc[:, find_column(name, listed)].reset_index(drop=True)
            frame = frame.drop(columns=name, errors="ignore")
            frame = pd.concat(
                [frame, cells.reindex(rows).set_axis(frame.index).rename(name)], axis=1
            )
    words = {name: without_codes(cells, name, codes, notices) for name, cells in taken.items()}
    if frame.shape[1] == 0:
        raise InputError(
            f"{_title(source)} has no column of features. Separate its cells with commas, "
            "semicolons or tabs."
        )
    for name, known in (levels or {}).items():
        _spell_as_known(frame, name, known)
    return frame, words, notices


def _title(source: Path) -> str:
    return "Standard input" if source == Path("-") else repr(str(source))


def _read(source: Path, hints: Hints, notices: list[str]) -> pd.DataFrame:
    try:
        with plain_file(source, hints, notices) as file:
            if hints.no_header and file.format in ("parquet", "arff"):
                raise InputError(f"Its format names the columns. Omit {option_text('no_header')}.")
            if file.format == "parquet":
                frame = read_parquet(file.path, hints.is_keyed)
            elif file.format == "arff":
                frame = read_arff(open_text(file.path, False, notices), hints.is_keyed)
            else:
                text = open_text(file.path, file.format == "sheet", notices)
                frame = read_delimited(text, hints, notices)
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


def _refuse_wrong_way(frame: pd.DataFrame, expected: list[str], is_transposed: bool) -> None:
    """If no expected name is where it should be, but one is along the table's other edge."""
    keys, header = set(map(folded, expected)), frame.columns.tolist()
    names = row_names(frame) if is_transposed else header
    if not keys or not header or any(folded(name) in keys for name in reversed(names)):
        return
    if is_transposed:
        edge, fault = [frame.index.name, *header], "a column of the file, not a row. Omit"
    else:
        edge = [*row_names(frame), *as_categorical(frame.iloc[:, 0])]
        fault = "a row of the file, not a column. If the samples are the columns, give"
    for cell, count in Counter(edge).items():
        if isinstance(cell, str) and count == 1 and folded(cell) in keys and not is_numeric(cell):
            raise InputError(f"{cell!r} names {fault} {option_text('transpose', True)}.")


def _spell_as_known(frame: pd.DataFrame, name: str, known: Collection[str]) -> None:
    """A spreadsheet saves one level as 2.5 or as 2,5, depending on its language."""
    alike = {level.replace(",", "."): level for level in known if is_numeric(level)}
    if alike and (position := position_of(name, frame.columns.tolist())) is not None:
        cells = as_categorical(frame.iloc[:, position])
        spelt = [
            text if text in known else alike.get(text.replace(",", "."), text)
            for text in cells.categories
        ]
        frame.isetitem(position, np.array([*spelt, None], dtype=object)[cells.codes])
