import json
import math
import pickle
from dataclasses import fields
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import gpu_discrim as gd
from gpu_discrim import InputError
from gpu_discrim.rules import (
    Categories,
    GenMLRP,
    Interval,
    LogicalRules,
    Region,
    RulesResult,
    best_criterion,
    decompose_rules,
)
from gpu_discrim.rules.box_search import Ascent, Sweep
from gpu_discrim.rules.grid import Axis

from .test_cli import invoke

INPUTS, TARGETS = {"x": 10, "kind": list("abcd")}, {"y": 10, "sort": list("pqrs")}
LOW = {"y": Interval(high=3.5), "sort": Categories(("p", "q"))}
HIGH = {"y": Interval(low=5.5), "sort": Categories(("r", "s"))}
HALVES = [Region({"x": Interval(high=4.5)}, LOW, 0.9), Region({"x": Interval(low=4.5)}, HIGH, 0.9)]
REFERENCE = GenMLRP(INPUTS, TARGETS, HALVES)


def parts(values, is_ordered):
    """Every interval or subset."""
    values = list(values)
    if is_ordered:
        return [values[a:b] for a, b in combinations(range(len(values) + 1), 2)]
    return [list(c) for n in range(len(values)) for c in combinations(values, n + 1)]


def surplus(cells, axes, box):
    covered = np.all([np.isin(c, own) for c, own in zip(cells.T, box, strict=True)], axis=0)
    volume = math.prod(axis.shares[own].sum() for axis, own in zip(axes, box, strict=True))
    return covered.sum() - len(cells) * volume


def best_surplus(cells, axes):
    boxes = product(*(parts(range(len(axis.shares)), axis.is_ordered) for axis in axes))
    return max(surplus(cells, axes, box) for box in boxes)


def random_cells(kinds, seed):
    generator = np.random.default_rng(seed)
    axes = [
        Axis("y", generator.dirichlet([5] * int(n)), levels=("?",) if kind == "n" else ())
        for kind, n in kinds.split()
    ]
    return axes, np.column_stack([generator.integers(len(a.shares), size=30) for a in axes])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kinds", ["o7", "n5", "o5 n3", "n4 o3 o4", "n2 o3 n3 o2"])
def test_the_sweep_equals_trying_every_box(kinds, seed):
    axes, cells = random_cells(kinds, seed)
    groups, sets = np.arange(30) % 3, np.array([[1, 1, 1], [1, 0, 0], [0, 1, 1]], dtype=bool)
    expected = [best_surplus(cells[own[groups]], axes) for own in sets]
    assert Sweep(axes).surpluses(cells, groups, sets) == pytest.approx(expected)
    box = [np.flatnonzero(extent) for extent in Sweep(axes).extents(cells)]
    assert surplus(cells, axes, box) == pytest.approx(expected[0])


@pytest.mark.parametrize("seed", range(3))
def test_no_change_of_one_target_improves_the_box_of_ascent(seed):
    axes, cells = random_cells("o5 n4 o4 n3", seed)
    box = [np.flatnonzero(extent) for extent in Ascent(axes).extents(cells)]
    (reached,) = Ascent(axes).surpluses(cells, np.zeros(30, int), np.ones((1, 1), bool))
    neighbours = [
        surplus(cells, axes, [*box[:at], part, *box[at + 1 :]])
        for at, axis in enumerate(axes)
        for part in parts(range(len(axis.shares)), axis.is_ordered)
    ]
    assert reached == pytest.approx(surplus(cells, axes, box)) == max(neighbours)


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_equals_the_textbook_one(seed):
    truth = GenMLRP.random(
        {"x": 8, "kind": list("abcd")}, {"y": 4, "sort": list("pqr")}, 4, 0.8, seed
    )
    X, y = truth.sample(90, seed)
    boxes = list(product(parts(range(4), True), parts("pqr", False)))
    scores = np.array([(y.y.isin(a) & y.sort.isin(b)) - len(a) * len(b) / 12 for a, b in boxes])
    tests = [(X.x <= cut).to_numpy() for cut in range(7)]
    tests += [X.kind.isin(part).to_numpy() for part in parts("abcd", False)]
    leaves = [np.ones(90, bool)]
    for n_rules in (2, 3, 4):
        trees = [
            [*leaves[:at], leaf & test, leaf & ~test, *leaves[at + 1 :]]
            for at, leaf in enumerate(leaves)
            for test in tests
            if min((leaf & test).sum(), (leaf & ~test).sum()) >= 3
        ]
        best = max(sum((scores @ leaf).max() for leaf in tree) for tree in trees) / 90
        model = LogicalRules(n_rules, permutations=0, domains=truth.domains).fit(X, y)
        assert model.result_.training_criterion == pytest.approx(best) == model.score(X, y)
        # Splits can tie, so the next step starts from the model's own leaves.
        leaves = [model.apply(X) == at for at in range(len(model.rules_))]


def test_the_reference_distribution_has_its_exact_values():
    assert REFERENCE.bayes_level == pytest.approx(0.7) == best_criterion(REFERENCE, 2)
    one_rule = decompose_rules(REFERENCE, 50, n_rules=1, repeats=5)
    assert one_rule.inadequacy == pytest.approx(0.4375)
    assert one_rule.expected == pytest.approx(0.7 - 0.4375 - one_rule.estimation_loss)


