"""What a search does not open, import, compile or keep."""

import gc
import subprocess
import sys
import weakref

import numba
import numpy as np
import pytest

import gpu_discrim as gd
from gpu_discrim.backends import cuda
from gpu_discrim.kernels import numba_route
from gpu_discrim.kernels.marks import allocates_nothing
from gpu_discrim.scheduling import costs

from . import bic
from .tables import correlated, lists


def separable(n_features):
    """So that the bound ends at once."""
    y = np.arange(400) % 2
    X = np.random.default_rng(0).standard_normal((400, n_features))
    return X + np.outer(y, 0.9 ** np.arange(n_features)), y


@pytest.fixture
def opened(monkeypatch):
    numbers, open_device = [], cuda.open_device
    monkeypatch.setattr(cuda, "open_device", lambda own: numbers.append(own) or open_device(own))
    return numbers


@pytest.fixture
def everything_is_long(monkeypatch):
    monkeypatch.setattr(costs, "GPU_START_SECONDS", 1e-9)


@pytest.mark.parametrize(
    ("n_features", "options"),
    [
        (34, {}),  # the host could visit them all
        (40, {}),  # only a GPU could
        (52, {"top": 1}),  # nothing could
        (36, {"strategy": "bound"}),
        (36, {"strategy": "beam"}),
        (36, {"feature_costs": {0: 2.0, 1: 1.0}}),
    ],
)
def test_a_gpu_that_gets_no_work_is_not_opened(emulate, opened, n_features, options):
    emulate(clock=400_000_000)
    planned = bic.plan(*separable(n_features), threads=1, **options)
    assert "and a GPU for any long work" in planned.announcement()
    result = gd.run(planned)
    assert (result.backend, opened) == ("cpu", [])
    assert result.exact or "without a GPU" in result.notices[-1]
    assert (planned.hardware.backend, opened) == ("cuda", [0])


@pytest.mark.usefixtures("everything_is_long")
def test_a_gpu_is_opened_once_for_a_long_visit(emulate, opened):
    machine, table = emulate(), correlated(0, 40, 9)
    planned = gd.plan(*table, criterion="loo", threads=1)
    assert not opened
    result = gd.run(planned)
    assert (result.backend, opened, bool(machine.launches)) == ("cuda", [0], True)
    assert lists(result) == lists(gd.search(*table, criterion="loo", backend="cpu"))


@pytest.mark.usefixtures("everything_is_long")
def test_a_gpu_is_opened_for_a_long_bound(emulate, opened, monkeypatch):
    monkeypatch.setattr(costs, "LEAVES_ON_THE_HOST_SECONDS", 0.0)
    monkeypatch.setattr(costs, "SHORTEST_LAUNCH_NANOSECONDS", 0.0)
    emulate()
    table, options = correlated(4, 70, 13), {"criterion": "mahalanobis", "strategy": "bound"}
    result = gd.search(*table, threads=1, **options)
    assert (result.backend, opened) == ("cuda", [0])
    assert lists(result) == lists(gd.search(*table, backend="cpu", **options))


@pytest.mark.usefixtures("everything_is_long")
def test_the_host_carries_on_if_a_gpu_fails_to_open(emulate, monkeypatch):
    def fail(number):
        raise RuntimeError("libcublas is missing")

    emulate()
    monkeypatch.setattr(cuda, "open_device", fail)
    result = gd.search(*correlated(0, 40, 9), criterion="loo", threads=1)
    assert (result.backend, result.exact) == ("cpu", True)
    assert "No GPU could be used: libcublas is missing." in result.notices


def test_cached_kernels_load_without_the_compiler():
    program = """
import sys, numpy as np, gpu_discrim as gd
X = np.random.default_rng(0).standard_normal((60, 9))
print(gd.search(X, np.arange(60) % 2, criterion="bic", strategy="bound", backend="cpu").best)
print("numba.np.linalg" in sys.modules)
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
        for _ in range(2)
    )
    assert second == [first[0], "False"]


def test_a_search_frees_its_data_without_the_collector():
    """A command seldom runs it, and `assess` makes many searches."""
    gc.disable()
    try:
        criterion = weakref.ref(bic.search(*correlated(0, 40, 6)).plan.problem.criterion)
        assert criterion() is None
    finally:
        gc.enable()


@allocates_nothing
def limited(value, limit):
    if limit is None:
        return value
    return min(value, limit)


def test_code_that_was_cached_for_other_arguments_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled = numba_route._compile_function.__wrapped__(limited)
    assert (compiled(5, None), compiled(5, 2)) == (5, 2)
    without, with_limit = sorted(tmp_path.rglob("*.nbc"))
    with_limit.write_bytes(without.read_bytes())
    assert numba_route._compile_function.__wrapped__(limited)(5, 2) == 2
