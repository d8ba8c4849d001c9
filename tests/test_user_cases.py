"""Faults that people meet in tools of this kind."""

import numpy as np
import pandas as pd
import pytest

import gpu_discrim as gd
from gpu_discrim.options import STRATEGIES

from . import bic, textbook
from .tables import correlated, lists, subsets


def noise(n_rows, n_features):
    return np.random.default_rng(0).standard_normal((n_rows, n_features)), np.arange(n_rows) % 2


def members(result):
    return {index for own in subsets(result).values() for subset in own for index in subset}


@pytest.mark.parametrize("strategy", ["exhaustive", "batched", "bound"])
def test_a_hopeless_search_is_refused_with_what_is_feasible(strategy):
    with pytest.raises(gd.InputError, match=r"8\.07e\+30 subsets.*max_size=\d"):
        bic.plan(*noise(50, 300), strategy=strategy, max_size=20)


def test_an_astronomical_count_is_still_put_into_words():
    with pytest.raises(gd.InputError, match=r"7\.30e\+436 subsets"):
        gd.plan(*noise(600, 1500), criterion="mahalanobis", strategy="exhaustive")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_included_and_excluded_features(strategy):
    result = bic.search(*noise(500, 8), strategy=strategy, include=[0], exclude=["x3"])
    assert list(result.by_size) == list(range(1, 8))
    assert all(0 in subset for own in subsets(result).values() for subset in own)
    assert 3 not in members(result)


def test_one_size_alone_gives_the_same_list(cancer):
    alone = bic.search(*cancer, min_size=3, max_size=3)
    assert lists(alone) == {3: lists(bic.search(*cancer, max_size=3))[3]}


def test_stacked_rows_cannot_fill_a_large_subset():
    X, y = noise(8, 40)
    stacked = np.tile(X, (3, 1)), np.tile(y, 3)
    with pytest.raises(gd.InputError, match=r"size 12.*more than 6 features is singular"):
        bic.search(*stacked, min_size=12, max_size=12)
    result = bic.search(*stacked, max_size=12)
    assert list(result.by_size) == [1, 2, 3, 4, 5, 6]
    assert "singular" in result.notices[-1]


def test_constant_columns_are_named_and_left_out():
    X, y = correlated(0, 40, 5)
    X[:, 0], X[:, 2] = 0.0, np.where(y == 1, 0.3, 0.1 + 0.2)
    result = gd.search(X, y, criterion="loo")
    assert result.notices == ("Left out as constant: 'x0', 'x2'.",)
    assert members(result) == {1, 3, 4}
    assert result.best.score == pytest.approx(textbook.score(X, y, result.best.indices, "loo"))


def test_duplicates_are_named_and_do_not_fill_the_lists():
    X, y = correlated(1, 40, 7)
    X[:, 3], X[:, 5], X[:, 6] = X[:, 1], 32 - 1.8 * X[:, 1], X[:, 0] + 1e-3 * X[:, 6]
    result = bic.search(X, y)
    assert result.notices == ("Left out as duplicates: 'x3', 'x5' (of 'x1').",)
    assert members(result) == {0, 1, 2, 4, 6}
    assert members(bic.search(X, y, include=[5])) == {0, 2, 4, 5, 6}
    assert 3 in members(bic.search(X, y, exclude=[1]))


@pytest.mark.parametrize("criterion", textbook.CRITERIA)
def test_a_perfect_separator_is_the_answer_unless_excluded(criterion):
    X, y = noise(20, 4)
    X[:, 2] = 2 + 3 * y
    result = gd.search(X, y, criterion=criterion)
    assert (result.best.indices, result.exact) == ((2,), True)
    assert result.by_size[1][0] == result.best
    assert result.best.score == gd.score(X, y, [[2]], criterion)[0]
    assert "possible label leak: 'x2'" in result.notices[0]
    assert result.rule.predict(X).tolist() == y.tolist()
    assert 2 not in members(gd.search(X, y, criterion=criterion, exclude=[2]))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"include": [3]}, (2, 3)),
        ({"include": [2]}, (2,)),
        ({"min_size": 3}, (0, 1, 2)),
        ({"exclude": [0, 1, 3]}, (2,)),
    ],
)
def test_a_perfect_separator_under_constraints(options, expected):
    X, y = noise(20, 4)
    X[:, 2] = y
    result = bic.search(X, y, **options)
    assert result.best.indices == expected
    assert result.rule.predict(X).tolist() == y.tolist()


def test_columns_that_separate_only_together_are_named():
    X, y = noise(300, 12)
    X[:, 1] = X[:, 0] + y
    assert "a combination of 'x0', 'x1' is constant" in bic.search(X, y, max_size=3).notices[0]


