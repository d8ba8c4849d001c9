"""Groups, budgets and spacings, against brute force over the subsets that they allow."""

import itertools
import json
import math
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import gpu_discrim as gd
from gpu_discrim.scheduling import costs
from gpu_discrim.strategies import bound

from . import textbook
from .tables import assert_same_lists, check_for, correlated, subsets
from .test_cli import invoke


class Case(NamedTuple):
    frame: pd.DataFrame
    y: np.ndarray
    blocks: list
    """The columns of each thing on offer, by its first."""
    prices: list
    options: dict

    def allows(self, subset):
        spacing, budget = self.options.get("min_spacing", 0), self.options.get("budget", math.inf)
        return sum(self.prices[own] for own in subset) <= budget and all(
            10 * abs(a - b) >= spacing
            for first, second in itertools.combinations(subset, 2)
            for a in self.blocks[first]
            for b in self.blocks[second]
        )

    def allowed(self, largest):
        layer = [()]
        for _ in range(largest):
            layer = [
                (*own, new)
                for own in layer
                for new in range(own[-1] + 1 if own else 0, len(self.blocks))
                if self.allows((*own, new))
            ]
            yield from layer

    def columns(self, subset):
        return tuple(sorted(column for own in subset for column in self.blocks[own]))

    def ranked(self, scored, top):
        by_size = {}
        for subset, score in sorted(scored, key=lambda own: (-float(f"{own[1]:.10g}"), own[0])):
            if score > -math.inf and len(own := by_size.setdefault(len(subset), [])) < top:
                own.append((self.columns(subset), score))
        return by_size

    def by_textbook(self, criterion, largest=99, **options):
        X = self.frame.to_numpy()
        return [
            (own, textbook.score(X, self.y, own, criterion, blocks=self.blocks, **options))
            for own in self.allowed(largest)
        ]

    def by_solves(self, criterion, largest=99, **options):
        """For a criterion that does not count features."""
        allowed = list(self.allowed(largest))
        scores = gd.score(self.frame, self.y, map(self.columns, allowed), criterion, **options)
        return list(zip(allowed, scores, strict=True))

    def search(self, criterion, **options):
        return gd.search(self.frame, self.y, criterion=criterion, **self.options, **options)


@cache
def case(seed, widths, budget=None, spacing=None, n_classes=2, n_rows=70):
    """Bands 10 nm apart. The groups lie scattered, and the useful features cost more."""
    generator = np.random.default_rng(seed)
    X, y = correlated(seed, n_rows, sum(widths), n_classes)
    frame = pd.DataFrame(X, columns=[f"nm{400 + 10 * at}" for at in range(X.shape[1])])
    parts = np.split(generator.permutation(X.shape[1]), np.cumsum(widths)[:-1])
    blocks = sorted(sorted(own.tolist()) for own in parts)
    names = [f"g{own[0]}" if len(own) > 1 else frame.columns[own[0]] for own in blocks]
    gaps = np.abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0))
    prices = [int(generator.integers(0, 4) + 4 * gaps[own].max()) for own in blocks]
    options = {
        "feature_groups": {n: own for n, own in zip(names, blocks, strict=True) if len(own) > 1},
        "feature_costs": dict(zip(names, prices, strict=True)),
        "budget": budget,
        "min_spacing": spacing,
    }
    return Case(frame, y, blocks, prices, {k: own for k, own in options.items() if own is not None})


