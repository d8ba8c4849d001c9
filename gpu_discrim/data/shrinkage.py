"""How far to shrink the covariances, from the data alone."""

import numpy as np

from ..utils.arrays import Integers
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


def likeliest_shrinkage(moments: Moments, columns: Integers) -> float:
    """The share under which each row is likeliest, given the other rows of these columns."""
    columns = columns[moments.variances[columns] > 0]
    if len(columns) < 2:
        return 1.0
    left, singular, _ = np.linalg.svd(moments.deviations[columns].T, full_matrices=False)
    squares, stretch = (left * singular) ** 2, moments.n_rows / moments.freedom

    def loss(shrinkage: float) -> float:
        kept = (1 - shrinkage) / (moments.freedom - 1)
        eigenvalues = kept * singular**2 + shrinkage
        distances = stretch * squares @ (1 / eigenvalues)
        # Taking a row out is a rank-one change, which leaves this share of the determinant.
        shares = np.maximum(1 - kept * distances, 1e-12)
        log_determinant = np.log(eigenvalues).sum() + (len(columns) - len(singular)) * np.log(
            shrinkage
        )
        return float(log_determinant + np.mean(np.log(shares) + distances / shares))

    return float(min(_CANDIDATES, key=loss))


def best_ridge(moments: Moments, columns: Integers) -> float:
    """The share under which these columns predict each row's target best from the other rows."""
    left, singular, _ = np.linalg.svd(moments.deviations[columns].T, full_matrices=False)
    shares = np.append(_CANDIDATES[:-1], [0.97, 0.99, 0.997, 0.999])
    ridges = moments.freedom * shares / (1 - shares)
    kept = singular[:, None] ** 2 / (singular[:, None] ** 2 + ridges)
    residuals = moments.target[:, None] - left @ (kept * (moments.target @ left)[:, None])
    leverages = 1 / moments.n_rows + left**2 @ kept
    return float(shares[np.argmin(np.sum((residuals / (1 - leverages)) ** 2, axis=0))])
