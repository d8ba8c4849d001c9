import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpu_discrim as gd

from . import bic, textbook
from .tables import correlated, with_categories

Estimator = gd.SubsetDiscriminantAnalysis
RELEASED_MODEL = Path(__file__).with_name("released") / "0.1.0" / "logarithms.model.json"


@parametrize_with_checks([Estimator(), Estimator(average=True, shrinkage=0.0)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_importing_and_searching_do_not_import_scikit_learn():
    code = "import sys, gpu_discrim as gd; gd.search, gd.assess; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def bayes_posteriors(X, y, priors):
    odds = textbook.log_odds(X, y, X) - np.log(np.bincount(y)[1:] / np.sum(y == 0))
    joint = np.exp(np.insert(odds, 0, 0, axis=1)) * priors
    return joint / joint.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("priors", [None, "equal", [0.7, 0.2, 0.1], {2: 1, 0: 7, 1: 2}])
def test_posteriors_on_wine_are_bayes_rule(priors):
    X, y = load_wine(return_X_y=True)
    model = Estimator("bic", max_size=2, priors=priors).fit(X, y)
    shares = np.bincount(y) if priors is None else np.ones(3) if priors == "equal" else [7, 2, 1]
    expected = bayes_posteriors(model.transform(X), y, shares)
    assert model.predict_proba(X) == pytest.approx(expected, abs=1e-12)
    assert np.exp(model.predict_log_proba(X)) == pytest.approx(expected, abs=1e-12)
    assert model.decision_function(X)[:, 1:] == pytest.approx(X @ model.coef_.T + model.intercept_)


def test_costs_move_the_decision_and_not_the_probabilities():
    X, y = correlated(0, 200, 4)
    plain, costly = (Estimator(costs=costs).fit(X, y) for costs in (None, {1: 9}))
    assert np.array_equal(costly.predict_proba(X), plain.predict_proba(X))
    assert costly.predict(X).tolist() == (plain.predict_proba(X)[:, 1] > 0.1).tolist()
    assert costly.predict(X).sum() > plain.predict(X).sum()


def test_costs_and_priors_set_the_cut_off_of_loo_error():
    X, y = correlated(1, 40, 3)
    options = {"priors": [0.5, 0.5], "costs": [1, 20]}
    wrong = []
    for row in range(40):
        rest = np.arange(40) != row
        posteriors = textbook.log_odds(X[rest], y[rest], X[[row]])[0, 0] - np.log(
            y[rest].sum() / (1 - y[rest]).sum()
        )
        wrong.append((posteriors + np.log(20) > 0) != y[row])
    assert gd.score(X, y, [[0, 1, 2]], "loo-error", **options)[0] == -np.mean(wrong)
    assert gd.score(X, y, [[0, 1, 2]], "loo-error")[0] != -np.mean(wrong)


@pytest.mark.parametrize("n_features", [6, 50])
def test_the_shrunk_rule(n_features):
    X, y = correlated(2, 30, n_features)
    model = Estimator("bic", shrinkage=0.4, min_size=n_features, max_size=n_features).fit(X, y)
    covariance = textbook.shrunk(textbook.scatter(X, y), 0.4) / 28
    assert model.coef_[0] == pytest.approx(
        np.linalg.solve(covariance, -np.subtract(*textbook.two_means(X, y)))
    )


def test_automatic_shrinkage_follows_the_correlations_that_matter():
    def chosen(X, y):
        return bic.plan(X, y, shrinkage="auto").problem.prepared.settings.shrinkage

    X, y = np.random.default_rng(3).standard_normal((100, 30)), np.arange(100) % 2
    X[:, :4] += 1.2 * y[:, None]
    assert chosen(X, y) >= 0.7
    X[:, 0] = X[:, 9] + 0.05 * X[:, 0]
    assert chosen(X, y) <= 0.01


def test_pipelines_grids_and_names(example):
    table = pd.read_csv(example).iloc[:, 18:]
    labels = table.pop("diagnosis")
    pipeline = make_pipeline(StandardScaler(), Estimator(), SVC()).set_output(transform="pandas")
    grid = GridSearchCV(pipeline, {"subsetdiscriminantanalysis__max_size": [1, 3]}, cv=3).fit(
        table, labels
    )
    selector = grid.best_estimator_[1]
    assert grid.best_score_ > 0.94
    assert list(selector.transform(table).columns) == list(selector.result_.best.features)
    assert len(selector.get_feature_names_out()) == 3


def test_an_estimator_takes_categories_and_gaps_and_keeps_no_rows():
    X, y = correlated(5, 2000, 4)
    frame = with_categories(X, {0: 3})[0]
    frame.iloc[::7, 1] = np.nan
    model = Estimator(min_size=4).fit(frame, np.array(["a", "A"])[y])
    assert model.terms_ == ("f0 = q", "f0 = r", "f1", "f2", "f3")
    assert set(model.predict(frame)) == {"a", "A"}
    assert len(pickle.dumps(model)) < 10_000


@pytest.fixture
def trained():
    X, y = correlated(6, 90, 5, n_classes=3)
    frame = with_categories(2**X, {1: 3})[0]
    frame.iloc[::9, :2] = None
    return frame, bic.search(frame, y, min_size=4, include=[0, 1], log=True, costs={2: 3}).rule


def test_a_saved_model_predicts_exactly_as_the_fitted_one(trained, tmp_path):
    frame, rule = trained
    rule.save(tmp_path / "model.json")
    loaded, reordered = gd.load(tmp_path / "model.json"), frame.iloc[:, ::-1].assign(note="x")
    assert np.array_equal(loaded.predict_proba(reordered), rule.predict_proba(frame))
    assert np.array_equal(loaded.predict(reordered), rule.predict(frame))
    assert loaded.to_dict() == rule.to_dict()
    assert np.array_equal(loaded.predict_proba(frame[9:10]), rule.predict_proba(frame)[9:10])


def test_a_model_in_format_1_opens(tmp_path):
    features = [
        {"name": "a", "index": 0, "log2": True, "fill": 4.0},
        {"name": "b", "index": 2, "levels": ["p", "q"], "fill": "q"},
    ]
    numbers = {
        "coefficients": [[0.5, -3.0]],
        "intercepts": [1.0],
        "n_inputs": 3,
        "costs": [1.0, 4.0],
    }
    document = {
        "format": "gpu_discrim model",
        "version": 1,
        "classes": ["no", "yes"],
        "missing": "fill",
    }
    (tmp_path / "model.json").write_text(json.dumps(document | numbers | {"features": features}))
    rule, rows = (
        gd.load(tmp_path / "model.json"),
        pd.DataFrame({"a": [8, None, 1], "b": ["p", None, "q"]}),
    )
    assert rule.log_odds(rows).ravel().tolist() == [2.5, -1.0, -2.0]
    assert rule.predict(rows).tolist() == ["yes", "yes", "no"]


def test_a_missing_column_and_an_unseen_category_are_named(trained):
    frame, rule = trained
    with pytest.raises(gd.InputError, match="no column 'f0'"):
        rule.predict(frame.drop(columns="f0"))
    frame.loc[4, "f1"] = "new"
    with pytest.raises(gd.InputError, match="'f1' holds 'new' in data row 5"):
        rule.predict(frame)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:100], "not whole, valid JSON"),
        (lambda text: "[1]", "not a saved model"),
        (lambda text: text.replace('"version": 2', '"version": 9'), "format version 9"),
        (lambda text: text.replace('"costs": [', '"costs": [1,'), "damaged"),
        (lambda text: text.replace('"fill"', '"full"'), "damaged"),
    ],
)
def test_a_bad_model_file(trained, spoil, message, tmp_path):
    path = tmp_path / "model.json"
    trained[1].save(path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(gd.InputError, match=message):
        gd.load(path)


def places(part):
    """Each container and key in a JSON value."""
    for key in range(len(part)) if isinstance(part, list) else list(part):
        yield part, key
        if isinstance(part[key], list | dict):
            yield from places(part[key])


def assert_damaged(document, path):
    path.write_text(json.dumps(document))
    with pytest.raises(gd.InputError, match=r"damaged|not a saved model"):
        gd.load(path)


@pytest.mark.parametrize("version", [1, 2])
def test_any_wrong_type_or_order_in_a_model_file_is_refused(version, trained, tmp_path):
    path = tmp_path / "model.json"
    trained[1].save(path)
    document = json.loads((path if version == 2 else RELEASED_MODEL).read_text())
    for part, key in places(document):
        right = part[key]
        for wrong in ("false", True, None, np.inf, np.nan, 10**400, [[]], {}):
            # Any text or truth value may name a class.
            is_label = part is document["classes"] and isinstance(wrong, str | bool)
            if type(wrong) is not type(right) and not (is_label and version == 1):
                part[key] = wrong
                assert_damaged(document, path)
        part[key] = right
    assert_damaged(document | {"features": document["features"][::-1]}, path)
    assert_damaged(document | {"version": 3 - version}, path)
    assert_damaged(document | {"n_inputs": 2}, path)
    assert_damaged(document | {"classes": document["classes"][:1] * 2}, path)
    assert_damaged(document | {"terms": document["terms"][::-1]}, path)


def test_the_checksum_covers_content_and_not_layout(trained, tmp_path):
    path = tmp_path / "model.json"
    trained[1].save(path)
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document | {"costs": [1, 1, 3]}, sort_keys=True))
    assert gd.load(path).to_dict() == trained[1].to_dict()
    assert_damaged(document | {"intercepts": [0.5, 0.5]}, path)


