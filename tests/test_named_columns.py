"""The columns that a command or a call names: labels, targets and check rows."""

import numpy as np
import pandas as pd
import pytest

import gpu_discrim as gd
from gpu_discrim.rules import LogicalRules

from . import bic
from .patients import CASES, LEVEL, NOISE, PATIENT, ROW, STATUS, refusal, run
from .test_cli import invoke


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
