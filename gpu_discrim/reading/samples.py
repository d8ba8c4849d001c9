"""Tables with samples in their columns, and labels kept in a table of their own."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables.cells import as_texts, folded
from ..tables.limits import refuse_oversize
from ..utils.arrays import Integers
from ..utils.wording import list_text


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
    is_numeric = all(dtype.kind in "iuf" for dtype in frame.dtypes.tolist())
    cells = frame.to_numpy(np.float64 if is_numeric else object, na_value=np.nan).T
    columns = pd.Index(names, dtype=object)
    return pd.DataFrame(cells, frame.columns, columns, dtype=cells.dtype, copy=False)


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
            "and use --transpose only if they are the columns of the data."
        )
    if unlisted := [name for name, row in zip(samples, rows, strict=True) if row < 0]:
        notices.append(f"Not in the table of labels, and so not used: {list_text(unlisted)}.")
    used = set(rows)
    if absent := [name for name, row in exact.items() if row not in used]:
        notices.append(f"In the table of labels, but not in the data: {list_text(absent)}.")
    return np.array(rows, dtype=np.int64)
