"""Columns that name or count the rows. In a file sorted by class they would win the search."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ..utils.arrays import Mask, Reals

IDENTIFIER = "an identifier"
RUNNING_NUMBER = "a running number"
DATE = "a date"

_UNIT = (
    "(sample|subject|patient|participant|case|specimen|animal|mouse|tube|record|row|obs"
    "|observation)"
)
_NUMBER = "(no|nr|num|number|#|index|idx)"
_ID_NAME = re.compile(
    rf"(.* )?(id|pid|mrn|studyid|uuid|identifier|barcode)( {_NUMBER})?|id .*|unnamed 0|row ?names?"
    rf"|({_UNIT}|serial|accession) ?({_NUMBER}|id|name|code)?|lab {_NUMBER}"
)
# These may also head a count or a score, so the values must agree.
_COUNTER_NAME = re.compile(rf"{_NUMBER}|s no|sl no")
_DATE_NAME = re.compile(r"\b(date|datum|dob|timestamp)\b")
_MEASURE_NAME = re.compile(
    r"\b(age|dose|dosage|conc|concentration|temp|temperature|time|(minute|hour|day|week|month|year)s?"
    r"|weight|mass|height|length|depth|size|count|score|rank)\b"
)
# Spreadsheet day numbers, 20240131, and Unix seconds or milliseconds.
_DATE_RANGES = ((10_000, 60_000), (19_000_101, 21_001_231), (1e8, 5e12))
# Enough rows to rule out nearly every measurement without reading its whole column.
_FIRST_ROWS = 64
# A few repeated codes are groups, whatever the column is called.
_FEWEST_IDS = 10
_FEWEST_CONSECUTIVE = 6
# A filtered file is taken to keep at least one row in this many.
_THINNING = 3


def _words(name: str) -> str:
    """'PatientID' and 'patient_id' are both 'patient id'."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_named_identifier(name: str, n_distinct: int, n_present: int) -> bool:
    is_varied = n_distinct >= min(_FEWEST_IDS, n_present)
    words = _words(name)
    return is_varied and bool(_ID_NAME.fullmatch(words)) and not _MEASURE_NAME.search(words)


def numeric_identifiers(numbers: Reals, names: Sequence[str]) -> dict[int, str]:
    """The whole-numbered columns that are no measurements, and what each of them is."""
    start = numbers[:_FIRST_ROWS]
    whole = np.flatnonzero(~(np.floor(start) < start).any(axis=0))
    if not len(whole):
        return {}
    ordered = np.sort(start[:, whole], axis=0)
    with np.errstate(over="ignore"):
        span = np.fmax.reduce(ordered, axis=0) - ordered[0]
    is_close = (ordered[1:] != ordered[:-1]).all(axis=0) & (span < _THINNING * len(numbers))
    found, shuffled = {}, []
    in_order = set(sorted_columns(numbers))
    for position, may_run in zip(whole.tolist(), is_close.tolist(), strict=True):
        words = _words(names[position])
        is_named = _ID_NAME.fullmatch(words) or _COUNTER_NAME.fullmatch(words)
        if not (may_run or position in in_order or is_named or _DATE_NAME.search(words)):
            continue
        values = numbers[:, position]
        values = values[~np.isnan(values)]
        if len(values) < 2 or (np.floor(values) != values).any():
            continue
        if kind := _kind_by_name(names[position], values):
            found[position] = kind
        elif position in in_order and not _MEASURE_NAME.search(words) and _counts_up(values):
            found[position] = RUNNING_NUMBER
        elif may_run and not _MEASURE_NAME.search(words) and _runs(values, len(names)):
            if _is_sorted(values):
                found[position] = RUNNING_NUMBER
            else:
                shuffled.append(position)
    # Several shuffled runs are measurements turned into ranks.
    if len(shuffled) == 1:
        found[shuffled[0]] = RUNNING_NUMBER
    return found


def sorted_columns(numbers: Reals) -> list[int]:
    """Those that only rise or only fall from row to row, and take many values."""

    def are_sorted(columns: Reals) -> Mask:
        later, earlier = columns[1:], columns[:-1]
        return np.asarray((later >= earlier).all(axis=0) | (later <= earlier).all(axis=0))

    suspects = np.flatnonzero(are_sorted(numbers[:_FIRST_ROWS]))
    columns = numbers[:, suspects]
    is_varied = np.count_nonzero(columns[1:] != columns[:-1], axis=0) >= _FEWEST_IDS
    return [int(position) for position in suspects[are_sorted(columns) & is_varied]]


def _counts_up(values: Reals) -> bool:
    """Nearly always by one, with each number about as common as the next. A measurement that the
    file is sorted by has gaps in its tails and crowds in its middle."""
    distinct, counts = np.unique(values, return_counts=True)
    return bool(min(np.mean(np.diff(distinct) == 1), np.mean(counts == np.median(counts))) >= 0.85)


def _kind_by_name(name: str, values: Reals) -> str | None:
    words, n_distinct = _words(name), len(np.unique(values))
    low, high = values.min(), values.max()
    if _DATE_NAME.search(words) and any(a <= low and high <= b for a, b in _DATE_RANGES):
        return DATE
    if is_named_identifier(name, n_distinct, len(values)):
        return IDENTIFIER
    # In capitals, NO is nitric oxide.
    is_counter = name != "NO" and _COUNTER_NAME.fullmatch(words)
    return RUNNING_NUMBER if is_counter and n_distinct == len(values) else None


def _is_sorted(values: Reals) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def _runs(values: Reals, n_columns: int) -> bool:
    """Whether whole numbers lie too close together, without a repeat, to have been measured."""
    gaps = np.diff(np.sort(values))
    n, span = len(values), gaps.sum() + 1
    if gaps.min() != 1 or span > _THINNING * n:
        return False
    if span == n and n >= _FEWEST_CONSECUTIVE and (_is_sorted(values) or n >= n_columns):
        return True
    # The chance that n draws from `span` values all differ is below exp(−n(n − 1) / (2 span)).
    # No column of the table should pass by luck in more than one table in a hundred.
    return bool(n * (n - 1) / (2 * span) > math.log(100 * n_columns))
