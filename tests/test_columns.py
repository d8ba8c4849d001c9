import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from gpu_discrim import InputError
from gpu_discrim.tables.check_rows import encode_check
from gpu_discrim.tables.labels import encode_groups, encode_labels
from gpu_discrim.tables.table import as_known_table, as_table

N = 60
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=N)
COUNT = np.arange(1, N + 1)
MIXED = {
    "a": [1.5, None, 3.0, 4.0],
    "site": ["south", "north ", None, "south"],
    "ok": [True, False, None, True],
    "n": [3, 3, None, 1],
}
MIXED_NUMBERS = [[1.5, 1, 1, 3], [np.nan, 0, 0, 3], [3, np.nan, np.nan, np.nan], [4, 1, 1, 1]]


def beside_noise(name, values, **options):
    return as_table(pd.DataFrame({"noise": NOISE, name: values}), **options)


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame(MIXED),
        pd.DataFrame(MIXED).convert_dtypes(),
        pd.DataFrame(MIXED).astype({"site": "category"}),
        pl.DataFrame(MIXED),
        pl.DataFrame(MIXED).cast({"site": pl.Categorical}),
        [list(row) for row in zip(*MIXED.values(), strict=True)],
    ],
)
def test_every_container_gives_the_same_table(X):
    table = as_table(X)
    assert_array_equal(table.numbers, MIXED_NUMBERS)
    assert (table.levels, table.left_out) == ({1: ("north", "south")}, {})
    assert table.names == (("x0", "x1", "x2", "x3") if isinstance(X, list) else tuple(MIXED))
    assert as_table(table) is table
    assert_array_equal(table.rows([3, 0]).numbers, [MIXED_NUMBERS[3], MIXED_NUMBERS[0]])


def test_device_and_masked_arrays():
    class DeviceArray:
        __cuda_array_interface__ = None

        def get(self):
            return np.array([[1, 2], [3, 5]], dtype=np.float32)

    assert as_table(DeviceArray()).numbers.tolist() == [[1, 2], [3, 5]]
    masked = np.ma.masked_less([[1, -2], [3, 5]], 0)
    assert_array_equal(as_table(masked).numbers, [[1, np.nan], [3, 5]])


@pytest.mark.parametrize("exclude", [(), [2]])
def test_the_users_array_is_not_changed(exclude):
    X = np.column_stack([NOISE, COUNT, NOISE])
    table = as_table(X, exclude=exclude)
    assert table.left_out == {1: "a running number"}
    assert not table.numbers[:, [1, *exclude]].any()
    assert_array_equal(X, np.column_stack([NOISE, COUNT, NOISE]))


def test_arrays_do_not_import_pandas():
    code = (
        "import sys; from gpu_discrim.tables import labels, table;"
        "table.as_table([[1.5, 'a'], [2, 'b']]); print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("v", COUNT, "a running number"),
        ("v", COUNT[::-1] + 1000.0, "a running number"),
        ("v", RANDOM.permutation(COUNT), "a running number"),
        ("v", np.sort(RANDOM.permutation(100)[:N]), "a running number"),
        ("v", RANDOM.permutation(100)[:N], "a running number"),
        ("v", np.where(COUNT == 5, np.nan, COUNT), "a running number"),
        ("No.", COUNT * 17, "a running number"),
        ("PatientID", RANDOM.integers(10**6, size=N), "an identifier"),
        ("sample", COUNT // 3, "an identifier"),
        ("id", [*map(str, COUNT[1:]), "60b"], "an identifier"),
        ("v", [f"P{count}" for count in COUNT], "an identifier"),
        ("v", [f"1_{count}" for count in COUNT], "an identifier"),
        ("v", [f"seen on ward {count}" for count in COUNT], "free text"),
        ("v", pd.date_range("2024-01-01", periods=N), "a date"),
        ("v", pd.date_range("2024-01-01", periods=N, tz="UTC"), "a date"),
        ("v", [datetime.date(2024, 1, 2)] * N, "a date"),
        ("v", ["01/02/2024", "3.4.24 12:30", "5 Jan 2024"] * 20, "a date"),
        ("visit_date", 20240100 + COUNT % 28, "a date"),
        ("v", np.nan, "empty"),
        ("v", ["", None, "NA"] * 20, "empty"),
    ],
)
def test_columns_that_are_left_out(name, values, kind):
    table = beside_noise(name, values)
    assert (table.left_out, table.levels) == ({1: kind}, {})
    assert_array_equal(table.numbers, np.column_stack([NOISE, np.zeros(N)]))
    assert beside_noise(name, values, exclude=name).left_out == {}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", COUNT + 17),
        ("v", COUNT * 5),
        ("v", np.sort(RANDOM.integers(20, 80, N))),
        ("v", np.sort(RANDOM.permutation(5000)[:N])),
        ("v", COUNT + 0.5),
        ("NO", COUNT * 17),
        ("ID1", COUNT * 17),
        ("cell number", COUNT * 17),
        ("lipid", COUNT * 17),
        ("index", NOISE),
        ("treatment_id", COUNT % 3),
        ("visits to date", COUNT % 20),
    ],
)
def test_measurements_that_resemble_them_stay(name, values):
    table = beside_noise(name, values)
    assert table.left_out == {}
    assert_array_equal(table.numbers[:, 1], values)


