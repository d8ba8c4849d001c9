"""The best subsets of each size, under one tie rule."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..criteria.criterion import Criterion
from ..criteria.statistic import Scores
from ..utils.arrays import Integers, Reals

# The threshold of a size whose list is not full: finite, and below every score.
OPEN = -1e100

Subset = tuple[int, ...]
"""Ascending features."""


def rounded(score: float) -> float:
    """Scores that agree to ten significant digits are tied."""
    return score and float(f"{score:.9e}")


class Entry(NamedTuple):
    """Entries sort best first."""

    rank: float
    size: int
    tiebreak_rank: float
    features: Subset
    score: float

    @classmethod
    def make(cls, features: Subset, score: float, tiebreak: float) -> "Entry":
        return cls(-rounded(score), len(features), -rounded(tiebreak), features, score + 0.0)


class Leaderboard:
    def __init__(self, top: int, sizes: range) -> None:
        self.top, self.sizes = top, sizes
        self.lists: dict[int, tuple[Entry, ...]] = {}

    def copy(self, sizes: range | None = None) -> "Leaderboard":
        """Of all its sizes, or only of these."""
        board = Leaderboard(self.top, self.sizes if sizes is None else sizes)
        board.lists = {size: own for size, own in self.lists.items() if size in board.sizes}
        return board

    def entries(self) -> list[Entry]:
        return [entry for entries in self.lists.values() for entry in entries]

    def news_since(self, earlier: "Leaderboard") -> list[Entry]:
        news = []
        for size, own in self.lists.items():
            if own is not (old := earlier.lists.get(size, ())):
                known = set(map(id, old))
                news += [entry for entry in own if id(entry) not in known]
        return news

    @property
    def best(self) -> Entry | None:
        return min((entries[0] for entries in self.lists.values()), default=None)

    def merge(self, entries: Iterable[Entry]) -> None:
        """The one merge, for threads, devices, clusters and checkpoints. Repeats do no harm."""
        arrivals: dict[int, list[Entry]] = {}
        for entry in entries:
            if entry.size in self.sizes:
                arrivals.setdefault(entry.size, []).append(entry)
        for size, new in arrivals.items():
            known = self.lists.get(size, ())
            distinct = {entry.features: entry for entry in (*new, *known)}
            if (merged := tuple(sorted(distinct.values())[: self.top])) != known:
                self.lists[size] = merged

    def offer(self, criterion: Criterion, subsets: Integers, n_bytes: int) -> None:
        """Score padded, ascending subsets on the host, and keep the best."""
        padding = criterion.dataset.n_features
        if len(subsets := self._unlisted(subsets, padding)) > 0:
            self.merge(self._hopeful(subsets, criterion.score(subsets, n_bytes), padding))

    def _hopeful(self, subsets: Integers, scores: Scores, padding: int) -> list[Entry]:
        """The valid subsets that may enter their size's list."""
        sizes = np.count_nonzero(subsets < padding, axis=1)
        order = np.lexsort((-scores.values, sizes))
        sizes, values = sizes[order], scores.values[order]
        ends = np.minimum(
            np.searchsorted(sizes, sizes) + self.top, np.searchsorted(sizes, sizes, "right")
        )
        listed = np.full(padding + 1, -np.inf)
        for size, entry in self._lasts().items():
            listed[size] = entry.score
        floors = np.maximum(values[ends - 1], listed[sizes])
        kept = np.isfinite(values) & (values >= floors - 1e-8 * np.abs(floors))
        chosen = order[kept]
        columns = (subsets[chosen], sizes[kept], values[kept], scores.tiebreaks[chosen])
        return [
            Entry.make(tuple(subset[:size]), score, tiebreak)
            for subset, size, score, tiebreak in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]

    def _lasts(self) -> dict[int, Entry]:
        """Of the full lists."""
        return {size: own[-1] for size, own in self.lists.items() if len(own) == self.top}

    def _unlisted(self, subsets: Integers, padding: int) -> Integers:
        """A walk finds again the leaders that set its thresholds. In a short search they are half
        of all survivors; where one side far outnumbers the other, looking them up would not pay."""
        n_listed = sum(map(len, self.lists.values()))
        if not n_listed / 4 < len(subsets) < 4 * n_listed:
            return subsets
        listed = {entry.features for entry in self.entries()}
        rows = zip(subsets.tolist(), (subsets < padding).sum(axis=1).tolist(), strict=True)
        return subsets[[tuple(row[:size]) not in listed for row, size in rows]]

    def thresholds(self, criterion: Criterion, overall: bool = False) -> Reals:
        """What a kernel must exceed, as in `Criterion.thresholds`.

        With `overall`, only subsets that might beat the best of all sizes are wanted.
        """
        floors = self._lasts()
        if overall and (best := self.best):
            floors = dict.fromkeys(self.sizes, best)
        ranks = np.array([(entry.rank, entry.tiebreak_rank) for entry in floors.values()])
        sizes = np.array(list(floors), dtype=np.int64)
        thresholds = criterion.thresholds(
            Scores(*-ranks.reshape(-1, 2).T), sizes, self.sizes.stop - 1
        )
        wanted = thresholds[:, self.sizes.start : self.sizes.stop]
        np.fmax(wanted, OPEN, out=wanted)
        return thresholds
