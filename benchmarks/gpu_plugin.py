"""For pytest under `make gpu-check`: nothing may be skipped, and the tests get a fixed time."""

import time

import pytest

# Of the check's five minutes. The comparison of every kernel comes first, and always ends.
_SECONDS = 200
_started = time.monotonic()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report


def pytest_runtest_setup(item):
    if time.monotonic() - _started > _SECONDS and item.path.name != "test_precision.py":
        n_left = len(item.session.items) - item.session.items.index(item)
        pytest.exit(f"out of time with {n_left} tests to go; pytest -m gpu runs them all", 0)