def test_ranks_and_wide_tables_of_counts_stay():
    random = np.random.default_rng(1)
    assert as_table(random.normal(size=(N, 5)).argsort(axis=0)).left_out == {}
    for n_rows in (6, 12, 30):
        assert as_table(random.integers(n_rows, size=(n_rows, 5000))).left_out == {}


def test_names_in_a_long_table():
    frame = pd.DataFrame({"v": [f"P{row}" for row in range(12_000)], "w": ["a", "b"] * 6000})
    table = as_table(frame)
    assert (table.left_out, table.levels) == ({0: "an identifier"}, {1: ("a", "b")})


def test_an_included_column_is_never_left_out():
    assert_array_equal(beside_noise("id", COUNT, include="id").numbers[:, 1], COUNT)
    assert len(beside_noise("id", [f"P{count}" for count in COUNT], include=1).levels[1]) == N


@pytest.mark.parametrize(
    "dates",
    [
        ["1970-01-02", "1970-01-31", None],
        ["02.01.1970", "31.01.1970", None],
        ["1/2/70", "1/31/70", None],
        ["2-Jan-1970", "31-Jan-1970", None],
        pd.to_datetime(["1970-01-02", "1970-01-31", None]),
    ],
)
def test_an_included_date_counts_in_days(dates):
    frame = pd.DataFrame({"seen": dates})
    assert_array_equal(as_table(frame, include="seen").numbers[:, 0], [1, 30, np.nan])
    assert_array_equal(as_known_table(frame, ["seen"], [0], ()).numbers[:, 0], [1, 30, np.nan])


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["None", "mild", "0"] * 20, ("0", "None", "mild")),
        (["+", "-", "?"] * 20, ("+", "-")),
        (["AA", "Aa", "aa"] * 20, ("AA", "Aa", "aa")),
        (["AA", "Aa", "bb"] * 20, ("AA", "Aa", "bb")),
        (["5 mg", "10 mg"] * 30, ("10 mg", "5 mg")),
        (pd.Categorical([2, 1, 3] * 20), ("1", "2", "3")),
    ],
)
def test_categories(values, levels):
    assert beside_noise("v", values).levels == {1: levels}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*NOISE[:4], "n.d.", *NOISE[5:]], "'v' holds 'n.d.' in data row 5"),
        ([*["0", "1"] * 29, "1", "yes"], "'v' holds 'yes' in data row 60"),
        (["1.5", "2.5", *["below limit"] * 58], "'below limit' in data row 3.*all 58"),
        (["1.5", *["below limit"] * 59], "'below limit' in data row 2"),
        ([f"{value:.1f} mm" for value in COUNT], "'1.0 mm' in data row 1"),
        (["1,5", "2,5"] * 30, "comma may mark decimals or thousands"),
        (np.where(COUNT == 7, -np.inf, NOISE), "'v' has an infinite value in data row 7"),
        (["male", "female"] * 29 + ["male", "Female"], "'Female' in data row 60, and 'female'"),
        (NOISE * 1j, "real numbers"),
    ],
)
def test_a_bad_column_is_refused_unless_excluded(values, message):
    with pytest.raises(InputError, match=message):
        beside_noise("v", values)
    assert not beside_noise("v", values, exclude="v").numbers[:, 1].any()


