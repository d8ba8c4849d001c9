"""Whether a rule's probabilities, or an equation's predictions, can be taken at their word."""

import numpy as np

from ..data.logistic import softmax
from ..models.rule import posteriors
from ..utils.arrays import Integers, Mask, Reals
from .metrics import Design, Estimate, around, share

_MOST_STEPS, _MOST_HALVINGS = 60, 40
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
    present = np.flatnonzero(np.bincount(labels))
    # (later classes, rows)
    logs = np.vstack([np.zeros(len(labels)), log_odds.T])[present]
    logs, observed = logs[1:] - logs[0], labels == present[1:, None]
    if not np.ptp(logs, axis=1).any():
        return None
    logs -= logs.mean(axis=1, keepdims=True)
    scale = np.abs(logs).mean()
    logs /= scale
    totals = np.append(logs[observed].sum(), observed.sum(axis=1))

    def evaluate(point: Reals) -> tuple[Reals, float]:
        """The chances and the loss at a factor and some constants."""
        chances, normalisers = softmax(np, (point[1:, None] + point[0] * logs)[None])
        return chances[0], float(normalisers.sum() - point @ totals)

    point = np.zeros(len(present))
    chances, loss = evaluate(point)
    for _ in range(_MOST_STEPS):
        weighted = chances * logs
        expected, shares = weighted.sum(axis=0), chances.sum(axis=1)
        information = np.diag([np.sum(weighted * logs) - expected @ expected, *shares])
        information[1:, 1:] -= chances @ chances.T
        information[0, 1:] = information[1:, 0] = weighted.sum(axis=1) - chances @ expected
        if np.linalg.eigvalsh(information)[0] < 1e-9:
            return None
        inverse, misses = np.linalg.inv(information), observed - chances
        by_factor = np.sum(misses * logs, axis=0)
        step = inverse @ np.append(by_factor.sum(), misses.sum(axis=1))
        if np.abs(step).max() < 1e-8:
            influences = inverse[0, 0] * by_factor + inverse[0, 1:] @ misses
            return around(point[0] / scale, design.margin(influences, inverse[0, 0]) / scale)
        start, before = point, loss + 1e-12 * len(labels)
        for halvings in range(_MOST_HALVINGS):
            point = start + step / 2**halvings
            chances, loss = evaluate(point)
            if loss <= before:
                break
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
