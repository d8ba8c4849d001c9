"""The columns that are taken out of a table as text: labels, groups and check rows."""

from collections import Counter

import numpy as np

from ..errors import InputError
from ..tables.cells import MISSING, Column, distinct
from ..tables.missing import MissingCodes
from ..utils.wording import list_text, option_text
from .header import is_numeric


def without_codes(cells: Column, name: str, codes: MissingCodes, notices: list[str]) -> Column:
    """With None for the words that mean a missing value. Among names, NA may be one too."""
    positions, texts = distinct(cells)
    gaps = {text for text in codes.texts(name).intersection(texts) if not is_numeric(text)}
    if not gaps:
        return cells
    sizes = Counter(dict(zip(texts, np.bincount(positions).tolist(), strict=True)))
    others = [text for text in texts if text is not None and text not in gaps]
    assumed = sorted((gaps & MISSING).difference(codes.verdicts(name)))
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
    return np.array([None if text in gaps else text for text in texts], dtype=object)[positions]
