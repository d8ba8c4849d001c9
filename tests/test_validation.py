"""`validate`, and the measures that it shares with `assess`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

import gpu_discrim as gd
from benchmarks import intervals
from gpu_discrim.assessment.calibration import logistic_slope
from gpu_discrim.assessment.metrics import Design
from gpu_discrim.assessment.ranking import auc, class_scores, mean_area, operating_point, roc_curve
from gpu_discrim.cli import app

RELEASED = Path(__file__).parent / "released" / "0.1.0"


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def cohort(seed, n_rows=300, labels=("case", "control"), shares=None):
    generator = np.random.default_rng(seed)
    codes = generator.choice(len(labels), n_rows, p=shares)
    X = pd.DataFrame(generator.standard_normal((n_rows, 3)), columns=["a", "b", "c"])
    X["a"] += 1.5 * codes
    X["b"] += codes == 1
    return X, pd.Series(np.array(labels)[codes], name="dx")


def fitted(X, y, **options):
    return gd.search(X, y, criterion="bic", min_size=X.shape[1], **options).rule


@pytest.fixture(scope="module")
def rule():
    return fitted(*cohort(0))


def test_the_values_of_proc_and_glm():
    """From R's pROC 1.18.0 (ci.auc, roc.test and coords) and glm, on the same tied scores."""
    i = np.arange(120)
    y, design, folds = (i % 3 == 0) * 1, Design(i, 1.0), 0 * i
    s = np.c_[np.round(1.5 * y + 2 * np.sin(i * i) + np.cos(7 * i) - 1, 1)]
    t = np.c_[np.round(0.7 * y + 2 * np.sin(i * i) + np.cos(5 * i) - 1, 1)]
    area, slope = auc(s, y, folds, design), logistic_slope(s, y, design)
    # pROC's limits lie a margin to either side. Ours take that margin to the logit scale.
    value, margin = 0.73171875, (0.822700448 - 0.640737052) / 2
    limits = special.expit(special.logit(value) + np.array([-1, 1]) * margin / value / (1 - value))
    assert [area.value, *area.interval] == pytest.approx([value, *limits])
    gain = mean_area(s, y, folds, design).gain_over(mean_area(t, y, folds, design), design)
    assert gain.interval == pytest.approx([0.050480498, 0.187957002])
    assert [slope.value, *slope.interval] == pytest.approx([0.539716292, 0.278056371, 0.801376214])
    point = operating_point(s[:, 0], y == 1, 0.9, design)
    assert (point.sensitivity, point.cut_off) == pytest.approx((0.375, 1.45))


def test_a_class_is_scored_against_the_rest_even_at_extreme_odds():
    log_odds = np.random.default_rng(0).standard_normal((40, 4)).round(1) * np.c_[[1, 900] * 20]
    logs = np.insert(log_odds, 0, 0.0, axis=1)
    rests = [special.logsumexp(np.delete(logs, at, axis=1), axis=1) for at in range(5)]
    assert class_scores(log_odds) == pytest.approx(logs - np.transpose(rests))


def test_the_roc_curve_slants_through_ties():
    generator = np.random.default_rng(0)
    y = generator.random(307) < 0.4
    scores = np.round(generator.standard_normal(307) + y).clip(-1, 2)
    false, true = roc_curve(scores, y, np.zeros(307, dtype=int))
    assert true[1:] == pytest.approx(np.interp(false[1:], *metrics.roc_curve(y, scores)[:2]))


def test_two_classes_agree_with_scikit_learn(rule):
    X, y = cohort(1)
    found, said, chances = gd.validate(rule, X, y), rule.predict(X), rule.predict_proba(X)[:, 1]
    assert (found.positive, found.n_rows, found.shifted) == ("control", 300, {})
    assert (found.confusion == metrics.confusion_matrix(y, said)).all()
    assert found.error == pytest.approx(np.mean(said != y))
    assert found.auc == pytest.approx(metrics.roc_auc_score(y, chances))
    assert found.brier == pytest.approx(metrics.brier_score_loss(y == "control", chances))
    refit = LogisticRegression(C=1e12, tol=1e-10).fit(rule.log_odds(X), y)
    assert found.calibration_slope == pytest.approx(refit.coef_[0, 0], rel=1e-5)
    ppv, recall, *_ = metrics.precision_recall_fscore_support(y, said)
    rates = [found.specificity, found.sensitivity, found.npv, found.ppv]
    assert rates == pytest.approx([*recall, *ppv])
    wilson = stats.binomtest(found.confusion[1, 1], found.confusion[1].sum())
    assert found.sensitivity_interval == pytest.approx(wilson.proportion_ci(method="wilson"))
    assert "Sensitivity (finds control)" in str(found)


