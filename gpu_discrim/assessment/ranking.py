"""How well scores rank the classes: the ROC curve, its area, and a point on it."""

import math
from typing import NamedTuple

import numpy as np

from ..utils.arrays import Array, Integers, Mask, Reals
from .metrics import Design, Estimate, Interval, Z, around, share

_ROC_POINTS = 501
_UNLIKELY = 0.1


def _placements(scores: Reals, positive: Mask, folds: Integers) -> tuple[Reals, Reals, Reals]:
    """For each positive row: its own fold's negatives above it, tied with it, and in all.

    Each fold has its own rule and its own priors, so scores of different folds are not compared.
    """
    ranks = np.unique(-scores, return_inverse=True)[1]
    keys, starts = folds * len(scores) + ranks, folds[positive] * len(scores)
    negatives = np.sort(keys[~positive])
    first, last = np.searchsorted(negatives, [starts, starts + len(scores)]).astype(float)
    above, through = (np.searchsorted(negatives, keys[positive] + tie) - first for tie in (0, 1))
    return above, through - above, last - first


def roc_curve(scores: Reals, positive: Mask, folds: Integers) -> tuple[Reals, Reals]:
    """False and true positive rates: the folds' curves, averaged by their numbers of pairs."""
    above, tied, n_negatives = _placements(scores, positive, folds)
    rates, paired = np.linspace(0, 1, _ROC_POINTS), n_negatives > 0
    steps, owner = np.unique(
        np.stack([above, tied])[:, paired] / n_negatives[paired], axis=1, return_inverse=True
    )
    weights = np.bincount(owner.ravel(), n_negatives[paired], steps.shape[1]) / max(
        1, n_negatives.sum()
    )
    # A tie makes a slanted step.
    widths = np.maximum(steps[1], 1e-12)
    true = [weights @ np.clip((rate - steps[0] + 1e-12) / widths, 0, 1) for rate in rates]
    return np.append(0, rates), np.append(0, true)


def class_scores(log_odds: Reals) -> Reals:
    """(rows, classes): each class's log-odds against all the others."""
    logs = np.insert(log_odds, 0, 0.0, axis=1)
    others = (
        np.logaddexp.reduce(np.delete(logs, code, axis=1), axis=1) for code in range(logs.shape[1])
    )
    scores: Reals = logs - np.column_stack(list(others))
    return scores


class _Area(NamedTuple):
    """An AUC, and what DeLong's variance is made of."""

    value: float
    by_entry: Reals
    """Each entry's influence, scaled so that their squares sum to the variance."""
    by_unit: Array


def _wins(scores: Reals, positive: Mask, folds: Integers) -> tuple[Reals, Reals]:
    """For each positive row: the negatives of its fold that it beats, a tie as half; and all."""
    above, tied, n_negatives = _placements(scores, positive, folds)
    return n_negatives - above - tied / 2, n_negatives


def _area(scores: Reals, positive: Mask, folds: Integers, owners: Integers) -> _Area | None:
    wins, pairs = np.zeros((2, len(scores)))
    wins[positive], pairs[positive] = _wins(scores, positive, folds)
    if not (n_pairs := pairs.sum()):
        return None
    value = wins.sum() / n_pairs
    wins[~positive], pairs[~positive] = _wins(-scores, ~positive, folds)
    influences = (wins - value * pairs) / n_pairs
    by_unit = np.bincount(owners, influences)
    if len(by_unit) < len(owners):
        # A pair within one unit has been counted at both its ends.
        cells = np.unique(folds * len(by_unit) + owners, return_inverse=True)[1]
        wins, pairs = _wins(scores, positive, cells)
        by_unit -= np.bincount(owners[positive], (wins - value * pairs) / n_pairs, len(by_unit))
    sizes = np.where(positive, positive.sum(), (~positive).sum())
    return _Area(float(value), influences * np.sqrt(sizes / np.maximum(sizes - 1, 1)), by_unit)


def _mean_area(log_odds: Reals, labels: Integers, folds: Integers, design: Design) -> _Area | None:
    """Of each class against the rest. With two, the areas are the same."""
    scores, owners = class_scores(log_odds), design.owners
    codes = range(scores.shape[1] == 2, scores.shape[1])
    areas = [own for at in codes if (own := _area(scores[:, at], labels == at, folds, owners))]
    if not areas:
        return None
    return _Area(*(np.mean(parts, axis=0) for parts in zip(*areas, strict=True)))


def auc(log_odds: Reals, labels: Integers, folds: Integers, design: Design) -> Estimate | None:
    """Over pairs of rows in one fold, with DeLong's interval. None if no fold holds two classes."""
    if (area := _mean_area(log_odds, labels, folds, design)) is None:
        return None
    margin = design.margin_by_unit(area.by_unit, float(area.by_entry @ area.by_entry))
    sizes = [len(np.unique(design.units[labels == code])) for code in np.unique(labels)]
    # A class that is all one unit shows nothing of how units vary.
    margin *= sum(size > 1 for size in sizes) > 1
    value, (low, high) = around(area.value, margin)
    # So few pairs are out of order that they cannot tell their own variance.
    if high >= 1 or low <= 0 or margin == 0:
        smallest, rest = min(sizes), sum(sizes) - min(sizes)
        if high >= 1 or margin == 0:
            low = min(low, _least_area(value, smallest, rest, design.inflation))
        if low <= 0 or margin == 0:
            high = max(high, 1 - _least_area(1 - value, smallest, rest, design.inflation))
    return Estimate(value, (max(low, 0.0), min(high, 1.0)))


def _least_area(observed: float, m: int, n: int, inflation: float) -> float:
    """The least true area within reach, with Hanley and McNeil's variance taken at that area."""
    areas = np.linspace(0, observed, 2001)
    spread = 1 + ((m + n) / 2 - 1) * ((1 - areas) / (2 - areas) + areas / (1 + areas))
    variances = inflation * areas * (1 - areas) * spread / (m * n)
    return float(areas[np.argmax((observed - areas) ** 2 <= Z**2 * variances)])


def auc_gain(
    log_odds: Reals, others: Reals, labels: Integers, folds: Integers, design: Design
) -> Estimate | None:
    """Over the `others` of the same rows, with DeLong's paired interval."""
    first, second = (_mean_area(own, labels, folds, design) for own in (log_odds, others))
    if first is None or second is None:
        return None
    by_entry = first.by_entry - second.by_entry
    margin = design.margin_by_unit(first.by_unit - second.by_unit, float(by_entry @ by_entry))
    return around(first.value - second.value, margin)


class OperatingPoint(NamedTuple):
    """The highest sensitivity among the cut-offs that reach a specificity."""

    specificity: float
    """As asked for."""
    sensitivity: float
    interval: Interval
    """It allows for the cut-off being estimated too."""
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