MIXED = (1, 1, 1, 1, 1, 2, 3, 2)
KINDS = {
    "groups": ((2, 3, 1, 2, 3, 2), None, None),
    "budget": ((1,) * 8, 9, None),
    "spacing": ((1,) * 10, None, 30),
    "all": (MIXED, 12, 20),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("criterion", ["bic", "split", "loo", "pairwise"])
def test_exact_strategies_match_the_textbook(kind, criterion):
    n_classes = 3 if criterion == "pairwise" else 2
    own = case(len(kind) + len(criterion), *KINDS[kind], n_classes, n_rows=40)
    options = check_for(criterion, own.y)
    score = own.by_solves if criterion == "loo" else own.by_textbook
    expected = own.ranked(score(criterion, **options), 3)
    for strategy in ["exhaustive", "batched", "auto", *["bound"] * (criterion != "loo")]:
        result = own.search(criterion, strategy=strategy, top=3, backend="numpy", **options)
        assert result.exact
        assert_same_lists(result, expected)


@pytest.mark.parametrize(
    ("widths", "budget", "spacing", "largest"),
    [
        ((1,) * 14, 14, 20, 14),
        ((2, 3, 2, 2, 3, 1, 2, 2, 3, 2), 16, None, 10),
        ((1,) * 128 + (2,), 3, 300, 3),
    ],
    ids=["subtree", "blocks", "tiles"],
)
def test_every_backend_keeps_to_the_constraints(backend, widths, budget, spacing, largest):
    own = case(1, widths, budget, spacing)
    result = own.search("mahalanobis", strategy="exhaustive", max_size=largest, backend=backend)
    assert_same_lists(result, solved(1, widths, budget, spacing, largest))


@cache
def solved(seed, widths, budget, spacing, largest):
    own = case(seed, widths, budget, spacing)
    return own.ranked(own.by_solves("mahalanobis", largest), 10)


def test_single_precision_keeps_to_the_constraints(monkeypatch):
    monkeypatch.setattr(costs, "SHORTEST_SINGLE_NANOSECONDS", 0.0)
    own = case(2, (1,) * 22, 12, 20)
    result = own.search("mahalanobis", strategy="exhaustive", backend="cpu")
    assert_same_lists(result, solved(2, (1,) * 22, 12, 20, 22))


@pytest.mark.parametrize("tree", ["DELETION", "RIDGE", "SUPERSETS"])
@pytest.mark.parametrize(
    "shape", [((1,) * 22, 12, 20), ((1,) * 22, 7, None), ((2, 3, 1, 2) * 3 + (7,), 18, None)]
)
def test_each_tree_proves_the_allowed_lists(monkeypatch, tree, shape):
    monkeypatch.setattr(bound, "trees_for", lambda *_: [getattr(bound, tree)])
    criterion, n_classes = ("pairwise", 3) if tree == "SUPERSETS" else ("mahalanobis", 2)
    own = case(2, *shape, n_classes)
    result = own.search(criterion, strategy="bound", shrinkage=0.5, top=2, max_size=6)
    assert "exhaustive" not in result.strategy or "beam" in result.strategy
    assert_same_lists(result, own.ranked(own.by_solves(criterion, 6, shrinkage=0.5), 2))


@pytest.mark.parametrize("strategy", ["beam", "adaptive"])
def test_heuristics_give_only_allowed_subsets_and_find_the_best(strategy):
    own = case(3, MIXED, 12, 20)
    scored = own.by_textbook("bic")
    result = own.search("bic", strategy=strategy)
    allowed = {own.columns(subset) for subset, _ in scored}
    assert allowed >= {subset for lists in subsets(result).values() for subset in lists}
    assert result.best.score == pytest.approx(max(score for _, score in scored))


@pytest.mark.parametrize("criterion", ["bic", "mahalanobis"])
def test_the_table_by_price_is_the_frontier(criterion):
    own = case(4, MIXED, 15)
    priced = [(sum(own.prices[f] for f in s), -score) for s, score in own.by_textbook(criterion)]
    frontier = []
    for price, loss in sorted(priced):
        if not frontier or -loss > frontier[-1][1]:
            frontier.append((price, -loss))
    result = own.search(criterion, top=1)
    assert len(frontier) > 3
    assert np.allclose([(row.price, row.candidate.score) for row in result.by_price], frontier)
    assert all(row.proven for row in result.by_price)
    assert result.by_price[-1].candidate == result.best


def test_the_average_weighs_allowed_subsets_only():
    own = case(5, MIXED, 12, 20)
    scored = own.by_textbook("bic")
    weights = np.exp(np.array([score for _, score in scored]) / 2)
    held = [np.isin(np.arange(own.frame.shape[1]), own.columns(subset)) for subset, _ in scored]
    result = own.search("bic", average=True)
    assert result.inclusion_probabilities == pytest.approx(weights @ held / weights.sum(), abs=5e-3)
    X, odds = own.frame.to_numpy(), 0.0
    for weight, columns in zip(weights / weights.sum(), held, strict=True):
        odds = odds + weight * textbook.log_odds(X[:, columns], own.y, X[:, columns]).ravel()
    assert np.corrcoef(result.rule.outputs(own.frame).ravel(), odds)[0, 1] > 0.9999


@pytest.fixture
def sensors():
    X, y = correlated(6, 90, 6)
    X[:, [0, 2, 5]] += y[:, None]
    return pd.DataFrame(X, columns=["gx", "tau", "gy", "age", "bmi", "gz"]), y


GYRO = {"feature_groups": {"gyro": ["gx", "gy", "gz"]}, "criterion": "mahalanobis"}


def test_a_group_has_one_name_and_all_its_positions(sensors):
    result = gd.search(
        *sensors, **GYRO, include="gyro", max_size=2, feature_costs={"gx": 2, "gyro": 3}
    )
    assert (result.by_size[1][0].features, result.by_size[1][0].indices) == (("gyro",), (0, 2, 5))
    assert result.by_size[1][0].price == 5
    assert result.rule.indices == result.best.indices
    assert gd.search(*sensors, **result.recipe).best == result.best
    assert gd.search(*sensors, **GYRO, exclude="gyro").best.indices == (1, 3, 4)
    assert gd.search(*sensors, **GYRO, exclude="gx", max_size=1).best.indices == (2, 5)


def test_a_full_set_of_indicator_columns_can_be_a_group(sensors):
    frame, y = sensors
    levels = pd.get_dummies(pd.qcut(frame.pop("gx"), 3, labels=list("abc")), dtype=float)
    frame = pd.concat([levels, frame[["age"]]], axis=1)
    model = gd.SubsetDiscriminantAnalysis(
        "bic", feature_groups=[list("abc")], include="a", max_size=1
    )
    assert model.fit(frame, y).transform(frame).shape[1] == 3
    assert model.result_.best.features == ("a+b+c",)
    odds = textbook.log_odds(levels.to_numpy()[:, :2], y, levels.to_numpy()[:, :2])
    assert model.decision_function(frame) == pytest.approx(odds.ravel())


def test_a_rounded_total_does_not_spoil_its_group(sensors):
    frame, y = sensors
    for error in (1e-5, 1e-4, 2e-4, 1e-3):
        total = frame["gx"] + frame["gy"] + error * np.random.default_rng(0).standard_normal(90)
        options = GYRO | {"feature_groups": {"gyro": ["g?", "total"]}, "max_size": 1}
        assert gd.search(frame.assign(total=total), y, **options).best.features == ("gyro",)


@pytest.mark.parametrize("criterion", ["mahalanobis", "loo", "auto"])
def test_a_sensor_that_drops_out_is_still_one_group(sensors, criterion):
    frame, y = sensors
    is_out = (y == 1) & (np.arange(90) % 3 > 0) | (np.arange(90) < 4)
    frame.loc[is_out, ["gx", "gy", "gz"]] = np.nan
    result = gd.search(frame, y, **GYRO | {"criterion": criterion}, max_size=1, backend="numpy")
    assert "Being missing follows the outcome" in " ".join(result.notices)
    assert result.best.features == ("gyro",)
    assert np.mean(result.rule.predict(frame) == y) > 0.75
    if criterion == "mahalanobis":
        once = frame[["gx", "gy", "gz"]].fillna(frame.median()).assign(out=is_out * 1.0)
        expected = textbook.score(once.to_numpy(), y, range(4), criterion)
        assert result.best.score == pytest.approx(expected, rel=1e-3)


def test_columns_with_the_same_telling_gaps_can_go_together(sensors):
    frame, y = sensors
    frame.loc[(y == 1) & (np.arange(90) % 3 > 0) | (np.arange(90) < 4), ["gx", "gy", "gz"]] = np.nan
    alone = gd.search(frame, y, criterion="mahalanobis", min_size=6, backend="numpy")
    grouped = gd.search(frame, y, **GYRO, backend="numpy")
    assert alone.best.score == pytest.approx(grouped.best.score)


def test_a_name_overrides_a_pattern_in_prices(sensors):
    prices = {"gx": 1, "g?": 5, "*": 2, "g*": 3}
    result = gd.search(*sensors, criterion="mahalanobis", feature_costs=prices, max_size=1)
    found = {own.features[0]: own.price for own in result.by_size[1]}
    assert (found["gx"], found["gy"], found["tau"]) == (1, 3, 2)


def test_a_group_has_one_inclusion_probability(sensors):
    result = gd.search(*sensors, **GYRO | {"criterion": "bic"}, average=True, include="age")
    shares = result.inclusion_by_name()
    assert set(shares) == {"gyro", "tau", "age", "bmi"}
    assert shares["gyro"] == result.inclusion_probabilities[2]
    grid = list(result.describe_model())[1]
    assert {row[0] for row in grid.rows} == {"gyro", "tau", "bmi"}


def test_the_cheaper_copy_stays_and_a_separator_must_be_affordable(sensors):
    frame, y = sensors
    frame = frame.assign(cheap=2 * frame["gx"], leak=y * 1.0)
    prices = dict.fromkeys(frame, 0.2) | {"cheap": 0.1, "gx": 9, "leak": 1}
    result = gd.search(frame, y, criterion="mahalanobis", feature_costs=prices, budget=0.3)
    assert "cheap" in result.best.features
    assert result.best.price == 0.3
    rich = gd.search(frame, y, criterion="mahalanobis", feature_costs=prices, budget=1)
    assert rich.best.features == ("leak",)
    assert [row.price for row in rich.by_price][-2:] == [0.9, 1]


def test_spacing_counts_columns_unless_names_are_numbered(sensors):
    frame, y = sensors
    options = {"criterion": "mahalanobis", "min_spacing": 5}
    assert subsets(gd.search(frame, y, **options))[2] == [(0, 5)]
    frame.columns = ["nm1.5", "nm3", "nm6.5", "co2", "nm7", "ph3"]
    assert gd.search(frame, y, **options).by_size[4][0].indices in ((0, 2, 3, 5), (0, 3, 4, 5))


@pytest.mark.parametrize("function", [gd.search, gd.regress])
def test_the_default_recipe_is_tuned_within_the_constraints(function):
    own = case(7, MIXED, 9, 20)
    y = own.y if function is gd.search else own.frame.sum(axis=1) + own.y
    result = function(own.frame, y, **own.options)
    assert result.exact
    assert result.best.indices in {own.columns(subset) for subset in own.allowed(8)}
    assert function(own.frame, y, **result.recipe).best == result.best


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feature_costs": dict.fromkeys(range(6), 5), "budget": 4}, "budget=4: the cheapest"),
        ({"feature_costs": {"gx": 3, "gy": 3}, "budget": 4, "include": [0, 2]}, "budget=4.*cost 6"),
        ({"min_spacing": 2, "include": ["gx", "tau"]}, "min_spacing=2.*'gx', 'tau' are too close"),
        ({"min_spacing": 3, "min_size": 3}, "more than 2 features satisfies min_spacing=3"),
        (
            {"min_spacing": 5, "min_size": 2, "feature_costs": {0: 1, 5: 1}, "budget": 1},
            "satisfies budget=1 and min_spacing=5",
        ),
        ({"budget": 4}, "budget needs prices"),
        ({"feature_costs": {"gx": -1}}, "price of 'gx'"),
        ({"feature_costs": {"gxx": 1}}, "no column 'gxx'"),
        ({"feature_groups": {"a": ["gx", "gy"], "b": ["gy"]}}, "'gy' is in the groups 'a' and 'b'"),
        ({"feature_groups": {"tau": ["gx", "gy"]}}, "name of another column"),
        ({"feature_groups": {0: ["age"]}, "feature_costs": {0: 5}}, "group '0' or of the column"),
        ({"feature_groups": ["gx", "gy"]}, "must map each group's name"),
    ],
)
@pytest.mark.parametrize("criterion", ["bic", "auto"])
def test_what_cannot_be_met_is_named(sensors, options, message, criterion):
    with pytest.raises(gd.InputError, match=message):
        gd.search(*sensors, criterion=criterion, **options)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"budget": 11}, "budget"),
        ({"min_spacing": None}, "spacing"),
        ({"feature_groups": {}, "feature_costs": {}}, "groups"),
    ],
)
def test_a_checkpoint_belongs_to_its_constraints(tmp_path, change, named):
    own = case(3, MIXED, 12, 20)
    options = own.options | {"criterion": "bic", "checkpoint": tmp_path / "search.json"}
    first = gd.search(own.frame, own.y, **options)
    assert gd.search(own.frame, own.y, **options).by_size == first.by_size
    with pytest.raises(gd.InputError, match=f"differs in: .*{named}"):
        gd.search(own.frame, own.y, **options | change)


