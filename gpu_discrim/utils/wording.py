"""Options, counts, durations and lists as messages show them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal

SECONDS_IN_A_YEAR = 365 * 24 * 3600
_FLAGS = {"groups": "group", "check": "check-column", "client": "scheduler"}
_FLAGS |= dict.fromkeys(("feature_groups", "feature_costs"), "feature-table")
_spells_flags = ContextVar("spells_flags", default=False)


@contextmanager
def spelling_flags() -> Iterator[None]:
    """Inside this, messages are for a reader at the command line."""
    token = _spells_flags.set(True)
    try:
        yield
    finally:
        _spells_flags.reset(token)


def flag(name: str) -> str:
    return f"--{_FLAGS.get(name, name.replace('_', '-'))}"


def option_text(name: str, value: object = None) -> str:
    """An option as its reader would type it: `max_size=3`, or `--max-size 3`."""
    if not (_spells_flags.get() and name.isidentifier()):
        return name if value is None else f"{name}={value!r}"
    if value is False:
        return flag(f"no_{name}")
    if value is None or value is True:
        return flag(name)
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"{flag(name)}{'=' if text.startswith('-') else ' '}{text}"


def count_text(count: int) -> str:
    return f"{count:,}" if count < 10**18 else f"{Decimal(count):.2e}"


def score_text(score: float) -> str:
    """Four significant digits, with an exponent only for the very large and small."""
    rounded = float(f"{score:.4g}")
    return f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e9 else f"{score:#.4g}"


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
