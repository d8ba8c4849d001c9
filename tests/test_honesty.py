"""Replicates, markers of classes and noise: answers that the data support."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpu_discrim as gd
from gpu_discrim.strategies import averaging

from . import bic
from .tables import correlated, lists
from .test_cli import invoke

CASES = Path(__file__).with_name("cases")


def case(name):
    table = pd.read_csv(CASES / f"{name}.csv")
    return table.drop(columns="status"), table.status


def noise(seed, n_rows, n_features):
    return np.random.default_rng(seed).standard_normal((n_rows, n_features)), np.arange(n_rows) % 2


def test_one_outlier_does_not_make_a_subset_invalid():
    best = gd.search(*case("one_outlier"), criterion="loo-error").best
    assert (best.features, best.score) == (("a", "b"), -9 / 60)
    assert np.isfinite(gd.score(*case("one_outlier"), [["a", "b"]], "loo")[0])


@pytest.mark.parametrize("columns", ["measured", "counts", "flags"])
def test_copied_rows_stay_in_one_fold(columns):
    errors = []
    for seed in range(4):
        X, y = noise(seed, 40, 24)
        X = {"measured": X, "counts": (3 * X).round(), "flags": 1.0 * (X > 0)}[columns]
        rows = np.random.default_rng(seed).permutation(120) // 3
        found = gd.assess(X[rows], y[rows], criterion="bic", max_size=5, top=1)
        assert len(set(zip(rows[found.held_out.rows], found.held_out.folds, strict=True))) == 40
        errors.append(found.error)
    assert np.mean(errors) > 0.42


def test_rows_that_agree_by_chance_are_not_copies():
    X, y = correlated(0, 600, 8)
    for table in (1.0 * (X > 0), X[:, :3].round(), 1.0 * (X + 3 * X[:, :1] > 0)):
        assert gd.search(table, y, criterion="bic").notices == ()


def test_near_copies_are_named_and_independent_rows_are_not():
    X, y = case("replicated_noise")
    notices = gd.search(X.drop(columns="patient_id"), y, criterion="bic", max_size=2).notices
    assert "nearly repeat another, as data rows 1 and 3" in notices[0]
    for n_features in (1, 2, 3, 5):
        assert gd.search(*correlated(1, 200, n_features), criterion="bic").notices == ()


@pytest.mark.parametrize("scatter", [0.0, 0.3])
def test_replicates_are_no_new_evidence_under_bic(scatter):
    groups, sizes = np.arange(54) // 3, []
    for seed in range(15):
        X, y = noise(seed, 18, 20)
        X = X[groups] + scatter * noise(seed + 100, 54, 20)[0]
        searches = (X, y[groups], {"groups": groups}), (X[::3], y, {})
        found = (gd.search(*own[:2], criterion="bic", **own[2]) for own in searches)
        sizes.append([len(own.best.indices) * own.beats_no_features for own in found])
    replicated, single = np.mean(sizes, axis=0)
    assert replicated <= single + 0.15


def test_exact_triplicates_score_as_one_row_each_and_sites_as_all_rows():
    X, y = correlated(2, 50, 6)
    once = gd.search(X, y, criterion="bic").best
    thrice = gd.search(np.repeat(X, 3, axis=0), np.repeat(y, 3), criterion="bic").best
    assert (thrice.indices, thrice.score) == (once.indices, pytest.approx(once.score))
    assert gd.search(X, y, criterion="bic", groups=np.arange(50) % 3).best == once


def test_markers_of_some_classes_are_used_and_named():
    X, y = case("class_markers")
    for table in (X, X.assign(neither=1 - X.feathers - X.milk)):
        result = gd.search(table, y, criterion="bic")
        assert result.best.features == ("feathers", "milk")
        assert "Possible label leak: 'feathers', 'milk'" in result.notices[0]
        assert result.rule.predict(table).tolist() == y.tolist()
    assert result.best.score == gd.score(table, y, [["feathers", "milk"]], "bic")[0]
    assert "milk" in bic.search(X, y, include=["milk"], max_size=1).best.features
    assert bic.assess(X, y).error == 0


def test_a_marker_is_joined_by_what_tells_the_other_classes_apart():
    X, y = noise(3, 90, 5)[0], np.arange(90) % 3
    X[:, 1], X[:, 3], X[:, 4] = y == 2, X[:, 3] + 3 * (y == 0), X[:, 4] + 5 * (y == 2)
    assert gd.search(X, y, criterion="bic").best.indices == (1, 3)


def test_a_winner_that_is_worse_than_no_features_predicts_nothing():
    X, y = case("noise_14x37")
    result = gd.search(X, y, criterion="bic")
    assert not result.beats_no_features
    assert result.rule.predict_proba(X) == pytest.approx(
        np.tile(np.unique(y, return_counts=True)[1] / 14, (14, 1))
    )
    assert gd.search(X, y, criterion="bic", min_size=2).rule.coefficients.all()
    output = invoke("search", CASES / "noise_14x37.csv", "--label", "status")
    assert output.stdout.strip().startswith("No subset beats using no features")


@pytest.mark.parametrize("criterion", ["bic", "split", "loo"])
def test_an_equation_that_is_worse_than_the_mean(criterion):
    verdicts = []
    for seed in range(10):
        X, _ = noise(seed, 30, 2)
        result = gd.regress(X[:, :1], X[:, 1], criterion=criterion)
        verdicts.append(result.beats_no_features)
        assert (np.ptp(result.equation.predict(X[:, :1])) > 0) == verdicts[-1]
        assert gd.regress(X[:, :1], 3 * X[:, 0] + X[:, 1], criterion=criterion).beats_no_features
    assert sum(verdicts) <= 7


def test_the_auc_compares_no_scores_of_different_folds():
    areas = [gd.assess(*noise(seed, 30, 3), criterion="wilks").auc for seed in range(40)]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.06)
    generator, sites = np.random.default_rng(4), np.arange(1000) // 500
    y = generator.random(1000) < np.where(sites, 0.12, 0.69)
    X = generator.standard_normal((1000, 1)) + 1.19 * y[:, None]
    assert bic.assess(X, y, sites).auc == pytest.approx(0.8, abs=0.04)
    lone = gd.assess(*correlated(0, 12, 2), cv=12, criterion="bic")
    assert json.loads(json.dumps(lone.to_dict()))["auc"] is None


def test_equal_errors_are_called_a_tie():
    given = "--label", "status", "--costs", "case=5", "--criterion", "bic"
    output = invoke("assess", CASES / "base.csv", *given).stdout
    assert "15.0%" in output
    assert "gave the same error" in output


@pytest.mark.parametrize("strategy", ["batched", "exhaustive"])
def test_running_out_of_memory_counts_no_subset_twice(strategy, monkeypatch):
    table, options = correlated(5, 60, 8), {"average": True, "criterion": "bic", "threads": 1}
    expected = bic.search(*table, strategy=strategy, **options).inclusion_probabilities
    add, calls = averaging.Sums.add_subsets, []

    def add_then_fail(*arguments):
        add(*arguments)
        calls.append(None)
        if len(calls) == 2:
            raise MemoryError

    monkeypatch.setattr(averaging.Sums, "add_subsets", add_then_fail)
    found = bic.search(*table, strategy=strategy, **options).inclusion_probabilities
    assert (len(calls) > 2, found) == (True, pytest.approx(expected, abs=1e-12))


def test_the_plan_of_a_regression_runs_as_one():
    X, _ = correlated(6, 40, 4)
    first = bic.regress(X[:, 1:], X[:, 0])
    again = gd.run(first.plan)
    assert (lists(again), again.r_squared) == (lists(first), first.r_squared)


def test_a_released_checkpoint_of_a_table_now_scored_otherwise_is_proven_again(tmp_path):
    stored = Path(__file__).with_name("released") / "0.1.0"
    path = shutil.copy(stored / "replicates.finished.json", tmp_path)
    table = pd.read_csv(stored / "clinic.csv").iloc[np.arange(90) // 3]
    X, y = table[["m0", "m2", "m3", "m4", "m5"]], table.sick
    resumed = gd.search(X, y, criterion="bic", checkpoint=path)
    assert "proofs were started again" in resumed.notices[-1]
    assert lists(resumed) == lists(gd.search(X, y, criterion="bic"))
