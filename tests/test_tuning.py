"""The default procedure: recipes chosen by cross-validation, and the options that they set."""

import json
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import gpu_discrim as gd
from gpu_discrim.data.classes import Classes
from gpu_discrim.data.prepared import prepare
from gpu_discrim.data.sample import take_sample
from gpu_discrim.data.target import Target
from gpu_discrim.options import Options
from gpu_discrim.selection.tuning import paths, trials, tuner
from gpu_discrim.selection.tuning.forecasts import Forecaster, Form
from gpu_discrim.selection.tuning.offloading import Offloader

from .tables import noise
from .test_cli import invoke_as_typed


def markers(seed=0, n_rows=90, n_features=7, n_classes=2, shift=1.3):
    """Log-normal, and the first three are useful."""
    generator, y = np.random.default_rng(seed), np.arange(n_rows) % n_classes
    X = generator.standard_normal((n_rows, n_features))
    X[:, :3] += shift * np.roll(np.eye(3), 1, axis=1)[y] if n_classes > 2 else shift * y[:, None]
    return pd.DataFrame(np.exp(X), columns=[f"m{at}" for at in range(n_features)]), y


def with_a_category(X, n_levels=4):
    return X.assign(site=np.random.default_rng(1).choice(list("abcdefghijkl"[:n_levels]), len(X)))


def rings(n_rows=240):
    generator, y = np.random.default_rng(0), np.arange(n_rows) % 2
    X = generator.standard_normal((n_rows, 5))
    X[:, :2] *= 1 + 2.5 * y[:, None]
    return X, y


@pytest.fixture
def no_tuning(monkeypatch):
    return lambda: monkeypatch.setattr(tuner, "_Tuner", None)


@pytest.mark.parametrize(
    ("function", "table", "options"),
    [
        (gd.search, markers(), {}),
        (gd.search, markers(n_classes=3), {"priors": "equal", "costs": {2: 3}, "max_size": 6}),
        (gd.search, (with_a_category(markers()[0]), markers()[1]), {"include": ["m5"]}),
        (gd.search, rings(), {"boundary": "auto"}),
        (gd.search, rings(), {"boundary": "auto", "criterion": "pairwise", "max_size": 2}),
        (gd.search, noise(0), {}),
        (
            gd.regress,
            (markers()[0], np.log(markers()[0].m0 * markers()[0].m4) + noise(1, 90)[0][:, 0]),
            {},
        ),
    ],
)
def test_the_recipe_repeats_the_search_without_tuning(function, table, options, no_tuning):
    tuned = function(*table, **options)
    no_tuning()
    again = function(*table, **tuned.recipe)
    assert "auto" not in tuned.recipe.values()
    assert (again.best, again.by_size, again.exact) == (tuned.best, tuned.by_size, True)
    assert again.model.to_dict() == tuned.model.to_dict()
    assert again.beats_no_features == tuned.beats_no_features
    assert json.loads(json.dumps(tuned.to_dict()))["recipe"]["criterion"] == tuned.criterion


def test_the_best_maximises_the_stated_criterion():
    X, y = markers()
    result = gd.search(X, y)
    shaping = {name: result.recipe[name] for name in ("criterion", "log", "shrinkage")}
    size = result.recipe["size"]
    subsets = [np.flatnonzero(own) for own in np.ndindex((2,) * 7) if sum(own) == size]
    assert gd.score(X, y, subsets, **shaping).max() == result.best.score == result.upper_bound
    assert {0, 1, 2} <= set(result.best.indices)
    assert "log2(m0)" in result.rule.terms


def test_the_recipe_is_the_same_on_every_backend(backend):
    X, y = markers()
    ours = gd.search(X, y, backend=backend, threads=2, random_state=3)
    theirs = gd.search(X, y, backend="numpy", threads=1, random_state=3)
    assert (ours.recipe, ours.best) == (theirs.recipe, theirs.best)


@pytest.mark.parametrize(
    "given",
    [
        {"log": False},
        {"log": ["m1"]},
        {"shrinkage": 0.25},
        {"fit": "fisher"},
        {"calibration": 0.5},
        {"size": 2},
        {"boundary": "quadratic", "pooling": 0.2},
    ],
)
def test_what_the_user_sets_stays(given):
    assert given.items() <= gd.search(*markers(), **given).recipe.items()


def test_sizes_and_named_features_are_respected():
    X, y = markers()
    result = gd.search(X, y, max_size=7, include="m6", exclude="m0")
    assert list(result.by_size) == [1, 2, 3, 4, 5, 6]
    assert {"m1", "m2", "m6"} <= set(result.best.features) - {"m0"} != set(X.columns[1:])
    assert len(gd.search(X, y, min_size=6).best.indices) >= 6
    assert len(gd.search(X, y, max_size=2, strategy="exhaustive").best.indices) == 2


