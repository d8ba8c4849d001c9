"""A small table that gives columns their groups and prices."""

import math
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..tables.cells import MISSING, folded
from ..tables.missing import declare_codes
from ..utils.wording import list_text
from . import read_table

_HEADINGS = {"column": "column", "feature": "column", "group": "group"}
_HEADINGS |= {"price": "price", "cost": "price"}


def read_feature_table(path: Path) -> dict[str, Any]:
    """As the options `feature_groups` and `feature_costs`.

    A group's price stands once, or alike in each of its rows.
    """
    texts = [own for word in ("column", "feature", "group") for own in (word, word.title())]
    # A price of 'n/a' must not pass for an empty cell, which is free.
    codes = declare_codes((), MISSING)
    frame, _, _ = read_table(path, as_text=[*texts, *map(str.upper, texts)], codes=codes)
    frame = frame.rename(columns=lambda name: _HEADINGS.get(name.strip().lower(), name))
    if frame.columns.has_duplicates or "column" not in frame or not {"group", "price"} & {*frame}:
        raise InputError(
            f"{str(path)!r} needs one heading 'column', and 'group' or 'price' or both. It has "
            f"{list_text(frame.columns)}."
        )
    for heading in frame.columns:
        # Passed over like a column of notes, it would silently lose the groups or the prices.
        for word in get_close_matches(heading.strip().lower()[:5], _HEADINGS, cutoff=0.8):
            if _HEADINGS[word] not in frame:
                raise InputError(
                    f"{str(path)!r} has the heading {heading!r}. Rename it {_HEADINGS[word]!r} if "
                    "it is that, and otherwise remove it."
                )
    groups: dict[str, list[str]] = {}
    prices: dict[str, float] = {}
    for row in frame.reindex(columns=["column", "group", "price"]).itertuples(index=False):
        column, group, price = (None if pd.isna(cell) else str(cell).strip() for cell in row)
        if not (name := group or column):
            if price:
                raise InputError(f"{str(path)!r} has a price of {price} for no column.")
            continue
        if group and column:
            groups.setdefault(group, []).append(column)
        if price and prices.setdefault(name, own := _number(price, name)) != own:
            raise InputError(
                f"{name!r} has two prices in {str(path)!r}, {prices[name]:g} and {own:g}. Give "
                "the price of the whole once, or the same in each of its rows."
            )
    spellings: dict[str, str] = {}
    for name in groups:
        if (first := spellings.setdefault(folded(name).strip("."), name)) != name:
            raise InputError(f"{str(path)!r} has groups {first!r} and {name!r}. Spell them alike.")
    return {"feature_groups": groups or None, "feature_costs": prices or None}


def _number(text: str, name: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise InputError(f"The price of {name!r} must be a number, not {text!r}.")
