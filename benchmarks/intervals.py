"""python -m benchmarks.intervals: how often each 95% interval holds the truth, and how often a
useless addition to a baseline is called useful."""

import argparse
from statistics import NormalDist

import numpy as np

import gpu_discrim as gd

from .settings import Setting

_NORMAL = NormalDist()
_OPTIONS = {"criterion": "bic", "top": 1, "threads": 1}
MEASURES = ("error", "sensitivity", "specificity", "ppv", "npv", "auc", "at_specificity", "brier")
MEASURES += ("calibration_slope",)
# Negative and positive subjects, the distance between the classes, and rows of each subject.
COHORTS = [(20, 20, 2, 1), (50, 50, 2, 1), (270, 30, 2, 1), (50, 50, 3.5, 1), (500, 500, 1, 1)]
COHORTS += [(30, 30, 2, 3)]
# A setting, and the rows of each subject.
STUDIES = [(Setting("three", 14, 20), 1), (Setting("pairs", 14, 50), 1)]
STUDIES += [(Setting("decaying", 14, 150), 1), (Setting("three", 200, 30), 1)]
STUDIES += [(Setting("three", 14, 20), 3)]
# A setting, how many of its first features are the baseline, and how many the panel must add.
BASELINES = [(Setting("three", 14, 20), 3, 1), (Setting("three", 14, 100), 3, 0)]
BASELINES += [(Setting("three", 14, 100), 3, 2), (Setting("three", 200, 30), 3, 2)]
BASELINES += [(Setting("three", 14, 50), 1, 0), (Setting("three", 14, 150), 1, 0)]


def truths(means, sd, prevalence):
    """Of a rule whose log-odds are normal in each class."""
    shares, gap = np.array([1 - prevalence, prevalence]), means[1] - means[0]
    said = np.array([_NORMAL.cdf(mean / sd) if sd else float(mean > 0) for mean in means])
    points, weights = np.polynomial.hermite_e.hermegauss(80)
    chances = (1 + np.tanh((np.c_[means] + sd * points) / 2)) / 2
    distance = gap / sd if sd else 0.0
    return {
        "error": shares @ [said[0], 1 - said[1]],
        "sensitivity": said[1],
        "specificity": 1 - said[0],
        "ppv": shares[1] * said[1] / (shares @ said or 1),
        "npv": shares[0] * (1 - said[0]) / (1 - shares @ said or 1),
        "auc": _NORMAL.cdf(distance / 2**0.5),
        "at_specificity": _NORMAL.cdf(distance - _NORMAL.inv_cdf(0.9)) * bool(sd),
        "brier": shares @ (chances - np.c_[[0, 1]]) ** 2 @ weights / weights.sum(),
        "calibration_slope": distance / sd if sd else None,
    }


def rule_truths(rule, setting):
    weights = np.zeros(setting.n_features)
    weights[list(rule.indices)] = rule.coefficients[0]
    means = rule.intercepts[0] + np.array([-0.5, 0.5]) * (weights @ setting.difference)
    return truths(means, setting.variance(weights) ** 0.5, 0.5)


def _held(interval, truth):
    """NaN where no interval is given, or there is no truth."""
    return np.nan if interval is None or truth is None else interval[0] <= truth <= interval[1]


def _covered(found, true):
    named = {"error": found.interval, "at_specificity": found.at_specificity.interval}
    return [
        _held(named.get(name) or getattr(found, f"{name}_interval"), true[name])
        for name in MEASURES
    ]


def validation_coverage(cohort, seed, n_runs):
    """A subject's rows correlate by 0.8 within a class."""
    n_negative, n_positive, distance, n_copies = cohort
    generator, y = np.random.default_rng(seed), np.arange(200) % 2
    rule = gd.search(np.c_[generator.standard_normal(200) + distance * y], y, **_OPTIONS).rule
    slope, prevalence = rule.coefficients[0, 0], n_positive / (n_negative + n_positive)
    true = truths(rule.intercepts[0] + slope * np.array([0, distance]), slope, prevalence)
    subjects = np.repeat(np.arange(n_negative + n_positive), n_copies)
    y, outcomes = (subjects >= n_negative) * 1, []
    for _ in range(n_runs):
        shared, own = generator.standard_normal((2, len(y)))
        x = 0.8**0.5 * shared[subjects] + 0.2**0.5 * own + distance * y
        outcomes.append(_covered(gd.validate(rule, np.c_[x], y, subjects), true))
    return np.nanmean(outcomes, axis=0)


