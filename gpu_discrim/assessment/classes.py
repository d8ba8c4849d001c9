"""The assessment of a rule."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..selection.result import SearchResult
from ..utils.arrays import Integers
from ..utils.wording import option_text
from .metrics import balancing_weights, mean_auc, weighted_error
from .result import Assessed
from .trials import HeldOut, Trial, mean_loss_by_size

_PROMISING_AUC = 0.75


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Assessed):
    """It beats guessing if all of `balanced_interval` lies below 1 − 1/K."""

    error_name, error_format = "Error", ".1%"

    result: SearchResult
    balanced_error: float
    """The mean of `class_errors`."""
    balanced_interval: tuple[float, float]
    class_errors: dict[Any, float]
    auc: float | None
    """Over pairs of rows in one fold; None if there are none. With more than two classes, the mean
    of each against the rest."""
    majority_error: float
    """Of always choosing the training rows' largest class."""
    lda_error: float
    """Of shrunk linear discriminant analysis on all features."""

    @staticmethod
    def measure(
        result: SearchResult, trials: list[Trial], held_out: HeldOut, units: Integers
    ) -> dict[str, Any]:
        classes, labels = result.rule.classes, held_out.labels
        wrong = held_out.predicted != labels
        error, interval = weighted_error(wrong, np.ones(len(wrong)), units)
        balanced, balanced_interval = weighted_error(wrong, balancing_weights(labels), units)
        return {
            "error": error,
            "interval": interval,
            "error_by_size": mean_loss_by_size(trials),
            "beats_guessing": balanced_interval[1] < 1 - 1 / len(classes),
            "balanced_error": balanced,
            "balanced_interval": balanced_interval,
            "class_errors": {
                label: float(wrong[labels == code].mean()) for code, label in enumerate(classes)
            },
            "auc": mean_auc(held_out.log_odds, labels, held_out.folds),
            "majority_error": float(np.concatenate([own.guess_losses for own in trials]).mean()),
            "lda_error": float(np.concatenate([own.full_losses for own in trials]).mean()),
        }

    @staticmethod
    def tested_error(held_out: HeldOut) -> float:
        wrong = held_out.predicted != held_out.labels
        return float(np.average(wrong, weights=balancing_weights(held_out.labels)))

    @property
    def rivals(self) -> dict[str, float]:
        return {
            "always guessing the largest class": self.majority_error,
            "shrunk LDA on all features": self.lda_error,
        }

    def _measures(self) -> list[list[str]]:
        return [
            ["Balanced error", f"{self.balanced_error:.1%}"],
            *(
                [f"Error in class {label}", f"{own:.1%}"]
                for label, own in self.class_errors.items()
            ),
            ["AUC", "none: no fold holds two classes" if self.auc is None else f"{self.auc:.3f}"],
        ]

    def _verdict(self) -> str:
        evidence = (
            f"the balanced error is {self.balanced_error:.1%} "
            f"({self._error_text(*self.balanced_interval)}), and guessing gives "
            f"{1 - 1 / len(self.class_errors):.0%}."
        )
        if self.beats_guessing:
            return f"The rule beats guessing: {evidence}{self._versus_all_features()}"
        advice = "Do not rely on the subset or the rule below."
        if (self.auc or 0) >= _PROMISING_AUC:
            advice = (
                f"The AUC of {self.auc:.2f} hints at a signal. More rows may show it, or, if one "
                f"class is rare, {option_text('priors', 'equal')}."
            )
        return f"Nothing beats guessing beyond doubt: {evidence} {advice}"
