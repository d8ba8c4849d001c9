"""Sample sizes from a pilot table."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gpu_discrim as gd
from benchmarks import pilot
from benchmarks.settings import BAYES_ERROR, Setting
from gpu_discrim.cli import app
from gpu_discrim.theory import posterior

QUICK = {"studies": 10, "threads": 1}


def draw(seed, rows_in_a_class=30, n_features=14):
    return Setting("three", n_features, rows_in_a_class).draw(np.random.default_rng(seed))


def test_the_sampler_agrees_with_a_sum_over_all_subsets(monkeypatch):
    X, y = draw(0, 10)
    X = (X[:, :5] - X[:, :5].mean(axis=0)) / X[:, :5].std(axis=0)
    response, shares = 2.0 * y - 1, np.zeros(6)
    for size in range(6):
        subsets = list(combinations(range(5), size))
        for own in map(list, subsets):
            covariances = np.eye(20) + np.multiply.outer(
                posterior._VARIANCES, X[:, own] @ X[:, own].T
            )
            squares = np.linalg.inv(covariances) @ response @ response
            evidence = np.linalg.det(covariances) ** -0.5 * squares**-9.5
            prior = np.exp(posterior._LOG_PRIOR[size]) / (size + 1) / len(subsets)
            shares[[*own, 5]] += evidence @ prior
    monkeypatch.setattr(posterior, "_SWEEPS", 3000)
    truths = posterior.plausible_truths(X.T, y, 2950, np.random.default_rng(0))
    sampled = [np.mean([column in own.columns for own in truths]) for column in range(5)]
    assert sampled == pytest.approx(shares[:5] / shares[5], abs=0.05)


@pytest.mark.parametrize("case", [pilot.CASES[0], pilot.CASES[4]], ids=["narrow", "wide"])
def test_forecasts_hold_what_real_studies_achieve(case):
    rows, _ = pilot.simulate(case, 2, n_pilots=5, factors=(1, 2), studies=10, n_real=30)
    for true, forecast, _, inside in rows.values():
        assert forecast == pytest.approx(true, abs=0.13)
        assert inside > 0.6


def test_the_winners_own_distance_promises_nothing():
    X, y = np.random.default_rng(1).standard_normal((30, 300)), np.arange(30) % 2
    assert gd.search(X, y, criterion="mahalanobis", max_size=3).best.score > 5
    plan = gd.theory.sample_size_from_pilot(X, y, 0.75, sizes=[30, 120], max_size=3, **QUICK)
    assert (plan.rows, plan.forecasts[30].error > 0.4) == (None, True)
    assert "does not beat guessing" in str(plan)


def test_a_tiny_pilot_is_seldom_fitted_exactly_by_many_features(monkeypatch):
    monkeypatch.setattr(posterior, "_SWEEPS", 100)
    medians = []
    for seed in range(20):
        X, y = draw(seed, 8, 30)
        columns = ((X - X.mean(axis=0)) / X.std(axis=0)).T
        medians += posterior.plausible_truths(columns, y, 1, np.random.default_rng(seed))
    # The true D² is 4.
    assert sum(own.squared_distance > 16 for own in medians) <= 1


def test_a_large_pilot_finds_the_limit_and_the_rows_needed():
    X, y = draw(2, 2000)
    plan = gd.theory.sample_size_from_pilot(X, y, 0.8, sizes=[16, 50, 400], **QUICK)
    assert plan.limit.error == pytest.approx(BAYES_ERROR, abs=0.012)
    assert 16 < plan.rows <= plan.rows_to_be_likely < 400
    real = pilot.true_errors(Setting("three", 14, 1), None, plan.rows, np.random.default_rng(0), 40)
    assert real.mean() == pytest.approx(0.2, abs=0.03)


def test_replicates_are_no_more_rows():
    X, y = draw(3)
    once = gd.theory.sample_size_from_pilot(X, y, 0.8, sizes=[60], **QUICK)
    rows = np.repeat(np.arange(60), 3)
    thrice = gd.theory.sample_size_from_pilot(X[rows], y[rows], 0.8, sizes=[60], **QUICK)
    assert (thrice.class_sizes, thrice.forecasts) == (once.class_sizes, once.forecasts)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (np.arange(60) % 3, {}, "for two classes"),
        (np.arange(60) < 4, {}, "at least 5 independent rows"),
        (np.arange(60) % 2, {"sizes": [10**9]}, "sizes must be"),
        (np.arange(60) % 2, {"costs": [1, 5]}, "costs has no effect"),
        (np.arange(60) % 2, {"noise": 0.5}, "noise has no effect"),
        (np.arange(60) % 2, {"min_spacing": 2}, "min_spacing has no effect"),
    ],
)
def test_bad_input(labels, options, message):
    with pytest.raises(gd.InputError, match=message):
        gd.theory.sample_size_from_pilot(draw(4)[0], labels, 0.8, **options)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = draw(5)
    frame = pd.DataFrame(X).add_prefix("m").assign(sex=np.where(X[:, 5] > 0, "m", "f"))
    frame.assign(dx=y).to_csv("t.csv", index=False)

    def invoke(words):
        return CliRunner().invoke(app, f"sample-size --reliability 0.75 {words}")

    given = "t.csv --label dx --include sex --sizes 60,240 --studies 10"
    plan = gd.theory.sample_size_from_pilot(frame, y, 0.75, sizes=[60, 240], include="sex", **QUICK)
    found = json.loads(invoke(f"{given} --json").stdout)
    assert found["forecasts"]["240"]["error"] == pytest.approx(plan.forecasts[240].error)
    assert "--distance has no effect with a pilot table" in invoke(f"{given} --distance 2").stderr
    assert "--sizes has no effect with --distance" in invoke("--distance 2 --sizes 9").stderr
    assert "Give a pilot table" in invoke("").stderr
