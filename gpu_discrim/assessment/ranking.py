"""How well scores rank the classes: the ROC curve, its area, and a point on it."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..utils.arrays import Array, Integers, Mask, Reals
from .metrics import Design, Estimate, Interval, Z, around, share

_ROC_POINTS = 501
_UNLIKELY = 0.1
_LARGEST_LOGIT = 700.0


def _placements(scores: Reals, positive: Mask, folds: Integers) -> tuple[Reals, Reals, Reals]:
    """For each row: the other class's rows in its fold that lie above it, tie with it, and all.

    Each fold has its own rule and its own priors, so scores of different folds are not compared.
    """
    order = np.argsort(-scores)
    # NumPy sorts narrow integers in linear time.
    order = order[np.argsort(folds.astype(np.min_scalar_type(folds.max()))[order], kind="stable")]
    scores, folds = scores[order], folds[order]
    is_first = np.append(True, (scores[1:] != scores[:-1]) | (folds[1:] != folds[:-1]))
    # Rows that tie form a run. Counts are by class and run.
    runs, run_folds = np.empty_like(order), folds[is_first]
    runs[order] = np.cumsum(is_first) - 1
    counts = np.bincount(runs + len(run_folds) * positive, minlength=2 * len(run_folds))
    tied = counts.reshape(2, -1).astype(np.float64)
    in_fold = np.array([np.bincount(run_folds, own) for own in tied])
    above = tied.cumsum(axis=1) - tied - (in_fold.cumsum(axis=1) - in_fold).take(run_folds, axis=1)
    opposite = runs + len(run_folds) * ~positive
    return above.take(opposite), tied.take(opposite), in_fold.take(run_folds, axis=1).take(opposite)


def roc_curve(scores: Reals, positive: Mask, folds: Integers) -> tuple[Reals, Reals]:
    """False and true positive rates: the folds' curves, averaged by their numbers of pairs."""
    above, tied, n_negatives = (own[positive] for own in _placements(scores, positive, folds))
    rates, paired = np.linspace(0, 1, _ROC_POINTS), n_negatives > 0
    starts, widths = np.stack([above, tied])[:, paired] / n_negatives[paired]
    weights = n_negatives[paired] / max(1, n_negatives.sum())
    ends = np.searchsorted(rates, starts + widths - 1e-12)
    true = np.cumsum(np.bincount(ends, weights, _ROC_POINTS), dtype=np.float64)
    # A tie makes a slanted step, which the curve is partly up before its end.
    slanted = np.searchsorted(rates, starts, side="right") < ends
    steps, owner = np.unique(starts[slanted] + 1j * widths[slanted], return_inverse=True)
    for step, weight in zip(steps, np.bincount(owner, weights[slanted]), strict=True):
        on_step = (step.real < rates) & (rates < step.real + step.imag - 1e-12)
        true[on_step] += weight * (rates[on_step] - step.real) / step.imag
    return np.append(0, rates), np.append(0, true)


def class_scores(log_odds: Reals) -> Reals:
    """(rows, classes): each class's log-odds against all the others."""
    if log_odds.shape[1] == 1:
        return log_odds * [-1.0, 1.0]
    logs = np.insert(log_odds, 0, 0.0, axis=1)
    is_top = np.arange(logs.shape[1]) == logs.argmax(axis=1, keepdims=True)
    top, others = logs[is_top][:, None], np.where(is_top, -np.inf, logs)
    # The others' odds would be lost in a sum with the top class's, so they are summed apart.
    second = others.max(axis=1, keepdims=True)
    below = second + np.log(np.exp(others - second).sum(axis=1, keepdims=True))
    rest = top + np.log1p(np.exp(below - top) - np.exp(others - top))
    scores: Reals = logs - np.where(is_top, below, rest)
    return scores


class Area(NamedTuple):
    """An AUC, and what DeLong's variance is made of."""

    value: float
    by_entry: Reals
    """Each entry's influence, scaled so that their squares sum to the variance."""
    by_unit: Array

    def margin(self, design: Design) -> float:
        return design.margin_by_unit(self.by_unit, float(self.by_entry @ self.by_entry))

    def gain_over(self, other: "Area", design: Design) -> Estimate:
        """With DeLong's paired interval."""
        gain = Area(
            self.value - other.value, self.by_entry - other.by_entry, self.by_unit - other.by_unit
        )
        return around(gain.value, gain.margin(design))


def _wins(scores: Reals, positive: Mask, folds: Integers) -> tuple[Reals, Reals]:
    """For each row: its pairs that are in the right order, a tie as half; and all its pairs."""
    above, tied, pairs = _placements(scores, positive, folds)
    higher = above + tied / 2
    return np.where(positive, pairs - higher, higher), pairs


