"""From the held-out losses of a grid of recipes to one recipe.

The lowest of hundreds of noisy losses is mostly luck. So each recipe gets a weight that falls with
its loss, and the choice is the centre of the weights. docs/tuning.md has the rule in full.
"""

import math
from typing import NamedTuple

import numpy as np

from ...utils.arrays import Reals
from .judging import Judged
from .trials import Grid

# All in the logarithm of the loss. These are divided by √rows, as its noise is.
_TEMPERATURE, _FOR_LOGARITHMS, _FOR_SHRINKAGE, _FOR_A_LINEAR_BOUNDARY = 0.3, 1.0, 0.5, 0.5
# A feature's price. Small tables get a rebate: a fifth fewer rows support fewer features.
_PRICE, _REBATE_ROWS, _LOWEST_PRICE = 0.0029, 0.3, -0.003
# For a number, whose loss is far less noisy: both are divided by the rows.
_TARGET_PRICE, _TARGET_TEMPERATURE = 1.5, 1.0
# Two normal classes get their loss so near the least at a distance of about 8.
_NEARLY_LEAST = 1.1
# Recipes tie wherever they make the same predictions, and no machine's last digits may decide.
_DECIMALS = 6


class Shape(NamedTuple):
    n_rows: float
    """Independent ones."""
    n_features: int
    is_target: bool

    @property
    def is_wide(self) -> bool:
        return self.n_features > self.n_rows / 2

    @property
    def is_tall(self) -> bool:
        return self.n_rows >= 20 * self.n_features


class Choice(NamedTuple):
    """Places in the grid, but the size itself."""

    log: int
    form: int
    size: int
    shrinkage: int
    factor: float
    loss: float


def choose(judged: Judged, grid: Grid, shape: Shape, largest: int) -> Choice:
    weights = _weights(judged.losses, grid, shape)
    log = int(weights.sum(axis=(1, 2, 3)).round(_DECIMALS).argmax())
    form = int(weights[log].sum(axis=(1, 2)).round(_DECIMALS).argmax())
    own = weights[log, form] / weights[log, form].sum()
    places = np.arange(len(grid.shrinkages))
    centre = round(own.sum(axis=0) @ places, _DECIMALS)
    # With rows to spare, even a little shrinkage would buy near-copies of the best feature.
    if shape.is_tall and own[:, 0].sum() > own.sum(axis=0).max() / 2:
        centre, own = 0, own * (places == 0) / own[:, 0].sum()
    # Once the classes are told apart beyond doubt, all larger sizes tie and would pull the centre.
    is_enough = judged.losses[log, form].min(axis=1) < _NEARLY_LEAST * judged.least_loss
    largest = int(grid.sizes[is_enough].min(initial=largest))
    log_sizes = np.log(grid.sizes)
    size = min(round(math.exp(own.sum(axis=1) @ log_sizes)), largest)
    # Without shrinkage, the larger sizes may have been singular.
    losses = judged.losses[log, form]
    nearest = np.abs(log_sizes - math.log(size)).argmin()
    distances = np.abs(places - centre) + len(places) * np.isinf(losses[nearest])
    shrinkage = int(distances.argmin())
    is_valid = np.isfinite(losses[:, shrinkage])
    factor, loss = (
        float(np.interp(math.log(size), log_sizes[is_valid], table[is_valid, shrinkage]))
        for table in (judged.factors[log, form], losses)
    )
    return Choice(log, form, size, shrinkage, factor, loss)


def _weights(losses: Reals, grid: Grid, shape: Shape) -> Reals:
    noise = 1 / math.sqrt(shape.n_rows)
    price, temperature = (
        max(_PRICE - _REBATE_ROWS / shape.n_rows, _LOWEST_PRICE),
        _TEMPERATURE * noise,
    )
    if shape.is_target:
        price, temperature = _TARGET_PRICE / shape.n_rows, _TARGET_TEMPERATURE / shape.n_rows
    charges = np.log(losses) + price * grid.sizes[:, None]
    if not shape.is_target:
        charges[1:] -= _FOR_LOGARITHMS * noise
    charges[:, [form.pooling is None for form in grid.forms]] -= _FOR_A_LINEAR_BOUNDARY * noise
    if shape.is_wide:
        charges -= _FOR_SHRINKAGE * noise * grid.shrinkages
    elif shape.is_tall:
        charges += _FOR_SHRINKAGE * noise * (grid.shrinkages > 0)
    return np.asarray(np.exp((charges.min() - charges) / temperature))
