"""Threshold regression: a step function, cut wherever neighbouring values jump."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..tables.frames import refuse_other_order
from ..tables.limits import MAX_ROWS
from ..tables.table import as_known_table
from ..utils.arrays import Reals
from ..utils.checks import check_not_negative, check_whole
from .boxes import cut_between
from .variables import as_columns

MAX_TRUE_STEPS = 500
# Sums of the rows must not overflow.
_LARGEST_Y = 1e300


@dataclass(frozen=True)
class StepFunction:
    """A function that is constant between cuts."""

    cuts: tuple[float, ...]
    """Where it jumps, ascending."""
    levels: tuple[float, ...]
    """Its values: `levels[i]` holds for `cuts[i - 1] < x <= cuts[i]`."""

    def __post_init__(self) -> None:
        try:
            cuts, levels = tuple(map(float, self.cuts)), tuple(map(float, self.levels))
        except (TypeError, ValueError):
            raise InputError("cuts and levels must each be a sequence of numbers.") from None
        if len(levels) != len(cuts) + 1:
            raise InputError(f"{len(cuts)} cuts need {len(cuts) + 1} levels, not {len(levels)}.")
        if not (np.isfinite(cuts + levels).all() and (np.diff(cuts) > 0).all()):
            raise InputError("cuts and levels must be finite, and the cuts must ascend.")
        object.__setattr__(self, "cuts", cuts)
        object.__setattr__(self, "levels", levels)

    def predict(self, x: Any) -> Reals:
        """The level at each value of `x`, or NaN where that is missing."""
        values = _column(x, "x")
        return np.where(np.isnan(values), np.nan, _levels_at(self, values))


@dataclass(frozen=True)
class StepModel:
    """A known distribution: x is uniform on [0, 1], and y is a step function of x plus noise."""

    truth: StepFunction
    """The step function, with its cuts between 0 and 1."""
    noise: float
    """The noise is uniform from minus this to plus this."""

    def __post_init__(self) -> None:
        check_not_negative("noise", self.noise)
        check_whole("The number of true steps", len(self.truth.levels), 1, MAX_TRUE_STEPS)
        if not all(0 < cut < 1 for cut in self.truth.cuts):
            raise InputError("The true cuts must lie between 0 and 1. Rescale them.")

    @property
    def bayes_level(self) -> float:
        """The least possible mean squared error, which is the variance of the noise."""
        return self.noise**2 / 3

    def sample(self, n_rows: int, random_state: int = 0) -> tuple[Reals, Reals]:
        """Draw `n_rows` values of x and of y."""
        check_whole("n_rows", n_rows, 1, MAX_ROWS)
        check_whole("random_state", random_state, 0)
        generator = np.random.default_rng(random_state)
        x = generator.random(n_rows)
        return x, _levels_at(self.truth, x) + generator.uniform(-self.noise, self.noise, n_rows)

    def risk(self, fitted: StepFunction) -> float:
        """The exact mean squared error of a step function on new rows."""
        ends = np.unique(np.clip([0, 1, *self.truth.cuts, *fitted.cuts], 0, 1))
        errors = _levels_at(self.truth, ends[1:]) - _levels_at(fitted, ends[1:])
        return float(np.diff(ends) @ errors**2) + self.bayes_level

    def expected_risk(self, n_rows: int) -> float:
        """The approximate mean of `risk` for `fit_steps` on samples of `n_rows`.

        It holds if h0 is at least `noise`, and every jump exceeds 2 (h0 + `noise`).
        """
        check_whole("n_rows", n_rows, 1)
        levels = self.truth.levels
        misplaced_cuts = float((np.diff(levels) ** 2).sum()) / (2 * (n_rows + 1))
        return self.bayes_level * (1 + len(levels) / n_rows) + misplaced_cuts

    def best_risk(self, max_steps: int | None = None) -> float:
        """The least `risk` of any function with at most `max_steps` levels."""
        if max_steps is not None:
            check_whole("max_steps", max_steps, 1)
        if max_steps is None or max_steps >= len(self.truth.levels):
            return self.bayes_level
        # The error is concave in a cut between two true cuts, so the best cuts are true ones.
        levels = np.array(self.truth.levels) - np.mean(self.truth.levels)
        widths = np.diff([0, *self.truth.cuts, 1])
        totals = np.array([np.cumsum([0, *(widths * levels**power)]) for power in range(3)])
        width, first, second = totals[:, None, :] - totals[:, :, None]
        errors = np.where(width > 0, second - first**2 / np.where(width > 0, width, 1), np.inf)
        least = errors[0]
        for _ in range(max_steps - 1):
            least = (least[:, None] + errors).min(axis=0)
        return max(0.0, float(least[-1])) + self.bayes_level


def fit_steps(x: Any, y: Any, h0: float, max_steps: int | None = None) -> StepFunction:
    """Fit a step function, with a cut wherever y jumps between neighbouring values of x.

    Rows with equal x count as one neighbour at their mean. Rows with a missing value are dropped.

    Args:
        x: One numeric input.
        y: The number to predict.
        h0: The largest size of the noise. A difference above 2 h0 is a jump.
        max_steps: The most levels. Only the largest jumps are then cut.

    Returns:
        A function that is cut midway between those neighbours, and has the mean of y on each step.
    """
    check_not_negative("h0", h0)
    if max_steps is not None:
        check_whole("max_steps", max_steps, 1)
    refuse_other_order(x, y=y)
    inputs, targets = _column(x, "x"), _column(y, "y")
    if len(inputs) != len(targets):
        raise InputError(f"x has {len(inputs):,} values and y has {len(targets):,}. Pair them.")
    if not (is_complete := ~np.isnan(inputs) & ~np.isnan(targets)).any():
        raise InputError("No row has both an x and a y. Fill in the missing values.")
    if np.abs(targets[is_complete]).max() > _LARGEST_Y:
        raise InputError(f"y has values beyond ±{_LARGEST_Y:g}. Rescale it.")
    places, place_of, counts = np.unique(
        inputs[is_complete], return_inverse=True, return_counts=True
    )
    sums = np.bincount(place_of, weights=targets[is_complete])
    jumps = np.abs(np.diff(sums / counts))
    before = np.flatnonzero(jumps > 2 * h0)
    if max_steps is not None:
        before = np.sort(before[np.argsort(-jumps[before], kind="stable")[: max_steps - 1]])
    starts = np.append(0, before + 1)
    levels = np.add.reduceat(sums, starts) / np.add.reduceat(counts, starts)
    return StepFunction(tuple(map(cut_between, places[before], places[before + 1])), tuple(levels))


def _levels_at(function: StepFunction, x: Reals) -> Reals:
    return np.array(function.levels)[np.searchsorted(function.cuts, x)]


def _column(values: Any, role: str) -> Reals:
    cells = as_columns(values, role)
    if cells.shape[1] != 1:
        raise InputError(f"{role} must be one column of numbers; its shape is {cells.shape}.")
    name = str(getattr(values, "name", None) or role)
    return as_known_table(cells, [name], [0], ()).numbers[:, 0]
