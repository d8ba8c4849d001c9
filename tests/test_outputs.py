"""Files, pages and plots, through the command line."""

import base64
import csv
import html
import io
import json
import os
import re
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import gpu_discrim as gd

from . import bic
from .tables import correlated, with_categories
from .test_cli import invoke
from .test_project import ROOT

HOSTILE = ['=HYPERLINK("x")', "<script>alert(1)</script>", r"$\nosuch$ _x", "@血圧;=1"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    X, y = correlated(0, 80, 4)
    frame = with_categories(X + y[:, None], {3: 3})[0].set_axis(HOSTILE, axis=1)
    frame.assign(y=np.array(["-1", "=<b>$"])[y], batch=[f"b{n // 2}" for n in range(80)]).to_csv(
        tmp_path / "t.csv", index=False
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(command, *options):
    return invoke(command, "t.csv", "--label", "y", "--group", "batch", *options)


def cells(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))


@pytest.mark.parametrize(("command", "n_pictures"), [("search", 5), ("assess", 8)])
def test_the_report_is_self_contained_and_names_stay_text(folder, command, n_pictures):
    output = run(command, "--average", "--min-size", 3, "--report", "r.html", "--output", "o.json")
    assert output.exit_code == 0
    page = (folder / "r.html").read_text("utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert not re.search("<script|<b>|https?:|" + re.escape(str(folder)), page)
    pictures = [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == n_pictures
    texts = {text for svg in pictures for text in ElementTree.fromstring(svg).itertext()}
    assert texts >= {*HOSTILE, "=<b>$"}
    assert re.search("SHA-256.*[0-9a-f]{64}", page)

    words = shlex.split(html.unescape(re.search(">(gpu-discrim [^<]* --label [^<]*)<", page)[1]))
    first, again = (
        json.loads((folder / "o.json").read_text()),
        json.loads(invoke(*words[1:], "--json").stdout),
    )
    assert again.get("result", again)["rule"] == first.get("result", first)["rule"]


@pytest.mark.parametrize("command", ["search", "assess"])
def test_a_spreadsheet_finds_no_formula(folder, command):
    run(command, "--output", "o.csv", "--save", "m.json")
    invoke("predict", "m.json", "t.csv", "--output", "p.csv", "--keep", "y")
    texts = [cell for name in ("o.csv", "p.csv") for row in cells(folder / name) for cell in row]
    assert not [
        part for cell in texts for part in cell.split(";") if part.strip()[:1] in ("=", "@")
    ]
    assert {"'=<b>$", "-1"} <= set(texts)


def test_predict_repeats_the_fitted_rule_row_for_row(folder):
    run("search", "--min-size", 4, "--save", "m.json")
    table = pd.read_csv("t.csv", dtype={"y": str})
    rule = bic.search(table[HOSTILE], table.y, min_size=4).rule
    table.iloc[5, :4] = None
    table.iloc[:, ::-1].to_csv("new.csv", index=False, sep=";", decimal=",")
    output = invoke("predict", "m.json", "new.csv", "--json")
    found = json.loads(output.stdout)
    assert found["row"] == list(range(1, 81))
    assert found["predicted"] == rule.predict(table).tolist()
    assert found["p(-1)"] == pytest.approx(rule.predict_proba(table)[:, 0], rel=1e-12)
    assert "1 rows have no value that the model uses" in output.stderr
    assert len(invoke("predict", "m.json", "new.csv").stdout.splitlines()) == 81


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "t.csv"], "already used"),
        (["--report", "link.html"], "already used"),
        (["--save", "a.json", "--checkpoint", "a.json"], "already used"),
        (["--report", "no/r.html"], "No such file"),
        (["--save", "."], "not a file"),
        (["--output", "o.xlsx"], "must end in"),
        (["--missing", "dorp"], "Did you mean 'drop'"),
        (["--costs", "maybe=2"], "no class 'maybe'"),
        (["--priors", "1,2,3"], "one positive number for each class"),
        (["--shrinkage", "lots"], "shrinkage must be"),
    ],
)
def test_bad_options_are_refused_before_the_search(folder, options, message):
    os.link("t.csv", "link.html")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    output = run("search", *options)
    assert (output.exit_code, "Searching" in output.stderr) == (2, False)
    assert message in output.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_failed_write_keeps_the_old_file_and_still_prints(folder, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    (folder / "o.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    output = run("search", "--output", "o.csv")
    assert (output.exit_code, "Best subset" in output.stdout) == (2, True)
    assert sorted(path.name for path in folder.iterdir()) == ["o.csv", "t.csv"]
    assert (folder / "o.csv").read_text() == "old"


def test_a_check_column_and_a_transposed_table_with_its_own_labels(tmp_path):
    X, y = correlated(1, 40, 5)
    check, samples = np.arange(40) % 3 == 0, [f"s{n}" for n in range(40)]
    pd.DataFrame(2**X.T, list("abcde"), samples).to_csv(
        tmp_path / "x.tsv", sep="\t", index_label="gene"
    )
    pd.DataFrame({"sample": samples, "y": y, "part": np.where(check, "B", "A")})[::-1].to_csv(
        tmp_path / "y.csv", index=False
    )
    options = "--label", "y", "--criterion", "split", "--check-column", "part", "--log", "--json"
    output = invoke(
        "search", tmp_path / "x.tsv", "--transpose", "--labels", tmp_path / "y.csv", *options
    )
    expected = gd.search(X, y, criterion="split", check=check).best
    assert json.loads(output.stdout)["best"]["score"] == pytest.approx(expected.score)


def test_frames_notebook_display_and_plots():
    X, y = correlated(2, 60, 4, n_classes=3)
    found = bic.assess(pd.DataFrame(X, columns=HOSTILE), y, top=2)
    frame = found.result.to_frame()
    assert frame["size"].tolist() == [1, 1, 2, 2, 3, 3, 4]
    assert frame[frame.best].score.tolist() == [found.result.best.score]
    assert found.to_frame().iloc[0].tolist() == ["error", "", found.error]
    assert "&lt;script" in found.result._repr_html_()
    assert "<script" not in found.result._repr_html_() + found._repr_html_()
    curves = gd.plots.roc(found, Figure().add_subplot()).lines[:3]
    assert np.mean([np.trapezoid(*curve.get_data()[::-1]) for curve in curves]) == pytest.approx(
        found.auc, abs=0.002
    )


def test_predict_answers_a_row_that_is_all_missing(folder):
    X, y = correlated(3, 40, 2)
    bic.search(pd.DataFrame(X, columns=["a", "b"]), y, min_size=2).rule.save("m.json")
    (folder / "new.csv").write_text("A,b\n-1,0\n\nNA,NA\n,\n3,0\n")
    found = json.loads(invoke("predict", "m.json", "new.csv", "--keep", "a", "--json").stdout)
    assert (found["row"], found["a"]) == ([1, 2, 3], [-1, None, 3])


def test_an_output_cannot_replace_redirected_input(folder):
    command = [
        sys.executable,
        "-m",
        "gpu_discrim",
        "search",
        "-",
        "--label",
        "y",
        "--output",
        "t.csv",
    ]
    with (folder / "t.csv").open() as table:
        assert (
            b"already used"
            in subprocess.run(
                command,
                stdin=table,
                capture_output=True,
                env=os.environ | {"PYTHONPATH": str(ROOT)},
            ).stderr
        )
