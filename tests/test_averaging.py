import itertools

import numpy as np
import pytest

import gpu_discrim as gd

from . import bic, textbook
from .tables import correlated, with_categories


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_averaged_rule_equals_the_textbooks(n_classes, backend):
    X, y = correlated(0, 60, 7, n_classes)
    frame, coded, blocks = with_categories(X, {3: 3})
    frame["f5"] = 1.0
    by_size = textbook.search(coded, y, "bic", range(1, 7), 100, exclude=[5], blocks=blocks)
    chosen, scores = zip(*itertools.chain(*by_size.values()), strict=True)
    weights = np.exp(np.array(scores) / 2) / np.exp(np.array(scores) / 2).sum()
    columns = (coded[:, np.concatenate([blocks[f] for f in subset])] for subset in chosen)
    odds = np.tensordot(weights, [textbook.log_odds(own, y, own) for own in columns], 1)
    result = bic.search(frame, y, average=True, backend=backend)
    inclusion = weights @ [np.isin(range(7), subset) for subset in chosen]
    assert result.inclusion_probabilities == pytest.approx(inclusion, abs=0.003)
    assert result.rule.log_odds(frame) == pytest.approx(odds, abs=0.02)
    assert not result.average_is_approximate


@pytest.mark.parametrize("table", ["cancer", "noise"])
def test_inclusion_probabilities_are_within_a_hundredth_of_brute_force(table, cancer):
    X, y = cancer[0][:, 12:], cancer[1]
    if table == "noise":
        X, y = np.random.default_rng(1).standard_normal((40, 18)), np.arange(40) % 2
    total, inclusion = 0.0, np.zeros(18)
    for size in range(1, 19):
        chosen = np.array(list(itertools.combinations(range(18), size)))
        weights = np.exp(gd.score(X, y, chosen) / 2)
        total += weights.sum()
        inclusion += np.bincount(chosen.ravel(), np.repeat(weights, size), 18)
    result = bic.search(X, y, average=True)
    assert result.inclusion_probabilities == pytest.approx(inclusion / total, abs=0.01)
    again = bic.search(X, y, average=True, threads=1)
    assert again.inclusion_probabilities == pytest.approx(result.inclusion_probabilities, abs=1e-12)


def test_a_heuristic_average_is_marked():
    X, y = correlated(2, 100, 22)
    exact, rough = (bic.search(X, y, average=True, effort=e) for e in (1, 0.0002))
    assert (exact.average_is_approximate, rough.average_is_approximate) == (False, True)
    assert any("approximate" in notice for notice in rough.notices)
    wide = bic.search(*correlated(3, 60, 300), average=True, effort=0.02)
    assert wide.average_is_approximate
    assert 1 <= wide.inclusion_probabilities.sum() <= max(wide.by_size) + 1e-9


def test_averaging_needs_bic():
    with pytest.raises(gd.InputError, match="average has no effect with criterion='loo'"):
        gd.search(*correlated(0, 30, 3), average=True, criterion="loo")
