"""In `assess`: measures that respect the folds, the baseline, and what each member is worth."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold
from typer.testing import CliRunner

import gpu_discrim as gd
from benchmarks import intervals
from benchmarks.settings import Setting
from gpu_discrim.assessment.classes import Scale, measure_classes
from gpu_discrim.cli import app

from . import textbook

BIC = {"criterion": "bic", "top": 1}


def study(seed, n_rows=120, kind="three", n_features=6):
    return Setting(kind, max(14, n_features), n_rows // 2).draw(np.random.default_rng(seed))


def held_out(X, y, folds, columns):
    odds = np.zeros(len(y))
    for training, test in folds:
        own = X[:, columns]
        odds[test] = textbook.log_odds(own[training], y[training], own[test])[:, 0]
    return odds


def brier(odds, y):
    return np.mean((1 / (1 + np.exp(-odds)) - y) ** 2)


def test_the_scale_of_one_folds_scores_changes_no_ranking_measure():
    found = gd.assess(*study(0), **BIC)
    rows, results = found.held_out, []
    for shifts, factors in ((np.zeros(10), np.ones(10)), (5.0 * np.arange(10), np.arange(1, 11))):
        moved = shifts[rows.folds, None] + factors[rows.folds, None] * rows.log_odds
        scales = [*map(Scale, shifts, factors), Scale(0, 1)]
        given = rows._replace(log_odds=moved), found.design, found.origins
        own = measure_classes(found.classes, *given, 0.9, scales=scales)
        point = own["at_specificity"]
        results.append([own["auc"], *own["auc_interval"], *point.interval, point.cut_off])
    assert results[0] == pytest.approx(results[1])


def test_the_cut_off_is_for_the_final_rule():
    found, (X, y) = gd.assess(*study(1, 1000), specificity=0.8, **BIC), study(2, 20_000)
    above = found.result.rule.log_odds(X)[:, 0] > found.at_specificity.cut_off
    assert 1 - above[y == 0].mean() == pytest.approx(0.8, abs=0.04)
    assert above[y == 1].mean() == pytest.approx(found.at_specificity.sensitivity, abs=0.04)


def test_the_baseline_and_the_members_equal_literal_refits():
    X, y = study(3, 400)
    folds = list(StratifiedKFold(4).split(X, y))
    found = gd.assess(X, y, cv=folds, baseline="x0", max_size=3, **BIC)
    assert found.selection_frequency == {"x0": 1, "x1": 1, "x2": 1}
    whole, alone, short = (held_out(X, y, folds, own) for own in ([0, 1, 2], [0], [0, 2]))
    baseline, member = found.baseline, found.members["x1"]
    assert (baseline.features, baseline.adds_value) == (("x0",), True)
    assert baseline.error == pytest.approx(np.mean((alone > 0) != y))
    assert baseline.gain.brier.value == pytest.approx(brier(alone, y) - brier(whole, y))
    assert baseline.gain.auc.value == pytest.approx(found.auc - baseline.auc)
    assert member.gain.error.value == pytest.approx(np.mean((short > 0) != y) - found.error)
    weight = found.result.rule.coefficients[0, 1]
    assert member.odds_ratio == pytest.approx(np.exp(weight * X[:, 1].std(ddof=1)))
    assert "The panel adds to x0" in str(found)
    assert (found.is_stable, list(found.free_choices)) == (True, ["x1", "x2"])
    assert [own.split()[1] for own in found.to_text(True).splitlines() if own[:3] == "x0 "][1:] == [
        "included"
    ]


def test_a_baseline_for_a_target():
    X, _ = study(4, 200)
    y = X[:, 4] + X[:, 5] + 0.5 * X[:, 6]
    found = gd.assess(X[:, :6], y, baseline=[4], **BIC)
    assert found.baseline.adds_value
    assert found.baseline.error == pytest.approx(gd.assess(X[:, [4]], y, **BIC).error)
    assert found.members["x5"].effects["x5"] == pytest.approx(1, abs=0.15)
    assert "What the panel adds" in str(found)


def test_a_useless_addition_is_seldom_called_useful():
    called, *covered = intervals.baseline_rates((Setting("three", 14, 30), 3, 1), 3, 30)
    assert called <= 0.05
    assert min(covered) > 0.8


def test_noise_gains_nothing_from_priors_that_are_not_the_tables():
    y, gains = (np.arange(300) < 20) * 1, []
    options = {"priors": "equal", "min_size": 5, "max_size": 5, "effort": 0.001, "cv": 3}
    for X in np.random.default_rng(0).standard_normal((3, 300, 60)):
        found = gd.assess(X, y, baseline=[0], **options, **BIC)
        gains.append(found.baseline.gain.brier.value)
    assert max(gains) < 0
    assert found.baseline.brier == pytest.approx(y.var(), abs=0.003)


def test_the_baseline_is_tuned_for_itself():
    generator, y = np.random.default_rng(1), np.arange(240) % 2
    age = generator.standard_normal((240, 1)) + 1.5 * y[:, None]
    X = np.c_[age, age + 0.5 * generator.standard_normal((240, 8))]
    found = gd.assess(X, y, baseline=[0], min_size=4, cv=3)
    alone = gd.assess(age, y, include=[0], cv=3)
    assert (found.baseline.brier, found.baseline.adds_value) == (pytest.approx(alone.brier), False)


def test_the_intervals_hold_the_truth():
    assert intervals.assessment_coverage((Setting("pairs", 14, 40), 1), 3, 25).min() > 0.8


def test_panels_of_noise_are_mostly_called_unstable():
    tables = np.random.default_rng(5).standard_normal((5, 40, 300))
    found = [gd.assess(X, np.arange(40) % 2, min_size=2, max_size=2, **BIC) for X in tables]
    assert sum("The panel is unstable" in str(own).splitlines()[2] for own in found) >= 3


def test_three_sites_do_not_pass_for_three_rows():
    X, y = study(9, 600)
    found = gd.assess(X, y, np.arange(600) % 3, baseline=[0], **BIC)
    assert (found.baseline.adds_value, np.ptp(found.auc_interval) < 0.1) == (True, True)


def test_odds_ratios_of_logarithms_levels_and_a_curved_boundary():
    X, y = study(6)
    frame = pd.DataFrame({"dose": np.exp(X[:, 0]), "sex": np.where(X[:, 1] > 0, "m", "f")})
    found = gd.assess(frame, y, log=True, min_size=2, **BIC)
    weights = found.result.rule.coefficients[0]
    sd = np.log2(frame["dose"]).std()
    assert found.members["dose"].odds_ratio == pytest.approx(np.exp(weights[0] * sd))
    assert found.members["sex"].effects == {"sex = m": pytest.approx(np.exp(weights[1]))}
    curved = gd.assess(X, y, criterion="pairwise", boundary="quadratic", max_size=2, baseline=[0])
    assert curved.members["x0"].effects == {}
    assert "Odds ratio" not in str(curved)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "age"}, "no column 'age'"),
        ({"baseline": [0, 1], "max_size": 2}, "leaves no room"),
        ({"specificity": 90}, "specificity must be"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(gd.InputError, match=message):
        gd.assess(*study(7), **options)


def test_the_command_writes_held_out_rows_and_figures_by_site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = study(8)
    sites = np.array(list("ABC"))[np.arange(120) % 3]
    pd.DataFrame(X).add_prefix("m").assign(dx=y, site=sites).to_csv("t.csv", index=False)
    given = "assess t.csv --label dx --group site --baseline m0,m1 --criterion bic --json"
    found = json.loads(CliRunner().invoke(app, f"{given} --predictions p.csv").stdout)
    rows = pd.read_csv("p.csv")
    assert (rows["row"].tolist(), rows["observed"].tolist()) == (list(range(1, 121)), y.tolist())
    assert (rows.groupby("group")["fold"].nunique() == 1).all()
    errors = (rows["observed"] != rows["predicted"]).groupby(rows["group"]).mean().to_dict()
    assert {name: own["error"] for name, own in found["sites"].items()} == pytest.approx(errors)
    assert found["baseline"]["features"] == found["included"] == ["m0", "m1"]


def test_a_category_in_a_tuned_baseline():
    X, y = study(10)
    frame = pd.DataFrame(X[:, :4]).add_prefix("m").assign(site=list("abc") * 40)
    found = gd.assess(frame, y, baseline=["site", "m0"], cv=2, noise={"m1": 0.1})
    alone = gd.assess(frame[["site", "m0"]], y, include=["site", "m0"], cv=2)
    assert found.baseline.brier == pytest.approx(alone.brier, abs=0.01)


def test_a_group_in_a_tuned_baseline_enters_whole():
    X, y = study(11, 200)
    found = gd.assess(X[:, :5], y, baseline=["g"], feature_groups={"g": [1, 4]}, min_size=2, cv=2)
    alone = gd.assess(X[:, [1, 4]], y, include=[0, 1], cv=2)
    assert found.baseline.auc == pytest.approx(alone.auc, abs=0.01)
