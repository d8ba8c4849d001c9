"""The held-out loss of many fits, each after the factor that calibrates it best."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...backends.base import Backend
from ...data.classes import Classes
from ...data.logistic import softmax
from ...data.outcome import Outcome
from ...data.target import EXACT_FIT
from ...utils.arrays import Array, Integers, Namespace, Reals
from .offloading import Offloader, batch_cells
from .work import calibrating_work

_LARGEST_FACTOR, _N_STEPS = 10.0, 7
# Rows of doubt given to each class, or classes that are held out without error would look certain.
_DOUBT = 0.5
# Beyond a range by more than this share of it, a value is taken for a slip.
_REACH = 0.25


class Judged(NamedTuple):
    losses: Reals
    """The mean log-loss or squared error; infinite for a fit that failed in some fold."""
    factors: Reals
    null_loss: float
    """Of using no feature."""
    share: float
    """What the rows that were held out are worth, as a share of the table's."""
    least_loss: float
    """Of a fit that is right and equally sure about every row."""


def reach_of(values: Reals) -> tuple[Reals, Reals]:
    """The limits of what is plausible beside the values along the last axis."""
    low, high = values.min(axis=-1), values.max(axis=-1)
    return low - _REACH * (high - low), high + _REACH * (high - low)


def judge(
    evidence: Reals, outcome: Outcome, rows: Integers, baselines: Reals, offloader: Offloader
) -> Judged:
    """Takes (fits, outputs, rows) evidence, and the (outputs, rows) that use no feature."""
    has_failed = ~np.isfinite(evidence).all(axis=(1, 2))
    # The last fit says nothing.
    evidence = np.concatenate([evidence, evidence[:1]])
    evidence[np.append(has_failed, True)] = 0.0
    share = len(np.unique(rows)) / len(outcome.values)
    if isinstance(outcome, Classes):
        codes = outcome.codes[rows]
        weights = (np.array(outcome.stakes) / np.maximum(outcome.rows(rows).class_sizes, 1))[codes]
        weights /= weights.sum()
        job = partial(_log_losses, evidence, outcome, codes, weights)
        losses, factors = offloader.run(job, *calibrating_work(evidence.size))
        share /= len(rows) * float(weights @ weights)
        doubts, n_others = _doubts(outcome, codes, weights), len(outcome.classes) - 1
        least = -weights @ ((1 - doubts) * np.log1p(-doubts) + doubts * np.log(doubts / n_others))
    else:
        low, high = reach_of(outcome.values)
        predictions = evidence[:, 0] + baselines[0]
        plausible = np.where((predictions < low) | (predictions > high), 0.0, evidence[:, 0])
        losses, factors = _squared_errors(plausible, outcome.values[rows] - baselines[0])
        least = 0.0
    null_loss, losses = losses[-1], np.where(has_failed, np.inf, losses[:-1])
    return Judged(losses, factors[:-1], null_loss, share, float(least))


def _squared_errors(evidence: Reals, truth: Reals) -> tuple[Reals, Reals]:
    squares = np.maximum(np.einsum("fr,fr->f", evidence, evidence), np.finfo(float).tiny)
    factors = np.clip(evidence @ truth / squares, 0.0, _LARGEST_FACTOR)
    errors = np.mean((truth - factors[:, None] * evidence) ** 2, axis=1)
    return np.maximum(errors, EXACT_FIT * np.mean(truth**2)), factors


def _doubts(outcome: Classes, codes: Integers, weights: Reals) -> Reals:
    """They weigh as the lightest rows do, or a common class's would drown a rare class."""
    doubts: Reals = (_DOUBT / (np.array(outcome.class_sizes) + 2))[codes] * weights.min() / weights
    return doubts


def _log_losses(
    evidence: Reals, outcome: Classes, codes: Integers, weights: Reals, backend: Backend
) -> Reals:
    """Each fit's loss, and its factor."""
    xp, n_classes, stakes = backend.xp, len(outcome.classes), np.array(outcome.stakes)
    doubts = _doubts(outcome, codes, weights)
    is_own = codes == np.arange(1, n_classes)[:, None]
    truth = np.where(is_own, 1 - doubts, doubts / (n_classes - 1)) * weights
    offsets = np.log(stakes[1:] / stakes[0])[:, None]
    given = [xp.asarray(own) for own in (truth, offsets, weights)]
    step = max(1, batch_cells(backend) // evidence[0].size)
    batches = (xp.asarray(evidence[at : at + step]) for at in range(0, len(evidence), step))
    return np.hstack([backend.download(_calibrate(xp, own, *given)) for own in batches])


def _calibrate(
    xp: Namespace, evidence: Array, truth: Array, offsets: Array, weights: Array
) -> Array:
    """Newton's method from a factor of 0, where the loss curves about the most."""
    support, factors = xp.sum(evidence * truth, axis=(1, 2)), xp.zeros(evidence.shape[0])
    for _ in range(_N_STEPS):
        weighted = softmax(xp, factors[:, None, None] * evidence + offsets)[0] * evidence
        means = xp.sum(weighted, axis=1)
        curvatures = (xp.sum(weighted * evidence, axis=1) - means**2) @ weights
        steps = (support - means @ weights) / xp.maximum(curvatures, 1e-12)
        # Beside a rare class a step can overshoot, and the next must not fall back to 0.
        factors = xp.minimum(xp.maximum(factors + steps, factors / 2), _LARGEST_FACTOR)
    _, surprises = softmax(xp, factors[:, None, None] * evidence + offsets)
    return xp.stack([surprises @ weights - factors * support - xp.sum(offsets * truth), factors])
