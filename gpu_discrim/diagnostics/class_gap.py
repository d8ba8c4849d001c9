"""The smallest possible distance between two classes, and what a sample shows of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..tables.names import Features
from ..utils.arrays import Integers, Reals
from ..utils.checks import check_choice, check_probability, check_whole
from ..utils.wording import list_text, option_text
from .closest_pairs import N_PAIRS, closest_pairs, closest_pairs_bound
from .inputs import TwoClasses, take_two_classes
from .weibull import MIN_GROUPS, WeibullFit, fit_weibull, group_minima, group_size

INTERVALS = ("closest-pairs", "weibull")
MAX_DRAWS = 1_000_000
MAX_PAIR_CELLS = 5 * 10**11


@dataclass(frozen=True)
class Gap:
    """What a sample shows of the distance between two classes, as `gap` returns it."""

    classes: tuple[Any, ...]
    """The two labels."""
    class_sizes: tuple[int, ...]
    """The number of distinct rows used of each."""
    features: tuple[str, ...]
    """The columns used: those that are numeric and vary."""
    standardised: bool
    """Whether distances are in standard deviations."""
    bounded: bool
    """Whether the classes were declared to have sharp edges."""
    estimate: float | None
    """The Weibull estimate of the gap. `None` without `bounded`, or with too few pairs of rows."""
    interval: str | None
    """The method of `lower`. `None` without `bounded`."""
    confidence: float
    """The level of `lower` and of `closer_share`."""
    lower: float
    """The lower confidence limit. Without `bounded` it is 0, as no more holds for every
    distribution."""
    upper: float
    """A distance that occurred, so the gap cannot exceed it."""
    closest_distances: tuple[float, ...]
    """The distances of the ten closest pairs that share no row, ascending."""
    closest_rows: tuple[int, ...]
    """The closest pair as positions in X, one for each class."""
    closer_share: float
    """At this confidence, at most this share of future pairs is closer than the closest seen."""
    weibull: WeibullFit | None
    """The fit behind `estimate`."""
    notices: tuple[str, ...]
    """What was done to the data, and what to beware of."""


def gap(
    X: Any,
    y: Any,
    *,
    bounded: bool = False,
    interval: str | None = None,
    confidence: float = 0.95,
    standardise: bool = False,
    n_groups: int | None = None,
    probability: float | None = None,
    tail: float | None = None,
    features: Features | None = None,
    exclude: Features = (),
    classes: Sequence[Any] | None = None,
    positive: Any = None,
    groups: Any = None,
    missing: str = "drop",
    missing_values: Any = (),
    real_values: Any = (),
    random_state: int = 0,
) -> Gap:
    """Bound the smallest Euclidean distance that can occur between rows of two classes.

    If this gap is positive, some rule makes no error. By default the result holds for any
    distribution, and so is only an upper bound.

    Args:
        X: An array or data frame, with one row for each sample.
        y: Each row's class. Two classes must remain after `classes` and `positive`.
        bounded: Declares that the classes have sharp edges. This adds an estimate and a lower
            confidence limit.
        interval: With `bounded`, the method of that limit: "closest-pairs" (the default), or the
            published "weibull", which covers too rarely.
        confidence: The level of the limit and of `closer_share`.
        standardise: Measure each feature in its standard deviation over both classes.
        n_groups: With `bounded`, how many groups of distances the Weibull estimate draws. By
            default 100.
        probability: With `tail`, sets the size of those groups: see `group_size`.
        tail: See `probability`.
        features: The only columns to use. By default all.
        exclude: Columns to leave out.
        classes: Use only the rows of these classes.
        positive: Set this class against the rest.
        groups: Each row's subject, as in `search`. Only the first row of a group in each class is
            used.
        missing: "drop" the rows with a missing value, "fill" it, or raise an "error".
        missing_values: Codes for a missing value, as in `search`.
        real_values: Values that only look like such codes.
        random_state: Seeds the groups of distances.

    Returns:
        The bounds, and the closest pairs.
    """
    check_probability("confidence", confidence)
    of_bounded = {
        "interval": interval,
        "n_groups": n_groups,
        "probability": probability,
        "tail": tail,
    }
    given: dict[str, Any] = {name: value for name, value in of_bounded.items() if value is not None}
    if given and not bounded:
        raise InputError(
            f"{option_text(next(iter(given)))} has no effect without "
            f"{option_text('bounded', True)}. Add that only if the classes have sharp edges."
        )
    interval = given.pop("interval", INTERVALS[0]) if bounded else None
    if bounded:
        check_choice("interval", interval, INTERVALS)
    n_groups, size = _draws(**given)
    taken = take_two_classes(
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
    notices = list(taken.notices)
    numeric = _numeric_features(taken, notices)
    points, unit = _points(taken, numeric, standardise)
    rows = _distinct_rows(points, taken, notices)
    first, second = points[rows[0]], points[rows[1]]

    fit = None
    n_pairs = len(first) * len(second)
    if bounded and n_pairs >= n_groups * size:
        rng = np.random.default_rng(random_state)
        fit = fit_weibull(unit * group_minima(first, second, n_groups, size, rng))
    elif bounded:
        shortage = (
            f"The Weibull estimate needs {n_groups * size:,} pairs, and the classes form "
            f"{n_pairs:,}. Add rows, or raise {option_text('tail')}."
        )
        if given or interval == "weibull":
            raise InputError(shortage)
        notices.append(shortage)

    pairs = closest_pairs(first, second)
    distances = tuple((unit * pairs["distance"]).tolist())
    lower, upper = 0.0, distances[0]
    if fit is not None and interval == "weibull":
        lower, upper = fit.lower_limit(confidence), fit.smallest
        notices.append("The Weibull interval misses the gap more often than its confidence says.")
        if lower > distances[0]:
            notices.append("Here it is refuted: the closest pair lies below its lower limit.")
    elif bounded and upper > 0 and math.isclose(upper, distances[-1]):
        notices.append(
            "The ten closest pairs tie, as on a grid. A lower limit above 0 needs continuous "
            "features."
        )
    elif bounded:
        lower = closest_pairs_bound(distances[0], distances[-1], len(numeric), confidence)
    if fit is not None and fit.estimate() > distances[0]:
        notices.append("The estimate is too high: it exceeds the distance of the closest pair.")
    positions = np.flatnonzero(taken.prepared.rows_used)
    closest = rows[0][pairs["first"][0]], rows[1][pairs["second"][0]]
    return Gap(
        classes=taken.outcome.classes,
        class_sizes=(len(first), len(second)),
        features=tuple(taken.prepared.table.names[feature] for feature in numeric),
        standardised=bool(standardise),
        bounded=bool(bounded),
        estimate=None if fit is None else fit.estimate(),
        interval=interval,
        confidence=float(confidence),
        lower=lower,
        upper=upper,
        closest_distances=distances,
        closest_rows=tuple(int(positions[row]) for row in closest),
        closer_share=-math.expm1(math.log1p(-confidence) / min(len(first), len(second))),
        weibull=fit,
        notices=tuple(notices),
    )


def _draws(n_groups: int = MIN_GROUPS, **of_size: float) -> tuple[int, int]:
    """The number of groups in the Weibull fit, and of distances in each."""
    size = group_size(**of_size)
    if check_whole("n_groups", n_groups, MIN_GROUPS) * size > MAX_DRAWS:
        raise InputError(
            f"{n_groups:,} groups of {size:,.7g} distances exceed the limit of {MAX_DRAWS:,} "
            f"distances. Lower {option_text('n_groups')} or {option_text('probability')}, or "
            f"raise {option_text('tail')}."
        )
    return n_groups, size


def _numeric_features(taken: TwoClasses, notices: list[str]) -> list[int]:
    table = taken.prepared.table
    numeric = [feature for feature in taken.features if feature not in table.levels]
    if not numeric:
        raise InputError("Every feature is categorical. A distance needs a numeric one.")
    if others := [table.names[feature] for feature in taken.features if feature in table.levels]:
        notices.append(f"Left out, because categories have no distance: {list_text(others)}.")
    if (cells := math.prod(taken.outcome.class_sizes) * len(numeric)) > MAX_PAIR_CELLS:
        raise InputError(
            f"The two class sizes times the features make {cells:.2g}, and the limit is "
            f"{MAX_PAIR_CELLS:.0e}. Use fewer rows or features."
        )
    return numeric


def _points(taken: TwoClasses, features: list[int], standardise: bool) -> tuple[Reals, float]:
    """(rows, features) and their unit. Centred and of order 1, their squares keep their digits."""
    dataset = taken.prepared.dataset.select(features)
    # A feature's second column, if any, says whether it was missing.
    columns = dataset.blocks.starts[:-1]
    values, scales = dataset.values[columns].T, dataset.scales[columns]
    if standardise:
        return values, 1.0
    if (unit := float(scales.max())) > 1e300:
        raise InputError(
            "Distances between values above 1e300 overflow. Rescale them, or give "
            f"{option_text('standardise', True)}."
        )
    return values * (scales / unit), unit


def _distinct_rows(points: Reals, taken: TwoClasses, notices: list[str]) -> list[Integers]:
    """Of each class. Copies would tie the closest pairs and make the interval falsely narrow."""
    codes, firsts = taken.outcome.codes, []
    for code in (0, 1):
        rows = np.flatnonzero(codes == code)
        firsts.append(rows[np.unique(points[rows], axis=0, return_index=True)[1]])
    if n_copies := len(points) - sum(map(len, firsts)):
        notices.append(f"Rows left out as copies of another in their class: {n_copies:,}.")
    rows = taken.independent(np.sort(np.concatenate(firsts)), notices)
    distinct = [rows[codes[rows] == code] for code in (0, 1)]
    for label, own in zip(taken.outcome.classes, distinct, strict=True):
        if len(own) < N_PAIRS:
            raise InputError(
                f"The gap needs {N_PAIRS} distinct rows a class, and {label!r} has {len(own)}, "
                "counting a group once. Add rows, or use continuous features."
            )
    return distinct
