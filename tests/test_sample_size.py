import json
from dataclasses import asdict

import numpy as np
import pytest
from scipy import special, stats

from gpu_discrim import InputError
from gpu_discrim.theory import class_errors, sample_size

from .test_cli import invoke

# Features, distance, reliability; the published plan and its error; the least plan.
TABLE = [
    (1, 0.1, 0.9, (886, 1302), "0.100017", (888, 1299)),
    (1, 0.1, 0.99, (2334, 4140), "0.009900", (2273, 4229)),
    (1, 0.1, 0.999, (4050, 7860), "0.000798", (3846, 7605)),
    (1, 0.1, 0.9999, (5868, 11734), "0.0000641", (5537, 11058)),
    (1, 0.01, 0.9999, (586800, 1173400), "0.0000641", (553682, 1105826)),
    (10, 0.1, 0.9, (1917, 2300), "0.099955", (1917, 2299)),
]


def signals(distance, m, n):
    return distance * np.sqrt(m / 2), distance / 2 / np.sqrt(1 / n + 1 / (2 * m))


def assert_rate(mistakes, expected):
    """To within three standard errors."""
    assert mistakes.mean() == pytest.approx(expected, abs=3 * np.sqrt(expected / len(mistakes)))


@pytest.mark.parametrize(("features", "distance", "reliability", "given", "error", "least"), TABLE)
def test_the_reference_table(features, distance, reliability, given, error, least):
    options = {"features": features, "known_covariance": True}
    assert f"{class_errors(distance, *given, **options)[0]:.{len(error) - 2}f}" == error
    plan = sample_size(distance, reliability, **options)
    assert plan.total == 2 * plan.training + plan.control == 2 * least[0] + least[1]
    assert plan.measurements == features * plan.total
    assert max(plan.class_errors) <= 1 - reliability
    assert max(class_errors(distance, *least, **options)) <= 1 - reliability


def test_reference_errors():
    assert class_errors(1, 20, 5, 10, known_covariance=True)[0] == pytest.approx(0.229272, abs=5e-7)
    assert class_errors(1, 20, 5, 10)[0] == pytest.approx(0.259, abs=5e-4)
    assert class_errors(1, 20, 10, variance_ratio=2) == pytest.approx((0.124, 0.101), abs=5e-4)


@pytest.mark.parametrize(("ratio", "total"), [(1, 43), (2, 55), (4, 44), ([4, 2], 55)])
def test_equal_variances_are_not_the_worst_case(ratio, total):
    assert sample_size(1, 0.9, variance_ratio=ratio).total == total


@pytest.mark.parametrize("case", [(0.1, 1, 1, 2), (1, 100, 100, 3), (3, 20, 20, 500), (6, 5, 5, 2)])
def test_known_covariance_matches_the_poisson_series(case):
    distance, m, n, p = case
    A, B = signals(distance, m, n)
    i, j = np.ogrid[:200, :200]
    weights = stats.poisson.pmf(i, (A - B) ** 2 / 4) * stats.poisson.pmf(j, (A + B) ** 2 / 4)
    series = (weights * special.betainc(p / 2 + j, p / 2 + i, 0.5)).sum()
    assert class_errors(*case, known_covariance=True)[0] == pytest.approx(series, rel=1e-9, abs=0)


@pytest.mark.parametrize("case", [(1, 20, 5, 10), (4, 6, 2, 10), (2, 30, 3, 40)])
def test_estimated_covariance_matches_the_five_dimensional_integral(case):
    distance, m, n, p = case
    A, B = signals(distance, m, n)
    points = stats.qmc.Sobol(5, rng=0).random_base2(15).T
    Z, W = special.ndtri(points[:2])
    Q, R, K = stats.chi2.ppf(points[2:], [[p - 1], [p - 2], [2 * m - p]])
    c = (A + Z) / np.sqrt((A + Z) ** 2 + Q)
    g = (c * np.sqrt(K) + W * np.sqrt(1 - c**2)) / np.sqrt(K + W**2 + R)
    assert class_errors(*case)[0] == pytest.approx(special.ndtr(-B * g).mean(), rel=1e-3)


@pytest.mark.parametrize(("features", "control"), [(1, None), (2, None), (5, None), (5, 1)])
def test_a_fitted_fisher_rule_errs_as_planned(features, control):
    distance, runs = 2.2, 40_000
    plan = sample_size(distance, 0.8, features, control=control)
    generator, shift = np.random.default_rng(0), distance * np.eye(features)[0]
    rows = generator.normal(size=(2, runs, plan.training, features))
    rows[1] += shift
    means = rows.mean(axis=2)
    centred = rows - means[:, :, None]
    directions = np.linalg.solve((centred.mT @ centred).sum(0), (means[1] - means[0])[..., None])
    group = generator.normal(size=(runs, plan.control, features)).mean(axis=1)
    assert_rate(np.vecdot(directions[..., 0], group - means.mean(0)) > 0, plan.class_errors[0])


