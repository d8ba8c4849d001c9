import json
import tracemalloc
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from gpu_discrim import InputError
from gpu_discrim.diagnostics import (
    Gap,
    WeibullFit,
    closest_pairs_bound,
    fit_weibull,
    gap,
    group_size,
)
from gpu_discrim.diagnostics.weibull import group_minima

from .test_cli import invoke


def two_shapes(rng, shape, n_rows, n_features=2, distance=0.5):
    """Unit balls, unit cubes face to face or corner to corner, or normal classes."""
    y, direction = np.repeat([0, 1], n_rows), np.eye(n_features)[0]
    X = rng.normal(size=(2 * n_rows, n_features))
    if shape == "balls":
        radii = rng.random(len(X)) ** (1 / n_features)
        X, distance = X * (radii / np.linalg.norm(X, axis=1))[:, None], distance + 2
    elif shape == "cubes":
        X, distance = rng.random(X.shape), distance + 1
    elif shape == "corners":
        X, direction, distance = rng.random(X.shape), 1, 1 + distance / np.sqrt(n_features)
    return X + y[:, None] * direction * distance, y


def test_the_reference_values():
    assert group_size(0.95, 0.01) == 299
    fit = WeibullFit(smallest=0.6, characteristic=1, shape=3, n_groups=100)
    assert fit.estimate() == pytest.approx(0.490158, abs=1e-6)
    assert fit.lower_limit(0.95) == pytest.approx(0.419806, abs=1e-6)
    assert closest_pairs_bound(0.5, 0.55, 2) == pytest.approx(0.365191, abs=1e-6)


def test_the_fit_recovers_a_weibull_law():
    fit = fit_weibull(0.5 + 2 * np.random.default_rng(0).weibull(3, 200_000))
    assert (fit.shape, fit.characteristic) == pytest.approx((3, 2.5), rel=0.02)
    assert fit_weibull([1.0] * 99 + [0.0]).shape == 50
    assert fit_weibull([1.0] * 99 + [9.0]).shape == 0.5
    assert fit_weibull([2.0] * 100).estimate() == 2


def test_fitting_the_law_costs_the_published_interval_its_confidence():
    minima = 1 + np.random.default_rng(0).weibull(3, (1500, 100))
    known = [WeibullFit(row.min(), 2, 3, 100).lower_limit() <= 1 for row in minima]
    fitted = [fit_weibull(row).lower_limit() <= 1 for row in minima]
    assert (np.mean(known), np.mean(fitted)) == pytest.approx((0.95, 0.86), abs=0.03)


def test_no_pair_is_drawn_twice():
    first, second = np.arange(10.0)[:, None], -10 * np.arange(20.0)[:, None]
    drawn = group_minima(first, second, 200, 1, np.random.default_rng(0))
    assert sorted(drawn) == list(range(200))


@pytest.mark.parametrize("n_features", [1, 3, 20])
@pytest.mark.parametrize("distance", [0, 3, 30])
@pytest.mark.parametrize("sizes", [(10, 700), (700, 12), (500, 500)])
def test_the_closest_pairs_are_those_of_the_full_matrix(n_features, distance, sizes):
    y = np.repeat([0, 1], sizes)
    X = np.random.default_rng(1).normal(size=(len(y), n_features)) + distance * y[:, None]
    matrix, expected = cdist(X[y == 0], X[y == 1]), []
    for _ in range(10):
        row, column = np.unravel_index(matrix.argmin(), matrix.shape)
        expected.append((matrix[row, column], (row, sizes[0] + column)))
        matrix[row] = matrix[:, column] = np.inf
    result = gap(X, y)
    assert result.closest_distances == pytest.approx([pair[0] for pair in expected])
    assert result.closest_rows == expected[0][1]
    assert result.closer_share == pytest.approx(1 - 0.05 ** (1 / min(sizes)))


@pytest.mark.parametrize(
    ("shape", "n_features", "distance", "estimate", "coverage", "bound"),
    [
        ("balls", 2, 0.5, 0.49, 0.69, 0.01),
        ("cubes", 2, 0.5, 0.50, 0.78, 0.29),
        ("balls", 5, 0.5, 0.55, 0.53, 0),
        ("corners", 5, 0.5, 0.75, 0.39, 0),
        ("balls", 2, -0.5, 0.003, 0.94, 0),
    ],
)
def test_simulated_coverage(shape, n_features, distance, estimate, coverage, bound):
    """Sixty runs give a coverage a standard error of up to 0.065."""
    rng, truth = np.random.default_rng(0), max(distance, 0)
    results = [
        gap(*two_shapes(rng, shape, 200, n_features, distance), bounded=True) for _ in range(60)
    ]
    assert all(result.lower <= truth <= result.upper for result in results)
    assert np.mean([result.lower for result in results]) == pytest.approx(bound, abs=0.03)
    assert np.mean([result.estimate for result in results]) == pytest.approx(estimate, abs=0.08)
    covered = [result.weibull.lower_limit() <= truth for result in results]
    assert np.mean(covered) == pytest.approx(coverage, abs=0.16)


