"""Logistic regression with a ridge, for any number of classes and a batch of subsets at once."""

from itertools import combinations_with_replacement

import numpy as np

from ..utils.arrays import Array, Integers, Namespace, Reals
from .classes import Classes
from .dataset import Dataset
from .outcome import Weights

# The least keeps the weights of separable classes finite. The other is a typical p(1 − p), which
# makes a shrinkage weigh about as much against the rows as it does in Fisher's rule.
_LEAST_RIDGE, _RIDGE_FOR_A_ROW = 0.1, 0.06
_MOST_SHRINKAGE, _MOST_STEPS = 0.99, 60
# With noise, a fit sees at least this many noisy copies of the rows in all.
_NOISY_ROWS = 20_000


def softmax(xp: Namespace, log_odds: Array) -> tuple[Array, Array]:
    """From (batch, later classes, rows): their probabilities, and minus the logarithm of the first
    class's."""
    largest = xp.maximum(xp.max(log_odds, axis=1, keepdims=True), 0.0)
    odds = xp.exp(log_odds - largest)
    totals = xp.sum(odds, axis=1, keepdims=True) + xp.exp(-largest)
    odds /= totals
    return odds, (largest + xp.log(totals))[:, 0, :]


def noisy_copies(values: Reals, noise: Reals, n_wanted: int) -> Reals:
    """(columns, rows) values over and over, with each column's variance added.

    Each draw is used with both signs, so no mean moves.
    """
    if not noise.any():
        return values
    width, n_rows = values.shape
    n_pairs = -(-n_wanted // (2 * n_rows))
    draws = np.random.default_rng(0).standard_normal((width, n_pairs * n_rows))
    added: Reals = np.sqrt(noise)[:, None] * np.hstack([draws, -draws])
    return np.tile(values, 2 * n_pairs) + added


def logistic_weights(
    xp: Namespace, values: Array, outcome: Classes, shrinkages: Reals, tolerance: float = 1e-9
) -> tuple[Array, Array]:
    """(batch, columns, rows) standardised values -> the (batch, later classes, columns) slopes and
    the intercepts of the log-likelihood ratios. Several copies of the rows weigh as much as one.

    Newton's method stops once a step promises less than `tolerance` of log-likelihood. Each fit
    stops on its own, so that it does not depend on the batch.
    """
    (batch, width, n_rows), n_later = values.shape, len(outcome.classes) - 1
    n_copies, by_class = n_rows // len(outcome.codes), (batch, n_later, width + 1)
    terms = xp.concat([values, xp.full((batch, 1, n_rows), 1.0)], axis=1)
    by_row, counts = xp.matrix_transpose(terms), np.array(outcome.class_sizes)
    truth = xp.asarray(np.tile(outcome.responses()[1:], n_copies), dtype=xp.float64)
    offsets = xp.asarray(np.log(counts[1:] / counts[0])[:, None])
    capped = np.minimum(shrinkages, _MOST_SHRINKAGE)
    ridges = n_copies * _LEAST_RIDGE + _RIDGE_FOR_A_ROW * n_rows * capped / (1 - capped)
    # On the classes' deviations from their mean, so that the first class is like any other.
    coupling = np.kron(2 * (np.eye(n_later) - 1 / (n_later + 1)), np.diag([*[1.0] * width, 1e-9]))
    penalty = xp.asarray(ridges[:, None, None]) * xp.asarray(coupling)
    sums = xp.reshape(truth @ by_row, (batch, -1))
    weights, steps = xp.zeros_like(sums), xp.zeros_like(sums)
    lowest, is_done = xp.full(batch, np.inf), xp.zeros(batch, dtype=xp.bool)
    for _ in range(_MOST_STEPS):
        chances, surprises = softmax(xp, xp.reshape(weights, by_class) @ terms + offsets)
        pulls = (penalty @ weights[:, :, None])[:, :, 0]
        losses = xp.sum(surprises, axis=1) + xp.vecdot(pulls / 2 - sums, weights)
        gradients = sums - xp.reshape(chances @ by_row, (batch, -1)) - pulls
        curvatures = penalty + _information(xp, terms, chances)
        newton = xp.linalg.solve(curvatures, gradients[:, :, None])[:, :, 0]
        # Half of a step that overshot is taken back.
        overshot = losses > lowest + 1e-9 * n_rows
        steps = xp.where(overshot[:, None], steps / 2, newton)
        moved = weights + xp.where(overshot[:, None], -steps, steps)
        weights, lowest = xp.where(is_done[:, None], weights, moved), xp.minimum(lowest, losses)
        is_done |= ~overshot & (xp.vecdot(newton, gradients) < 2 * n_copies * tolerance)
        if xp.all(is_done):
            break
    weights = xp.reshape(weights, by_class)
    return weights[:, :, :-1], weights[:, :, -1]


def _information(xp: Namespace, terms: Array, chances: Array) -> Array:
    (batch, width, _), n_later = terms.shape, chances.shape[1]
    blocks = xp.empty((batch, n_later, width, n_later, width), dtype=xp.float64)
    for first, second in combinations_with_replacement(range(n_later), 2):
        variances = chances[:, first, :] * (float(first == second) - chances[:, second, :])
        block = (terms * variances[:, None, :]) @ xp.matrix_transpose(terms)
        blocks[:, first, :, second, :] = blocks[:, second, :, first, :] = block
    return xp.reshape(blocks, (batch, n_later * width, -1))


def fit_logistic(
    outcome: Classes, dataset: Dataset, columns: Integers, shrinkage: float
) -> Weights:
    values = noisy_copies(dataset.values[columns], dataset.noise[columns], _NOISY_ROWS)
    slopes, levels = logistic_weights(np, values[None], outcome, np.array([shrinkage]))
    coefficients = slopes[0] / dataset.scales[columns]
    intercepts = outcome.baseline + levels[0] - coefficients @ dataset.centres[columns]
    return Weights(columns, coefficients, intercepts)