@pytest.mark.parametrize("positive", ["case", "control"])
def test_the_cut_off_gives_the_sensitivity_at_its_specificity(rule, positive):
    X, y = cohort(2)
    found = gd.validate(rule, X, y, positive=positive, specificity=0.8)
    scores, point = found.predictions()[f"log-odds({positive})"], found.at_specificity
    assert np.mean(scores[y != positive] <= point.cut_off) >= 0.8
    assert np.mean(scores[y == positive] > point.cut_off) == pytest.approx(point.sensitivity)
    false, true, _ = metrics.roc_curve(y == positive, scores, drop_intermediate=False)
    assert point.sensitivity == pytest.approx(true[false <= 0.2 + 1e-12].max())
    assert found.sensitivity == pytest.approx(1 - found.class_errors[positive])


def test_several_classes():
    model, (X, y) = fitted(*cohort(3, labels=list("pqr"))), cohort(4, labels=list("pqr"))
    found, chances = gd.validate(model, X, y), model.predict_proba(X)
    truth = pd.get_dummies(y).to_numpy(float)
    assert found.auc == pytest.approx(metrics.roc_auc_score(y, chances, multi_class="ovr"))
    assert found.brier == pytest.approx(np.mean(np.sum((chances - truth) ** 2, axis=1)))
    recalls = [own.sensitivity.value for own in found.by_class.values()]
    assert recalls == pytest.approx(metrics.recall_score(y, model.predict(X), average=None))

    def deviance(point):
        logs = point[0] * np.log(chances) + [0, *point[1:]]
        return np.sum(np.log(np.exp(logs).sum(axis=1)) - np.sum(logs * truth, axis=1))

    slope = optimize.minimize(deviance, [1, 0, 0]).x[0]
    assert (found.calibration_slope, found.sensitivity) == (pytest.approx(slope, abs=1e-4), None)
    with pytest.raises(gd.InputError, match="positive has no effect"):
        gd.validate(model, X, y, positive="p")


def test_separated_classes_leave_doubt_and_no_slope(rule):
    X, y = cohort(5, 20)
    X["a"], X["b"] = 4.0 * (y == "control") - 1, 0.5
    found = gd.validate(rule, X, y)
    assert (found.auc, found.calibration_slope) == (1, None)
    assert 0.6 < found.auc_interval[0] < 0.9


def test_copies_of_rows_are_no_new_evidence(rule):
    X, y = cohort(6, 100)
    once, rows = gd.validate(rule, X, y), np.repeat(np.arange(100), 4)
    X = X.iloc[rows].reset_index(drop=True).assign(patient_id=[f"P{row}" for row in rows])
    grouped = gd.validate(rule, X, y.to_numpy()[rows])
    naive = gd.validate(rule, X, y.to_numpy()[rows], groups=False)
    for name in ("interval", "auc_interval", "sensitivity_interval", "brier_interval"):
        assert getattr(grouped, name) == pytest.approx(getattr(once, name), abs=0.006)
        assert np.ptp(getattr(naive, name)) < 0.6 * np.ptp(getattr(once, name))
    assert "'patient_id'" in grouped.notices[0]


