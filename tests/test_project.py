"""The wheel, the notebooks and the documented examples."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

import gpu_discrim as gd
from gpu_discrim.cli import app

ROOT = Path(__file__).parents[1]


def test_the_wheel_ships_every_module_and_runs_from_elsewhere(tmp_path, example):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("gpu_discrim", "kernels"):
        # Without the symlink, as in a clone made where there are none.
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "kernels")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = f"from setuptools import build_meta; build_meta.build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        shipped = {name for name in wheel.namelist() if ".dist-info" not in name}
    files = (
        path.relative_to(source)
        for top in ("gpu_discrim", "kernels")
        for path in (source / top).rglob("*.*")
    )
    assert shipped == {re.sub("^kernels", "gpu_discrim/kernels", path.as_posix()) for path in files}

    command = [
        sys.executable,
        "-m",
        "gpu_discrim",
        "search",
        example,
        "--label",
        "diagnosis",
        "--max-size",
        "3",
    ]
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    assert b"(proven)" in subprocess.check_output(
        [*command, "--backend", "cpu"], cwd=site, env=environment
    )
    assert list(site.glob("gpu_discrim/kernels/__pycache__/*.nbc"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("1-marker-panel", "7 features, proven: True"),
        ("2-sarychev", "image/png"),
        ("3-wide-data", "('x77', 'x1500') proven: True"),
        ("4-backends", "identical answers: True"),
        ("5-spectral-bands", "chosen for the sensor: ('nm2250', 'nm2300', 'nm2350')"),
    ],
)
def test_the_notebooks_run(name, expected, monkeypatch):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    assert "image/png" in nbformat.writes(notebook)
    nbclient.NotebookClient(
        notebook, resources={"metadata": {"path": ROOT / "notebooks"}}
    ).execute()
    assert expected in nbformat.writes(notebook)


PAGES = {
    page.name: page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
}
NUMBER = r"\d+\.?\d*(?:e[-+]?\d+)?"


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[name], re.DOTALL)


def tokens(text, as_number=float):
    """Words and numbers, however the lines are wrapped."""
    parts = re.split(f"({NUMBER})", text)
    return [
        token
        for place, part in enumerate(parts)
        for token in ([as_number(float(part))] if place % 2 else part.split())
    ]


def shows(shown, printed):
    """Whether the page has what was printed, with numbers rounded and `...` for what it skips."""
    printed, starts = tokens(printed), [0]
    for excerpt in shown.split("..."):
        wanted = tokens(excerpt, partial(pytest.approx, rel=2e-3, abs=1e-9))
        length = len(wanted)
        ends = [start + length for start in starts if printed[start : start + length] == wanted]
        if not ends:
            return False
        starts = range(ends[0], len(printed) + 1)
    return len(printed) in ends


@pytest.mark.parametrize(
    ("shown", "holds"),
    [
        ("error 0.1235 of\n7 rows", True),
        ("... 0.1235 ... rows", True),
        ("error 0.13 ...", False),
        ("error 0.1235", False),
        ("0.1235 ...", False),
        ("... rows ... error ...", False),
    ],
)
def test_an_excerpt_must_match_in_order_and_mark_its_gaps(shown, holds):
    assert shows(shown, "error 0.123456 of 7 rows") == holds


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "examples", folder / "examples")
    runpy.run_path(folder / "examples" / "make_tables.py", run_name="__main__")
    return folder


@pytest.mark.parametrize("name", sorted(name for name in PAGES if blocks(name, "python")))
def test_the_python_examples_print_what_the_page_shows(name, clone, monkeypatch, capsys):
    """In an example, the lines that start with `# >` are its output."""
    monkeypatch.chdir(clone)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for block in blocks(name, "python"):
        exec(block, names)
        printed = capsys.readouterr().out
        assert shows(" ".join(re.findall(r"^# >(.*)", block, re.MULTILINE)), printed), printed


@pytest.mark.parametrize("name", sorted(name for name in PAGES if blocks(name, "console")))
def test_the_commands_print_what_the_page_shows(name, clone, monkeypatch):
    """A block without a command goes on with the output of the one before."""
    monkeypatch.chdir(clone)
    session = "".join(blocks(name, "console")).replace("\\\n", "")
    before, *runs = re.split(r"^\$ gpu-discrim ", session, flags=re.MULTILINE)
    assert not before
    for run in runs:
        command, shown = run.split("\n", 1)
        result = CliRunner().invoke(app, shlex.split(command), env={"COLUMNS": "80"})
        assert result.exit_code == 0, result.output
        assert shows(shown, result.output), result.output


def test_the_readme_links_to_every_page_and_to_nothing_absent():
    targets = set(re.findall(r"\]\(([^)#]+)", PAGES["README.md"]))
    assert all((ROOT / target).exists() for target in targets)
    assert {Path(target).name for target in targets} >= set(PAGES) - {"index.md"}


def test_the_reference_has_every_public_name():
    pages = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/reference/*.md"))
    entries = {path.split(".")[-1] for path in re.findall(r"^::: (.*)", pages, re.MULTILINE)}
    # `rules` and `diagnostics` are rendered whole, from their own `__all__`.
    assert entries >= {*gd.__all__, *gd.theory.__all__} - {"theory", *gd.rules.__all__}
