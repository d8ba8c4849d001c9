"""The checked and standardised data that everything else reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..tables.names import Names
from ..utils.arrays import Array, Integers, Namespace, Reals, padded

# Values that differ by a few units in the last place, as 0.3 and 0.1 + 0.2 do, count as equal.
_RESOLUTION = 4 * np.finfo(np.float64).eps
_STRIP_CELLS = 1 << 18


@dataclass(frozen=True, eq=False)
class Dataset:
    """A feature is a block of one or more neighbouring columns.

    Lists of features are padded with `n_features`, and lists of columns with `n_columns`.
    """

    values: Reals
    """(columns, rows): the user's value is centre + scale · value. Constant columns are zero."""
    centres: Reals
    scales: Reals
    resolutions: Reals
    """A deviation of `values` up to this is rounding error."""
    labels: Integers
    classes: tuple[Any, ...]
    names: Names
    widths: Integers
    """Columns in each feature."""
    n_candidates: int
    """Features that the user offered: bic's m, which dropping constants and copies leaves alone."""
    target: Reals | None = None
    """In regression, where all rows are one class: standardised, as `values` are."""
    target_centre: float = 0.0
    target_scale: float = 1.0

    def with_target(self, target: Reals) -> "Dataset":
        values = target[None, :].copy()
        centres, scales, _ = _standardise(values)
        if not values.any():
            raise InputError("The target is constant, so there is nothing to predict.")
        if not 1e-100 < scales[0] < 1e100:
            raise InputError("The target's squares are beyond a float's range. Change its units.")
        # Unit variance with the divisor N − 1, like the columns in `Moments`.
        ratio = np.sqrt(self.n_rows / (self.n_rows - 1))
        return replace(
            self,
            target=values[0] / ratio,
            target_centre=float(centres[0]),
            target_scale=float(scales[0] * ratio),
        )

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def n_columns(self) -> int:
        return len(self.values)

    @property
    def n_features(self) -> int:
        return len(self.names)

    @cached_property
    def class_sizes(self) -> list[int]:
        return [int(count) for count in np.bincount(self.labels)]

    @cached_property
    def _columns_by_feature(self) -> Integers:
        ends = np.cumsum(self.widths).tolist()
        blocks = [range(end - width, end) for end, width in zip(ends, self.widths, strict=True)]
        return padded([*blocks, []], self.n_columns)

    def columns_of(self, features: Array, xp: Namespace = np, keep_places: bool = False) -> Array:
        """Padded lists of features, one a row, as padded lists of columns.

        `keep_places` is for features of one column each, whose order must stay.
        """
        if self.n_columns == self.n_features or features.shape[1] == 0:
            return features
        table = xp.asarray(self._columns_by_feature)
        if keep_places:
            return table[:, 0][features]
        blocks = xp.take(table, xp.reshape(features, (-1,)), axis=0)
        columns = xp.sort(xp.reshape(blocks, (features.shape[0], -1)), axis=1)
        return columns[:, : int(xp.max(xp.count_nonzero(columns < self.n_columns, axis=1)))]

    def columns(self, features: Sequence[int]) -> Integers:
        columns: Integers = self.columns_of(np.array([features], dtype=np.int64))[0]
        return columns

    def select(self, features: Sequence[int]) -> "Dataset":
        """Only these features, which must be ascending."""
        if len(features) == self.n_features:
            return self
        columns = self.columns(features)
        return replace(
            self,
            values=self.values[columns],
            centres=self.centres[columns],
            scales=self.scales[columns],
            resolutions=self.resolutions[columns],
            names=Names(self.names[feature] for feature in features),
            widths=self.widths[list(features)],
        )


def make_dataset(
    numbers: Reals,
    names: Names,
    widths: Integers,
    labels: Integers,
    classes: tuple[Any, ...],
    n_candidates: int,
) -> Dataset:
    """Standardise finite (rows, columns) numbers."""
    values = np.empty(numbers.shape[::-1])
    centres, scales, resolutions = np.empty((3, len(values)))
    # A few columns at a time, so that all passes but the first find them in cache.
    step = max(1, _STRIP_CELLS // len(numbers)) if numbers.flags.f_contiguous else len(values)
    for start in range(0, len(values), step):
        strip = slice(start, start + step)
        _copy_transposed(numbers[:, strip], values[strip])
        centres[strip], scales[strip], resolutions[strip] = _standardise(values[strip])
    return Dataset(
        values=values,
        centres=centres,
        scales=scales,
        resolutions=resolutions,
        labels=labels,
        classes=classes,
        names=names,
        widths=widths,
        n_candidates=n_candidates,
    )


def _standardise(values: Reals) -> tuple[Reals, Reals, Reals]:
    """In place. Returns the centres, scales and resolutions."""
    # Scaling by a power of two is exact, and keeps squares from overflowing or vanishing.
    largest = np.maximum(values.max(axis=1), -values.min(axis=1))
    units = np.ldexp(0.5, np.frexp(largest)[1])
    values /= units[:, None]
    # A data row goes first, so that a constant column becomes exactly zero.
    first = values[:, 0].copy()
    values -= first[:, None]
    means = values.mean(axis=1)
    values -= means[:, None]
    deviations = np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])
    resolutions = _RESOLUTION * largest / units
    constant = deviations <= resolutions
    deviations[constant] = 1.0
    values[constant] = 0.0
    values /= deviations[:, None]
    return (first + means) * units, deviations * units, resolutions / deviations


def _copy_transposed(numbers: Reals, values: Reals) -> None:
    """From rows, a copy in strips is several times faster on a tall table."""
    step = len(numbers) if numbers.flags.f_contiguous else 1024
    for start in range(0, len(numbers), step):
        values[:, start : start + step] = numbers[start : start + step].T