def test_a_model_from_format_1_can_be_saved_again(tmp_path):
    rule, rows = gd.load(RELEASED_MODEL), pd.read_csv(RELEASED_MODEL.with_name("new_rows.csv"))
    rule.save(tmp_path / "model.json")
    assert np.array_equal(gd.load(tmp_path / "model.json").log_odds(rows), rule.log_odds(rows))


@pytest.mark.filterwarnings("ignore:Left out as a date")
@pytest.mark.parametrize("kind", [Estimator, gd.SubsetRegressor])
def test_an_estimator_takes_a_date_column_and_a_random_state(kind):
    X, y = correlated(9, 60, 3)
    frame = pd.DataFrame(X).add_prefix("f").assign(day=pd.date_range("2024-01-01", periods=60))
    first, second = (
        kind("split", random_state=np.random.RandomState(1)).fit(frame, y) for _ in range(2)
    )
    assert first.result_.best == second.result_.best
    kept = frame[list(first.result_.best.features)]
    assert first.transform(frame).dtype == float
    assert np.array_equal(first.transform(frame), kept)
    assert first.set_output(transform="pandas").transform(frame).equals(kept)


def test_a_rule_never_reads_the_wrong_column():
    X, y = correlated(7, 40, 2)
    frame = pd.DataFrame(X, columns=["CO", "Co"])
    rule = bic.search(frame, y, min_size=2).rule
    with pytest.raises(gd.InputError, match="no column 'Co'"):
        rule.predict(frame[["CO"]])
    with pytest.raises(gd.InputError, match="must have the 2 columns"):
        rule.predict(np.column_stack([y, X]))


def test_an_estimator_warns_of_a_column_that_it_leaves_out():
    X, y = correlated(8, 40, 3)
    X[:, 1] = np.arange(40)
    with pytest.warns(UserWarning, match="running number: 'x1'"):
        Estimator().fit(X, y)