@pytest.mark.parametrize("given", [{"gamma": 0.5}, {"average": True}])
def test_the_options_of_bic_name_it(given, no_tuning):
    no_tuning()
    assert gd.search(*markers(), **given).recipe == {"criterion": "bic", **given}


def test_on_noise_nothing_beats_using_no_features():
    results = [gd.search(*noise(seed)) for seed in range(8)]
    assert not any(own.beats_no_features or own.rule.coefficients.any() for own in results)
    assert not gd.regress(noise(0)[0], noise(1)[0][:, 0]).beats_no_features


@pytest.mark.parametrize("named", [True, False])
def test_replicates_of_noise_are_no_signal(named):
    X, y = noise(2, 30, 40)
    groups = np.arange(120) // 4
    X = X[groups] + named * 0.01 * noise(3, 120, 40)[0]
    assert not gd.search(X, y[groups], groups=groups if named else None).beats_no_features


def test_shuffled_labels_assess_near_a_half():
    assessment = gd.assess(*noise(4, 60, 80), cv=4)
    assert 0.38 < assessment.error < 0.62
    assert not assessment.beats_guessing


def test_near_copies_and_a_useless_category_are_not_bought():
    generator, y = np.random.default_rng(0), np.arange(700) % 2
    X = pd.DataFrame(generator.standard_normal((700, 6)) + np.outer(y, [1.2, 0.5, 0.5, 0, 0, 0]))
    X = X.add_prefix("x")
    copies = {f"copy{at}": X.x0 + generator.normal(0, 0.35, 700) for at in range(3)}
    assert gd.search(X.assign(**copies), y).best.features == ("x0", "x1", "x2")
    X, y = markers(shift=0.9)
    assert "site" not in gd.search(with_a_category(X, 12), y).best.features


def test_probabilities_are_calibrated_on_a_wide_table():
    X, y = noise(0, 4060, 150)
    X[:, :30] += 0.5 * y[:, None]

    def slope(**options):
        rule = gd.search(X[:60], y[:60], top=1, effort=0.05, **options).rule
        line = LogisticRegression(C=1e9).fit(rule.log_odds(X[60:], extrapolate=True), y[60:])
        return line.coef_[0, 0]

    assert 0.6 < slope(size=8) < 1.6
    assert slope(size=8, criterion="pairwise") < 0.5


@pytest.mark.parametrize("slip", [50, 1000])
def test_one_far_value_leaves_the_other_features_their_weight(slip):
    X, y = markers(n_rows=100)
    X = np.log(X)
    numbers = X.m0 + X.m1 + X.m2 + noise(1, 100)[0][:, 0]
    X.loc[0, "m0"] += slip
    for result in (gd.search(X, y, fit="fisher"), gd.regress(X, numbers)):
        assert {1, 2} <= set(result.best.indices)
        assert result.recipe["calibration"] > 0.5


def test_a_stray_row_leaves_a_quadratic_rule_its_weight():
    X, y = rings()
    X[y == 0, :2] /= 20
    X[0, 0] = 6
    recipe = gd.search(X, y, boundary="auto", pooling=0).recipe
    assert recipe["boundary"] == "quadratic"
    assert recipe["calibration"] > 0.2


def test_skewed_noise_is_no_signal():
    tables = [np.exp(1.5 * noise(seed, 60, 31)[0]) for seed in range(12)]
    assert sum(gd.regress(X[:, 1:], X[:, 0], top=1).beats_no_features for X in tables) <= 1


def test_rare_values_beside_a_rare_class_are_no_signal():
    tables, y = [noise(seed, 60, 100)[0] > 1.65 for seed in range(8)], np.arange(60) < 4
    assert sum(gd.search(X, y, top=1, effort=0.01).beats_no_features for X in tables) <= 1


def test_a_feature_that_leaves_no_doubt_gets_no_company():
    X, y = markers()
    assert gd.search(X.assign(gap=12 * y + noise(1, 90)[0][:, 0]), y).best.features == ("gap",)


def test_a_quadratic_boundary_is_suggested_and_chosen_where_it_is_better():
    def suggests(table):
        return any("quadratic boundary would" in own for own in gd.search(*table).notices)

    assert suggests(rings())
    assert not suggests(markers(n_rows=240))
    curved = gd.search(*rings(), boundary="auto")
    assert (curved.recipe["boundary"], curved.best.indices[:2]) == ("quadratic", (0, 1))
    assert gd.search(*markers(n_rows=240), boundary="auto").recipe["boundary"] == "linear"


