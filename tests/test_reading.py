import datetime
import gzip
import io
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gpu_discrim import InputError
from gpu_discrim.reading import read_table
from gpu_discrim.tables import limits
from gpu_discrim.tables.table import as_known_table, as_table
from gpu_discrim.utils.wording import spelling_flags

CLEAN = """\
Größe,mass,site,y
1.5,3750,north,None
-2.25,950,south,mild
0.125,4100,north,None
7,1200,south,mild
3.5,,north,mild
"""
HEADER, *BODY = CLEAN.splitlines()
NUMBERS = [[1.5, 3750, 0], [-2.25, 950, 1], [0.125, 4100, 0], [7, 1200, 1], [3.5, np.nan, 0]]
LABELS = ["None", "mild", "None", "mild", "mild"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def lines(*rows):
    return "\n".join(rows) + "\n"


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def clean_frame():
    return pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values=[""])


def clean_rows():
    frame = clean_frame().astype(object)
    return [list(frame), *frame.where(frame.notna(), None).to_numpy().tolist()]


@pytest.fixture
def save(tmp_path):
    def write(content, name="table"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def assert_clean(frame, taken):
    table = as_table(frame)
    assert table.names == ("Größe", "mass", "site")
    assert (table.levels, table.left_out) == ({2: ("north", "south")}, {})
    assert_array_equal(table.numbers, NUMBERS)
    assert taken["y"].tolist() == LABELS


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "single spaces": CLEAN.replace(",,", ",NA,").replace(",", " "),
    "aligned with spaces": lines(
        *("".join(f"{cell or 'NA':>8}" for cell in row.split(",")) for row in CLEAN.split())
    ),
    "comments": lines("# made,by,Ann,Lee", "# today", HEADER, "# A", *BODY[:2], "% B", *BODY[2:]),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": lines(*(f'"{row}"'.replace(";", '","') for row in GERMAN.split())),
    "thousands points": GERMAN.replace("3750", "3.750").replace("4100", "4.100,0"),
    "thousands commas": CLEAN.replace("3750", '"3,750"'),
    "thousands spaces": GERMAN.replace("3750", "3\u00a0750"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": ("Title\n\n" + CLEAN).replace("\n", "\r"),
    "padded with nul": CLEAN.replace("north", "north\0", 1),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Trial 7\n\n" + CLEAN,
    "padded title": "Trial 7;;;\n;;;\nExported;2024;;\n" + GERMAN,
    "details with numbers": "Exported,2024,by,Ann\n" + CLEAN,
    "title with commas": "By Ann, Lab 2, Bonn\nTo Bo, Lab 3, Ulm\n" + GERMAN,
    "old mac without a title": lines(*("," + row for row in CLEAN.split())).replace("\n", "\r"),
    "title of two lines": '"Trial\n7"\n' + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "group names": "body,body,place,outcome\n" + CLEAN,
    "empty rows": lines(HEADER, "", *BODY[:2], ",,,", "  ", *BODY[2:], ",,,", ""),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in the data": lines(HEADER, *(row + "," for row in BODY)),
    "trailing separator in the header": lines(HEADER + ",", *BODY),
    "empty first column": lines(*("," + row for row in CLEAN.split())),
    "r row names": lines(HEADER, *(f'"s{at}",{row}' for at, row in enumerate(BODY))),
    "pandas index": clean_frame().to_csv(),
    "label in capitals": CLEAN.replace(",y", ", Y"),
    "gzip": gzip.compress(GERMAN.encode("cp1252")),
    "workbook": workbook(clean_rows()),
    "workbook with a title": workbook(
        [["By", "Ann"], ["On", "Monday"]], [["Trial 7"], [], *clean_rows()]
    ),
    "parquet": clean_frame().to_parquet(),
    "parquet indexed by label": clean_frame().set_index("y").to_parquet(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_way_of_saving_gives_the_clean_table(variant, save):
    assert_clean(*read_table(save(VARIANTS[variant]), ["y"])[:2])


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("needed", [["mass"], ["Größe", "site"]])
def test_the_needed_columns_lead_to_the_same_table(variant, needed, save):
    frame, _, _ = read_table(save(VARIANTS[variant]), needed=needed)
    table = as_known_table(frame, ["Größe", "mass", "site"], [0, 1, 2], ["site"])
    assert_array_equal(table.numbers, NUMBERS)


@pytest.mark.parametrize("variant", ["decimal commas", "gzip", "workbook", "parquet"])
def test_standard_input(variant, save, monkeypatch):
    with save(VARIANTS[variant]).open("rb") as stream:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream))
        assert_clean(*read_table(Path("-"), ["y"])[:2])


@pytest.mark.parametrize("variant", ["title", "padded title", "r row names", "pandas index"])
def test_the_header_is_found_without_a_label_to_look_for(variant, save):
    frame, _, _ = read_table(save(VARIANTS[variant]))
    assert (list(frame), len(frame)) == (HEADER.split(","), 5)


@pytest.mark.parametrize(
    ("variant", "notice"),
    [
        ("title", "Took line 3 for the column names"),
        ("r row names", "row names"),
        ("thousands points", "'3.750' as 3750, in 'mass'"),
        ("windows", "Windows-1252"),
        ("workbook with a title", "of 2 sheets"),
    ],
)
def test_every_guess_has_a_notice(variant, notice, save):
    assert notice in read_table(save(VARIANTS[variant]), ["y"])[2][0]
    assert read_table(save(CLEAN), ["y"])[2] == []


@pytest.mark.parametrize("title", ["", "Spectra\n", "Operator,Ann,Lab\n"])
def test_wavelengths_are_names(title, save):
    content = title + "1100,1104,1108,1112,y\n1,2,3,4,p\n5,6,7,8,q\n"
    frame, _, _ = read_table(save(content), ["y"])
    assert (list(frame), frame["1104"].tolist()) == (["1100", "1104", "1108", "1112"], [2, 6])


@pytest.mark.parametrize("n_repeats", [1, 300])
def test_labels_and_known_categories_stay_text(n_repeats, save):
    path = save("a,kind,y\n" + "1,01,007\n2,1.50,N/A\n3,,TRUE \n" * n_repeats)
    frame, taken, _ = read_table(path, ["y"], as_text=["kind", "absent"])
    assert taken["y"].tolist() == ["007", None, "TRUE"] * n_repeats
    assert as_known_table(frame, ["kind"], [1], ["kind"]).levels == {0: ("01", "1.50")}


@pytest.mark.skipif(pd.__version__.startswith("3.0."), reason="pandas 3.0 keeps its own rounding")
@pytest.mark.parametrize("mark", ".,")
def test_decimals_are_rounded_to_the_nearest_float(mark, save):
    values = np.random.default_rng(0).normal(size=200).tolist()
    path = save(lines("a;b", *(f"{value!r};1".replace(".", mark) for value in values)))
    assert read_table(path)[0]["a"].tolist() == values


def test_one_column_can_be_taken_twice(save):
    _, taken, _ = read_table(save(CLEAN), ["y", "Y"])
    assert taken["y"].tolist() == taken["Y"].tolist() == LABELS


@pytest.mark.parametrize("name", ["a", "PAR1"])
def test_a_single_column(name, save):
    assert read_table(save(f"{name}\n1.5\n2\n"))[0][name].tolist() == [1.5, 2]


def test_oddities_far_down_a_file(save):
    start = "a,b,y\n" + "1.5,2,p\n2.5,3,q\n" * 20_000
    frame, taken, _ = read_table(save((start + "4,5,é,,\n").encode("cp1252")), ["y"])
    assert (frame.iloc[-1].tolist(), taken["y"][-1]) == ([4, 5], "é")
    with pytest.raises(InputError, match="Line 40,002 has 'p' in column 4"):
        read_table(save(start + "4,5,5,p\n"), ["y"])


@pytest.mark.parametrize("short", ["4,p", '4,"p,q"', '"4,5",p', '5","p,q"'])
def test_a_short_row_does_not_pass_for_one_with_a_gap(short, save):
    start = "a,y,b\n" + '1.5,"p",2\n2.5,"q,r",\n' * 200
    for empty in ("", ",,\n", '"","",""\n', "# a note\n"):
        frame, _, _ = read_table(save(start + empty + "NA,,\n"), ["y"])
        assert (len(frame), frame["b"].count()) == (401, 200)
    with pytest.raises(InputError, match=r"Line 402.* has 2 of the 3 cells"):
        read_table(save(f"{start}{short}\n"), ["y"])


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("cell", ["sp|P1|X", "G1;G2;G3", "Smith, J", "New York"])
def test_other_separators_inside_cells(separator, cell, save):
    table = pd.DataFrame({"about": cell, "a": [1.5, 2.5, 3.5], "y": "p"})
    frame, _, _ = read_table(save(table.to_csv(sep=separator, index=False)))
    assert frame.to_dict("list") == table.to_dict("list")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_letter_across_two_blocks_of_a_long_file(encoding, save):
    start = "a,y\n" + "1,p\n" * (2**16 - 2)
    _, taken, _ = read_table(save((start + "22,é\n" + "1,p\n" * 10**5).encode(encoding)), ["y"])
    assert set(taken["y"]) == {"p", "é"}


def test_cells_of_a_workbook(save):
    day = datetime.date(2024, 1, 31)
    rows = [
        ["seen", "ok", 2020, "ratio", "y"],
        [day, True, 0.5, "#DIV/0!", 1],
        [day, False, 2, 3, 2],
    ]
    frame, taken, _ = read_table(save(workbook(rows)), ["y"])
    table = as_table(frame, exclude="ratio")
    assert (table.left_out, taken["y"].tolist()) == ({0: "a date"}, ["1", "2"])
    assert (table.names[2], table.numbers[:, 1:3].tolist()) == ("2020", [[1, 0.5], [0, 2]])
    with pytest.raises(InputError, match="'ratio' holds '#DIV/0!' in data row 1"):
        as_table(frame)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It is empty"),
        (",,\n,,\n", "only empty cells"),
        ("a,y\n", "no data rows"),
        ("a,yy\n1,2\n", "no column 'y'. Did you mean 'yy'"),
        ("a,b\nu,y\nv,n\nu,y\nv,n\n", "no column 'y'"),
        ("1,2,p\n3,4,q\n", "add a row of column names"),
        ("a:b:y\n1:2:p\n", "The header is one cell"),
        ("y\np\nq\n", "no column of features"),
        ("a,a,y\n1,2,3\n", "Several columns are named 'a'"),
        ("a,,y\n1,2,p\n", "Column 2 has values but no name"),
        (",a,y\n0.5,2,p\n", "Column 1 has values but no name"),
        ("a,b,y\n1,2,p\n3,q\n4,5,p\n", "Line 3, which begins '3', has 2 of the 3 cells"),
        ("a,y\n1,p\n2,5,q\n3,p\n", "Line 3 has 'q' in column 3"),
        ("a,y\n1,5,p\n1,7,q\n2,5,p\n", "Line 2 has 'p' in column 3"),
        ('a,b,y\n1,2,p\n3,4,"q\n5,6,p\n', "quotation mark"),
        ("a,y\n1,p\n2,q\nhigh,p\n4,q\n", "'a' holds 'high' in data row 3"),
        ("a;y\n1,5;p\n2,5;q\n<0,1;p\n", "'a' holds '<0,1' in data row 3"),
        ("a\ty\n1,234\tp\n2,345\tq\n", "'a' holds '1,234' in data row 1.*decimals or thousands"),
        ("a,b,y\nmm,g,\n1,2,p\n3,4,q\n", "'a' holds 'mm' in data row 1"),
        ("a,y\n1,p\ninf,q\n", "'a' has an infinite value in data row 2"),
        (bytes(range(256)) * 4, "not text"),
        (VARIANTS["gzip"][:-9], "gzip data are damaged"),
        (VARIANTS["workbook"][:-99], "not a workbook"),
        (VARIANTS["parquet"][:-9], "Parquet data are damaged"),
        (workbook([]), "No sheet has rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gets_one_line(content, message, save):
    with pytest.raises(InputError, match=message) as refusal:
        as_table(read_table(save(content), ["y"])[0])
    assert "\n" not in str(refusal.value)


def test_a_missing_file_and_a_folder(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_table(path)


def test_parquet_without_its_extra(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match=r"\[parquet\]"):
        read_table(save(VARIANTS["parquet"]))


@pytest.mark.parametrize(
    ("limit", "value", "variant", "message"),
    [
        ("MAX_ROWS", 4, "clean", "5 rows, and the limit is 4"),
        ("MAX_ROWS", 4, "parquet", "5 rows, and the limit is 4"),
        ("MAX_COLUMNS", 3, "clean", "4 columns, and the limit is 3"),
        ("MAX_CELLS", 19, "clean", "20 cells, and the limit is 19"),
        ("MAX_LINE_LENGTH", 10, "clean", "limit of 10 characters"),
        ("MAX_UNPACKED_BYTES", 50, "gzip", "GB of data"),
        ("MAX_WORKBOOK_BYTES", 50, "workbook", "GB of data"),
    ],
)
def test_limits(limit, value, variant, message, save, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=message):
        read_table(save(VARIANTS[variant]))


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="reaches to cell XFD1048576"):
        read_table(tmp_path / "far.xlsx")


EXPRESSION = "gene,s1,s2,s3\nTP53,1.5,2.5,3.5\nMYC,4,NA,6\n"
SAMPLES = "sample,y\ns3,q\nS1,p\ns2,p\n"


@pytest.mark.parametrize(
    "content",
    [
        EXPRESSION,
        EXPRESSION.removeprefix("gene"),
        EXPRESSION.removeprefix("gene,"),
        EXPRESSION.replace(",", ";").replace(".", ","),
        pd.read_csv(io.StringIO(EXPRESSION)).to_parquet(),
        pd.read_csv(io.StringIO(EXPRESSION), index_col=0).to_parquet(),
    ],
    ids=range(6),
)
def test_samples_in_columns_with_labels_from_a_second_table(content, save):
    frame, taken, notices = read_table(
        save(content), ["y", "sample"], transpose=True, labels_from=save(SAMPLES, "samples")
    )
    table = as_table(frame)
    assert (table.names, notices) == (("TP53", "MYC"), [])
    assert_array_equal(table.numbers, [[1.5, 4], [2.5, np.nan], [3.5, 6]])
    assert (taken["y"].tolist(), taken["sample"].tolist()) == (["p", "p", "q"], ["S1", "s2", "s3"])


def test_labels_in_a_row_and_repeated_genes(save):
    path = save(EXPRESSION + "y,p,q,p\nMYC,7,8,9\n")
    frame, taken, notices = read_table(path, ["y"], transpose=True)
    table = as_table(frame)
    assert (table.names, taken["y"].tolist()) == (("TP53", "MYC", "MYC (2)"), ["p", "q", "p"])
    assert_array_equal(table.numbers, [[1.5, 4, 7], [2.5, np.nan, 8], [3.5, 6, 9]])
    assert "'MYC (2)'" in notices[0]


def test_unmatched_samples_are_named(save):
    labels = save("id,y\n01,p\n02,q\n04,q\n", "samples")
    frame, taken, notices = read_table(save("id,a\n02,5\n03,6\n01,7\n"), ["y"], labels_from=labels)
    assert (list(frame), taken["y"].tolist()) == (["a"], ["q", None, "p"])
    assert [notice.rpartition(": ")[2] for notice in notices] == ["'03'.", "'04'."]
    path = save("gene,about,02,01\nMYC,a regulator,5,7\n")
    frame, taken, notices = read_table(path, ["y"], transpose=True, labels_from=labels)
    assert (frame["MYC"].tolist(), taken["y"].tolist()) == ([5, 7], ["q", "p"])
    assert "'about'" in notices[0]


@pytest.mark.parametrize(
    ("samples", "message"),
    [("id,y\nt1,p\nt2,q\n", "No sample is in both"), (SAMPLES + "s2,q\n", "'s2' more than once")],
)
def test_labels_that_cannot_be_matched(samples, message, save):
    with pytest.raises(InputError, match=message):
        read_table(save(EXPRESSION), ["y"], transpose=True, labels_from=save(samples, "samples"))


CASES = Path(__file__).with_name("cases")
MARKERS = ["m1", "m2", "m3"]
VALUES = np.loadtxt(CASES / "no_header.data", delimiter=",")[:, :3]
STATUS = ["case"] * 8 + ["control"] * 8
EXPORTS = [
    ("R_default_spaces.txt", False, None),
    ("pandas_index_repeats.csv", False, None),
    ("weka.arff", False, None),
    ("notes_sheet_first.xlsx", False, None),
    ("label_row.csv", True, None),
    ("expr.gct", True, CASES / "expr_labels.csv"),
    ("expr.gct", True, CASES / "expr_labels_R.csv"),
    ("geo_series_matrix.txt", True, CASES / "expr_labels.csv"),
]


@pytest.mark.parametrize(("name", "transpose", "labels"), EXPORTS)
def test_an_export_is_read_for_a_search_and_for_a_prediction(name, transpose, labels):
    frame, taken, _ = read_table(CASES / name, ["status"], transpose=transpose, labels_from=labels)
    table = as_table(frame)
    assert (list(table.names), taken["status"].tolist()) == (MARKERS, STATUS)
    assert_array_equal(table.numbers, VALUES)
    for positions in ([0], [1, 2]):
        needed = [MARKERS[at] for at in positions]
        frame, _, _ = read_table(CASES / name, needed=needed, transpose=transpose)
        table = as_known_table(frame, needed, positions, ())
        assert_array_equal(table.numbers, VALUES[:, positions])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("label_row.csv", {}, "'status' names a row.*give --transpose"),
        ("expr.gct", {"columns": [], "needed": ["m2"]}, "'m2' names a row.*give --transpose"),
        ("R_default_spaces.txt", {"transpose": True}, "names a column.*Omit --transpose"),
        ("olink_wide.csv", {}, "header takes up lines 3 to 5"),
        ("expr.gct", {"transpose": True, "labels_from": CASES / "expr.cls"}, "a CLS file"),
        (
            "geo_series_matrix.txt",
            {"columns": ["!Sample_source_name_ch1"], "transpose": True},
            "begins line 6, above the column names in line 8",
        ),
        ("no_header.data", {}, "--no-header"),
        ("no_header.data", {"columns": ["1"]}, "Line 1.*holds data.*--no-header"),
        ("no_header.data", {"columns": [], "needed": ["1", "2"]}, "holds data.*--no-header"),
        ("weka.arff", {"no_header": True}, "Omit --no-header"),
    ],
)
def test_an_export_that_is_not_read_gets_its_cause(name, options, message):
    with spelling_flags(), pytest.raises(InputError, match=message):
        read_table(CASES / name, **{"columns": ["status"]} | options)