def _area(scores: Reals, positive: Mask, folds: Integers, owners: Integers) -> Area | None:
    wins, pairs = _wins(scores, positive, folds)
    # Every pair is counted at both its ends.
    if not (n_pairs := pairs.sum() / 2):
        return None
    value = wins.sum() / 2 / n_pairs
    influences = (wins - value * pairs) / n_pairs
    by_unit = np.bincount(owners, influences)
    if len(by_unit) < len(owners):
        # A pair within one unit moves that unit only once.
        cells = np.unique(folds * len(by_unit) + owners, return_inverse=True)[1]
        wins, pairs = _wins(scores, positive, cells)
        by_unit -= np.bincount(owners, wins - value * pairs) / 2 / n_pairs
    sizes = np.array([len(positive) - positive.sum(), positive.sum()])
    corrections = np.sqrt(sizes / np.maximum(sizes - 1, 1))
    return Area(float(value), influences * corrections.take(positive), by_unit)


def mean_area(log_odds: Reals, labels: Integers, folds: Integers, design: Design) -> Area | None:
    """Of each class against the rest, over pairs of rows in one fold. None if there are none."""
    scores, owners = class_scores(log_odds), design.owners
    # With two classes, both areas are the same.
    codes = range(scores.shape[1] == 2, scores.shape[1])
    areas = [own for at in codes if (own := _area(scores[:, at], labels == at, folds, owners))]
    if not areas:
        return None
    means: list[Any] = [sum(parts) / len(areas) for parts in zip(*areas, strict=True)]
    return Area(*means)


def auc(log_odds: Reals, labels: Integers, folds: Integers, design: Design) -> Estimate | None:
    """With DeLong's variance. The interval is symmetric in the logit, as a high AUC is skewed."""
    if (area := mean_area(log_odds, labels, folds, design)) is None:
        return None
    sizes = [design.rows(labels == code).n_units for code in np.flatnonzero(np.bincount(labels))]
    # A class that is all one unit shows nothing of how units vary.
    value, margin = area.value, area.margin(design) * (sum(size > 1 for size in sizes) > 1)
    low = high = value
    if margin > 0:
        factor = math.exp(min(margin / (value * (1 - value)), _LARGEST_LOGIT))
        low, high = (value / (value + (1 - value) * own) for own in (factor, 1 / factor))
    # So few pairs are out of order, or in order, that they cannot tell their own variance.
    counts = min(sizes), sum(sizes) - min(sizes), design.inflation
    if value + margin >= 1 or margin == 0:
        low = min(low, _least_area(value, *counts))
    if value - margin <= 0 or margin == 0:
        high = max(high, 1 - _least_area(1 - value, *counts))
    return Estimate(value, (low, high))


def _least_area(observed: float, m: int, n: int, inflation: float) -> float:
    """The least true area within reach, with Hanley and McNeil's variance taken at that area."""
    areas = np.linspace(0, observed, 2001)
    spread = 1 + ((m + n) / 2 - 1) * ((1 - areas) / (2 - areas) + areas / (1 + areas))
    variances = inflation * areas * (1 - areas) * spread / (m * n)
    return float(areas[np.argmax((observed - areas) ** 2 <= Z**2 * variances)])


class OperatingPoint(NamedTuple):
    """The highest sensitivity among the cut-offs that reach a specificity."""

    specificity: float
    """The specificity asked for."""
    sensitivity: float
    """The share of the positive rows above the cut-off."""
    interval: Interval
    """The 95% interval of `sensitivity`, which allows for the cut-off being estimated too."""
    cut_off: float
    """Choose the positive class above this log-odds."""


def operating_point(
    scores: Reals, positive: Mask, specificity: float, design: Design
) -> OperatingPoint:
    negatives = np.sort(scores[~positive])

    def highest_negative(level: float) -> float:
        return float(negatives[max(0, math.ceil(level * len(negatives) - 1e-9) - 1)])

    cut = highest_negative(specificity)
    value, (low, high) = share(scores[positive] > cut, design.rows(positive))
    # What the true specificity at this cut-off may be, and the sensitivities that go with that.
    loosest, strictest = share(scores[~positive] <= cut, design.rows(~positive)).interval
    most = np.mean(scores[positive] > highest_negative(loosest))
    # With very few negatives, the true cut-off may well lie above them all.
    is_bounded = specificity ** len(negatives) < _UNLIKELY
    least = np.mean(scores[positive] > highest_negative(strictest)) * is_bounded
    interval = (
        max(0.0, value - math.hypot(value - low, value - least)),
        min(1.0, value + math.hypot(high - value, most - value)),
    )
    next_score = scores[scores > cut].min(initial=np.inf)
    cut_off = (cut + next_score) / 2 if np.isfinite(next_score) else cut
    return OperatingPoint(specificity, value, interval, float(cut_off))
