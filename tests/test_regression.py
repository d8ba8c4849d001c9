import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpu_discrim as gd
from gpu_discrim.scheduling import stages
from gpu_discrim.strategies import proofs

from .tables import assert_same_lists, correlated, lists, subsets, with_categories
from .test_cli import invoke

CRITERIA = ("bic", "split", "loo")


def table(seed, n_rows, n_features):
    X, _ = correlated(seed, n_rows, n_features)
    noise = np.random.default_rng([seed, 1]).standard_normal(n_rows)
    return 3 * X + 10, 50 + 7 * (X[:, ::3].sum(axis=1) + noise)


def errors(X, y, fitted, judged):
    design = np.column_stack([np.ones(len(y)), X])
    return y[judged] - design[judged] @ np.linalg.lstsq(design[fitted], y[fitted])[0]


def textbook_score(X, y, criterion, check, size, m):
    n, rows = len(y), np.arange(len(y))
    if criterion == "split":
        return -np.mean(errors(X, y, ~check, check) ** 2)
    if criterion == "loo":
        left_out = [errors(X, y, rows != row, [row]) for row in rows]
        return -np.mean(np.square(left_out)) * n ** (X.shape[1] / n)
    gamma = max(0, 1 - math.log(n) / (2 * math.log(m)))
    fit = n * math.log(y.var() / np.mean(errors(X, y, rows, rows) ** 2))
    return fit - X.shape[1] * math.log(n) - 2 * gamma * math.log(math.comb(m, size))


@pytest.mark.parametrize("way", ["exhaustive", "batched", "tiles", "bound", "beam"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_backend_and_strategy_equals_literal_refits(criterion, way, backend, monkeypatch):
    X, y = table(0, 25, 7)
    frame, coded, blocks = with_categories(X, {2: 3})
    check = np.arange(25) % 3 == 0
    expected = {}
    for size in range(1, 5):
        scored = [
            (
                own,
                textbook_score(
                    coded[:, np.concatenate([blocks[f] for f in own])], y, criterion, check, size, 7
                ),
            )
            for own in itertools.combinations(range(7), size)
            if 6 in own
        ]
        expected[size] = sorted(scored, key=lambda pair: -pair[1])[:3]
    monkeypatch.setattr(proofs, "seed_thresholds", lambda run: None)
    monkeypatch.setattr(proofs, "search_beam", lambda run: None)
    monkeypatch.setattr(stages, "_FEWEST_TILED_FEATURES", 2 if way == "tiles" else 128)
    strategy = "exhaustive" if way == "tiles" or (way, criterion) == ("bound", "loo") else way
    options = {"criterion": criterion, "check": check if criterion == "split" else None}
    result = gd.regress(
        frame, y, strategy=strategy, backend=backend, include=[6], max_size=4, top=3, **options
    )
    assert_same_lists(result, expected)


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_equals_the_walk(seed):
    X, y = table(seed, [200, 30][seed // 4], 22)
    options = {"criterion": CRITERIA[seed % 2], "top": 3, "max_size": 22}
    bounded = gd.regress(X, y, strategy="bound", **options)
    assert lists(bounded) == lists(gd.regress(X, y, strategy="exhaustive", **options))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_units_do_not_matter_and_the_equation_is_least_squares(criterion):
    X, y = table(1, 60, 9)
    result = gd.regress(X, y, criterion=criterion)
    assert subsets(gd.regress(X * 1e-9, 1e12 * y + 5, criterion=criterion)) == subsets(result)
    residuals = errors(X[:, result.best.indices], y, slice(None), slice(None))
    assert y - result.equation.predict(X) == pytest.approx(residuals)
    assert result.r_squared == pytest.approx(1 - residuals.var() / y.var())


@pytest.mark.parametrize("criterion", CRITERIA)
def test_an_exact_fit_is_found_and_named(criterion):
    X, _ = table(2, 200, 40)
    result = gd.regress(X, 2 * X[:, 3] - X[:, 30] + 1, criterion=criterion)
    assert (result.best.indices, result.exact) == ((3, 30), True)
    assert result.equation.coefficients[0] == pytest.approx([2, -1])
    assert "exact linear function of 'x3', 'x30'" in result.notices[0]


@pytest.mark.parametrize(
    ("noise", "n_rows", "reference"),
    [
        (0.5, 10, 0.65),
        (0.5, 20, 0.89),
        (0.5, 100, 0.98),
        (1, 10, 0.32),
        (1, 20, 0.75),
        (1, 50, 0.94),
    ],
)
def test_the_probability_of_finding_the_true_subset(noise, n_rows, reference):
    found = gd.detection_probability([1, 1, 0, 0, 0], n_rows, noise, criterion="loo", n_runs=600)
    # Three standard errors of the difference from a reference of 1,000 runs.
    assert found.probability == pytest.approx(
        reference, abs=3 * math.sqrt(reference * (1 - reference) / 375)
    )


@parametrize_with_checks([gd.SubsetRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_command_line(tmp_path):
    X, y = table(3, 50, 5)
    frame = pd.DataFrame(X, columns=list("abcde")).assign(
        price=np.where(np.arange(50) < 2, np.nan, y)
    )
    frame.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    output = invoke("regress", tmp_path / "t.csv", "--target", "price", "--json")
    expected = gd.SubsetRegressor().fit(X[2:], y[2:])
    assert json.loads(output.stdout)["equation"]["coefficients"] == pytest.approx(
        expected.coef_[expected.support_]
    )
    assert "Dropped 2 rows without a target" in output.stderr
    assert "R² is 0." in invoke("regress", tmp_path / "t.csv", "--target", "price").stdout


def test_another_targets_checkpoint_is_refused(tmp_path):
    X, y = table(4, 30, 4)
    gd.regress(X, y, checkpoint=tmp_path / "c.json")
    with pytest.raises(gd.InputError, match="differs in: data"):
        gd.regress(X, y[::-1], checkpoint=tmp_path / "c.json")


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1.0] * 20, {}, "target is constant"),
        ([*range(19), "high"], {}, "'high' in data row 20"),
        ([*range(19), np.inf], {}, "'inf' in data row 20"),
        (range(19), {}, "each of the 20 rows"),
        ([1, 2, 3] + [None] * 17, {}, "Too few rows"),
        (range(20), {"criterion": "sliding"}, "is for classes"),
        (range(20), {"average": True}, "is for classes"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(gd.InputError, match=message):
        gd.regress(table(5, 20, 3)[0], y, **options)


def test_a_fit_too_close_to_rank_is_not_called_proven():
    X = np.random.default_rng(6).standard_normal((40, 5))
    result = gd.regress(X[:, :4], 1e7 * X[:, 0] + 5 * X[:, 3] + 0.1 * X[:, 4])
    assert not result.exact
    assert "subtract this equation" in result.notices[-1]


def test_a_category_with_a_lone_level_is_named():
    X, y = table(7, 40, 2)
    frame = pd.DataFrame(X).assign(k=["u", "v"] * 19 + ["u", "w"])
    assert "cannot score 'k'" in gd.regress(frame, y, criterion="loo").notices[0]