@pytest.mark.parametrize("title", ["", "Trial 7\n\n", "# by Ann, 2024\n"])
def test_columns_are_numbered_without_a_header(title, save):
    path = save(title + (CASES / "no_header.data").read_text())
    frame, taken, _ = read_table(path, ["4"], no_header=True)
    assert (list(frame), taken["4"].tolist()) == (["1", "2", "3"], ["1"] * 8 + ["0"] * 8)
    assert_array_equal(frame, VALUES)


@pytest.mark.parametrize("seed", range(20))
def test_a_first_row_of_data_is_never_taken_for_names(seed, save):
    random = np.random.default_rng(seed)
    kinds = [
        random.normal(9, 2, 40).round(2),
        random.integers(5, size=40),
        random.choice(["x", "o", "b"], 40),
    ]
    columns = [random.permutation(kinds[at]) for at in random.integers(3, size=6)]
    table = pd.DataFrame(dict(enumerate([*columns, ["1", "0"] * 20])))
    with pytest.raises(InputError, match="holds data"):
        read_table(save(table.to_csv(header=False, index=False, sep=";", decimal=",")), ["1"])


@pytest.mark.parametrize(
    ("header", "label"),
    [
        ("0,1,2,3", "3"),
        ("1,2,3,4", "1"),
        ("3,1,2,y", "y"),
        ("0.5,1.5,2.5,y", "y"),
        ("a,b,c,1", "1"),
    ],
)
def test_names_that_resemble_their_columns(header, label, save):
    rows = (",".join(map(str, row)) for row in np.random.default_rng(0).integers(5, size=(40, 4)))
    frame, _, _ = read_table(save(lines(header, *rows)), [label])
    assert frame.shape == (40, 3)


