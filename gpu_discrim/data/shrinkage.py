"""How far to shrink the covariances, from the data alone."""

from typing import NamedTuple

import numpy as np

from ..utils.arrays import Integers, Reals
from .moments import Moments

# Spectra need the small end: their information lies in directions of tiny variance.
_CANDIDATES = np.append(10.0 ** np.arange(-7, -1, 0.5), np.arange(1, 11) / 10)


def analytic_shrinkage(moments: Moments) -> float:
    """The share that minimises the correlations' expected squared error: the sum of their sampling
    variances over the sum of their squares. It takes no matrix larger than the data."""
    deviations, n_rows = moments.deviations, moments.n_rows
    short_side = deviations if len(deviations) < n_rows else deviations.T
    squares = deviations**2
    products = np.sum((short_side @ short_side.T) ** 2) - np.sum(squares.sum(axis=1) ** 2)
    if products <= 1e-12 * n_rows**2 * len(deviations):
        return 0.0
    fourth_powers = np.sum(squares.sum(axis=0) ** 2) - np.einsum("ij,ij->", squares, squares)
    variances = (fourth_powers - products / n_rows) * n_rows / moments.freedom
    return float(np.clip(variances / products, 0.0, 1.0))


class _Solved(NamedTuple):
    """With C = weight · DᵀD + diag(ridge), for the (rows, columns) deviations D."""

    places: Reals
    weights: Reals
    """D C⁻¹ is `places` @ `weights`."""
    distances: Reals
    """Each row's dᵀC⁻¹d."""
    log_determinant: float
    diagonal: Reals
    """Of C⁻¹."""


class _Solver:
    """Ridges that differ only by a factor, as all do without noise, share one decomposition."""

    def __init__(self, rows: Reals) -> None:
        # With the R of the rows' QR, nothing is larger than they are.
        self._rows, self._triangle = rows, np.asarray(np.linalg.qr(rows, mode="r"))
        self._shape = np.zeros(rows.shape[1])

    def solve(self, weight: float, ridge: Reals) -> _Solved:
        level = ridge.max()
        if not np.array_equal(shape := ridge / level, self._shape):
            scaled = self._triangle / np.sqrt(shape)
            _, self._singular, right = np.linalg.svd(scaled, full_matrices=False)
            self._shape, self._axes = shape, right / np.sqrt(shape)
            self._places = self._rows @ self._axes.T
            self._squares = self._places**2
        eigenvalues = level + weight * self._singular**2
        return _Solved(
            self._places,
            self._axes / eigenvalues[:, None],
            self._squares @ (1 / eigenvalues),
            float(np.log(eigenvalues / level).sum() + np.log(ridge).sum()),
            1 / ridge - (1 / level - 1 / eigenvalues) @ self._axes**2,
        )


def likeliest_shrinkage(moments: Moments, columns: Integers) -> float:
    """The share under which each row, with any noise, is likeliest given the other rows."""
    columns = columns[moments.variances[columns] > 0]
    if len(columns) < 2:
        return 1.0
    rows, noise = moments.deviations[columns].T, moments.noise[columns]
    solver, stretch, is_noisy = _Solver(rows), moments.n_rows / moments.freedom, noise > 0

    def loss(shrinkage: float) -> float:
        kept = (1 - shrinkage) / (moments.freedom - 1)
        solved = solver.solve(kept, (1 - shrinkage) * noise + shrinkage)
        distances = stretch * solved.distances
        # Taking a row out is a rank-one change, which leaves this share of the determinant.
        shares = np.maximum(1 - kept * distances, 1e-12)
        directions = solved.places @ solved.weights[:, is_noisy]
        distances += kept * stretch * directions**2 @ noise[is_noisy]
        whole = solved.log_determinant + solved.diagonal @ noise
        return float(whole + np.mean(np.log(shares) + distances / shares))

    return float(min(_CANDIDATES, key=loss))


def best_ridge(moments: Moments, columns: Integers) -> float:
    """The share under which each row, with any noise, has its target predicted best from the other
    rows."""
    rows, noise = moments.deviations[columns].T, moments.noise[columns]
    solver, is_noisy = _Solver(rows), noise > 0

    def loss(share: float) -> float:
        solved = solver.solve(1.0, moments.freedom * (noise + share / (1 - share)))
        slopes = moments.target @ solved.places @ solved.weights
        errors = (moments.target - rows @ slopes) / (1 - 1 / moments.n_rows - solved.distances)
        refits = slopes[is_noisy] - errors[:, None] * (solved.places @ solved.weights[:, is_noisy])
        return float(np.sum(errors**2 + refits**2 @ noise[is_noisy]))

    return float(min([*_CANDIDATES[:-1], 0.97, 0.99, 0.997, 0.999], key=loss))
