"""Regressions that grow curves and interactions as far as the rows show them.

Terms are the rows of (terms, rows) arrays.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, ndtri

from ..utils.arrays import Array, Integers, Reals
from .marginal import mid_ranks

# A share of a sum of squares that is rounding error, not information.
ROUNDING = 1e-10
_MOST_TERMS = 60
_ROWS_FOR_A_TERM = 8
_SHORTLIST = 24
# A prior deviation of 3 for a standardised term's log-odds keeps separated classes' fit finite.
_RIDGE = 1 / 9
_NEWTON_STEPS = 50
_SETTLED = 1e-3
# From here on, a step of Newton's costs as much as many that need no new inverse.
_MANY_TERMS = 40


class Terms(NamedTuple):
    """What one feature offers to a regression."""

    linear: Reals
    """Its normal scores, or a column for each level but the first. Always in the model."""
    factors: Reals
    """May multiply any term that is in the model."""
    curves: NDArray[np.float32]
    """Single precision halves the time to screen them."""


class Fit(NamedTuple):
    design: Reals
    added: Reals
    """The part of the design that was selected."""
    residuals: Reals
    variances: Reals
    """Of each row's target, by the model."""


def terms_of(values: Reals, is_nominal: bool) -> Terms:
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if is_nominal or len(distinct) <= 2:
        levels = standardised(1.0 * (codes == np.arange(1, len(distinct))[:, None]))
        return Terms(levels, levels, levels[:0].astype(np.float32))
    ranks = mid_ranks(counts)[codes]
    scores, plain = standardised(np.array([ndtri(ranks), values / np.abs(values).max()]))
    orders = np.arange(1, round(2 * len(values) ** (1 / 3)) + 1)[:, None]
    waves, steps = np.cos(np.pi * orders * ranks), ranks > orders / (len(orders) + 1)
    curves = standardised(np.vstack([plain, plain**2, waves, steps]))
    # What a curve shares with the scores would hide its merit from the shortlist.
    curves -= np.outer(curves @ scores / len(scores), scores)
    factors = standardised(np.array([scores, scores**2]))
    return Terms(scores[None], factors, standardised(curves).astype(np.float32))


def standardised(terms: Reals) -> Reals:
    """Terms that are constant become zero."""
    centred = terms - terms.mean(axis=-1, keepdims=True)
    deviations = np.sqrt(np.mean(centred**2, axis=-1, keepdims=True))
    result: Reals = centred / np.where(deviations > ROUNDING, deviations, np.inf)
    return result


def inverse_gram(design: Reals, weights: Reals, ridge: float = 0.0) -> Reals:
    """Defined also if terms repeat each other."""
    scaled = design * np.sqrt(weights)
    gram = scaled @ scaled.T
    gram[np.diag_indices_from(gram)] += ridge + ROUNDING * gram.diagonal().max()
    return np.asarray(np.linalg.inv(gram), dtype=np.float64)


