"""What a model records of its training rows, to tell when new rows are unlike them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..tables.encoding import Encoding
from ..tables.quantiles import quantiles
from ..tables.table import Table
from ..utils.arrays import Mask, Reals

# A limit lies beyond the extreme value by this many times that value's distance from the median.
# Skewed measurements have long tails, which ratios shorten.
_REACH, _RATIO_REACH = 3.0, 1.5
# The extremes of so few rows say little, and the reach doubles.
_FEW_ROWS = 15
_LARGEST = np.finfo(np.float64).max


class Numbers(NamedTuple):
    """A numeric feature's training values, in the table's own units."""

    missing: float
    """The share of rows that lack a value."""
    mean: float
    """The mean of the others."""
    sd: float
    """Their standard deviation."""
    quantiles: list[float]
    """The least value, the three quartiles and the greatest."""
    limits: list[float]
    """A value below the first or above the second is far outside."""


class Levels(NamedTuple):
    """A categorical feature's training values."""

    shares: list[float]
    """Each level's share of the rows."""


@dataclass(frozen=True, eq=False)
class Training:
    """Statistics of the rows that a model was fitted to."""

    n_rows: int
    """The number of rows."""
    profiles: list[Numbers | Levels]
    """For each feature its mean, SD, quartiles and limits, or the shares of its levels."""
    baseline: Reals
    """The class priors, or the target's mean."""
    neutral: Reals
    """For each sum and term, the value that stands in where the term is unknown."""
    output_sds: Reals
    """The standard deviation of each sum."""
    class_shares: Reals
    """Each class's share of the rows, whatever the priors. Just 1 for an equation."""

    @cached_property
    def bounds(self) -> Reals:
        """(4, features): the lower limit, the least and greatest values, and the upper limit."""
        return np.transpose(
            [
                (own.limits[0], own.quantiles[0], own.quantiles[-1], own.limits[1])
                if isinstance(own, Numbers)
                else (-np.inf, -np.inf, np.inf, np.inf)
                for own in self.profiles
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "n_rows": self.n_rows,
            "profiles": [own._asdict() for own in self.profiles],
            "baseline": self.baseline.tolist(),
            "neutral": self.neutral.tolist(),
            "output_sds": self.output_sds.tolist(),
            "class_shares": self.class_shares.tolist(),
        }


def learn_profiles(table: Table, encoding: Encoding) -> list[Numbers | Levels]:
    numbers, n_rows = table.numbers, len(table.numbers)
    marks = quantiles(numbers, [0, 0.25, 0.5, 0.75, 1])
    gaps = np.isnan(numbers)
    counts = n_rows - np.count_nonzero(gaps, axis=0)
    # In these units no sum or square overflows.
    units = np.maximum(np.abs(marks).max(axis=0), np.finfo(np.float64).tiny)
    scaled = numbers / units
    scaled[gaps] = 0.0
    means = scaled.sum(axis=0) / np.maximum(counts, 1)
    scaled -= means
    scaled[gaps] = 0.0
    sds = np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / np.maximum(counts - 1, 1))
    offsets, logged = np.zeros(len(counts)), np.zeros(len(counts), dtype=bool)
    for position, logarithm in encoding.logarithms.items():
        offsets[position], logged[position] = logarithm.offset, True
    limits = _limits(marks[::2], 1 + _FEW_ROWS / np.maximum(counts, 1), offsets, logged)
    columns = (1 - counts / n_rows, means * units, sds * units, marks.T, limits.T)
    profiles: list[Numbers | Levels] = list(map(Numbers, *(own.tolist() for own in columns)))
    if encoding.levels:
        codes = encoding.values(table)
        for position in encoding.levels:
            known = codes[~np.isnan(codes[:, position]), position]
            shares = np.bincount(known.astype(np.int64)) / n_rows
            profiles[position] = Levels(shares.tolist())
    return profiles


def _limits(marks: Reals, leeway: Reals, offsets: Reals, logged: Mask) -> Reals:
    """(2, features), from the least values, the medians and the greatest.

    Too small a unit takes a positive value only as far as zero, so it shows in ratios alone.
    """
    with np.errstate(all="ignore"):
        low, high = _beyond(marks, _REACH * leeway)
        ratios = np.exp(_beyond(np.log(marks + offsets), _RATIO_REACH * leeway)) - offsets
    least, median, greatest = marks
    # A bell that happens to end just above zero can well go below it.
    is_ratio_scale = (4 * least > median) | (greatest - median > 2 * (median - least))
    low = np.where((least > 0) & is_ratio_scale, np.fmax(low, ratios[0]), low)
    limits = np.where(logged, [np.fmax(ratios[0], 0.0), ratios[1]], [low, high])
    # Rounding must not leave a training value outside.
    limits = np.array([np.fmin(limits[0], marks[0]), np.fmax(limits[1], marks[2])])
    return np.asarray(np.clip(limits, -_LARGEST, _LARGEST))


def _beyond(marks: Reals, reach: Reals) -> Reals:
    least, median, greatest = marks
    # The median of counts or of 0/1 values may itself be an extreme.
    below, above = np.maximum([median - least, greatest - median], (greatest - least) / 2)
    return np.array([least - reach * below, greatest + reach * above])