def test_each_site_gets_its_own_figures(rule):
    X, y = cohort(7)
    sites = np.array(["north", "south", "west"])[np.arange(300) % 3]
    X.loc[sites == "west", "a"] += 2
    found, west = gd.validate(rule, X, y, sites), sites == "west"
    alone = gd.validate(rule, X[west], y[west])
    assert found.sites["west"] == (
        (100, alone.error, alone.interval, alone.sensitivity, alone.specificity, alone.auc)
    )
    assert found.interval == gd.validate(rule, X, y).interval
    assert not gd.validate(rule, X, y, np.arange(300) // 3).sites


def test_rows_without_an_answer_are_counted_up_front(rule):
    X, y = cohort(8, 100)
    X.loc[:9, "a"], y[50] = 500.0 + np.arange(10), None
    found = gd.validate(rule, X, y)
    assert (found.n_rows, found.unanswered) == (89, tuple(range(10)))
    assert found.error == gd.validate(rule, X[10:], y[10:]).error
    assert "10 of 99 rows got no answer" in str(found).splitlines()[2]
    assert gd.validate(rule, X, y, extrapolate=True).n_rows == 99
    with pytest.raises(gd.InputError, match=r"Fewer than two rows.*Check the units"):
        gd.validate(rule, X[:10], y[:10])


def test_labels_are_matched_to_the_rules_classes(rule):
    X, y = cohort(9, 90)
    assert gd.validate(rule, X, y.str.upper()).error == gd.validate(rule, X, y).error
    y[5] = "unsure"
    with pytest.raises(gd.InputError, match="not know the label 'unsure', first in data row 6"):
        gd.validate(rule, X, y)
    assert gd.validate(rule, X, y, classes=["case", "control"]).n_rows == 89
    X, y = cohort(10, labels=list("pqr"))
    against_the_rest = gd.validate(fitted(X, y, positive="r"), X, y)
    assert against_the_rest.confusion.sum(axis=1).tolist() == [sum(y != "r"), sum(y == "r")]
    assert "seem to be the training rows" in against_the_rest.notices[-1]


def test_a_renamed_class_does_not_pass_for_the_rest():
    X, y = cohort(10, labels=list("pqr"))
    model = fitted(X, y, positive="r")
    for labels in (y.replace("r", "ill"), (y == "r") * 1):
        with pytest.raises(gd.InputError, match="does not know the label"):
            gd.validate(model, X, labels)
    assert gd.validate(model, X, y, classes=["p", "q"]).n_rows == sum(y != "r")


@pytest.mark.parametrize(
    "options",
    [
        {"priors": "equal", "costs": [4, 1], "positive": "case"},
        {"criterion": "pairwise", "boundary": "quadratic"},
        {"fit": "logistic", "log": True},
    ],
)
def test_other_rules_are_judged_as_they_predict(options):
    (X, y), (new, truth) = cohort(0, shares=[0.3, 0.7]), cohort(1)
    model, new = gd.search(X + 9, y, **{"criterion": "bic"} | options).rule, new + 9
    found = gd.validate(model, new[["c", "b", "a"]], truth, positive="case")
    chances = model.predict_proba(new)[:, model.classes.index("case")]
    assert found.auc == pytest.approx(metrics.roc_auc_score(truth == "case", chances))
    assert found.sensitivity == pytest.approx(
        np.mean(model.predict(new)[truth == "case"] == "case")
    )
    assert "Its cut-off (log-odds of case)" in str(found)


def test_one_site_for_each_class_leaves_the_auc_open(rule):
    X, y = cohort(7)
    found = gd.validate(rule, X, y, np.where(y == "case", 10, 2))
    assert found.auc_interval[0] < 0.5 < found.auc < found.auc_interval[1]
    assert list(found.sites) == ["2", "10"]


def test_a_missing_class_leaves_out_what_needs_it(rule):
    X, y = cohort(11)
    found = gd.validate(rule, X[y == "case"], y[y == "case"])
    assert (found.auc, found.sensitivity, found.at_specificity) == (None, None, None)
    assert (found.specificity, found.beats_guessing) == (pytest.approx(1 - found.error), False)
    assert (found.ppv, found.npv, found.shifted) == (None, None, None)
    assert "No row is of class control" in str(found)
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda c: c + 0.7, ("higher",)),
        (lambda c: c * 2, ("more spread out",)),
        (lambda c: c / 2, ("less spread out",)),
        (lambda c: c.where(np.arange(300) % 3 > 0), ("more often missing",)),
    ],
)
def test_a_shift_is_named(rule, change, words):
    X, y = cohort(12)
    found = gd.validate(rule, X.assign(c=change(X["c"])), y)
    assert {name: own.changes for name, own in found.shifted.items()} == {"c": words}
    assert found.shifted["c"].sd == pytest.approx(change(X["c"]).std())


def test_neither_chance_nor_another_class_mix_is_a_shift(rule):
    assert not gd.validate(rule, *cohort(13, 2000, shares=[0.9, 0.1])).shifted
    assert sum(bool(gd.validate(rule, *cohort(seed, 60)).shifted) for seed in range(20, 80)) <= 3


def test_priors_do_not_make_another_class_mix_a_shift(tmp_path):
    fitted(*cohort(21, 600, shares=[0.9, 0.1]), priors="equal").save(tmp_path / "m.json")
    assert gd.validate(tmp_path / "m.json", *cohort(22, 600)).shifted == {}


