"""Identifiers: which columns they are, and the groups that they give."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import gpu_discrim as gd
from gpu_discrim.reading import read_table
from gpu_discrim.rules import LogicalRules
from gpu_discrim.tables.table import as_table

from . import bic
from .patients import CASES, LEVEL, NOISE, PATIENT, ROW, STATUS, N, case, coded, run, sample_of
from .test_cli import invoke


def assert_grouped(sample, expected):
    assert_array_equal(pd.factorize(sample.groups)[0], pd.factorize(expected)[0])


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


@pytest.mark.parametrize("command", ["assess", "validate"])
@pytest.mark.parametrize(
    ("name", "form"), [("sample_id", "{:04}"), ("sample_id", "S{}"), ("strain", "x{}y")]
)
def test_predictions_can_be_joined_by_identifier(tmp_path, command, name, form):
    ids = [form.format(number) for number in np.random.default_rng(1).permutation(N)]
    labels = np.array(["ill", "well"], dtype=object)[STATUS]
    labels[5] = None
    table, model = tmp_path / "table.csv", tmp_path / "model.json"
    NOISE.assign(**{name: ids}, y=labels).to_csv(table, index=False)
    assert name not in str(run("search", table, "--label", "y", "--save", model)["by_size"])
    start = ("assess", "--cv", 3) if command == "assess" else ("validate", model)
    for file in ("rows.csv", "rows.json"):
        run(*start, table, "--label", "y", "--predictions", tmp_path / file)
    columns = json.loads((tmp_path / "rows.json").read_text())
    assert list(columns)[:2] == ["row", name]
    expected = {own: label for own, label in zip(ids, labels, strict=True) if label}
    assert dict(zip(columns[name], columns["observed"], strict=True)) == expected
    written = pd.read_csv(tmp_path / "rows.csv", dtype={name: str})
    pd.testing.assert_frame_equal(written, pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("patient_id", [f"{number:03}" for number in range(599, -1, -1)]),
        ("sample_id", [f"{number // 20}.{number % 20 + 1}" for number in range(60)]),
        ("barcode", [None, *(str(10**17 + number) for number in range(59))]),
        ("", [f"{number:04}" for number in range(60)]),
    ],
)
def test_identifiers_keep_their_spelling_and_stay_apart(tmp_path, name, ids):
    table, rows = tmp_path / "table.csv", tmp_path / "rows.json"
    x = np.random.default_rng(0).standard_normal(len(ids))
    pd.DataFrame({name: ids, "x": x, "y": np.arange(len(ids)) % 2}).to_csv(table, index=False)
    found = run("assess", table, "--label", "y", "--criterion", "bic", "--predictions", rows)
    assert json.loads(rows.read_text())[name or "sample"] == ids
    assert "groups" not in str(found["notices"])


@pytest.mark.parametrize(("n_values", "include"), [(4, []), (N, ["batch_id"])])
def test_leading_zeros_do_not_turn_a_feature_into_categories(tmp_path, n_values, include):
    codes = np.arange(N) % n_values
    NOISE.assign(batch_id=[f"{code:03}" for code in codes]).to_csv(tmp_path / "t.csv", index=False)
    table = as_table(read_table(tmp_path / "t.csv")[0], include)
    assert not table.levels
    assert_array_equal(table.numbers[:, -1], codes)
