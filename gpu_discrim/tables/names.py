"""The features' names, and features that users give by name, position, range or pattern."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from fnmatch import translate
from functools import cached_property
from itertools import chain, combinations, islice
from numbers import Integral

import numpy as np

from ..errors import InputError
from ..utils.arrays import Reals
from ..utils.wording import list_text, option_text, suggestion

Features = Iterable[int | str] | int | str
# Trying every run of parts takes cubic time.
_MOST_PARTS = 200
# A dash is a minus only where it joins nothing: in 'ppm -0.5', and not in 'band-5'.
_NUMBER = re.compile(r"((?:(?<![^\s_(=])-)?[0-9]+(?:[.,][0-9]+)?(?:[eE][+-][0-9]+)?)")


def _value(number: str) -> float:
    return float(number.replace(",", "."))


def numbers_in(names: Sequence[str]) -> Reals:
    """The number that each name holds, such as the wavelength in 'nm1100' or '4000.5 cm-1'.

    Only the largest family of names that differ in nothing but numbers holds any, so 'age' and
    'CD4' beside a spectrum get NaN. Of several numbers in a name, the last that varies most counts.
    """
    pieces, numbers = list(map(_NUMBER.split, names)), np.full(len(names), np.nan)
    families = Counter(tuple(own[::2]) for own in pieces if len(own) > 1)
    for family, count in families.most_common(1):
        members = [at for at, own in enumerate(pieces) if tuple(own[::2]) == family]
        held = np.array([list(map(_value, pieces[at][1::2])) for at in members])
        if count > 1:
            numbers[members] = max(held.T[::-1], key=lambda own: len(np.unique(own)))
    return numbers


def split_names(values: Iterable[str] | None, known: Container[str], option: str) -> list[str]:
    """As a command line gives them. Commas separate names, unless the whole text is one."""
    names = []
    for value in values or ():
        parts = [value] if value in known else value.split(",")
        if any(part.strip() not in known for part in parts[:_MOST_PARTS]):
            for start, last in combinations(range(len(parts[:_MOST_PARTS])), 2):
                if (name := ",".join(parts[start : last + 1]).strip()) in known:
                    flag = option_text(option)
                    raise InputError(
                        f"The name {name!r} has a comma, and commas also separate names. Repeat "
                        f'the option, so that it stands alone: {flag} "{name}" {flag} ...'
                    )
        names += [part.strip() for part in parts]
    return names


class Names(tuple[str, ...]):
    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self)}

    def refuse_repeats(self) -> None:
        if repeated := [name for name, count in Counter(self).items() if count > 1]:
            raise InputError(f"Several columns are named {list_text(repeated)}. Rename them.")

    def find(self, features: Features) -> list[int]:
        """Ascending positions."""
        is_one = isinstance(features, str) or not isinstance(features, Iterable)
        return sorted(set(chain(*map(self.positions, [features] if is_one else features))))  # type: ignore[arg-type]

    def is_for_several(self, feature: object) -> bool:
        """Whether it is read as a range or a pattern. An exact name never is."""
        is_unknown = isinstance(feature, str) and feature not in self._positions
        return is_unknown and any(mark in str(feature) for mark in ":*?")

    def general_first(self, features: Iterable[int | str]) -> list[int | str]:
        """In the order to assign values in, so that a column's own name overrides a range or
        pattern, and a later one of those an earlier one."""
        return sorted(features, key=self.is_for_several, reverse=True)

    def positions(self, feature: object) -> list[int]:
        """Of one name, position, range or pattern."""
        if not self.is_for_several(feature):
            return [self.position(feature)]
        if found := self.matching(text := str(feature)):
            return found
        if unknown := [end for end in text.split(":")[:2] if end.strip() not in self._positions]:
            text = unknown[0].strip()
        raise InputError(
            f"No column matches {feature!r}. A range joins two names, or two numbers that names "
            f"hold, with a colon; a pattern has * or ?. {suggestion(text, self)}"
        )

    def matching(self, text: str) -> list[int]:
        """The columns in a range, with both ends, or else those that fit a pattern."""
        # Names may have colons of their own.
        for colon in islice(re.finditer(":", text), _MOST_PARTS):
            ends = text[: colon.start()].strip(), text[colon.end() :].strip()
            if all(end in self._positions for end in ends):
                first, last = sorted(self._positions[end] for end in ends)
                return list(range(first, last + 1))
            if all(map(_NUMBER.fullmatch, ends)):
                (low, high), numbers = sorted(map(_value, ends)), numbers_in(self)
                return np.flatnonzero((numbers >= low) & (numbers <= high)).tolist()
        # Brackets stand for themselves, as in 'iron [mg]'.
        fits = re.compile(translate(text.replace("[", "[[]"))).match
        return [position for position, name in enumerate(self) if fits(name)]

    def position(self, feature: object) -> int:
        if isinstance(feature, str):
            if feature not in self._positions:
                raise InputError(f"There is no column {feature!r}. {suggestion(feature, self)}")
            return self._positions[feature]
        if isinstance(feature, bool) or not isinstance(feature, Integral):
            raise InputError(f"Give a column by its name or its position, not as {feature!r}.")
        if not 0 <= int(feature) < len(self):
            raise InputError(
                f"There is no column {feature}: positions run from 0 to {len(self) - 1}."
            )
        return int(feature)