def test_a_marker_of_some_classes_is_named():
    X, y = correlated(2, 40, 4, n_classes=3)
    X[:, 1] = y == 2
    result = bic.search(X, y)
    assert "label leak: 'x1'" in result.notices[0]
    assert 1 in result.best.indices


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_rule_is_bayes_rule_in_the_users_units(n_classes):
    X, y = correlated(3, 90, 6, n_classes)
    X = X * [1, 1e3, 1e-3, 5, 1, 2] + 100
    result = bic.search(X, y, min_size=3)
    own = X[:, result.best.indices]
    expected = textbook.log_odds(own, y, own)
    assert result.rule.log_odds(X) == pytest.approx(expected, abs=1e-7)
    assert (
        result.rule.predict(X).tolist() == np.insert(expected, 0, 0, axis=1).argmax(axis=1).tolist()
    )


def test_frames_give_names_and_the_rule_finds_columns_by_them(example):
    table = pd.read_csv(example).assign(note="free text")
    labels = table.pop("diagnosis")
    result = bic.search(table, labels, max_size=2, exclude="note")
    assert result.best.features == tuple(table.columns[list(result.best.indices)])
    assert result.rule.classes == ("benign", "malignant")
    assert np.mean(result.rule.predict(table.iloc[:, ::-1]) == labels) > 0.9


def test_choosing_classes():
    X, codes = correlated(4, 70, 5, n_classes=3)
    y = np.array(["a", "b", "c"])[codes]
    with pytest.raises(gd.InputError, match=r"classes=\['A', 'B'\].*positive='A'"):
        gd.search(X, y, criterion="loo")
    check = np.arange(70) % 3 == 0
    two = gd.search(X, y, criterion="split", classes=["c", "a"], check=check)
    kept = y != "b"
    assert lists(two) == lists(gd.search(X[kept], y[kept], criterion="split", check=check[kept]))
    rest = gd.search(X, y, criterion="loo", positive="a")
    assert lists(rest) == lists(gd.search(X, y == "a", criterion="loo"))
    assert rest.rule.classes == ("not a", "a")


def test_the_inputs_are_left_as_they_were():
    X, y = correlated(5, 30, 4)
    for table in (X.copy(), np.asfortranarray(X), X[:, :1].copy()):
        bic.search(table, y, exclude=[1] * (table.shape[1] > 1))
        assert np.array_equal(table, X[:, : table.shape[1]])


def with_cell(value):
    X = noise(20, 3)[0].astype(object)
    X[4, 1] = value
    return X


GOOD_X, GOOD_Y = noise(20, 3)


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (with_cell(np.nan), GOOD_Y, {"missing": "error"}, "'x1' has a missing value in data row 5"),
        (with_cell(-np.inf), GOOD_Y, {}, "'x1' has an infinite value in data row 5"),
        (with_cell("n.d."), GOOD_Y, {}, "'x1' holds 'n.d.' in data row 5"),
        (GOOD_X * 1j, GOOD_Y, {}, "real numbers"),
        (GOOD_X[:, 0], GOOD_Y, {}, "shape is"),
        (GOOD_X, GOOD_Y[1:], {}, "each of the 20 rows"),
        (GOOD_X, [1] * 20, {}, "only one class"),
        (GOOD_X, ["a", "b"] * 9 + ["a", "b."], {}, "only data row 20 has that label"),
        (GOOD_X, np.arange(20), {}, "Too few rows"),
        (GOOD_X[:3], GOOD_Y[:3], {}, "Too few rows"),
        (GOOD_X[:5], GOOD_Y[:5], {"criterion": "split"}, "Too few rows for 'split'"),
        (GOOD_X, np.arange(20) == 0, {"criterion": "loo"}, "Class True has 1"),
        (GOOD_X * 0, GOOD_Y, {}, "0 features can be searched. Left out as constant"),
        (GOOD_X, GOOD_Y, {"include": ["x22"]}, "no column 'x22'. Did you mean 'x2'"),
        (GOOD_X, GOOD_Y, {"include": [1], "exclude": [1]}, "both included and excluded"),
        (GOOD_X, GOOD_Y, {"include": [0, 1], "max_size": 1}, "below the 2 included"),
        (GOOD_X @ [[1, 0, 1], [0, 1, 1], [0, 0, 0]], GOOD_Y, {"include": range(3)}, "are singular"),
        (GOOD_X, GOOD_Y, {"min_size": 4}, "No subset has size 4"),
        (GOOD_X, GOOD_Y, {"min_size": 3, "max_size": 2}, "below min_size"),
        (GOOD_X, GOOD_Y, {"criterion": "slidding"}, "Did you mean 'sliding'"),
        (GOOD_X, GOOD_Y, {"criterion": "loo", "strategy": "bound"}, "No bound is known"),
        (GOOD_X, GOOD_Y, {"check": GOOD_Y == 1}, "check has no effect with criterion='bic'"),
        (GOOD_X, GOOD_Y, {"positive": 7}, "no class 7"),
        (GOOD_X, GOOD_Y, {"top": 0}, "top must be"),
        (GOOD_X, GOOD_Y, {"shrinkage": 2}, "shrinkage must be"),
        (GOOD_X, GOOD_Y, {"effort": float("nan")}, "effort must be"),
        (GOOD_X, GOOD_Y, {"memory_limit": "lots"}, "memory_limit must be"),
    ],
)
def test_bad_input_names_its_cause(X, y, options, message):
    with pytest.raises(gd.InputError, match=message):
        bic.search(X, y, **options)
