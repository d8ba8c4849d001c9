"""A statistic's recurrence run on whole arrays: a batch of subsets against many columns."""

from typing import NamedTuple

from ..kernels.array_machine import ArrayArithmetic
from ..kernels.machine import Values
from ..kernels.recurrences import invert
from ..utils.arrays import Array, Integers, taken
from .statistic import Statistic


class Neighbours(NamedTuple):
    """Qualities of the subsets one move away; NaN where singular."""

    added: Array
    """(batch, columns)."""
    dropped: Array
    """(batch, steps): without the column taken at that step."""
    swapped: Array
    """(batch, steps, columns)."""


class Elimination:
    """Starts from empty subsets, and takes up to `n_steps` columns into each.

    A column is dropped by adding a Lagrange multiplier that holds its weight at zero. To the
    recurrence that is one more feature, whose pair with the column is 1 and which is otherwise
    zero. With `can_drop`, each step's multiplier is carried along after the columns.
    """

    def __init__(
        self,
        statistic: Statistic,
        batch: int,
        n_steps: int,
        columns: Array | None = None,
        can_drop: bool = False,
        kept: Array | None = None,
    ) -> None:
        """`kept` shrinks each subset's covariances further, to that share."""
        self.kept: Array = kept
        xp = self.xp = statistic.xp
        self.statistic, self.recurrence = statistic, statistic.recurrence
        self.columns = xp.arange(statistic.dataset.n_columns + 1) if columns is None else columns
        self._ops, self._batch = ArrayArithmetic(xp), xp.arange(batch)
        self._chosen_columns = columns
        self._multipliers = xp.arange(n_steps * can_drop)
        width = self.columns.shape[0] + n_steps * can_drop
        self.node: Values = (xp.zeros((batch, 1)),) * self.recurrence.node_width
        self.features: Values = tuple(
            xp.broadcast_to(xp.concat([value, xp.zeros(n_steps * can_drop)]), (batch, width))
            for value in statistic.features(self.columns)
        )
        self.pivots: list[Values] = []
        self._within: dict[bytes, Values] = {}
        self._links = xp.empty(
            (self.recurrence.link_width, batch, n_steps, width), dtype=xp.float64
        )

    @property
    def links(self) -> Values:
        """(batch, steps taken, columns)."""
        return tuple(self.xp.unstack(self._links[:, :, : len(self.pivots), :]))

    def take(self, places: Array) -> None:
        """Add to each subset the columns at its row of (batch, count) places in `columns`."""
        xp, (batch, count) = self.xp, places.shape
        if count == 0:
            return
        rows = self.statistic.pairs(self.columns[xp.reshape(places, (-1,))], self._chosen_columns)
        pairs = xp.reshape(xp.stack(rows), (len(rows), batch, count, -1))
        if self.kept is not None:
            pairs *= self.kept[:, None, None]
        if n_multipliers := self._multipliers.shape[0]:
            steps = xp.arange(len(self.pivots), len(self.pivots) + count)
            own = xp.zeros((len(rows), batch, count, n_multipliers))
            is_own = xp.astype(steps[:, None] == self._multipliers, xp.float64)
            own[: self.recurrence.n_matrices, ...] = is_own
            pairs = xp.concat([pairs, own], axis=3)
        for index in range(count):
            self._step(places[:, index], xp.unstack(pairs[:, :, index : index + 1, :]))

    def _step(self, places: Array, pair: Values) -> None:
        recurrence, step = self.recurrence, len(self.pivots)
        own = tuple(value[self._batch, places][:, None] for value in self.features)
        self.node, pivot = recurrence.pivot(self._ops, self.node, own, invert(self._ops, own[0]))
        if step:
            at = (self._batch[:, None, None], self.xp.arange(step), places[:, None, None])
            links = self.links
            pair = recurrence.pair(pair, tuple(link[at] for link in links), links, self.xp.matmul)
        self.features, link = recurrence.feature(
            pivot, self.features, tuple(value[:, 0, :] for value in pair)
        )
        for index, value in enumerate(link):
            self._links[index, :, step, :] = value
        self.pivots.append(pivot)

    def _eliminated(self, pair: Values, rows: slice, columns: slice) -> Values:
        if not self.pivots:
            return pair
        first = tuple(self.xp.matrix_transpose(link[:, :, rows]) for link in self.links)
        second = tuple(link[:, :, columns] for link in self.links)
        return self.recurrence.pair(pair, first, second, self.xp.matmul)

    def pairs(self, rows: slice, columns: slice) -> Values:
        """The pairs between two ranges of places, for a batch of one."""
        pair = self.statistic.pairs(self.columns[rows], self.columns[columns])
        pair = self._eliminated(tuple(value[None, ...] for value in pair), rows, columns)
        return tuple(value[0, ...] for value in pair)

    def _quality_with(self, node: Values, feature: Values) -> Array:
        child, _ = self.recurrence.pivot(self._ops, node, feature, invert(self._ops, feature[0]))
        return self.statistic.node_quality(child)

    def additions(self) -> Array:
        """The quality of each subset with each column added; NaN where that is singular."""
        return self._quality_with(self.node, self.features)[:, : self.columns.shape[0]]

    def with_blocks(self, blocks: Integers) -> Array:
        """(batch, blocks): the quality with each of the (blocks, places) padded columns added.

        For all columns.
        """
        xp, recurrence, statistic = self.xp, self.recurrence, self.statistic
        places = xp.asarray(blocks)
        if (key := blocks.tobytes()) not in self._within:
            each = xp.unstack(places)
            within = zip(*(statistic.pairs(block, block) for block in each), strict=True)
            kept = 1.0 if self.kept is None else self.kept[:, None, None, None]
            self._within[key] = tuple(kept * xp.stack(own)[None, ...] for own in within)
        links = tuple(
            xp.permute_dims(taken(xp, link, places, axis=2), (0, 2, 1, 3)) for link in self.links
        )
        pair = recurrence.pair(
            self._within[key], tuple(map(xp.matrix_transpose, links)), links, xp.matmul
        )
        node = tuple(value[:, :, None] for value in self.node)
        features = tuple(taken(xp, value, places, axis=1) for value in self.features)
        for place in range(blocks.shape[1]):
            own = tuple(value[:, :, place, None] for value in features)
            node, pivot = recurrence.pivot(self._ops, node, own, invert(self._ops, own[0]))
            features, link = recurrence.feature(
                pivot, features, tuple(v[:, :, place, :] for v in pair)
            )
            pair = recurrence.pair(
                pair, tuple(v[..., None] for v in link), tuple(v[:, :, None, :] for v in link)
            )
        return statistic.node_quality(node)[:, :, 0]

    def neighbours(self) -> Neighbours:
        """Needs `can_drop`, and all steps taken."""
        recurrence, n_columns = self.recurrence, self.columns.shape[0]
        columns, multipliers = slice(0, n_columns), slice(n_columns, None)
        dropping = tuple(value[:, multipliers][:, :, None] for value in self.features)
        node = tuple(value[:, :, None] for value in self.node)
        node, pivot = recurrence.pivot(self._ops, node, dropping, 1.0 / dropping[0])
        pair = self._eliminated((0.0,) * recurrence.pair_width, multipliers, columns)
        others = tuple(value[:, columns][:, None, :] for value in self.features)
        swapped = self._quality_with(node, recurrence.feature(pivot, others, pair)[0])
        return Neighbours(self.additions(), self.statistic.node_quality(node)[:, :, 0], swapped)