@pytest.mark.parametrize(("n_rows", "expected"), [(20, 0.62), (50, 0.69), (200, 0.70)])
def test_two_rules_reach_the_reference_criterion(n_rows, expected):
    found = decompose_rules(REFERENCE, n_rows, n_rules=2, permutations=0, repeats=150)
    assert found.expected == pytest.approx(expected, abs=0.02)


def test_four_rules_overfit_twenty_rows():
    model = LogicalRules(4, permutations=0, domains=REFERENCE.domains)
    results = [model.fit(*REFERENCE.sample(20, seed)).result_ for seed in range(200)]
    assert np.mean([r.training_criterion for r in results]) == pytest.approx(0.80, abs=0.02)
    assert np.mean([REFERENCE.criterion(r.rules) for r in results]) == pytest.approx(0.44, abs=0.03)


@pytest.mark.parametrize(("permutations", "expected"), [(0, 0.84), (10, 0.55)])
def test_the_correction_removes_the_advantage_of_nominal_inputs(permutations, expected):
    chance = Region({}, LOW, 0.2)
    noise = GenMLRP({"ordered": 6, "nominal": list("abcdef")}, TARGETS, [chance])
    model = LogicalRules(2, permutations=permutations)
    firsts = [model.fit(*noise.sample(60, seed)).rules_[0].inputs for seed in range(300)]
    assert np.mean(["nominal" in box for box in firsts if box]) == pytest.approx(expected, abs=0.07)


def test_held_out_rows_choose_the_true_rules():
    X, y = REFERENCE.sample(300)
    model = LogicalRules(max_rules=4).fit(X, y)
    assert [(rule.inputs, rule.targets) for rule in model.rules_] == [r[:2] for r in HALVES]
    assert str(model.rules_[0]) == "if x <= 4.5 then y <= 3.5 and sort in {p, q}"
    assert model.result_.held_out_criterion == pytest.approx(0.7, abs=0.04)
    assert model.result_.held_out_gain == pytest.approx(0.4375, abs=0.07)
    assert pickle.loads(pickle.dumps(model)).rules_ == clone(model).fit(X, y).rules_
    assert model.result_.notices == ()
    assert "More may help" in LogicalRules(max_rules=2).fit(X, y).result_.notices[0]


def test_noise_gains_in_training_but_not_held_out():
    X, y = np.random.default_rng(0).random((2, 150, 2))
    forced, chosen = (LogicalRules(n).fit(X, y).result_ for n in (4, None))
    assert (forced.training_gain > 0.08, forced.held_out_gain) == (True, None)
    assert chosen.held_out_by_size == pytest.approx([0] * 8, abs=0.1)


def test_noise_rarely_gets_more_than_one_rule():
    samples = np.random.default_rng(0).random((30, 60, 4))
    results = [LogicalRules(max_rules=4).fit(s[:, :3], s[:, 3]).result_ for s in samples]
    assert sum(len(result.rules) > 1 for result in results) <= 3
    assert np.mean([result.held_out_gain for result in results]) < 0.02


def test_copied_rows_of_noise_gain_nothing():
    rows = np.tile(np.random.default_rng(0).random((30, 4)), (4, 1))
    result = LogicalRules().fit(rows[:, :3], rows[:, 3]).result_
    assert (len(result.rules), result.held_out_gain) == (1, 0)
    assert "repeat another exactly: 90" in result.notices[0]


def test_the_command_claims_nothing_for_a_skewed_target_and_noise(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(200, 3)), columns=list("abt"))
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    command = ("rules", path, "--target", "t")
    document = json.loads(invoke(*command, "--json").stdout)
    assert (document["held_out_criterion"] > 0.4, document["held_out_gain"]) == (True, 0)
    text = invoke(*command).stdout
    assert "On held-out rows: 0.000" in text
    assert "not shown to help" in text
    assert "even if the inputs are noise" in invoke(*command, "--n-rules", 2).stdout
    refusal = invoke(*command, "--n-rules", 2, "--cv", 5)
    assert "--cv has no effect with --n-rules" in refusal.stderr


def test_the_exact_criterion_equals_the_frequency_in_a_large_sample():
    truth = GenMLRP.random(INPUTS | {"u": "continuous"}, TARGETS | {"v": "continuous"}, 5)
    model = LogicalRules(4, domains=truth.domains).fit(*truth.sample(80))
    exact = truth.criterion(model.rules_)
    assert 0.2 < exact < truth.bayes_level
    assert model.score(*truth.sample(100_000, 1)) == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_the_best_two_rules_equal_trying_all(seed):
    truth = GenMLRP.random(
        {"x": 4, "kind": list("abc")}, {"y": 4, "sort": list("pq")}, 4, 0.9, seed
    )
    boxes = [
        {"y": Interval(a[0] - 1, a[-1]), "sort": Categories(tuple(b))}
        for a, b in product(parts(range(4), True), parts("pq", False))
    ]
    splits = [[{"x": Interval(high=cut)}, {"x": Interval(low=cut)}] for cut in range(3)]
    splits += [
        [{"kind": Categories((k,))}, {"kind": Categories(tuple({*"abc"} - {k}))}] for k in "abc"
    ]
    best = max(
        sum(max(truth.criterion([Region(side, box, 1)]) for box in boxes) for side in split)
        for split in splits
    )
    assert best_criterion(truth, 2) == pytest.approx(best)


