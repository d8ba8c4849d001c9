"""Find good α's for a batch of nodes, on the pool of features that any of them uses.

The relaxation gives each free feature a share z from 0 to 1, the shares summing to the size, and
maximises 2hᵀβ − βᵀA Aᵀβ − Σ βⱼ²/zⱼ. Douglas-Rachford splitting takes the two parts in turn. The
quadratic one is the same for every node, so a step is one matrix product and some elementwise
arithmetic. Nothing here decides a result, so single precision is enough.
"""

from typing import NamedTuple

import numpy as np

from ...criteria.ridge_form import RidgeForm, by_feature, squared_lengths, times
from ...utils.arrays import Array, Integers, Reals

N_STEPS = 8
_OVERSHOOT = 1.7
_HIGHEST_TOLL = 100.0


class Pool(NamedTuple):
    """The nodes' state on some features. Arrays are (nodes, features) unless they say otherwise."""

    features: Integers
    is_fixed: Array
    is_excluded: Array
    weights: Array
    """β: (nodes, contrasts, the features' columns)."""
    duals: Array
    """α transposed: (nodes, contrasts, ·)."""
    levels: Array
    """(nodes,): the root of the gain at which a feature begins to have a share."""
    tolls: Array
    """(nodes,): under a budget, what an average expense adds to that gain, as a multiple of it."""


class Relaxed(NamedTuple):
    weights: Array
    levels: Array
    tolls: Array
    shares: Array
    pulls: Array
    """Above 1 for a feature that has a share, and near 1 for one that soon may."""
    duals: Array
    whitening: Array | None
    trace: Array
    """(nodes,): about the relaxation's own optimum, which no α can get under."""


def relax(
    form: RidgeForm, pool: Pool, sizes: Integers, prices: Reals, expenses: Reals | None
) -> Relaxed:
    """`prices` are what each column beyond a feature's first must gain to pay for itself.

    Under a budget, a subset's (nodes, features) `expenses` add up to at most its size.
    """
    xp, step, widths = form.xp, form.step, form.blocks.widths[pool.features]

    def single(array: Array) -> Array:
        return xp.asarray(array, dtype=xp.float32)

    def by_column(shares: Array) -> Array:
        return (shares if owners is None else xp.take(shares, owners, axis=1))[:, None, :]

    owners = xp.asarray(np.repeat(np.arange(len(widths)), widths)) if widths.max() > 1 else None
    columns = xp.asarray(form.blocks.columns(pool.features))
    exact = xp.take(form.factor, columns, axis=0)
    factor, contrasts = single(exact), single(xp.take(form.contrasts, columns, axis=1))
    smoother = single(_smoother(form, exact))
    charges = None if owners is None else single(prices[:, None] * (widths - widths.min()))
    least, most, wanted = single(pool.is_fixed), single(~pool.is_excluded), single(sizes[:, None])
    weights, levels = single(pool.weights), single(pool.levels[:, None])
    duals, tolls = single(pool.duals), single(pool.tolls[:, None])
    spending = None if expenses is None else single(expenses)
    state = weights + (contrasts - times(xp, duals, factor.T)) / step
    target, whitening, spread = contrasts @ smoother / step, None, weights
    for number in range(N_STEPS):
        if number % form.steps_for_a_whitening == 0 and contrasts.shape[0] > 1:
            duals = times(xp, weights, factor) if number else duals
            whitening = form.whitening(duals @ duals.mT + spread @ weights.mT, whitening)
        lengths = step * xp.sqrt(by_feature(xp, squared_lengths(xp, state, whitening), widths))
        for is_last in (False,) * (1 + (number == 0)) + (True,):
            asked = levels if spending is None else levels * xp.sqrt(1.0 + tolls * spending)
            pulls = lengths / (asked if charges is None else xp.sqrt(asked**2 + charges))
            shares = xp.minimum(xp.maximum((pulls - 1.0) / step, least), most)
            if not is_last:
                levels = levels * _level_change(form, shares, wanted)
            if not is_last and spending is not None:
                levels, tolls = _toll_step(form, shares, wanted, spending, levels, tolls)
        spread = state / by_column(shares + 1.0 / step)  # β/z
        weights = spread * by_column(shares)
        smoothed = target + times(xp, 2.0 * weights - state, smoother)
        state = state + _OVERSHOOT * (smoothed - weights)

    own = times(xp, weights, factor)
    fit = (2.0 * contrasts - spread) @ weights.mT - own @ own.mT
    fit = fit if whitening is None else single(whitening) @ fit @ single(whitening).mT
    trace = (
        xp.linalg.trace(fit)
        + single(form.constant(own[:, :, :0], whitening))
        + (levels**2 * (wanted - xp.sum(shares, axis=1, keepdims=True)))[:, 0]
    )
    if owners is not None:
        trace = trace - single(prices) * ((shares - least) @ single(widths - 1))
    if spending is not None:
        trace = trace + (levels**2 * tolls * (wanted - xp.vecdot(shares, spending)[:, None]))[:, 0]
    duals = xp.astype(times(xp, smoothed, factor), xp.float64)
    return Relaxed(weights, levels[:, 0], tolls[:, 0], shares, pulls, duals, whitening, trace)


def _smoother(form: RidgeForm, factor: Array) -> Array:
    """(I + A Aᵀ/step)⁻¹, through the smaller side of A."""
    xp, (n_columns, n_others) = form.xp, factor.shape
    if n_columns <= n_others:
        return xp.linalg.inv(xp.eye(n_columns) + factor @ factor.T / form.step)
    inner = xp.linalg.inv(form.step * xp.eye(n_others) + factor.T @ factor)
    return xp.eye(n_columns) - factor @ inner @ factor.T


def _level_change(form: RidgeForm, shares: Array, wanted: Array) -> Array:
    """One damped Newton step towards shares that sum to the size."""
    xp = form.xp
    is_partial = xp.astype((shares > 0.0) & (shares < 1.0), xp.float32)
    slope = xp.vecdot(shares + 1.0 / form.step, is_partial)[:, None]
    excess = xp.sum(shares, axis=1, keepdims=True) - wanted
    return xp.clip(1.0 + excess / xp.maximum(slope, 0.5), 0.6, 1.6)


def _toll_step(
    form: RidgeForm, shares: Array, wanted: Array, expenses: Array, levels: Array, tolls: Array
) -> tuple[Array, Array]:
    """One damped Newton step towards shares that spend the budget, which leaves their sum alone."""
    xp = form.xp
    slopes = xp.astype((shares > 0.0) & (shares < 1.0), xp.float32) * (shares + 1.0 / form.step)
    mean = ((xp.vecdot(slopes, expenses) + 1e-3) / (xp.sum(slopes, axis=1) + 1e-3))[:, None]
    apart = expenses - mean
    excess = xp.vecdot(shares, apart)[:, None] - wanted * (1.0 - mean)
    change = xp.clip(excess / xp.maximum(xp.vecdot(slopes, apart**2)[:, None], 0.5), -0.3, 0.3)
    raised = xp.clip(tolls + change * (1.0 + tolls * mean), 0.0, _HIGHEST_TOLL)
    return levels * xp.sqrt((1.0 + tolls * mean) / (1.0 + raised * mean)), raised
