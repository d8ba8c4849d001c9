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

from . import bic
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


WAYS = ("exhaustive", "batched", "tiles", "bound", "beam")


@pytest.mark.parametrize(("criterion", "way"), list(itertools.product(CRITERIA, WAYS)))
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
    monkeypatch.setattr(proofs, "search_beam", lambda *_: 0.0)
    monkeypatch.setattr(stages, "_FEWEST_TILED_FEATURES", 2 if way == "tiles" else 128)
    strategy = "exhaustive" if way == "tiles" else way
    options = {"criterion": criterion, "check": check if criterion == "split" else None}
    result = bic.regress(
        frame, y, strategy=strategy, backend=backend, include=[6], max_size=4, top=3, **options
    )
    assert result.strategy == strategy
    assert_same_lists(result, expected)


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_equals_the_walk(seed):
    n_features = 18 if seed % 3 == 2 else 22
    X, y = table(seed, [200, 30][seed // 6], n_features)
    options = {"criterion": CRITERIA[seed % 3], "top": 3, "max_size": n_features}
    options["shrinkage"] = 0.2 * (seed % 6 > 2)
    bounded = bic.regress(X, y, strategy="bound", **options)
    assert bounded.strategy.endswith("bound")
    assert lists(bounded) == lists(bic.regress(X, y, strategy="exhaustive", **options))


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
    expected = gd.SubsetRegressor("bic").fit(X[2:], y[2:])
    assert json.loads(output.stdout)["equation"]["coefficients"] == pytest.approx(
        expected.coef_[expected.support_]
    )
    assert "Dropped 2 rows without a target" in output.stderr
    assert "R² is 0." in invoke("regress", tmp_path / "t.csv", "--target", "price").stdout


def test_another_targets_checkpoint_is_refused(tmp_path):
    X, y = table(4, 30, 4)
    bic.regress(X, y, checkpoint=tmp_path / "c.json")
    with pytest.raises(gd.InputError, match="differs in: data"):
        bic.regress(X, y[::-1], checkpoint=tmp_path / "c.json")


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1.0] * 20, {}, "target is constant"),
        ([*range(19), "high"], {}, "'high' in data row 20"),
        ([*range(19), np.inf], {}, "'inf' in data row 20"),
        (range(19), {}, "each of the 20 rows"),
        ([1, 2, 3] + [None] * 17, {}, "Too few rows"),
        (range(20), {"criterion": "sliding"}, "is not for a numeric target"),
        (range(20), {"average": True}, "average has no effect on a numeric target"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(gd.InputError, match=message):
        bic.regress(table(5, 20, 3)[0], y, **options)


def test_a_fit_too_close_to_rank_is_not_called_proven():
    X = np.random.default_rng(6).standard_normal((40, 5))
    result = bic.regress(X[:, :4], 1e7 * X[:, 0] + 5 * X[:, 3] + 0.1 * X[:, 4])
    assert not result.exact
    assert "subtract this equation" in result.notices[-1]


def test_a_category_with_a_lone_level_is_named():
    X, y = table(7, 40, 2)
    frame = pd.DataFrame(X).assign(k=["u", "v"] * 19 + ["u", "w"])
    assert "cannot score 'k'" in gd.regress(frame, y, criterion="loo").notices[0]


def test_a_saved_equation_predicts_and_is_assessed_from_the_command_line(tmp_path, monkeypatch):
    X, y = table(8, 60, 4)
    frame = with_categories(X, {0: 3})[0]
    monkeypatch.chdir(tmp_path)
    frame.assign(**{"<price>": y}).to_csv("t.csv", index=False)
    given = "t.csv", "--target", "<price>", "--include", "f0"
    assert invoke("regress", *given, "--save", "m.json", "--report", "r.html").exit_code == 0
    found = json.loads(invoke("predict", "m.json", "t.csv", "--json").stdout)
    expected = bic.regress(frame, y, include=["f0"]).equation.predict(frame)
    assert found["predicted"] == pytest.approx(expected)
    assert gd.load("m.json").target == "<price>"

    output = invoke("assess", *given, "--report", "a.html", "--output", "a.json")
    rmse = bic.assess(frame, y, include=["f0"]).rmse
    assert f"RMSE on new rows: {rmse:.4g} (95% interval" in output.stdout
    assert json.loads((tmp_path / "a.json").read_text())["error"] == pytest.approx(rmse)
    for name, n_pictures in (("r.html", 4), ("a.html", 6)):
        page = (tmp_path / name).read_text("utf-8")
        assert (page.count("<img"), "<price>" in page) == (n_pictures, False)
        assert "--target &#x27;&lt;price&gt;&#x27;" in page
    assert "either --label" in invoke("assess", "t.csv").stderr


def test_the_assessment_equals_a_literal_loop():
    X, y = table(9, 48, 5)
    rows = np.arange(48)
    folds = [(rows[rows % 4 != part], rows[rows % 4 == part]) for part in range(4)]
    residuals, guesses = np.zeros((2, 48))
    for training, test in folds:
        best = max(
            (own for size in range(1, 6) for own in itertools.combinations(range(5), size)),
            key=lambda own: textbook_score(
                X[training][:, own], y[training], "bic", None, len(own), 5
            ),
        )
        residuals[test] = errors(X[:, best], y, training, test)
        guesses[test] = y[test] - y[training].mean()
    found = gd.assess(X, y, cv=folds, criterion="bic")
    assert found.rmse == pytest.approx(np.sqrt(np.mean(residuals**2)))
    assert found.r_squared == pytest.approx(1 - residuals @ residuals / (guesses @ guesses))
    assert found.interval[0] < found.rmse < found.interval[1] < found.mean_error
    assert 0 < found.r_squared_interval[0] < found.r_squared < found.r_squared_interval[1] < 1
    assert found.ridge_error == pytest.approx(found.rmse, rel=0.2)


def test_the_intervals_hold_the_truth_and_noise_beats_nothing():
    weights, n_held, n_beating = np.array([1, 0.5, 0, 0, 0, 0]), np.zeros(2), 0
    for seed in range(30):
        generator = np.random.default_rng(seed)
        X, noise = generator.standard_normal((50, 6)), generator.standard_normal(50)
        found = bic.assess(X, X @ weights + noise, cv=5, top=1)
        equation, missed = found.result.equation, weights.copy()
        missed[list(equation.indices)] -= equation.coefficients[0]
        square = 1 + missed @ missed + equation.intercepts[0] ** 2
        truths = (square**0.5, found.interval), (1 - square / 2.25, found.r_squared_interval)
        n_held += [low <= truth <= high for truth, (low, high) in truths]
        n_beating += bic.assess(X, noise, cv=5, top=1).beats_guessing
    assert (n_held.min() >= 27, n_beating) == (True, 0)
    assert bic.assess(X, X @ weights + noise, cv=3, permutations=9).p_value == 0.1
