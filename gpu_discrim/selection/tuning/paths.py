"""Good subsets of many sizes under several shrinkages, by forward selection and swaps."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...backends.base import Backend
from ...criteria.criterion import Criterion
from ...criteria.elimination import Elimination
from ...data.target import Target
from ...scheduling.space import Space
from ...utils.arrays import Integers, Mask, Reals, padded
from .offloading import HOST_BATCH_CELLS, Offloader
from .work import forward_work

# Swaps draw on the paths' features and on the runners-up of their first steps.
_N_RUNNERS_UP, _N_STEPS_WITH_RUNNERS_UP, _MOST_FOR_ALL_SWAPS = 4, 8, 64
# Larger subsets go without swaps once a round would fill this many cells.
_MOST_ROUNDS, _MOST_SWAP_CELLS = 3, 300_000
# So that no machine's last digits break a tie. Beside a dominant feature, the others may differ in
# the ninth digit of R².
_are_tied = partial(np.isclose, rtol=1e-12, atol=0.0)


class Subsets(NamedTuple):
    """One for each size and shrinkage, with the sizes ascending."""

    columns: Integers
    """(subsets, places), ascending and padded. One that is not valid is empty."""
    shrinkages: Reals
    widths: Integers

    def only(self, chosen: Integers) -> "Subsets":
        return Subsets(self.columns[chosen], self.shrinkages[chosen], self.widths[chosen])

    def replaced(self, where: Mask, other: "Subsets", padding: int) -> "Subsets":
        width = max(self.columns.shape[1], other.columns.shape[1])
        own, others = (
            np.pad(part, ((0, 0), (0, width - part.shape[1])), constant_values=padding)
            for part in (self.columns, other.columns)
        )
        widths = np.where(where, other.widths, self.widths)
        return Subsets(np.where(where[:, None], others, own), self.shrinkages, widths)

    def batches(self, cells_for_a_column: int, most_cells: int) -> Iterator[tuple[Integers, Reals]]:
        """The columns and shrinkages of runs of subsets. Long runs save calls, and short ones
        padding."""
        start, widths = 0, np.maximum(self.widths, 1)
        while start < len(widths):
            widest = np.maximum.accumulate(widths[start:])
            cells = widest * np.arange(1, len(widest) + 1) * cells_for_a_column
            count = max(1, int(np.count_nonzero(cells <= most_cells)))
            own = slice(start, start + count)
            yield self.columns[own, : widest[count - 1]], self.shrinkages[own]
            start += count


def find_subsets(
    criterion: Criterion,
    space: Space,
    sizes: Integers,
    shrinkages: Reals,
    offloader: Offloader,
    check_in: Callable[[], None] = lambda: None,
    swaps: bool = True,
    start: Sequence[str] = (),
) -> Subsets:
    """`criterion` is unshrunk. A size that the allowed features cannot fill gets fewer.

    A further pass goes by gain for the price if there is a budget, and another begins with the
    features named in `start`. Each size takes the best of them.
    """
    select = partial(_select_forward, criterion, space, sizes, shrinkages, check_in)
    work = forward_work(criterion.statistic, len(shrinkages), int(sizes[-1]))
    passes = [partial(select, True, ())] * space.constraints.is_priced
    passes += [partial(select, False, start)] * bool(start)
    with np.errstate(all="ignore"):
        subsets, qualities, is_promising = offloader.run(partial(select, False, ()), *work)
        for job in passes:
            others, reached, are_promising = offloader.run(job, *work)
            is_better = (reached > qualities) & ~_are_tied(reached, qualities)
            subsets = subsets.replaced(is_better, others, len(is_promising) - 1)
            qualities, is_promising = np.maximum(qualities, reached), is_promising | are_promising
        if swaps:
            _swap(criterion, space, subsets, is_promising)
    return subsets


def best_forward_score(
    criterion: Criterion, space: Space, sizes: Integers, offloader: Offloader
) -> float:
    """Among the subsets that `find_subsets` gives without shrinkage."""
    columns, _, widths = find_subsets(criterion, space, sizes, np.zeros(1), offloader)
    blocks = criterion.dataset.blocks
    found = [
        blocks.owners(own[:width]) for own, width in zip(columns, widths, strict=True) if width
    ]
    if not found:
        return -np.inf
    return float(criterion.score(padded(found, blocks.n_features)).values.max())


def _select_forward(
    criterion: Criterion,
    space: Space,
    sizes: Integers,
    shrinkages: Reals,
    check_in: Callable[[], None],
    is_thrifty: bool,
    start: Sequence[str],
    backend: Backend,
) -> tuple[Subsets, Reals, Mask]:
    """Also gives their qualities, and marks the columns that are worth a swap."""
    constraints = space.constraints
    blocks, batch = criterion.dataset.blocks, np.arange(len(shrinkages))
    included, features = blocks.columns(space.included), np.append(space.singles, space.blocks)
    choices = blocks.columns_of(features[:, None])
    n_steps = min(int(sizes[-1]) - len(space.included), len(features))
    n_extra = min(n_steps * (choices.shape[1] - 1), len(batch) * blocks.n_extra)
    xp, download, statistic = backend.xp, backend.download, criterion.statistic.on(backend.xp)
    n_taken = len(included) + n_steps + n_extra
    state = Elimination(statistic, len(batch), n_taken, kept=xp.asarray(1 - shrinkages))
    taken: list[Integers] = []
    qualities: list[Reals] = []

    def take(columns: Integers) -> None:
        state.take(xp.asarray(columns))
        taken.append(columns)
        qualities.append(download(statistic.node_quality(state.node))[:, 0])

    take(np.tile(included, (len(batch), 1)))
    are_valid = [~np.isnan(qualities[0])]
    is_open, widths = np.ones((len(batch), len(features)), bool), blocks.widths[features]
    is_promising = np.full(blocks.n_columns + 1, blocks.n_columns <= _MOST_FOR_ALL_SWAPS)
    names = criterion.dataset.names
    is_start = np.isin(features, names.find(own for own in start if own in names))
    for step in range(n_steps):
        check_in()
        merits = gains = download(state.additions())[:, choices[: len(space.singles), 0]]
        if len(space.blocks):
            of_blocks = download(state.with_blocks(choices[len(space.singles) :]))
            merits = gains = np.hstack([merits, of_blocks])
            if isinstance(criterion.statistic.outcome, Target):
                merits = merits * (1 - shrinkages[:, None])  # its contrasts are shrunk too
            values = criterion.statistic.from_quality(merits)
            merits = criterion.penalty.apply(values, np.ones_like(widths), widths)
        if is_thrifty:
            merits = constraints.for_the_price(gains - qualities[-1][:, None], features)
        if constraints.binds:
            is_open &= constraints.additions(blocks.heads[np.hstack(taken)], features)
        is_full = np.asarray(~is_open.any(axis=1))
        can_enter = is_open & is_start if step < len(start) else is_open
        merits = np.where(can_enter & ~np.isnan(merits), merits, -np.inf)
        best = merits.max(axis=1, keepdims=True)
        # Rounded, for the ties among runners-up.
        lags = np.where(_are_tied(merits, best), 0.0, best - merits).astype(np.float32)
        leaders = lags.argmin(axis=1)
        if step < _N_STEPS_WITH_RUNNERS_UP and blocks.n_columns > _MOST_FOR_ALL_SWAPS:
            count = min(_N_RUNNERS_UP + 1, len(features))
            is_promising[choices[np.argpartition(lags, count - 1)[:, :count], 0]] = True
        are_valid.append(is_full | (merits[batch, leaders] > -np.inf))
        is_open[batch, leaders] = False
        chosen = choices[leaders, : widths[leaders].max()]
        take(np.where(is_full[:, None], blocks.n_columns, chosen))
    steps = np.minimum(sizes - len(space.included), n_steps)
    ends = np.cumsum([own.shape[1] for own in taken])[steps]
    path = np.hstack([*taken, np.full((len(batch), 1), blocks.n_columns)])
    is_valid = np.logical_and.accumulate(are_valid)[steps]
    is_held = (np.arange(path.shape[1]) < ends[:, None, None]) & is_valid[:, :, None]
    columns = np.sort(np.where(is_held, path, blocks.n_columns)).reshape(-1, path.shape[1])
    is_promising[path] = True
    n_held = np.count_nonzero(columns < blocks.n_columns, axis=1)
    reached = np.where(is_valid, np.array(np.broadcast_arrays(*qualities))[steps], -np.inf).ravel()
    return Subsets(columns, np.tile(shrinkages, len(sizes)), n_held), reached, is_promising


def _swap(criterion: Criterion, space: Space, subsets: Subsets, is_promising: Mask) -> None:
    """In place: each subset takes its best swap of single columns, a few times over."""
    statistic, pool = criterion.statistic, np.flatnonzero(is_promising)
    is_free = np.isin(pool, criterion.dataset.blocks.first_columns(space.singles))
    cells = len(pool) * statistic.recurrence.node_width
    is_affordable = np.cumsum(subsets.widths) * cells <= _MOST_SWAP_CELLS
    moving = np.flatnonzero(is_affordable & (subsets.widths > 1) & (subsets.widths < len(pool) - 1))
    for _ in range(_MOST_ROUNDS):
        moved, waiting = [moving[:0]], moving
        for columns, shrinkages in subsets.only(moving).batches(cells, HOST_BATCH_CELLS):
            members, waiting = np.split(waiting, [len(columns)])
            places = np.searchsorted(pool, columns)
            state = Elimination(statistic, len(places), places.shape[1], pool, True, 1 - shrinkages)
            state.take(places)
            can_add = np.tile(is_free, (len(places), 1))
            np.put_along_axis(can_add, places, False, axis=1)
            swapped = state.neighbours().swapped
            is_allowed = is_free[places][:, :, None] & can_add[:, None, :] & ~np.isnan(swapped)
            if space.constraints.binds:
                heads = criterion.dataset.blocks.heads
                is_allowed &= space.constraints.swaps(heads[columns], heads[pool])
            swapped = np.where(is_allowed, swapped, -np.inf).reshape(len(places), -1)
            present = statistic.node_quality(state.node)[:, 0]
            gains = swapped.max(axis=1) > present * (1 + 1e-9)
            dropped, added = np.divmod(swapped.argmax(axis=1)[gains], len(pool))
            subsets.columns[members[gains], dropped] = pool[added]
            moved.append(members[gains])
        moving = np.concatenate(moved)
    subsets.columns.sort(axis=1)
