import os
import shutil
import sys

import numpy as np
import pytest

import gpu_discrim as gd
from gpu_discrim.scheduling.hardware import choose_hardware

BACKENDS = ["numpy", "cpu", "emulated", pytest.param("cuda", marks=pytest.mark.gpu)]


def require(available, what):
    """CI must run what a laptop may skip."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            choose_hardware("cuda")
        except gd.BackendError:
            pytest.skip("needs a CUDA device")


@pytest.fixture
def emulate(monkeypatch):
    """Call it to put emulated GPUs behind the real cuda backend."""
    require(shutil.which("c++") and sys.platform == "linux", "Linux and a C++ compiler")
    from .emulation.fake_cupy import FakeMachine

    def install(**options):
        machine = FakeMachine(**options)
        for name, module in machine.modules.items():
            monkeypatch.setitem(sys.modules, name, module)
        return machine

    return install


@pytest.fixture(params=BACKENDS)
def backend(request):
    if request.param == "emulated":
        request.getfixturevalue("emulate")()
        return "cuda"
    return request.param


@pytest.fixture(scope="session")
def example(request):
    return request.config.rootpath / "examples" / "breast_cancer.csv"


@pytest.fixture(scope="session")
def cancer(example):
    cells = np.loadtxt(example, delimiter=",", skiprows=1, dtype=str)
    return cells[:, :-1].astype(float), cells[:, -1]
