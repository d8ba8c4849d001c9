"""The numbers that the formulas take, and their limits."""

from ..utils.checks import check_number, check_whole

MAX_ROWS = 10**9
MAX_FEATURES = 10**5

Rows = int | tuple[int, int]
"""The rows in each class: one count for both, or a pair."""


def squared(distance: object, name: str = "squared_distance") -> float:
    return check_number(name, distance, 0, 1e9)


def class_sizes(name: str, rows: Rows) -> tuple[int, int]:
    first, second = rows if isinstance(rows, tuple | list) and len(rows) == 2 else (rows, rows)
    return check_whole(name, first, 1, MAX_ROWS), check_whole(name, second, 1, MAX_ROWS)
