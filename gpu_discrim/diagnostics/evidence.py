"""Verdicts on each feature's usefulness from a sample, with the family-wise error controlled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.prepared import Prepared
from ..tables.names import Features
from ..utils.arrays import Integers, Mask, Reals
from ..utils.blas import single_threaded_blas
from ..utils.checks import check_probability
from ..utils.wording import option_text
from .conditional import conditional_p_values
from .inputs import take_two_classes
from .marginal import alone_p_value

ALONE, COMBINED, NO_EVIDENCE = "useful on its own", "useful only in combination", "no evidence"
MAX_WORK = 2 * 10**10
"""Rows times the cube of the columns: each column is regressed on all the others."""
MAX_CLASS_ROWS = 5000
"""In the test of combinations. More rows would expose the regressions' own small faults."""
_SPARE_ROWS = 5


@dataclass(frozen=True)
class FeatureEvidence:
    """One feature's tests. The p-values are adjusted by Holm's method over all tests that ran."""

    name: str
    """The feature's name."""
    verdict: str
    """'useful on its own', 'useful only in combination' or 'no evidence'."""
    p_alone: float
    """Against the feature having the same distribution in both classes."""
    p_conditional: float | None
    """Against the same, given all the other features. `None` if that test did not run."""


@dataclass(frozen=True)
class Usefulness:
    """Which features a sample shows to be useful, as `usefulness` returns it."""

    classes: tuple[Any, ...]
    """The two labels."""
    class_sizes: tuple[int, ...]
    """The number of rows used of each."""
    alpha: float
    """The family-wise error rate."""
    set_is_useful: bool
    """Whether any feature was shown to be useful."""
    features: tuple[FeatureEvidence, ...]
    """The evidence on each feature, in the table's order."""
    notices: tuple[str, ...]
    """What was done to the data, and what to beware of."""


def usefulness(
    X: Any,
    y: Any,
    *,
    alpha: float = 0.05,
    features: Features | None = None,
    exclude: Features = (),
    classes: Sequence[Any] | None = None,
    positive: Any = None,
    groups: Any = None,
    missing: str = "drop",
    missing_values: Any = (),
    real_values: Any = (),
    random_state: int = 0,
) -> Usefulness:
    """Test whether each feature lowers the Bayes error of two classes, alone or with the rest.

    The class sizes are not taken as priors: a feature is useful if it helps at some priors.

    Args:
        X: An array or data frame, with one row for each sample.
        y: Each row's class. Two classes must remain after `classes` and `positive`.
        alpha: The family-wise error rate.
        features: The only columns to use. By default all.
        exclude: Columns to leave out.
        classes: Use only the rows of these classes.
        positive: Set this class against the rest.
        groups: Each row's subject, as in `search`. Only the first row of a group in each class is
            used.
        missing: "drop" the rows with a missing value, "fill" it, or raise an "error".
        missing_values: Codes for a missing value, as in `search`.
        real_values: Values that only look like such codes.
        random_state: Seeds the choice of the 5,000 rows a class on which combinations are tested,
            if there are more.

    Returns:
        A verdict and p-values for each feature.
    """
    check_probability("alpha", alpha)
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
        groups=groups,
        random_state=random_state,
    )
    dataset, encoded = prepared.dataset, _values(prepared)
    codes = taken.outcome.codes
    if len(independent := taken.independent(np.arange(len(codes)), notices)) < len(codes):
        encoded, codes = encoded[independent], codes[independent]
    is_second, class_sizes = codes == 1, tuple(np.bincount(codes).tolist())
    values = [encoded[:, feature] for feature in used]
    are_nominal = [feature in prepared.table.levels for feature in used]
    n_columns = len(dataset.blocks.columns(used))
    with single_threaded_blas():
        p_values = [
            alone_p_value(*feature, is_second) for feature in zip(values, are_nominal, strict=True)
        ]
        rows = _drawn_rows(is_second, np.random.default_rng(random_state))
        if len(used) > 1:
            if obstacle := _obstacle(len(rows), min(class_sizes), n_columns):
                notices.append(
                    f"Features were tested only on their own: {obstacle}. To test combinations, "
                    f"name fewer in {option_text('features')}."
                )
            else:
                drawn = [own[rows] for own in values]
                p_values += conditional_p_values(drawn, are_nominal, is_second[rows])
                if len(rows) < len(is_second):
                    notices.append(f"Combinations were tested on {len(rows):,} random rows.")
    adjusted = holm(np.array(p_values)).tolist()
    alone, conditional = adjusted[: len(used)], adjusted[len(used) :] or [None] * len(used)
    return Usefulness(
        classes=taken.outcome.classes,
        class_sizes=class_sizes,
        alpha=float(alpha),
        set_is_useful=bool(min(adjusted) <= alpha),
        features=tuple(
            FeatureEvidence(dataset.names[feature], _verdict(first, second, alpha), first, second)
            for feature, first, second in zip(used, alone, conditional, strict=True)
        ),
        notices=tuple(notices),
    )


def holm(p_values: Reals) -> Reals:
    """Adjusted so that rejecting those up to α errs anywhere with probability at most α."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def _verdict(p_alone: float, p_conditional: float | None, alpha: float) -> str:
    if p_alone <= alpha:
        return ALONE
    return COMBINED if p_conditional is not None and p_conditional <= alpha else NO_EVIDENCE


def _values(prepared: Prepared) -> Reals:
    """A number, or a level's code, for each cell. A gap that tells something lies below them."""
    table, encoding = prepared.table, prepared.encoding
    values = encoding.values(table)
    for at in np.flatnonzero(encoding.informative | np.isnan(values).any(axis=0)):
        low, high = np.fmin.reduce(values[:, at]), np.fmax.reduce(values[:, at])
        values[np.isnan(table.numbers[:, at]), at] = low - ((high - low) or abs(low) + 1) / 10
    return values


def _drawn_rows(is_second: Mask, rng: np.random.Generator) -> Integers:
    """Drawing by class leaves a feature's law, given the class and the others, as it is."""
    members = np.flatnonzero(~is_second), np.flatnonzero(is_second)
    return np.concatenate(
        [
            rows if len(rows) <= MAX_CLASS_ROWS else rng.choice(rows, MAX_CLASS_ROWS, replace=False)
            for rows in members
        ]
    )


def _obstacle(n_rows: int, smaller: int, n_columns: int) -> str | None:
    """Why combinations cannot be tested."""
    if smaller < (needed := n_columns + _SPARE_ROWS):
        return f"combinations need {needed:,} rows a class, and the smaller has {smaller:,}"
    if n_columns > (most := int((MAX_WORK / n_rows) ** (1 / 3))):
        return f"with these rows the limit is {most:,} columns, and there are {n_columns:,}"
    return None
