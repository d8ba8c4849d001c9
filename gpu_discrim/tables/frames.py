"""Dense and sparse arrays, nested lists, and pandas and Polars frames behind one interface."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from ..errors import InputError
from ..utils.arrays import Reals, on_host
from .cells import Column
from .limits import refuse_oversize
from .names import Names


class Frame(Protocol):
    names: Names
    n_rows: int
    is_numeric: list[bool]

    def block(self, positions: Sequence[int] | None) -> Reals:
        """These numeric columns, or all. It may share the user's memory."""

    def column(self, position: int) -> Column: ...

    def is_categorical(self, position: int) -> bool:
        """By its type."""

    def repeated_row_names(self) -> list[tuple[str | None, Column]]:
        """The name and the values of each level of the index in which some repeat."""


def as_frame(X: Any) -> Frame:
    # Told by their attributes, so that neither library has to be imported.
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        return _PandasFrame(X)
    if hasattr(X, "to_series") and hasattr(X, "schema"):
        return _PolarsFrame(X)
    return _SparseFrame(X) if hasattr(X, "tocsc") else ArrayFrame(X)


def refuse_other_order(X: Any, **beside: Any) -> None:
    """Rows are paired by position, where pandas would pair them by their index."""
    indexed = [
        (name, own.index) for name, own in {"X": X, **beside}.items() if hasattr(own, "iloc")
    ]
    for name, other in indexed[1:]:
        first, index = indexed[0]
        if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
            continue
        if index.isin(other).all() and other.isin(index).all() and list(index) != list(other):
            raise InputError(
                f"The indexes of {first} and {name} hold the same labels in different orders. Pass "
                f"{name}.loc[{first}.index] to pair the rows by label, or {name}.to_numpy() to "
                "pair them by position."
            )


def _check_shape(shape: tuple[int, ...]) -> int:
    if len(shape) != 2 or 0 in shape:
        raise InputError(
            f"X must have one row for each sample and one column for each feature, and at least "
            f"one of each; its shape is {shape}."
        )
    refuse_oversize(*shape)
    return shape[0]


@lru_cache(maxsize=1)
def _numbered_names(width: int) -> Names:
    """Making them takes longer than predicting a few rows of a wide table."""
    return Names(f"x{position}" for position in range(width))


class ArrayFrame:
    def __init__(self, X: Any) -> None:
        try:
            cells = np.asarray(on_host(X))
        except ValueError as error:
            raise InputError("The rows of X differ in length.") from error
        self.n_rows = _check_shape(cells.shape)
        if hasattr(X, "mask") and np.ma.is_masked(X):
            cells = np.where(
                X.mask, np.nan, cells if cells.dtype.kind in "biuf" else cells.astype(object)
            )
        self._hold(cells)

    def _hold(self, cells: Any) -> None:
        self._cells = cells
        self.names = _numbered_names(cells.shape[1])
        self.is_numeric = [cells.dtype.kind in "biuf"] * cells.shape[1]

    def block(self, positions: Sequence[int] | None) -> Reals:
        cells = self._cells if positions is None else self._cells[:, positions]
        return np.asarray(cells, dtype=np.float64)

    def column(self, position: int) -> Column:
        return np.asarray(self._cells[:, position])

    def is_categorical(self, position: int) -> bool:
        return False

    def repeated_row_names(self) -> list[tuple[str | None, Column]]:
        return []


class _SparseFrame(ArrayFrame):
    """A cell that is not stored is zero. Only the columns that are asked for are filled in."""

    def __init__(self, X: Any) -> None:
        self.n_rows = _check_shape(X.shape)
        if X.dtype.kind not in "biuf":
            raise InputError(f"A sparse X must hold real numbers, and this one holds {X.dtype}.")
        self._hold(X)

    def block(self, positions: Sequence[int] | None) -> Reals:
        self._cells = self._cells.tocsc()
        cells = self._cells if positions is None else self._cells[:, list(positions)]
        return np.asarray(on_host(cells.astype(np.float64, copy=False).toarray(order="F")))

    def column(self, position: int) -> Column:
        return self.block([position])[:, 0]


class _PandasFrame:
    def __init__(self, X: Any) -> None:
        self.n_rows = _check_shape(X.shape)
        self._frame = X
        self._types = X.dtypes.tolist()
        self.names = Names(map(str, X.columns.tolist()))
        self.is_numeric = [dtype.kind in "biuf" for dtype in self._types]

    def block(self, positions: Sequence[int] | None) -> Reals:
        frame = self._frame if positions is None else self._frame.iloc[:, positions]
        # Only nullable types need na_value, which costs a pass over the table.
        is_plain = all(isinstance(dtype, np.dtype) for dtype in frame.dtypes.tolist())
        options = {} if is_plain else {"na_value": np.nan}
        return np.asarray(frame.to_numpy(dtype=np.float64, **options))

    def column(self, position: int) -> Column:
        is_plain = isinstance(self._types[position], np.dtype)
        return np.asarray(self._frame.iloc[:, position], dtype=None if is_plain else object)

    def is_categorical(self, position: int) -> bool:
        return bool(self._types[position].name == "category")

    def repeated_row_names(self) -> list[tuple[str | None, Column]]:
        index = self._frame.index
        return [
            (None if level.name is None else str(level.name), np.asarray(level))
            for level in map(index.get_level_values, range(index.nlevels))
            if not level.is_unique
        ]


class _PolarsFrame:
    def __init__(self, X: Any) -> None:
        self.n_rows = _check_shape(X.shape)
        self._frame = X
        self._types = X.dtypes
        self.names = Names(X.columns)
        self.is_numeric = [dtype.is_numeric() for dtype in self._types]

    def block(self, positions: Sequence[int] | None) -> Reals:
        frame = self._frame if positions is None else self._frame[:, list(positions)]
        return np.asarray(frame.cast(float).to_numpy())

    def column(self, position: int) -> Column:
        series = self._frame.to_series(position)
        if series.dtype.is_nested():
            return np.fromiter(series.to_list(), object, len(series))
        return np.asarray(series.to_numpy())

    def is_categorical(self, position: int) -> bool:
        return self._types[position].base_type().__name__ in ("Categorical", "Enum")

    def repeated_row_names(self) -> list[tuple[str | None, Column]]:
        return []
