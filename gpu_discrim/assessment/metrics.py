"""Shares and means of held-out rows, with 95% intervals that respect groups and folds."""

import math
from typing import NamedTuple

import numpy as np

from ..utils.arrays import Array, Integers, Mask, Reals

Z = 1.959963984540054
# Folds share their training rows, so their errors vary more than independent trials would. This
# factor on the variance comes from `python -m benchmarks.coverage`.
VARIANCE_INFLATION = 2.5

Interval = tuple[float, float]


class Estimate(NamedTuple):
    """A measure with its uncertainty."""

    value: float
    """The point estimate."""
    interval: Interval
    """Its lower and upper 95% confidence limits."""


class Design(NamedTuple):
    """How some entries depend on each other."""

    units: Integers
    """Entries of one unit, a row or a group, may err together."""
    inflation: float
    """Of every variance: 1 for a fixed model, and more in cross-validation."""
    groups: Integers | None = None
    """Those that were held out whole. A few sites are groups, though their rows are the units."""

    def rows(self, chosen: Array) -> "Design":
        return Design(self.units[chosen], self.inflation)

    def across_groups(self) -> "Design":
        """For the headline, which must hold at a new site too."""
        return self if self.groups is None else Design(self.groups, self.inflation)

    @property
    def n_units(self) -> int:
        return int(np.count_nonzero(np.bincount(self.units)))

    @property
    def owners(self) -> Integers:
        """The units, numbered from zero."""
        return (np.cumsum(np.bincount(self.units) > 0) - 1)[self.units]

    def margin(self, influences: Reals, alone: float | None = None) -> float:
        """Half the interval of a statistic that each entry moves by its influence.

        `alone` is a variance known for independent entries, which groups can only raise.
        """
        return self.margin_by_unit(np.bincount(self.owners, influences), alone)

    def margin_by_unit(self, totals: Array, alone: float | None) -> float:
        from scipy.special import stdtrit

        freedom = max(1, len(totals) - 1)
        margin = stdtrit(freedom, 0.975) * math.sqrt(totals @ totals * len(totals) / freedom)
        if alone is not None:
            margin = max(Z * math.sqrt(alone), margin * (len(totals) < len(self.units)))
        return float(margin * math.sqrt(self.inflation))


def around(value: float, margin: float) -> Estimate:
    return Estimate(float(value), (float(value - margin), float(value + margin)))


def share(events: Mask, design: Design, weights: Reals | None = None) -> Estimate:
    """With Wilson's interval."""
    weights = np.ones(len(events)) if weights is None else weights
    value = float(min(1.0, weights @ events / weights.sum()))
    weights, owner = weights / weights.sum(), design.owners
    n_trials, fewest = 1 / np.sum(weights**2), 1 / np.sum(np.bincount(owner, weights) ** 2)
    # The units' own spread tells how far between those two counts the truth lies.
    variance = np.sum(np.bincount(owner, weights * (events - value)) ** 2) / max(
        1 - 1 / fewest, 1e-9
    )
    n_effective = value * (1 - value) / variance if variance > 1e-18 else fewest
    return Estimate(value, wilson(value, np.clip(n_effective, fewest, n_trials) / design.inflation))


def wilson(value: float, n_trials: float) -> Interval:
    n = float(n_trials)
    centre = (value + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * math.sqrt(value * (1 - value) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return max(0.0, min(value, centre - half)), min(1.0, max(value, centre + half))


def mean(values: Reals, design: Design) -> Estimate:
    return around(values.mean(), design.margin((values - values.mean()) / len(values)))


def mean_ratio(first: Reals, second: Reals, design: Design) -> Estimate:
    """The mean of `first` over that of `second`, by the delta method.

    Squared errors are skewed, so the interval is symmetric in the ratio's logarithm.
    """
    if not first.any():
        return Estimate(0.0, (0.0, 0.0))
    ratio = float(first.mean() / second.mean())
    factor = math.exp(design.margin(first / first.sum() - second / second.sum()))
    return Estimate(ratio, (ratio / factor, ratio * factor))


def root_mean(squares: Reals, design: Design) -> Estimate:
    value, (low, high) = mean_ratio(squares, np.ones(len(squares)), design)
    return Estimate(math.sqrt(value), (math.sqrt(low), math.sqrt(high)))


def balancing_weights(labels: Integers) -> Reals:
    return 1.0 / np.bincount(labels)[labels]
