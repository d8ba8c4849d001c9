"""Logistic regression with a ridge, for any number of classes and a batch of subsets at once."""

from itertools import combinations_with_replacement

import numpy as np

from ..utils.arrays import Integers, Reals
from .classes import Classes
from .dataset import Dataset
from .outcome import Weights

# The least keeps the weights of separable classes finite. The other is a typical p(1 − p), which
# makes a shrinkage weigh about as much against the rows as it does in Fisher's rule.
_LEAST_RIDGE, _RIDGE_FOR_A_ROW = 0.1, 0.06
_MOST_SHRINKAGE, _MOST_STEPS = 0.99, 60
# With noise, a fit sees at least this many noisy copies of the rows in all.
_NOISY_ROWS = 20_000


def softmax(log_odds: Reals) -> tuple[Reals, Reals]:
    """From (batch, later classes, rows): their probabilities, and minus the logarithm of the first
    class's."""
    largest = np.maximum(log_odds.max(axis=1), 0.0)
    odds = np.exp(log_odds - largest[:, None])
    totals = odds.sum(axis=1) + np.exp(-largest)
    odds /= totals[:, None]
    return odds, largest + np.log(totals)


def noisy_copies(values: Reals, noise: Reals, n_wanted: int) -> Reals:
    """(batch, columns, rows) values over and over, with (batch, columns) variances added.

    Each draw is used with both signs, so no mean moves.
    """
    if not noise.any():
        return values
    _, width, n_rows = values.shape
    n_pairs = -(-n_wanted // (2 * n_rows))
    draws = np.random.default_rng(0).standard_normal((width, n_pairs * n_rows))
    added: Reals = np.sqrt(noise)[:, :, None] * np.hstack([draws, -draws])
    return np.tile(values, 2 * n_pairs) + added


def logistic_weights(
    values: Reals, outcome: Classes, shrinkages: Reals, tolerance: float = 1e-9
) -> tuple[Reals, Reals]:
    """(batch, columns, rows) standardised values -> the (batch, later classes, columns) slopes and
    the intercepts of the log-likelihood ratios. Several copies of the rows weigh as much as one.

    Newton's method stops once a step promises less than `tolerance` of log-likelihood.
    """
    (batch, width, n_rows), n_later = values.shape, len(outcome.classes) - 1
    n_copies = n_rows // len(outcome.codes)
    terms = np.concatenate([values, np.ones((batch, 1, n_rows))], axis=1)
    truth, counts = np.tile(outcome.responses()[1:], n_copies), np.array(outcome.class_sizes)
    offsets = np.log(counts[1:] / counts[0])[:, None]
    capped = np.minimum(shrinkages, _MOST_SHRINKAGE)
    ridges = n_copies * _LEAST_RIDGE + _RIDGE_FOR_A_ROW * n_rows * capped / (1 - capped)
    # On the classes' deviations from their mean, so that the first class is like any other.
    coupling = 2 * (np.eye(n_later) - 1 / (n_later + 1))
    penalty = ridges[:, None, None] * np.kron(coupling, np.diag([*[1.0] * width, 1e-9]))
    sums = (truth @ terms.mT).reshape(batch, -1)
    weights, steps = np.zeros((2, *sums.shape))
    lowest = np.full(batch, np.inf)
    for _ in range(_MOST_STEPS):
        chances, surprises = softmax(weights.reshape(batch, n_later, -1) @ terms + offsets)
        pulls = (penalty @ weights[:, :, None])[:, :, 0]
        losses = surprises.sum(axis=1) + ((pulls / 2 - sums) * weights).sum(axis=1)
        gradients = sums - (chances @ terms.mT).reshape(batch, -1) - pulls
        curvatures = penalty + _information(terms, chances)
        newton = np.linalg.solve(curvatures, gradients[:, :, None])[:, :, 0]
        # Half of a step that overshot is taken back.
        overshot = (losses > lowest + 1e-9 * n_rows)[:, None]
        steps = np.where(overshot, steps / 2, newton)
        weights += np.where(overshot, -steps, steps)
        lowest = np.minimum(lowest, losses)
        if not overshot.any() and (newton * gradients).sum(axis=1).max() < 2 * n_copies * tolerance:
            break
    by_class = weights.reshape(batch, n_later, -1)
    return by_class[:, :, :-1], by_class[:, :, -1]


def _information(terms: Reals, chances: Reals) -> Reals:
    (batch, width, _), n_later = terms.shape, chances.shape[1]
    blocks = np.empty((batch, n_later, width, n_later, width))
    for first, second in combinations_with_replacement(range(n_later), 2):
        variances = chances[:, first] * ((first == second) - chances[:, second])
        block = (terms * variances[:, None]) @ terms.mT
        blocks[:, first, :, second] = blocks[:, second, :, first] = block
    return blocks.reshape(batch, n_later * width, -1)


def fit_logistic(
    outcome: Classes, dataset: Dataset, columns: Integers, shrinkage: float
) -> Weights:
    values = noisy_copies(dataset.values[columns][None], dataset.noise[columns][None], _NOISY_ROWS)
    slopes, levels = logistic_weights(values, outcome, np.array([shrinkage]))
    coefficients = slopes[0] / dataset.scales[columns]
    intercepts = outcome.baseline + levels[0] - coefficients @ dataset.centres[columns]
    return Weights(columns, coefficients, intercepts)