@pytest.mark.parametrize("case", [(1, 2, 20, 10), (2, 1, 3, 1), (0, 0.2, 8, 2)])
def test_a_fitted_likelihood_ratio_errs_as_computed(case):
    distance, ratio, m, n = case
    generator, runs = np.random.default_rng(0), 100_000
    classes = [(0, 1), (distance, np.sqrt(ratio))]
    samples = [generator.normal(*each, size=(m, runs)) for each in classes]
    for own, expected in enumerate(class_errors(distance, m, n, variance_ratio=ratio)):
        group = generator.normal(*classes[own], size=(n, runs))
        fits = [stats.norm.logpdf(group, x.mean(0), x.std(0)).sum(0) for x in samples]
        assert_rate(fits[1 - own] > fits[own], expected)


@pytest.mark.parametrize(
    ("distance", "reliability", "options"),
    [
        (0.7, 0.9, {}),
        (0.5, 0.51, {"features": 4}),
        (1.5, 0.99, {"features": 6}),
        (5, 0.9, {"features": 30}),
        (2, 0.7, {"features": 200, "known_covariance": True}),
        (0.5, 0.75, {"variance_ratio": 4}),
        (3, 0.99, {"variance_ratio": 0.5}),
    ],
)
def test_no_cheaper_plan_meets_the_target(distance, reliability, options):
    plan = sample_size(distance, reliability, **options)
    assert max(plan.class_errors) <= 1 - reliability
    least = 1 if plan.known_covariance else (plan.features + 3) // 2
    for training in range(least, plan.total // 2):
        errors = class_errors(distance, training, plan.total - 1 - 2 * training, **options)
        assert max(errors) > 1 - reliability


def test_one_row_at_a_time():
    plan = sample_size(3, 0.9, 10, control=1)
    assert plan.control == 1
    assert class_errors(3, plan.training, 1, 10)[0] <= 0.1
    assert class_errors(3, plan.training - 1, 1, 10)[0] > 0.1


@pytest.mark.parametrize(("distance", "control"), [(2, 1), (1, 4), (0, 1)])
def test_an_unreachable_target_gives_the_bayes_limit(distance, control):
    plan = sample_size(distance, 0.9, 10, control=control)
    assert (plan.reachable, plan.training, plan.total) == (False, None, None)
    assert plan.best_reliability == pytest.approx(special.ndtr(distance * control**0.5 / 2))


def test_a_target_that_only_a_small_sample_meets():
    errors = {m: max(class_errors(2, m, variance_ratio=20)) for m in (3, 4, 5, 10**9)}
    assert errors[4] < 0.27 < min(errors[3], errors[10**9])
    plan = sample_size(2, 0.73, variance_ratio=20, control=1)
    assert plan.training == 4
    assert plan.best_reliability == pytest.approx(1 - min(errors.values()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distance": -1}, "distance must be a number from 0 to 100, not -1"),
        ({"distance": float("nan")}, "not nan"),
        ({"reliability": 95}, "reliability must be a number from 0.51 to 0.999999999, not 95"),
        ({"reliability": 0.99999, "variance_ratio": 2}, "to 0.9999,"),
        ({"features": 0}, "features must be a whole number"),
        ({"control": 0}, "control must be a whole number"),
        ({"variance_ratio": 0}, "variance_ratio must be a number"),
        ({"variance_ratio": "2"}, "variance_ratio must be a number"),
        ({"variance_ratio": range(1, 10**12)}, "at most 10"),
        ({"variance_ratio": 2, "features": 3}, "for one feature"),
        ({"variance_ratio": 2, "known_covariance": True}, "known_covariance cannot hold"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        sample_size(**{"distance": 1, "reliability": 0.9} | options)


def test_too_few_rows_for_a_covariance():
    with pytest.raises(InputError, match="training must be a whole number from 6 "):
        class_errors(1, 5, features=10)


def command(line):
    return invoke("sample-size", *line.split())


def test_the_command_prints_the_plan():
    output = command("--distance 0.1 --reliability 0.9 --features 10 --known-covariance")
    assert output.exit_code == 0
    words = " ".join(output.stdout.split())
    assert "Rows in all 6,133 Measurements in all 61,330" in words
    assert "must all come from one class" in words


def test_the_first_line_says_what_the_plan_is_for():
    text = command("--distance 2 --reliability 0.9 --features 10").stdout
    for part in ("batches of 8 rows", "not single rows", "taken as known", "an average"):
        assert part in text.splitlines()[0]
    assert "One row at a time, this rule's error is 28.5%" in text
    assert sample_size(2, 0.9, 10).single_row_errors == class_errors(2, 10, 1, 10)
    text = command("--distance 3 --reliability 0.9 --control 1").stdout
    assert text.startswith("This plan classifies single rows;")
    assert "batch" not in text


def test_the_commands_json_has_the_plans_fields():
    output = command("--distance 9 --reliability 0.9 --variance-ratio 1 --variance-ratio 2 --json")
    plan = sample_size(9, 0.9, variance_ratio=[1, 2])
    assert json.loads(output.stdout) == json.loads(json.dumps(asdict(plan)))


@pytest.mark.parametrize(("distance", "best"), [(2, "0.8413"), (2.563, "0.89999")])
def test_the_command_says_when_a_target_is_unreachable(distance, best):
    output = command(f"--distance {distance} --reliability 0.9 --control 1")
    assert output.exit_code == 0
    assert f"unreachable. The best possible is {best}," in output.stdout


def test_the_command_refuses_bad_input():
    output = command("--distance 1 --reliability 1")
    assert (output.exit_code, output.stdout) == (2, "")
    assert output.stderr.startswith("Error: --reliability must be")