def test_labels_in_the_top_row_need_sample_names(save):
    with pytest.raises(InputError, match="Add a row of sample names"):
        read_table(save("y,p,p,p,q,q\na,1,2,3,4,5\n"), ["y"], transpose=True)


@pytest.mark.parametrize("level", ["2,5", "2.5"])
@pytest.mark.parametrize("transpose", [False, True])
def test_a_level_that_looks_like_a_number(level, transpose, save):
    table = pd.DataFrame({"a": ["1,5", "2,25", "3"] * 2, "dose": ["2,5", "low", "high"] * 2})
    table.index = pd.Index(list("uvwxyz"), name="id")
    path = save((table.T if transpose else table).to_csv(sep=";"))
    if not transpose:
        assert as_table(read_table(path)[0]).levels == {2: ("2,5", "high", "low")}
    levels = {"dose": (level, "high", "low")}
    frame, _, _ = read_table(path, needed=["a"], levels=levels, transpose=transpose)
    found = as_known_table(frame, ["a", "dose"], [0, 1], ["dose"])
    assert (found.levels[1], found.numbers[0].tolist()) == (levels["dose"], [1.5, 0])


def test_sample_names_come_before_row_numbers(save):
    data = save(pd.DataFrame({"id": ["s1", "s2", "s3"], "a": [5, 6, 7]}).to_csv())
    labels = save(pd.DataFrame({"id": ["s3", "s1"], "y": ["q", "p"]}).to_csv(), "samples")
    frame, taken, _ = read_table(data, ["y"], labels_from=labels)
    assert (list(frame), taken["y"].tolist()) == (["a"], ["p", None, "q"])
    data, labels = save(",a,b\n0,1,5\n1,1,6\n"), save(",n,y\n1,1,q\n0,1,p\n", "samples")
    frame, taken, _ = read_table(data, ["y"], labels_from=labels)
    assert (list(frame), taken["y"].tolist()) == (["a", "b"], ["p", "q"])


