"""The assessment of an equation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..selection.result import RegressionResult
from ..utils.arrays import Integers
from .metrics import mean_ratio
from .result import Assessed
from .trials import HeldOut, Trial, mean_loss_by_size


@dataclass(frozen=True, eq=False, repr=False)
class RegressionAssessment(Assessed):
    """It beats guessing if all of `r_squared_interval` lies above 0."""

    error_name, error_format = "RMSE", ".4g"

    result: RegressionResult
    r_squared: float
    """The share of `mean_error`'s square that the equations removed."""
    r_squared_interval: tuple[float, float]
    mean_error: float
    """Of always predicting the training rows' mean."""
    ridge_error: float
    """Of ridge regression on all features."""

    @property
    def rmse(self) -> float:
        return self.error

    @staticmethod
    def measure(
        result: RegressionResult, trials: list[Trial], held_out: HeldOut, units: Integers
    ) -> dict[str, Any]:
        squares = (held_out.predicted - held_out.labels) ** 2
        guessing = np.concatenate([trial.guess_losses for trial in trials])
        mean_square, limits = mean_ratio(squares, np.ones(len(squares)), units)
        unexplained, (least, most) = mean_ratio(squares, guessing, units)
        return {
            "error": math.sqrt(mean_square),
            "interval": tuple(map(math.sqrt, limits)),
            "error_by_size": {s: math.sqrt(own) for s, own in mean_loss_by_size(trials).items()},
            "beats_guessing": most < 1,
            "r_squared": 1 - unexplained,
            "r_squared_interval": (1 - most, 1 - least),
            "mean_error": math.sqrt(guessing.mean()),
            "ridge_error": math.sqrt(np.concatenate([own.full_losses for own in trials]).mean()),
        }

    @staticmethod
    def tested_error(held_out: HeldOut) -> float:
        return float(np.mean((held_out.predicted - held_out.labels) ** 2))

    @property
    def rivals(self) -> dict[str, float]:
        return {
            "always predicting the mean": self.mean_error,
            "ridge regression on all features": self.ridge_error,
        }

    def _measures(self) -> list[list[str]]:
        return [["R²", f"{self.r_squared:.3f}"]]

    def _verdict(self) -> str:
        low, high = self.r_squared_interval
        evidence = f"R² is {self.r_squared:.3f} ({low:.3f} to {high:.3f}), and the mean gives 0."
        if self.beats_guessing:
            return (
                f"The equation beats predicting the mean: {evidence}{self._versus_all_features()}"
            )
        return (
            f"Nothing beats predicting the mean beyond doubt: {evidence} Do not rely on the subset "
            "or the equation below."
        )
