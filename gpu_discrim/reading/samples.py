"""Tables with samples in their columns, and labels kept in a table of their own."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables.cells import as_texts, distinct_texts, folded
from ..tables.limits import refuse_oversize
from ..utils.arrays import Integers
from ..utils.wording import list_text, option_text
from .header import is_numeric

# Enough features to tell a sample from a description of them.
_FIRST_FEATURES = 50


def row_names(frame: pd.DataFrame) -> list[str]:
    """Empty where a row has none."""
    return [name or "" for name in as_texts(frame.index.to_numpy(object))]


def transposed(frame: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    refuse_oversize(*frame.shape[::-1])
    names = [name or f"row {row}" for row, name in enumerate(row_names(frame), start=1)]
    # Several probes for one gene are usual in expression data.
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        seen: Counter[str] = Counter()
        for row, name in enumerate(names):
            seen[name] += 1
            names[row] = name if seen[name] == 1 else f"{name} ({seen[name]})"
        notices.append(
            f"Several features are named {list_text(repeated)}. Later ones have a number added, "
            f"as in {repeated[0] + ' (2)'!r}."
        )
    are_numbers = all(dtype.kind in "iuf" for dtype in frame.dtypes.tolist())
    cells = frame.to_numpy(np.float64 if are_numbers else object, na_value=np.nan).T
    columns = pd.Index(names, dtype=object)
    return pd.DataFrame(cells, frame.columns, columns, dtype=cells.dtype, copy=False)


def without_descriptions(frame: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Of a table with samples in columns: a column with only words beside numbers is no sample."""
    if all(dtype.kind in "iuf" for dtype in frame.dtypes.tolist()):
        return frame
    start = frame.head(_FIRST_FEATURES)
    codes, texts = distinct_texts(start.to_numpy(object).ravel())
    codes = codes.reshape(start.shape)
    is_number = np.array([*map(is_numeric, texts), False])[codes]
    measured = is_number.mean(axis=1) >= 0.5
    describes = (codes[measured] >= 0).any(axis=0) & ~is_number[measured].any(axis=0)
    if describes.any():
        notices.append(
            f"Not used, since they describe the features: {list_text(frame.columns[describes])}."
        )
    return frame.take(np.flatnonzero(~describes), axis=1)


def keyed_alike(
    data: pd.DataFrame, labels: pd.DataFrame, is_transposed: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables with the row names that match best.

    R and pandas put row numbers before the column that names the samples. They match in any two
    tables, however these are sorted, and so count for less.
    """

    def ways(frame: pd.DataFrame) -> list[pd.DataFrame]:
        if frame.index.name or frame.shape[1] < 2 or not all(map(str.isdigit, row_names(frame))):
            return [frame]
        return [frame, frame.set_index(frame.columns[0])]

    def fit(pair: tuple[pd.DataFrame, pd.DataFrame]) -> int:
        own, other = pair
        samples = own.columns if is_transposed else row_names(own)
        matches = set(map(folded, samples)) & set(map(folded, row_names(other)))
        are_named = own.index.name and other.index.name and other.index.is_unique
        return len(matches) * (2 if are_named else 1)

    pairs = list(product([data] if is_transposed else ways(data), ways(labels)))
    return max(pairs, key=fit) if len(pairs) > 1 else pairs[0]


def match_samples(samples: Sequence[str], listed: Sequence[str], notices: list[str]) -> Integers:
    """Each sample's row among those `listed` in the table of labels, or −1."""
    if repeated := [name for name, count in Counter(listed).items() if name and count > 1]:
        raise InputError(
            f"The first column of the table of labels has {list_text(repeated)} more than once. "
            "It must name each sample once."
        )
    exact = {name: row for row, name in enumerate(listed) if name}
    # Case and spaces are overlooked only among the names that have no exact partner.
    taken = set(samples)
    spare = [name for name in exact if name not in taken]
    counts = Counter(map(folded, spare))
    alike = {key: exact[name] for name in spare if counts[key := folded(name)] == 1}
    rows = [exact[name] if name in exact else alike.get(folded(name), -1) for name in samples]
    if max(rows, default=-1) < 0:
        raise InputError(
            f"No sample is in both tables: the data have {list_text(samples, 3)}, and the first "
            f"column of the table of labels has {list_text(listed, 3)}. Name the samples alike, "
            f"and give {option_text('transpose', True)} only if they are the columns of the data."
        )
    if unlisted := [name for name, row in zip(samples, rows, strict=True) if row < 0]:
        notices.append(f"Not in the table of labels, and so not used: {list_text(unlisted)}.")
    used = set(rows)
    if absent := [name for name, row in exact.items() if row not in used]:
        notices.append(f"In the table of labels, but not in the data: {list_text(absent)}.")
    return np.array(rows, dtype=np.int64)