def test_a_sheet_of_notes_that_lists_the_columns(save):
    notes = [["name", "meaning"], *([name, "as measured"] for name in HEADER.split(","))]
    assert_clean(*read_table(save(workbook(notes, clean_rows())), ["y"])[:2])
    path = save(workbook(notes, [["", "s1", "s2"], ["mass", 1.5, 2]]))
    assert read_table(path, needed=["mass"], transpose=True)[0]["mass"].tolist() == [1.5, 2]


@pytest.mark.parametrize("cell", ["5 mg", "New York", "12 Jan 2024"])
def test_spaces_in_a_single_column(cell, save):
    assert read_table(save(lines("a", cell, cell)))[0].to_dict("list") == {"a": [cell, cell]}


def test_arff_with_quotes_and_gaps(save):
    head = (
        "@RELATION r\n@ATTRIBUTE 'leaf size' NUMERIC\n@attribute k {1,2}\n@attribute y {'a b',c}\n"
    )
    frame, taken, _ = read_table(save(head + "@DATA\n1.5,2,'a b'\n?,1,c\n2,?,?\n"), ["y"])
    table = as_table(frame)
    assert (table.names, table.levels) == (("leaf size", "k"), {1: ("1", "2")})
    assert_array_equal(table.numbers, [[1.5, 1], [np.nan, 0], [2, np.nan]])
    assert taken["y"].tolist() == ["a b", "c", None]
    for rest in ("@data\n1,2\n", "@data\n{0 1}\n", "", "@attribute s string\n@data\n1,2,c,x\n"):
        with pytest.raises(InputError, match="ARFF file"):
            read_table(save(head + rest), ["y"])
