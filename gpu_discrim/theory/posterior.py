"""The populations that a pilot study leaves plausible.

Two normal classes with one covariance differ in some features just as far as the class indicator
regresses on them. So that regression is sampled, over all subsets, by Gibbs's method. Each subset
pays for the many that could have been tried, which is what the winner's own D² ignores.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..utils.arrays import Integers, Reals

MOST_USEFUL = 30
_SWEEPS, _FIRST_SWEEP = 400, 50
# The prior variance of a useful feature's weight, over that of the noise. Neighbouring bands of a
# spectrum need huge opposite weights.
_VARIANCES = np.geomspace(1e-3, 1e4, 36)
# By the number of useful features. The root of their summed variances is half-t with three degrees
# of freedom. Were it each one's, or Cauchy, a small pilot would often be fitted exactly by many.
_SUMS = np.outer(np.maximum(np.arange(MOST_USEFUL + 1), 1), _VARIANCES)
_DENSITIES = np.sqrt(_SUMS) / (1.5 + _SUMS) ** 2
_LOG_PRIOR = np.log(_DENSITIES / _DENSITIES.sum(axis=1, keepdims=True))


class Truth(NamedTuple):
    """A discriminant that may be the real one."""

    squared_distance: float
    columns: list[int]
    weights: Reals


def plausible_truths(
    columns: Reals, labels: Integers, count: int, generator: np.random.Generator
) -> list[Truth]:
    """Evenly spaced in the posterior order of D². `columns` are centred and of unit variance."""
    chain = sorted(_chain(columns, labels, generator), key=lambda truth: truth.squared_distance)
    return [chain[int((place + 0.5) * len(chain) / count)] for place in range(count)]


def _chain(columns: Reals, labels: Integers, generator: np.random.Generator) -> Iterator[Truth]:
    regression = _Regression(columns, (labels - labels.mean()) / labels.std())
    level = int(np.searchsorted(_VARIANCES, 0.25))
    # Each place holds a useful column or is empty.
    places: list[int | None] = [None] * min(MOST_USEFUL, len(columns))
    for sweep in range(_SWEEPS):
        known: tuple[list[int], Reals] | None = None
        for at in range(len(places)):
            places[at] = None
            others = [column for column in places if column is not None]
            if known is None or known[0] != others:
                known = others, np.cumsum(regression.chances(others, len(places), level))
            drawn = int(np.searchsorted(known[1], generator.random() * known[1][-1], "right"))
            places[at] = drawn if drawn < len(columns) else None
        chosen = [column for column in places if column is not None]
        level, weights, noise = regression.draw(chosen, generator)
        if sweep >= _FIRST_SWEEP:
            explained = float(np.var(weights @ columns[chosen]))
            yield Truth(explained / noise / labels.var(), chosen, weights)


class _Regression:
    """Weights are normal, at a `level` of the prior variances, and are integrated out."""

    def __init__(self, columns: Reals, response: Reals) -> None:
        self._columns, self._n_rows = columns, len(response)
        self._products: dict[int, Reals] = {}
        self._with_response = columns @ response

    def _gram(self, chosen: list[int]) -> Reals:
        if len(self._products) > 20 * MOST_USEFUL:
            self._products.clear()
        for column in chosen:
            if column not in self._products:
                self._products[column] = self._columns @ self._columns[column]
        return np.reshape([self._products[own] for own in chosen], (-1, len(self._columns)))

    def chances(self, others: list[int], n_places: int, level: int) -> Reals:
        """Proportional to the chance that a place holds each column, and last that it is empty."""
        n_rows, size, gram = self._n_rows, len(others), self._gram(others)
        variance = _VARIANCES[level]
        root = np.linalg.inv(np.linalg.cholesky(gram[:, others] + np.eye(size) / variance))
        shared, fitted = root @ gram, root @ self._with_response[others]
        pivots = np.maximum(n_rows - np.einsum("kp,kp->p", shared, shared), 0) + 1 / variance
        explained = (self._with_response - fitted @ shared) ** 2 / pivots
        left = np.maximum(1 - explained / (n_rows - fitted @ fitted), 1e-12)
        logs = -0.5 * (np.log(variance * pivots) + (n_rows - 1) * np.log(left))
        # A priori, k useful columns have a chance in proportion to 1/(k + 1), whichever they are.
        logs += np.log((size + 1) ** 2 / ((size + 2) * (n_places - size) * (len(logs) - size)))
        logs += _LOG_PRIOR[size + 1, level] - _LOG_PRIOR[size, level]
        logs[others] = -np.inf
        logs = np.append(logs, 0.0)
        chances: Reals = np.exp(logs - logs.max())
        return chances

    def draw(self, chosen: list[int], generator: np.random.Generator) -> tuple[int, Reals, float]:
        """The level, the weights, and the noise's variance."""
        values, vectors = np.linalg.eigh(self._gram(chosen)[:, chosen])
        rotated = self._with_response[chosen] @ vectors
        pivots = np.maximum(values, 0) + 1 / _VARIANCES[:, None]
        residuals = np.maximum(self._n_rows - np.sum(rotated**2 / pivots, axis=1), 1e-12)
        logs = _LOG_PRIOR[len(chosen)] - 0.5 * np.log(_VARIANCES[:, None] * pivots).sum(axis=1)
        logs -= 0.5 * (self._n_rows - 1) * np.log(residuals)
        at = int(np.argmax(logs + generator.gumbel(size=len(logs))))
        noise = residuals[at] / generator.chisquare(self._n_rows - 1)
        deviations = np.sqrt(noise / pivots[at]) * generator.standard_normal(len(chosen))
        return at, vectors @ (rotated / pivots[at] + deviations), float(noise)
