"""The options that list groups and prices, as plain dictionaries."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from ..errors import InputError
from .checks import check_not_negative
from .wording import option_text

Feature = int | str


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _plain(feature: Any) -> Any:
    return int(feature) if isinstance(feature, Integral) and feature is not True else feature


def as_groups(given: Any) -> dict[str, list[Feature]]:
    """From a mapping, or from lists of members, which are then named after those."""
    if hasattr(given, "items"):
        pairs = list(given.items())
    elif _is_list(given) and all(map(_is_list, listed := list(given))):
        pairs = [("+".join(map(str, members)), members) for members in map(list, listed)]
    else:
        raise InputError(
            f"{option_text('feature_groups')} must map each group's name to its columns, as in "
            f"{{'gyro': ['gx', 'gy', 'gz']}}, not be {given!r}."
        )
    groups = {str(name): list(map(_plain, own if _is_list(own) else [own])) for name, own in pairs}
    if empty := [name for name, members in groups.items() if not members]:
        raise InputError(f"The group {empty[0]!r} has no columns.")
    return groups


def as_prices(given: Any) -> dict[Feature, float]:
    if not hasattr(given, "items"):
        raise InputError(
            f"{option_text('feature_costs')} must map features to their prices, as in "
            f"{{'tau': 40, 'gyro': 3}}, not be a {type(given).__name__}."
        )
    for feature, price in given.items():
        check_not_negative(f"The price of {feature!r}", price)
    return {_plain(feature): float(price) for feature, price in given.items()}


def with_members(features: Any, groups: dict[str, list[Feature]]) -> tuple[Feature, ...]:
    """With each group's columns in place of its name."""
    listed = features if _is_list(features) else [features]
    named = (groups.get(own, [own]) if isinstance(own, str) else [own] for own in listed)
    return tuple(member for members in named for member in members)
