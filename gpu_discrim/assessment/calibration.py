"""Whether a rule's probabilities, or an equation's predictions, can be taken at their word."""

import numpy as np

from ..models.rule import posteriors
from ..utils.arrays import Integers, Mask, Reals
from .metrics import Design, Estimate, around, share

_MOST_STEPS = 60
_MOST_BINS, _ROWS_IN_A_BIN = 10, 15


def brier_losses(log_odds: Reals, labels: Integers) -> Reals:
    """Each row's squared error: of the positive class's probability, or summed over all classes."""
    misses = posteriors(log_odds)
    misses[np.arange(len(labels)), labels] -= 1
    losses: Reals = np.sum(misses**2, axis=1) / (2 if misses.shape[1] == 2 else 1)
    return losses


def logistic_slope(log_odds: Reals, labels: Integers, design: Design) -> Estimate | None:
    """The likeliest factor on all log-odds, beside a new constant for each class.

    None if there is no finite one: the log-odds separate the classes, or do not vary.
    """
    present, labels = np.unique(labels, return_inverse=True)
    logs = np.insert(log_odds, 0, 0.0, axis=1)[:, present]
    logs = logs[:, 1:] - logs[:, :1]
    if not np.ptp(logs, axis=0).any():
        return None
    logs -= logs.mean(axis=0)
    scale = np.abs(logs).mean()
    logs /= scale
    observed = np.eye(len(present))[labels, 1:]

    def loss(point: Reals) -> float:
        own = point[1:] + point[0] * logs
        return float(np.logaddexp.reduce(own, axis=1, initial=0.0).sum() - np.sum(own * observed))

    point = np.zeros(len(present))
    for _ in range(_MOST_STEPS):
        chances = posteriors(point[1:] + point[0] * logs)[:, 1:]
        misses, expected = observed - chances, np.sum(chances * logs, axis=1, keepdims=True)
        gradients = np.column_stack([np.sum(misses * logs, axis=1), misses])
        information = np.diag([np.sum(chances * logs**2) - np.sum(expected**2), *chances.sum(0)])
        information[1:, 1:] -= chances.T @ chances
        information[0, 1:] = information[1:, 0] = np.sum(chances * (logs - expected), axis=0)
        if np.linalg.eigvalsh(information)[0] < 1e-9:
            return None
        inverse = np.linalg.inv(information)
        step = inverse @ gradients.sum(axis=0)
        if np.abs(step).max() < 1e-8:
            margin = design.margin(gradients @ inverse[0], inverse[0, 0])
            return around(point[0] / scale, margin / scale)
        before = loss(point) * (1 + 1e-12)
        point += next((own for own in step / 2 ** np.c_[:40] if loss(point + own) <= before), step)
    return None


def allowing_for_folds(slope: Estimate) -> Estimate:
    """Folds that choose different panels flatten the pooled slope, and narrow its interval too.

    So the upper margin grows with the slope's shortfall from 1. `python -m benchmarks.intervals`
    checks the amount.
    """
    value, (low, high) = slope
    return Estimate(value, (low, value + (high - value) * (1 + min(1, max(0, 1 - value)))))


def linear_slope(predicted: Reals, observed: Reals, design: Design) -> Estimate | None:
    """Of the observed on the predicted. None if the predictions do not vary."""
    if len(predicted) < 3 or not np.ptp(predicted):
        return None
    predicted, observed = predicted - predicted.mean(), observed - observed.mean()
    weights = predicted / (predicted @ predicted)
    slope = float(weights @ observed)
    # Each residual as if its row were left out, which small samples need.
    room = np.maximum(1 - 1 / len(weights) - weights * predicted, 1e-9)
    return around(slope, design.margin(weights * (observed - slope * predicted) / room))


def calibration_curve(chances: Reals, events: Mask, design: Design) -> Reals:
    """(4, bins) of equally many rows: the mean chance, the share of events, and its limits."""
    n_bins = int(np.clip(len(chances) // _ROWS_IN_A_BIN, 2, _MOST_BINS))
    bins = np.searchsorted(np.quantile(chances, np.arange(1, n_bins) / n_bins), chances)
    points = []
    for rows in (bins == own for own in np.unique(bins)):
        value, limits = share(events[rows], design.rows(rows))
        points.append([chances[rows].mean(), value, *limits])
    return np.transpose(points)
