"""Chunks for small subsets of many features, which never need all pairs of features at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from ..backends.tile_screen import TileFeatures
from ..utils.combinatorics import unrank
from .space import Space

# Stems are listed on the host, and a kernel numbers its teams in 32 bits.
_MOST_STEMS = 1 << 16


@dataclass(frozen=True)
class Tile:
    """The `fixed` places with an inner place, a later outer place, and a stem of still later ones.

    Stems are ranked in colexicographic order from the last one-column place backwards.
    """

    fixed: tuple[int, ...]
    inner: range
    outer: range
    stem_size: int
    stems: range

    def halves(self) -> list["Tile"]:
        name = next(name for name in ("stems", "outer", "inner") if len(getattr(self, name)) > 1)
        whole = getattr(self, name)
        parts = whole[: len(whole) // 2], whole[len(whole) // 2 :]
        return [replace(self, **{name: part}) for part in parts]

    def features(self, space: Space) -> TileFeatures:
        n_places = len(space.singles)
        stems = (
            n_places - 1 - unrank(np, n_places, self.stem_size, self.stems.start, self.stems.stop)
        )
        lowest = stems[:, -1] if self.stem_size else np.array([n_places])
        return TileFeatures(
            fixed=sorted(space.features(self.fixed)),
            inner=space.free[self.inner.start : self.inner.stop],
            outer=space.free[self.outer.start : self.outer.stop],
            overlap=self.outer.start - self.inner.start,
            stems=space.free[stems],
            outer_limit=np.clip(lowest - self.outer.start, 0, len(self.outer)),
        )


@dataclass(frozen=True)
class Tiling:
    """All choices of `size` one-column places beside the `fixed` ones, in blocks of `side`."""

    fixed: tuple[int, ...]
    n_places: int
    size: int
    side: int

    @property
    def n_subsets(self) -> int:
        return comb(self.n_places, self.size)


def cut_tiles(whole: Tiling, most_work: int, start: int) -> Iterator[tuple[Tile, int]]:
    """Chunks and their counts, in an order that `most_work` does not alter, from subset `start`."""
    places = range(whole.n_places)
    blocks = [places[first : first + whole.side] for first in places[:: whole.side]]
    to_skip = start
    for index, outer in enumerate(blocks):
        for inner in blocks[: index + 1]:
            first = stop = work = 0
            for n_stems, each in _stem_runs(whole, inner, outer):
                skipped = min(n_stems, to_skip // each)
                to_skip -= skipped * each
                first, stop, left = first + skipped, stop + skipped, n_stems - skipped
                while left:
                    taken = min(left, max(1, (most_work - work) // each), _MOST_STEMS)
                    stop, work, left = stop + taken, work + taken * each, left - taken
                    if work + each > most_work or stop - first >= _MOST_STEMS:
                        yield (
                            Tile(whole.fixed, inner, outer, whole.size - 2, range(first, stop)),
                            work,
                        )
                        first, work = stop, 0
            if work:
                yield Tile(whole.fixed, inner, outer, whole.size - 2, range(first, stop)), work


def _stem_runs(whole: Tiling, inner: range, outer: range) -> Iterator[tuple[int, int]]:
    """Runs of consecutive stems that complete the same number of pairs: (stems, pairs)."""
    stem_size = whole.size - 2

    def n_pairs(n_outer: int) -> int:
        return comb(n_outer, 2) if inner == outer else n_outer * len(inner)

    runs = [(comb(whole.n_places - outer.stop, stem_size), n_pairs(len(outer)))]
    for lowest in reversed(outer) if stem_size else ():
        runs.append(
            (comb(whole.n_places - 1 - lowest, stem_size - 1), n_pairs(lowest - outer.start))
        )
    return (run for run in runs if all(run))
