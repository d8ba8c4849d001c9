"""Exact Bayes errors, when a table of discrete features is the whole distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..tables.frames import refuse_other_order
from ..tables.names import Features
from ..utils.arrays import Integers, Mask, Reals
from .inputs import take_two_classes

MAX_CELLS = 20_000_000
# Classes whose masses in a cell differ by less than this share of it tie, as 0.3 and 0.1 + 0.2 do.
_TIE = 1e-12


@dataclass(frozen=True)
class DiscreteFeature:
    """One feature's part in a discrete distribution."""

    name: str
    """The feature's name."""
    error_alone: float
    """The Bayes error of this feature alone."""
    error_without: float
    """The Bayes error of all the other features."""
    useful_alone: bool
    """Whether `error_alone` is below `prior_error`."""
    useful_with_others: bool
    """Whether `error_without` is above `bayes_error`."""


@dataclass(frozen=True)
class DiscreteUsefulness:
    """The Bayes errors of a discrete distribution, as `discrete_usefulness` returns them."""

    classes: tuple[Any, ...]
    """The two labels."""
    prior_error: float
    """The error of always choosing the likelier class."""
    bayes_error: float
    """The least possible error with all the features."""
    features: tuple[DiscreteFeature, ...]
    """Each feature's errors and verdicts, in the table's order."""
    notices: tuple[str, ...]
    """What was done to the data, and what to beware of."""


def discrete_usefulness(
    X: Any,
    y: Any,
    weights: ArrayLike | None = None,
    *,
    features: Features | None = None,
    exclude: Features = (),
    classes: Sequence[Any] | None = None,
    positive: Any = None,
    missing: str = "drop",
    missing_values: Any = (),
    real_values: Any = (),
) -> DiscreteUsefulness:
    """Exact Bayes errors with each feature alone and without it, in a discrete distribution.

    The table is taken as the whole distribution, and every distinct value as a level. Errors
    computed from a sample are too low.

    Args:
        X: An array or data frame, with one row for each cell.
        y: Each row's class. Two classes must remain after `classes` and `positive`.
        weights: Each row's count, or its joint probability with its class. By default all are 1.
        features: The only columns to use. By default all.
        exclude: Columns to leave out.
        classes: Use only the rows of these classes.
        positive: Set this class against the rest.
        missing: "drop" the rows with a missing value, "fill" it, or raise an "error".
        missing_values: Codes for a missing value, as in `search`.
        real_values: Values that only look like such codes.

    Returns:
        The errors, and two verdicts on each feature.
    """
    refuse_other_order(X, y=y, weights=weights)
    prepared, used, notices = taken = take_two_classes(
        X,
        y,
        features,
        exclude,
        classes=classes,
        positive=positive,
        missing=missing,
        missing_values=missing_values,
        real_values=real_values,
        groups=False,
    )
    labels = taken.outcome.codes
    if len(labels) * len(used) > MAX_CELLS:
        raise InputError(
            f"The table has {len(labels) * len(used):,} cells, and the limit is {MAX_CELLS:,}. "
            "Merge equal rows, and weight each by its count."
        )
    shares = _shares(weights, prepared.rows_used)
    masses = np.stack([shares * (labels == code) for code in (0, 1)])
    encoded = prepared.encoding.encode(prepared.table)
    one_cell = np.zeros(len(labels), dtype=np.int64)
    # A categorical feature is several columns.
    levels = [
        list(
            accumulate(encoded[:, prepared.dataset.blocks.columns([f])].T, _cross, initial=one_cell)
        )[-1]
        for f in used
    ]
    before = list(accumulate(levels, _cross, initial=one_cell))
    after = list(accumulate(levels[::-1], _cross, initial=one_cell))[::-1]
    cells, verdicts = before[-1], []
    for place, feature in enumerate(used):
        others = _cross(before[place], after[place + 1])
        verdicts.append(
            DiscreteFeature(
                name=prepared.table.names[feature],
                error_alone=_bayes_error(masses, levels[place]),
                error_without=_bayes_error(masses, others),
                useful_alone=_changes_a_decision(masses, levels[place], one_cell),
                useful_with_others=_changes_a_decision(masses, cells, others),
            )
        )
    if weights is None and 2 * (n_lone := int((np.bincount(cells) == 1).sum())) > len(labels):
        notices.append(
            f"{n_lone:,} of {len(labels):,} rows are alone in their cell. If the rows are a "
            "sample, these errors are far too low."
        )
    return DiscreteUsefulness(
        classes=taken.outcome.classes,
        prior_error=_bayes_error(masses, one_cell),
        bayes_error=_bayes_error(masses, cells),
        features=tuple(verdicts),
        notices=tuple(notices),
    )


def _shares(weights: ArrayLike | None, rows_used: Mask) -> Reals:
    try:
        values = np.ones(len(rows_used)) if weights is None else np.asarray(weights, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The weights must be numbers: {error}.") from error
    if values.shape != rows_used.shape:
        raise InputError(
            f"The weights have shape {values.shape}. Give one for each of {len(rows_used):,} rows."
        )
    if (bad := rows_used & ~(np.isfinite(values) & (values >= 0))).any():
        raise InputError(
            f"The weight in data row {bad.argmax() + 1} is {values[bad.argmax()]}. "
            "Give a count or a probability."
        )
    values = values[rows_used]
    if not values.any():
        raise InputError("Every weight is zero. Give counts or probabilities.")
    # The sum of very large weights would overflow.
    values /= values.max()
    shares: Reals = values / values.sum()
    return shares


def _cross(cells: Integers, values: np.ndarray) -> Integers:
    """Number from 0 the combinations of a cell and a value that occur."""
    distinct, codes = np.unique(values, return_inverse=True)
    return np.unique(cells * len(distinct) + codes, return_inverse=True)[1]


def _by_cell(masses: Reals, cells: Integers) -> Reals:
    return np.array([np.bincount(cells, mass) for mass in masses], dtype=float)


def _bayes_error(masses: Reals, cells: Integers) -> float:
    return float(_by_cell(masses, cells).min(axis=0).sum())


def _changes_a_decision(masses: Reals, fine: Integers, coarse: Integers) -> bool:
    """Does some coarse cell hold fine cells that strictly favour each class?"""
    first, second = _by_cell(masses, fine)
    lead, tie = (first - second)[fine], _TIE * (first + second)[fine]
    return bool(np.isin(coarse[lead > tie], coarse[lead < -tie]).any())
