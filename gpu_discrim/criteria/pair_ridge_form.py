"""The ridge form for the pairwise criterion of several classes.

Φ(−D/2) is a mixture of exponentials in D², so the quality is concave in the pairs' D², and lies
below each of its tangent planes. A plane is a constant plus Σ slope·D² over the pairs: a trace, as
`RidgeForm` has, whose W is a root of the slopes' Laplacian.

The contrasts are the class means less the first class's. So the first is zero, and W's first entry
is free to hold the plane's constant.
"""

import math

import numpy as np

from ..data.moments import Moments
from ..tables.blocks import Blocks
from ..utils.arrays import Array, Reals
from .pair_errors import PairErrors
from .ridge_form import RidgeForm, squared_lengths

# Any D² will do for the point of contact. At zero the slope is infinite.
_NEAREST, _FURTHEST = 0.05, 1e6
# Steeper is always safe, and makes the Laplacian definite.
_LEAST_SLOPE = 1e-9
# Of the last step's plane. A new one alone would swing from one nearest pair to another.
_KEPT = 0.7


class PairRidgeForm(RidgeForm):
    steps_for_a_whitening = 1

    def __init__(
        self, errors: PairErrors, moments: Moments, blocks: Blocks, diagonal: Reals
    ) -> None:
        super().__init__(moments, blocks, diagonal, moments.means - moments.means[0])
        self.errors = errors
        self._signs: Array = errors.gaps(np.eye(len(moments.means)))

    def whitening(self, products: Array, earlier: Array | None = None) -> Array:
        """A mean of planes above the quality is one too."""
        xp, signs = self.xp, self._signs
        squares = xp.vecdot(signs @ xp.astype(products, xp.float64), signs).T
        squares = xp.clip(xp.where(xp.isnan(squares), 0.0, squares), _NEAREST, _FURTHEST)
        quality = self.errors.quality(squares)
        slopes = xp.exp(self.errors.log_weights[:, None] - squares / 8 + quality)
        slopes = slopes / (4 * xp.sqrt(2 * math.pi * squares))
        laplacian = (signs[:, 1:].T * (slopes.T[:, None, :] + _LEAST_SLOPE)) @ signs[:, 1:]
        constant = (1.0 + quality) * (1 + 1e-9) - xp.sum(slopes * squares, axis=0)
        if earlier is not None:
            root = earlier[:, 1:, 1:]
            laplacian += _KEPT * (root.mT @ root - laplacian)
            constant += _KEPT * (earlier[:, 0, 0] - constant)
        whitening = xp.zeros(products.shape, dtype=xp.float64)
        whitening[:, 1:, 1:] = xp.linalg.cholesky(laplacian).mT
        whitening[:, 0, 0] = constant
        return whitening

    def constant(self, duals: Array, whitening: Array | None) -> Array:
        assert whitening is not None
        return whitening[:, 0, 0] + self.xp.sum(squared_lengths(self.xp, duals, whitening), axis=1)

    def to_value(self, traces: Reals) -> Reals:
        return np.asarray(np.maximum(traces, 0.0) * self.allowance)

    def to_trace(self, values: Reals) -> Reals:
        return np.asarray(np.maximum(values, 0.0) / self.allowance)

    def _whitening_without_duals(self) -> Array:
        """At the distances that each pair's best column gives."""
        best = self.contrasts[:, np.abs(self._signs @ self.contrasts).argmax(axis=1)]
        return self.whitening((best @ best.T)[None] / len(self._signs))
