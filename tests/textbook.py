"""Every criterion straight from its definition, with literal refits. Shares no code with the
product."""

import itertools
import math

import numpy as np
from scipy.special import log_ndtr, logsumexp

CRITERIA = ("split", "sliding", "loo", "loo-error", "mahalanobis", "bic", "wilks", "pairwise")


def scatter(X, y):
    centred = np.vstack([X[y == label] - X[y == label].mean(axis=0) for label in np.unique(y)])
    return centred.T @ centred


def shrunk(matrix, shrinkage, target=None):
    target = matrix if target is None else target
    return (1 - shrinkage) * matrix + shrinkage * np.diag(np.diag(target))


def inflation(matrix):
    deviations = np.sqrt(np.diag(matrix))
    if deviations.min() < 1e-12:
        return math.inf
    eigenvalues, vectors = np.linalg.eigh(matrix / np.outer(deviations, deviations))
    return math.inf if eigenvalues[0] <= 0 else (vectors**2 / eigenvalues).sum(axis=1).max()


def two_means(X, y):
    first, second = np.unique(y)
    return X[y == first].mean(axis=0), X[y == second].mean(axis=0)


def mahalanobis(X, y, shrinkage):
    difference = np.subtract(*two_means(X, y))
    covariance = shrunk(scatter(X, y), shrinkage) / (len(y) - 2)
    return difference @ np.linalg.solve(covariance, difference)


def wilks(X, y, shrinkage):
    within = scatter(X, y)
    between = scatter(X, np.zeros(len(y))) - within
    within = shrunk(within, shrinkage)
    return np.linalg.slogdet(within + between)[1] - np.linalg.slogdet(within)[1]


def bic(X, y, shrinkage, size, m):
    n = len(y)
    gamma = 1 if m > n / 2 else max(0, 1 - math.log(n) / (2 * math.log(m))) if m > 1 else 0
    parameters = X.shape[1] * (len(np.unique(y)) - 1)
    choices = math.log(math.comb(m, size))
    return n * wilks(X, y, shrinkage) - parameters * math.log(n) - 2 * gamma * choices


def class_covariances(X, y, shrinkage, pooling):
    labels = np.unique(y)
    pooled = scatter(X, y) / (len(y) - len(labels))
    own = [np.atleast_2d(np.cov(X[y == k].T)) if sum(y == k) > 1 else pooled for k in labels]
    return [shrunk((1 - pooling) * matrix + pooling * pooled, shrinkage) for matrix in own]


def pairwise(X, y, shrinkage=0.0, boundary="linear", pooling=0.0, priors=None, costs=1.0):
    labels, counts = np.unique(y, return_counts=True)
    stakes = np.multiply(counts if priors is None else priors, costs)
    covariances = class_covariances(X, y, shrinkage, 1.0 if boundary == "linear" else pooling)
    deviations = np.sqrt(np.diag(scatter(X, y)) / (len(y) - len(labels)))
    for matrix in covariances:
        eigenvalues, vectors = np.linalg.eigh(matrix / np.outer(deviations, deviations))
        if eigenvalues[0] <= 0 or (vectors**2 / eigenvalues).sum(axis=1).max() > 1e8:
            return -math.inf
    logs = []
    for i, j in itertools.combinations(range(len(labels)), 2):
        gap = X[y == labels[i]].mean(axis=0) - X[y == labels[j]].mean(axis=0)
        matrices = [(covariances[i] + covariances[j]) / 2, covariances[i], covariances[j]]
        square = gap @ np.linalg.solve(matrices[0], gap) + np.linalg.slogdet(matrices)[1] @ [
            4,
            -2,
            -2,
        ]
        weight = (stakes[i] + stakes[j]) / stakes.sum()
        logs.append(math.log(weight) + log_ndtr(-math.sqrt(max(square, 0)) / 2))
    return -logsumexp(logs)


def split(X, y, shrinkage, check):
    training = shrunk(scatter(X[~check], y[~check]), shrinkage)
    direction = np.linalg.solve(training, np.subtract(*two_means(X[~check], y[~check])))
    gap = direction @ np.subtract(*two_means(X[check], y[check]))
    variance = direction @ scatter(X[check], y[check]) @ direction / (check.sum() - 2)
    return gap * abs(gap) / variance


