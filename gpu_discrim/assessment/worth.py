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
from .metrics import Design, Estimate, Z, around, mean
from .ranking import Area, mean_area
from .trials import Trial

_LARGEST_LOG = 700.0


class Gain(NamedTuple):
    """How much better a model does than a smaller one on the same rows, with paired intervals."""

    error: Estimate
    """The fall in the share misclassified, or in the root mean squared error."""
    brier: Estimate | None = None
    """The fall in the Brier score. `None` for an equation."""
    auc: Estimate | None = None
    """The rise in the AUC. `None` for an equation."""

    @property
    def tested(self) -> Estimate:
        """The gain that decides `adds_value`: `brier` for a rule, as it uses more than the count of
        errors does, and `error` for an equation."""
        return self.brier or self.error


class Baseline(NamedTuple):
    """A model of the baseline features alone, and what the selected features add to it."""

    features: tuple[str, ...]
    """The baseline features' names."""
    error: float
    """Its cross-validated share misclassified, or root mean squared error."""
    brier: float | None
    """Its Brier score. `None` for an equation."""
    auc: float | None
    """Its AUC. `None` for an equation."""
    gain: Gain
    """Of the whole model over the baseline."""
    adds_value: bool
    """Whether the whole interval of `gain.tested` lies above 0."""


class Member(NamedTuple):
    """What one selected feature is worth."""

    gain: Gain
    """Of each fold's subset over the same subset refitted without this feature. A fold that did not
    choose it gains nothing."""
    effects: dict[str, float]
    """By term, and with several classes by class: the odds ratio, or the change in an equation's
    prediction, for one standard deviation of a number or for a level against the first. Selection
    inflates them. Empty for a quadratic rule."""
    odds_ratio: float | None
    """For one standard deviation, if the feature is a number and there are two classes."""


class _Scored(NamedTuple):
    """How one model of each fold did on the held-out rows. An equation has only losses."""

    outputs: Reals
    losses: Reals
    briers: Reals | None = None
    area: Area | None = None


class Judge(NamedTuple):
    """Compares models by their outputs for the same held-out rows."""

    trials: list[Trial]
    outcome: Outcome
    held_out: HeldOut
    design: Design

    def baseline(self, features: tuple[str, ...]) -> Baseline:
        alone = self._score([trial.parts.baseline for trial in self.trials])
        gain = self._gain(self._score([trial.outputs for trial in self.trials]), alone)
        loss, adds = float(alone.losses.mean()), gain.tested.interval[0] > 0
        if alone.briers is None:
            return Baseline(features, math.sqrt(loss), None, None, gain, adds)
        area = alone.area.value if alone.area else None
        return Baseline(features, loss, float(alone.briers.mean()), area, gain, adds)

    def members(self, final: Selection) -> dict[str, Member]:
        """Dropping members from the final panel would flatter them: the test rows chose it."""
        assert final.plan is not None
        menu, by_fold = final.plan.problem.menu, [trial.parts for trial in self.trials]
        whole, members = self._score([own.panel for own in by_fold]), {}
        for feature in menu.owners(final.best.indices):
            without = self._score([own.without.get(feature, own.panel) for own in by_fold])
            parts = [_effects(final, column) for column in menu.members([feature])]
            effects = {term: effect for own, _ in parts for term, effect in own.items()}
            odds_ratio = parts[0][1] if len(parts) == 1 else None
            members[menu.names[feature]] = Member(self._gain(whole, without), effects, odds_ratio)
        return members

    def _score(self, by_fold: list[Reals]) -> _Scored:
        outputs, outcome, rows = np.concatenate(by_fold), self.outcome, self.held_out
        losses = outcome.rows(rows.rows).losses(outcome.decide(outputs))
        if not isinstance(outcome, Classes):
            return _Scored(outputs, losses)
        # Under other priors than the table's class shares, noise that happens to favour the
        # commoner class would pass for a gain in the Brier score.
        shift = replace(outcome, given_priors=None).baseline - outcome.baseline
        area = mean_area(outputs, rows.labels, rows.folds, self.design)
        return _Scored(outputs, losses, brier_losses(outputs + shift, rows.labels), area)

    def _gain(self, larger: _Scored, smaller: _Scored) -> Gain:
        design, before, after = self.design, smaller.losses, larger.losses
        if larger.briers is None or smaller.briers is None:
            roots = [math.sqrt(own.mean()) for own in (before, after)]
            first, second = (
                (own - own.mean()) / (2 * root * len(own) or 1.0)
                for own, root in zip((before, after), roots, strict=True)
            )
            return Gain(around(roots[0] - roots[1], design.margin(first - second)))
        fall, (_, high) = mean(before - after, design)
        # A few rows decide this difference, so one more is imagined on each side (Bonett, Price).
        unseen = Z * math.sqrt(2 * design.inflation) / design.n_units
        margin = math.hypot(high - fall, unseen * bool((larger.outputs != smaller.outputs).any()))
        return Gain(
            Estimate(fall, (max(fall - margin, -1.0), min(fall + margin, 1.0))),
            mean(smaller.briers - larger.briers, design),
            larger.area.gain_over(smaller.area, design) if larger.area and smaller.area else None,
        )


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
