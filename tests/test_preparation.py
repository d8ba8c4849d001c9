"""Missing values, categories, identifiers, logarithms and groups, through a whole search."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import gpu_discrim as gd
from gpu_discrim.data.classes import Classes
from gpu_discrim.data.dealing import deal_rows
from gpu_discrim.data.prepared import prepare
from gpu_discrim.data.sample import take_sample
from gpu_discrim.data.target import Target
from gpu_discrim.options import STRATEGIES, Options
from gpu_discrim.tables.labels import encode_groups

from . import bic, textbook
from .tables import correlated, lists, with_categories


def case(name):
    X = pd.read_csv(Path(__file__).with_name("cases") / f"{name}.csv")
    return X, X.pop("status")


def with_gaps(seed=0):
    X, y = correlated(seed, 60, 5)
    X[[3, 10, 11], 1], X[[10, 40], 4] = np.nan, np.nan
    return X, y


def test_missing_cells_are_filled_with_the_median_and_reported():
    X, y = with_gaps()
    result = bic.search(X, y)
    assert lists(result) == lists(bic.search(np.where(np.isnan(X), np.nanmedian(X, axis=0), X), y))
    assert "Filled 5 missing cells" in result.notices[0]
    assert "'x1' (3), 'x4' (2)" in result.notices[0]
    assert np.isnan(X).sum() == 5


def test_incomplete_rows_can_be_dropped():
    X, y = with_gaps()
    complete = ~np.isnan(X).any(axis=1)
    result = bic.search(X, y, missing="drop", min_size=5)
    assert lists(result) == lists(bic.search(X[complete], y[complete], min_size=5))
    assert result.notices == ("Dropped 4 rows with a missing value.",)
    assert [label is None for label in result.rule.predict(X)] == (~complete).tolist()
    assert bic.search(X, y, missing="drop", exclude=[1]).notices[0].startswith("Dropped 2 rows")


def test_rows_without_a_label_are_dropped_and_counted():
    X, y = correlated(1, 40, 4)
    result = bic.search(X, [None, np.nan, *y[2:]])
    assert lists(result) == lists(bic.search(X[2:], y[2:]))
    assert "2 rows" in result.notices[0]


def test_a_missing_category_is_a_level_of_its_own():
    X, y = correlated(2, 60, 3)
    frame = with_categories(X, {1: 3})[0]
    frame.loc[:5, "f1"] = "z"
    expected = bic.search(frame, y, min_size=3)
    named = frame.copy()
    frame.loc[:5, "f1"] = None
    result = bic.search(frame, y, min_size=3)
    assert lists(result) == lists(expected)
    assert result.rule.terms[-2] == "f1 = (missing)"
    assert np.array_equal(result.rule.log_odds(frame), expected.rule.log_odds(named))
    assert result.notices[0] == "Missing cells are a level of their own in 'f1' (6)."


@pytest.mark.parametrize("criterion", ["bic", "loo", "split"])
def test_one_stray_gap_does_not_cost_a_category_its_place(criterion):
    X, y = correlated(17, 120, 3)
    X[:, 2] += 2 * y
    frame = with_categories(X, {2: 2})[0]
    frame.loc[3, "f2"] = None
    result = gd.search(frame, y, criterion=criterion, max_size=1)
    assert result.rule.terms == ("f2 = q",)
    assert result.rule.predict_proba(frame)[3] == pytest.approx(np.bincount(y) / 120)


def test_the_region_na_does_not_become_another():
    result = bic.search(*case("na_category"))
    assert result.best.features == ("m2", "region")
    assert result.best.score == pytest.approx(111.43, abs=0.005)


def test_a_marker_that_is_absent_in_one_class_is_chosen():
    X, y = case("absent_in_one_class")
    result = bic.search(X, y)
    assert "only_in_cases is missing" in result.rule.terms
    assert "Being missing follows the outcome" in result.notices[0]
    assert np.count_nonzero(result.rule.predict(X) != y) == 1  # the case that lacks it


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_informative_absence_is_a_second_column_of_its_feature(n_classes):
    X, y = correlated(11, 150, 3, n_classes)
    gaps = np.random.default_rng(0).random(150) < np.where(y == 1, 0.7, 0.1)
    X[gaps, 1] = np.nan
    rule = bic.search(X, y, min_size=3).rule
    assert rule.terms == ("x0", "x1", "x1 is missing", "x2")
    coded = np.insert(np.where(np.isnan(X), np.nanmedian(X, axis=0), X), 2, gaps, axis=1)
    assert rule.log_odds(X) == pytest.approx(textbook.log_odds(coded, y, coded))


def test_absence_that_follows_a_numeric_target():
    generator = np.random.default_rng(12)
    X = generator.standard_normal((100, 4))
    X[:30, 2] = np.nan
    target = X[:, 0] + 3 * np.isnan(X[:, 2]) + 0.3 * generator.standard_normal(100)
    equation = bic.regress(X, target).equation
    assert equation.terms == ("x0", "x2", "x2 is missing")
    assert equation.coefficients[0] == pytest.approx([1, 0, 3], abs=0.2)


def learnt_absence(X, y, kind=Classes, **options):
    options = Options(**options)
    return prepare(take_sample(X, y, options, kind), options).encoding.informative


@pytest.mark.parametrize(("n_classes", "copies"), [(2, 1), (4, 1), (0, 1), (2, 3), (0, 3)])
def test_gaps_at_random_are_rarely_taken_for_informative(n_classes, copies):
    generator, n_alarms = np.random.default_rng(13), 0
    for _ in range(100):
        X = generator.standard_normal((60, 50))
        X[generator.random(X.shape) < generator.uniform(0.02, 0.6, 50)] = np.nan
        y = np.arange(60) % n_classes if n_classes else generator.lognormal(0, 2, 60)
        X, y, groups = (np.repeat(own, copies, axis=0) for own in (X, y, np.arange(60)))
        n_alarms += learnt_absence(X, y, Classes if n_classes else Target, groups=groups).any()
    assert n_alarms <= 3


def test_absence_is_judged_as_by_fishers_exact_test():
    y = np.arange(50) < 20
    for in_first, in_second in itertools.product(range(21), range(0, 30, 4)):
        X = np.random.default_rng(14).standard_normal((50, 1))
        X[:in_first], X[20 : 20 + in_second] = np.nan, np.nan
        law = hypergeom(50, 20, in_first + in_second)
        p_value = 2 * min(law.cdf(in_first), law.sf(in_first - 1))
        if not 0.009 < p_value < 0.01:
            assert learnt_absence(X, y)[0] == (p_value < 0.01)


def test_held_out_rows_teach_nothing_about_absence():
    X, y = correlated(15, 120, 2)
    test = np.arange(120) >= 60
    X[test & (y == 1), 1] = np.nan
    folds = [(np.flatnonzero(~test), np.flatnonzero(test))]
    assessment = bic.assess(X, y, cv=folds, min_size=2)
    assert "x1 is missing" in assessment.result.rule.terms
    expected = bic.search(X[~test], y[~test], min_size=2).rule.log_odds(X[test])
    assert assessment.held_out.log_odds == pytest.approx(expected)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_category_enters_whole_under_its_own_name(strategy):
    X, y = correlated(3, 120, 4)
    X[:, 2] += 3 * y
    frame, coded, blocks = with_categories(X, {2: 4})
    result = bic.search(frame, y, strategy=strategy, max_size=1)
    assert result.best.features == ("f2",)
    assert result.rule.terms == ("f2 = q", "f2 = r", "f2 = s")
    own = coded[:, blocks[2]]
    assert result.rule.log_odds(frame) == pytest.approx(textbook.log_odds(own, y, own))


def test_a_category_whose_levels_tell_the_class_is_a_perfect_separator():
    X, y = correlated(4, 60, 3)
    frame = pd.DataFrame(X).assign(
        ward=np.array(["north", "south", "east"])[y + np.arange(60) % 2 * y]
    )
    result = bic.search(frame, y)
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
    result = bic.search(extra, y)
    assert lists(result) == lists(bic.search(frame, y))
    assert len(result.notices) == 3
    assert "n" in bic.search(extra, y, include=["n"]).best.features
    with pytest.raises(gd.InputError, match="'n' is a running number"):
        gd.score(extra, y, [["n"]])


def test_excluding_a_column_is_the_same_as_removing_it():
    X, y = correlated(6, 30, 20)
    assert lists(bic.search(X, y, exclude=range(6, 20))) == lists(bic.search(X[:, :6], y))


def test_logarithms():
    X, y = correlated(7, 50, 4)
    result, expected = bic.search(2**X, y, log=True), bic.search(X, y)
    assert result.best.score == pytest.approx(expected.best.score)
    assert result.rule.terms == tuple(f"log2({name})" for name in expected.best.features)
    assert result.rule.log_odds(2**X) == pytest.approx(expected.rule.log_odds(X))
    with pytest.raises(gd.InputError, match="each has a negative value"):
        bic.search(X, y, log=True)


def test_zeros_get_an_offset_that_the_rule_shows():
    X, y = case("zeros")
    offset = float(f"{X.m3[X.m3 > 0].quantile(0.05):.2g}")
    result = bic.search(X, y, log=True, min_size=3)
    assert result.rule.terms == ("log2(m1)", "log2(m2)", f"log2(m3 + {offset:g})")
    assert result.rule.terms[2] in result.notices[0]
    logs = np.log2(X.to_numpy() + np.array([0, 0, offset]))
    expected = textbook.log_odds(logs, (y == "control").to_numpy(int), logs)
    assert result.rule.log_odds(X) == pytest.approx(expected)


@pytest.mark.parametrize("value", [0.0, -1.5])
def test_a_held_out_value_without_a_logarithm_is_half_the_least_in_training(value):
    X, y = correlated(16, 60, 2)
    X = 2**X
    X[59, 0] = value
    assessment = bic.assess(X, y, log=True, min_size=2, cv=[(np.arange(40), np.arange(40, 60))])
    assert ("Used without a logarithm" in " ".join(assessment.notices)) == (value < 0)
    X[59, 0] = X[:40, 0].min() / 2
    expected = textbook.log_odds(np.log2(X[:40]), y[:40], np.log2(X[40:]))
    assert assessment.held_out.log_odds == pytest.approx(expected)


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
    result = bic.search(frame, np.arange(60) // 30)
    assert (name not in result.best.features) == is_left_out
    assert repr(name) in result.notices[0]


def test_priors_by_class_in_a_series_and_numeric_labels_as_text():
    X, y = correlated(10, 50, 3)
    labels = pd.Series(np.array(["+1", "-1"])[y])
    rule = bic.search(X, labels, priors=labels.value_counts(normalize=True)).rule
    assert rule.classes == ("-1", "+1")
    assert rule.intercepts == pytest.approx(bic.search(X, labels).rule.intercepts)


def test_group_spellings_are_one_group_and_unused_rows_need_none():
    used = np.array([True, True, True, False])
    assert encode_groups(["S1", "s 1", "S2", None], 4, used).tolist() == [0, 0, 1, -1]