def left_out(X, y, shrinkage, criterion):
    n, in_first = len(y), y == np.unique(y)[0]
    terms, margins = np.empty(n), np.empty(n)
    for row in range(n):
        rest = np.arange(n) != row
        covariance = shrunk(scatter(X[rest], y[rest]), shrinkage, scatter(X, y)) / (n - 3)
        if inflation(covariance) > 1e9:
            return -math.inf
        first, second = two_means(X[rest], y[rest])
        direction = np.linalg.solve(covariance, first - second)
        other = second if in_first[row] else first
        terms[row] = (direction @ (X[row] - other)) ** 2 / (direction @ covariance @ direction)
        margins[row] = direction @ (X[row] - (first + second) / 2)
    if criterion == "sliding":
        return (terms[in_first].mean() + terms[~in_first].mean()) / 2
    if criterion == "loo-error":
        says_first = margins >= math.log((~in_first).sum() / in_first.sum())
        return -np.mean(says_first != in_first)
    gap = margins[in_first].mean() - margins[~in_first].mean()
    return gap * abs(gap) / (scatter(margins[:, None], y)[0, 0] / (n - 2))


def score(X, y, subset, criterion, check=None, shrinkage=0.0, blocks=None, **options):
    """`blocks` lists each feature's columns, if some have several."""
    blocks = blocks or [[column] for column in range(X.shape[1])]
    own = X[:, [column for feature in subset for column in blocks[feature]]]
    fitted = ~check if criterion == "split" else np.ones(len(y), dtype=bool)
    if inflation(shrunk(scatter(own[fitted], y[fitted]), shrinkage)) > 1e8:
        return -math.inf
    if criterion == "pairwise":
        return pairwise(own, y, shrinkage, **options)
    if criterion == "split":
        return split(own, y, shrinkage, check)
    if criterion == "bic":
        return bic(own, y, shrinkage, len(subset), len(blocks))
    if criterion in ("mahalanobis", "wilks"):
        return {"mahalanobis": mahalanobis, "wilks": wilks}[criterion](own, y, shrinkage)
    return left_out(own, y, shrinkage, criterion)


def search(X, y, criterion, sizes, top, include=(), exclude=(), **options):
    """By size, the best (subset, score) pairs."""
    n_features = len(options.get("blocks") or X.T)
    free = [feature for feature in range(n_features) if feature not in (*include, *exclude)]
    by_size = {}
    for size in sizes:
        ranked = []
        for added in itertools.combinations(free, size - len(include)):
            subset = tuple(sorted((*include, *added)))
            value = score(X, y, subset, criterion, **options)
            if value > -math.inf:
                tie = (
                    score(X, y, subset, "mahalanobis", **options) if criterion == "loo-error" else 0
                )
                ranked.append((-float(f"{value:.10g}"), -tie, subset, value))
        if ranked:
            by_size[size] = [entry[2:] for entry in sorted(ranked)[:top]]
    return by_size


def log_odds(X, y, rows):
    """Bayes' rule with a shared covariance: each later class against the first."""
    labels = np.unique(y)
    precision = np.linalg.inv(scatter(X, y) / (len(y) - len(labels)))
    logs = []
    for label in labels:
        offsets = rows - X[y == label].mean(axis=0)
        logs.append(np.log(np.mean(y == label)) - (offsets @ precision * offsets).sum(axis=1) / 2)
    return np.transpose(logs[1:] - logs[0])


def quadratic_log_odds(X, y, rows, shrinkage=0.0, pooling=0.0):
    """The same, with a covariance for each class."""
    logs = []
    for label, matrix in zip(
        np.unique(y), class_covariances(X, y, shrinkage, pooling), strict=True
    ):
        offsets = rows - X[y == label].mean(axis=0)
        squares = (offsets @ np.linalg.inv(matrix) * offsets).sum(axis=1)
        logs.append(np.log(np.mean(y == label)) - (squares + np.linalg.slogdet(matrix)[1]) / 2)
    return np.transpose(logs[1:] - logs[0])