@pytest.mark.parametrize(
    ("X", "include", "message"),
    [
        (NOISE, (), "shape is"),
        ([[1, 2], [3]], (), "differ in length"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), (), "Several columns"),
        ([[f"k{row % 101}"] for row in range(303)], (), "101 different values.*is 100"),
        ([["01/02/2024"], ["03/04/2024"]], 0, "day or the month first"),
        ([[1.5]], "x1", "no column 'x1'"),
    ],
)
def test_a_bad_table(X, include, message):
    with pytest.raises(InputError, match=message):
        as_table(X, include)


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.DataFrame, lambda X: as_table(pd.DataFrame(X))]
)
def test_known_columns_are_found_by_name(convert):
    table = as_known_table(convert(MIXED), ["n", "site", "A"], [0, 1, 2], ["n", "site"])
    assert (table.names, table.left_out) == (("n", "site", "A"), {})
    assert table.levels == {0: ("1", "3"), 1: ("north", "south")}
    assert_array_equal(table.numbers, [[1, 1, 1.5], [1, 0, np.nan], [np.nan, np.nan, 3], [0, 1, 4]])
    with pytest.raises(InputError, match="no column 'p', 'q'"):
        as_known_table(convert(MIXED), ["p", "a", "q"], [0, 1, 2], ())
    with pytest.raises(InputError, match="'site' holds 'south' in data row 1"):
        as_known_table(convert(MIXED), ["site"], [1], ())


def test_known_columns_of_an_array_are_found_by_position():
    X = np.column_stack([NOISE, np.full(N, np.inf), COUNT])
    assert_array_equal(as_known_table(X, ["c", "a"], [2, 0], ()).numbers, X[:, [2, 0]])
    with pytest.raises(InputError, match=r"no column 'd'.*only 3 columns"):
        as_known_table(X, ["a", "d"], [0, 3], ())
    with pytest.raises(InputError, match="left out as a running number"):
        as_known_table(as_table(X[:, [0, 2]]), ["x1"], [1], ())


@pytest.mark.parametrize(
    "y",
    [
        [2, None, 1, 2, np.nan],
        np.array([2, np.nan, 1, 2, np.nan]),
        np.ma.masked_equal([2, 0, 1, 2, 0], 0),
        pd.Series([2, None, 1, 2, None], dtype="Int64"),
        pl.Series([2, None, 1, 2, None]),
    ],
)
def test_rows_without_a_label_are_dropped_and_counted(y):
    codes, classes, notices = encode_labels(y, 5, None, None)
    assert (codes.tolist(), classes) == ([1, -1, 0, 1, -1], (1, 2))
    assert notices == ["Dropped 2 rows without a label: data rows 2, 5."]


def test_spellings_of_a_label_are_merged():
    y = ["Mild ", "None", "mild", "mild", "NONE", "None"]
    codes, classes, notices = encode_labels(y, 6, None, "MILD")
    assert (codes.tolist(), classes) == ([1, 0, 1, 1, 0, 0], ("None", "mild"))
    assert "Took 'Mild ' for another spelling of the label 'mild'." in notices
    assert encode_labels(["AA", "Aa", "aa"] * 2, 6, None, None).classes == ("AA", "Aa", "aa")


def test_chosen_classes_and_the_positive_one():
    y = ["a", "b", "c", "b", "c", None]
    assert encode_labels(y, 6, ["c", "a"], None).codes.tolist() == [0, -1, 1, -1, 1, -1]
    codes, classes, _ = encode_labels(y, 6, ["a", "b", "c"], "b")
    assert (codes.tolist(), classes) == ([0, 1, 0, 1, 0, -1], ("not b", "b"))
    with pytest.raises(InputError, match="only data row 1 has that label"):
        encode_labels(y, 6, None, None)
    with pytest.raises(InputError, match="No row has a label"):
        encode_labels([None, " "], 2, None, None)


def test_groups():
    assert encode_groups(["t", "s", "t"], 3).tolist() == [1, 0, 1]
    with pytest.raises(InputError, match="group in data row 2 is missing"):
        encode_groups([1, np.nan, 1], 3)


@pytest.mark.parametrize(
    "pair",
    [(False, True), (0, 1.0), ("FALSE", "true"), ("no", "Yes"), ("A", "B"), ("train", "test ")],
)
def test_check_rows(pair):
    assert encode_check([*pair, pair[0]], 3).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ([0, 1, 2], "holds 2 in data row 3"),
        (["A", None, "B"], "nothing in data row 2"),
        ([0], "3 rows"),
    ],
)
def test_bad_check_rows(check, message):
    with pytest.raises(InputError, match=message):
        encode_check(check, 3)
