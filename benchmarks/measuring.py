"""Timing, and one line of output for each target."""

import time


def timed(function, repeats=3):
    """The shortest of some runs in seconds, after one that warms the caches; and the result."""
    function()
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def report(work, ours, baseline="", target="", met=None):
    verdict = {True: "met", False: "MISSED", None: ""}[met if met is None else bool(met)]
    print(f"{work:<40} {ours:<26} {baseline:<34} {target:<18} {verdict}".rstrip(), flush=True)


def header():
    report("Work", "gpu_discrim", "Baseline", "Target")