def test_many_targets_and_many_categories():
    levels = list("abcdefghijkl")
    names = [f"y{number}" for number in range(6)]
    regions = [
        Region(
            {"kind": Categories(tuple(levels[::2]))}, dict.fromkeys(names, Interval(high=4.5)), 1
        ),
        Region(
            {"kind": Categories(tuple(levels[1::2]))}, dict.fromkeys(names, Interval(low=4.5)), 1
        ),
    ]
    truth = GenMLRP({"x": 10, "kind": levels}, dict.fromkeys(names, 10), regions)
    model = LogicalRules(2).fit(*truth.sample(400))
    assert not model.result_.exact_boxes
    assert truth.criterion(model.rules_) == pytest.approx(1 - 0.5**6)


def test_gaps_identifiers_and_codes():
    X = pd.DataFrame({"id": range(40), "code": [1, 2, 3, 2] * 10, "blank": np.nan})
    y = pd.Series(["odd", "even"] * 20, name="parity")
    X.loc[1, "code"], y[0] = np.nan, None
    model = LogicalRules(2, nominal=["code"]).fit(X, y)
    assert set(str(model.result_).splitlines()) == {
        "if code in {1, 3} then parity = odd",
        "if code = 2 then parity = even",
    }
    assert model.result_.n_rows == 39
    assert len(model.result_.notices) == 4
    assert model.predict(pd.DataFrame({"code": [3, None]})).parity.tolist() == ["odd", "even"]
    assert model.score(X, y) == 0.5
    with pytest.raises(InputError, match="training did not see"):
        model.predict(pd.DataFrame({"code": [4]}))


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"n_rules": 0}, [1, 2] * 5, "n_rules must be a whole number from 1"),
        ({"n_rules": 2, "max_rules": 4}, [1, 2] * 5, "max_rules has no effect with n_rules"),
        ({"grid": 5}, ["a", "b"] * 5, "grid has no effect"),
        ({"nominal": ["z"]}, [1, 2] * 5, "no column 'z'"),
        ({"exclude": [0, 1]}, [1, 2] * 5, "Every input is excluded"),
        ({"min_leaf": 11}, [1, 2] * 5, "needs 11 rows"),
        ({"domains": {"y0": (0, 1)}}, [1, 2] * 5, "holds its values from 1 to 2"),
        ({"domains": {"y0": ["a"]}}, ["a", "b"] * 5, "lacks 'b'"),
        ({}, [1, 2], "X has 10 rows and y has 2"),
        ({}, [1.5] * 10, "only one value"),
        ({}, [None] * 10, "No row has a value"),
        ({}, [1, np.inf] * 5, "infinite value"),
        ({}, None, "y must be a column"),
        ({}, np.ones((10, 51)), "51 targets"),
    ],
)
def test_bad_input_is_named(options, y, message):
    with pytest.raises(InputError, match=message):
        LogicalRules(**options).fit(np.random.default_rng(0).random((10, 2)), y)


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        (HALVES[:1], "leave some inputs out"),
        ([*HALVES, HALVES[0]], "1 and 3 overlap"),
        ([Region({}, LOW, 0.1)], "from its target box's volume"),
        ([Region({}, {}, 1)], "has volume 1"),
        ([Region({}, {"sort": Interval()}, 1)], "needs Categories"),
    ],
)
def test_a_bad_distribution_is_named(regions, message):
    with pytest.raises(InputError, match=message):
        GenMLRP(INPUTS, TARGETS, regions)


def test_the_command(tmp_path):
    path = tmp_path / "table.csv"
    pd.concat(REFERENCE.sample(300), axis=1).rename(columns={"x": "[red]x"}).to_csv(
        path, index=False
    )
    command = ("rules", path, "--target", "y,sort", "--max-rules", 3)
    assert "if   [red]x <= 4.5\n  then y <= 3.5 and sort in {p, q}" in invoke(*command).stdout
    document = json.loads(invoke(*command, "--json").stdout)
    assert list(document) == [field.name for field in fields(RulesResult)]
    assert document["rules"][1]["targets"] == {
        "y": {"low": 5.5, "high": None},
        "sort": {"levels": ["r", "s"]},
    }
    refusal = invoke("rules", path, "--target", "sorts")
    assert (refusal.exit_code, refusal.stdout) == (2, "")
    assert "Did you mean 'sort'?" in refusal.stderr


def test_an_array_of_another_width_is_refused():
    X = np.random.default_rng(0).random((40, 2))
    model = gd.LogicalRules().fit(X, X[:, 0])
    with pytest.raises(gd.InputError, match="must have the 2 columns"):
        model.predict(np.column_stack([X[:, 1], X]))
