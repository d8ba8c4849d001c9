import itertools

import numpy as np
import pytest

import gpu_discrim as gd
from gpu_discrim import theory

from . import textbook

# τ², size, rows; Theorem 1, exact form, Theorem 2; simulated split and sliding with their errors.
REFERENCES = [
    ((4, 5, 20), (3.360, 3.554, 6.161), (3.56, 0.03), (6.07, 0.05)),
    ((9, 10, 20), (6.320, 6.766, 14.802), (6.69, 0.05), (14.75, 0.12)),
    ((1, 15, 50), (0.600, 0.604, 2.267), (0.603, 0.006), (2.66, 0.02)),
]


def split_scores(population, subsets, training, check, runs):
    """Absolute scores, of shape (runs, subsets)."""
    scores = np.empty((runs, len(subsets)))
    for run in range(runs):
        X, y = population.sample(tuple(np.add(training, check)), run)
        is_check = np.concatenate(
            [np.arange(a + b) >= a for a, b in zip(training, check, strict=True)]
        )
        scores[run] = [abs(textbook.split(X[:, subset], y, 0, is_check)) for subset in subsets]
    return scores


def assert_mean(values, expected, its_error=0):
    """To within three standard errors."""
    error = np.hypot(np.std(values) / np.sqrt(len(values)), its_error)
    assert np.mean(values) == pytest.approx(expected, abs=3 * error)


@pytest.mark.parametrize(("case", "values"), [row[:2] for row in REFERENCES])
def test_reference_expectations(case, values):
    published = theory.expected_split(*case, form="published")
    found = published, theory.expected_split(*case), theory.expected_sliding(*case)
    assert found == pytest.approx(values, abs=5e-4)


@pytest.mark.parametrize(("case", "reference"), [(row[0], row[2]) for row in REFERENCES])
def test_the_exact_split_matches_simulation(case, reference):
    distance, size, rows = case
    population = theory.three_kinds(2, 1, size - 3, distance)
    scores = split_scores(population, [range(size)], (rows, rows), (rows, rows), 2000)
    assert_mean(scores, theory.expected_split(*case))
    assert_mean(scores, *reference)


def test_the_exact_split_with_four_different_sizes():
    population = theory.three_kinds(1, 1, 2)
    scores = split_scores(population, [[0], [0, 1, 2, 3]], (5, 9), (25, 8), 2000)
    assert_mean(
        scores[:, 0], theory.expected_split(population.squared_distance([0]), 1, (5, 9), (25, 8))
    )
    assert_mean(scores[:, 1], theory.expected_split(4, 4, (5, 9), (25, 8)))


@pytest.mark.parametrize(("case", "reference"), [(row[0], row[3]) for row in REFERENCES])
def test_sliding_is_near_theorem_2(case, reference):
    distance, size, rows = case
    population = theory.three_kinds(2, 1, size - 3, distance)
    scores = [
        gd.score(*population.sample(rows, run), [range(size)], "sliding", backend="numpy")[0]
        for run in range(250)
    ]
    assert_mean(scores, *reference)
    assert theory.expected_sliding(*case) == pytest.approx(np.mean(scores), rel=0.2)


def test_the_in_sample_distance_is_biased_and_its_correction_is_not():
    population, rows = theory.three_kinds(2, 1, 3), (12, 20)
    found = [textbook.mahalanobis(*population.sample(rows, run), 0) for run in range(2000)]
    assert theory.expected_mahalanobis(4, 6, rows) == pytest.approx(30 * 4.8 / 23)
    assert_mean(found, theory.expected_mahalanobis(4, 6, rows))
    assert_mean([theory.unbiased_squared_distance(value, 6, rows) for value in found], 4)


def test_huge_samples_recover_the_distance():
    assert theory.expected_split(1000, 101, 10**9) == pytest.approx(1000)


def test_the_three_kinds():
    population = theory.three_kinds(2, 1, 1, squared_distance=3, correlation=0.8, decay=0.5)
    assert population.kinds == ("shifted", "shifted", "correlated", "useless")
    distance = population.squared_distance
    assert distance() == pytest.approx(3)
    assert distance([0, 1, 2]) == pytest.approx(3)
    assert distance([1]) == pytest.approx(distance([0]) / 4)
    assert distance([2]) == distance([]) == 0
    assert distance([0, 2]) == pytest.approx(distance([0]) / (1 - 0.8**2))


def test_samples_have_the_populations_moments():
    population = theory.three_kinds(2, 3, 1)
    X, y = population.sample((30_000, 20_000), 1)
    assert np.bincount(y).tolist() == [30_000, 20_000]
    assert -np.subtract(*textbook.two_means(X, y)) == pytest.approx(population.difference, abs=0.03)
    assert textbook.scatter(X, y) / len(y) == pytest.approx(population.covariance, abs=0.03)
    assert np.array_equal(X, population.sample((30_000, 20_000), 1)[0])


