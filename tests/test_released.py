"""Models and checkpoints written by a release open, whole, in every later one."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from .test_cli import invoke_as_typed

RELEASED = Path(__file__).with_name("released")


def stored(kind):
    paths = sorted(RELEASED.glob(f"*/*.{kind}.json"))
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.stem}"
    )


def beside(path, kind):
    return json.loads(path.with_name(f"{path.name.split('.')[0]}.{kind}.json").read_text())


@stored("model")
def test_a_released_model_gives_its_predictions(path):
    found = json.loads(
        invoke_as_typed("predict", path, path.with_name("new_rows.csv"), "--json").stdout
    )
    for column, expected in beside(path, "predictions").items():
        assert found[column] == pytest.approx(expected)


@stored("checkpoint")
def test_a_released_checkpoint_resumes_to_its_result(path, tmp_path, monkeypatch):
    expected, before = beside(path, "result"), json.loads(path.read_text())["state"]
    monkeypatch.chdir(path.parent)
    own = shutil.copy(path, tmp_path)
    output = invoke_as_typed(*shlex.split(expected["command"]), "--checkpoint", own, "--json")
    assert output.exit_code == 0, output.stderr
    found = json.loads(output.stdout)
    assert (found["best"]["indices"], found["exact"]) == (expected["best"]["indices"], True)
    assert found["seconds"] > before["seconds"]
    for size, leaders in expected["proven"].items():
        assert int(size) in found["proven_sizes"]
        for candidate, (indices, score) in zip(found["by_size"][size], leaders, strict=True):
            assert (candidate["indices"], candidate["score"]) == (indices, pytest.approx(score))
