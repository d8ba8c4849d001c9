"""Read a comma-separated UTF-8 file with one header row."""

import io
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.names import Names
from ..errors import InputError

# Not pandas' longer list, in which a class named "None" would be missing.
_MISSING = ["", "NA", "NaN", "nan", "#N/A"]
_EXPECTED = "A table must be comma-separated UTF-8 text, with the column names in its first row."


def read_table(path: Path, label: str) -> tuple[pd.DataFrame, Any]:
    """The features, and the labels as text."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    try:
        # With its first data row, so that pandas cannot take surplus cells for row names.
        start = pd.read_csv(io.BytesIO(content), header=None, nrows=2, dtype=str, na_filter=False)
        names = _check_header(Names(name.strip() for name in start.iloc[0]), label)
        with warnings.catch_warnings():
            # A column that mixes numbers and text gets our own message later.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            table = pd.read_csv(
                io.BytesIO(content),
                header=0,
                names=list(names),
                dtype={label: str},
                keep_default_na=False,
                na_values=_MISSING,
            )
    except UnicodeDecodeError as error:
        raise InputError(f"{str(path)!r} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"Cannot read {str(path)!r}: {cause}. {_EXPECTED}") from error
    if table.empty:
        raise InputError(f"{str(path)!r} has column names but no data rows.")
    labels = table.pop(label)
    return table, labels.str.strip().to_numpy()


def _check_header(names: Names, label: str) -> Names:
    if len(names) < 2:
        raise InputError(f"The first row has one cell, {names[0][:60]!r}. {_EXPECTED}")
    if "" in names:
        raise InputError(
            f"Column {names.index('') + 1} has no name in the first row. Name it, or remove it if "
            f"it is empty or holds row numbers. {_EXPECTED}"
        )
    names.refuse_repeats()
    names.position(label)
    return names
