"""Seeded tables, and comparisons of results."""

import itertools

import numpy as np
import pandas as pd
import pytest

import gpu_discrim as gd


def correlated(seed, n_rows, n_features, n_classes=2):
    """Classes of unequal size, shifted in about half of some correlated columns."""
    generator = np.random.default_rng(seed)
    y = generator.permutation(np.arange(n_rows) % (2 * n_classes + 1) % n_classes)
    X = generator.standard_normal((n_rows, n_features))
    X[:, 1:] += 0.6 * X[:, :-1]
    shifts = generator.standard_normal((n_classes, n_features))
    return X + (0.6 * shifts * (generator.random(n_features) < 0.5))[y], y


def noise(seed, n_rows=60, n_features=12):
    generator = np.random.default_rng(seed)
    return generator.standard_normal((n_rows, n_features)), np.arange(n_rows) % 2


def spectra(seed, n_rows, n_features, noise):
    """A few smooth peaks and a little noise: neighbouring columns are nearly collinear."""
    generator = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2
    bands = np.linspace(0, 1, n_features)
    peaks = np.exp(-(((bands - generator.random((4, 1))) / 0.3) ** 2))
    amounts = generator.standard_normal((n_rows, 4)) + 0.7 * y[:, None]
    return amounts @ peaks + noise * generator.standard_normal((n_rows, n_features)), y


def check_for(criterion, y):
    """The `check` option that makes a criterion comparable with the textbook."""
    if criterion != "split":
        return {}
    check = np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        check[np.flatnonzero(y == label)[::2]] = True
    return {"check": check}


def lists(result):
    return {size: [(c.indices, c.score) for c in own] for size, own in result.by_size.items()}


def subsets(result):
    return {size: [c.indices for c in own] for size, own in result.by_size.items()}


def assert_same_lists(result, expected, rel=1e-8):
    assert subsets(result) == {size: [pair[0] for pair in own] for size, own in expected.items()}
    for size, own in expected.items():
        scores = [candidate.score for candidate in result.by_size[size]]
        assert scores == pytest.approx([pair[1] for pair in own], rel=rel, abs=1e-10)


def scored_one_by_one(X, y, sizes, top, include=(), **options):
    """Brute force through `gd.score`, for spaces too large for the textbook."""
    free = [column for column in range(X.shape[1]) if column not in include]
    by_size = {}
    for size in sizes:
        added = itertools.combinations(free, size - len(include))
        rows = np.sort([(*include, *own) for own in added])
        values = gd.score(X, y, rows, backend="numpy", **options)
        ties = np.zeros(len(rows))
        if options["criterion"] == "loo-error":
            ties = gd.score(X, y, rows, **{**options, "criterion": "mahalanobis"}, backend="numpy")
        order = [row for row in np.lexsort((-ties, -values))[:top] if values[row] > -np.inf]
        if order:
            by_size[size] = [(tuple(rows[row].tolist()), values[row]) for row in order]
    return by_size


def with_categories(X, n_levels):
    """A frame with some columns cut into levels; the same as 0/1 columns; and the blocks."""
    frame, columns, blocks = pd.DataFrame(X).add_prefix("f"), [], []
    for position, values in enumerate(X.T):
        own = [values]
        if position in n_levels:
            codes = np.argsort(np.argsort(values)) * n_levels[position] // len(values)
            frame[f"f{position}"] = np.array(list("pqrstu"))[codes]
            own = [1.0 * (codes == level) for level in range(1, n_levels[position])]
        blocks.append(list(range(len(columns), len(columns) + len(own))))
        columns += own
    return frame, np.column_stack(columns), blocks
