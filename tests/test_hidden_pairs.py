"""The default search on two features that work only together."""

import numpy as np
import pytest

import gpu_discrim as gd

from .tables import noise


def with_a_hidden_pair(seed, n_features):
    """The last column cancels the noise of column 7, and neither tells much alone."""
    X, y = noise(seed, 100, n_features)
    X[:, -1] = X[:, 7] + 0.25 * X[:, -1] + 0.5 * y
    X[:, [7, -1]] -= 0.25 * y[:, None]
    return X, y


@pytest.mark.parametrize("n_features", [120, 700])
def test_the_default_finds_a_pair_that_works_only_together(n_features):
    X, y = with_a_hidden_pair(1, n_features)
    result = gd.search(X, y)
    assert {7, n_features - 1} <= set(result.best.indices)
    new_rows, labels = with_a_hidden_pair(2, n_features)
    assert np.mean(result.rule.predict(new_rows, extrapolate=True) != labels) < 0.27


@pytest.mark.parametrize("options", [{}, {"exclude": [0], "feature_groups": {"g": [1, 2]}}])
def test_a_search_that_cannot_afford_all_pairs_keeps_the_hidden_one(options):
    X, y = with_a_hidden_pair(1, 700)
    result = gd.search(X, y, backend="numpy", effort=0.001, **options)
    assert not result.exact
    assert {7, 699} <= set(result.best.indices)


def test_a_hidden_pair_that_shrinkage_erases_is_no_signal():
    X, y = with_a_hidden_pair(1, 120)
    result = gd.search(X, y, shrinkage=0.9)
    assert not {7, 119} <= set(result.best.indices)
    assert not result.beats_no_features


@pytest.mark.parametrize(
    "options",
    [
        {"include": [3]},
        {"size": 2},
        {"feature_groups": {"first": [0, 1, 2]}, "feature_costs": {7: 1, 9: 2}, "budget": 2},
    ],
)
def test_a_hidden_pair_is_found_under_other_options(options):
    X, y = with_a_hidden_pair(3, 150)
    for result in (
        gd.search(X, y, **options),
        gd.regress(X, y + noise(4, 100)[0][:, 0] / 9, **options),
    ):
        assert {7, 149} <= set(result.best.indices)
        assert result.beats_no_features