def test_a_regression_grows_past_the_usual_sizes():
    X, _ = noise(0, 400, 45)
    result = gd.regress(X, X[:, :33].sum(axis=1) + noise(1, 400)[0][:, 0], top=1)
    assert set(range(33)) <= set(result.best.indices) != set(range(45))
    assert gd.regress(X[:30, :8], 2 * X[:30, 0] + X[:30, 3]).best.indices == (0, 3)


@pytest.mark.parametrize("sizes", [(6, 6), (10, 2), (11, 1), (2, 2), (2, 2, 2)])
@pytest.mark.parametrize("boundary", ["linear", "auto"])
def test_tiny_tables_work(sizes, boundary):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = noise(0, len(y), 4)[0]
    X[:, 2] += 30 * y
    result = gd.search(X, y, boundary=boundary)
    assert 2 in result.best.indices
    assert (result.rule.predict(X) == y).all()


def test_a_perfect_separator_needs_no_tuning():
    X, y = markers()
    result = gd.search(X.assign(leak=y), y)
    assert (result.best.features, result.recipe) == (("leak",), {"criterion": "bic"})


def test_extreme_priors_leave_the_evidence_its_weight():
    result = gd.search(*markers(n_rows=200), priors=[0.999, 0.001], fit="fisher", shrinkage=0)
    assert 0.6 < result.recipe["calibration"] < 1.6


def test_without_a_fold_to_fit_bic_stands_in():
    X, y = markers()
    result = gd.search(X, y, groups=y)
    assert result.recipe == {"criterion": "bic"}
    assert "Nothing was tuned" in " ".join(result.notices)


def test_a_tall_table_is_tuned_on_a_draw_that_keeps_the_rare_class(monkeypatch):
    monkeypatch.setattr(trials, "MOST_ROWS", 400)
    X, y = noise(0, 5000, 4)[0], np.arange(5000) % 100 == 0
    X[:, 1] += 3 * y
    drawn = trials.tuning_rows(take_sample(X, y, Options(), Classes), 0).outcome
    assert (drawn.class_sizes, drawn.priors.tolist()) == ([396, 50], pytest.approx([0.99, 0.01]))
    result = gd.search(X, y)
    assert result.best.indices == (1,)
    assert result.rule.predict_proba(X)[:, 1].mean() == pytest.approx(0.01, rel=0.4)


def test_the_time_limit_covers_tuning(monkeypatch):
    clock = iter(np.arange(0, 1e4, 0.01))
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: next(clock))
        cut, none = (gd.plan(*markers(), time_limit=limit) for limit in (1.0, 0.01))
    assert "cut short" in cut.problem.notices[-1]
    assert "Nothing was tuned" in none.problem.notices[-1]
    assert cut.options.time_limit < 1.0


def test_a_checkpoint_resumes_under_its_recipe(tmp_path, no_tuning):
    path, table = tmp_path / "search.json", markers()
    first = gd.search(*table, checkpoint=path)
    no_tuning()
    for options in ({}, first.recipe, {}):
        again = gd.search(*table, checkpoint=path, **options)
        assert again.rule.to_dict() == first.rule.to_dict()
    with pytest.raises(gd.InputError, match="differs in: shrinkage"):
        gd.search(*table, checkpoint=path, shrinkage=0.123)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("shrinkage", [0.0, 0.4])
def test_logistic_weights_are_scikit_learns(n_classes, shrinkage):
    X, y = markers(n_rows=100, n_classes=n_classes)
    X, y = np.log(X.to_numpy())[y != np.arange(100) % 7], y[y != np.arange(100) % 7]
    options = {"criterion": "wilks", "shrinkage": shrinkage}
    rule = gd.search(X, y, fit="logistic", **options).rule
    ridge = (0.1 + 0.06 * len(y) * shrinkage / (1 - shrinkage)) * (2 if n_classes > 2 else 1)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    theirs = LogisticRegression(C=1 / ridge, tol=1e-10).fit(scaled, y)
    assert rule.predict_proba(X) == pytest.approx(theirs.predict_proba(scaled), abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "form"),
    [
        (Classes, Form()),
        (Classes, Form("logistic")),
        (Classes, Form(pooling=0.3)),
        (Target, Form()),
    ],
)
def test_the_inner_searches_and_fits_are_the_real_ones(kind, form):
    X, y = markers(n_classes=3)
    X = with_a_category(np.log(X)).assign(twin=list("uvwwu" * 18))
    X.loc[(y == 1) & (X.index % 2 == 0), "site"] = "a"
    options = {"criterion": "wilks"} if kind is Target else {"criterion": "pairwise"}
    if form.pooling:
        options |= {"boundary": "quadratic", "pooling": form.pooling}
    prepared = prepare(take_sample(X, y, Options(**options), kind), Options(**options))
    criterion, space, _ = trials.pose_quickly(prepared, options["criterion"], Options(), [])
    host, held = Offloader(Options(backend="cpu")), prepared.encoding.encode(prepared.table)
    subsets = paths.find_subsets(criterion, space, np.array([1, 4]), np.array([0, 0.5]), host)
    evidence = Forecaster(criterion.statistic, held, subsets, host).evidence(form)
    function, fit = (gd.regress, {}) if kind is Target else (gd.search, {"fit": form.fit})
    for place, (size, shrinkage) in enumerate([(1, 0), (1, 0.5), (4, 0), (4, 0.5)]):
        result = function(X, y, size=size, shrinkage=shrinkage, **options, **fit)
        columns = subsets.columns[place, : subsets.widths[place]]
        assert prepared.dataset.blocks.owners(columns) == list(result.best.indices)
        expected = result.model.outputs(X) - result.model.baseline
        slack = 0.05 if form.fit == "logistic" else 1e-8
        assert pytest.approx(expected, abs=slack, rel=slack) == evidence[place].T