def test_gaps_that_training_dropped_are_no_shift():
    (X, y), (new, truth) = cohort(14), cohort(15)
    model = fitted(X.assign(c=X["c"].where(X["a"] > 0)), y, missing="drop")
    found = gd.validate(model, new.assign(c=new["c"].where(new["a"] > 0)), truth)
    assert (found.shifted, len(found.unanswered)) == ({}, sum(new["a"] <= 0))


def test_a_shift_of_levels():
    (X, y), (new, truth) = cohort(14), cohort(15)
    model = fitted(X.assign(c=np.where(X["c"] > 0, "m", "f")), y)
    found = gd.validate(model, new.assign(c=np.where(new["c"] > 1, "m", "f")), truth)
    assert found.shifted["c"].changes == ("more often f", "less often m")


def test_an_equation():
    (X, _), (new, _) = cohort(16), cohort(17)
    result = gd.regress(X[["a"]], X["a"] + X["c"], criterion="bic")
    y, said = new["a"] + new["c"] + 1, result.equation.predict(new)
    found = gd.validate(result, new, y)
    assert found.rmse == pytest.approx(metrics.mean_squared_error(y, said) ** 0.5)
    assert found.r_squared == pytest.approx(metrics.r2_score(y, said))
    assert found.calibration_slope == pytest.approx(stats.linregress(said, y).slope)
    assert found.bias_interval == pytest.approx(
        stats.ttest_1samp(said - y, 0).confidence_interval()
    )
    assert gd.validate(result, new, np.full(300, 0.1)).r_squared is None
    with pytest.raises(gd.InputError, match="specificity has no effect"):
        gd.validate(result, new, y, specificity=0.8)


def test_a_model_of_the_first_format_says_that_it_cannot_see_shifts():
    model = gd.load(RELEASED / "two_classes.model.json")
    X = pd.DataFrame(np.random.default_rng(0).random((30, len(model.features))))
    found = gd.validate(model, X.set_axis(model.features, axis=1), list(model.classes) * 15)
    assert found.shifted is None
    assert "does not record its training rows" in str(found)


@pytest.mark.parametrize("case", [(50, 50, 2, 1), (30, 30, 2, 3)])
def test_the_intervals_hold_the_truth(case):
    assert intervals.validation_coverage(case, 3, 150).min() > 0.87


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = ("=1+1", "<b>ill")
    fitted(*cohort(0, labels=labels)).save("m.json")
    X, y = cohort(18, labels=labels)
    X.assign(dx=y, site=["@a", "b"] * 150, note="x").to_csv("new.csv", index=False)
    given = ["validate", "m.json", "new.csv", "--label", "dx", "--group", "site"]
    files = ["--predictions", "p.csv", "--report", "r.html", "--output", "o.csv"]
    found = json.loads(invoke(*given, *files, "--json").stdout)
    expected = gd.validate("m.json", X, y)
    assert (found["auc"], list(found["sites"])) == (pytest.approx(expected.auc), ["@a", "b"])
    assert found["confusion"] == expected.confusion.tolist()
    rows = pd.read_csv("p.csv")
    assert np.mean(rows["observed"] != rows["predicted"]) == pytest.approx(found["error"])
    assert {*rows["observed"], *rows["group"]} == {"'=1+1", "<b>ill", "'@a", "b"}
    page = Path("r.html").read_text("utf-8")
    assert (page.count("<img"), "<b>" in page) == (3, False)
    assert "auc_interval" in set(pd.read_csv("o.csv")["measure"])
    assert "By group" in invoke(*given).stdout
    assert invoke(*given, "--predictions", "new.csv").exit_code == 2


def test_the_command_groups_by_a_feature_of_the_rule(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = cohort(20)
    X["c"] = np.where(X["c"] > 0, "m", "f")
    fitted(X, y).save("m.json")
    X.assign(dx=y).to_csv("new.csv", index=False)
    output = invoke("validate", "m.json", "new.csv", "--label", "dx", "--group", "c", "--json")
    sizes = {name: own["n_rows"] for name, own in json.loads(output.stdout)["sites"].items()}
    assert sizes == X["c"].value_counts().to_dict()


def test_the_command_takes_an_equation_and_labels_that_are_numbers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = cohort(19, labels=(0, 1))
    fitted(X, y).save("rule.json")
    gd.regress(X[["a"]], X["b"], criterion="bic").equation.save("equation.json")
    X.assign(dx=y).to_csv("new.csv", index=False)
    assert "AUC" in invoke("validate", "rule.json", "new.csv", "--label", "dx").stdout
    output = invoke("validate", "equation.json", "new.csv", "--target", "b", "--report", "r.html")
    assert "RMSE on new rows" in output.stdout
