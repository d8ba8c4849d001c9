import json
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gpu_discrim as gd
from gpu_discrim.cli import app

from . import bic
from .tables import correlated


def invoke(*arguments):
    """A search is under `bic`, unless a later flag names another criterion."""
    is_search = arguments[:1] in (("search",), ("regress",), ("assess",))
    return invoke_as_typed(*arguments[:1], *("--criterion", "bic") * is_search, *arguments[1:])


def invoke_as_typed(*arguments):
    return CliRunner().invoke(
        app, list(map(str, arguments)), env={"COLUMNS": "200"}, catch_exceptions=False
    )


@pytest.fixture
def write(tmp_path):
    def write_table(names=("a", "b", "c"), classes=("no", "yes")):
        X, y = correlated(0, 40, len(names), len(classes))
        path = tmp_path / "table.csv"
        pd.DataFrame(X, columns=names).assign(y=np.array(classes)[y]).to_csv(path, index=False)
        return path

    return write_table


def test_the_readme_search(example):
    output = invoke(
        "search",
        example,
        "--label",
        "diagnosis",
        "--criterion",
        "split",
        "--strategy",
        "exhaustive",
        "--backend",
        "cpu",
    )
    assert output.exit_code == 0
    assert "Searching 1,073,741,823 subsets, expected to take" in output.stderr
    for part in (
        "Best subset: ",
        "(proven)",
        "Near the best",
        "log-odds of malignant",
        "Covered 1,073,741,823 subsets",
        "a second); backend cpu",
    ):
        assert part in output.stdout


def test_json_has_the_results_fields(example, cancer):
    output = invoke(
        "search",
        example,
        "--label",
        "diagnosis",
        "--max-size",
        4,
        "--top",
        2,
        "--include",
        "mean area,worst area",
        "--exclude",
        "worst radius",
        "--json",
    )
    found = json.loads(output.stdout)
    assert set(found) == {field.name for field in fields(gd.SearchResult)} - {"plan"} | {
        "rate",
        "by_price",
    }
    expected = bic.search(*cancer, max_size=4, top=2, include=[3, 23], exclude=[20])
    assert found["best"]["indices"] == list(expected.best.indices)
    assert found["best"]["score"] == pytest.approx(expected.best.score)
    assert found["rule"]["coefficients"] == pytest.approx(expected.rule.coefficients)
    assert (list(found["by_size"]), found["proven_sizes"]) == (["2", "3", "4"], [2, 3, 4])


def test_a_dry_run_prints_the_plan(example, monkeypatch):
    monkeypatch.setattr(
        "gpu_discrim.selection.searching.run", lambda *_: pytest.fail("it searched")
    )
    arguments = (
        "search",
        example,
        "--label",
        "diagnosis",
        "--dry-run",
        "--memory-limit",
        "8MB",
        "--threads",
        2,
    )
    assert "1,073,741,823 of sizes 1-30" in invoke(*arguments).stdout
    plan = json.loads(invoke(*arguments, "--json").stdout)
    assert (plan["n_subsets"], plan["worker_memory"]) == (2**30 - 1, 4_000_000)


def test_a_criterion_that_cannot_choose_a_size_leads_with_the_table(write):
    output = invoke("search", write(), "--label", "y", "--criterion", "sliding")
    assert output.stdout.index("Best of each size") < output.stdout.index("Best subset")
    assert "compares subsets of one size only. To choose a size, use 'loo'" in output.stderr


def test_names_stay_text(write):
    path = write(("[bold]a[/x]", "b, :smile:", "c\x1b[2J"), ("[red]", "None", "\x1b]0;x\x07"))
    output = invoke("search", path, "--label", "y", "--min-size", 3, "--include", "b, :smile:")
    assert output.exit_code == 0, output.stderr
    assert "[bold]a[/x], b, :smile:, c\\x1b[2J" in output.stdout
    assert "Weight ([red])" in output.stdout
    assert "\x1b" not in output.stdout + output.stderr


def test_classes_and_the_positive_one(write):
    path = write(classes=("1", "2", "3"))
    output = invoke(
        "search", path, "--label", "y", "--criterion", "loo", "--classes", "1,3", "--positive", "1"
    )
    assert "above the cut-off 0 choose 1, otherwise 3" in output.stdout


def test_a_perfect_separator_gives_valid_json(tmp_path):
    path = tmp_path / "leak.csv"
    path.write_text("x,z,y\n2,1,a\n2,3,a\n5,2,b\n5,7,b\n")
    output = invoke("search", path, "--label", "y", "--json")
    assert json.loads(output.stdout)["best"] == {"indices": [0], "features": ["x"], "score": None}
    assert "label leak" in output.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"a,why\n1,2\n", "no column 'y'"),
        (b"a,y\n1,p\n2,q\nhigh,p\n4,q\n", "'high' in data row 3"),
    ],
)
def test_a_bad_file_gets_one_message(content, message, tmp_path):
    path = tmp_path / "bad.csv"
    if content is not None:
        path.write_bytes(content)
    output = invoke("search", path, "--label", "y")
    assert (output.exit_code, output.stdout, output.stderr.count("\n")) == (2, "", 1)
    assert message in output.stderr


def test_a_missing_backend_gets_one_message(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    output = invoke("search", write(), "--label", "y", "--backend", "cuda")
    assert (output.exit_code, output.stderr.count("\n")) == (2, 1)
    assert "CuPy is not installed" in output.stderr


def test_info_says_how_to_get_a_missing_backend(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert "pip install '.[cuda13]'" in invoke("info").stdout
    facts = json.loads(invoke("info", "--json").stdout)
    assert (facts["auto"], facts["backends"]["cuda"]["available"]) == ("cpu", False)


def test_info_lists_devices(emulate):
    emulate(n_devices=2)
    assert "device 1: Emulated, 0.2 GB free" in invoke("info").stdout


def test_help_imports_nothing_heavy():
    code = "import sys, gpu_discrim.cli; print(sorted({'numpy', 'numba'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
