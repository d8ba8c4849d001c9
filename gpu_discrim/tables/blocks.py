"""A feature is a block of one or more neighbouring columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..utils.arrays import Array, Integers, Namespace, padded


@dataclass(frozen=True, eq=False)
class Blocks:
    """Lists of features are padded with `n_features`, and lists of columns with `n_columns`."""

    widths: Integers
    """Columns in each feature."""

    @property
    def n_features(self) -> int:
        return len(self.widths)

    @cached_property
    def n_columns(self) -> int:
        return int(self.widths.sum())

    @property
    def n_extra(self) -> int:
        """Columns beyond one a feature."""
        return self.n_columns - self.n_features

    @cached_property
    def starts(self) -> Integers:
        """Each feature's first column, and last the padding's."""
        return np.append(0, np.cumsum(self.widths))

    @cached_property
    def heads(self) -> Integers:
        """By column, and last for the padding: the feature that begins there, or else padding."""
        heads = np.full(self.n_columns + 1, self.n_features)
        heads[self.starts] = np.arange(self.n_features + 1)
        return heads

    @cached_property
    def _table(self) -> Integers:
        return padded([*map(range, self.starts[:-1], self.starts[1:]), []], self.n_columns)

    def most_extra(self, size: int) -> int:
        """The most columns beyond one a feature that so many features can have."""
        return int(np.sort(self.widths - 1)[::-1][:size].sum()) if self.n_extra else 0

    def owners(self, columns: Array) -> list[int]:
        """The features that these columns belong to, ascending."""
        return sorted(set(np.repeat(np.arange(self.n_features), self.widths)[columns].tolist()))

    def first_columns(self, features: Array, xp: Namespace = np) -> Array:
        """In the same places. For features of one column, that is all of them."""
        return xp.asarray(self.starts)[features] if self.n_extra else features

    def columns_of(self, features: Array, xp: Namespace = np) -> Array:
        """Padded lists of features, one a row, as padded lists of columns."""
        if not self.n_extra or 0 in features.shape:
            return features
        blocks = xp.take(xp.asarray(self._table), xp.reshape(features, (-1,)), axis=0)
        columns = xp.sort(xp.reshape(blocks, (features.shape[0], -1)), axis=1)
        return columns[:, : int(xp.max(xp.count_nonzero(columns < self.n_columns, axis=1)))]

    def widths_of(self, features: Integers) -> Integers:
        """The columns in each of some padded lists of features."""
        return np.asarray(np.append(self.widths, 0)[features].sum(axis=1))

    def columns(self, features: Sequence[int] | Integers) -> Integers:
        columns: Integers = self.columns_of(np.array([features], dtype=np.int64))[0]
        return columns

    def reduce(self, operation: np.ufunc, by_column: Array, axis: int = 0) -> Array:
        """One value for each feature."""
        return operation.reduceat(by_column, self.starts[:-1], axis=axis)
