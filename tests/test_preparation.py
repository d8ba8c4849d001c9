"""Missing values, categories, identifiers, logarithms and groups, through a whole search."""

import numpy as np
import pandas as pd
import pytest

import gpu_discrim as gd
from gpu_discrim.data.dealing import deal_rows
from gpu_discrim.options import STRATEGIES
from gpu_discrim.tables.labels import encode_groups

from . import textbook
from .tables import correlated, lists, with_categories


def with_gaps(seed=0):
    X, y = correlated(seed, 60, 5)
    X[[3, 10, 11], 1], X[[10, 40], 4] = np.nan, np.nan
    return X, y


def test_missing_cells_are_filled_with_the_median_and_reported():
    X, y = with_gaps()
    result = gd.search(X, y)
    assert lists(result) == lists(gd.search(np.where(np.isnan(X), np.nanmedian(X, axis=0), X), y))
    assert "Filled 5 missing cells" in result.notices[0]
    assert "'x1' (3), 'x4' (2)" in result.notices[0]
    assert np.isnan(X).sum() == 5


def test_incomplete_rows_can_be_dropped():
    X, y = with_gaps()
    complete = ~np.isnan(X).any(axis=1)
    result = gd.search(X, y, missing="drop", min_size=5)
    assert lists(result) == lists(gd.search(X[complete], y[complete], min_size=5))
    assert result.notices == ("Dropped 4 rows with a missing value.",)
    assert [label is None for label in result.rule.predict(X)] == (~complete).tolist()
    assert gd.search(X, y, missing="drop", exclude=[1]).notices[0].startswith("Dropped 2 rows")


def test_rows_without_a_label_are_dropped_and_counted():
    X, y = correlated(1, 40, 4)
    result = gd.search(X, [None, np.nan, *y[2:]])
    assert lists(result) == lists(gd.search(X[2:], y[2:]))
    assert "2 rows" in result.notices[0]


def test_a_missing_category_gets_the_commonest_level():
    X, y = correlated(2, 60, 3)
    frame = with_categories(X, {1: 3})[0]
    frame.loc[:20, "f1"] = "r"
    expected = gd.search(frame, y)
    frame.loc[:2, "f1"] = None
    assert lists(gd.search(frame, y)) == lists(expected)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_category_enters_whole_under_its_own_name(strategy):
    X, y = correlated(3, 120, 4)
    X[:, 2] += 3 * y
    frame, coded, blocks = with_categories(X, {2: 4})
    result = gd.search(frame, y, strategy=strategy, max_size=1)
    assert result.best.features == ("f2",)
    assert result.rule.terms == ("f2 = q", "f2 = r", "f2 = s")
    own = coded[:, blocks[2]]
    assert result.rule.log_odds(frame) == pytest.approx(textbook.log_odds(own, y, own))


def test_a_category_whose_levels_tell_the_class_is_a_perfect_separator():
    X, y = correlated(4, 60, 3)
    frame = pd.DataFrame(X).assign(
        ward=np.array(["north", "south", "east"])[y + np.arange(60) % 2 * y]
    )
    result = gd.search(frame, y)
    assert (result.best.features, result.best.score) == (("ward",), np.inf)
    assert result.rule.predict(frame).tolist() == y.tolist()


def test_identifiers_in_a_table_sorted_by_class_do_not_win():
    X, y = correlated(5, 60, 4)
    order = np.argsort(y)
    frame, y = pd.DataFrame(X[order]).add_prefix("f"), y[order]
    extra = frame.assign(
        n=np.arange(1, 61),
        sample_id=[f"S{n}" for n in range(60)],
        day=pd.date_range("2024-01-01", periods=60),
    )
    result = gd.search(extra, y)
    assert lists(result) == lists(gd.search(frame, y))
    assert len(result.notices) == 3
    assert "n" in gd.search(extra, y, include=["n"]).best.features
    with pytest.raises(gd.InputError, match="'n' is a running number"):
        gd.score(extra, y, [["n"]])


def test_excluding_a_column_is_the_same_as_removing_it():
    X, y = correlated(6, 30, 20)
    assert lists(gd.search(X, y, exclude=range(6, 20))) == lists(gd.search(X[:, :6], y))


def test_logarithms():
    X, y = correlated(7, 50, 4)
    result, expected = gd.search(2**X, y, log=True), gd.search(X, y)
    assert result.best.score == pytest.approx(expected.best.score)
    assert result.rule.terms == tuple(f"log2({name})" for name in expected.best.features)
    assert result.rule.log_odds(2**X) == pytest.approx(expected.rule.log_odds(X))
    with pytest.raises(gd.InputError, match=r"value of 0 or less in data row \d+"):
        gd.search(X, y, log=True)


@pytest.mark.parametrize("seed", range(5))
def test_dealing_keeps_groups_whole_and_classes_even(seed):
    groups = np.repeat(np.arange(60), np.random.default_rng(seed).integers(1, 5, 60))
    labels = groups % 3
    parts = deal_rows(labels, groups, 5, seed)
    assert len(set(zip(groups, parts, strict=True))) == 60
    counts = np.array([np.bincount(labels[parts == part]) for part in range(5)])
    assert np.ptp(counts, axis=0).max() <= 4
    assert (deal_rows(2 - labels, 100 - groups, 5, seed) == parts).all()


def test_groups_govern_the_split():
    X, y = correlated(8, 30, 4)
    X, y, groups = np.repeat(X, 3, axis=0), np.repeat(y, 3), np.repeat(np.arange(30), 3)
    check = deal_rows(y, groups, 2, 0) == 1
    result = gd.search(X, y, criterion="split", groups=groups)
    assert result.best.score == pytest.approx(
        textbook.score(X, y, result.best.indices, "split", check)
    )
    with pytest.raises(gd.InputError, match="both the training and the check sample"):
        gd.search(X, y, criterion="split", groups=groups, check=np.arange(90) % 2 == 0)


@pytest.mark.parametrize(
    ("name", "values", "is_left_out"),
    [
        ("q", [*range(1001, 1031), *range(2001, 2031)], True),
        ("q", np.arange(60) // 3, True),
        ("q", [1, *range(1, 60)], True),
        ("MRN", np.arange(60) ** 2, True),
        ("q", np.arange(60) ** 2 / 10, False),
        ("glucose", np.sort(np.random.default_rng(0).normal(100, 6, 60).round()), False),
    ],
)
def test_a_column_in_row_order_never_wins_silently(name, values, is_left_out):
    frame = pd.DataFrame(np.random.default_rng(9).standard_normal((60, 3))).assign(**{name: values})
    result = gd.search(frame, np.arange(60) // 30)
    assert (name not in result.best.features) == is_left_out
    assert repr(name) in result.notices[0]


def test_priors_by_class_in_a_series_and_numeric_labels_as_text():
    X, y = correlated(10, 50, 3)
    labels = pd.Series(np.array(["+1", "-1"])[y])
    rule = gd.search(X, labels, priors=labels.value_counts(normalize=True)).rule
    assert rule.classes == ("-1", "+1")
    assert rule.intercepts == pytest.approx(gd.search(X, labels).rule.intercepts)


def test_group_spellings_are_one_group_and_unused_rows_need_none():
    used = np.array([True, True, True, False])
    assert encode_groups(["S1", "s 1", "S2", None], 4, used).tolist() == [0, 0, 1, -1]
