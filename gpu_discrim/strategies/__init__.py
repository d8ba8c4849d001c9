"""The ways to search a space."""

from collections.abc import Callable

from .exhaustive import search_exhaustively
from .greedy import seed_greedily
from .run import Run


def _exhaustive(run: Run) -> None:
    seed_greedily(run)
    search_exhaustively(run, run.space.sizes)


STRATEGIES: dict[str, Callable[[Run], None]] = {
    "auto": _exhaustive,
    "exhaustive": _exhaustive,
    "batched": _exhaustive,
}
