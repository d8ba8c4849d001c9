"""What is learnt from training rows to turn a table into numbers: fills, levels and logarithms."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..utils.arrays import Mask, Reals
from ..utils.wording import list_text
from .blocks import Blocks
from .names import Names
from .table import Table


@dataclass(frozen=True, eq=False)
class Encoding:
    names: Names
    fills: Reals
    """For a missing cell: the median, or the code of the commonest level."""
    levels: dict[int, tuple[str, ...]]
    """By position. Each level but the first gets a 0/1 column."""
    logged: Mask
    """The features that enter as their base-2 logarithm."""

    @property
    def blocks(self) -> Blocks:
        widths = np.ones(len(self.names), dtype=np.int64)
        for position, levels in self.levels.items():
            widths[position] = max(1, len(levels) - 1)
        return Blocks(widths)

    @property
    def terms(self) -> tuple[str, ...]:
        """A name for each encoded column."""
        terms = []
        for position, name in enumerate(self.names):
            if position in self.levels:
                terms += [f"{name} = {level}" for level in self.levels[position][1:]] or [name]
            else:
                terms.append(f"log2({name})" if self.logged[position] else name)
        return tuple(terms)

    def encode(self, table: Table, unseen_is_missing: bool = False) -> Reals:
        """The columns of a table that has the same features."""
        numbers = table.numbers.copy(order="K")
        for position in self.levels:
            numbers[:, position] = self._recode(table, position, unseen_is_missing)
        np.copyto(numbers, self.fills, where=np.isnan(numbers))
        np.log2(numbers, out=numbers, where=self.logged)
        if not self.levels:
            return numbers
        widths, starts = self.blocks.widths, self.blocks.starts
        columns = np.repeat(numbers, widths, axis=1)
        for position in self.levels:
            block = columns[:, starts[position] : starts[position + 1]]
            block[:] = block == np.arange(1, widths[position] + 1)
        return columns

    def _recode(self, table: Table, position: int, unseen_is_missing: bool) -> Reals:
        known = {level: code for code, level in enumerate(self.levels[position])}
        found, cells = table.levels[position], table.numbers[:, position]
        codes = np.array([*(known.get(level, np.nan) for level in found), np.nan])
        recoded: Reals = codes[np.nan_to_num(cells, nan=-1).astype(np.int64)]
        unseen = np.isnan(recoded) & ~np.isnan(cells)
        if unseen.any() and not unseen_is_missing:
            row = int(unseen.argmax())
            raise InputError(
                f"Column {self.names[position]!r} holds {found[int(cells[row])]!r} in data row "
                f"{row + 1}, a category that training did not see. It saw {list_text(known)}."
            )
        return recoded


def learn_encoding(table: Table, logged: Mask, to_fill: Mask) -> Encoding:
    """Medians cost time, so only the features `to_fill` get one."""
    fills, levels = np.zeros(len(table.names)), {}
    wanted = np.flatnonzero(to_fill)
    fills[wanted] = np.median(table.numbers[:, wanted], axis=0)
    # That was right only for complete columns of numbers.
    for position in sorted({*np.flatnonzero(np.isnan(fills)).tolist(), *table.levels}):
        cells = table.numbers[:, position]
        cells = cells[~np.isnan(cells)]
        if position in table.levels:
            codes, counts = np.unique(cells.astype(np.int64), return_counts=True)
            levels[position] = tuple(table.levels[position][code] for code in codes)
            fills[position] = counts.argmax() if len(cells) else 0
        else:
            fills[position] = np.median(cells) if len(cells) else 1.0
    return Encoding(table.names, fills, levels, logged)


def features_of(table: Table, features: Sequence[int]) -> Table:
    levels = {new: table.levels[old] for new, old in enumerate(features) if old in table.levels}
    names = Names(table.names[feature] for feature in features)
    return Table(table.numbers[:, list(features)], names, levels, {})


def features_to_log(table: Table, log: bool, unused: Collection[int]) -> Mask:
    logged = np.full(len(table.names), log)
    logged[[*unused, *table.levels]] = False
    return logged


def refuse_cells(table: Table, bad: Mask, fault: str, remedy: str) -> None:
    """`bad` has the table's shape."""
    if bad.any():
        row, position = divmod(int(bad.argmax()), bad.shape[1])
        raise InputError(
            f"Column {table.names[position]!r} has {fault} in data row {row + 1}, one of "
            f"{int(bad.sum()):,} in the table. {remedy}"
        )


def refuse_unloggable(table: Table, logged: Mask, rows: Mask | bool = True) -> None:
    if logged.any():
        bad = (table.numbers <= 0) & logged & np.reshape(rows, (-1, 1))
        refuse_cells(table, bad, "a value of 0 or less", "Only positive numbers have a logarithm.")