def test_swaps_find_a_pair_that_forward_selection_misses():
    X, y = noise(0, 200, 6)
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    X[:, [0, 2]] += np.outer(y, [0.9, 1.3])
    X[:, 3] += 0.2 * y
    prepared = prepare(take_sample(X, y, Options(), Classes), Options())
    posed = (
        *trials.pose_quickly(prepared, "pairwise", Options(), [])[:2],
        np.array([2]),
        np.zeros(1),
        Offloader(Options(backend="cpu")),
    )
    found = [paths.find_subsets(*posed, swaps=own).columns[0, :2].tolist() for own in (False, True)]
    assert found == [[0, 2], [0, 1]]


def test_logarithms_by_column():
    X, y = markers()
    X = X.assign(
        m1=np.log(X.m1) + 10,
        m2=np.log(X.m2),
        m3=X.m3.where(X.index % 9 > 0, 0.0),
        m4=X.m4 > 1,
    )

    def logged(log):
        terms = gd.search(X, y, criterion="wilks", log=log).rule.terms
        return [term[5:7] + "+" * ("+" in term) for term in terms if term.startswith("log2")]

    assert logged("auto") == ["m0", "m3+", "m5", "m6"]
    assert logged(["m1", 5]) == ["m1", "m5"]
    with pytest.raises(gd.InputError, match="No logarithm can be taken of 'm2'"):
        gd.search(X, y, log="m2")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pooling": 0.5}, "pooling has no effect"),
        ({"fit": "logistic", "boundary": "auto"}, "cannot be combined"),
        ({"average": True, "calibration": 0.5}, "calibration has no effect"),
        ({"criterion": "bic", "boundary": "auto"}, "linear boundary only"),
        ({"size": 4, "max_size": 3}, "max_size=3 is below size=4"),
        ({"size": 1, "include": [0, 1]}, "size=1 is below the 2 included"),
        ({"calibration": -1}, "calibration must be"),
        ({"log": 2.5}, "log must be"),
    ],
)
def test_options_that_contradict_are_refused(given, message):
    with pytest.raises(gd.InputError, match=message):
        gd.search(*markers(), **given)


def test_the_command_and_the_estimator_share_the_default(tmp_path):
    X, y = markers()
    X.assign(y=y).to_csv(table := tmp_path / "markers.csv", index=False)
    result, report = gd.search(X, y), tmp_path / "report.html"
    output = invoke_as_typed("search", table, "--label", "y", "--report", report)
    assert result.recipe_text in " ".join(output.stdout.split())
    assert "Recipe, by cross-validation" in report.read_text("utf-8")
    model = gd.SubsetDiscriminantAnalysis().fit(X, y)
    assert model.result_.recipe == result.recipe | {"top": 1}
    assert model.predict_proba(X) == pytest.approx(result.rule.predict_proba(X))
    flags = ["--log-columns", "m0,m1", "--fit", "fisher", "--size", "2", "--json"]
    recipe = json.loads(invoke_as_typed("search", table, "--label", "y", *flags).stdout)["recipe"]
    assert {"log": ["m0", "m1"], "fit": "fisher", "size": 2}.items() <= recipe.items()


@pytest.mark.parametrize("weight", [1e4, 3e4])
def test_weak_features_are_found_beside_a_dominant_one(weight):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 30))
    y = weight * X[:, 0] + X[:, -6:].sum(axis=1) + 0.3 * rng.standard_normal(150)
    result = gd.regress(X, y, backend="numpy", effort=0.01)
    assert result.best.indices == (0, *range(24, 30))
