"""An exhaustive search as stages, each of which proves some sizes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ..criteria.conditioning import tiles_in_single
from ..criteria.criterion import Criterion
from ..utils.combinatorics import n_subsets
from . import costs
from .hardware import Hardware
from .space import Space
from .subtrees import Subtree, cut_subtrees
from .tiles import Tile, Tiling, cut_tiles

# Tiles pay off on many features.
_FEWEST_TILED_FEATURES = 128
# Each choice among the many-column features is tiled on its own.
_MOST_TILINGS = 4096
_LARGEST_SIDE, _SMALLEST_SIDE = 1024, 32


@dataclass(frozen=True)
class Stage:
    sizes: range
    parts: tuple[Subtree | Tiling, ...]
    side: int
    """Of its tiles. The order of subsets depends on this and on nothing else about the hardware."""

    @property
    def n_subsets(self) -> int:
        return sum(part.n_subsets for part in self.parts)

    def with_side(self, side: int) -> "Stage":
        parts = (replace(p, side=side) if isinstance(p, Tiling) else p for p in self.parts)
        return Stage(self.sizes, tuple(parts), side)


def plan_stages(
    criterion: Criterion, space: Space, sizes: range, memory: int, batched: bool = False
) -> list[Stage]:
    fewest, most = space.added(sizes)
    batched = batched or not criterion.statistic.can_walk
    side = _tile_side(criterion, memory)
    if (
        not batched
        and len(space.singles) >= _FEWEST_TILED_FEATURES * max(1, most - 3)
        and most <= criterion.statistic.recurrence.longest_stem + 2
        and n_subsets(len(space.blocks), 0, most) <= _MOST_TILINGS
    ):
        return [Stage(range(s, s + 1), tuple(_tilings(space, s, side)), side) for s in sizes]
    # The lockstep walk holds all pairs of columns, and indexes the data with 32 bits.
    n_matrices = criterion.statistic.recurrence.n_matrices
    fits = (
        n_matrices * criterion.dataset.n_columns**2 <= 2048**2
        and criterion.dataset.values.size < 2**30
    )
    return [Stage(sizes, (Subtree((), len(space.free), fewest, most, batched or not fits),), side)]


def _tile_side(criterion: Criterion, memory: int) -> int:
    by_pairs = math.isqrt(memory // (48 * criterion.statistic.recurrence.pair_width))
    side = min(_LARGEST_SIDE, by_pairs, memory // (64 * criterion.dataset.n_rows))
    return max(_SMALLEST_SIDE, side - side % _SMALLEST_SIDE)


def _tilings(space: Space, size: int, side: int) -> Iterator[Subtree | Tiling]:
    added = size - len(space.included)
    for n_blocks in range(added + 1):
        for blocks in combinations(range(len(space.singles), len(space.free)), n_blocks):
            rest = added - n_blocks
            if rest >= 2:
                yield Tiling(blocks, len(space.singles), rest, side)
            else:
                yield Subtree(blocks, len(space.singles), rest, rest, batched=True)


def runs_in_single(criterion: Criterion, space: Space, part: Subtree | Tiling) -> bool:
    if isinstance(part, Tiling):
        return tiles_in_single(criterion.statistic, part.size)
    return not (part.batched or walks_blocks(criterion, space, part)) and criterion.suits_single


def _unit_nanoseconds(
    criterion: Criterion, space: Space, part: Subtree | Tiling, slowness: float
) -> float:
    factor = 1.0 if slowness == 1 or runs_in_single(criterion, space, part) else slowness
    return factor * _core_nanoseconds(criterion, space, part)


def _core_nanoseconds(criterion: Criterion, space: Space, part: Subtree | Tiling) -> float:
    if isinstance(part, Tiling):
        return costs.tile_nanoseconds(criterion.statistic, part.size)
    return min(_by_roots(criterion, space, part), _by_blocks(criterion, space, part))


def walks_blocks(criterion: Criterion, space: Space, part: Subtree) -> bool:
    """Rather than give each choice among the features of several columns a root of its own."""
    by_blocks = _by_blocks(criterion, space, part)
    return by_blocks < math.inf and by_blocks < _by_roots(criterion, space, part)


def _by_blocks(criterion: Criterion, space: Space, part: Subtree) -> float:
    if part.batched or part.n_free <= len(space.singles) or part.most < 1:
        return math.inf
    widths = np.sort(criterion.dataset.blocks.widths[space.free[: part.n_free]])
    # How often each place is a subset's first, which is the one that its node eliminates.
    shares = (1 - min(0.5, part.most / part.n_free)) ** np.arange(part.n_free)
    width = np.average(widths**3, weights=shares) ** (1 / 3)
    return float(costs.block_walk_nanoseconds(criterion.statistic, width, part.n_free, part.most))


def _by_roots(criterion: Criterion, space: Space, part: Subtree) -> float:
    statistic, n_singles = criterion.statistic, min(part.n_free, len(space.singles))
    widths = criterion.dataset.blocks.widths
    # Of the subsets that are the most numerous.
    n_added = max(part.fewest, min(part.most, part.n_free / 2))
    n_blocks = n_added * (1 - n_singles / max(1, part.n_free))
    n_fixed = widths[space.features(part.fixed)].sum()
    n_fixed += n_blocks * widths[space.blocks].mean() if n_blocks else 0
    if part.batched:
        return float(costs.solve_nanoseconds(statistic, n_fixed + n_added - n_blocks))
    n_roots = n_subsets(part.n_free - n_singles, 0, part.most) - 1
    # A choice that leaves no room for single columns carries none of them.
    n_full = math.comb(part.n_free - n_singles, max(0, part.most)) * (n_roots > 0)
    building = sum(
        count / max(1, part.work) * costs.root_nanoseconds(statistic, n_fixed, n_free)
        for count, n_free in ((n_full, 0), (n_roots - n_full, n_singles))
        if count
    )
    return costs.subtree_nanoseconds(statistic, part.n_free, part.most) + building


def _work(part: Subtree | Tiling) -> int:
    return part.work if isinstance(part, Subtree) else part.n_subsets


def core_seconds(
    criterion: Criterion, space: Space, stages: list[Stage], slowness: float = 1.0
) -> float:
    """The counted work of these stages, as the time that one CPU core would take. Work in float64
    counts `slowness` times."""
    parts = [part for stage in stages for part in stage.parts]
    return costs.PART_SECONDS * (len(parts) - len(stages)) + sum(
        min(_work(p), 10**300) * 1e-9 * _unit_nanoseconds(criterion, space, p, slowness)
        for p in parts
    )


def most_work(
    criterion: Criterion, space: Space, hardware: Hardware, part: Subtree | Tiling
) -> int:
    """The subsets in a chunk: fewer in a short search, so that every worker gets some."""
    unit = _unit_nanoseconds(criterion, space, part, hardware.slowness)
    usual = int(hardware.chunk_nanoseconds / unit)
    if hardware.n_workers > 1:
        usual = min(usual, max(usual // 8, _work(part) // (8 * hardware.n_workers)))
    # A subtree of single features could only be cut one subset at a time.
    return max(usual, min(part.n_free, len(space.singles)) + 1 if isinstance(part, Subtree) else 1)


def cut_stage(
    criterion: Criterion, space: Space, hardware: Hardware, stage: Stage, start: int
) -> Iterator[tuple[Subtree | Tile, int]]:
    """Chunks and their counts, from subset number `start` on."""
    for part in stage.parts:
        if start < part.n_subsets:
            limit = most_work(criterion, space, hardware, part)
            if isinstance(part, Tiling):
                yield from cut_tiles(part, limit, start)
            else:
                yield from cut_subtrees(part, limit, start, space.admits)
        start = max(0, start - part.n_subsets)
