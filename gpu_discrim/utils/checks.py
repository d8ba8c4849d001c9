"""Checks of the values that users pass as options."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

from ..errors import InputError
from .wording import option_text, suggestion


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> int:
    """As a Python integer, which cannot overflow in exact counts."""
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{option_text(name)} must be a whole number {limits}, not {value!r}.")
    return int(value)


def check_number(name: str, value: object, least: float, most: float) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most:
        return float(value)
    raise InputError(
        f"{option_text(name)} must be a number from {least:.10g} to {most:.10g}, not {value!r}."
    )


def check_not_negative(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        raise InputError(
            f"{option_text(name)} must be a finite number of at least 0, not {value!r}."
        )


def check_choice(name: str, value: object, known: Iterable[str]) -> None:
    if value not in list(known):
        raise InputError(f"There is no {name} {value!r}. {suggestion(str(value), known)}")


def check_positive(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{option_text(name)} must be a positive number, not {value!r}.")


def check_probability(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{option_text(name)} must be above 0 and below 1, not {value!r}.")
