"""The bound for wide tables, the upper bound, and budgets that hold."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import gpu_discrim as gd
from gpu_discrim.scheduling import costs
from gpu_discrim.scheduling.worker import Worker
from gpu_discrim.strategies import bound, proofs

from . import bic
from .tables import correlated, lists, with_categories
from .test_long_runs import interrupt_after


@pytest.fixture
def alone(monkeypatch):
    """The ridge tree, with no starting subset and no other method to fall back on."""
    monkeypatch.setattr(bound, "trees_for", lambda *_: [bound.RIDGE])
    monkeypatch.setattr(proofs, "trees_for", bound.trees_for)
    monkeypatch.setattr(proofs, "seed_thresholds", lambda run: None)
    monkeypatch.setattr(proofs, "search_beam", lambda *_: 0.0)
    monkeypatch.setattr(costs, "TRIVIAL_SECONDS", 0.0)
    monkeypatch.setattr(gd.Plan, "can_delete", True)


def random_case(seed):
    generator = np.random.default_rng(seed)
    m, kind = int(generator.integers(12, 26)), seed // 4 % 6
    criterion = ["mahalanobis", "wilks", "bic", "regression"][seed % 4]
    n_classes = int(generator.integers(2, 6)) if criterion in ("wilks", "bic") else 2
    X, y = correlated(seed, 120 if kind == 5 else 22, m, n_classes)
    if kind == 1:  # copies that are not exact enough to be left out
        X[:, 1:4] = X[:, :1] + 1e-6 * X[:, 1:4]
    if kind == 2:
        X += 3 * np.repeat(generator.standard_normal((len(X), 5)), 5, axis=1)[:, :m]
    if kind == 3:  # the same values in another order within each class, so that singles tie
        for column in range(1, 6):
            for code in range(n_classes):
                X[y == code, column] = generator.permutation(X[y == code, 0])
    target = X[:, ::4].sum(axis=1) + generator.standard_normal(len(X))
    if kind == 4:
        X = with_categories(X, {0: 3, 2: 4, 7: 3})[0]
    options = {
        "criterion": criterion.replace("regression", "bic"),
        "shrinkage": 0.0 if kind == 5 else float(generator.choice([1e-4, 0.05, 0.3, 0.7, 0.99])),
        "top": int(generator.integers(1, 5)),
        "include": [5] * (seed % 3 == 0),
        "exclude": [6] * (seed % 5 == 0),
        "min_size": int(generator.integers(1, 3)),
        "max_size": 3 if m > 18 else 4,
    }
    return (
        (gd.regress, X, target, options)
        if criterion == "regression"
        else (gd.search, X, y, options)
    )


@pytest.mark.parametrize("seed", range(48))
def test_it_equals_exhaustive_search(seed, alone):
    function, X, y, options = random_case(seed)
    found = function(X, y, strategy="bound", **options)
    expected = function(X, y, strategy="exhaustive", **options)
    assert (found.strategy, found.exact) == ("bound", True)
    assert lists(found) == lists(expected)
    assert found.upper_bound == expected.best.score


@pytest.mark.parametrize("seed", [1, 2, 16, 17])
def test_it_runs_on_every_backend(seed, backend, alone, monkeypatch):
    monkeypatch.setattr(costs, "FEWEST_RIDGE_CELLS_FOR_A_GPU", 0)
    function, X, y, options = random_case(seed)
    options |= {"shrinkage": 0.5, "max_size": 3}
    found = function(X, y, strategy="bound", backend=backend, **options)
    assert lists(found) == lists(function(X, y, strategy="exhaustive", backend="cpu", **options))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("strategy", ["bound", "beam", "auto"])
def test_the_upper_bound_holds_wherever_the_search_stops(seed, strategy, monkeypatch):
    monkeypatch.setattr(costs, "RIDGE_TASK_NANOSECONDS", 1.0)
    monkeypatch.setattr(costs, "BOUND_TASK_NANOSECONDS", 2e4)
    monkeypatch.setattr(proofs, "seed_thresholds", lambda run: None)
    criterion, is_wide = ["mahalanobis", "wilks", "bic"][seed % 3], seed < 6
    X, y = correlated(seed, *((20, 300) if is_wide else (80, 26)), 2 + (seed % 3 > 0))
    options = {"criterion": criterion, "top": 1, "shrinkage": 0.3 * is_wide, "threads": 1}
    options["max_size"] = 3 if is_wide else 12
    optimum = bic.search(X, y, strategy="exhaustive", **options).best.score
    for n_reports in (0, 2, 5, 9):
        stop = interrupt_after(n_reports)
        found = bic.search(X, y, strategy=strategy, progress=stop, **options)
        assert found.best.score <= optimum <= found.upper_bound < np.inf
        assert not found.exact or found.upper_bound == optimum


def test_nothing_is_known_without_a_bound():
    result = gd.search(*correlated(0, 40, 30), criterion="loo", strategy="beam", max_size=4)
    assert (result.upper_bound, result.to_dict()["upper_bound"]) == (np.inf, None)


def wide(n_rows=50, n_features=1500):
    X, y = correlated(3, n_rows, n_features)
    return X, y, {"criterion": "mahalanobis", "shrinkage": 0.5, "max_size": 8, "top": 2}


def test_it_proves_what_no_walk_could_on_any_number_of_threads_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(costs, "RIDGE_TASK_NANOSECONDS", 5e6)
    X, y, options = wide()
    reports = []
    expected = bic.search(X, y, threads=1, progress=reports.append, **options)
    assert (expected.proven_sizes, expected.strategy) == (tuple(range(1, 9)), "bound")
    assert bic.search(X, y, strategy="beam", **options).best.score <= expected.best.score
    options["checkpoint"] = tmp_path / "search.json"
    stopped = bic.search(X, y, threads=1, progress=interrupt_after(len(reports) - 3), **options)
    assert "at most" in stopped._repr_html_()
    assert lists(bic.search(X, y, threads=3, **options)) == lists(expected)


def test_memory_stays_within_the_limit_on_20000_columns():
    X, y = np.random.default_rng(0).standard_normal((40, 20_000)), np.arange(40) % 2
    X[:, :5] += 2 * y[:, None]
    options = {"criterion": "mahalanobis", "shrinkage": 0.6, "max_size": 6, "top": 1}
    plan = bic.plan(X, y, memory_limit="20MB", threads=1, **options)
    tracemalloc.start()
    try:
        assert len(gd.run(plan).proven_sizes) == 6
        assert tracemalloc.get_traced_memory()[1] < 20e6 + 2 * X.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("criterion", ["bic", "split", "loo"])
def test_shrinkage_in_regression_is_ridge(criterion):
    X, _ = correlated(4, 30, 5)
    y, shrinkage, rows = X[:, 0] - X[:, 3] + np.sin(np.arange(30)), 0.3, np.arange(30)
    check = rows % 3 == 0

    def fit(fitted, judged, spreads):
        own, mean = X[fitted] - X[fitted].mean(axis=0), y[fitted].mean()
        ridge = shrinkage / (1 - shrinkage) * spreads
        slopes = np.linalg.solve(own.T @ own + np.diag(ridge), own.T @ (y[fitted] - mean))
        errors = y[judged] - mean - (X[judged] - X[fitted].mean(axis=0)) @ slopes
        return errors, ridge @ slopes**2

    errors, penalty = fit(rows, rows, 30 * X.var(axis=0))
    left_out = [fit(rows != row, [row], 30 * X.var(axis=0))[0] for row in rows]
    expected = {
        "bic": 30 * np.log(30 * y.var() / (errors @ errors + penalty)) - 5 * np.log(30),
        "split": -np.mean(fit(~check, check, 20 * X[~check].var(axis=0))[0] ** 2),
        "loo": -np.mean(np.square(left_out)) * 30 ** (5 / 30),
    }
    given = {"check": check} if criterion == "split" else {}
    result = gd.regress(X, y, criterion=criterion, shrinkage=shrinkage, min_size=5, **given)
    assert result.best.score == pytest.approx(expected[criterion])
    assert y - result.equation.predict(X) == pytest.approx(errors)


def counted_solves(monkeypatch):
    seconds, confirm = [], Worker.confirm

    def counting(worker, board, subsets):
        criterion, before = worker.criterion, len(seconds)
        confirm(worker, board, subsets)
        widths = criterion.dataset.blocks.widths_of(subsets) if len(subsets) else np.zeros(0)
        seconds.insert(before, 1e-9 * costs.solve_nanoseconds(criterion.statistic, widths).sum())

    monkeypatch.setattr(Worker, "confirm", counting)
    return seconds


def test_the_best_is_proven_first_then_the_sizes_near_it_within_the_budget(monkeypatch):
    X, y = np.random.default_rng(5).standard_normal((1000, 150)), np.arange(1000) % 2
    X[:, :12] += 0.6 * y[:, None]
    seconds = counted_solves(monkeypatch)
    result = gd.search(X, y, criterion="bic", effort=0.05)
    assert (result.exact, result.best.indices) == (True, tuple(range(12)))
    assert {11, 12, 13} <= set(result.proven_sizes) < set(range(65))
    assert sum(seconds) < result.plan.budget_seconds


def test_a_flood_of_ties_ends_with_the_budget(monkeypatch):
    signs = np.array([[1.0]])
    for _ in range(5):
        signs = np.block([[signs, signs], [signs, -signs]])
    y, seconds = np.repeat([0, 1], 32), counted_solves(monkeypatch)
    X = np.tile(signs[:, 1:25], (2, 1)) + y[:, None]
    result = gd.search(X, y, criterion="mahalanobis", effort=0.01, max_size=12, backend="cpu")
    assert not result.exact
    assert sum(seconds) < 1.5 * result.plan.budget_seconds


def test_categories_are_counted_in_the_plan_and_priced_in_the_bound():
    generator = np.random.default_rng(6)
    codes = generator.integers(8, size=(600, 32))
    frame = pd.DataFrame(np.array(list("abcdefgh"))[codes]).add_prefix("c")
    y = generator.random(600) < 0.2 + 0.5 * (codes[:, 3] % 2)
    assert gd.plan(frame, y, criterion="bic").summary()["estimated_exhaustive_seconds"] > 30
    result = gd.search(frame, y, criterion="bic", effort=0.02)
    assert (result.exact, result.best.features) == (True, ("c3",))


def test_the_plan_of_auto_says_what_it_will_do(cancer):
    assert "prove every size, by a bound" in str(gd.plan(*cancer, criterion="bic"))
    X, y, options = wide()
    assert "a bound to prove the best" in str(bic.plan(X, y, **options))
    plan = bic.plan(X, y, **options | {"shrinkage": 0, "effort": 0.002})
    assert "all subsets of sizes 1-2, and wider beams" in str(plan)
    assert gd.run(plan).proven_sizes == (1, 2)


def test_a_task_that_overspends_costs_the_bound_nothing_but_time(monkeypatch):
    X, y = correlated(7, 100, 26)
    options = {"criterion": "mahalanobis", "top": 200, "min_size": 12, "max_size": 14}
    monkeypatch.setattr(costs, "solve_nanoseconds", lambda _, n_columns: 1e6 + 0.0 * n_columns)
    found = bic.search(X, y, strategy="bound", effort=0.001, **options)
    assert "exhaustive" not in found.strategy
    assert lists(found) == lists(bic.search(X, y, strategy="exhaustive", **options))


def test_sizes_beyond_both_trees_are_refused_at_once():
    with pytest.raises(gd.InputError, match="Visiting them all would take"):
        gd.plan(*correlated(0, 60, 300), criterion="mahalanobis", shrinkage=0.5, strategy="bound")


@pytest.mark.parametrize("seed", [74, 119])
def test_a_price_that_falls_as_the_fit_improves_loses_no_leader(seed, alone, monkeypatch):
    monkeypatch.setattr(proofs, "seed_thresholds", lambda run: run.offer(np.array([[0]])))
    generator = np.random.default_rng(seed)
    n_rows = int(generator.choice([60, 120, 400]))
    frame, y = pd.DataFrame(), np.zeros(n_rows)
    for place in range(10):
        if place < 6:
            frame[f"x{place}"] = effect = generator.normal(size=n_rows)
        else:
            n_levels = int(generator.integers(3, 6))
            codes = generator.permutation(np.arange(n_rows) % n_levels)
            frame[f"c{place}"] = np.array(list("abcde"))[codes]
            effect = generator.normal(size=n_levels)[codes]
        y += effect * generator.choice([0, 0.3, 2]) * (place > 0)
    y += generator.normal(size=n_rows) * generator.choice([0.05, 0.3, 1])
    options = {"criterion": "bic", "top": 1, "shrinkage": float(generator.choice([0, 0, 0.05]))}
    found, expected = (
        bic.regress(frame, y, strategy=s, **options) for s in ("bound", "exhaustive")
    )
    assert found.best == expected.best
