"""Users' inputs and targets as tables without gaps."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables.cells import Column
from ..tables.encoding import Encoding, learn_encoding
from ..tables.frames import as_frame
from ..tables.limits import MAX_LEVELS
from ..tables.missing import MissingCodes
from ..tables.names import Features, Names
from ..tables.table import Table, as_known_table, as_table, refuse_other_width


@dataclass(frozen=True)
class Columns:
    """The columns that training used, and how to find them in another table."""

    names: Names
    positions: tuple[int, ...]
    categorical: frozenset[str]
    width: int
    codes: MissingCodes

    def read(self, X: Any) -> Table:
        refuse_other_width(X, self.width)
        return as_known_table(X, self.names, self.positions, self.categorical, self.codes)


def as_columns(values: Any, role: str) -> Column:
    """A vector or a matrix as (rows, columns)."""
    try:
        cells = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {role} differ in length.") from None
    if cells.ndim not in (1, 2) or not cells.size:
        raise InputError(f"{role} must be a column or a table; its shape is {cells.shape}.")
    return cells.reshape(len(cells), -1)


def as_target_frame(y: Any) -> Any:
    """A named series keeps its name. An array's columns are named y0, y1 and so on."""
    if hasattr(y, "columns"):
        return y
    if hasattr(y, "to_frame") and y.name:
        return y.to_frame()
    return pd.DataFrame(as_columns(y, "y")).add_prefix("y")


def learn_columns(
    X: Any, include: Features, exclude: Features, nominal: Collection[str], codes: MissingCodes
) -> tuple[Columns, Table, dict[str, str]]:
    """The usable columns, their table, and what each of the others was taken for."""
    names = as_frame(X).names
    declared = [name for name in names if name in nominal]
    table = as_table(X, [*names.find(include), *declared], exclude, codes)
    unused = {*table.left_out, *names.find(exclude)}
    used = tuple(position for position in range(len(names)) if position not in unused)
    if not used:
        raise InputError("Every input is excluded or left out. Add or include a column.")
    categorical = frozenset([*declared, *(names[position] for position in table.levels)])
    columns = Columns(
        Names(names[position] for position in used), used, categorical, len(names), codes
    )
    known = replace(columns.read(table), repeats=table.repeats)
    for position, levels in known.levels.items():
        if len(levels) > MAX_LEVELS:
            raise InputError(
                f"Column {known.names[position]!r} has {len(levels):,} different values, and the "
                f"limit for a nominal one is {MAX_LEVELS}. Leave it ordered, or merge rare values."
            )
    return columns, known, {names[position]: kind for position, kind in table.left_out.items()}


def complete_rows(inputs: Table, targets: Table) -> tuple[Table, Table]:
    """Without the rows that lack a target."""
    if len(inputs.numbers) != len(targets.numbers):
        raise InputError(
            f"X has {len(inputs.numbers):,} rows and y has {len(targets.numbers):,}. Give one row "
            "of targets for each row of inputs."
        )
    is_complete = ~np.isnan(targets.numbers).any(axis=1)
    if not is_complete.any():
        raise InputError("No row has a value of every target. Leave out the emptiest target.")
    return inputs.rows(is_complete), targets.rows(is_complete)


def learn_fills(inputs: Table) -> Encoding:
    none = np.zeros(len(inputs.names), dtype=bool)
    encoding = learn_encoding(inputs, logged=none, informative=none).with_medians(inputs, ~none)
    # A tree must send each row down one branch. A gap without a level takes the commonest.
    fills, codes = encoding.fills.copy(), encoding.values(inputs)
    for position in np.flatnonzero(np.isnan(fills)):
        known = codes[~np.isnan(codes[:, position]), position]
        fills[position] = np.bincount(known.astype(np.int64), minlength=1).argmax()
    return replace(encoding, fills=fills)


def filled(inputs: Table, encoding: Encoding) -> Table:
    """Gaps filled as in training, and categories given training's codes."""
    return replace(inputs, numbers=encoding.values(inputs), levels=encoding.levels)
