"""A real Dask cluster of two processes on loopback."""

import json
import os
import signal

import pytest

import gpu_discrim as gd

from . import bic
from .tables import correlated, lists
from .test_cli import invoke

distributed = pytest.importorskip("distributed")


def start_cluster(n_workers):
    return distributed.Client(
        n_workers=n_workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


@pytest.fixture(scope="module")
def client():
    with start_cluster(2) as client:
        yield client


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((80, 29), {"criterion": "split", "strategy": "exhaustive"}),
        ((40, 15), {"criterion": "loo", "strategy": "batched"}),
        ((200, 36), {"strategy": "bound"}),
        ((60, 1100), {"effort": 0.05}),
        ((50, 1100), {"criterion": "wilks", "shrinkage": 0.3, "max_size": 7}),
    ],
)
def test_a_cluster_gives_the_single_machine_result(client, shape, options):
    table = correlated(0, *shape)
    with distributed.get_task_stream(client) as stream:
        result = bic.search(*table, client=client, backend="cpu", **options)
    expected = bic.search(*table, backend="cpu", **options)
    assert (lists(result), result.proven_sizes) == (lists(expected), expected.proven_sizes)
    assert len(stream.data) > 2


def test_the_command_line_joins_a_scheduler(client, example):
    arguments = "search", example, "--label", "diagnosis", "--max-size", 6, "--json"
    output = invoke(*arguments, "--scheduler", client.scheduler.address)
    assert "of 2 Dask workers" in output.stderr
    assert json.loads(output.stdout)["by_size"] == json.loads(invoke(*arguments).stdout)["by_size"]


def test_a_cluster_without_workers_is_refused():
    with start_cluster(0) as empty, pytest.raises(gd.BackendError, match="no workers"):
        bic.search(*correlated(0, 20, 3), client=empty)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("n_killed", [1, 2])
def test_killing_workers_midway_changes_nothing(client, n_killed):
    table, options = correlated(1, 80, 32), {"criterion": "split", "strategy": "exhaustive"}
    client.wait_for_workers(2)
    victims = list(client.run(os.getpid).values())[:n_killed]

    def kill(report):
        while victims and report.total and 0 < report.done < report.total:
            os.kill(victims.pop(), signal.SIGKILL)

    result = bic.search(*table, client=client, backend="cpu", progress=kill, **options)
    assert not victims
    assert result.exact
    assert lists(result) == lists(bic.search(*table, **options))


@pytest.mark.parametrize("loss", ["scheduler", "workers"])
def test_a_lost_cluster_gives_the_best_so_far_and_a_checkpoint(loss, tmp_path, monkeypatch):
    monkeypatch.setattr("gpu_discrim.scheduling.cluster.PATIENCE_SECONDS", 0.5)
    table, path = correlated(1, 80, 31), tmp_path / "search.json"
    options = {"criterion": "split", "strategy": "exhaustive", "checkpoint": path}
    with start_cluster(1) as own:
        cluster = own.cluster
        pending = [cluster.close if loss == "scheduler" else lambda: cluster.scale(0)]

        def lose(report):
            while pending and report.total and report.done > 0:
                pending.pop()()

        result = bic.search(*table, client=own, backend="cpu", progress=lose, **options)
    assert (result.stopped, result.exact) == ("cluster_lost", False)
    assert "Dask cluster closed or was left without workers" in result.notices[-1]
    assert json.loads(path.read_text())["state"]["steps"]["exhaustive 1-31"]["start"] > 0