def assessment_coverage(study, seed, n_runs):
    (setting, n_copies), generator, outcomes = study, np.random.default_rng(seed), []
    for _ in range(n_runs):
        X, y = setting.draw(generator)
        rows, size = np.repeat(np.arange(len(y)), n_copies), 3 if setting.n_features > 14 else None
        found = gd.assess(X[rows], y[rows], rows, max_size=size, **_OPTIONS)
        outcomes.append(_covered(found, rule_truths(found.model, setting)))
    return np.nanmean(outcomes, axis=0)


def baseline_rates(case, seed, n_runs):
    """How often the panel is said to add value, and the coverage of the three gains."""
    (setting, n_given, n_added), generator, outcomes = case, np.random.default_rng(seed), []
    sizes = {"min_size": n_given + n_added, "max_size": n_given + max(n_added, 2)}
    for _ in range(n_runs):
        X, y = setting.draw(generator)
        found = gd.assess(X, y, baseline=range(n_given), **sizes, **_OPTIONS)
        small = gd.search(X[:, :n_given], y, min_size=n_given, **_OPTIONS).rule
        after, before = rule_truths(found.model, setting), rule_truths(small, setting)
        covered = [
            _held(np.add(gain.interval, [-1e-9, 1e-9]), sign * (after[name] - before[name]))
            for (name, gain), sign in zip(
                found.baseline.gain._asdict().items(), (-1, -1, 1), strict=True
            )
        ]
        outcomes.append([found.baseline.adds_value, *covered])
    return np.mean(outcomes, axis=0)


def target_coverage(n_rows, seed, n_runs):
    """Of a fixed equation's RMSE, R², bias and slope."""
    generator, outcomes = np.random.default_rng(seed), []
    x, noise = generator.standard_normal((2, 30))
    equation = gd.regress(np.c_[x], x + noise, **_OPTIONS).equation
    slope, bias = equation.coefficients[0, 0], equation.intercepts[0]
    square = 1 + (1 - slope) ** 2 + bias**2
    for x, noise in generator.standard_normal((n_runs, 2, n_rows)):
        found = gd.validate(equation, np.c_[x], x + noise, False)
        pairs = [(found.interval, square**0.5), (found.r_squared_interval, 1 - square / 2)]
        pairs += [(found.bias_interval, bias), (found.calibration_slope_interval, 1 / slope)]
        outcomes.append([_held(*pair) for pair in pairs])
    return np.mean(outcomes, axis=0)


def _cohort_name(cohort):
    return f"{cohort[0]} + {cohort[1]}, D = {cohort[2]}" + ", in triplicate" * (cohort[3] > 1)


TABLES = {
    "validate": (MEASURES, COHORTS, _cohort_name, validation_coverage, 1000),
    "equation": (("rmse", "r_squared", "bias", "slope"), [30, 300], str, target_coverage, 1000),
    "assess": (
        MEASURES,
        STUDIES,
        lambda study: f"{study[0]}" + ", in triplicate" * (study[1] > 1),
        assessment_coverage,
        200,
    ),
    "baseline": (
        ("adds_value", "error", "brier", "auc"),
        BASELINES,
        lambda case: f"{case[0]}, {case[1]} given, at least {case[2]} added",
        baseline_rates,
        200,
    ),
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.intervals")
    parser.add_argument("--tables", nargs="*", choices=TABLES, default=TABLES)
    parser.add_argument("--runs", type=int)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for table in arguments.tables:
        headers, cases, name, simulate, n_runs = TABLES[table]
        print(f"\n| {table} | {' | '.join(headers)} |\n|{' --- |' * (len(headers) + 1)}")
        for case in cases:
            shares = simulate(case, arguments.seed, arguments.runs or n_runs)
            cells = " | ".join(f"{100 * share:.1f}" for share in shares)
            print(f"| {name(case)} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
