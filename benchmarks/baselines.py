"""What a careful user would write with NumPy or CuPy alone."""

import numpy as np

from .measuring import timed


def _moments(X, y):
    means = np.array([X[y == code].mean(axis=0) for code in (0, 1)])
    deviations = X - means[y]
    return deviations.T @ deviations / (len(y) - 2), means[0] - means[1], deviations


def _random_subsets(n_features, size, count):
    return np.sort(np.random.default_rng(0).random((count, n_features)).argsort(axis=1)[:, :size])


def _gather(matrix, subsets):
    return matrix[subsets[:, :, None], subsets[:, None, :]]


def batched_solve_rate(X, y, criterion, size, xp=np, count=2000):
    """Subsets a second by `linalg.solve` on batches of one size."""
    check = np.arange(len(y)) // 2 % 2 == 1 if criterion == "split" else np.zeros(len(y), bool)
    covariance, difference, _ = map(xp.asarray, _moments(X[~check], y[~check]))
    on_check = [*map(xp.asarray, _moments(X[check], y[check]))] if check.any() else None
    subsets = xp.asarray(_random_subsets(X.shape[1], size, count))

    def best_score():
        sides = difference[subsets]
        directions = xp.linalg.solve(_gather(covariance, subsets), sides[:, :, None])
        if on_check is None:
            return float((directions[:, :, 0] * sides).sum(axis=1).max())
        gaps = (directions[:, :, 0] * on_check[1][subsets]).sum(axis=1)
        variances = (_gather(on_check[0], subsets) @ directions * directions).sum(axis=(1, 2))
        return float((gaps * abs(gaps) / variances).max())

    return count / timed(best_score, repeats=10)[0]


def closed_form_rate(X, y, criterion, size, count):
    """Subsets a second for a leave-one-out criterion, from one inverse and a rank-one update."""
    covariance, difference, deviations = _moments(X, y)
    scatter, signed = covariance * (len(y) - 2), (deviations * (1 - 2 * y)[:, None]).T.copy()
    sizes = np.bincount(y)
    shift = 1 / (sizes[y] - 1)
    averages = np.eye(2)[y] / sizes
    subsets = _random_subsets(X.shape[1], size, count)

    def best_score():
        inverses, rows = np.linalg.inv(_gather(scatter, subsets)), signed[subsets]
        directions = difference[subsets][:, None, :] @ inverses
        distance = (directions[:, 0] * difference[subsets]).sum(axis=1, keepdims=True)
        leverage = np.einsum("bsn,bsn->bn", inverses @ rows, rows)
        projection = (directions @ rows)[:, 0]
        moved = projection - shift * leverage
        offset = (1 + shift) * moved / (1 - (1 + shift) * leverage)
        refitted = distance - shift * (projection + moved) + moved * offset
        if criterion == "sliding":
            return ((refitted + offset) ** 2 / refitted @ averages).sum(axis=1).max()
        margins = refitted / 2 + offset
        means = margins @ averages
        return (means.sum(axis=1) ** 2 / ((margins**2).sum(axis=1) - means**2 @ sizes)).max()

    return count / timed(best_score, repeats=10)[0]


def best_triple(X, y):
    """The largest D² of three columns: one elimination, then the 2 × 2 formula on all pairs."""
    covariance, difference, _ = _moments(X, y)
    best = 0.0
    for first in range(X.shape[1] - 2):
        later = slice(first + 1, None)
        slopes = covariance[first, later] / covariance[first, first]
        rest = covariance[later, later] - np.outer(slopes, covariance[first, later])
        scales = np.sqrt(np.diag(rest))
        gaps = (difference[later] - slopes * difference[first]) / scales
        own = difference[first] ** 2 / covariance[first, first]
        for start in range(0, len(gaps), 32):
            rows = slice(start, start + 32)
            r = rest[rows, start:] / np.outer(scales[rows], scales[start:])
            np.fill_diagonal(r, np.nan)
            pairs = gaps[rows, None] ** 2 + (gaps[start:] - r * gaps[rows, None]) ** 2 / (1 - r * r)
            best = max(best, own + np.fmax.reduce(pairs, axis=None, initial=0.0))
    return best
