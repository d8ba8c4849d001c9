"""What a panel adds to a baseline, and what each of its members is worth, on the same folds."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.classes import Classes
from ..data.outcome import Outcome
from ..models.rule import Rule
from ..selection.result import Selection
from ..utils.arrays import Reals
from .calibration import brier_losses
from .evaluation import HeldOut
from .metrics import Design, Estimate, Z, around, mean, root_mean
from .ranking import auc, auc_gain
from .trials import Trial

_LARGEST_LOG = 700.0


class Gain(NamedTuple):
    """Of one model over a smaller one, with paired intervals. Above 0, the larger is better."""

    error: Estimate
    """The fall in the share misclassified, or in the root mean squared error."""
    brier: Estimate | None = None
    """The fall in the Brier score. None for an equation, as is the next."""
    auc: Estimate | None = None
    """The rise in the AUC."""

    @property
    def tested(self) -> Estimate:
        """What a verdict goes by. Counting errors would waste what the probabilities tell."""
        return self.brier or self.error


class Baseline(NamedTuple):
    """A model of the given features alone, and what the panel adds to it."""

    features: tuple[str, ...]
    error: float
    brier: float | None
    auc: float | None
    gain: Gain
    adds_value: bool


class Member(NamedTuple):
    gain: Gain
    """Of the folds' panels over the same panels without it, refitted. Folds that did not choose it
    gain nothing."""
    effects: dict[str, float]
    """By term, and with several classes by class: the odds ratio, or the change in an equation's
    prediction, for one SD of a number or for a level. Empty on a quadratic boundary."""
    odds_ratio: float | None
    """The first of those, for a number and two classes."""


def _brier_losses(log_odds: Reals, outcome: Outcome, rows: HeldOut) -> Reals:
    """At the table's class shares. Under other priors, noise that happens to favour the commoner
    class would pass for a gain."""
    assert isinstance(outcome, Classes)
    shift = replace(outcome, given_priors=None).baseline - outcome.baseline
    return brier_losses(log_odds + shift, rows.labels)


def _gain(larger: Reals, smaller: Reals, outcome: Outcome, rows: HeldOut, design: Design) -> Gain:
    truth = outcome.rows(rows.rows)
    after, before = (truth.losses(truth.decide(own)) for own in (larger, smaller))
    if rows.labels.dtype.kind == "f":
        roots = [root_mean(own, design).value for own in (before, after)]
        first, second = (
            (own - own.mean()) / (2 * root * len(own) or 1.0)
            for own, root in zip((before, after), roots, strict=True)
        )
        return Gain(around(roots[0] - roots[1], design.margin(first - second)))
    fall, (_, high) = mean(before - after, design)
    # A few rows decide this difference, so one more is imagined on each side (Bonett and Price).
    unseen = Z * math.sqrt(2 * design.inflation) / len(np.unique(design.units))
    margin = math.hypot(high - fall, unseen * bool((larger != smaller).any()))
    briers = _brier_losses(smaller, outcome, rows) - _brier_losses(larger, outcome, rows)
    areas = auc_gain(larger, smaller, rows.labels, rows.folds, design)
    limits = max(fall - margin, -1.0), min(fall + margin, 1.0)
    return Gain(Estimate(fall, limits), mean(briers, design), areas)


def judge_baseline(
    features: tuple[str, ...], trials: list[Trial], outcome: Outcome, rows: HeldOut, design: Design
) -> Baseline | None:
    if not features:
        return None
    outputs = np.concatenate([trial.parts.baseline for trial in trials])
    gain, truth = _gain(rows.log_odds, outputs, outcome, rows, design), outcome.rows(rows.rows)
    loss = float(truth.losses(truth.decide(outputs)).mean())
    adds = gain.tested.interval[0] > 0
    if gain.brier is None:
        return Baseline(features, math.sqrt(loss), None, None, gain, adds)
    brier = _brier_losses(outputs, outcome, rows)
    area = auc(outputs, rows.labels, rows.folds, design)
    return Baseline(features, loss, float(brier.mean()), area.value if area else None, gain, adds)


def judge_members(
    final: Selection, trials: list[Trial], outcome: Outcome, rows: HeldOut, design: Design
) -> dict[str, Member]:
    """Dropping members from the final panel itself would flatter them: the test rows chose it."""
    whole, members = np.concatenate([trial.parts.panel for trial in trials]), {}
    assert final.plan is not None
    menu = final.plan.problem.menu
    for feature in menu.owners(final.best.indices):
        without = [trial.parts.without.get(feature, trial.parts.panel) for trial in trials]
        gain = _gain(whole, np.concatenate(without), outcome, rows, design)
        parts = [_effects(final, column) for column in menu.members([feature])]
        effects = {term: effect for own, _ in parts for term, effect in own.items()}
        members[menu.names[feature]] = Member(
            gain, effects, parts[0][1] if len(parts) == 1 else None
        )
    return members


def _effects(result: Selection, feature: int) -> tuple[dict[str, float], float | None]:
    assert result.plan is not None
    model, dataset = result.model, result.plan.problem.dataset
    encoding = model.encoding
    if feature not in model.indices or model.terms != encoding.terms:
        return {}, None
    at = model.indices.index(feature)
    own = slice(*encoding.blocks.starts[at : at + 2])
    terms, changes = model.terms[own], model.coefficients[:, own].copy()
    if is_number := at not in encoding.levels:
        correction = math.sqrt(dataset.n_rows / (dataset.n_rows - 1))
        changes[:, 0] *= dataset.scales[dataset.blocks.starts[feature]] * correction
    if not isinstance(model, Rule):
        return dict(zip(terms, changes[0].tolist(), strict=True)), None
    ratios, is_pair = np.exp(np.minimum(changes, _LARGEST_LOG)), len(model.classes) == 2
    effects = {
        term if is_pair else f"{term} ({label})": float(ratios[code, place])
        for place, term in enumerate(terms)
        for code, label in enumerate(model.classes[1:])
    }
    return effects, float(ratios[0, 0]) if is_pair and is_number else None
