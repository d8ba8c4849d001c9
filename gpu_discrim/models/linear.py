"""A linear function of some features, which reads new tables as the training table was read."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..tables.encoding import Encoding, refuse_cells
from ..tables.missing import MissingCodes
from ..tables.table import Table, as_known_table, refuse_other_width
from ..utils.arrays import Array, Mask, Reals, strips
from ..utils.files import write_output
from ..utils.markup import Block
from ..utils.wording import list_text
from .document import as_text, describe_features
from .products import product_names, product_sums, with_products
from .training import Numbers, Training

# Far values count if, beside ordinary ones, they move an output by this many of its training SDs.
# Otherwise one of thousands of all but weightless features would mark every row.
_MATERIAL_SHIFT = 0.5


class Doubts(NamedTuple):
    missing: Mask
    """(rows, features)."""
    outside: Mask
    """(rows, features): the cells that put their row far outside the training range."""


def blank_empty_rows(terms: Reals, missing: Mask, encoding: Encoding) -> None:
    """In place. A row without any value tells nothing but the absences that follow the outcome."""
    if missing.any():
        silent = np.repeat(~encoding.informative, encoding.blocks.widths)
        terms[np.ix_(missing.all(axis=1), silent)] = np.nan


def weighted_sums(terms: Reals, coefficients: Reals, intercepts: Reals, neutral: Reals) -> Reals:
    """(rows, outputs). A term that is NaN counts as each output's `neutral` value."""
    # One layout, so that the same numbers always round in the same way.
    terms, coefficients = np.ascontiguousarray(terms), np.ascontiguousarray(coefficients)
    sums: Reals = np.einsum("rt,ct->rc", terms, coefficients)
    if (gapped := np.isnan(sums[:, 0])).any():
        own = terms[gapped]
        for output, weights in enumerate(coefficients):
            filled = np.where(np.isnan(own), neutral[output], own)
            sums[gapped, output] = np.einsum("rt,t->r", filled, weights)
    sums += intercepts
    return sums


def quadratic_sums(
    terms: Reals,
    coefficients: Reals,
    intercepts: Reals,
    neutral: Reals,
    centres: Reals,
    baseline: Reals,
) -> Reals:
    """`weighted_sums` of the plain `terms` and their products.

    No values are neutral on a curved boundary, so a row without any is given the `baseline`.
    """
    plain, products = np.split(coefficients, [len(centres)], axis=1)
    sums = weighted_sums(terms, plain, intercepts, neutral)
    sums += product_sums(terms, centres, products, neutral)
    sums[np.isnan(terms).all(axis=1)] = baseline
    return sums


