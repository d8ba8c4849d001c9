"""Choose the screen, the precision and the size of launch for each piece of a chunk."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Protocol

import numpy as np

from ..backends.base import Backend, Survivors
from ..backends.block_screen import BlockScreen
from ..backends.refit_screen import RefitScreen
from ..backends.single_screen import Patience, SingleScreen
from ..backends.subtree_screen import Roots, SubtreeScreen
from ..backends.tile_screen import screen_tile, walks_in_single
from ..criteria.criterion import Criterion
from ..utils.arrays import Array, Integers, Mask, Reals
from ..utils.combinatorics import n_subsets, unrank
from . import costs
from .lanes import Group, Lanes, build_lanes, plan_groups
from .space import Space
from .stages import walks_blocks
from .subtrees import Subtree
from .tiles import Tile

Chunk = Subtree | Tile | Roots
# Below this, an out-of-memory error is not for the search to cure.
_LEAST_MEMORY = 1 << 20
# A launch that is long enough may return this many times the usual number of survivors.
_MOST_ROOM = 4


class Sink(Protocol):
    """Decides which subsets are wanted, and takes them."""

    appetite: int
    """How many times the backend's usual number of survivors a launch may return."""

    def thresholds(self) -> Reals:
        """What a kernel must exceed, as in `Criterion.thresholds`. Not to be written to."""

    def take(self, subsets: Integers, final: bool) -> None:
        """Without `final`, these will come again."""

    def settle(self, is_finished: bool) -> None:
        """Ends a piece of work. Unless it is finished, all that it gave will come again."""


