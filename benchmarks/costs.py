"""The cost model beside the clock, on one thread."""

import gpu_discrim as gd
from gpu_discrim.scheduling import costs

from .measuring import report, timed
from .tables import noise, synthetic


def _compare(work, counted, seconds):
    ratio = seconds / counted
    ours, baseline = f"{seconds:.3f} s, {ratio:.2f}x", f"counted {counted:.3f} s"
    report(work, ours, baseline, "<= 2x counted", ratio <= 2)


def cost_model(folder):
    many_classes = synthetic(28, 300)[0], [row % 5 for row in range(300)]
    for work, table, options in (
        ("walk, bic", synthetic(30), {}),
        ("walk, split", synthetic(29), {"criterion": "split"}),
        ("walk, 5 classes", many_classes, {}),
        ("walk, loo", synthetic(21), {"criterion": "loo"}),
        ("walk to a depth", synthetic(70), {"max_size": 7}),
        ("tiles, pairs", noise(100, 10_000), {"max_size": 2}),
        ("tiles, triples", noise(100, 2000), {"max_size": 3}),
        ("solves", synthetic(18), {"strategy": "batched"}),
        ("walk on NumPy", synthetic(25), {"backend": "numpy"}),
    ):
        fixed = {"criterion": "bic", "strategy": "exhaustive", "backend": "cpu", "threads": 1}
        plan = gd.plan(*table, **{"criterion": "bic"} | fixed | options)
        seconds, _ = timed(lambda plan=plan: gd.run(plan), 1)
        _compare(work, plan.seconds(plan.problem.space.sizes), seconds)

    options = {"criterion": "split", "strategy": "beam", "effort": 0.2, "threads": 1}
    seconds, _ = timed(lambda: gd.search(*synthetic(300, 2000), **options), 1)
    _compare("beam, to its budget", 0.2 * costs.BEAM_BUDGET_SECONDS, seconds)
