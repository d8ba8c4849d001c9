"""The measures of an equation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..models.equation import Equation
from ..utils.arrays import Array, Reals
from ..utils.markup import Block, Grid, Heading
from .calibration import linear_slope
from .evaluation import Evaluation, HeldOut, Origins, cells, one_cell, spread_out
from .metrics import Design, Estimate, Interval, mean, mean_ratio, root_mean


class Site(NamedTuple):
    """An equation's figures in one group."""

    n_rows: int
    """The number of rows judged."""
    error: float
    """The root mean squared error."""
    interval: Interval
    """The 95% interval of `error`."""
    bias: float
    """The mean of predicted minus observed."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TargetMeasures(Evaluation):
    """What `assess` and `validate` both report of an equation."""

    error_name, error_format = "RMSE", ".4g"

    model: Equation
    """The equation that was validated, or in `assess` the one fitted to all rows."""
    r_squared: float | None
    """1 − (`error` / `mean_error`)², which is negative if the mean predicts better. `None` if the
    target does not vary."""
    r_squared_interval: Interval | None
    """The 95% interval of `r_squared`."""
    mean_error: float
    """The root mean squared error of predicting the mean: in `assess` the training rows' mean, and
    in `validate` the new rows'."""
    bias: float
    """The mean of predicted minus observed."""
    bias_interval: Interval
    """The 95% interval of `bias`."""

    @property
    def rmse(self) -> float:
        """The root mean squared error: another name for `error`."""
        return self.error

    def _answers(self) -> dict[str, Array]:
        return {"observed": self.held_out.labels, "predicted": self.held_out.predicted}

    def _versus_guessing(self) -> str:
        explained = one_cell((self.r_squared, self.r_squared_interval), ".3f")
        return f"R² is {explained}, and the mean gives 0."

    def _measures(self) -> Iterator[Block]:
        slope = self.calibration_slope, self.calibration_slope_interval
        rows = [
            ["R²", *cells((self.r_squared, self.r_squared_interval), ".3f")],
            ["Bias (predicted minus observed)", *cells((self.bias, self.bias_interval), ".4g")],
            ["Calibration slope (1 is ideal)", *cells(slope, ".2f")],
        ]
        yield Heading("Measures on new rows")
        yield Grid(["Measure", "Value", "95% interval"], rows, numeric=(1, 2))

    def _site_columns(self, site: Site) -> dict[str, str]:
        error = one_cell((site.error, site.interval), ".4g")
        return {"Rows": f"{site.n_rows:,}", "RMSE": error, "Bias": f"{site.bias:.4g}"}


def measure_target(
    held_out: HeldOut, design: Design, origins: Origins, guessing: Reals
) -> dict[str, Any]:
    """The fields of `TargetMeasures`. `guessing` holds the squared errors of the mean."""
    misses, explained = held_out.predicted - held_out.labels, None
    error, interval = root_mean(misses**2, design.across_groups())
    if np.ptp(held_out.labels):
        unexplained, (least, most) = mean_ratio(misses**2, guessing, design.across_groups())
        explained = Estimate(1 - unexplained, (1 - most, 1 - least))
    return {
        "error": error,
        "interval": interval,
        "beats_guessing": explained is not None and explained.interval[0] > 0,
        "mean_error": float(np.sqrt(guessing.mean())),
        "sites": {name: _site(own) for name, own in origins.sites(held_out).items()},
        **spread_out("r_squared", explained),
        **spread_out("bias", mean(misses, design)),
        **spread_out(
            "calibration_slope", linear_slope(held_out.predicted, held_out.labels, design)
        ),
    }


def _site(held_out: HeldOut) -> Site:
    misses, design = held_out.predicted - held_out.labels, Design(held_out.rows, 1.0)
    return Site(design.n_units, *root_mean(misses**2, design), float(misses.mean()))
