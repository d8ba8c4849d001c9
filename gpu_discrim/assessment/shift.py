"""Which of a model's features differ between its training rows and new ones."""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..models.linear import LinearModel
from ..models.training import Levels, Numbers, learn_profiles
from ..tables.table import Table
from ..utils.arrays import Reals

# A change counts if it is this large, and beyond chance at this level over all features.
_LEAST_SDS, _LEAST_SHARE, _LEVEL = 0.3, 0.12, 0.05
_TESTS_OF_A_FEATURE = 4


class Shift(NamedTuple):
    """How one feature of the new rows differs from training. A category has only `changes`."""

    changes: tuple[str, ...]
    """In words, such as "higher", "more spread out" or "more often north"."""
    training_mean: float | None = None
    """The mean in the training rows."""
    mean: float | None = None
    """The mean in the new rows."""
    training_sd: float | None = None
    """The standard deviation in the training rows."""
    sd: float | None = None
    """The standard deviation in the new rows."""


class _Comparison(NamedTuple):
    """The mean of some values of the new rows, against what training leads one to expect."""

    values: Reals
    """NaN for a row that does not count."""
    expected: float
    variance: float
    """Of one training row's value."""
    least: float
    words: tuple[str | None, str | None]
    """For a fall and for a rise."""


def find_shifts(
    model: LinearModel, table: Table, weights: Reals, n_units: int
) -> dict[str, Shift] | None:
    """None if the model does not record its training rows.

    `weights` give the new rows the training rows' mix of classes. A change must show with and
    without them, since another mix alone moves every useful feature.
    """
    if model.training is None:
        return None
    limit = NormalDist().inv_cdf(1 - _LEVEL / (2 * _TESTS_OF_A_FEATURE * len(model.features)))
    if model.missing == "drop":
        # Training saw only complete rows.
        complete = ~np.isnan(table.numbers).any(axis=1)
        table, weights = table.rows(complete), weights[complete]
        n_units = max(1, round(n_units * complete.mean()))
    codes, found = model.encoding.values(table), {}
    for at, (name, profile) in enumerate(zip(model.features, model.training.profiles, strict=True)):
        values = table.numbers[:, at]
        if isinstance(profile, Levels):
            comparisons = _of_levels(codes[:, at], profile, model.encoding.levels[at])
        else:
            comparisons = _of_numbers(values, profile)
        words = (
            _change(own, weights, model.training.n_rows, n_units, limit) for own in comparisons
        )
        if changes := tuple(dict.fromkeys(filter(None, words))):
            found[name] = Shift(changes)
            if isinstance(profile, Numbers) and len(known := values[~np.isnan(values)]) > 1:
                unit = np.abs(known).max() or 1.0
                mean, sd = unit * (known / unit).mean(), unit * (known / unit).std(ddof=1)
                found[name] = Shift(changes, profile.mean, float(mean), profile.sd, float(sd))
    return found


def looks_like_training(model: LinearModel, table: Table) -> bool:
    if model.training is None or model.training.n_rows != len(table.numbers):
        return False
    pairs = zip(model.training.profiles, learn_profiles(table, model.encoding), strict=True)
    numeric = [(old, new) for old, new in pairs if isinstance(old, Numbers)]
    return bool(numeric) and all(np.allclose(old[1:3], new[1:3], 1e-9, 0) for old, new in numeric)


def _of_share(events: Reals, expected: float, words: tuple[str | None, str | None]) -> _Comparison:
    return _Comparison(events * 1.0, expected, expected * (1 - expected), _LEAST_SHARE, words)


def _of_levels(codes: Reals, profile: Levels, levels: tuple[str, ...]) -> Iterator[_Comparison]:
    for code, (level, expected) in enumerate(zip(levels, profile.shares, strict=True)):
        yield _of_share(codes == code, expected, (f"less often {level}", f"more often {level}"))


def _of_numbers(values: Reals, profile: Numbers) -> Iterator[_Comparison]:
    blank, (_, first, median, third, _) = values * 0, profile.quantiles
    if profile.sd > 0:
        with np.errstate(over="ignore"):
            standard = np.clip((values - profile.mean) / profile.sd, -1e6, 1e6)
        yield _Comparison(standard, 0.0, 1.0, _LEAST_SDS, ("lower", "higher"))
    # A long tail hides a change from the mean, but not from the quartiles. Values that tie with a
    # quartile count against the change.
    yield _of_share(blank + (values > median), 0.5, (None, "higher"))
    yield _of_share(blank + (values < median), 0.5, (None, "lower"))
    # Values that have moved leave the quartiles too, so both ends must gain.
    ends = values < first, values > third
    known = np.count_nonzero(~np.isnan(values))
    if all(end.sum() > known / 4 for end in ends):
        yield _of_share(blank + (ends[0] | ends[1]), 0.5, (None, "more spread out"))
    yield _of_share(blank + ((values > first) & (values < third)), 0.5, (None, "less spread out"))
    yield _of_share(np.isnan(values), profile.missing, ("less often missing", "more often missing"))


def _change(
    own: _Comparison, weights: Reals, n_training: int, n_units: int, limit: float
) -> str | None:
    if not (known := ~np.isnan(own.values)).any():
        return None
    values, rises = own.values[known] - own.expected, set()
    for shares in (np.ones(len(values)), weights[known]):
        shares = shares / shares.sum()
        change = shares @ values
        # One wild value is no shift, so it widens the new rows' own variance.
        variance = max(own.variance, shares @ (values - change) ** 2)
        n_new = n_units / len(known) / (shares @ shares)
        chance = limit * math.sqrt(variance * (1 / n_training + 1 / n_new))
        if abs(change) < max(own.least, chance):
            return None
        rises.add(int(change > 0))
    return own.words[rises.pop()] if len(rises) == 1 else None
