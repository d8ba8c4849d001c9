"""python -m benchmarks.pilot: plans from simulated pilots, against what larger studies achieve."""

import argparse

import numpy as np

import gpu_discrim as gd

from .settings import Setting

# The pilot, the planned search's largest subset, and whether the classes really differ.
CASES = [
    (Setting("three", 30, 8), 3, True),
    (Setting("three", 14, 30), None, True),
    (Setting("pairs", 14, 30), None, True),
    (Setting("decaying", 14, 30), None, True),
    (Setting("three", 200, 30), 3, True),
    (Setting("pairs", 200, 30), 4, True),
    (Setting("decaying", 1000, 30), 3, True),
    (Setting("three", 200, 30), 3, False),
]
FACTORS, RELIABILITY = (1, 2, 8), 0.78


def true_errors(setting, max_size, n_rows, generator, n_studies):
    """Of the rules that real studies of this size find."""
    errors = []
    for _ in range(n_studies):
        X, y = Setting(setting.kind, setting.n_features, n_rows // 2).draw(generator)
        rule = gd.search(X, y, criterion="bic", max_size=max_size, top=1, effort=0.01).rule
        weights = np.zeros(setting.n_features)
        weights[list(rule.indices)] = rule.coefficients[0]
        errors.append(setting.error(weights, rule.intercepts[0]))
    return np.array(errors)


def simulate(case, seed, n_pilots, factors=FACTORS, studies=20, n_real=60):
    """By size: the true error, the mean forecast, and the real studies inside the 90% range.

    Then the share of pilots that promise the target at the largest size or before.
    """
    setting, max_size, differ = case
    generator = np.random.default_rng(seed)
    sizes, plans = [2 * setting.rows_in_a_class * factor for factor in factors], []
    for pilot in range(n_pilots):
        X, y = setting.draw(generator)
        X = X if differ else generator.standard_normal(X.shape)
        options = {"max_size": max_size, "random_state": pilot, "threads": 1, "effort": 0.3}
        plans.append(
            gd.theory.sample_size_from_pilot(
                X, y, RELIABILITY, sizes=sizes, studies=studies, **options
            )
        )
    rows = {}
    for size in sizes:
        real = true_errors(setting, max_size, size, generator, n_real) if differ else np.r_[0.5]
        forecasts = [plan.forecasts[size] for plan in plans]
        inside = [(low <= real) & (real <= high + 1e-9) for _, (low, high), _ in forecasts]
        errors = [own.error for own in forecasts]
        rows[size] = real.mean(), np.mean(errors), np.std(errors), np.mean(inside)
    return rows, np.mean([plan.rows is not None for plan in plans])


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pilot")
    parser.add_argument("--pilots", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, nargs="*", default=range(len(CASES)))
    arguments = parser.parse_args()
    print("| Pilot | Same size | Twice | Eight times | In the range | Promised 22% |")
    print("| --- | --- | --- | --- | --- | --- |")
    for case in (CASES[at] for at in arguments.cases):
        rows, promised = simulate(case, arguments.seed, arguments.pilots)
        name = str(case[0]) if case[2] else str(case[0]).replace(case[0].kind, "noise")
        cells = [f"{100 * a:.0f}; {100 * b:.0f} ± {100 * c:.0f}" for a, b, c, _ in rows.values()]
        inside = np.mean([row[3] for row in rows.values()])
        print(f"| {name} | {' | '.join(cells)} | {inside:.0%} | {promised:.0%} |", flush=True)


if __name__ == "__main__":
    main()
