import os
import signal
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold

import gpu_discrim as gd
from benchmarks.settings import Setting
from gpu_discrim.assessment import processes
from gpu_discrim.assessment.folds import shuffled_rows
from gpu_discrim.data.shrinkage import analytic_shrinkage
from gpu_discrim.data.target import Target
from gpu_discrim.options import Options
from gpu_discrim.utils.wording import option_text, spelling_flags

from . import bic, textbook
from .tables import correlated, with_categories


def noise(seed, n_rows, n_features):
    return np.random.default_rng(seed).standard_normal((n_rows, n_features)), np.arange(n_rows) % 2


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_equals_a_literal_loop_that_fills_inside_each_fold(n_classes):
    X, y = correlated(0, 90, 5, n_classes)
    X[::4, 0] = np.nan
    folds = list(StratifiedKFold(4).split(X, y))
    odds, pairs = np.zeros((90, n_classes)), np.zeros((90, n_classes))
    for training, test in folds:
        filled = np.where(np.isnan(X), np.nanmedian(X[training], axis=0), X)
        by_size = textbook.search(filled[training], y[training], "bic", range(1, 6), 1)
        best = max((own[0] for own in by_size.values()), key=lambda pair: pair[1])[0]
        for target, subset in ((odds, best), (pairs, by_size[2][0][0])):
            own = filled[:, subset]
            target[test, 1:] = textbook.log_odds(own[training], y[training], own[test])
    found = bic.assess(X, y, cv=(fold for fold in folds))
    predicted, chances = odds.argmax(axis=1), np.exp(odds) / np.exp(odds).sum(axis=1, keepdims=True)
    assert found.held_out.log_odds == pytest.approx(odds[found.held_out.rows, 1:])
    assert found.error == pytest.approx(np.mean(predicted != y))
    assert found.balanced_error == pytest.approx(1 - balanced_accuracy_score(y, predicted))
    assert found.class_errors[1] == np.mean(predicted[y == 1] != 1)
    areas = [
        np.average(
            [roc_auc_score(y[test] == code, chances[test, code]) for _, test in folds],
            weights=[np.sum(y[test] == code) * np.sum(y[test] != code) for _, test in folds],
        )
        for code in range(n_classes)
    ]
    assert found.auc == pytest.approx(np.mean(areas))
    assert found.error_by_size[2] == np.mean(pairs.argmax(axis=1) != y)
    assert found.majority_error == np.mean(y != 0)
    assert found.interval[0] < found.error < found.interval[1]


def test_the_comparison_on_all_features_is_shrunk_lda():
    X, y = correlated(1, 40, 60)
    training, test = np.arange(26), np.arange(26, 40)
    own = bic.plan(X[training], y[training]).problem.pooled
    products = np.einsum("ir,jr->ijr", *[own.deviations[:-1]] * 2)[~np.eye(60, dtype=bool)]
    shrinkage = (26**2 / 24 * products.var(axis=1)).sum() / (products.sum(axis=1) ** 2).sum()
    assert analytic_shrinkage(own) == pytest.approx(shrinkage)
    first, second = textbook.two_means(X[training], y[training])
    covariance = textbook.shrunk(textbook.scatter(X[training], y[training]), shrinkage) / 24
    odds = (X[test] - (first + second) / 2) @ np.linalg.solve(covariance, second - first)
    wrong = (odds + np.log(y[training].sum() / (1 - y[training]).sum()) > 0) != y[test]
    assert bic.assess(X, y, cv=[(training, test)], max_size=1).lda_error == wrong.mean()


@pytest.mark.parametrize("n_features", [10, 500])
def test_nothing_beats_guessing_on_noise(n_features):
    found = [bic.assess(*noise(seed, 60, n_features), max_size=2, top=1) for seed in range(8)]
    assert np.mean([own.balanced_error for own in found]) == pytest.approx(0.5, abs=0.07)
    assert sum(own.beats_guessing for own in found) <= 1
    assert "Nothing beats guessing" in max(found, key=lambda own: own.error)._repr_html_()


def test_the_interval_holds_the_true_error():
    setting, n_covered = Setting("pairs", 14, 30), 0
    for seed in range(40):
        found = bic.assess(*setting.draw(np.random.default_rng(seed)), top=1, cv=5)
        rule, weights = found.result.rule, np.zeros(14)
        weights[list(rule.indices)] = rule.coefficients[0]
        n_covered += (
            found.interval[0] <= setting.error(weights, rule.intercepts[0]) <= found.interval[1]
        )
        assert found.interval[1] - found.interval[0] < 0.4
    assert n_covered >= 36


def test_replicates_cannot_leak_across_folds():
    X, y = noise(2, 30, 14)
    X, y, groups = (
        np.repeat(X, 6, axis=0),
        np.repeat(y, 6),
        np.repeat(list("abcdefghijklmnopqrstuvwxyz1234"), 6),
    )
    leaky, grouped = bic.assess(X, y, np.arange(180)), bic.assess(X, y, groups)
    assert (leaky.beats_guessing, grouped.beats_guessing) == (True, False)
    assert np.ptp(grouped.interval) > 0.4
    with pytest.raises(gd.InputError, match="a group in both"):
        bic.assess(X, y, groups, cv=KFold(4, shuffle=True, random_state=0))


