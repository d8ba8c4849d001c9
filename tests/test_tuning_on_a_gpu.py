"""A tuned search's folds on a device: the same losses, and only where they repay the calls."""

import numpy as np
import pytest

import gpu_discrim as gd
from gpu_discrim.backends.cuda import CudaBackend
from gpu_discrim.scheduling import costs
from gpu_discrim.selection.tuning import offloading, trials, tuner

from .tables import correlated, with_categories


def with_other_last_digits(download):
    """The stand-in computes with NumPy, so it would break every tie as the host does."""
    rng = np.random.default_rng(0)

    def jittered(backend, array):
        found = download(backend, array)
        return found * rng.normal(1, 4e-16, found.shape) if found.dtype == float else found

    return jittered


@pytest.fixture(params=["emulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def gpu(request, monkeypatch):
    """It takes every batch, however small."""
    if request.param == "emulated":
        request.getfixturevalue("emulate")()
        monkeypatch.setattr(CudaBackend, "download", with_other_last_digits(CudaBackend.download))
    monkeypatch.setattr(offloading, "_CALL_NANOSECONDS", 0)
    monkeypatch.setattr(trials, "_ENOUGH_HELD_OUT", 20)
    monkeypatch.setattr(tuner, "SIZES", (0, 1, 2, 4))


@pytest.fixture
def losses(monkeypatch):
    found, judge = [], trials.judge

    def recorded(*given):
        found.append((judged := judge(*given)).losses)
        return judged

    monkeypatch.setattr(trials, "judge", recorded)
    return found


def genotypes():
    """Many columns tie exactly."""
    return np.random.default_rng(0).integers(3, size=(30, 1100)), np.arange(30) % 2


X, Y = correlated(0, 90, 6, 3)
PRICES = {"feature_costs": {1: 3, 2: 1, 4: 2}, "budget": 3}
CASES = {
    "classes": (gd.search, X, Y, {"boundary": "auto", "include": [0]}),
    "categories": (gd.search, with_categories(X, {1: 4, 3: 3})[0], Y, {}),
    "constraints": (gd.search, X, Y > 0, {"noise": 0.5, **PRICES}),
    "ties": (gd.search, *genotypes(), {"max_size": 4}),
    "target": (gd.regress, X[:, 1:], X[:, 0], {}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_gpu_finds_the_losses_and_the_recipe_of_the_host(case, gpu, losses, monkeypatch):
    function, table, y, options = CASES[case]
    ours = function(table, y, backend="cuda", strategy="adaptive", effort=1e-3, **options)
    count = len(losses)
    theirs = function(table, y, backend="cpu", strategy="adaptive", effort=1e-3, **options)
    assert (ours.backend, theirs.backend) == ("cuda", "cpu")
    assert ours.recipe == theirs.recipe
    assert np.hstack(losses[:count]) == pytest.approx(np.hstack(losses[count:]), rel=1e-9)


def test_small_batches_stay_on_the_host(emulate):
    emulate()
    assert not gd.plan(*correlated(0, 208, 60), backend="cuda").tuning.used_a_gpu
    assert gd.plan(*correlated(0, 3000, 25, 3), backend="cuda").tuning.used_a_gpu


def test_auto_opens_a_gpu_once_the_work_has_earned_it(emulate, monkeypatch):
    emulate()
    table = correlated(0, 3000, 25, 3)
    assert not gd.plan(*table).tuning.used_a_gpu
    monkeypatch.setattr(costs, "GPU_START_SECONDS", 0.05)
    assert gd.plan(*table).tuning.used_a_gpu


def test_what_does_not_fit_on_the_device_stays_on_the_host(emulate, monkeypatch):
    def refuse(array):
        raise MemoryError

    emulate()
    monkeypatch.setattr(offloading, "_CALL_NANOSECONDS", 0)
    monkeypatch.setattr(CudaBackend, "download", staticmethod(refuse))
    assert gd.plan(X, Y, backend="cuda").tuning == gd.plan(X, Y, backend="cpu").tuning


def test_a_gpu_that_fails_to_open_is_tried_once(emulate, monkeypatch):
    def fail(number):
        tried.append(number)
        raise RuntimeError("libcublas is missing")

    tried = []
    emulate()
    monkeypatch.setattr(offloading, "_CALL_NANOSECONDS", 0)
    monkeypatch.setattr(costs, "GPU_START_SECONDS", 1e-9)
    monkeypatch.setattr("gpu_discrim.backends.cuda.open_device", fail)
    assert not gd.plan(X, Y).tuning.used_a_gpu
    assert tried == [0]


def test_a_search_that_resumes_on_the_host_claims_no_gpu(gpu, tmp_path):
    options = {"checkpoint": tmp_path / "state", "strategy": "beam"}
    assert gd.search(X, Y, backend="cuda", **options).backend == "cuda"
    assert gd.search(X, Y, backend="cpu", **options).backend == "cpu"
