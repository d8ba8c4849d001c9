import json
from itertools import combinations

import numpy as np
import pytest

from gpu_discrim import InputError
from gpu_discrim.rules import StepFunction, StepModel, decompose_steps, fit_steps

from .test_cli import invoke

REFERENCE = StepModel(StepFunction((0.3, 0.7), (0, 2, 1)), noise=0.2)


@pytest.mark.parametrize("h0", [0.1, 0.2, 5])
def test_the_fit_equals_the_textbook_one(h0):
    x, y = REFERENCE.sample(50)
    points = sorted(zip(x, y, strict=True))
    cuts, segments = [], [[points[0][1]]]
    for at in range(1, 50):
        if abs(points[at][1] - points[at - 1][1]) > 2 * h0:
            cuts.append((points[at][0] + points[at - 1][0]) / 2)
            segments.append([])
        segments[-1].append(points[at][1])
    fitted = fit_steps(x, y, h0)
    assert fitted.cuts == pytest.approx(cuts)
    assert fitted.levels == pytest.approx([np.mean(segment) for segment in segments])
    grid = np.linspace(0, 1, 200_001)
    error = np.mean((fitted.predict(grid) - REFERENCE.truth.predict(grid)) ** 2)
    assert REFERENCE.risk(fitted) == pytest.approx(error + 0.04 / 3, abs=1e-4)


def test_ties_gaps_and_the_limit_on_steps():
    x, y = [1, 1, 2, 3, None, 4], [-3, 3, 0, 2, 7, 8]
    assert fit_steps(x, y, 0.5) == StepFunction((2.5, 3.5), (0, 2, 8))
    fitted = fit_steps(x, y, 0.5, max_steps=2)
    np.testing.assert_array_equal(fitted.predict([3.5, 3.6, None]), [0.5, 8, np.nan])
    assert fit_steps([1, 2], [0, 1], 0.5).cuts == ()


@pytest.mark.parametrize(("n_rows", "expected"), [(20, 0.134), (100, 0.0387), (500, 0.0183)])
def test_the_reference_risks(n_rows, expected):
    assert REFERENCE.expected_risk(n_rows) == pytest.approx(expected, rel=0.01)
    found = decompose_steps(REFERENCE, n_rows, 0.2, repeats=3000)
    assert found.expected == pytest.approx(expected, rel=0.04)


def test_the_reference_decomposition():
    one, three = (decompose_steps(REFERENCE, 100, 0.2, steps) for steps in (1, 3))
    assert three.bayes_level == pytest.approx(0.013333, abs=1e-6)
    assert (one.inadequacy, three.inadequacy) == pytest.approx((0.69, 0))
    assert three.estimation_loss == pytest.approx(0.025, abs=0.002)
    assert one.expected == pytest.approx(one.bayes_level + one.inadequacy + one.estimation_loss)


@pytest.mark.parametrize("max_steps", [2, 3])
def test_the_best_risk_equals_trying_all_cuts(max_steps):
    model = StepModel(StepFunction((0.1, 0.4, 0.5, 0.8), (3, 0, 4, 1, 2)), noise=0)
    values = model.truth.predict((np.arange(20) + 0.5) / 20)
    best = min(
        sum(part.var() * len(part) for part in np.split(values, cuts)) / 20
        for cuts in combinations(range(1, 20), max_steps - 1)
    )
    assert model.best_risk(max_steps) == pytest.approx(best)


@pytest.mark.parametrize(
    ("x", "y", "h0", "message"),
    [
        ([1, 2], [1, 2], -1, "h0 must be"),
        ([1, 2], [1], 1, "x has 2 values and y has 1"),
        ([1, 2], [1, "a"], 1, "not a number"),
        ([1, np.inf], [1, 2], 1, "infinite"),
        ([1, None], [None, 2], 1, "No row has both"),
        ([[1, 2]], [1], 1, "one column"),
    ],
)
def test_bad_input_is_named(x, y, h0, message):
    with pytest.raises(InputError, match=message):
        fit_steps(x, y, h0)


def test_the_command(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("dose,effect\n1,0\n2,1\n3,5\n4,\n")
    command = ("rules", path, "--target", "effect", "--steps", "dose")
    assert "dose <= 2.5" in invoke(*command, "--h0", 1).stdout
    output = invoke(*command, "--h0", 1, "--json")
    assert json.loads(output.stdout) == {"cuts": [2.5], "levels": [0.5, 5]}
    assert "missing value: 1" in output.stderr
    assert invoke(*command).exit_code == 2
    for option, value in (("--grid", 10), ("--exclude", "dose"), ("--permutations", 0)):
        refusal = invoke(*command, "--h0", 1, option, value)
        assert f"{option} has no effect with --steps" in refusal.stderr
    assert invoke(*command, "--h0", 1, "--random-state", 3).exit_code == 0
