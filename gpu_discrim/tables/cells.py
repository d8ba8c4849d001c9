"""What one cell says: nothing, a number or a word."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from ..utils.arrays import Integers

Column = NDArray[Any]

# Not pandas' longer list, in which a class named "None" would be missing.
MISSING = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>", "?"})
# Stricter than float(), which takes the sample name "1_2" for twelve.
_NUMBER = re.compile(r"[-+−]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_GENOTYPE = re.compile(r"((\w)/?\2)+")
_TRUTH = {"true": 1.0, "false": 0.0}


def distinct(column: Column) -> tuple[Integers, list[Any]]:
    """Each row's code, and the values that the codes stand for."""
    if column.dtype != object:
        values, codes = np.unique(column, return_inverse=True)
        return codes, values.tolist()
    code_of: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, column.tolist()), np.int64, len(column))
    except TypeError:  # Lists and the like count as their text.
        return distinct(np.array(list(map(str, column)), dtype=object))
    return codes, [value.item() if isinstance(value, np.generic) else value for value in code_of]


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    # NaN differs from itself, and pandas' NA answers with neither True nor False.
    return cell is None or (cell == cell) is not True


def text_of(cell: Any, missing: Collection[str] = MISSING) -> str | None:
    """None if missing. 1.0 is "1", since one gap turns a column of integers into floats."""
    if is_blank(cell):
        return None
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    text = normalize("NFC", text).strip("\0").strip()
    return None if not text or text in missing else text


def distinct_texts(
    column: Column, missing: Collection[str] = MISSING
) -> tuple[Integers, list[str]]:
    """Each row's code, or −1 if it is missing; and the texts, sorted."""
    codes, values = distinct(column)
    texts = [text_of(value, missing) for value in values]
    found = sorted({text for text in texts if text is not None})
    code_of: dict[str | None, int] = {text: code for code, text in enumerate(found)}
    return np.array([code_of.get(text, -1) for text in texts], dtype=np.int64)[codes], found


def as_texts(column: Column) -> Column:
    codes, texts = distinct_texts(column)
    return np.array([*texts, None], dtype=object)[codes]


def number_in(text: str) -> float | None:
    if _NUMBER.fullmatch(text):
        return float(text.replace("−", "-"))
    return _TRUTH.get(text.lower())


def folded(text: str) -> str:
    """Equal for texts that differ only in case or spaces."""
    return "".join(normalize("NFKC", text).split()).casefold()


def words_of(name: str) -> str:
    """'PatientID' and 'patient_id' are both 'patient id'."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_genotype(text: str) -> bool:
    """Pairs of one letter, whose case has a meaning: AA, Aa, a/a, AaBb."""
    return _GENOTYPE.fullmatch(folded(text)) is not None


def position_of(name: str, names: Sequence[str]) -> int | None:
    """Of the name itself, or else of the only one that differs just in case or spaces."""
    if name in names:
        return names.index(name)
    key = folded(name)
    alike = [position for position, other in enumerate(names) if folded(other) == key]
    return alike[0] if len(alike) == 1 else None


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "…")
