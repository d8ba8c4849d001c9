"""Which rows a user's column marks for training, and which for checking."""

import re
from typing import Any

import numpy as np

from ..errors import InputError
from ..utils.arrays import Mask
from .cells import distinct, words_of
from .factors import factorise, name_of, spelling_key

_FALSE, _TRUE = ("0", "false", "no"), ("1", "true", "yes")
_FIT_WORDS = (*_FALSE, "a", "train", "training")
_CHECK_WORDS = (*_TRUE, "b", "check", "test")
_FIT_NAME = re.compile(r"\b(is)?(train|fit|learn|calib|discovery|derivation)")
_CHECK_NAME = re.compile(r"\b(is)?(check|test|valid|val\b|h[oe]ld ?out)")
_NEGATION = re.compile(r"\b(not?|non|exclude[d]?)\b")


def encode_check(check: Any, n_rows: int, used: Mask | bool = True) -> Mask:
    """True for the check rows."""
    codes, found = factorise(check, n_rows, "check", "value")
    words = list(map(spelling_key, found))
    if set(words) <= {*_FALSE, *_TRUE} and _side_named(name := name_of(check) or "") == "train":
        raise InputError(
            f"check is true for the check rows, but this series is named {name!r}, and ~ keeps a "
            "name. Pass the mask of the check rows as an array, with to_numpy()."
        )
    is_known = np.array([*(word in _FIT_WORDS + _CHECK_WORDS for word in words), False])[codes]
    is_known |= np.logical_not(used)
    if not is_known.all():
        row = int(is_known.argmin())
        held = "nothing" if codes[row] < 0 else repr(found[codes[row]])
        raise InputError(
            f"The check column holds {held} in data row {row + 1}. Mark the training and the check "
            "rows with False and True, 0 and 1, no and yes, A and B, or train and test."
        )
    return np.array([*(word in _CHECK_WORDS for word in words), False])[codes]


def sides_in_file(cells: Any, name: str) -> Any:
    """In a file, only a true/false column's name can say which side true is."""
    codes, values = distinct(cells)
    words = [None if value is None else spelling_key(value) for value in values]
    if not {*words} & {*_FALSE, *_TRUE}:
        return cells
    if (side := _side_named(name)) is None:
        raise InputError(
            f"The name {name!r} does not say whether {_true_word(values)} marks the training or "
            "the check rows. Name the column 'train' or 'check', or write those words in its cells."
        )
    other = "check" if side == "train" else "train"
    sides: dict[Any, str] = {word: side if word in _TRUE else other for word in _TRUE + _FALSE}
    return np.array(list(map(sides.get, words, values)), dtype=object)[codes]


def _true_word(values: list[Any]) -> str:
    return repr(next((value for value in values if spelling_key(value) in _TRUE), "true"))


def _side_named(name: str) -> str | None:
    words = words_of(name)
    is_fit, is_check = bool(_FIT_NAME.search(words)), bool(_CHECK_NAME.search(words))
    if is_fit == is_check:
        return None
    return "train" if is_fit != bool(_NEGATION.search(words)) else "check"
