"""A scored subset, and tables that compare several."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from ..utils.markup import Block, Grid, Heading
from ..utils.wording import list_text

_MOST_NAMES, _MOST_ALTERNATIVES = 12, 5


@dataclass(frozen=True)
class Candidate:
    indices: tuple[int, ...]
    """Ascending column positions in X."""
    features: tuple[str, ...]
    score: float
    """Higher is better. It was maximised over many subsets, so it is no estimate of accuracy."""

    def to_dict(self) -> dict[str, Any]:
        # JSON has no infinity, which is a perfect separator's score.
        score = self.score if math.isfinite(self.score) else None
        return {"indices": list(self.indices), "features": list(self.features), "score": score}


Lists = dict[int, list[Candidate]]


def _changes(old: Candidate, new: Candidate) -> list[str]:
    """What was added, and what was removed."""
    return [
        list_text(
            (name for name in first.features if name not in second.features), _MOST_NAMES, str
        )
        for first, second in ((new, old), (old, new))
    ]


def alternatives(by_size: Lists, best: Candidate, criterion: str) -> Iterator[Block]:
    others = [own for lists in by_size.values() for own in lists if own != best]
    nearest = sorted(others, key=lambda own: -own.score)[:_MOST_ALTERNATIVES]
    if nearest:
        yield Heading("Near alternatives, as changes to the best")
        rows = [[f"{own.score:.6g}", *_changes(best, own)] for own in nearest]
        yield Grid([criterion, "With", "Without"], rows, numeric=(0,))


def best_of_each_size(
    by_size: Lists, best: Candidate, criterion: str, proven: Container[int]
) -> Iterator[Block]:
    rows: list[list[str]] = []
    marked, previous = None, None
    for size, (leader, *_) in by_size.items():
        marked = len(rows) if leader == best else marked
        names = ", ".join(leader.features)
        if previous is not None and size > _MOST_NAMES:
            added, removed = _changes(previous, leader)
            names = f"as above, with {added}" + (f"; without {removed}" if removed else "")
        rows.append([str(size), f"{leader.score:.6g}", "yes" if size in proven else "no", names])
        previous = leader
    yield Heading("Best of each size")
    yield Grid(["Size", criterion, "Proven", "Features"], rows, (0, 1), marked)