@pytest.mark.parametrize("form", ["exact", "published"])
def test_the_optimum_is_that_of_every_subset(form):
    generator = np.random.default_rng(0)
    loadings = generator.normal(size=(7, 20))
    population = theory.Population(2 * generator.normal(size=7), loadings @ loadings.T)
    expected = {
        subset: theory.expected_split(population.squared_distance(subset), size, 12, 30, form)
        for size in range(1, 8)
        for subset in itertools.combinations(range(7), size)
    }
    optimum = theory.optimal_subset(population, 12, 30, form)
    assert optimum.features == max(expected, key=expected.get)
    assert optimum.expected_split == pytest.approx(max(expected.values()))


def test_subsets_too_large_to_fit_are_left_out():
    subsets = theory.best_subsets(theory.three_kinds(8, 0, 0), training=3)
    assert [len(subset.features) for subset in subsets] == [1, 2, 3]


def test_the_optimum_keeps_correlated_features_and_no_useless_one():
    assert theory.optimal_subset(theory.three_kinds(2, 2, 3), 1000).features == (0, 1, 2, 3)


@pytest.mark.parametrize(("rows", "distance", "size"), [(100, 9, 4), (10, 9, 2), (100, 0.2, 2)])
def test_the_optimum_shrinks_with_the_sample_and_the_distance(rows, distance, size):
    population = theory.three_kinds(8, 0, 0, distance, decay=0.5)
    assert theory.optimal_subset(population, rows).features == tuple(range(size))
    # Paired runs: of a small and a large subset, the one nearer the optimum scores higher.
    scores = split_scores(population, [range(2), range(4)], (rows, rows), (rows, rows), 1000)
    gains = scores[:, 1] - scores[:, 0]
    assert np.sign(size - 3) * gains.mean() > 3 * gains.std() / np.sqrt(len(gains))


@pytest.mark.parametrize("form", ["exact", "published"])
def test_the_reduction_condition_decides_the_optimum(form):
    gain = theory.break_even_gain(4, 1, 15, form=form)
    for factor, features in [(0.999, (0,)), (1.001, (0, 1))]:
        population = theory.Population([2, np.sqrt(factor * gain)], np.eye(2))
        assert theory.optimal_subset(population, 15, form=form).features == features
    assert theory.break_even_gain(0, 3, 15, form=form) == 0


def test_a_break_even_feature_changes_nothing_in_simulation():
    population = theory.Population([2, np.sqrt(theory.break_even_gain(4, 1, 10))], np.eye(2))
    scores = split_scores(population, [[0], [0, 1]], (10, 10), (10, 10), 1500)
    assert_mean(scores[:, 1] - scores[:, 0], 0)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (theory.expected_split, (-1, 2, 20), "squared_distance must be a number from 0"),
        (theory.expected_split, (np.nan, 2, 20), "not nan"),
        (theory.expected_split, (1, 2.5, 20), "size must be a whole number"),
        (theory.expected_split, (1, 38, 20), "training gives 40 rows.* at least 41"),
        (theory.expected_split, (1, 2, 20, 2), "check gives 4 rows.* at least 5"),
        (theory.expected_split, (1, 2, (5, 5, 5)), "training must be a whole number"),
        (theory.expected_split, (1, 2, 20, 20, "exakt"), "Did you mean 'exact'"),
        (theory.expected_sliding, (1, 34, 20), "39 rows.* at least 40"),
        (theory.unbiased_squared_distance, (1, 37, 20), "at least 41"),
        (theory.Population, ([1, 0], np.eye(3)), "same length"),
        (theory.Population, ([1, 0], np.ones((2, 2))), "positive definite"),
        (theory.Population, ([1, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        (theory.Population, ([1, np.inf], np.eye(2)), "infinite"),
        (theory.Population, (["a"], [[1]]), "array of numbers"),
        (theory.three_kinds, (0, 1, 1), "shifted must be"),
        (theory.three_kinds, (1, 1, 10**9), "useless must be"),
        (theory.three_kinds(1, 1, 1).sample, (10**9,), "Draw fewer rows"),
        (theory.three_kinds(1, 1, 1).squared_distance, ([3],), "from 0 to 2, not 3"),
        (theory.optimal_subset, (theory.three_kinds(1, 1, 21), 50), "at most 22 features"),
    ],
)
def test_bad_input_names_its_cause(function, arguments, message):
    with pytest.raises(gd.InputError, match=message):
        function(*arguments)