@dataclass(frozen=True, eq=False)
class LinearModel(ABC):
    """What a `Rule` and an `Equation` share: the sums `intercepts + coefficients @ terms`.

    A model reads new rows as the training rows were read, with the same logarithms, categories and
    treatment of missing values. Its methods take a data frame that has the `features` among its
    columns, or an array with all the columns of the training table in their order.

    A row far outside the training range raises a warning, and gets no answer unless `extrapolate`
    is true. A category that training did not see raises `InputError`.
    """

    indices: tuple[int, ...]
    """The features' positions in the training table, from 0."""
    n_inputs: int
    """The number of columns in the training table."""
    encoding: Encoding
    """How features become terms: logarithms, levels, and the values that fill gaps."""
    missing: str
    """What becomes of an incomplete row: 'fill' answers it, 'drop' does not, 'error' raises."""
    codes: MissingCodes
    """The values that were declared missing or real in training."""
    coefficients: Reals
    """The weights, with a row for each sum and a column for each of the `terms`."""
    intercepts: Reals
    """The constant of each sum."""
    training: Training | None
    """Statistics of the training rows. None for a model that release 0.1.0 saved."""
    centres: Reals | None = field(default=None, kw_only=True)
    """The values that squares and products are taken around. None for a linear boundary."""

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the columns that the model reads."""
        return tuple(self.encoding.names)

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of what the coefficients multiply.

        A term is a feature, its logarithm, or a 0/1 indicator such as `site = north` or
        `age is missing`. With a quadratic boundary, their squares and products follow.
        """
        plain = self.encoding.terms
        return plain if self.centres is None else plain + product_names(plain, self.centres)

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """The levels of each categorical feature. The first is the reference, and has no term."""
        return {self.features[at]: levels for at, levels in self.encoding.levels.items()}

    @property
    def categorical(self) -> list[str]:
        """The names of the categorical features."""
        return list(self.levels)

    def far_outside(self, X: Any) -> Mask:
        """Find the values that lie far outside the training range, as wrong units would.

        Args:
            X: New rows.

        Returns:
            A boolean array with a column for each of the `features`, true for the values that
                leave their row without an answer.
        """
        return self.evaluate(X)[1].outside

    def evaluate(self, X: Any, extrapolate: bool = False) -> tuple[Reals, Doubts]:
        """Compute the sums without a warning, and tell which rows are doubtful.

        Args:
            X: New rows.
            extrapolate: Answer also for rows far outside the training range.

        Returns:
            The sums, with a row for each row of X and NaN where there is no answer; and the
                boolean arrays `missing` and `outside`, with a column for each feature.
        """
        refuse_other_width(X, self.n_inputs)
        table = as_known_table(X, self.features, self.indices, self.categorical, self.codes)
        missing = np.isnan(table.numbers)
        if self.missing == "error":
            refuse_cells(
                table, missing, "a missing value", "This model was trained to refuse them."
            )
        logged = np.isin(np.arange(len(self.indices)), list(self.encoding.logarithms))
        if self.training is None and logged.any():
            remedy = "Only positive numbers have a logarithm."
            refuse_cells(table, (table.numbers <= 0) & logged, "a value of 0 or less", remedy)
        sums = self._sums(table, missing)
        outside = self._outside(table, logged)
        if self.missing == "drop":
            sums[missing.any(axis=1)] = np.nan
        if outside.any() and not extrapolate:
            sums[outside.any(axis=1)] = np.nan
        return sums, Doubts(missing, outside)

    def outputs(self, X: Any, extrapolate: bool = False, always_answer: bool = False) -> Reals:
        """The sums of `evaluate`, with a warning. `always_answer` gives far rows the `baseline`."""
        sums, doubts = self.evaluate(X, extrapolate)
        if doubts.outside.any():
            fate = "Their answers are extrapolated." if extrapolate else "They get no answer."
            if always_answer:
                sums[doubts.outside.any(axis=1)] = self.baseline
                fate = "They get the answer that uses no feature."
            warnings.warn(
                f"{self.describe_outside(doubts.outside)} {fate} far_outside(X) marks the cells.",
                stacklevel=3,
            )
        return sums

    def describe_outside(self, outside: Mask) -> str:
        """A sentence on the rows and features that `far_outside` marked."""
        assert self.training is not None
        rows, features = (np.asarray(outside.any(axis=axis)) for axis in (1, 0))
        columns = [
            f"{name!r} (trained on {own.quantiles[0]:.4g} to {own.quantiles[-1]:.4g})"
            for name, own, is_far in zip(
                self.features, self.training.profiles, features, strict=True
            )
            if is_far and isinstance(own, Numbers)
        ]
        return (
            f"{rows.sum():,} of {len(rows):,} rows, first data row {rows.argmax() + 1}, lie far "
            f"outside the training range of {list_text(columns, show=str)}. Check the units."
        )

    def _sums(self, table: Table, missing: Mask) -> Reals:
        terms = self.encoding.encode(table)
        if self.training is None:
            neutral = np.full_like(self.coefficients, np.nan)
        else:
            neutral = self.training.neutral
            blank_empty_rows(terms, missing, self.encoding)
        weights = self.coefficients, self.intercepts, neutral
        if self.centres is None:
            return weighted_sums(terms, *weights)
        return quadratic_sums(terms, *weights, self.centres, self.baseline)

    def _outside(self, table: Table, logged: Mask) -> Mask:
        if self.training is None:
            return np.zeros(table.numbers.shape, dtype=bool)
        low, least, greatest, high = self.training.bounds
        outside: Mask = (table.numbers < low) | (table.numbers > high)
        marked = np.flatnonzero(outside.any(axis=1))
        for strip in strips(len(marked), self.coefficients.shape[1]):
            rows = marked[strip]
            numbers = table.numbers[rows]
            # No change of units gives a zero, which is often just the next count down.
            ordinary = np.where(numbers == 0, np.clip(0.0, least, greatest), self.encoding.fills)
            given, tamed = (
                with_products(self.encoding.encode(replace(table, numbers=own)), self.centres)
                for own in (numbers, np.where(outside[rows], ordinary, numbers))
            )
            # Term by term, as two wrong values do not make a right sum.
            with np.errstate(over="ignore", invalid="ignore"):
                shifts = np.nan_to_num(np.abs(given - tamed)) @ np.abs(self.coefficients.T)
            is_slight = shifts <= _MATERIAL_SHIFT * self.training.output_sds
            # A negative value has no logarithm, so its shift is unknown.
            outside[rows[is_slight.all(axis=1) & ~(numbers[:, logged] < 0).any(axis=1)]] = False
        return outside

    @property
    @abstractmethod
    def baseline(self) -> Reals:
        """The outputs that use no feature."""

    @abstractmethod
    def answers(self, outputs: Reals) -> dict[str, Array]:
        """The columns that `gpu-discrim predict` writes."""

    @abstractmethod
    def summary(self) -> Iterator[Block]:
        """How to apply it by hand."""

    def _how_to_apply(self) -> str:
        encoding = self.encoding
        text = "Multiply each term by its weight and add up. "
        text += "A term with '=' is 1 where that holds, and otherwise 0. " * bool(self.categorical)
        if fills := [
            f"{self.features[position]} as {encoding.fills[position]:.10g}"
            for position in np.flatnonzero(encoding.informative)
            if position not in encoding.levels
        ]:
            text += (
                "A term 'is missing' is 1 for an empty cell, and otherwise 0. The empty cell "
                f"itself counts as the median: {', '.join(fills)}. "
            )
        return text

    def to_dict(self) -> dict[str, Any]:
        """The model as plain JSON values, as its file holds them."""
        return {
            "features": describe_features(self.encoding, self.indices),
            "n_inputs": self.n_inputs,
            "missing": self.missing,
            "codes": [own._asdict() for own in self.codes.declarations],
            "terms": list(self.terms),
            "coefficients": self.coefficients.tolist(),
            "intercepts": self.intercepts.tolist(),
            "training": None if self.training is None else self.training.to_dict(),
        } | ({} if self.centres is None else {"centres": self.centres.tolist()})

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `load` and the commands `predict` and `validate`.

        Args:
            path: The file. An existing one is replaced.

        Raises:
            InputError: The file cannot be written.
        """
        write_output(Path(path), as_text(self.to_dict()))
