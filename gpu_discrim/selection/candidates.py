"""A scored subset, and tables that compare several."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..scheduling.problem import Problem
from ..utils.markup import Block, Grid, Heading
from ..utils.wording import list_text, score_text

_MOST_NAMES, _FEW_NAMES = 12, 4
_MOST_RIVALS, _NEAR_SIZES = 3, 2


@dataclass(frozen=True)
class Candidate:
    """A subset of features with its score.

    Attributes:
        indices: The positions of its columns in X, ascending.
        features: The names of its features. A group of columns has one name here, and all its
            columns in `indices`.
        score: Its value under the search's criterion; higher is better. It was maximised over many
            subsets, so it is no estimate of accuracy on new rows.
        price: The total of its features' prices, or `None` without `feature_costs`.
    """

    indices: tuple[int, ...]
    features: tuple[str, ...]
    score: float
    price: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values. A perfect separator's infinite score becomes `None`."""
        score = self.score if math.isfinite(self.score) else None
        own = {"indices": list(self.indices), "features": list(self.features), "score": score}
        return own if self.price is None else own | {"price": self.price}


Lists = dict[int, list[Candidate]]


def as_candidate(problem: Problem, chosen: Sequence[int], score: float) -> Candidate:
    """From positions in the problem's menu."""
    menu = problem.menu
    names = tuple(map(menu.names.__getitem__, chosen))
    return Candidate(tuple(menu.members(chosen)), names, score, menu.price(chosen))


def price_text(price: float) -> str:
    return f"{price:,.10g}"


def _changes(old: Candidate, new: Candidate, most: int) -> list[str]:
    """What was added, and what was removed."""
    return [
        list_text((name for name in first.features if name not in second.features), most, str)
        for first, second in ((new, old), (old, new))
    ]


def near_the_best(
    by_size: Lists, best: Candidate, criterion: str, proven: Container[int], sizes_compete: bool
) -> Iterator[Block]:
    """The leaders of the neighbouring sizes, and the closest rivals."""
    rival_lists = by_size.values() if sizes_compete else [by_size[len(best.features)]]
    others = [own for lists in rival_lists for own in lists if own != best]
    rivals = sorted(others, key=lambda own: -own.score)[:_MOST_RIVALS]
    size = len(best.features)
    leaders = [own[0] for near, own in by_size.items() if abs(near - size) <= _NEAR_SIZES]
    shown = sorted(
        {best, *leaders, *rivals},
        key=lambda own: (len(own.features), -own.score, own != best, own.indices),
    )
    if len(shown) > 1:
        rows = [
            [
                str(len(own.features)),
                score_text(own.score),
                "yes" if len(own.features) in proven else "no",
                *(["(the best)", ""] if own == best else _changes(best, own, _FEW_NAMES)),
            ]
            for own in shown
        ]
        yield Heading("Near the best, as changes to it")
        yield Grid(
            ["Size", criterion, "Proven", "With", "Without"], rows, (0, 1), shown.index(best)
        )


def best_of_each_size(
    by_size: Lists, best: Candidate, criterion: str, proven: Container[int], most: int | None = None
) -> Grid:
    rows: list[list[str]] = []
    marked, previous = None, None
    for size, (leader, *_) in list(by_size.items())[:most]:
        marked = len(rows) if leader == best else marked
        names = ", ".join(leader.features)
        if previous is not None and size > _MOST_NAMES:
            added, removed = _changes(previous, leader, _MOST_NAMES)
            names = f"as above, with {added}" + (f"; without {removed}" if removed else "")
        rows.append([str(size), score_text(leader.score), "yes" if size in proven else "no", names])
        previous = leader
    return Grid(["Size", criterion, "Proven", "Features"], rows, (0, 1), marked)
