"""The promising subsets one addition, removal or swap away from some others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..criteria.elimination import Elimination
from ..scheduling.worker import Worker
from ..utils.arrays import Array, Reals, padded

Subset = tuple[int, ...]


class Move(NamedTuple):
    quality: float
    """By the recurrence. For a leave-one-out criterion that is only D²."""
    parent: Subset
    dropped: int | None
    added: int | None

    @property
    def size(self) -> int:
        return len(self.parent) + (self.added is not None) - (self.dropped is not None)

    def subset(self) -> Subset:
        kept = [feature for feature in self.parent if feature != self.dropped]
        return tuple(kept if self.added is None else sorted([*kept, self.added]))


def estimated_moves(worker: Worker, parents: list[Subset], floors: Reals, most: int) -> list[Move]:
    """For each parent and kind of move, up to about `most` whose quality beats `floors[size]`.

    Covers the features of one column. `parents` are in ascending order of size.
    """
    dataset = worker.criterion.dataset
    recurrence = worker.criterion.statistic.recurrence
    cell_bytes = 32 * (recurrence.feature_width + 2 * (recurrence.node_width - 1))
    parent_bytes = cell_bytes * len(parents[-1]) * (dataset.n_columns + len(parents[-1]))
    step = max(1, min(4 * worker.backend.batch_bytes, worker.backend.memory) // parent_bytes)
    with np.errstate(all="ignore"):
        batches = (parents[start : start + step] for start in range(0, len(parents), step))
        return [move for batch in batches for move in _moves(worker, batch, floors, most)]


def _moves(worker: Worker, parents: list[Subset], floors: Reals, most: int) -> Iterator[Move]:
    dataset, space = worker.criterion.dataset, worker.space
    held = padded(parents, dataset.n_features)
    members = dataset.blocks.columns_of(held)
    state = Elimination(worker.criterion.statistic, len(members), members.shape[1], can_drop=True)
    state.take(members)
    neighbours = state.neighbours()

    # By column: the free one-column feature that it is, or −1.
    feature_of = np.full(dataset.n_columns + 1, -1)
    feature_of[dataset.blocks.first_columns(space.singles)] = space.singles
    can_add = np.tile(feature_of >= 0, (len(parents), 1))
    np.put_along_axis(can_add, members, False, axis=1)
    can_drop = feature_of[members] >= 0
    can_swap = can_drop[:, :, None] & can_add[:, None, :]
    if space.constraints.binds:
        heads = dataset.blocks.heads
        can_swap &= space.constraints.swaps(heads[members], heads)
        can_add &= space.constraints.additions(held, heads)
    sizes = np.array([len(parent) for parent in parents])

    def best(qualities: Array, allowed: Array, change: int) -> Iterator[tuple[float, int, int]]:
        floor = np.append(floors, np.nan)[sizes + change, None]
        qualities, allowed = (array.reshape(len(parents), -1) for array in (qualities, allowed))
        hopeful = allowed & (qualities > floor)
        if np.count_nonzero(hopeful) > most * len(parents):
            ranked = np.sort(np.where(hopeful, qualities, -np.inf), axis=1)
            hopeful = hopeful & (qualities >= ranked[:, -most][:, None])
        found = (qualities[hopeful], *np.nonzero(hopeful))
        return zip(*(array.tolist() for array in found), strict=True)

    adds, drops = feature_of.tolist(), feature_of[members].tolist()
    for quality, parent, column in best(neighbours.added, can_add, 1):
        yield Move(quality, parents[parent], None, adds[column])
    for quality, parent, place in best(neighbours.dropped, can_drop, -1):
        yield Move(quality, parents[parent], drops[parent][place], None)
    for quality, parent, cell in best(neighbours.swapped, can_swap, 0):
        place, column = divmod(cell, len(adds))
        yield Move(quality, parents[parent], drops[parent][place], adds[column])


def block_moves(worker: Worker, parent: Subset) -> Iterator[Move]:
    """Moves of the features with several columns, which only a full solve can judge."""
    for block in worker.space.blocks.tolist():
        yield (
            Move(np.inf, parent, block, None)
            if block in parent
            else Move(np.inf, parent, None, block)
        )
