"""The promising subsets one addition, removal or swap away from some others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..criteria.elimination import Elimination
from ..scheduling.worker import Worker
from ..utils.arrays import Array, Integers, Reals


class Moves(NamedTuple):
    """From padded subsets, their parents. The padding is what a move drops or adds if it has no
    feature to."""

    parents: Integers
    """Row numbers."""
    dropped: Integers
    added: Integers
    qualities: Reals
    """By the recurrence. For a leave-one-out criterion that is only D²."""

    def take(self, places: Integers) -> "Moves":
        return Moves._make(array[places] for array in self)

    def subsets(self, held: Integers, padding: int) -> Integers:
        rows = held[self.parents]
        rows[rows == self.dropped[:, None]] = padding
        return np.sort(np.column_stack([rows, self.added]))


def joined(parts: list[Moves]) -> Moves:
    return Moves(*map(np.concatenate, zip(*parts, strict=True)))


def estimated_moves(worker: Worker, held: Integers, floors: Reals, most: int) -> Iterator[Moves]:
    """For each parent and kind of move, up to about `most` whose quality beats `floors[size]`.

    Covers the features of one column, in batches that fit the memory.
    """
    dataset, largest = worker.criterion.dataset, held.shape[1]
    recurrence = worker.criterion.statistic.recurrence
    cell_bytes = 32 * (recurrence.feature_width + 2 * (recurrence.node_width - 1))
    parent_bytes = cell_bytes * largest * (dataset.n_columns + largest)
    step = max(1, min(4 * worker.backend.batch_bytes, worker.backend.memory) // parent_bytes)
    for start in range(0, len(held), step):
        moves = _moves(worker, held[start : start + step], floors, most)
        yield moves._replace(parents=moves.parents + start)


@np.errstate(all="ignore")
def _moves(worker: Worker, held: Integers, floors: Reals, most: int) -> Moves:
    dataset, space, padding = (
        worker.criterion.dataset,
        worker.space,
        worker.criterion.dataset.n_features,
    )
    sizes = np.count_nonzero(held < padding, axis=1)
    held = held[:, : sizes.max()]
    members = dataset.blocks.columns_of(held)
    state = Elimination(worker.criterion.statistic, len(members), members.shape[1], can_drop=True)
    state.take(members)
    neighbours = state.neighbours()

    # By column: the free one-column feature that it is, or the padding.
    feature_of = np.full(dataset.n_columns + 1, padding)
    feature_of[dataset.blocks.first_columns(space.singles)] = space.singles
    can_add, drops = np.tile(feature_of < padding, (len(held), 1)), feature_of[members]
    np.put_along_axis(can_add, members, False, axis=1)
    can_swap = (drops < padding)[:, :, None] & can_add[:, None, :]
    if space.constraints.binds:
        heads = dataset.blocks.heads
        can_swap &= space.constraints.swaps(heads[members], heads)
        can_add &= space.constraints.additions(held, heads)

    def best(qualities: Array, allowed: Array, change: int, dropped: Array, added: Array) -> Moves:
        """`dropped` and `added` broadcast to the shape of `qualities`."""
        shape, floor = qualities.shape, np.append(floors, np.nan)[sizes + change, None]
        qualities, allowed = (array.reshape(len(held), -1) for array in (qualities, allowed))
        hopeful = allowed & (qualities > floor)
        if np.count_nonzero(hopeful) > most * len(held):
            ranked = np.partition(np.where(hopeful, qualities, -np.inf), -most, axis=1)
            hopeful &= qualities >= ranked[:, -most, None]
        places = np.unravel_index(np.flatnonzero(hopeful), shape)
        dropped, added = (np.broadcast_to(own, shape)[places] for own in (dropped, added))
        return Moves(places[0], dropped, added, qualities[hopeful])

    return joined(
        [
            best(neighbours.added, can_add, 1, padding, feature_of),
            best(neighbours.dropped, drops < padding, -1, drops, padding),
            best(neighbours.swapped, can_swap, 0, drops[:, :, None], feature_of),
        ]
    )


def block_moves(worker: Worker, held: Integers) -> Moves:
    """Each feature of several columns, dropped or added. Only a full solve can judge those."""
    blocks, padding = worker.space.blocks, worker.criterion.dataset.n_features
    is_held = (held[:, :, None] == blocks).any(axis=1)
    return Moves(
        np.repeat(np.arange(len(held)), len(blocks)),
        np.where(is_held, blocks, padding).ravel(),
        np.where(is_held, padding, blocks).ravel(),
        np.full(is_held.size, np.inf),
    )