def test_stand_ins_and_frequencies():
    X, y = noise(3, 200, 6)
    X[:, 0] += 2 * y
    X[:, 4] += 1.5 * y
    # Twins that hold the same values, but swapped between neighbouring rows of the last forty.
    X[:, 1] = X[:, 0]
    X[160:, 1] = X[160:, 0].reshape(10, 2, 2)[:, ::-1].ravel()
    X[160:, 4] = 1.5 * y[160:]
    found = bic.assess(X, y, max_size=2)
    assert found.selection_frequency["x4"] == 1.0
    assert found.selection_frequency["x0"] + found.selection_frequency["x1"] == pytest.approx(1.0)
    assert found.stand_ins == {"x0": ["x1"], "x1": ["x0"]}


def test_the_permutation_test():
    on_noise = [bic.assess(*noise(seed, 40, 4), cv=4, permutations=9).p_value for seed in range(12)]
    assert np.mean(on_noise) == pytest.approx(0.55, abs=0.2)
    X, y = noise(4, 40, 4)
    X[:, 0] += 2.5 * y
    assert bic.assess(X, y, cv=4, permutations=19).p_value == 0.05


def test_shuffling_respects_groups():
    generator, groups = np.random.default_rng(5), np.tile(np.arange(20), 4)

    def shuffled(values, groups, generator):
        return values[shuffled_rows(Target(1.0 * values, "y"), groups, generator)]

    whole = shuffled(groups % 2, groups, generator)
    assert (whole.reshape(4, 20) == whole[:20]).all()
    assert (whole != groups % 2).any()
    paired = np.arange(80) // 40
    within = shuffled(paired, groups, generator)
    assert (within.reshape(4, 20).sum(axis=0) == 2).all()
    assert (within != paired).any()


def test_a_level_that_only_the_test_rows_have_is_treated_as_missing():
    X, y = correlated(6, 60, 3)
    frame = with_categories(X, {0: 3})[0]
    frame.loc[7, "f0"] = "rare"
    assert np.isfinite(bic.assess(frame, y, include=["f0"]).held_out.log_odds).all()


def test_the_effort_is_shared():
    assert bic.assess(*correlated(7, 40, 3), cv=4, effort=2).result.plan.options.effort == 0.4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "a row in both"),
        ({"groups": [0] * 20}, "one group"),
        ({"groups": np.arange(20) % 2}, "at least two groups"),
        ({"permutations": -1}, "permutations must be"),
        ({"checkpoint": "a.json"}, "checkpoint has no effect on assess"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(gd.InputError, match=message):
        bic.assess(*noise(0, 20, 3), **options)


@pytest.fixture
def shared_out(monkeypatch):
    """Any jobs after the first go to two processes. Gives the number of times that they did."""
    calls, side_by_side = [], processes._side_by_side
    monkeypatch.setattr(processes, "_START_SECONDS", -1e3)
    monkeypatch.setattr(processes, "has_gpus", lambda: False)
    monkeypatch.setattr(processes, "available_cores", lambda: 2)
    monkeypatch.setattr(
        processes, "_side_by_side", lambda *given: calls.append(given[1]) or side_by_side(*given)
    )
    return calls


def test_folds_in_other_processes_give_the_same_result(shared_out):
    (X, y), seen = correlated(3, 60, 5), []
    options = {"cv": 4, "permutations": 3, "baseline": [0], "backend": "numpy", "max_size": 3}
    here = gd.assess(X, y, threads=1, **options)
    gd.assess(X, y, cv=3, criterion="bic", memory_limit="1GB")
    assert not shared_out
    there = gd.assess(X, y, progress=seen.append, **options)
    assert shared_out == [2, 2]
    assert there.to_frame().equals(here.to_frame())
    assert [own.done for own in seen] == [0, 1, 2, 3, 4, 5, 9, 13]


def _refuse_elsewhere(home, options):
    if os.getpid() != home:
        raise gd.InputError(option_text("max_size"))


def test_a_refusal_in_another_process_is_worded_for_its_reader(shared_out):
    jobs = [partial(_refuse_elsewhere, os.getpid())] * 3
    with spelling_flags(), pytest.raises(gd.InputError, match=r"^--max-size$"):
        list(processes.run_jobs(jobs, 3, Options(), 0))


def _interrupt_elsewhere(home, options):
    with suppress(KeyboardInterrupt):
        if os.getpid() != home:
            signal.raise_signal(signal.SIGINT)
        return "done"


@pytest.mark.skipif(os.name != "posix", reason="Windows passes on no ignored signal")
@pytest.mark.filterwarnings("error")
def test_only_the_caller_answers_to_ctrl_c_and_stops_quietly(shared_out):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        jobs = [partial(_interrupt_elsewhere, os.getpid())] * 50
        found = processes.run_jobs(jobs, 50, Options(), 0)
        assert [next(found), next(found)] == ["done"] * 2
        found.close()
    finally:
        handler = signal.signal(signal.SIGINT, before)
    assert handler is signal.default_int_handler