def test_assess_speaks_of_groups(sensors):
    options = GYRO | {"criterion": "bic", "feature_costs": {"gyro": 3, "tau": 9}, "budget": 5}
    found = gd.assess(*sensors, **options, baseline="age", cv=3, max_size=2)
    assert found.selection_frequency == {"gyro": 1, "age": 1}
    assert set(found.fold_sizes) == {2}
    assert set(found.members["gyro"].effects) == {"gx", "gy", "gz"}
    assert found.members["gyro"].gain.error.value == pytest.approx(found.baseline.gain.error.value)
    assert gd.assess(*sensors, **options, baseline="gyro", cv=3, max_size=2).included == ("gyro",)


def test_the_command_reads_groups_and_prices_from_a_table(sensors, tmp_path):
    frame, y = sensors
    table, prices, page = (tmp_path / name for name in ("visits.csv", "prices.csv", "page.html"))
    frame.assign(outcome=y).to_csv(table, index=False)
    prices.write_text("Column;Group;Price\ngx;gyro;3,5\ngy;gyro;\ngz;gyro;3,5\ntau;;40\nage;;1\n")
    command = "search", table, "--label", "outcome", "--criterion", "mahalanobis"
    command += "--feature-table", prices, "--budget", "10", "--exclude", "bmi"
    found = json.loads(invoke(*command, "--json", "--report", page).stdout)
    assert [(own["price"], own["features"]) for own in found["by_price"]] == [
        (1, ["age"]),
        (3.5, ["gyro"]),
        (4.5, ["gyro", "age"]),
    ]
    assert "Best score at each price" in page.read_text("utf-8")
    assert "Best at each price" in invoke(*command, "--include", "gyro").stdout
    for row, message in (
        ("gy,gyro,4", "'gyro' has two prices"),
        ("tau,,n/a", "price of 'tau' must be a number"),
        ("tau,,nan", "price of 'tau' must be a number"),
        ("gy,Gyro,", "Spell them alike"),
    ):
        prices.write_text(f"column,group,price\ngx,gyro,3\n{row}\n")
        assert message in invoke(*command).stderr
    for headings, meant in (("Groups,price", "'group'"), ("group,Price (EUR)", "'price'")):
        prices.write_text(f"column,{headings}\ngx,gyro,3\n")
        assert f"Rename it {meant}" in " ".join(invoke(*command).stderr.split())
    prices.write_text("column,price,comment\ngx,3,on sale\n")
    assert invoke(*command).exit_code == 0


def test_noise_and_patterns_go_with_groups_and_prices(sensors):
    frame, y = sensors
    frame = frame.assign(twin=frame["tau"])
    options = {"criterion": "mahalanobis", "noise": {"tau": 2.0, "g?": 0.5}, "max_size": 1}
    prices = {"twin": 2, "t*u": 1, "gyro": 3}
    result = gd.search(frame, y, feature_groups={"gyro": "g?"}, feature_costs=prices, **options)
    found = {own.features[0]: own for own in result.by_size[1]}
    assert found["twin"].score > found["tau"].score
    alone = gd.score(frame, y, [[0, 2, 5]], "mahalanobis", noise=options["noise"])
    assert found["gyro"].score == pytest.approx(alone[0])
