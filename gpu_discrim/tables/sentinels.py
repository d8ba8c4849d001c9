"""Numbers such as −999 that look like codes for a missing value, and that nobody has declared."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..utils.arrays import Mask, Reals
from ..utils.wording import list_text, option_text
from .missing import MissingCodes, stored_forms

# Among the real values, it stands for every number that is not declared missing.
ALL = "all"
_NINES = ["9" * digits + end for digits in range(1, 10) for end in ("", ".9", ".99", ".999")]
# Surveys count down from the nines for "refused" and "does not know".
_BESIDE_NINES = [
    start * digits + end for digits in range(1, 7) for start, end in ("98", "97", "88", "77")
]
# Instruments and rasters write the limit of their type, or a huge round number.
_FILLS = ["32767", "-32767", "-32768", "65535", "2147483647", "-2147483647", "-2147483648"]
_HUGE = ["1e+20", "1e+30", "1e+38", "9.96921e+36", "3.40282e+38", "3.402823e+38", "3.4028235e+38"]
_SIGNED = [sign + own for own in _NINES + _BESIDE_NINES + _HUGE for sign in ("", "-")]
_SPELLINGS = {
    form: text for text in ["-1", *_FILLS, *_SIGNED] for form in stored_forms(float(text))
}
_CODES = np.array(sorted(_SPELLINGS))
# Enough rows to clear nearly every column whose extreme is 9 or −1 without sorting it.
_FIRST_ROWS = 256
# For a whole table. The chance that it bounds is itself a generous bound.
_FALSE_ALARM = 0.05
# What is granted to a real value of being the only kind below zero.
_OTHER_SIGN = 0.1


def refuse_sentinels(
    numbers: Reals,
    extremes: Reals,
    names: Sequence[str],
    codes: MissingCodes,
    skipped: Collection[int] = (),
) -> None:
    """`extremes` are the columns' least and greatest values."""
    found: dict[str, list[int]] = {}
    for at in _suspects(numbers, extremes):
        if at not in skipped:
            for text in sentinels_in(numbers[:, at], codes.verdicts(names[at]), len(names)):
                found.setdefault(text, []).append(at)
    if not found:
        return
    text, (at, *others) = next(iter(found.items()))
    rows = np.flatnonzero(np.isin(numbers[:, at], stored_forms(float(text))))
    place = f"data row {rows[0] + 1}" + f" and {len(rows) - 1:,} more" * (len(rows) > 1)
    also = f", as in {list_text(names[own] for own in others)}" * bool(others)
    raise InputError(
        f"Column {names[at]!r} holds {text} in {place}, apart from its other values{also}. "
        f"{sentinel_advice(list(found))}"
    )


def sentinel_advice(texts: list[str]) -> str:
    values = [int(text) if text.lstrip("-").isdigit() else float(text) for text in texts]
    they, mark = ("it", "marks") if len(texts) == 1 else (list_text(values), "mark")
    return (
        f"If {they} {mark} a missing value, give {option_text('missing_values', values)}; if not, "
        f"give {option_text('real_values', values)}."
    )


def sentinels_in(column: Reals, declared: Mapping[str, bool], n_columns: int) -> list[str]:
    """The values that are spelt like codes and lie apart from the rest, where chance would not
    have put them on that very number."""
    if declared.get(ALL) is False:
        return []
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    is_code = np.isin(values, _CODES)
    for at in np.flatnonzero(is_code):
        is_code[at] = _SPELLINGS[values[at]] not in declared
    if is_code.all():
        return []
    first, last = np.flatnonzero(~is_code)[[0, -1]]
    rest = values[first : last + 1]
    # With one other value the column is a flag, whatever its numbers.
    if len(rest) < 2:
        return []
    step, span = np.diff(rest).min(), rest[-1] - rest[0]
    found = []
    for at in (*range(first), *range(last + 1, len(values))):
        value = values[at]
        gap = max(rest[0] - value, value - rest[-1])
        if gap > step and _is_apart(value, rest[0], rest[-1]):
            # That a value gets so far out in a heavy tail, and then lands on this one.
            reach = min(span / (span + gap), _OTHER_SIGN if value < 0 <= rest[0] else 1.0)
            surprise = -math.log(max(reach * step / gap, 1e-300))
            if counts[at] * surprise > math.log(n_columns / _FALSE_ALARM):
                found.append(_SPELLINGS[value])
    return found


def _is_apart(value: Any, low: Any, high: Any) -> Mask:
    """The readings of a saturated sensor come right up to its limit."""
    with np.errstate(over="ignore", invalid="ignore"):
        is_far = np.maximum(low - value, value - high) >= (high - low) / 2
    return np.asarray(is_far | ((value < 0) & (low >= 0)))


def _suspects(numbers: Reals, extremes: Reals) -> list[int]:
    """More rows only bring the other values closer to a code."""
    is_coded = _CODES[np.searchsorted(_CODES[:-1], extremes)] == extremes
    if not len(columns := np.flatnonzero(is_coded.any(axis=0))):
        return []
    start = numbers[:_FIRST_ROWS, columns]
    start[np.isin(start, _CODES)] = np.nan
    low, high = np.fmin.reduce(start, axis=0), np.fmax.reduce(start, axis=0)
    may_be_apart = _is_apart(extremes[:, columns], low, high) | np.isnan(low)
    suspects: list[int] = columns[(may_be_apart & is_coded[:, columns]).any(axis=0)].tolist()
    return suspects
