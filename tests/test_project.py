"""The wheel, the notebooks and the documented examples."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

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
        ("1-marker-panel", "proven: True, subsets: 1,073,741,823"),
        ("2-sarychev", "image/png"),
        ("3-wide-data", "('x77', 'x1500') exact: False"),
        ("4-backends", "identical answers: True"),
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


def parted(text):
    parts = re.split(r"(\d+\.?\d*(?:e[-+]?\d+)?)", text)
    return [own.split() for own in parts[::2]], list(map(float, parts[1::2]))


PAGES = [
    page
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_the_python_examples_print_what_the_page_shows(page, monkeypatch, tmp_path, capsys):
    """In an example, the lines that start with `# >` are its output, with long numbers rounded."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(block, names)
        shown = " ".join(re.findall(r"^# >(.*)", block, re.MULTILINE))
        (words, numbers), expected = parted(capsys.readouterr().out), parted(shown)
        assert (words, numbers) == (expected[0], pytest.approx(expected[1], rel=2e-3, abs=1e-9))
