"""The deletion tree against exhaustive search, and the route that compiles it."""

import itertools
from functools import partial

import numpy as np
import pytest

import gpu_discrim as gd
from gpu_discrim.criteria.statistic import Scores
from gpu_discrim.kernels import drops, numba_route, set_factor, tree_task
from gpu_discrim.kernels.marks import allocates
from gpu_discrim.scheduling import costs
from gpu_discrim.strategies import bound, deletion, proofs

from .tables import correlated, lists, spectra, with_categories

KINDS = ("plain", "pairs", "triple", "ties", "sum", "spectra", "categories", "short")


def table(seed, n_features):
    """A table of each kind in turn, a function to search it with, and options."""
    generator = np.random.default_rng(seed)
    kind, task = KINDS[seed % 8], ("mahalanobis", "bic", "regress", "wilks", "split")[seed % 5]
    n_classes = int(generator.integers(2, 6)) if task in ("bic", "wilks") else 2
    n_rows = n_features + 1 if kind == "short" and task != "split" else 120
    X, y = correlated(seed, n_rows, n_features, n_classes)
    y = np.arange(n_rows) % n_classes if kind == "short" else y
    if kind == "spectra":
        X, y = spectra(seed, n_rows, n_features, noise=10 ** generator.uniform(-4, -2))
    target = y + X[:, ::3].sum(axis=1) + generator.standard_normal(n_rows)
    originals = {"pairs": [0, 1, 2], "triple": [0, 0]}.get(kind, [])
    for copy, original in enumerate(originals, 1):
        inflation = generator.choice([1e3, 5e5, 7e7, 1.5e8, 1e10])
        X[:, -copy] = np.pi * (X[:, original] + generator.standard_normal(n_rows) / inflation**0.5)
    if kind == "ties":  # each subset ties with its mirror image
        X, y, target = np.vstack([X, X[:, ::-1]]), np.tile(y, 2), np.tile(target, 2)
    if kind == "sum":
        X[:, 1] = X[:, 3] - X[:, 5] + 1.5e-4 * X[:, 1]
    if kind == "categories":
        X = with_categories(X, {1: 4, 4: 3, 6: 3})[0]
    include = sorted(generator.choice(range(2, 8), generator.integers(3), replace=False).tolist())
    options = {"include": include, "top": int(generator.choice([1, 2, 7])), "threads": 1}
    options |= {"min_size": int(generator.integers(2, 5)), "max_size": n_features - seed % 3 * 3}
    if task == "regress":
        return gd.regress, X, target, options | {"criterion": "bic"}
    return gd.search, X, y, options | {"criterion": task, "shrinkage": 0.1 * (seed % 7 == 0)}


@pytest.fixture(params=["as tuned", "no leaves", "short turns"])
def tree(request, monkeypatch):
    """No starting subset. The walk hides the tree's faults, and so does a task that ends."""
    monkeypatch.setattr(proofs, "search_beam", lambda *_: 0.0)
    monkeypatch.setattr(proofs, "seed_thresholds", lambda run: None)
    monkeypatch.setattr(bound, "trees_for", lambda *arguments: [bound.DELETION])
    if request.param != "as tuned":
        monkeypatch.setattr(deletion, "_TIGHT_LEAF_SUBSETS", 0)
    if request.param == "short turns":
        monkeypatch.setattr(costs, "BOUND_TASK_NANOSECONDS", 2e5)


@pytest.mark.parametrize("seed", range(40))
def test_the_lists_equal_those_of_exhaustive_search(seed, tree, monkeypatch):
    search, X, y, options = table(seed, 15)
    monkeypatch.setattr(proofs, "_prove_lists", prove_all_lists)
    found = search(X, y, strategy="bound", **options)
    assert "bound" in found.strategy
    assert lists(found) == lists(search(X, y, strategy="exhaustive", **options))


def prove_all_lists(run, budget, is_asked_for=True):
    bound.search_bounded(run, run.space.sizes, overall=False)


@pytest.mark.parametrize("seed", [seed for seed in range(40) if seed % 5 in (1, 2)])
def test_a_leader_of_one_size_prunes_the_others_but_not_the_best(seed, tree, monkeypatch):
    search, X, y, options = table(seed, 15)
    monkeypatch.setattr(proofs, "_prove_lists", lambda *_, **__: None)
    found, expected = (search(X, y, strategy=way, **options) for way in ("bound", "exhaustive"))
    assert (found.best.indices, found.best.score) == (expected.best.indices, expected.best.score)


def test_a_full_buffer_of_leaves_loses_nothing(monkeypatch):
    # Compiled code has the constant built in.
    monkeypatch.setattr(tree_task, "_MOST_ROWS", 3)
    monkeypatch.setattr(deletion, "_TIGHT_LEAF_SUBSETS", 0)
    search = partial(gd.search, *correlated(1, 60, 9, 3), criterion="wilks", top=2, backend="numpy")
    assert lists(search(strategy="bound")) == lists(search(strategy="exhaustive"))


