"""The pairwise criterion, its superset tree, and the quadratic boundary."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import erfcx
from sklearn.datasets import load_wine

import gpu_discrim as gd
from gpu_discrim.backends.subtree_screen import Roots, SubtreeScreen
from gpu_discrim.kernels import normal_tail
from gpu_discrim.kernels.array_machine import ArrayArithmetic
from gpu_discrim.models.document import as_text
from gpu_discrim.scheduling import stages
from gpu_discrim.scheduling.leaderboard import Leaderboard
from gpu_discrim.strategies import bound, supersets
from gpu_discrim.utils.arrays import padded

from . import bic, textbook
from .tables import assert_same_lists, correlated, lists, spectra, with_categories

QUADRATIC = {"criterion": "pairwise", "boundary": "quadratic"}
FORMS = [(3, "linear"), (2, "quadratic"), (3, "quadratic")]


def uneven(seed, n_rows, n_features, n_classes):
    """The classes differ in spread too."""
    X, y = correlated(seed, n_rows, n_features, n_classes)
    return X * np.random.default_rng(seed).uniform(0.7, 1.4, (n_classes, n_features))[y], y


@pytest.mark.parametrize(
    ("boundary", "expected"),
    [("linear", [2.433361619, 3.603743924]), ("quadratic", [2.599956286, 3.394091100])],
)
def test_wine(boundary, expected):
    X, y = load_wine(return_X_y=True)
    options = {"criterion": "pairwise", "boundary": boundary}
    assert gd.score(X, y, [[0, 6], [6, 9, 12]], **options) == pytest.approx(expected, abs=1e-9)
    assert bic.search(X, y, max_size=3, **options).best.indices == (6, 9, 12)


def test_the_tail_is_as_close_as_it_claims():
    squares = np.append(0, np.logspace(-10, 14, 5000))
    for degree, error in ((normal_tail.FINE, 5e-14), (normal_tail.ROUGH, normal_tail.ROUGH_ERROR)):
        tails = normal_tail.scaled_tail(ArrayArithmetic(np), squares, degree)
        assert tails == pytest.approx(erfcx(np.sqrt(squares / 8)) / 2, rel=error / 2, abs=0)


def test_two_classes_thresholds_invert_their_scores():
    statistic = gd.plan(*correlated(0, 20, 2), criterion="pairwise").problem.criterion.statistic
    roots = np.append(0, np.logspace(-8, 7, 2000))
    scores = statistic.solve(np.zeros((1, 1), int))._replace(
        values=statistic.from_quality(roots**2)
    )
    assert np.sqrt(statistic.quality(scores)) == pytest.approx(roots, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize(("n_classes", "boundary"), FORMS)
def test_every_walk_and_strategy_agrees_with_the_textbook(
    backend, n_classes, boundary, monkeypatch
):
    X, y = uneven(n_classes, 70, 7, n_classes)
    options = {"boundary": boundary, "shrinkage": 0.1, "costs": [3, 1, 2][:n_classes]}
    options |= {"pooling": 0.3} if boundary == "quadratic" else {"priors": [1, 5, 2]}
    expected = textbook.search(X, y, "pairwise", range(1, 8), 3, **options)
    options |= {"criterion": "pairwise", "top": 3, "backend": backend}
    for strategy in ("exhaustive", "batched", "bound", "beam"):
        assert_same_lists(bic.search(X, y, strategy=strategy, **options), expected)
    monkeypatch.setattr(stages, "_FEWEST_TILED_FEATURES", 1)
    tiled = bic.search(X, y, strategy="exhaustive", min_size=3, max_size=3, **options)
    assert_same_lists(tiled, {3: expected[3]})


@pytest.mark.parametrize(("n_classes", "boundary"), [(2, "linear"), *FORMS])
@pytest.mark.parametrize("gap", [1e2, 1e5])
@pytest.mark.parametrize("backend_name", ["numpy", "cpu"])
def test_far_classes_neither_underflow_nor_tie(n_classes, boundary, gap, backend_name):
    X, y = uneven(1, 60, 7, n_classes)
    X[:, :4] += gap * np.random.default_rng(0).standard_normal((n_classes, 4))[y]
    expected = textbook.search(X, y, "pairwise", range(1, 5), 2, boundary=boundary)
    options = {"boundary": boundary, "max_size": 4, "top": 2, "backend": backend_name}
    for strategy in ("exhaustive", "bound"):
        result = gd.search(X, y, criterion="pairwise", strategy=strategy, **options)
        assert_same_lists(result, expected)
    assert result.by_size[4][0].score > result.by_size[4][1].score > 800


@pytest.mark.parametrize(("n_classes", "boundary"), FORMS)
def test_the_kernels_pass_on_little_more_than_the_leaders(n_classes, boundary):
    X, y = uneven(5, 3000, 12, n_classes)
    plan = gd.plan(X, y, criterion="pairwise", boundary=boundary, backend="cpu", top=2)
    criterion, space = plan.problem.criterion, plan.problem.space
    board = Leaderboard(2, space.sizes)
    board.offer(
        criterion,
        padded([c.indices for c in itertools.chain(*gd.run(plan).by_size.values())], 12),
        1 << 20,
    )
    screen = SubtreeScreen(
        criterion.statistic, plan.hardware.open(0), plan.problem.space.constraints
    )
    root = Roots(np.zeros((1, 0), int), np.arange(12)[None], np.array([12]))
    assert len(screen.survivors(root, board.thresholds(criterion)).rows) == len(board.entries())


@pytest.mark.parametrize(("n_classes", "boundary"), [(25, "linear"), (9, "quadratic")])
def test_many_classes_are_solved_in_batches(n_classes, boundary):
    X, y = uneven(0, 12 * n_classes, 4, n_classes)
    expected = textbook.search(X, y, "pairwise", range(1, 5), 2, boundary=boundary)
    for strategy in ("auto", "bound", "beam"):
        result = gd.search(X, y, criterion="pairwise", boundary=boundary, top=2, strategy=strategy)
        assert_same_lists(result, expected)


@pytest.mark.parametrize(("n_classes", "boundary"), [(8, "linear"), (6, "quadratic")])
def test_nodes_too_large_for_registers_are_walked(backend, n_classes, boundary, monkeypatch):
    X, y = uneven(4, 15 * n_classes, 7, n_classes)
    expected = textbook.search(X, y, "pairwise", range(1, 8), 2, boundary=boundary)
    options = {"criterion": "pairwise", "boundary": boundary, "top": 2, "backend": backend}
    plan = gd.plan(X, y, strategy="exhaustive", max_size=7, **options)
    assert plan.problem.criterion.statistic.can_walk
    assert_same_lists(gd.run(plan), expected)
    monkeypatch.setattr(stages, "_FEWEST_TILED_FEATURES", 1)
    tiled = gd.search(X, y, strategy="exhaustive", min_size=2, max_size=2, **options)
    assert_same_lists(tiled, {2: expected[2]})


@pytest.mark.parametrize(("n_classes", "boundary"), FORMS)
def test_categories(n_classes, boundary):
    X, y = uneven(2, 120, 6, n_classes)
    frame, columns, blocks = with_categories(X, {1: 3, 4: 4})
    expected = textbook.search(
        columns, y, "pairwise", range(1, 7), 2, blocks=blocks, boundary=boundary
    )
    for strategy in ("exhaustive", "bound"):
        result = gd.search(
            frame, y, criterion="pairwise", boundary=boundary, top=2, strategy=strategy
        )
        assert_same_lists(result, expected)


@pytest.mark.parametrize("boundary", ["linear", "quadratic"])
def test_a_marker_of_one_class_leaves_the_other_pairs_to_decide(boundary):
    X, y = uneven(3, 90, 5, 3)
    X[:, 2] = y == 2
    result = gd.search(X, y, criterion="pairwise", boundary=boundary, max_size=3)
    assert 2 in result.best.indices
    assert len({candidate.score for candidate in result.by_size[3]}) == 10
    assert ((result.rule.predict(X) == 2) == (y == 2)).all()


def test_a_wide_table_keeps_no_covariance_matrices(monkeypatch):
    X, y = uneven(4, 40, 6, 3)
    monkeypatch.setattr("gpu_discrim.data.moments.MAX_DENSE_COLUMNS", 2)
    options = {"boundary": "quadratic", "pooling": 0.4, "shrinkage": 0.2}
    expected = textbook.search(X, y, "pairwise", range(1, 4), 3, **options)
    assert_same_lists(gd.search(X, y, criterion="pairwise", max_size=3, top=3, **options), expected)


def awkward(seed):
    generator, (n_classes, boundary) = np.random.default_rng(seed), FORMS[seed % 3]
    n_features = int(generator.integers(8, 12))
    X, y = uneven(seed, int(generator.choice([22, 60, 400])), n_features, n_classes)
    match seed // 3 % 4:
        case 1:
            X += 300 * spectra(seed, len(y), n_features, noise=1e-4)[0]
        case 2:
            X[:, 5] = X[:, 1] - X[:, 3] + 1e-3 * (seed % 2) * X[:, 5]
        case 3:
            X[y == 1, 2] = 0.0
    options = {"criterion": "pairwise", "boundary": boundary, "top": int(generator.integers(1, 4))}
    options |= {"shrinkage": float(generator.choice([0, 0, 0.2])), "min_size": 1 + seed % 4}
    return X, y, options | {"include": [0][: seed % 2], "max_size": int(generator.integers(4, 12))}


@pytest.mark.parametrize("seed", range(24))
def test_the_tree_finds_what_solving_every_subset_does(seed, monkeypatch):
    X, y, options = awkward(seed)
    # Small leaves and poor thresholds leave the work to the bounds.
    monkeypatch.setattr(supersets, "_LEAF_NODES", [0, 0.1][seed % 2])
    monkeypatch.setattr("gpu_discrim.strategies.proofs.seed_thresholds", lambda run: None)
    expected, result = (bic.search(X, y, strategy=own, **options) for own in ("batched", "bound"))
    assert result.strategy == "bound"
    assert lists(result) == lists(expected)
    assert (
        bic.search(X, y, strategy="adaptive", effort=0.01, **options).upper_bound
        >= result.best.score
    )


def check_the_ridge_tree(seed, backend, monkeypatch):
    generator, n_classes = np.random.default_rng(seed), 3 + seed % 4
    X, y = correlated(seed, int(generator.choice([20, 45, 200])), 24, n_classes)
    X[:, :3] += [0, 1, 30][seed % 3] * generator.standard_normal((n_classes, 3))[y]
    if seed % 5 == 3:
        X[:, 7] = y == 1
    if seed % 2:
        X = with_categories(X, {4: 3, 9: 3})[0]
    options = {"criterion": "pairwise", "top": 2, "max_size": 4, "include": [5][: seed % 3]}
    options |= {
        "shrinkage": generator.uniform(0.1, 0.9),
        "costs": generator.lognormal(0, 2, n_classes),
    }
    expected = bic.search(X, y, strategy="batched", **options)
    rough = bic.search(X, y, strategy="adaptive", effort=0.01, **options)
    assert expected.best.score <= rough.upper_bound < math.inf
    monkeypatch.setattr(bound, "trees_for", lambda *_: [bound.RIDGE])
    monkeypatch.setattr("gpu_discrim.strategies.proofs.seed_thresholds", lambda run: None)
    result = bic.search(X, y, strategy="bound", backend=backend, **options)
    assert (result.strategy, lists(result)) == ("bound", lists(expected))


@pytest.mark.parametrize("seed", range(12))
def test_the_ridge_tree_finds_what_solving_every_subset_does(seed, monkeypatch):
    check_the_ridge_tree(seed, "numpy", monkeypatch)


def test_the_ridge_tree_on_every_backend(backend, monkeypatch):
    monkeypatch.setattr("gpu_discrim.scheduling.costs.FEWEST_RIDGE_CELLS_FOR_A_GPU", 0)
    check_the_ridge_tree(1, backend, monkeypatch)


@pytest.mark.parametrize("seed", range(12))
def test_a_drop_s_bound_lies_just_above_its_quality(seed):
    X, y, options = awkward(seed)
    statistic = bic.plan(X, y, **options).problem.criterion.statistic
    columns = np.array([0, 1, 3, 4])
    bounds = statistic.drop_bounds(columns[:, None])[:, 0]
    rest = np.array([np.delete(columns, place) for place in range(4)]).T
    excess = bounds - statistic.quality(statistic.solve(rest))
    assert ((excess > 0) & (excess < 1e-5)).all()


def test_an_unproven_search_has_a_finite_upper_bound():
    X, y = uneven(0, 300, 16, 3)
    options = {"criterion": "pairwise", "max_size": 8, "top": 1}
    rough, best = bic.search(X, y, strategy="beam", **options), bic.search(X, y, **options).best
    assert best.score <= rough.upper_bound < gd.score(X, y, [range(16)], "pairwise")[0]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("shrinkage", "pooling"), [(0, 0), (0.3, 0.6)])
def test_the_quadratic_rule_is_bayes_and_its_terms_are_its_formula(
    n_classes, shrinkage, pooling, tmp_path
):
    X, y = uneven(1, 150, 3, n_classes)
    expected = textbook.quadratic_log_odds(X, y, X, shrinkage, pooling)
    frame = pd.DataFrame(X * [1, 1e-3, 50] + [1e6, -7, 0], columns=["a", "b", "c"])
    bic.search(frame, y, shrinkage=shrinkage, pooling=pooling, **QUADRATIC).rule.save(
        tmp_path / "m"
    )
    rule = gd.load(tmp_path / "m")
    assert rule.log_odds(frame) == pytest.approx(expected, abs=1e-7)
    terms = [frame.eval(term.replace("^", "**")) for term in rule.terms]
    assert (rule.coefficients @ terms).T + rule.intercepts == pytest.approx(expected, abs=1e-7)
    assert rule.training.output_sds == pytest.approx(expected.std(axis=0))


def test_full_pooling_is_the_linear_boundary():
    X, y = uneven(2, 80, 5, 3)
    X[::7, 1] = np.nan
    linear = gd.search(X, y, criterion="pairwise", shrinkage=0.2)
    pooled = bic.search(X, y, pooling=1, shrinkage=0.2, **QUADRATIC)
    assert_same_lists(pooled, lists(linear))
    assert pooled.rule.log_odds(X) == pytest.approx(linear.rule.log_odds(X))


def test_a_quadratic_rule_on_empty_and_far_rows():
    X, y = uneven(2, 80, 3, 2)
    X[y == 1, 0] = 3 * (X[y == 1, 0] - X[y == 1, 0].mean()) + X[y == 0, 0].mean()
    rule = bic.search(X, y, **QUADRATIC).rule
    assert rule.predict_proba(np.full((1, 3), np.nan))[0] == pytest.approx(np.bincount(y) / 80)
    assert rule.far_outside(np.array([[200.0, 0, 0], [1e200, 0, 0]]))[:, 0].all()


def test_assess_tries_the_quadratic_rule():
    generator, y = np.random.default_rng(0), np.arange(200) % 2
    X = generator.standard_normal((200, 4))
    X[y == 1, 1:3] *= 6
    assert bic.assess(X, y, max_size=2, **QUADRATIC).error < 0.15
    assert gd.assess(X, y, max_size=2, criterion="pairwise").error > 0.3


def test_a_column_that_is_constant_in_one_class_needs_pooling():
    X, y = uneven(0, 60, 4, 2)
    X[y == 1, 2] = 1.0
    result = bic.search(X, y, **QUADRATIC)
    assert result.best.indices == (0, 1, 3)
    assert any("'x2'" in notice and "pooling" in notice for notice in result.notices)
    assert bic.search(X, y, pooling=0.1, **QUADRATIC).best.indices == (0, 1, 2, 3)


def test_small_classes():
    X, y = uneven(0, 40, 6, 2)
    y[:4] = 2
    result = bic.search(X, y, **QUADRATIC)
    assert max(result.by_size) == 3
    assert any("pooling" in notice for notice in result.notices)
    y[1:4] = 0
    with pytest.raises(gd.InputError, match=r"Class 2 has one row.*pooling"):
        bic.search(X, y, classes=[0, 1, 2], **QUADRATIC)
    expected = textbook.pairwise(X, y, boundary="quadratic", pooling=0.5)
    result = bic.search(X, y, classes=[0, 1, 2], pooling=0.5, **QUADRATIC)
    assert result.best.score == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "wilks", "boundary": "quadratic"}, "linear boundary only.*pairwise"),
        ({"criterion": "pairwise", "pooling": 0.5}, "pooling has no effect without boundary"),
        (QUADRATIC | {"pooling": math.nan}, "from 0 to 1"),
        (QUADRATIC | {"average": True}, "average has no effect"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(gd.InputError, match=message):
        bic.search(*correlated(0, 30, 3), **options)


def test_values_whose_squares_overflow_are_refused():
    X, y = uneven(0, 40, 2, 2)
    with pytest.raises(gd.InputError, match="'x1' are too extreme"):
        bic.search(X * [1, 1e-170], y, **QUADRATIC)


def test_a_checkpoint_keeps_its_boundary(tmp_path):
    X, y = uneven(0, 60, 8, 3)
    options = {"strategy": "bound", "checkpoint": tmp_path / "c", **QUADRATIC}
    assert lists(bic.search(X, y, **options)) == lists(bic.search(X, y, **options))
    for other in ({"pooling": 0.5}, {"boundary": "linear"}):
        with pytest.raises(gd.InputError, match="boundary or pooling"):
            bic.search(X, y, **options | other)


def test_a_quadratic_model_whose_centres_disagree_with_its_terms_is_refused(tmp_path):
    model = bic.search(*uneven(0, 60, 2, 2), **QUADRATIC).rule.to_dict()
    model["centres"][0] += 1
    (tmp_path / "m").write_text(as_text(model))
    with pytest.raises(gd.InputError, match="terms do not match"):
        gd.load(tmp_path / "m")
