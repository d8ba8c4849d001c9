"""The features' names, and features that users give by name or by position."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral

from ..errors import InputError
from ..utils.wording import list_text, suggestion

Features = Iterable[int | str] | int | str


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
        return sorted(set(map(self.position, [features] if is_one else features)))  # type: ignore[arg-type]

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
