import numpy as np
import pytest

import gpu_discrim as gd

from . import textbook
from .tables import check_for, correlated

SUBSETS = [[27], [20, 21, 27], [0, 5, 10, 15, 20, 25], list(range(30))]
REFERENCE = {
    "mahalanobis": [7.250347350, 10.611545925, 8.807058321, 14.626156465],
    "split": [7.061759038, 9.055400364, 7.184258501, 10.947051933],
    "sliding": [8.319419698, 11.735118011, 10.063198020, 15.792533795],
    "loo": [7.177654357, 10.374501421, 8.291876296, 12.205959984],
    "loo-error": [-49 / 569, -24 / 569, -33 / 569, -24 / 569],
}


@pytest.mark.parametrize("criterion", REFERENCE)
def test_reference_values(cancer, criterion, backend):
    check = np.arange(569) % 2 == 1 if criterion == "split" else None
    scores = gd.score(*cancer, SUBSETS, criterion, check, backend)
    assert scores == pytest.approx(REFERENCE[criterion], abs=1e-9)


@pytest.mark.parametrize("criterion", REFERENCE)
def test_the_textbook_gives_the_reference_values(cancer, criterion):
    value = textbook.score(*cancer, SUBSETS[1], criterion, np.arange(569) % 2 == 1)
    assert value == pytest.approx(REFERENCE[criterion][1], abs=1e-9)


@pytest.mark.parametrize("shrinkage", [0.0, 0.3])
@pytest.mark.parametrize("n_features", [9, 1100])
@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_scores_equal_the_textbook(criterion, n_features, shrinkage, backend):
    X, y = correlated(1, 31, n_features)
    generator = np.random.default_rng(2)
    chosen = [generator.choice(n_features, size, replace=False) for size in (3, 1, 7, 3, 2)]
    options = {"shrinkage": shrinkage, **check_for(criterion, y)}
    expected = [textbook.score(X, y, subset, criterion, **options) for subset in chosen]
    assert gd.score(X, y, chosen, criterion, backend=backend, **options) == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [3, 7])
@pytest.mark.parametrize("criterion", ["bic", "wilks"])
def test_many_classes(criterion, n_classes, backend):
    X, y = correlated(3, 60, 8, n_classes)
    chosen = [[0], [1, 5], range(8)]
    expected = [textbook.score(X, y, subset, criterion) for subset in chosen]
    assert gd.score(X, y, chosen, criterion, backend=backend) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("n_features", [20, 1100])
@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_a_score_does_not_depend_on_its_batch(criterion, n_features):
    X, y = correlated(4, 75, n_features)
    generator = np.random.default_rng(5)
    chosen = [generator.choice(n_features, 1 + n % 14, replace=False) for n in range(60)]
    together = gd.score(X, y, chosen, criterion)
    assert gd.score(X, y, chosen, criterion, memory_limit=10_000).tolist() == together.tolist()


@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_invalid_subsets_score_minus_infinity(criterion, backend):
    X, y = correlated(6, 20, 24)
    X[:, 2], X[:, 3] = X[:, 0] - 2 * X[:, 1], 7.0
    scores = gd.score(X, y, [[0, 1, 2], [3], [], range(4, 24), [0, 2]], criterion, backend=backend)
    assert scores[:4].tolist() == [-np.inf] * 4
    assert np.isfinite(scores[4])


def test_singular_means_an_inflation_above_1e8():
    X, y = correlated(7, 50, 2)
    near = [np.column_stack([X[:, 0], X[:, 0] + size * X[:, 1]]) for size in (3e-4, 3e-5)]
    inflations = [textbook.inflation(textbook.scatter(table, y)) for table in near]
    assert inflations[0] < 1e8 < inflations[1]
    assert [np.isfinite(gd.score(table, y, [[0, 1]])[0]) for table in near] == [True, False]


def test_a_row_that_alone_varies_makes_leaving_out_invalid():
    X, y = correlated(8, 20, 2)
    X[:, 1] = np.arange(20) == 4
    assert np.isfinite(gd.score(X, y, [[0, 1]], "mahalanobis")[0])
    assert gd.score(X, y, [[0, 1]], "loo")[0] == -np.inf


def test_split_needs_variance_along_the_direction_only():
    X, y = correlated(9, 30, 2)
    check = check_for("split", y)["check"]
    X[check, 1] = y[check]
    alone, together = gd.score(X, y, [[1], [0, 1]], "split", check)
    assert alone == -np.inf
    assert together == pytest.approx(textbook.score(X, y, [0, 1], "split", check))


def test_split_keeps_the_sign_of_a_direction_that_reverses():
    X, y = correlated(10, 40, 1)
    check = check_for("split", y)["check"]
    X[:, 0] += np.where(check, -4, 4) * y
    assert gd.score(X, y, [[0]], "split", check)[0] < -4


def test_sliding_rises_with_pure_noise_and_loo_does_not():
    generator, y = np.random.default_rng(11), np.arange(40) % 2
    nested = [range(size) for size in (1, 5, 10, 15)]
    tables = generator.standard_normal((300, 40, 15))
    tables[:, :, 0] += 2 * y
    sliding = np.mean([gd.score(X, y, nested, "sliding") for X in tables], axis=0)
    loo = np.mean([gd.score(X, y, nested, "loo") for X in tables], axis=0)
    assert sliding == pytest.approx([5.4, 6.1, 7.7, 10.3], rel=0.07)
    assert (np.diff(loo) < 0).all()


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ([[0, 0]], "lists 'x0' twice"),
        ([[5]], "no column 5"),
        (np.array([[-1]]), "no column -1"),
        ([["x11"]], "Did you mean 'x1'"),
        ([0, 1], "list of subsets"),
        ([[True, False]], "name or its position"),
    ],
)
def test_bad_subsets(chosen, message):
    with pytest.raises(gd.InputError, match=message):
        gd.score(*correlated(0, 20, 3), chosen)


def test_no_subsets_give_no_scores():
    assert gd.score(*correlated(0, 20, 3), []).shape == (0,)
