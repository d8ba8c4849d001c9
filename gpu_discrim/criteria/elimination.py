"""A criterion's recurrence run on whole arrays: a batch of subsets against many columns."""

from ..arrays import Array
from ..kernels.array_machine import ArrayArithmetic
from ..kernels.machine import Values
from ..kernels.recurrences import invert
from .base import Criterion


class Elimination:
    """Starts from empty subsets. Arrays are (batch, columns); `columns=None` means all."""

    def __init__(self, criterion: Criterion, batch: int, columns: Array | None = None) -> None:
        xp = self.xp = criterion.xp
        self.criterion, self.recurrence, self.ops = criterion, criterion.recurrence, ArrayArithmetic(xp)
        self._chosen_columns = columns
        self.columns = xp.arange(criterion.dataset.n_columns + 1) if columns is None else columns
        shape = (batch, self.columns.shape[0])
        self._batch = xp.arange(batch)
        self.node: Values = (xp.zeros((batch, 1)),) * self.recurrence.node_width
        self.features: Values = tuple(
            xp.broadcast_to(value, shape) for value in criterion.features(self.columns)
        )
        self.pivots: list[Values] = []
        self.links: Values = (xp.zeros((0, *shape)),) * self.recurrence.link_width
        """(steps, batch, columns)."""

    def take(self, places: Array) -> None:
        """Add to each subset the column at its place in `columns`."""
        xp, recurrence = self.xp, self.recurrence
        own = tuple(value[self._batch, places][:, None] for value in self.features)
        self.node, pivot = recurrence.pivot(self.ops, self.node, own, invert(self.ops, own[0]))
        steps = xp.arange(len(self.pivots))[:, None]
        own_links = tuple(link[steps, self._batch, places][:, :, None] for link in self.links)
        pair = self.criterion.pairs(self.columns[places], self._chosen_columns)
        self.features, link = recurrence.feature(
            pivot, self.features, self._eliminated(pair, own_links, self.links)
        )
        self.pivots.append(pivot)
        self.links = tuple(
            xp.concat([earlier, value[None, ...]])
            for earlier, value in zip(self.links, link, strict=True)
        )

    def _eliminated(self, pair: Values, first_links: Values, second_links: Values) -> Values:
        """A pair after all steps at once: the steps' changes simply add up."""
        changes = self.recurrence.pair((0.0,) * len(pair), first_links, second_links)
        return tuple(
            value + self.xp.sum(change, axis=0) for value, change in zip(pair, changes, strict=True)
        )

    def pairs(self, rows: slice, columns: slice) -> Values:
        """The first subset's pairs between two ranges of places."""
        pair = self.criterion.pairs(self.columns[rows], self.columns[columns])
        for step in range(len(self.pivots)):
            first = tuple(link[step, 0, rows][:, None] for link in self.links)
            pair = self.recurrence.pair(pair, first, tuple(v[step, 0, columns] for v in self.links))
        return pair

    def additions(self) -> Array:
        """The quality of each subset with each column added; NaN where that is singular."""
        inverse = invert(self.ops, self.features[0])
        node, _ = self.recurrence.pivot(self.ops, self.node, self.features, inverse)
        numerator, denominator = self.recurrence.quality(node)
        return numerator / denominator
