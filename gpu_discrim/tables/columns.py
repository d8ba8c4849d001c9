"""What a column holds when its type does not say: numbers, categories, or nothing of use."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..utils.arrays import Mask, Reals
from ..utils.wording import option_text
from . import limits
from .cells import MISSING, Column, distinct_texts, folded, is_genotype, number_in, quoted
from .dates import days_since_1970, is_date
from .identifiers import DATE, IDENTIFIER, fewest_ids

# Missing among numbers, but possible levels of a category.
_NO_NUMBER = MISSING | {".", "null", "NULL", "na", "NAN", "N.A.", "n.a."}
_NUMBER_TYPES = {float, np.float64, bool, type(None)}
_MARKED_NUMBER = re.compile(r"[-+]?\d[\d.,]*,[\d.]*\d")
_WITH_UNIT = re.compile(r"([<>≤≥~$€£]?) ?[-+]?(\d[\d.,]*) ?(\D{0,12})")
_LIMIT = re.compile(r"[<>≤≥].+|.*\b([LU]?LO[DQ]|B[LD][QL]|BQL|OOR)\b.*", re.IGNORECASE)
# So few different texts are categories even if most occur once, or if they read "5 mg".
_FEW_LEVELS = 10
# Enough different texts to tell dates and prose by.
_SAMPLE = 200
# Spares examining a million names one by one to learn that they are names.
_PREVIEW_ROWS = 5000


class StrayWordError(InputError):
    """A word among numbers, other than a detection limit."""


class Content(NamedTuple):
    values: Reals | float
    levels: tuple[str, ...] | None = None
    left_out: str | None = None


def infer_content(
    column: Column, name: str, is_included: bool, missing: Collection[str] = MISSING
) -> Content:
    if column.dtype.kind == "M" and not is_included:
        return Content(0.0, left_out=DATE)
    if (numbers := _typed_numbers(column, name)) is not None:
        return Content(numbers)
    if not is_included and len(column) > 2 * _PREVIEW_ROWS:
        preview = _Texts(column[:: len(column) // _PREVIEW_ROWS], name, missing)
        is_telling = len(preview.texts) > _PREVIEW_ROWS / 2 and preview.is_word.all()
        if is_telling and (kind := preview.kind_to_leave_out()):
            return Content(0.0, left_out=kind)
    texts = _Texts(column, name, missing)
    if not texts.is_word.any():
        return Content(texts.numbers())
    if not is_included and (kind := texts.kind_to_leave_out()):
        return Content(0.0, left_out=kind)
    if texts.are_dates or texts.are_measurements:
        return Content(texts.numbers())
    texts.refuse_slips()
    return texts.categories(limits.MAX_LEVELS)


def as_numbers(column: Column, name: str, missing: Collection[str]) -> Content:
    numbers = _typed_numbers(column, name)
    return Content(_Texts(column, name, missing).numbers() if numbers is None else numbers)


def as_categories(column: Column, name: str, missing: Collection[str]) -> Content:
    return _Texts(column, name, missing).categories(None)


def declared_content(
    column: Column, name: str, is_included: bool, missing: Collection[str] = MISSING
) -> Content:
    """For a column whose type says that it is categorical."""
    texts = _Texts(column, name, missing)
    if not texts.texts:
        return Content(np.nan)
    if not is_included and (texts.are_named_identifiers or texts.hardly_repeat):
        return Content(0.0, left_out=IDENTIFIER)
    return texts.categories(limits.MAX_LEVELS)


def _typed_numbers(column: Column, name: str) -> Reals | None:
    """None if the cells have to be read as text. Dates and durations count in days."""
    kind = column.dtype.kind
    if kind == "c":
        raise InputError(f"X must hold real numbers, but column {name!r} is {column.dtype}.")
    if kind in "mM":
        duration = column - np.datetime64(0, "D") if kind == "M" else column
        days: Reals = duration / np.timedelta64(1, "D")
        return days
    if kind in "biuf" or all(map(_NUMBER_TYPES.__contains__, map(type, column))):
        return column.astype(np.float64)
    return None


class _Texts:
    """A column as its different texts, so that each is examined once."""

    def __init__(self, column: Column, name: str, missing: Collection[str]) -> None:
        self.name = name
        self.codes, self.texts = distinct_texts(column, missing)
        self.counts = np.bincount(self.codes + 1)[1:]
        self.n_present = int(self.counts.sum())

    @cached_property
    def values(self) -> Reals:
        """Of each text; NaN if it is no number."""
        return np.array(list(map(number_in, self.texts)), dtype=np.float64)

    @cached_property
    def is_word(self) -> Mask:
        is_gap = np.array([text in _NO_NUMBER for text in self.texts], dtype=bool)
        is_word: Mask = np.isnan(self.values) & ~is_gap
        return is_word

    @cached_property
    def sample(self) -> list[str]:
        return self.texts[:: max(1, len(self.texts) // _SAMPLE)]

    @cached_property
    def are_dates(self) -> bool:
        return 2 * sum(map(is_date, self.sample)) > len(self.sample)

    @property
    def are_named_identifiers(self) -> bool:
        are_numbered = all(any(map(str.isdigit, text)) for text in self.sample)
        return len(self.texts) >= fewest_ids(self.name, self.n_present, are_numbered)

    @property
    def hardly_repeat(self) -> bool:
        n_distinct = len(self.texts)
        is_unique = n_distinct == self.n_present == len(self.codes) > 3
        return is_unique or n_distinct > max(_FEW_LEVELS, self.n_present / 2)

    @cached_property
    def are_measurements(self) -> bool:
        """Whether the column was meant as numbers, despite its words."""
        is_number = ~np.isnan(self.values)
        n_numbers, n_words = int(is_number.sum()), int(self.is_word.sum())
        if 2 * self.counts[is_number].sum() >= self.n_present or n_numbers > n_words:
            return True
        # Mostly "not detected", with a few readings.
        if n_numbers == n_words and (self.values[is_number] % 1).any():
            return True
        if 2 * sum(bool(_MARKED_NUMBER.fullmatch(text)) for text in self.sample) > len(self.sample):
            return True
        parts = [match for text in self.sample if (match := _WITH_UNIT.fullmatch(text))]
        has_one_unit = len({match[3] for match in parts} - {""}) <= 1
        return has_one_unit and len(parts) > max(_FEW_LEVELS, len(self.sample) / 2)

    def kind_to_leave_out(self) -> str | None:
        if self.are_dates:
            return DATE
        if self.are_named_identifiers:
            return IDENTIFIER
        if self.are_measurements or not self.hardly_repeat:
            return None
        is_prose = sum(text.count(" ") for text in self.sample) >= 2 * len(self.sample)
        return "free text" if is_prose else IDENTIFIER

    def numbers(self) -> Reals:
        if not self.is_word.any():
            return self._by_row(self.values)
        if not self.are_dates:
            raise self._stray(self.is_word, "a number")
        if (is_other := np.array([not is_date(text) for text in self.texts])).any():
            raise self._stray(is_other, "a date")
        return self._by_row(days_since_1970(self.texts, self.name))

    def categories(self, most_levels: int | None) -> Content:
        if most_levels is not None and len(self.texts) > most_levels:
            raise InputError(
                f"Column {self.name!r} has {len(self.texts):,} different values, and the limit for "
                f"a categorical column is {most_levels}. Merge the rare ones, or exclude it. If "
                f"it names subjects or samples, give it as {option_text('groups')}."
            )
        return Content(np.where(self.codes < 0, np.nan, self.codes), tuple(self.texts))

    def refuse_slips(self) -> None:
        """A second spelling would pass as a level. But case tells A from a, and Aa from AA."""
        keys = [folded(text).rstrip(".") for text in self.texts]
        if len(set(keys)) in (1, len(keys)):
            return
        commonest: dict[str, int] = {}
        for code in np.argsort(-self.counts, kind="stable").tolist():
            usual = commonest.setdefault(keys[code], code)
            if usual != code and not is_genotype(keys[code]):
                raise InputError(
                    f"Column {self.name!r} holds {quoted(self.texts[code])} in data row "
                    f"{np.argmax(self.codes == code) + 1}, and {quoted(self.texts[usual])} "
                    "elsewhere. Spell them alike if they are one category, or rename one."
                )

    def _by_row(self, values: Sequence[float] | Reals) -> Reals:
        return np.append(values, np.nan)[self.codes]

    def _stray(self, is_stray: Mask, expected: str) -> InputError:
        # Treating these as missing would remove just the lowest or the highest readings.
        is_limit = is_stray & [bool(_LIMIT.fullmatch(text)) for text in self.texts]
        rows = np.flatnonzero(np.append(is_limit if is_limit.any() else is_stray, 0)[self.codes])
        text = self.texts[self.codes[rows[0]]]
        fault = f"not {expected}"
        cells = "it" if len(rows) == 1 else f"all {len(rows):,} such cells"
        if is_limit.any():
            fault = "a detection limit and not a number"
            remedy = (
                f"It is not missing either: replace {cells} with a number, such as half a lower "
                "limit or an upper limit itself, or exclude the column."
            )
        elif _MARKED_NUMBER.fullmatch(text):
            remedy = "Its comma may mark decimals or thousands: write numbers as 1234.5."
        else:
            remedy = (
                f"Correct {cells}, or exclude the column. If it marks a missing value, name it in "
                f"{option_text('missing_values')}."
            ) + " If the column holds categories, start each with a letter." * (len(rows) > 1)
        return (InputError if is_limit.any() else StrayWordError)(
            f"Column {self.name!r} holds {quoted(text)} in data row {rows[0] + 1}, which is "
            f"{fault}. {remedy}"
        )