class Stepwise:
    """Forward selection among the terms of some features."""

    def __init__(self, features: Sequence[Terms]) -> None:
        self.linear = np.vstack(
            [np.ones(features[0].linear.shape[1]), *(own.linear for own in features)]
        )
        self._factors = np.vstack([own.factors for own in features])
        self._rounded_factors = self._factors.astype(np.float32)
        self._curves = [own.curves for own in features]
        self._each_curve = [curve for curves in self._curves for curve in curves]
        self._linear_inverse = inverse_gram(self.linear, self.linear[0])

    def least_squares(self, target: Reals) -> Fit:
        """For a standardised target."""
        design, inverse, ones = self.linear, self._linear_inverse, self.linear[0]
        while True:
            residuals = target - inverse @ (design @ target) @ design
            variance = residuals @ residuals / max(1, len(target) - len(design))
            fit = Fit(design, design[len(self.linear) :], residuals, variance * ones)
            if variance < ROUNDING or not len(terms := self._next_terms(fit, inverse, variance)):
                return fit
            design = np.vstack([design, terms])
            inverse = inverse_gram(design, ones)

    def logistic(self, target: Reals) -> Fit:
        """For a target of 0 and 1."""
        design, coefficients = self.linear, np.zeros(len(self.linear))
        # Every row has the weight 1/4 at first.
        inverse = inverse_gram(design, self.linear[0] / 4, _RIDGE)
        while True:
            start = np.append(coefficients, np.zeros(len(design) - len(coefficients)))
            if len(design) >= _MANY_TERMS:
                start = _quasi_newton(design, target, start, inverse)
            coefficients, inverse = _newton(design, target, start)
            chances = expit(coefficients @ design)
            fit = Fit(design, design[len(self.linear) :], target - chances, chances * (1 - chances))
            if not len(terms := self._next_terms(fit, inverse, 1.0)):
                return fit
            design = np.vstack([design, terms])

    def _next_terms(self, fit: Fit, inverse: Reals, dispersion: float) -> Reals:
        """Those whose score statistic beats what the best of noise reaches."""
        design, weights = fit.design, fit.variances / dispersion
        room = min(_MOST_TERMS, len(weights) // _ROWS_FOR_A_TERM) - len(fit.added)
        if room <= 0:
            return design[:0]
        terms, n_candidates = self._shortlist(design, fit.residuals)
        novel = terms - (terms * weights) @ design.T @ inverse @ design
        scores, gram = novel @ fit.residuals, (novel * weights) @ novel.T
        chosen: list[int] = []
        while len(chosen) < min(room, len(terms)):
            information = gram.diagonal() + _RIDGE
            best = int(np.argmax(statistics := scores**2 / information))
            if statistics[best] <= 2 * math.log(n_candidates) * dispersion:
                break
            chosen.append(best)
            overlap = gram[best] / gram[best, best]
            scores, gram = scores - overlap * scores[best], gram - np.outer(overlap, gram[best])
        return terms[chosen]

    def _shortlist(self, design: Reals, residuals: Reals) -> tuple[Reals, int]:
        """The curves and the products that agree most with the residuals; and out of how many."""
        products = (design * residuals).astype(np.float32) @ self._rounded_factors.T
        parents, factors = np.unravel_index(_largest(products.ravel()), products.shape)
        rounded = residuals.astype(np.float32)
        agreements = np.concatenate([curves @ rounded for curves in self._curves])
        terms = np.vstack(
            [
                standardised(design[parents] * self._factors[factors]),
                *(self._each_curve[place] for place in _largest(agreements)),
            ]
        )
        return terms, products.size + len(agreements)


def _largest(values: Array) -> Integers:
    if len(values) <= _SHORTLIST:
        return np.arange(len(values))
    return np.argpartition(-np.abs(values), _SHORTLIST)[:_SHORTLIST]


def _loss(design: Reals, target: Reals, coefficients: Reals) -> float:
    margins = (1 - 2 * target) * (coefficients @ design)
    return float(np.logaddexp(0, margins).sum() + _RIDGE / 2 * coefficients @ coefficients)


def _quasi_newton(design: Reals, target: Reals, start: Reals, inverse: Reals) -> Reals:
    """Nearly the logistic coefficients. `inverse`, of the first terms' information, sets the
    scales in which the loss is about round."""
    known = len(inverse)
    factor = np.diag(np.full(len(design), math.sqrt(8 / len(target))))
    factor[:known, :known] = np.linalg.cholesky(inverse)

    def loss_and_gradient(move: Reals) -> tuple[float, Reals]:
        trial = start + factor @ move
        gradient = design @ (expit(trial @ design) - target) + _RIDGE * trial
        return _loss(design, target, trial), gradient @ factor

    found = minimize(
        loss_and_gradient, 0 * start, jac=True, method="L-BFGS-B", options={"gtol": _SETTLED / 2}
    )
    return np.asarray(start + factor @ found.x)


def _newton(design: Reals, target: Reals, coefficients: Reals) -> tuple[Reals, Reals]:
    """The logistic coefficients, and the inverse of their information."""
    current = _loss(design, target, coefficients)
    for _ in range(_NEWTON_STEPS):
        chances = expit(coefficients @ design)
        gradient = design @ (target - chances) - _RIDGE * coefficients
        inverse = inverse_gram(design, chances * (1 - chances), _RIDGE)
        step = inverse @ gradient
        if step @ gradient < _SETTLED:
            break
        while (lowered := _loss(design, target, coefficients + step)) > current:
            step /= 2
        coefficients, current = coefficients + step, lowered
    return coefficients, inverse
