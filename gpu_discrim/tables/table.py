"""Any table as a matrix of numbers, with its categories and the columns that are left out."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..utils.arrays import Integers, Reals
from ..utils.wording import list_text
from .cells import Column, position_of
from .columns import Content, as_categories, as_numbers, declared_content, infer_content
from .frames import ArrayFrame, Frame, as_frame
from .identifiers import IDENTIFIER, RUNNING_NUMBER, may_name_rows, numeric_identifiers
from .missing import NO_CODES, MissingCodes
from .names import Features, Names, numbers_in
from .repeats import Repeat, named_repeat, repeat_in, repeats_in_index
from .sentinels import refuse_sentinels


@dataclass(frozen=True, eq=False)
class Table:
    numbers: Reals
    """(rows, features), NaN where missing. It may share the user's memory: never write to it.

    A categorical column holds level codes. Left-out and excluded columns hold zeros.
    """
    names: Names
    levels: dict[int, tuple[str, ...]]
    """Of each categorical column, sorted."""
    left_out: dict[int, str]
    """What each such column is: "an identifier", "a date"."""
    codes: MissingCodes = NO_CODES
    """What was declared missing or real when it was read."""
    repeats: tuple[Repeat, ...] = ()
    noise: Reals | None = None
    """For each feature, the SD of the noise that new rows will have and these do not."""

    def rows(self, chosen: Any) -> "Table":
        """By an index array or a mask. The levels stay, even those that no longer occur."""
        repeats = tuple(own._replace(codes=own.codes[chosen]) for own in self.repeats)
        return replace(self, numbers=self.numbers[chosen], repeats=repeats)

    def level_codes(self, position: int) -> Integers:
        """Of a categorical column; −1 for a gap."""
        return np.nan_to_num(self.numbers[:, position], nan=-1).astype(np.int64)

    def bands(self) -> Reals:
        """Where each feature lies in a spectrum, by its name. NaN if it is no band."""
        places = numbers_in(self.names)
        places[list(self.levels)] = np.nan
        return places


def as_table(
    X: Any, include: Features = (), exclude: Features = (), codes: MissingCodes = NO_CODES
) -> Table:
    """Decide what each column is. Those in `include` are never left out."""
    if isinstance(X, Table):
        return X
    frame = as_frame(X)
    names = frame.names
    names.refuse_repeats()
    included, excluded = set(names.find(include)), set(names.find(exclude))
    contents = dict.fromkeys(excluded, Content(0.0))
    for at, is_numeric in enumerate(frame.is_numeric):
        if not is_numeric and at not in excluded:
            read = declared_content if frame.is_categorical(at) else infer_content
            contents[at] = read(frame.column(at), names[at], at in included, codes.texts(names[at]))
    levels = {at: content.levels for at, content in contents.items() if content.levels is not None}
    left_out = {at: content.left_out for at, content in contents.items() if content.left_out}
    settled = {*excluded, *levels, *left_out}
    numbers = codes.blanked(_assemble(frame, range(len(names)), contents), names, settled)
    extremes = _finite_extremes(numbers, names)

    empty = set(np.flatnonzero(np.isnan(extremes[0])).tolist())
    found = numeric_identifiers(numbers, names, settled | empty) | dict.fromkeys(empty, "empty")
    useless = {at: kind for at, kind in found.items() if at not in included}
    refuse_sentinels(numbers, extremes, names, codes, {*settled, *useless})
    if useless:
        numbers = numbers if contents else numbers.copy(order="K")
        numbers[:, list(useless)] = 0.0
    left_out = dict(sorted((left_out | useless).items()))
    repeats = _find_repeats(frame, left_out, excluded, codes)
    return Table(numbers, names, levels, left_out, codes, repeats)


def _find_repeats(
    frame: Frame, left_out: dict[int, str], excluded: set[int], codes: MissingCodes
) -> tuple[Repeat, ...]:
    """To exclude an identifier says that it is no feature, not that its rows are independent."""
    names = frame.names
    finders = {at: named_repeat for at in sorted(excluded) if may_name_rows(names[at])}
    finders |= {
        at: repeat_in for at, kind in left_out.items() if kind in (IDENTIFIER, RUNNING_NUMBER)
    }
    found = (
        find(frame.column(at), names[at], codes.texts(names[at])) for at, find in finders.items()
    )
    return (*filter(None, found), *repeats_in_index(frame, codes.texts(None)))


def as_measurement(column: Column, name: str, codes: MissingCodes) -> Reals:
    """A lone column that must hold numbers, such as a target."""
    numbers = as_known_table(column.reshape(-1, 1), [name], [0], (), codes).numbers
    refuse_sentinels(numbers, _finite_extremes(numbers, [name]), [name], codes)
    return numbers[:, 0]


def as_known_table(
    X: Any,
    names: Sequence[str],
    positions: Sequence[int],
    categorical: Collection[str],
    codes: MissingCodes = NO_CODES,
) -> Table:
    """Exactly these columns: by name from a frame or a Table, and by position from an array."""
    frame = _TableFrame(X) if isinstance(X, Table) else as_frame(X)
    sources = _locate(frame, names, positions)
    contents = {}
    for position, (name, source) in enumerate(zip(names, sources, strict=True)):
        if isinstance(X, Table) and source in X.left_out:
            raise InputError(
                f"Column {name!r} is needed, but was left out as {X.left_out[source]}. Include it."
            )
        if name in categorical:
            contents[position] = as_categories(frame.column(source), name, codes.texts(name))
        elif not frame.is_numeric[source]:
            contents[position] = as_numbers(frame.column(source), name, codes.texts(name))
    levels = {at: content.levels for at, content in contents.items() if content.levels is not None}
    numbers = codes.blanked(_assemble(frame, sources, contents), names, levels)
    _finite_extremes(numbers, names)
    return Table(numbers, Names(names), levels, {}, codes)


def refuse_other_width(X: Any, width: int) -> None:
    """An array has no names, so only its width can show that its columns have moved."""
    if (
        not (hasattr(X, "columns") or isinstance(X, Table))
        and (own := len(as_frame(X).names)) != width
    ):
        raise InputError(
            f"An array must have the {width:,} columns of the training table, in their order, and "
            f"this one has {own:,}."
        )


def _locate(frame: Frame, names: Sequence[str], positions: Sequence[int]) -> list[int]:
    width = len(frame.names)
    found: list[int | None]
    if isinstance(frame, ArrayFrame):
        found = [position if position < width else None for position in positions]
        remedy = f"X has only {width:,} columns: give it those of the training table, in order."
    else:
        wanted = set(names)
        Names(name for name in frame.names if name in wanted).refuse_repeats()
        exact = {name: position for position, name in enumerate(frame.names)}
        found = [exact[name] if name in exact else position_of(name, frame.names) for name in names]
        # 'CO' must not also serve as a missing 'Co'.
        uses = Counter(found)
        found = [
            at if name in exact or uses[at] == 1 else None
            for name, at in zip(names, found, strict=True)
        ]
        remedy = "Name the columns as in the training table."
    if missing := [name for name, source in zip(names, found, strict=True) if source is None]:
        raise InputError(f"The table has no column {list_text(missing, len(missing))}. {remedy}")
    return [source for source in found if source is not None]


def _assemble(frame: Frame, sources: Sequence[int], contents: dict[int, Content]) -> Reals:
    """The frame's columns `sources`, with `contents` in place of some. A copy if there are any."""
    if not contents and list(sources) == list(range(len(frame.names))):
        return frame.block(None)
    numbers = np.empty((frame.n_rows, len(sources)), order="F")
    if plain := [position for position in range(len(sources)) if position not in contents]:
        numbers[:, plain] = frame.block([sources[position] for position in plain])
    for position, content in contents.items():
        numbers[:, position] = content.values
    return numbers


