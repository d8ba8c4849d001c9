"""Errors, their intervals and the ROC curve, from held-out predictions."""

import math

import numpy as np

from ..utils.arrays import Integers, Mask, Reals

_Z = 1.959964
_ROC_POINTS = 501
# Folds share their training rows, so their errors vary more than independent trials would. This
# factor on the variance comes from `python -m benchmarks.coverage`.
VARIANCE_INFLATION = 2.5


def weighted_error(
    wrong: Mask, weights: Reals, units: Integers
) -> tuple[float, tuple[float, float]]:
    """The error and its 95% Wilson interval. Entries of one unit (a row, or a group) may go
    together."""
    weights = weights / weights.sum()
    error = float(min(1.0, weights @ wrong))
    _, owner = np.unique(units, return_inverse=True)
    unit_weights = np.bincount(owner, weights)
    n_trials, fewest = 1 / np.sum(weights**2), 1 / np.sum(unit_weights**2)
    # The units' own spread tells how far between those two counts the truth lies.
    variance = np.sum(np.bincount(owner, weights * (wrong - error)) ** 2) / max(
        1 - 1 / fewest, 1e-9
    )
    n_effective = error * (1 - error) / variance if variance > 1e-18 else fewest
    n = float(np.clip(n_effective, fewest, n_trials)) / VARIANCE_INFLATION
    centre = (error + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * math.sqrt(error * (1 - error) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return error, (max(0.0, min(error, centre - half)), min(1.0, max(error, centre + half)))


def mean_ratio(first: Reals, second: Reals, units: Integers) -> tuple[float, tuple[float, float]]:
    """The mean of `first` over that of `second`, and its 95% interval by the delta method.

    Squared errors are skewed, so the interval is symmetric in the ratio's logarithm.
    """
    from scipy.special import stdtrit

    if not first.any():
        return 0.0, (0.0, 0.0)
    ratio = float(first.mean() / second.mean())
    owner = np.unique(units, return_inverse=True)[1]
    shares = np.bincount(owner, first / first.sum() - second / second.sum())
    freedom = max(1, len(shares) - 1)
    variance = VARIANCE_INFLATION * np.sum(shares**2) * len(shares) / freedom
    factor = math.exp(stdtrit(freedom, 0.975) * math.sqrt(variance))
    return ratio, (ratio / factor, ratio * factor)


def balancing_weights(labels: Integers) -> Reals:
    return 1.0 / np.bincount(labels)[labels]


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


def mean_auc(log_odds: Reals, labels: Integers, folds: Integers) -> float | None:
    """None if no fold holds two classes."""
    scores, areas = class_scores(log_odds), []
    for code in range(scores.shape[1]):
        above, tied, n_negatives = _placements(scores[:, code], labels == code, folds)
        if n_negatives.any():
            areas.append(1 - (above + tied / 2).sum() / n_negatives.sum())
    return float(np.mean(areas)) if areas else None
