"""python -m benchmarks.coverage: how often `assess`'s 95% interval holds the rule's true error."""

import argparse
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import gpu_discrim as gd

from .settings import NARROW, Setting

# A setting, how often each sample is measured, and whether the classes really differ.
CASES = [
    *((setting, 1, True) for setting in NARROW),
    (Setting("three", 200, 30), 1, True),
    (Setting("pairs", 200, 30), 1, True),
    (Setting("three", 14, 20), 3, True),
    (Setting("three", 14, 30), 1, False),
    (Setting("three", 200, 30), 1, False),
]
# Rows, features, and the degrees of freedom of the noise.
TARGETS = [(40, 14, 1000), (200, 14, 1000), (40, 14, 5), (200, 14, 5), (60, 200, 1000)]


def _simulate(case, seed, n_runs):
    setting, n_replicates, differ = case
    covered, claimed, widths, errors = [], [], [], []
    for run in range(n_runs):
        generator = np.random.default_rng([seed, run])
        X, y = setting.draw(generator)
        y = y if differ else generator.permutation(y)
        X = X if differ else generator.standard_normal(X.shape)
        samples = np.repeat(np.arange(len(y)), n_replicates)
        options = {"max_size": 3 if setting.n_features > 14 else None, "top": 1, "threads": 1}
        options["criterion"] = "bic"
        found = gd.assess(X[samples], y[samples], samples if n_replicates > 1 else None, **options)
        rule, weights = found.result.rule, np.zeros(setting.n_features)
        weights[list(rule.indices)] = rule.coefficients[0]
        truth = setting.error(weights, rule.intercepts[0]) if differ else 0.5
        covered.append(found.interval[0] <= truth <= found.interval[1])
        claimed.append(found.beats_guessing)
        widths.append(found.interval[1] - found.interval[0])
        errors.append(found.balanced_error)
    return [np.mean(own) for own in (covered, widths, errors, claimed)]


def _simulate_target(case, seed, n_runs):
    """Three useful standard normal features, and noise of unit variance."""
    n_rows, n_features, freedom = case
    weights, outcomes = np.append([1, 0.7, 0.4], np.zeros(n_features - 3)), []
    for run in range(n_runs):
        generator = np.random.default_rng([seed, run])
        X = generator.standard_normal((n_rows, n_features))
        y = X @ weights + generator.standard_t(freedom, n_rows) * (1 - 2 / freedom) ** 0.5
        found = gd.assess(
            X, y, criterion="bic", max_size=3 if n_features > 14 else None, top=1, threads=1
        )
        equation, missed = found.result.equation, weights.copy()
        missed[list(equation.indices)] -= equation.coefficients[0]
        square = 1 + missed @ missed + equation.intercepts[0] ** 2
        truths = square**0.5, 1 - square / (1 + weights @ weights)
        intervals = found.interval, found.r_squared_interval
        outcomes.append([a <= own <= b for own, (a, b) in zip(truths, intervals, strict=True)])
    return np.mean(outcomes, axis=0)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print("| Setting | Covered | Mean width | Balanced error | Said to beat guessing |")
    print("| --- | --- | --- | --- | --- |")
    with ProcessPoolExecutor() as pool:
        futures = [pool.submit(_simulate, case, arguments.seed, arguments.runs) for case in CASES]
        for (setting, n_replicates, differ), future in zip(CASES, futures, strict=True):
            name = str(setting) if differ else str(setting).replace(setting.kind, "noise")
            name += ", in grouped triplicate" * (n_replicates > 1)
            print(
                f"| {name} | {' | '.join(f'{value:.1%}' for value in future.result())} |",
                flush=True,
            )
        print("\n| Target | RMSE covered | R² covered |\n| --- | --- | --- |")
        futures = [
            pool.submit(_simulate_target, case, arguments.seed, arguments.runs) for case in TARGETS
        ]
        for (n_rows, n_features, freedom), future in zip(TARGETS, futures, strict=True):
            noise = "normal noise" if freedom > 100 else f"t noise of {freedom} degrees of freedom"
            shares = " | ".join(f"{value:.1%}" for value in future.result())
            print(f"| {n_rows} x {n_features}, {noise} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