def _finite_extremes(numbers: Reals, names: Sequence[str]) -> Reals:
    """Each column's least and greatest value, or NaN if it has none. Infinity is refused."""
    extremes = np.array([np.fmin.reduce(numbers, axis=0), np.fmax.reduce(numbers, axis=0)])
    if np.isinf(extremes).any():
        row, column = np.argwhere(np.isinf(numbers))[0]
        raise InputError(
            f"Column {names[column]!r} has an infinite value in data row {row + 1}. "
            "Correct it, empty the cell if the value is missing, or exclude the column."
        )
    return extremes


class _TableFrame:
    def __init__(self, table: Table) -> None:
        self._table = table
        self.names = table.names
        self.n_rows = len(table.numbers)
        self.is_numeric = [position not in table.levels for position in range(len(table.names))]

    def block(self, positions: Sequence[int] | None) -> Reals:
        return self._table.numbers if positions is None else self._table.numbers[:, positions]

    def column(self, position: int) -> Column:
        if self.is_numeric[position]:
            return self._table.numbers[:, position]
        texts = np.array([*self._table.levels[position], None], dtype=object)
        column: Column = texts[self._table.level_codes(position)]
        return column

    def is_categorical(self, position: int) -> bool:
        return not self.is_numeric[position]

    def repeated_row_names(self) -> list[tuple[str | None, Column]]:
        return []
