"""Counts, durations and lists as messages show them."""

from collections.abc import Callable, Iterable
from decimal import Decimal

SECONDS_IN_A_YEAR = 365 * 24 * 3600


def count_text(count: int) -> str:
    return f"{count:,}" if count < 10**18 else f"{Decimal(count):.2e}"


def count_for_json(count: int) -> int | str:
    """JSON readers cannot hold an integer beyond the range of a float."""
    return count if count < 10**300 else count_text(count)


def duration_text(seconds: float) -> str:
    for unit, length in (("years", SECONDS_IN_A_YEAR), ("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds:.3g} s"


def estimate_text(seconds: float) -> str:
    return "under a second" if seconds < 1 else f"roughly {duration_text(float(f'{seconds:.2g}'))}"


def list_text(items: Iterable[object], most: int = 8, show: Callable[[object], str] = repr) -> str:
    words = [show(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def sizes_text(sizes: Iterable[int]) -> str:
    """Ascending sizes with runs joined: '1-3, 7'."""
    runs: list[list[int]] = []
    for size in sizes:
        if runs and runs[-1][1] == size - 1:
            runs[-1][1] = size
        else:
            runs.append([size, size])
    return ", ".join(f"{first}-{last}" if last > first else f"{first}" for first, last in runs)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The nearest known word as a question, or else the known words."""
    from difflib import get_close_matches

    known = list(known)
    nearest = get_close_matches(word, known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {list_text(known)}."
