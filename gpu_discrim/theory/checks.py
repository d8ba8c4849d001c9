"""The checks on the numbers that the formulas take."""

from numbers import Real

from ..checks import check_whole
from ..errors import InputError

MAX_ROWS = 10**9
MAX_FEATURES = 10**5

Rows = int | tuple[int, int]
"""The rows in each class: one count for both, or a pair."""


def number(name: str, value: object, least: float, most: float) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most:
        return float(value)
    raise InputError(f"{name} must be a number from {least:.10g} to {most:.10g}, not {value!r}.")


def squared(distance: object, name: str = "squared_distance") -> float:
    return number(name, distance, 0, 1e9)


def class_sizes(name: str, rows: Rows) -> tuple[int, int]:
    first, second = rows if isinstance(rows, tuple | list) and len(rows) == 2 else (rows, rows)
    return check_whole(name, first, 1, MAX_ROWS), check_whole(name, second, 1, MAX_ROWS)
