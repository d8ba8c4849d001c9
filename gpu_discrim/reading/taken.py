"""The columns that are taken out of a table as text: labels, groups and check rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables.cells import MISSING, Column
from ..tables.missing import MissingCodes
from ..utils.wording import list_text, option_text
from .delimited import as_categorical
from .header import is_numeric
from .lookup import find_column


def take(frame: pd.DataFrame, columns: Sequence[str]) -> dict[str, Any]:
    """Removes them from the frame, and gives each as a categorical."""
    names = frame.columns.tolist()
    found = {name: names[find_column(name, names)] for name in columns}
    cells = {name: as_categorical(frame.pop(name)) for name in set(found.values())}
    return {name: cells[actual] for name, actual in found.items()}


def without_codes(cells: Any, name: str, codes: MissingCodes, notices: list[str]) -> Column:
    """A categorical's texts, with None for the words that mean a missing value."""
    texts = cells.categories.tolist()
    gaps = {text for text in codes.texts(name).intersection(texts) if not is_numeric(text)}
    if gaps:
        sizes = cells.value_counts()
        _doubt_gaps(Counter(sizes[sizes > 0].to_dict()), gaps, name, codes, notices)
    words = [None if text in gaps else text for text in texts]
    column: Column = np.array([*words, None], dtype=object)[cells.codes]
    return column


def _doubt_gaps(
    sizes: Counter[str], gaps: set[str], name: str, codes: MissingCodes, notices: list[str]
) -> None:
    """Among names, NA may be one too."""
    others = [text for text in sizes if text not in gaps]
    assumed = sorted(gaps.intersection(MISSING, sizes).difference(codes.verdicts(name)))
    if assumed and not all(map(is_numeric, others)):
        keep = f"give {option_text('real_values', assumed)}"
        is_common = sizes["NA"] >= max(2, min(sizes[text] for text in others))
        is_alike = all(len(text) == 2 and text.isalpha() and text.isupper() for text in others)
        if "NA" in assumed and sizes["NA"] > 1 and (is_common or is_alike):
            raise InputError(
                f"Column {name!r} holds 'NA' in {sizes['NA']:,} rows, beside "
                f"{list_text(others, 3)}. To keep it as a name, give "
                f"{option_text('real_values', ['NA'])}; if it marks a missing value, give "
                f"{option_text('missing_values', ['NA'])}."
            )
        notices.append(
            f"Took {list_text(assumed)} in column {name!r} for a missing value. To keep it as a "
            f"name, {keep}."
        )
