"""Identifiers, and cells that mean something else than they seem to."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import gpu_discrim as gd
from gpu_discrim.data.classes import Classes
from gpu_discrim.data.sample import take_sample
from gpu_discrim.options import Options
from gpu_discrim.rules import LogicalRules
from gpu_discrim.tables.labels import encode_labels
from gpu_discrim.tables.missing import declare_codes
from gpu_discrim.tables.table import as_table

from . import bic
from .test_cli import invoke

CASES = Path(__file__).with_name("cases")
N = 120
RANDOM = np.random.default_rng(0)
NOISE = pd.DataFrame(RANDOM.normal(size=(N, 3)), columns=list("abc"))
ROW = np.arange(N)
PATIENT = ROW // 3
STATUS = PATIENT % 2
LEVEL = RANDOM.normal(10, 1.5, N).round(2)
AGE = RANDOM.integers(20, 80, N)


def case(name):
    X = pd.read_csv(CASES / f"{name}.csv")
    return X, X.pop("status")


def run(*arguments):
    output = invoke(*arguments, "--json")
    assert output.exit_code == 0, output.stderr
    return json.loads(output.stdout)


def refusal(*arguments):
    output = invoke(*arguments)
    assert output.exit_code == 2, output.stdout
    return output.stderr


def sample_of(X, y=STATUS, **options):
    return take_sample(X, y, Options(**options), Classes)


def assert_grouped(sample, expected):
    assert_array_equal(pd.factorize(sample.groups)[0], pd.factorize(expected)[0])


def coded(values, code, count=3):
    return np.where(ROW % (N // count) == 7, code, values)


def test_every_counter_is_left_out():
    table = as_table(case("two_counters")[0])
    assert [table.names[at] for at in table.left_out] == ["enrolled", "run_order"]


@pytest.mark.parametrize(
    ("name", "values", "is_identifier"),
    [
        ("SUBJID", ROW * 17 + 1000, True),
        ("USUBJID", [f"S-{number}" for number in ROW // 20], True),
        ("sample_id", ROW * 1.7 + 0.1, True),
        ("mouse", ROW // 20, True),
        ("URIC ACID", LEVEL, False),
        ("LIPID", ROW * 17, False),
        ("ID (mm)", LEVEL, False),
        ("case", ROW % 2, False),
        ("sample", ["serum", "urine", "plasma", "saliva"] * 30, False),
    ],
)
def test_identifiers_by_name(name, values, is_identifier):
    assert bool(as_table(NOISE.assign(**{name: values})).left_out) == is_identifier


def test_replicated_noise_is_assessed_near_chance():
    X, y = case("replicated_noise")
    quick = {"strategy": "beam", "effort": 0.1, "criterion": "mahalanobis", "max_size": 12}
    found, ungrouped = (bic.assess(X, y, own, **quick) for own in (None, False))
    given = bic.assess(X, y, X.patient_id, **quick)
    assert found.error == given.error > 0.35
    assert ungrouped.error < 0.2
    assert "Took 'patient_id' for the groups: 120 rows in 40 groups" in " ".join(found.notices)


@pytest.mark.parametrize(
    "X",
    [
        NOISE.assign(patient_id=PATIENT * 13 + 1000),
        NOISE.assign(who=PATIENT),
        NOISE.assign(who=[f"w{number}" for number in PATIENT]),
        NOISE.assign(id=[f"{'pP'[row % 2]}{row // 3}" for row in ROW]),
        pl.DataFrame({"a": NOISE.a.tolist(), "subject": [f"s{number}" for number in PATIENT]}),
        NOISE.set_axis([f"P{number}" for number in PATIENT]),
        NOISE.set_axis(PATIENT),
        NOISE.set_axis(pd.MultiIndex.from_arrays([PATIENT, ROW % 3], names=["donor", "run"])),
        NOISE.assign(patient_id=PATIENT, sample_no=ROW % 3),
        NOISE.assign(patient_id=PATIENT, plate_id=ROW % 11),
        NOISE.assign(sample_id=PATIENT * 2 + (ROW % 3 > 0), patient_id=PATIENT),
    ],
)
def test_a_repeating_identifier_gives_the_groups(X):
    assert_grouped(sample_of(X), PATIENT)
    assert sample_of(X, groups=False).groups is None


def test_an_excluded_identifier_gives_groups_and_an_included_one_does_not():
    X = NOISE.assign(patient_id=PATIENT)
    assert_grouped(sample_of(X, exclude="patient_id"), PATIENT)
    assert sample_of(X, include="patient_id").groups is None


def test_stacked_frames_are_no_replicates():
    parts = [NOISE[:63], NOISE[63:].reset_index(drop=True)]
    assert sample_of(pd.concat(parts)).groups is None
    assert sample_of(pd.concat(parts, keys=["early", "late"])).groups is None


def test_an_identifier_of_the_class_gives_no_groups():
    sample = sample_of(NOISE.assign(patient_id=STATUS + 7))
    assert (sample.groups, sample.unused) == (None, [3])
    assert "each class has only one value" in sample.notices[-1]


def test_copies_join_the_groups_of_their_identifiers():
    X = NOISE.assign(patient_id=PATIENT)
    X.iloc[6, :3] = X.iloc[0, :3]
    assert_grouped(sample_of(X), np.where(PATIENT == 2, 0, PATIENT))


def test_gaps_in_an_identifier():
    with pytest.raises(gd.InputError, match=r"'patient_id'.*data row 8 has no value.*groups=False"):
        sample_of(NOISE.assign(patient_id=coded(PATIENT, np.nan)))
    once = np.maximum(ROW, 1)
    assert_grouped(sample_of(NOISE.assign(patient_id=coded(once, np.nan))), once)


def test_a_check_column_must_not_divide_an_identifier():
    with pytest.raises(gd.InputError, match=r"both.*'patient_id'.*groups=False"):
        sample_of(NOISE.assign(patient_id=PATIENT), check=ROW % 2 == 0)


def test_the_companions_take_the_same_groups():
    path = CASES / "replicated_noise.csv"
    arguments = "usefulness", path, "--label", "status", "--features", "g0,g1"
    assert run(*arguments)["class_sizes"] == [20, 20]
    assert run(*arguments, "--no-groups")["class_sizes"] == [60, 60]
    assert "uses 40 of 120" in invoke("gap", path, "--label", "status").stderr
    X, y = case("replicated_noise")
    found, given = (
        LogicalRules(max_rules=2, permutations=0).fit(X.iloc[:, :3], y, own).result_
        for own in (None, X.patient_id)
    )
    assert found.held_out_by_size == given.held_out_by_size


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


@pytest.mark.parametrize(
    ("name", "marks"),
    [
        ("train", ("TRUE", "FALSE")),
        ("isTraining", (1, 0)),
        ("not_train", (0, 1)),
        ("holdout", ("no", "yes")),
        ("split", ("train", "test")),
    ],
)
def test_a_flags_name_says_which_side_is_true(tmp_path, name, marks):
    frame = pd.read_csv(CASES / "train_flag.csv")
    is_training = frame.pop("train")
    frame.assign(**{name: np.where(is_training, *marks)}).to_csv(tmp_path / "t.csv", index=False)
    options = "--target", "y", "--criterion", "split", "--check-column", name
    found = run("regress", tmp_path / "t.csv", *options)
    assert found["best"]["features"] == ["a", "b", "c"]
    counts = f"{is_training.sum()} training rows and {(~is_training).sum()} check rows"
    assert counts in " ".join(found["notices"])


@pytest.mark.parametrize("name", ["split", "train_test"])
def test_a_flag_whose_name_does_not_say_is_refused(tmp_path, name):
    NOISE.assign(**{name: STATUS}).to_csv(tmp_path / "t.csv", index=False)
    options = "--target", "a", "--criterion", "split", "--check-column", name
    assert "does not say whether '1' marks" in refusal("regress", tmp_path / "t.csv", *options)


def test_a_mask_in_python_marks_the_check_rows():
    X = pd.read_csv(CASES / "train_flag.csv")
    y, train = X.pop("y"), X.pop("train")
    for check in (~train.to_numpy(), ~train.rename("part")):
        assert gd.regress(X, y, criterion="split", check=check).best.features == ("a", "b", "c")
    with pytest.raises(gd.InputError, match="named 'train'"):
        gd.regress(X, y, criterion="split", check=train)


def test_an_index_in_another_order_is_refused():
    X, y = NOISE.sample(frac=1, random_state=0), pd.Series(STATUS)
    for name, call in (
        ("y", lambda: bic.search(X, y)),
        ("y", lambda: gd.SubsetDiscriminantAnalysis().fit(X, y)),
        ("y", lambda: gd.SubsetRegressor().fit(X, y)),
        ("y", lambda: LogicalRules().fit(X, y)),
        ("groups", lambda: bic.assess(X, y.loc[X.index], pd.Series(PATIENT))),
        ("check", lambda: gd.search(X, STATUS, criterion="split", check=y > 0)),
    ):
        with pytest.raises(gd.InputError, match=f"X and {name} hold the same labels in different"):
            call()
    assert bic.search(NOISE.set_axis(ROW + 5), y).best == bic.search(NOISE, y).best


@pytest.mark.parametrize("cell", ["<50", "> 1000", "<LOD", "BLQ"])
def test_a_detection_limit_is_named(cell):
    cells = ["n.d.", *coded(LEVEL.astype(str), cell)[1:]]
    for call in (lambda: as_table(NOISE.assign(m=cells)), lambda: bic.regress(NOISE, cells)):
        with pytest.raises(gd.InputError, match="row 8, which is a detection limit") as caught:
            call()
        assert "empty" not in str(caught.value)


def test_a_name_with_a_comma_in_a_list(tmp_path):
    frame = NOISE.set_axis(["N,N-Dimethylglycine", "Glucose", "Urea"], axis=1).assign(y=STATUS)
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    arguments = "search", path, "--label", "y", "--exclude"
    assert "Repeat the option" in refusal(*arguments, "N,N-Dimethylglycine,Glucose")
    found = run(*arguments, "N,N-Dimethylglycine", "--exclude", "Glucose")
    assert found["best"]["features"] == ["Urea"]


@pytest.mark.parametrize(
    ("name", "label", "options"),
    [
        ("expr.gct", "status", ("--transpose", "--labels", CASES / "expr_labels.csv")),
        ("expr.gct", "status", ("--transpose", "--labels", CASES / "expr_labels_R.csv")),
        ("label_row.csv", "status", ("--transpose",)),
        ("notes_sheet_first.xlsx", "status", ()),
        ("pandas_index_repeats.csv", "status", ()),
        ("R_default_spaces.txt", "status", ()),
        ("weka.arff", "status", ()),
        ("no_header.data", "4", ("--no-header",)),
    ],
)
def test_every_command_reads_what_search_reads(tmp_path, name, label, options):
    table, model = (CASES / name, *options), tmp_path / "model.json"
    run("search", *table, "--label", label, "--save", model)
    answers = run("predict", model, *table, "--keep", label)
    assert np.mean(np.equal(answers["predicted"], answers[label])) > 0.8
    assert run("usefulness", *table, "--label", label)["features"]
    assert run("rules", *table, "--target", label, "--n-rules", 2)["rules"][0]
    assert "Cannot read" not in invoke("gap", *table, "--label", label).stderr


def test_a_target_from_a_second_table_has_its_files_notation(tmp_path):
    names = pd.Index([f"s{row}" for row in ROW], name="sample")
    NOISE.set_axis(names).T.to_csv(data := tmp_path / "data.csv")
    target = pd.Series(2 * NOISE.b.to_numpy() + LEVEL / 10, names, name="dose")
    target[::-1].to_csv(labels := tmp_path / "labels.csv", sep=";", decimal=",")
    found = run("regress", data, "--transpose", "--labels", labels, "--target", "dose")
    assert found["best"]["score"] == pytest.approx(bic.regress(NOISE, target.to_numpy()).best.score)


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
