"""Which cells stand for a missing value: the usual words, and the codes that the user declares."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..utils.arrays import Reals
from ..utils.wording import option_text
from .cells import MISSING, number_in, text_of
from .names import Names


class Declaration(NamedTuple):
    column: str | None
    """None for every column."""
    value: str
    is_missing: bool


@dataclass(frozen=True)
class MissingCodes:
    declarations: tuple[Declaration, ...] = ()
    """A later one overrides an earlier one."""

    def __add__(self, later: "MissingCodes") -> "MissingCodes":
        return MissingCodes(self.declarations + later.declarations)

    def verdicts(self, column: str | None) -> dict[str, bool]:
        """Whether each value that was declared for this column is missing."""
        places = sorted({*self._places.get(None, ()), *self._places.get(column, ())})
        return {self.declarations[at].value: self.declarations[at].is_missing for at in places}

    @cached_property
    def _places(self) -> dict[str | None, list[int]]:
        places: dict[str | None, list[int]] = {}
        for place, declared in enumerate(self.declarations):
            places.setdefault(declared.column, []).append(place)
        return places

    def texts(self, column: str | None) -> frozenset[str]:
        """Those that are missing in this column."""
        if not self.declarations:
            return MISSING
        verdicts = dict.fromkeys(MISSING, True) | self.verdicts(column)
        found = {text for text, is_missing in verdicts.items() if is_missing}
        return frozenset(found | {f"{text}.0" for text in found if text.lstrip("-").isdigit()})

    def words_everywhere(self) -> frozenset[str]:
        """Those that a reader may blank before it knows the columns."""
        real = {own.value for own in self.declarations if not own.is_missing}
        return frozenset(text for text in self.texts(None) - real if number_in(text) is None)

    def blanked(self, numbers: Reals, names: Sequence[str], skipped: Collection[int]) -> Reals:
        """With NaN for the declared numbers. A copy if there are any."""
        for text in dict.fromkeys(own.value for own in self.declarations if own.is_missing):
            if (number := number_in(text)) is None:
                continue
            is_code = np.isin(numbers, stored_forms(number))
            for at in np.flatnonzero(is_code.any(axis=0)).tolist():
                if at in skipped or not self.verdicts(names[at]).get(text):
                    is_code[:, at] = False
            if is_code.any():
                numbers = np.where(is_code, np.nan, numbers)
        return numbers

    def for_columns(self, features: Iterable[str], beside: Iterable[str] = ()) -> "MissingCodes":
        """With the `features` in place of each range and pattern. Unknown columns are refused."""
        names, others = Names(features), {None, *beside}
        general, matched, exact = (list[Declaration]() for _ in range(3))
        for own in self.declarations:
            if own.column in others:
                (general if own.column is None else exact).append(own)
                continue
            try:
                found = [own._replace(column=names[at]) for at in names.positions(own.column)]
            except InputError as error:
                option = option_text("missing_values" if own.is_missing else "real_values")
                raise InputError(f"{option}: {str(error)[0].lower()}{str(error)[1:]}") from None
            (matched if names.is_for_several(own.column) else exact).extend(found)
        return MissingCodes((*general, *matched, *exact))


NO_CODES = MissingCodes()


def stored_forms(number: float) -> list[float]:
    """999.9 is another number in a table that was stored in single precision."""
    with np.errstate(over="ignore"):
        return [number, float(np.float32(number))]


def declare_codes(missing_values: Any, real_values: Any) -> MissingCodes:
    """From the options. Each is a value, some values, or a mapping from columns to those."""
    missing = list(_declared("missing_values", missing_values))
    real = list(_declared("real_values", real_values))
    if both := [value for column, value in missing if (column, value) in real]:
        raise InputError(
            f"{both[0]} is in both {option_text('missing_values')} and "
            f"{option_text('real_values')}. Take it out of one."
        )
    found = [Declaration(*own, True) for own in missing]
    found += [Declaration(*own, False) for own in real]
    return MissingCodes(tuple(sorted(found, key=lambda own: own.column is not None)))


def _declared(option: str, given: Any) -> Iterator[tuple[str | None, str]]:
    by_column = given if isinstance(given, Mapping) else {None: given}
    for column, values in by_column.items():
        is_one = isinstance(values, str) or not isinstance(values, Iterable)
        for own in [values] if is_one else values:
            value = own.item() if isinstance(own, np.generic) else own
            if not (value is None or isinstance(value, str | Real)) or isinstance(value, bool):
                raise InputError(
                    f"{option_text(option)} takes numbers and words, such as [-999, 'n.d.'], and "
                    f"not {value!r}."
                )
            # An empty cell and NaN are missing whatever is declared.
            if (text := text_of(value, ())) is None:
                continue
            if (number := number_in(text)) is not None and not text.isalpha():
                text = str(text_of(number))
            if text.lstrip("+-") == str(math.inf):
                raise InputError(f"{option_text(option)} takes no infinite value. Use NaN for it.")
            yield (None if column is None else str(column)), text
