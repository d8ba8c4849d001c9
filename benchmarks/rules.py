"""Logical rules on 10,000 rows, 20 inputs and 3 targets."""

import time

from gpu_discrim.rules import GenMLRP, LogicalRules

from .measuring import report, timed

TARGET_SECONDS = 30
INPUTS = (
    {f"real{number}": "continuous" for number in range(12)}
    | {f"grade{number}": 10 for number in range(4)}
    | {f"kind{number}": list("abcdef") for number in range(4)}
)
TARGETS = {
    "mixed": {"amount": "continuous", "rating": 10, "sort": list("abcd")},
    "continuous": dict.fromkeys(("u", "v", "w"), "continuous"),
}


def rules(folder):
    """The tables are generated, so `folder` is not read."""
    for name, targets in TARGETS.items():
        truth = GenMLRP.random(INPUTS, targets, n_regions=6)
        X, y = truth.sample(10_000)
        cpu_seconds = []

        def fit(X=X, y=y, cpu_seconds=cpu_seconds):
            started = time.process_time()
            model = LogicalRules().fit(X, y)
            cpu_seconds.append(time.process_time() - started)
            return model

        seconds, model = timed(fit, repeats=1)
        report(
            f"rules, 10,000 x 20 x 3 {name}",
            f"{seconds:.1f} s ({cpu_seconds[-1]:.1f} CPU s)",
            f"true F {truth.criterion(model.rules_):.3f} of {truth.bayes_level:.3f}",
            f"under {TARGET_SECONDS} s",
            seconds < TARGET_SECONDS,
        )