class Screener:
    def __init__(
        self, criterion: Criterion, space: Space, backend: Backend, check_in: Callable[[], None]
    ) -> None:
        self.criterion, self.space, self.backend = criterion, space, backend
        self.check_in = check_in
        self._patience = Patience()
        self._lanes: Callable[[int, tuple[Group, ...]], Lanes] = lru_cache(maxsize=2)(
            lambda n_places, groups: build_lanes(backend.xp, n_places, groups)
        )

    @cached_property
    def _on_device(self) -> Criterion:
        return self.criterion.on(self.backend.xp)

    @cached_property
    def _subtree_screen(self) -> SubtreeScreen:
        kind = RefitScreen if self.criterion.statistic.recurrence.walks_refits else SubtreeScreen
        return kind(self._on_device.statistic, self.backend, self.space.constraints)

    @cached_property
    def _block_screen(self) -> BlockScreen:
        return BlockScreen(self._on_device.statistic, self.backend, self.space.constraints)

    @cached_property
    def _single_screen(self) -> SingleScreen | None:
        if (conditioning := self.criterion.conditioning) is None:
            return None
        statistic, constraints = self._on_device.statistic, self.space.constraints
        return SingleScreen(statistic, self.backend, constraints, conditioning, self._patience)

    def screen(self, chunk: Chunk, sink: Sink) -> None:
        """Pass to `sink` every subset of `chunk` that might beat its thresholds."""
        pending: list[Chunk] = self._by_walk(chunk) if isinstance(chunk, Roots) else [chunk]
        self.backend.capacity = type(self.backend).capacity * sink.appetite
        with self.backend.active():
            while pending:
                self.check_in()
                piece = pending.pop()
                is_finished = False
                try:
                    if not (is_finished := self._screen_piece(piece, sink)):
                        pending += _halves(piece)
                except MemoryError:
                    if self.backend.memory < _LEAST_MEMORY:
                        raise
                    self.backend.shrink()
                    pending.append(piece)
                sink.settle(is_finished)

    def _by_walk(self, roots: Roots) -> list[Chunk]:
        """Those with a free block apart from the others."""
        if not (has_blocks := self._has_blocks(roots)).any():
            return [roots]
        return [Roots(*(a[own] for a in roots)) for own in (~has_blocks, has_blocks) if own.any()]

    def _has_blocks(self, roots: Roots) -> Mask:
        blocks = self.criterion.dataset.blocks
        if not blocks.n_extra:
            return np.zeros(len(roots.depth), dtype=bool)
        return np.asarray(np.append(blocks.widths > 1, False)[roots.free].any(axis=1))

    def _screen_piece(self, piece: Chunk, sink: Sink) -> bool:
        """Whether the piece was finished. If not, its halves must be."""
        if not isinstance(piece, Roots):
            n_more = piece.fewest if isinstance(piece, Subtree) else piece.stem_size + 2
            if not self.space.admits(piece.fixed, n_more):
                return True
        if isinstance(piece, Subtree) and piece.batched:
            self._solve_all(piece, sink)
            return True
        thresholds = sink.thresholds()
        if isinstance(piece, Tile):
            found: Survivors | None = self._screen_tile(piece, thresholds)
        elif isinstance(piece, Roots):
            found = self._screen_leaves(piece, thresholds)
        else:
            found = self._screen_subtree(piece, thresholds, sink)
        if found is None:
            return False
        subsets, complete = found
        sink.take(self.space.allowed(subsets), final=complete)
        return complete

    def _is_too_long(self, nanoseconds: float) -> bool:
        """For one launch in float64, which the plan may not have foreseen."""
        return nanoseconds > self.backend.longest_double_nanoseconds

    def _block_nanoseconds(self, free: Integers, n_free: int, depth: int) -> float:
        """Roughly, for one subset of these padded lists."""
        dataset = self.criterion.dataset
        width = np.median(dataset.blocks.widths[free[free < dataset.n_features]])
        return float(costs.block_walk_nanoseconds(self.criterion.statistic, width, n_free, depth))

    def _screen_tile(self, piece: Tile, thresholds: Reals) -> Survivors | None:
        tile, statistic = piece.features(self.space), self._on_device.statistic
        n_extra = len(self.criterion.dataset.blocks.columns(tile.fixed)) - len(tile.fixed)
        size = piece.stem_size + 2
        threshold = float(thresholds[n_extra, len(tile.fixed) + size])
        most_subsets = len(tile.inner) * int(tile.outer_limit.sum())
        work = most_subsets * costs.tile_nanoseconds(statistic, size)
        if self._is_too_long(work) and not walks_in_single(statistic, tile, threshold):
            return None
        return screen_tile(statistic, self.backend, self.space.constraints, tile, threshold)

    def _screen_subtree(self, piece: Subtree, thresholds: Reals, sink: Sink) -> Survivors | None:
        """None if it is too large for one launch."""
        fixed, free = self.space.features(piece.fixed), self.space.free[: piece.n_free]
        thresholds = thresholds.copy()
        thresholds[:, : max(0, len(fixed) + piece.fewest)] = np.nan
        thresholds[:, len(fixed) + piece.most + 1 :] = np.nan
        if walks_blocks(self.criterion, self.space, piece):
            each = self._block_nanoseconds(free, piece.n_free, piece.most)
            if self._is_too_long(piece.work * each):
                return None
            screen = self._block_screen
            roots = self._roots(piece, fixed, screen.narrowest_first(free), screen, len(free))
            return roots and screen.survivors(roots, thresholds)
        work = piece.work * costs.walk_nanoseconds(self.criterion.statistic)
        singles = free[: len(self.space.singles)]
        single, statistic = self._single_for(work), self.criterion.statistic
        if single and costs.second_looks_outweigh(statistic, single.conditioning.share_left):
            single = None
        if single:
            singles = single.best_first(singles)
            free = np.concatenate([singles, free[len(singles) :]])
        roots = self._roots(piece, fixed, free, single or self._subtree_screen, len(singles))
        width = len(fixed) + min(piece.most, (piece.n_free + 1) // 2)
        with self._room_for(width, work):
            return roots and self._screen_roots(
                roots, thresholds, single, singles[None, :], work, sink
            )

    @contextmanager
    def _room_for(self, width: int, nanoseconds: float) -> Iterator[None]:
        """A few survivors too many should not cost a long launch its work."""
        usual = self.backend.capacity
        nanoseconds = min(nanoseconds, 1e9 * self.backend.chunk_seconds)
        worth = costs.survivors_worth_keeping(self.criterion.statistic, width, nanoseconds)
        self.backend.capacity = max(usual, min(worth, _MOST_ROOM * type(self.backend).capacity))
        try:
            yield
        finally:
            self.backend.capacity = usual

    def _screen_leaves(self, leaves: Roots, thresholds: Reals) -> Survivors | None:
        statistic, dataset = self.criterion.statistic, self.criterion.dataset
        count = leaves.n_subsets(dataset.n_features)
        if self._has_blocks(leaves).any():
            each = self._block_nanoseconds(leaves.free, leaves.free.shape[1], leaves.depth.max())
            if self._is_too_long(count * each):
                return None
            leaves = leaves._replace(free=self._block_screen.narrowest_first(leaves.free))
            return self._block_screen.survivors(leaves, thresholds)
        work = count * costs.walk_nanoseconds(statistic)
        is_deep = count >= costs.FEWEST_SINGLE_ROOT_SUBSETS * len(leaves.depth)
        if single := self._single_for(work if is_deep else 0.0):
            leaves = leaves._replace(free=single.best_first(leaves.free))
        return self._screen_roots(leaves, thresholds, single, leaves.free, work)

    def _single_for(self, nanoseconds: float) -> SingleScreen | None:
        is_long = nanoseconds >= costs.SHORTEST_SINGLE_NANOSECONDS
        return self._single_screen if is_long and self.backend.screens_in_single else None

    def _screen_roots(
        self,
        roots: Roots,
        thresholds: Reals,
        single: SingleScreen | None,
        free: Integers,
        nanoseconds: float,
        sink: Sink | None = None,
    ) -> Survivors | None:
        """Unless `sink` raises its thresholds, the precision alters neither the survivors nor
        whether they fit."""
        double = self._subtree_screen
        if roots.depth.shape[0] == 0:  # the constraints have ruled them all out
            return double.survivors(roots, thresholds)
        if single:
            left = self._narrow_down(single, roots, free, thresholds, nanoseconds)
            n_left = left.n_subsets(self.criterion.dataset.n_features) if left else 0
            if self._is_too_long(n_left * costs.walk_nanoseconds(self.criterion.statistic)):
                return None
            while left:
                if (found := double.survivors(left, thresholds)).complete:
                    return found
                if sink is None:
                    break
                # Under higher thresholds the rest may fit, without another walk.
                sink.take(self.space.allowed(found.rows), final=False)
                if not (sink.thresholds() > thresholds).any():
                    break
                thresholds = np.maximum(thresholds, sink.thresholds())
        return None if self._is_too_long(nanoseconds) else double.survivors(roots, thresholds)

    def _narrow_down(
        self,
        single: SingleScreen,
        roots: Roots,
        free: Integers,
        thresholds: Reals,
        nanoseconds: float,
    ) -> Roots | None:
        """The first failure is tried again at once, as it shortens the twigs."""
        capacity = int(nanoseconds / costs.SECOND_LOOK_NANOSECONDS)
        for _ in range(1 if self._patience.has_failed else 2):
            if self._patience.allows():
                left = single.narrow_down(roots, free, thresholds, capacity)
                self._patience.record(left is not None)
                if left is not None:
                    return left
        return None

    def _with_fixed(self, fixed: list[int], free: Integers, places: Array) -> Array:
        """Rows of features: `fixed`, then `free` at `places`, where its length is padding."""
        xp = self.backend.xp
        features = np.append(free, self.criterion.dataset.n_features)
        shared = xp.broadcast_to(xp.asarray(fixed, dtype=xp.int64), (places.shape[0], len(fixed)))
        return xp.concat([shared, xp.asarray(features)[places]], axis=1)

    def _roots(
        self, chunk: Subtree, fixed: list[int], free: Integers, screen: SubtreeScreen, n_walked: int
    ) -> Roots | None:
        """Only the first `n_walked` of `free` may be left to the walk."""
        xp, n_places = self.backend.xp, chunk.n_free
        n_fixed = len(fixed) + min(chunk.most, n_places)
        most_free = screen.most_free(n_walked, n_fixed, chunk.most)
        share = n_subsets(n_places, 0, chunk.most) // screen.roots_wanted
        fewest, share = max(chunk.fewest, 0), min(share, screen.most_under_a_root)
        groups = plan_groups(n_places, fewest, chunk.most, most_free, share, len(fixed))
        n_roots = sum(group.n_roots for group in groups)
        if n_roots > 1 and 96 * n_roots * (n_fixed + most_free) > self.backend.memory:
            return None
        lanes = self._lanes(n_places, groups)
        places = xp.arange(max(group.n_free for group in groups))
        own = self._with_fixed([], free, xp.where(places < lanes.n_free[:, None], places, n_places))
        roots = Roots(self._with_fixed(fixed, free, lanes.fixed), own, lanes.depth)
        if not self.space.constraints.binds:
            return roots
        kept = xp.asarray(np.flatnonzero(self._allows(roots.fixed)))
        return Roots(*(xp.take(array, kept, axis=0) for array in roots))

    def _allows(self, subsets: Array) -> Mask:
        return self.space.constraints.allows(self.backend.download(subsets))

    def _solve_all(self, chunk: Subtree, sink: Sink) -> None:
        """Unrank, solve and reduce on the device; only survivors come back."""
        xp, criterion, n_bytes = self.backend.xp, self._on_device, self.backend.batch_bytes
        fixed, mean_width = self.space.features(chunk.fixed), criterion.dataset.blocks.widths.mean()
        free = self.space.free[: chunk.n_free]
        for added in range(max(chunk.fewest, 0), min(chunk.most, chunk.n_free) + 1):
            size, count = len(fixed) + added, math.comb(chunk.n_free, added)
            step = criterion.batch_length(round(size * mean_width), n_bytes)
            for start in range(0, count, step):
                self.check_in()
                places = unrank(xp, chunk.n_free, added, start, min(count, start + step))
                subsets = xp.sort(self._with_fixed(fixed, free, places), axis=1)
                if self.space.constraints.binds:
                    if not (is_allowed := self._allows(subsets)).any():
                        continue
                    subsets = xp.take(subsets, xp.asarray(np.flatnonzero(is_allowed)), axis=0)
                scores = criterion.score(subsets, n_bytes)
                quality = criterion.quality(scores, xp.asarray([size]))
                quality = xp.where(xp.isfinite(scores.values), quality, -xp.inf)
                self._pass_on(subsets, quality, size, sink)

    def _pass_on(self, subsets: Array, quality: Array, size: int, sink: Sink) -> None:
        """Best first, so that a few confirmations raise the threshold above the rest."""
        xp = self.backend.xp
        while (hopeful := xp.nonzero(quality > float(sink.thresholds()[0, size]))[0]).shape[0]:
            ranked = hopeful[xp.argsort(-quality[hopeful])]
            n_taken = min(self.backend.capacity, ranked.shape[0])
            sink.take(self.backend.download(xp.take(subsets, ranked[:n_taken], axis=0)), final=True)
            if n_taken == ranked.shape[0]:
                return
            subsets, quality = xp.take(subsets, ranked[n_taken:], axis=0), quality[ranked[n_taken:]]


def _halves(chunk: Chunk) -> list[Chunk]:
    if not isinstance(chunk, Roots):
        return [*chunk.halves()]
    count = len(chunk.depth)
    if count > 1:
        return [chunk.part(0, count // 2), chunk.part(count // 2, count)]
    # A root lists its free features with the padding last, so the first is a real one.
    first, rest = chunk.free[:, :1], chunk.free[:, 1:]
    halves: list[Chunk] = [Roots(chunk.fixed, rest, chunk.depth)]
    if chunk.depth[0] > 0:
        halves.append(Roots(np.hstack([first, chunk.fixed]), rest, chunk.depth - 1))
    return halves
