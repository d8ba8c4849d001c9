"""What is learnt from training rows to turn a table into numbers: fills, levels and logarithms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from ..errors import InputError
from ..utils.arrays import Mask, Reals, strips
from ..utils.wording import list_text
from .blocks import Blocks
from .logarithms import Logarithm, learn_logarithms
from .names import Names
from .quantiles import quantiles
from .table import Table

Own = TypeVar("Own")

MISSING_LEVEL = "(missing)"


@dataclass(frozen=True, eq=False)
class Encoding:
    names: Names
    fills: Reals
    """For a missing cell: the median, or the code of `MISSING_LEVEL`. NaN where there is none."""
    levels: dict[int, tuple[str, ...]]
    """By position. Each level but the first gets a 0/1 column."""
    logarithms: dict[int, Logarithm]
    """By position."""
    informative: Mask
    """The features whose absence follows the outcome. A number then has a 0/1 column for it."""

    @cached_property
    def blocks(self) -> Blocks:
        widths = 1 + self.informative.astype(np.int64)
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
                continue
            if (logarithm := self.logarithms.get(position)) is None:
                terms.append(name)
            else:
                terms.append(logarithm.term(name))
            terms += [f"{name} is missing"] * bool(self.informative[position])
        return tuple(terms)

    @property
    def without_fill(self) -> list[int]:
        return [int(position) for position in np.flatnonzero(np.isnan(self.fills))]

    def select(self, features: Sequence[int]) -> "Encoding":
        return Encoding(
            Names(self.names[feature] for feature in features),
            self.fills[list(features)],
            _renumbered(self.levels, features),
            _renumbered(self.logarithms, features),
            self.informative[list(features)],
        )

    def with_medians(self, training: Table, wanted: Mask) -> Self:
        """Medians cost time, so only the features that need one get one."""
        lacking = wanted & np.isnan(self.fills)
        lacking[list(self.levels)] = False
        if not lacking.any():
            return self
        fills = self.fills.copy()
        fills[lacking] = quantiles(training.numbers[:, lacking], [0.5])[0]
        return replace(self, fills=fills)

    def values(self, table: Table, unseen_is_unknown: bool = False) -> Reals:
        """One for each feature: a number, its logarithm or training's code. NaN if unknown."""
        numbers = table.numbers.copy(order="K")
        np.copyto(numbers, self.fills, where=np.isnan(numbers))
        for position in self.levels:
            numbers[:, position] = self._recode(table, position, unseen_is_unknown)
        logged, logarithms = list(self.logarithms), np.array(list(self.logarithms.values()))
        for strip in strips(len(logged), len(numbers)):
            own, (offsets, floors) = numbers[:, logged[strip]], logarithms[strip].T
            np.copyto(own, floors, where=own <= 0)
            own += offsets
            numbers[:, logged[strip]] = np.log2(own, out=own)
        return numbers

    def encode(self, table: Table, unseen_is_unknown: bool = False) -> Reals:
        """The columns of a table that has the same features. An unknown category's are NaN."""
        values = self.values(table, unseen_is_unknown)
        if not (self.levels or self.informative.any()):
            return values
        widths, starts = self.blocks.widths, self.blocks.starts
        columns = np.repeat(values.T, widths, axis=0).T  # Each column in one piece of memory.
        paired = [at for at in np.flatnonzero(self.informative).tolist() if at not in self.levels]
        columns[:, starts[paired] + 1] = np.isnan(table.numbers[:, paired])
        for position in self.levels:
            block = columns[:, starts[position] : starts[position + 1]]
            np.equal(values[:, position], np.arange(1, widths[position] + 1)[:, None], out=block.T)
            block[np.isnan(values[:, position])] = np.nan
        return columns

    def _recode(self, table: Table, position: int, unseen_is_unknown: bool) -> Reals:
        known = {level: code for code, level in enumerate(self.levels[position])}
        found, cells = table.levels[position], table.level_codes(position)
        codes = np.array([*(known.get(level, np.nan) for level in found), self.fills[position]])
        recoded: Reals = codes[cells]
        unseen = np.isnan(recoded) & (cells >= 0)
        if unseen.any() and not unseen_is_unknown:
            row = int(unseen.argmax())
            raise InputError(
                f"Column {self.names[position]!r} holds {found[cells[row]]!r} in data row "
                f"{row + 1}, a category that training did not see. It saw {list_text(known)}."
            )
        return recoded


def learn_encoding(table: Table, logged: Mask, informative: Mask) -> Encoding:
    """Without medians: `with_medians` adds them."""
    fills, levels = np.full(len(table.names), np.nan), {}
    for position, known in sorted(table.levels.items()):
        counts = np.bincount(np.nan_to_num(table.numbers[:, position], nan=len(known)).astype(int))
        # A level of one row cannot be held out, so one stray gap would cost its whole feature.
        counts[len(known) :] *= counts[len(known) :] > 1
        names = (*known, MISSING_LEVEL)
        levels[position] = tuple(dict.fromkeys(names[code] for code in np.flatnonzero(counts)))
        if MISSING_LEVEL in levels[position]:
            fills[position] = levels[position].index(MISSING_LEVEL)
    return Encoding(table.names, fills, levels, learn_logarithms(table, logged), informative)


def _renumbered(by_position: dict[int, Own], features: Sequence[int]) -> dict[int, Own]:
    return {new: by_position[old] for new, old in enumerate(features) if old in by_position}


def features_of(table: Table, features: Sequence[int]) -> Table:
    names = Names(table.names[feature] for feature in features)
    return Table(table.numbers[:, list(features)], names, _renumbered(table.levels, features), {})


def features_with_gaps(table: Table) -> Mask:
    # The least value is NaN if any is, and takes no temporary array.
    return np.asarray(np.isnan(table.numbers.min(axis=0)))


def refuse_cells(table: Table, bad: Mask, fault: str, remedy: str) -> None:
    """`bad` has the table's shape."""
    if bad.any():
        row, position = divmod(int(bad.argmax()), bad.shape[1])
        raise InputError(
            f"Column {table.names[position]!r} has {fault} in data row {row + 1}, one of "
            f"{int(bad.sum()):,} in the table. {remedy}"
        )
