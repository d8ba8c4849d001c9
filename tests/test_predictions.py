"""New rows that are empty, incomplete or far from the training rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpu_discrim as gd

from . import bic
from .tables import correlated
from .test_cli import invoke
from .test_preparation import case

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize("options", [{}, {"log": True}, {"average": True}, {"priors": [7, 2, 1]}])
def test_an_empty_row_gets_the_priors(options, tmp_path):
    X, y = correlated(0, 100, 3, n_classes=3)
    frame = pd.DataFrame(2**X).add_prefix("f").assign(site=np.array(["a", "b"])[np.arange(100) % 2])
    frame.iloc[:3, 2:] = None
    bic.search(frame, y, min_size=4, **options).rule.save(tmp_path / "model.json")
    frame.iloc[0] = None
    priors = np.array(options.get("priors", np.bincount(y)))
    found = gd.load(tmp_path / "model.json").predict_proba(frame)
    assert found[0] == pytest.approx(priors / priors.sum())
    assert found[1] != pytest.approx(found[0])


def test_an_empty_row_gets_the_mean_of_an_equation_or_under_drop_nothing():
    X = np.random.default_rng(1).lognormal(size=(50, 2))
    target, empty = X @ [1, 2] + np.cos(np.arange(50)), np.full((1, 2), np.nan)
    assert bic.regress(X, target).equation.predict(empty) == pytest.approx([target.mean()])
    assert np.isnan(bic.regress(X, target, missing="drop").equation.predict(empty)).all()


def test_an_empty_row_keeps_what_its_absence_tells(tmp_path):
    X, y = correlated(2, 200, 2)
    X[np.random.default_rng(0).random(200) < np.where(y, 0.8, 0.05), 1] = np.nan
    bic.search(X, y, min_size=2).rule.save(tmp_path / "model.json")
    rule = gd.load(tmp_path / "model.json")
    middle = (X[y == 0, 0].mean() + X[y == 1, 0].mean()) / 2
    empty, undecided = rule.predict_proba([[np.nan, np.nan], [middle, np.nan]])
    assert empty == pytest.approx(undecided)
    assert empty[1] > 0.9


def test_assess_gives_an_empty_held_out_row_the_priors():
    X, y = correlated(3, 80, 2)
    X = np.exp(X)
    X[79] = np.nan
    held_out = bic.assess(X, y, cv=[(np.arange(51), np.arange(51, 80))]).held_out
    assert held_out.log_odds[-1] == pytest.approx(np.log(y[:51].sum() / (1 - y[:51]).sum()))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_gap_in_a_category_that_had_none_speaks_for_no_class(n_classes):
    generator = np.random.default_rng(4)
    y = np.minimum(generator.geometric(0.7, 3000) - 1, n_classes - 1)
    codes = np.where(generator.random(3000) < 0.97, y, generator.integers(3, size=3000))
    frame = pd.DataFrame({"x": generator.normal(y), "site": np.array(["a", "b", "c"])[codes]})
    rule, without = (
        bic.search(own, y, min_size=own.shape[1]).rule for own in (frame, frame[["x"]])
    )
    rows = pd.DataFrame({"x": [0.0, 1.0, 2.0], "site": None})
    assert rule.predict_proba(rows) == pytest.approx(without.predict_proba(rows), abs=0.05)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("factor", [-1, 0, 0.001, 0.1, 10, 1000])
def test_a_column_in_other_units_is_named_and_its_rows_get_no_answer(factor, log):
    X, y = case("base")
    rule, rows = bic.search(X, y, log=log).rule, X[:4].copy()
    rows.loc[1:2, "m2"] *= factor
    assert np.argwhere(rule.far_outside(rows)).tolist() == [[1, 1], [2, 1]]
    with pytest.warns(UserWarning, match=r"2 of 4 rows.* range of 'm2' \(trained on 7.53 to 12"):
        chances = rule.predict_proba(rows)
    assert np.isnan(chances[1:3]).all()
    assert np.array_equal(chances[::3], rule.predict_proba(X[:4:3]))
    with pytest.warns(UserWarning, match="no answer"):
        assert rule.predict(rows).tolist() == ["case", None, None, "control"]


def test_far_rows_can_be_extrapolated():
    X, _ = case("base")
    equation, rows = bic.regress(X[["m1"]], X.m2).equation, pd.DataFrame({"m1": [1200.0]})
    with pytest.warns(UserWarning, match="extrapolated"):
        found = equation.predict(rows, extrapolate=True)
    assert found == pytest.approx([np.polyval(np.polyfit(X.m1, X.m2, 1), 1200)])


def test_an_estimator_gives_far_rows_the_answer_that_uses_no_feature():
    X, y = case("base")
    X, y, rows = X[10:], y[10:], pd.read_csv(CASES / "new_rows_wrong_units.csv")
    classifier = gd.SubsetDiscriminantAnalysis(max_size=1).fit(X, y)
    assert classifier.far_outside(rows).tolist() == [[True, False, False]] * 2
    with pytest.warns(UserWarning, match="'m1'"):
        assert classifier.predict_proba(rows)[0] == pytest.approx([3 / 7, 4 / 7])
    regressor = gd.SubsetRegressor().fit(X[["m1"]], X.m2)
    with pytest.warns(UserWarning, match="'m1'"):
        assert regressor.predict(rows[["m1"]]) == pytest.approx([X.m2.mean()] * 2)


def test_the_command_marks_far_rows(tmp_path):
    model, rows = tmp_path / "model.json", CASES / "new_rows_wrong_units.csv"
    invoke("search", CASES / "base.csv", "--label", "status", "--save", model)
    output = invoke("predict", model, rows, "--json")
    found = json.loads(output.stdout)
    assert found["far outside"] == ["m1; m2"] * 2
    assert found["predicted"] == found["p(case)"] == [None] * 2
    assert "'m1' (trained on 8.35 to 14.12)" in output.stderr
    found = json.loads(invoke("predict", model, rows, "--json", "--extrapolate").stdout)
    assert (found["predicted"], found["far outside"]) == (["case"] * 2, ["m1; m2"] * 2)
    assert "far outside" not in invoke("predict", model, CASES / "base.csv").stdout


def test_the_command_says_how_it_treated_each_kind_of_gap(tmp_path):
    X, y = case("base")
    X["site"] = ["a", "b"] * 40
    bic.search(X, y, include=["m1", "site"], max_size=2).rule.save(tmp_path / "model.json")
    (tmp_path / "new.csv").write_text("m1,m3,site\n,1,a\n12,1,\n11,1,\n,1,\n")
    output = invoke("predict", tmp_path / "model.json", tmp_path / "new.csv", "--json")
    assert json.loads(output.stdout)["p(case)"][3] == pytest.approx(0.5)
    for text in ("1 rows with a missing value", "2 rows lack 'site'", "1 rows have no value"):
        assert text in output.stderr


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("law", ["lognormal", "exponential", "poisson"])
def test_ordinary_rows_of_skewed_data_are_almost_never_marked(law, log):
    generator, y, shares = np.random.default_rng(5), np.arange(2060) % 2, []
    for _ in range(10):
        X = getattr(generator, law)(np.outer(1 + y, [1, 2, 3]))
        rule = bic.search(X[:60], y[:60], min_size=3, log=log).rule
        assert not rule.far_outside(X[:60]).any()
        shares.append(rule.far_outside(X[60:]).any(axis=1).mean())
    assert np.mean(shares) < 0.005


def test_a_far_value_of_an_all_but_weightless_feature_marks_nothing():
    X, y = correlated(6, 400, 2)
    X[:, 0] += 3 * y
    X[:, 1] = np.arange(400) // 2 % 2
    rule = bic.search(X, y, average=True).rule
    assert rule.features == ("x0", "x1")
    assert rule.far_outside([[0, 10], [100, 0]]).tolist() == [[False, False], [True, False]]


def test_a_model_records_its_training_rows():
    X, y = case("base")
    X.loc[:3, "m2"] = np.nan
    X["site"] = ["a", "b", "b", "b"] * 20
    training = bic.search(X[10:], y[10:], min_size=4).rule.training
    assert training.baseline == pytest.approx([3 / 7, 4 / 7])
    *_, m2, _, site = bic.search(X, y, min_size=4).rule.training.profiles
    assert (m2.missing, m2.mean, m2.sd) == pytest.approx((0.05, X.m2.mean(), X.m2.std()))
    assert m2.quantiles == pytest.approx(X.m2.quantile([0, 0.25, 0.5, 0.75, 1]).tolist())
    assert site.shares == [0.25, 0.75]