def counted_seconds(monkeypatch, X, y):
    attempts = []

    def attempt(*arguments):
        attempts.append(bound.search_bounded(*arguments))
        return attempts[-1]

    monkeypatch.setattr(proofs, "search_bounded", attempt)
    gd.search(X, y, criterion="mahalanobis", strategy="bound", top=1, backend="cpu")
    return attempts[-1].seconds


@pytest.mark.parametrize("inflation", [5e5, 5e7, 1.5e8, 1e10])
def test_two_near_copies_cost_about_four_trees(inflation, monkeypatch):
    X, y = correlated(4, 200, 32)
    noise = np.random.default_rng(5).standard_normal((200, 2))
    copied = np.hstack([X, X[:, [3, 20]] + noise / inflation**0.5])
    assert counted_seconds(monkeypatch, copied, y) < 6 * counted_seconds(monkeypatch, X, y)


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_the_floors_never_exceed_the_loss_of_several_drops(n_classes):
    criterion = gd.plan(
        *correlated(n_classes, 50, 8, n_classes), criterion="wilks"
    ).problem.criterion
    statistics = deletion._statistics(criterion)
    factor, chain = set_factor.empty_factor(statistics), drops.empty_drops(8, n_classes - 1)
    value = set_factor.factorise(statistics, np.arange(8), 8, factor)[0]
    drops.begin(chain, factor.work, 8, 8, 0.0)
    floors = chain.squares[0] * chain.ceilings
    assert floors.sum() > 0.2 * np.sum(chain.squares[0] / chain.diagonals[0])
    for is_kept in map(np.array, itertools.product([False, True], repeat=8)):
        contrasts = statistics.contrasts[:, is_kept]
        inverse = np.linalg.inv(statistics.covariance[is_kept][:, is_kept])
        own = np.linalg.det(np.eye(n_classes - 1) + contrasts @ inverse @ contrasts.T)
        assert own <= value * drops.kept_by_several(floors[~is_kept].sum(), n_classes - 1) + 1e-12


@pytest.mark.parametrize("seed", [seed for seed in range(40) if seed % 5 != 2])
def test_no_subset_of_an_open_node_exceeds_its_highest_quality(seed):
    _, X, y, options = table(seed, 10)
    criterion = gd.plan(X, y, criterion=options["criterion"]).problem.criterion
    n, generator = criterion.dataset.n_features, np.random.default_rng(seed)
    nodes, best = [], np.full(n + 1, -np.inf)
    for n_fixed, size in np.sort(generator.integers(1, n, (3, 2))).tolist():
        members = generator.permutation(n).tolist()
        nodes.append([n_fixed, size, 0, 0, *members])
        for added in range(size - n_fixed + 1):
            choices = itertools.combinations(members[n_fixed:size], added)
            subsets = np.sort([[*members[:n_fixed], *own] for own in choices])
            with np.errstate(all="ignore"):
                solved = criterion.statistic.solve(
                    criterion.dataset.blocks.columns_of(subsets, np).T
                )
                qualities = np.nan_to_num(criterion.statistic.quality(Scores(*solved)), nan=-1e9)
            best[n_fixed + added] = max(best[n_fixed + added], qualities.max())
    highest = deletion.highest_qualities(criterion, nodes)
    assert np.all(highest >= best)
    assert np.array_equal(highest == -np.inf, best == -np.inf)


def test_the_highest_quality_is_exact_near_a_whole_set_and_infinite_for_a_singular_one():
    X, y = correlated(0, 60, 6)
    X[:, 5] = X[:, 0] + X[:, 1]
    criterion = gd.plan(X, y, criterion="mahalanobis").problem.criterion
    highest = partial(deletion.highest_qualities, criterion)
    result = gd.search(X[:, :5], y, criterion="mahalanobis")
    expected = [result.by_size[4][0].score, result.by_size[5][0].score, -np.inf]
    assert highest([[0, 5, 0, 0, *range(6)]])[4:] == pytest.approx(expected, rel=1e-10)
    assert highest([[2, 6, 0, 0, *range(6)]]).tolist() == [-np.inf] * 2 + [np.inf] * 5
    assert highest([]).tolist() == [-np.inf] * 7


@allocates
def gram(matrix):
    return np.dot(matrix.T, matrix)


def corner(matrix):
    return matrix[0, 0]


def corner_of_gram(matrix):
    return corner(gram(matrix))


def test_a_marked_helper_may_allocate():
    compiled = numba_route.compile_function(corner_of_gram, gram, corner)
    assert compiled(np.array([[3.0, 1.0], [4.0, 2.0]])) == 25


def test_a_change_to_any_kernel_misses_the_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(numba_route.numba.config, "CACHE_DIR", str(tmp_path))

    def misses(digest):
        monkeypatch.setattr(numba_route, "_source_digest", lambda: digest)
        compiled = numba_route._compile_function.__wrapped__(corner)
        compiled(np.eye(2))
        return len(compiled.stats.cache_misses)

    assert [misses(digest) for digest in ("before", "before", "after")] == [1, 0, 1]
