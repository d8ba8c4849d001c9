"""Columns that name or count the rows. In a file sorted by class they would win the search.

Either the name says so, or the numbers are spread too evenly to have been measured.
"""

import math
import re
from collections.abc import Collection, Sequence

import numpy as np

from ..utils.arrays import Mask, Reals
from .cells import words_of

IDENTIFIER = "an identifier"
RUNNING_NUMBER = "a running number"
DATE = "a date"

_UNIT = (
    "(u?subj(ect)?|pat(ient)?|participant|person|individual|donor|volunteer|case|samp(le)?|specimen"
    "|animal|mouse|tube|rec(ord)?|row|obs(ervation)?|serial|accession)"
)
_NUMBER = "(no|nr|num|number|#|index|idx)"
_ID = "((p|pt|study|uu)?id|mrn|identifier|barcode)"
_NAMES_A_UNIT = re.compile(
    rf"{_ID}( {_NUMBER})?|(.* )?{_UNIT} ?{_ID}( .*)?|id {_UNIT}|{_UNIT} ?({_NUMBER}|name|code)"
    r"|unnamed 0|row ?names?"
)
_ENDS_IN_ID = re.compile(rf"(.* |{_UNIT} ?)?{_ID}( {_NUMBER})?")
_BARE_UNIT = re.compile(_UNIT)
_MAY_NAME_ROWS = re.compile(rf"{_ENDS_IN_ID.pattern}|id .*|lab {_NUMBER}")
# These may also head a count or a score, so no value may repeat.
_COUNTER_NAME = re.compile(rf"(sl? )?{_NUMBER}")
_DATE_NAME = re.compile(r"\b(date|datum|dob|timestamp)\b")
_MEASURE_NAME = re.compile(
    r"\b(age|dose|dosage|conc|concentration|temp|temperature|time|(minute|hour|day|week|month|year)s?"
    r"|weight|mass|height|length|depth|size|count|score|rank)\b"
)
# Spreadsheets' day numbers pass this in 1927; 20240131 and Unix times are larger.
_EARLIEST_DATE = 10_000
# Enough rows to rule out nearly every measurement without reading its whole column.
_FIRST_ROWS = 64
# Fewer codes are categories, unless their name says that they stand for subjects or samples.
FEWEST_IDS = 10
_FEWEST_NUMBERED_UNITS = 4
_FEWEST_CONSECUTIVE = 6
# A filtered file is taken to keep at least one row in this many.
_THINNING = 3


def names_a_unit(name: str) -> bool:
    """As `patient_id` does, and `batch_id` does not."""
    words = words_of(name)
    return bool(_NAMES_A_UNIT.fullmatch(words) or _BARE_UNIT.fullmatch(words))


def fewest_ids(name: str, n_present: int, are_numbered: bool = True) -> float:
    """How many different values make a column of this name an identifier."""
    words = words_of(name)
    if _NAMES_A_UNIT.fullmatch(words):
        fewest = 2
    elif _BARE_UNIT.fullmatch(words):
        # 'sample' may also head serum and urine, and 'case' 0 and 1.
        fewest = _FEWEST_NUMBERED_UNITS if are_numbered else FEWEST_IDS
    elif _MAY_NAME_ROWS.fullmatch(words):
        fewest = FEWEST_IDS
    else:
        return math.inf
    return math.inf if _MEASURE_NAME.search(words) else min(fewest, n_present)


def may_name_rows(name: str) -> bool:
    """Whether enough different values would make a column of this name an identifier."""
    return fewest_ids(name, 2) < math.inf


def numeric_identifiers(
    numbers: Reals, names: Sequence[str], skipped: Collection[int]
) -> dict[int, str]:
    """The columns that are no measurements, and what each of them is."""
    start = numbers[:_FIRST_ROWS]
    is_whole = np.asarray(~(np.floor(start) < start).any(axis=0))
    is_whole[list(skipped)] = False
    whole = np.flatnonzero(is_whole)
    ordered = np.sort(start[:, whole], axis=0)
    with np.errstate(over="ignore"):
        span = np.fmax.reduce(ordered, axis=0) - ordered[0]
    may_run = (ordered[1:] != ordered[:-1]).all(axis=0) & (span < _THINNING * len(numbers))
    in_order = set(sorted_columns(numbers)) if len(whole) else set()
    even = in_order.union(whole[may_run].tolist())
    found, shuffled = {}, []
    for at in sorted({*whole.tolist(), *_ending_in_id(names)}.difference(skipped)):
        words = words_of(names[at])
        is_named = _DATE_NAME.search(words) or _COUNTER_NAME.fullmatch(words)
        if not (at in even or is_named or may_name_rows(names[at])):
            continue
        values = numbers[~np.isnan(numbers[:, at]), at]
        are_whole = bool((np.floor(values) == values).all())
        if len(values) < 2 or not (are_whole or _ENDS_IN_ID.fullmatch(words)):
            continue
        if kind := _kind_by_name(names[at], values):
            found[at] = kind
        elif not are_whole or _MEASURE_NAME.search(words):
            continue
        elif at in in_order and _counts_up(values):
            found[at] = RUNNING_NUMBER
        elif _runs(values, len(names)):
            found[at] = RUNNING_NUMBER
            shuffled += [at] * (not _is_sorted(values))
    # Where shuffled runs make up most of a table, they are measurements turned into ranks.
    if len(shuffled) > max(1, 2 * (len(names) - len(skipped) - len(found))):
        return {at: kind for at, kind in found.items() if at not in shuffled}
    return found


def sorted_columns(numbers: Reals) -> list[int]:
    """Those that only rise or only fall from row to row, and take many values."""

    def are_sorted(columns: Reals) -> Mask:
        later, earlier = columns[1:], columns[:-1]
        return np.asarray((later >= earlier).all(axis=0) | (later <= earlier).all(axis=0))

    suspects = np.flatnonzero(are_sorted(numbers[:_FIRST_ROWS]))
    columns = numbers[:, suspects]
    is_varied = np.count_nonzero(columns[1:] != columns[:-1], axis=0) >= FEWEST_IDS
    return [int(position) for position in suspects[are_sorted(columns) & is_varied]]


def _ending_in_id(names: Sequence[str]) -> list[int]:
    """Only such a name outweighs fractions. A plain test spares most of a wide table's names."""
    hinted = (at for at, name in enumerate(names) if "id" in name.lower())
    return [at for at in hinted if _ENDS_IN_ID.fullmatch(words_of(names[at]))]


def _kind_by_name(name: str, values: Reals) -> str | None:
    words, n_distinct = words_of(name), len(np.unique(values))
    if _DATE_NAME.search(words) and values.min() >= _EARLIEST_DATE:
        return DATE
    if n_distinct >= fewest_ids(name, len(values)):
        return IDENTIFIER
    # In capitals, NO is nitric oxide.
    is_counter = name != "NO" and _COUNTER_NAME.fullmatch(words)
    return RUNNING_NUMBER if is_counter and n_distinct == len(values) else None


def _counts_up(values: Reals) -> bool:
    """Nearly always by one, with each number about as common as the next. A measurement that the
    file is sorted by has gaps in its tails and crowds in its middle."""
    distinct, counts = np.unique(values, return_counts=True)
    return bool(min(np.mean(np.diff(distinct) == 1), np.mean(counts == np.median(counts))) >= 0.85)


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
