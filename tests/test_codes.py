"""Cells that stand for a missing value, and those that only look like it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gpu_discrim as gd
from gpu_discrim.rules import LogicalRules
from gpu_discrim.tables.labels import encode_labels
from gpu_discrim.tables.missing import declare_codes
from gpu_discrim.tables.table import as_table

from . import bic
from .patients import AGE, CASES, LEVEL, NOISE, ROW, STATUS, case, coded, refusal, run
from .test_cli import invoke


@pytest.mark.parametrize(
    ("values", "code"),
    [
        *((coded(LEVEL, code), code) for code in (-999, -99, -9, -1, 99, 9999, 999.9, -888)),
        (coded(LEVEL, -999, 1), -999),
        (coded(LEVEL, 999.9).astype(np.float32), 999.9),
        (coded(AGE, -1, 1), -1),
        (coded(AGE * 20, -1), -1),
        (coded(ROW % 5 + 1, 9), 9),
        (coded(ROW % 2, -99), -99),
        (np.where(ROW < 100, -9999, LEVEL), -9999),
    ],
)
def test_a_code_is_refused_until_it_is_declared(values, code):
    X = NOISE.assign(m=values).astype(values.dtype if values.dtype.kind == "f" else float)
    with pytest.raises(gd.InputError, match=rf"'m' holds {code} in .*missing_values=\[{code}\]"):
        as_table(X)
    blanked = as_table(X, codes=declare_codes(code, ())).numbers[:, 3]
    assert_array_equal(blanked, np.where(np.isclose(values, code), np.nan, values))
    for real in (code, "all"):
        assert_array_equal(as_table(X, codes=declare_codes((), real)).numbers[:, 3], values)
    assert_array_equal(X.m, values)


@pytest.mark.parametrize(
    "values",
    [
        coded(LEVEL, 1043.7, 1),
        np.where(ROW % 3, 0, LEVEL * 100),
        np.minimum(LEVEL * 95, 999),
        np.maximum(LEVEL - 10, -1),
        coded(AGE, 99, 2),
        ROW % 10,
        ROW % 3 - 1,
        ROW % 2 * 2 - 1,
        ROW % 2 * 999,
    ],
)
def test_real_values_are_not_refused(values):
    assert_array_equal(as_table(NOISE.assign(m=values)).numbers[:, 3], values)


def test_wide_tables_of_counts_are_not_refused():
    random = np.random.default_rng(1)
    for n_rows in (12, 100):
        counts = random.negative_binomial(
            0.3, 0.3 / (0.3 + random.lognormal(0, 2, 5000)), (n_rows, 5000)
        )
        assert_array_equal(as_table(counts).numbers, counts)


def test_several_codes_are_named_at_once_and_may_hold_for_one_column():
    X = pd.DataFrame({"m": np.where(ROW == 0, -99, coded(LEVEL, 9999)), "n": ROW * 3.0 - 99})
    with pytest.raises(gd.InputError, match=r"missing_values=\[-99, 9999\]"):
        as_table(X)
    for codes in (
        declare_codes({"m": [-99, 9999]}, ()),
        declare_codes(np.array([-99.0, 9999]), {"n": -99}),
    ):
        assert np.isnan(as_table(X, codes=codes).numbers).sum(axis=0).tolist() == [4, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing_values": {"A1": 9}}, "no column 'A1'"),
        ({"missing_values": [[9]]}, "takes numbers and words"),
        ({"missing_values": 9, "real_values": "9.0"}, "9 is in both"),
    ],
)
def test_bad_declarations(options, message):
    with pytest.raises(gd.InputError, match=message):
        bic.search(NOISE, STATUS, **options)


def test_codes_in_the_outcome():
    with pytest.raises(gd.InputError, match="'y' holds -999"):
        bic.regress(NOISE, coded(LEVEL, -999))
    with pytest.raises(gd.InputError, match="label -999 lies apart"):
        bic.search(NOISE, coded(STATUS, -999))
    for function, y in ((bic.regress, LEVEL), (bic.search, STATUS)):
        declared = function(NOISE, coded(y, -999), missing_values=-999)
        assert declared.best == function(NOISE, coded(y, np.nan)).best
    assert bic.search(NOISE, 2 * STATUS - 1, missing_values=-1).rule.classes == (-1, 1)
    fitted = gd.SubsetDiscriminantAnalysis(missing_values=-9).fit(NOISE, coded(STATUS, -9))
    assert fitted.classes_.tolist() == [0, 1]


def test_every_function_takes_the_codes():
    X, y = case("sentinel")
    for call in (
        lambda X, **codes: gd.score(X, y, [[0, 1]], **codes).tolist(),
        lambda X, **codes: bic.assess(X, y, cv=3, **codes).error,
        lambda X, **codes: gd.diagnostics.usefulness(X, y, **codes),
        lambda X, **codes: gd.diagnostics.gap(X, y, **codes),
        lambda X, **codes: gd.SubsetDiscriminantAnalysis(**codes).fit(X, y).predict(X).tolist(),
        lambda X, **codes: gd.SubsetRegressor(**codes).fit(X, y == "case").predict(X).tolist(),
        lambda X, **codes: LogicalRules(3, **codes).fit(X, y).apply(X).tolist(),
    ):
        assert call(X, missing_values=[-999]) == call(X.replace(-999, np.nan))
        with pytest.raises(gd.InputError, match="holds -999"):
            call(X)


def test_a_saved_model_applies_the_training_codes(tmp_path):
    path, model, new = CASES / "sentinel.csv", tmp_path / "model.json", tmp_path / "new.csv"
    assert "--missing-values=-999" in refusal("search", path, "--label", "status")
    found = run("search", path, "--label", "status", "--missing-values=-999", "--save", model)
    assert found["best"]["features"] == ["m1", "m2"]
    new.write_text("m1,m2\n,11\n-999,11\n-999.00,11\nn.d.,11\n")
    assert "name it in --missing-values" in refusal("predict", model, new)
    answers = run("predict", model, new, "--missing-values", "m1=n.d.")
    assert len(set(answers["p(case)"])) == 1
    assert None not in answers["p(case)"]


def test_a_category_named_na(tmp_path):
    arguments = "search", CASES / "na_category.csv", "--label", "status"
    for options in ((), ("--real-values", "NA", "--save", tmp_path / "model.json")):
        assert run(*arguments, *options)["best"]["score"] == pytest.approx(111.43, abs=0.005)
    assert "region = NA" in gd.load(tmp_path / "model.json").terms
    assert "missing" not in invoke("predict", tmp_path / "model.json", arguments[1]).stderr


@pytest.mark.parametrize("n_copies", [1, 20])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_class_named_na(tmp_path, n_copies, is_transposed):
    frame = pd.read_csv(CASES / "na_class.csv", keep_default_na=False)
    frame = pd.concat([frame] * n_copies, ignore_index=True).rename("s{}".format)
    (frame.T if is_transposed else frame).to_csv(path := tmp_path / "table.csv")
    arguments = "search", path, "--label", "status", *["--transpose"] * is_transposed
    assert "To keep it as a name, give --real-values NA" in refusal(*arguments)
    for options, classes in (
        (("--real-values", "NA"), ["AS", "EU", "NA"]),
        (("--classes", "NA,EU"), ["EU", "NA"]),
        (("--missing-values", "NA"), ["AS", "EU"]),
    ):
        assert run(*arguments, *options)["rule"]["classes"] == classes


def test_a_few_labels_of_na_are_missing(tmp_path):
    labels = coded(np.array(["ill", "well"])[STATUS], "NA")
    NOISE.assign(y=labels).to_csv(path := tmp_path / "table.csv", index=False)
    told = invoke("search", path, "--label", "y").stderr
    assert "Took 'NA' in column 'y'" in told
    assert "Dropped 3 rows" in told


@pytest.mark.parametrize(
    ("labels", "named", "classes"),
    [
        (["AA", "Aa", "aa", "BB"] * 5 + ["Aa "], None, ("AA", "Aa", "BB", "aa")),
        (["AA", "aa", "BB", "bb"] * 5, None, ("AA", "BB", "aa", "bb")),
        (["AA", "BB"] * 20 + ["aa"] * 2, None, ("AA", "BB")),
        (["case", "Case", "control"] * 5 + ["case"], None, ("case", "control")),
        (["A", "a", "B"] * 5, ["A", "a", "B"], ("A", "B", "a")),
    ],
)
def test_case_that_has_a_meaning(labels, named, classes):
    assert encode_labels(labels, len(labels), named, None).classes == classes


@pytest.mark.parametrize("cell", ["<50", "> 1000", "<LOD", "BLQ"])
def test_a_detection_limit_is_named(cell):
    cells = ["n.d.", *coded(LEVEL.astype(str), cell)[1:]]
    for call in (lambda: as_table(NOISE.assign(m=cells)), lambda: bic.regress(NOISE, cells)):
        with pytest.raises(gd.InputError, match="row 8, which is a detection limit") as caught:
            call()
        assert "empty" not in str(caught.value)


@pytest.mark.parametrize("fill", [-32768, 65535, 1e30, -3.4028235e38])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_instruments_fill_value_is_a_code(fill, dtype):
    X = np.random.default_rng(0).normal(10, 1, (60, 2)).astype(dtype)
    X[:3, 0] = fill
    with pytest.raises(gd.InputError, match="apart from its other values") as refusal:
        as_table(X)
    assert f"missing_values=[{fill}]" in str(refusal.value)
    assert np.isnan(as_table(X, codes=declare_codes(fill, ())).numbers).sum() == 3
    assert as_table(X, codes=declare_codes((), fill)).numbers[0, 0] == X[0, 0]


def test_a_masked_target_is_missing():
    is_masked = ROW < 5
    y = 2 * NOISE.a.to_numpy() + LEVEL / 10
    found = bic.regress(NOISE, np.ma.array(np.where(is_masked, 1234.5, y), mask=is_masked))
    assert found.best == bic.regress(NOISE, np.where(is_masked, np.nan, y)).best
    assert "Dropped 5 rows without a target." in found.notices
