"""Stopping, killing and resuming, with real processes."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import gpu_discrim as gd
from gpu_discrim.options import STRATEGIES
from gpu_discrim.scheduling import checkpoint as checkpoints
from gpu_discrim.scheduling import stages

from . import bic
from .tables import correlated, lists


def interrupt_after(n_reports):
    left = iter(range(n_reports, -1, -1))

    def progress(report):
        if next(left) == 0:
            raise KeyboardInterrupt

    return progress


def outcome(result):
    return lists(result), result.exact, result.proven_sizes, result.n_subsets


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("cause", ["time_limit", "interrupt"])
def test_a_stopped_search_gives_its_best_so_far(strategy, cause):
    table = correlated(0, 120, 32)
    how = {"time_limit": 1e-6} if cause == "time_limit" else {"progress": interrupt_after(1)}
    result = gd.search(*table, criterion="split", strategy=strategy, **how)
    assert (result.stopped, result.exact) == (cause, False)
    assert result.best.score == gd.score(*table, [result.best.indices], "split")[0]
    assert result.n_subsets < 2**32 - 1
    assert "Not proven: the search was stopped" in result.notices[-1]


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((150, 48), {"criterion": "split", "effort": 0.01}),
        ((200, 36), {"criterion": "bic", "strategy": "bound"}),
        ((60, 300), {"effort": 0.05}),
        ((60, 30), {"strategy": "adaptive", "max_size": 3}),
    ],
)
def test_every_strategy_resumes_to_the_uninterrupted_result(shape, options, tmp_path):
    table, reports = correlated(1, *shape), []
    expected = bic.search(*table, progress=reports.append, threads=1, **options)
    for share in (0.1, 0.5, 0.9):
        options["checkpoint"] = tmp_path / f"{share}.json"
        stop = interrupt_after(max(1, int(share * len(reports))))
        assert bic.search(*table, progress=stop, threads=1, **options).stopped == "interrupt"
        assert outcome(bic.search(*table, threads=2, **options)) == outcome(expected)


@pytest.mark.parametrize(("n_features", "max_size"), [(14, 14), (130, 3)])
def test_a_search_resumes_on_another_backend(n_features, max_size, backend, tmp_path, monkeypatch):
    table, path = correlated(2, 60, n_features), tmp_path / "search.json"
    options = {"criterion": "split", "strategy": "exhaustive", "max_size": max_size}
    expected = bic.search(*table, **options)
    with monkeypatch.context() as small:
        small.setattr(stages, "most_work", lambda *_: expected.n_subsets // 40)
        first = {
            "backend": "cpu",
            "threads": 1,
            "memory_limit": "500kB",
            "progress": interrupt_after(55),
        }
        stopped = bic.search(*table, checkpoint=path, **first, **options)
    assert 0 < stopped.n_subsets < expected.n_subsets
    reports = []
    resumed = bic.search(
        *table, checkpoint=path, backend=backend, progress=reports.append, **options
    )
    assert outcome(resumed) == outcome(expected)
    assert min(report.done for report in reports if report.total) == stopped.n_subsets


@pytest.fixture
def long_search(tmp_path):
    """A command that takes some seconds, its table, and its checkpoint."""
    table = correlated(3, 120, 32)
    path, saved = tmp_path / "table.csv", tmp_path / "search.json"
    header = ",".join([*(f"x{n}" for n in range(32)), "y"])
    np.savetxt(path, np.column_stack(table), "%.17g", ",", header=header, comments="")
    command = [sys.executable, "-m", "gpu_discrim", "search", path, "--label", "y", "--json"]
    command += ["--criterion", "bic"]
    command += ["--criterion", "split", "--strategy", "exhaustive", "--backend", "cpu"]
    return [*command, "--checkpoint", saved], table, saved


def wait_for_progress(process, path, beyond):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        steps = json.loads(path.read_text())["state"]["steps"] if path.exists() else None
        if (
            steps is not None
            and (done := steps.get("exhaustive 1-32", {"start": 0})["start"]) > beyond
        ):
            return done
        time.sleep(0.005)
    pytest.fail("the search ended or stalled before it could be stopped")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_killed_search_resumes(long_search):
    command, table, saved = long_search
    done = -1
    for _ in range(4):
        with subprocess.Popen([*command, "--threads", "1"], stderr=subprocess.DEVNULL) as process:
            done = wait_for_progress(process, saved, beyond=done)
            process.kill()
    assert 0 < done < 2**32 - 1
    resumed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    expected = gd.search(*table, criterion="split", strategy="exhaustive").to_dict()
    assert resumed["exact"]
    for size, candidates in expected["by_size"].items():
        assert [c["indices"] for c in resumed["by_size"][size]] == [
            c["indices"] for c in candidates
        ]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_prints_the_best_so_far(long_search):
    command, _, saved = long_search
    # A background job inherits an ignored SIGINT.
    listen = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--threads", "2"], **pipes, **listen) as process:
        wait_for_progress(process, saved, beyond=0)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    result = json.loads(output)
    assert (process.returncode, result["stopped"], result["exact"]) == (130, "interrupt", False)
    assert "Run it again to resume" in errors


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "", "not a gpu_discrim checkpoint"),
        (lambda text: "a,b,y\n1,2,3\n", "not a gpu_discrim checkpoint"),
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text.replace('"leaders":[[', '"leaders":[[0,'), "checksum"),
        (lambda text: text.replace('"version":2', '"version":3'), "format version 3"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_and_left_intact(spoil, message, tmp_path):
    table, path = correlated(4, 30, 5), tmp_path / "search.json"
    bic.search(*table, checkpoint=path)
    path.write_text(spoiled := spoil(path.read_text()))
    with pytest.raises(gd.InputError, match=message):
        bic.search(*table, checkpoint=path)
    assert path.read_text() == spoiled
    assert list(tmp_path.iterdir()) == [path]


def test_another_searchs_checkpoint_is_refused(tmp_path):
    (X, y), path = correlated(5, 30, 5), tmp_path / "search.json"
    bic.search(X, y, checkpoint=path)
    saved = path.read_bytes()
    nudged = X.copy()
    nudged[7, 2] += 1e-12
    for table, options, name in (
        ((nudged, y), {}, "data"),
        ((X, y[::-1]), {}, "data"),
        ((X, y), {"criterion": "loo"}, "criterion"),
        ((X, y), {"top": 3}, "top"),
        ((X, y), {"max_size": 3}, "sizes"),
        ((X, y), {"include": [1]}, "features searched"),
    ):
        with pytest.raises(gd.InputError, match=f"differs in: {name}"):
            bic.search(*table, checkpoint=path, **options)
    assert path.read_bytes() == saved


def test_an_unwritable_checkpoint_is_refused_before_any_work(tmp_path):
    for path in (tmp_path, tmp_path / "no" / "folder.json"):
        with pytest.raises(gd.InputError, match="as a checkpoint"):
            bic.search(*correlated(6, 30, 5), checkpoint=path, progress=pytest.fail)


def test_a_full_disk_costs_neither_the_result_nor_the_last_checkpoint(tmp_path, monkeypatch):
    def fill_the_disk(report):
        def fail(descriptor):
            raise OSError(28, "No space left on device")

        monkeypatch.setattr(os, "fsync", fail)

    path = tmp_path / "search.json"
    result = bic.search(*correlated(7, 30, 5), checkpoint=path, progress=fill_the_disk)
    assert result.exact
    assert "No space left" in result.notices[-1]
    assert json.loads(path.read_text())["format"] == checkpoints.FORMAT
    assert list(tmp_path.iterdir()) == [path]
