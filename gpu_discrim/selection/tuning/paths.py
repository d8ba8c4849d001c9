"""Good subsets of many sizes under several shrinkages, by forward selection and swaps."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...criteria.criterion import Criterion
from ...criteria.elimination import Elimination
from ...data.target import Target
from ...kernels.recurrences import invert
from ...scheduling.space import Space
from ...utils.arrays import Integers, Mask, Reals

# Swaps draw on the paths' features and on the runners-up of their first steps.
_N_RUNNERS_UP, _N_STEPS_WITH_RUNNERS_UP, _MOST_FOR_ALL_SWAPS = 4, 8, 64
# Larger subsets go without swaps once a round would fill this many cells.
_MOST_ROUNDS, _MOST_SWAP_CELLS = 3, 300_000
_BATCH_CELLS = 60_000


class Subsets(NamedTuple):
    """One for each size and shrinkage, with the sizes ascending."""

    columns: Integers
    """(subsets, places), ascending and padded. One that is not valid is empty."""
    shrinkages: Reals
    widths: Integers

    def only(self, chosen: Integers) -> "Subsets":
        return Subsets(self.columns[chosen], self.shrinkages[chosen], self.widths[chosen])

    def batches(self, cells_for_a_column: int) -> Iterator[tuple[slice, Integers]]:
        """Runs of subsets and their columns. Long runs save calls, and short ones padding."""
        start, widths = 0, np.maximum(self.widths, 1)
        while start < len(widths):
            widest = np.maximum.accumulate(widths[start:])
            cells = widest * np.arange(1, len(widest) + 1) * cells_for_a_column
            count = max(1, int(np.count_nonzero(cells <= _BATCH_CELLS)))
            own = slice(start, start + count)
            yield own, self.columns[own, : widest[count - 1]]
            start += count


class _Paths(Elimination):
    def with_blocks(self, blocks: Integers) -> Reals:
        """(batch, blocks): the quality with each of the (blocks, places) padded columns added."""
        recurrence, statistic = self.recurrence, self.statistic
        pair = tuple(
            self.kept[:, None, None, None] * np.array(own)
            for own in zip(*(statistic.pairs(block, block) for block in blocks), strict=True)
        )
        links = tuple(np.moveaxis(link[:, :, blocks], 1, 2) for link in self.links)
        pair = recurrence.pair(pair, tuple(link.mT for link in links), links, np.matmul)
        node = tuple(value[:, :, None] for value in self.node)
        features = tuple(value[:, blocks] for value in self.features)
        for place in range(blocks.shape[1]):
            own = tuple(value[:, :, place, None] for value in features)
            node, pivot = recurrence.pivot(self._ops, node, own, invert(self._ops, own[0]))
            features, link = recurrence.feature(
                pivot, features, tuple(v[:, :, place] for v in pair)
            )
            pair = recurrence.pair(
                pair, tuple(v[..., None] for v in link), tuple(v[:, :, None] for v in link)
            )
        return np.asarray(statistic.node_quality(node)[:, :, 0])


def find_subsets(
    criterion: Criterion,
    space: Space,
    sizes: Integers,
    shrinkages: Reals,
    check_in: Callable[[], None],
    swaps: bool = True,
) -> Subsets:
    """`criterion` is unshrunk. A size that the features cannot fill gets them all."""
    with np.errstate(all="ignore"):
        subsets, is_promising = _select_forward(criterion, space, sizes, shrinkages, check_in)
        if swaps:
            _swap(criterion, space, subsets, is_promising)
    return subsets


def _select_forward(
    criterion: Criterion,
    space: Space,
    sizes: Integers,
    shrinkages: Reals,
    check_in: Callable[[], None],
) -> tuple[Subsets, Mask]:
    """Also marks the columns that are worth a swap."""
    blocks, batch = criterion.dataset.blocks, np.arange(len(shrinkages))
    included, features = blocks.columns(space.included), np.append(space.singles, space.blocks)
    choices = blocks.columns_of(features[:, None])
    n_steps = min(int(sizes[-1]) - len(space.included), len(features))
    n_extra = min(n_steps * (choices.shape[1] - 1), len(batch) * blocks.n_extra)
    state = _Paths(
        criterion.statistic, len(batch), len(included) + n_steps + n_extra, kept=1 - shrinkages
    )
    taken = [np.tile(included, (len(batch), 1))]
    state.take(taken[0])
    are_valid = [~np.isnan(criterion.statistic.node_quality(state.node)[:, 0])]
    is_open, widths = np.ones((len(batch), len(features)), bool), blocks.widths[features]
    is_promising = np.full(blocks.n_columns + 1, blocks.n_columns <= _MOST_FOR_ALL_SWAPS)
    for step in range(n_steps):
        check_in()
        merits = state.additions()[:, choices[: len(space.singles), 0]]
        if len(space.blocks):
            merits = np.hstack([merits, state.with_blocks(choices[len(space.singles) :])])
            if isinstance(criterion.statistic.outcome, Target):
                merits *= 1 - shrinkages[:, None]  # its contrasts are shrunk too
            values = criterion.statistic.from_quality(merits)
            merits = criterion.penalty.apply(values, np.ones_like(widths), widths)
        merits = np.where(is_open & ~np.isnan(merits), merits, -np.inf)
        leaders = merits.argmax(axis=1)
        if step < _N_STEPS_WITH_RUNNERS_UP and blocks.n_columns > _MOST_FOR_ALL_SWAPS:
            count = min(_N_RUNNERS_UP + 1, len(features))
            is_promising[choices[np.argpartition(-merits, count - 1)[:, :count], 0]] = True
        are_valid.append(merits[batch, leaders] > -np.inf)
        is_open[batch, leaders] = False
        taken.append(choices[leaders, : widths[leaders].max()])
        state.take(taken[-1])
    steps = np.minimum(sizes - len(space.included), n_steps)
    ends = np.cumsum([own.shape[1] for own in taken])[steps]
    path = np.hstack([*taken, np.full((len(batch), 1), blocks.n_columns)])
    is_valid = np.logical_and.accumulate(are_valid)[steps]
    is_held = (np.arange(path.shape[1]) < ends[:, None, None]) & is_valid[:, :, None]
    columns = np.sort(np.where(is_held, path, blocks.n_columns)).reshape(-1, path.shape[1])
    is_promising[path] = True
    n_held = np.count_nonzero(columns < blocks.n_columns, axis=1)
    return Subsets(columns, np.tile(shrinkages, len(sizes)), n_held), is_promising


def _swap(criterion: Criterion, space: Space, subsets: Subsets, is_promising: Mask) -> None:
    """In place: each subset takes its best swap of single columns, a few times over."""
    statistic, pool = criterion.statistic, np.flatnonzero(is_promising)
    is_free = np.isin(pool, criterion.dataset.blocks.first_columns(space.singles))
    cells = len(pool) * statistic.recurrence.node_width
    is_affordable = np.cumsum(subsets.widths) * cells <= _MOST_SWAP_CELLS
    moving = np.flatnonzero(is_affordable & (subsets.widths > 1) & (subsets.widths < len(pool) - 1))
    for _ in range(_MOST_ROUNDS):
        moved = [moving[:0]]
        for own, columns in subsets.only(moving).batches(cells):
            members, places = moving[own], np.searchsorted(pool, columns)
            kept = 1 - subsets.shrinkages[members]
            state = Elimination(statistic, len(places), places.shape[1], pool, True, kept)
            state.take(places)
            can_add = np.tile(is_free, (len(places), 1))
            np.put_along_axis(can_add, places, False, axis=1)
            swapped = state.neighbours().swapped
            is_allowed = is_free[places][:, :, None] & can_add[:, None, :] & ~np.isnan(swapped)
            swapped = np.where(is_allowed, swapped, -np.inf).reshape(len(places), -1)
            present = statistic.node_quality(state.node)[:, 0]
            gains = swapped.max(axis=1) > present * (1 + 1e-9)
            dropped, added = np.divmod(swapped.argmax(axis=1)[gains], len(pool))
            subsets.columns[members[gains], dropped] = pool[added]
            moved.append(members[gains])
        moving = np.concatenate(moved)
    subsets.columns.sort(axis=1)