def test_memory_grows_with_the_rows_and_not_the_pairs():
    X, y = two_shapes(np.random.default_rng(0), "cubes", 100_000)
    tracemalloc.start()
    result = gap(X, y, bounded=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert 0.498 < result.lower <= 0.5 <= result.upper < 0.501


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units(unit):
    X, y = two_shapes(np.random.default_rng(0), "cubes", 200)
    plain, scaled = gap(X, y, bounded=True), gap(X * unit, y, bounded=True)
    assert (scaled.lower / unit, scaled.estimate / unit) == pytest.approx(
        (plain.lower, plain.estimate)
    )
    standardised = gap(X * [unit, 1], y, standardise=True)
    assert standardised.upper == pytest.approx(gap(X / X.std(axis=0), y).upper)


def test_copies_constants_categories_and_missing_values_leave_the_interval_alone():
    X, y = two_shapes(np.random.default_rng(0), "cubes", 50)
    frame = pd.DataFrame(np.tile(X, (10, 1)), columns=["a", "b"])
    frame = frame.assign(flat=1.0, kind=["u", "v"] * 500)
    frame.loc[:99, "a"] = np.nan
    plain, result = gap(X, y, bounded=True), gap(frame, np.tile(y, 10), bounded=True)
    assert (result.lower, result.upper) == pytest.approx((plain.lower, plain.upper))
    assert result.closest_rows == tuple(row + 100 for row in plain.closest_rows)
    assert (result.features, result.class_sizes, result.estimate) == (("a", "b"), (50, 50), None)
    for part in ("Dropped 100", "'flat'", "'kind'", "class: 800", "needs 29,900 pairs"):
        assert part in " ".join(result.notices)


def test_a_grid_has_no_lower_limit():
    X = np.array([(x, row) for x in (0, 2) for row in range(12)])
    result = gap(X, X[:, 0], bounded=True)
    assert (result.lower, result.upper) == (0, pytest.approx(2))
    assert "tie" in result.notices[-1]


def test_by_default_nothing_is_assumed_of_the_classes():
    X, y = two_shapes(np.random.default_rng(0), "normal", 1000, 1, 12)
    result = gap(X, y)
    assert gap(X, y, bounded=True).lower > result.lower == 0
    assert (result.estimate, result.interval, result.weibull) == (None, None, None)
    assert (result.upper, result.notices) == (result.closest_distances[0], ())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": "weibul"}, "Did you mean 'weibull'"),
        ({"interval": "weibull"}, "needs 29,900 pairs, and the classes form 400"),
        ({"tail": 0.02}, "needs 14,900 pairs"),
        ({"bounded": False, "interval": "closest-pairs"}, "interval has no effect without bounded"),
        ({"bounded": False, "n_groups": 100}, "n_groups has no effect"),
        ({"confidence": 95}, "confidence must be above 0 and below 1"),
        ({"n_groups": 99}, "at least 100"),
        ({"tail": 1e-9}, "limit of 1,000,000"),
        ({"X": np.sin(np.arange(40.0))[:, None] * 1e308}, "overflow"),
        ({"features": []}, "No feature is left"),
        ({"y": np.arange(40) % 4}, "two classes, and there are 4"),
        ({"y": np.arange(40) < 9}, "10 distinct rows a class, and True has 9"),
        ({"X": pd.DataFrame({"kind": ["u", "v"] * 20})}, "Every feature is categorical"),
    ],
)
def test_bad_input(options, message):
    X, y = two_shapes(np.random.default_rng(0), "cubes", 20)
    with pytest.raises(InputError, match=message):
        gap(**{"X": X, "y": y, "bounded": True} | options)


def test_the_command(tmp_path):
    X, y = two_shapes(np.random.default_rng(0), "cubes", 200, 3)
    path = tmp_path / "table.csv"
    pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y).to_csv(path, index=False)
    command = ["gap", path, "--label", "y", "--features", "a,b"]
    text = invoke(*command).stdout
    assert "may still be 0" in text
    assert "95% interval" not in text
    assert "--tail has no effect without --bounded" in invoke(*command, "--tail", 0.1).stderr
    command, expected = [*command, "--bounded"], gap(X[:, :2], y, bounded=True)
    text = invoke(*command).stdout
    assert f"95% interval (closest-pairs): {expected.lower:.4g} to {expected.upper:.4g}" in text
    output = invoke(*command, "--interval", "weibull", "--json")
    document = json.loads(output.stdout)
    assert list(document) == [field.name for field in fields(Gap)]
    assert (document["lower"], document["upper"]) == pytest.approx(
        (expected.weibull.lower_limit(), expected.weibull.smallest)
    )
    assert "misses the gap more often" in output.stderr
    assert invoke(*command, "--confidence", "2").exit_code == 2


def test_being_missing_is_no_distance():
    X, y = np.random.default_rng(0).random((200, 2)), np.arange(200) % 2
    X[1:180:2, 0] = np.nan
    filled = np.where(np.isnan(X), np.nanmedian(X[:, 0]), X)
    assert gap(X, y, missing="fill").closest_distances == pytest.approx(
        gap(filled, y).closest_distances
    )


def test_a_notice_names_an_option_that_gap_has():
    X = pd.DataFrame({"x": np.random.default_rng(0).random(40), "id": range(40)})
    assert gap(X, np.arange(40) % 2).notices[0].endswith("name it in features.")
    assert gap(X, np.arange(40) % 2, features=["x", "id"]).features == ("x", "id")
