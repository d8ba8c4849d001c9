"""Rows that repeat each other, and rows that only seem to."""

import numpy as np
import pandas as pd
import pytest

import gpu_discrim as gd
from gpu_discrim.data.classes import Classes
from gpu_discrim.data.sample import take_sample
from gpu_discrim.options import Options

from . import bic


def sample_of(X, y):
    return take_sample(X, y, Options(), Classes)


def dummies(rng, n_variables):
    return pd.get_dummies(pd.DataFrame(rng.choice(["a", "b"], (300, n_variables)))).to_numpy(float)


def body(rng):
    height, weight = rng.normal([170, 70], [8, 10], (300, 2)).round().T
    return np.c_[height, weight, weight / height**2, np.sqrt(height * weight)]


INDEPENDENT = {
    "one pair of dummies": lambda rng: dummies(rng, 1),
    "four pairs of dummies": lambda rng: dummies(rng, 4),
    "an age and its square": lambda rng: rng.integers(20, 70, (300, 1)) ** [1, 2],
    "derived measures": body,
    "nothing detected": lambda rng: rng.lognormal(size=(300, 30)) * (rng.random((300, 1)) < 0.7),
    "one factor": lambda rng: rng.normal(size=(300, 1)) + rng.normal(0, 1e-3, (300, 20)),
    "a drift": lambda rng: rng.normal(size=(300, 20)).cumsum(axis=0),
}


@pytest.mark.parametrize("kind", INDEPENDENT)
def test_independent_rows_get_no_groups_and_no_notice(kind):
    for rng in map(np.random.default_rng, range(5)):
        sample = sample_of(INDEPENDENT[kind](rng), rng.integers(0, 2, 300))
        assert (sample.groups, sample.notices) == (None, [])


def test_a_second_dummy_does_not_change_the_evidence():
    X = dummies(rng := np.random.default_rng(0), 4)
    for y in (X[:, 0] + X[:, 2] + rng.normal(0, 0.7, 300) > 1, X[:, ::2].sum(axis=1) > 2):
        both, one = (gd.score(own, y, [[0]], "bic", gamma=0) for own in (X, X[:, ::2]))
        assert both == pytest.approx(one)


def test_copies_are_found_between_flags_and_despite_mixed_outcomes():
    X, y = np.random.default_rng(0).normal(size=(40, 12)), np.arange(120) // 3 % 2
    flagged = np.c_[X[:, 0], X[:, 1] > 0, X[:, 2], X[:, 3] > 0]
    assert len(set(sample_of(flagged.repeat(3, axis=0), y).groups)) == 40
    y[:30:3] ^= 1
    assert len(set(sample_of(X.repeat(3, axis=0), y).groups)) == 50


@pytest.mark.parametrize(
    ("n_samples", "n_each", "scatter", "gaps", "is_shuffled"),
    [
        (12, 12, 0.02, 0, True),
        (6, 3, 0.02, 0, True),
        (30, 3, 0.02, 0.05, True),
        (40, 3, 1, 0, False),
    ],
)
def test_near_copies_are_named(n_samples, n_each, scatter, gaps, is_shuffled):
    rng, owners = np.random.default_rng(0), np.arange(n_samples).repeat(n_each)
    owners = rng.permutation(owners) if is_shuffled else owners
    X = rng.normal(size=(n_samples, 30))[owners] + rng.normal(0, scatter, (len(owners), 30))
    X[rng.random(X.shape) < gaps] = np.nan
    assert "nearly repeat another" in sample_of(X, owners % 2).notices[0]


def test_numbered_subjects_are_found_under_any_name():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 3)
    X = pd.DataFrame(rng.normal(size=(120, 3)), columns=list("abc"))
    X["eid"] = rng.choice(10**6, 40, replace=False)[subjects]
    groups = sample_of(X, rng.integers(0, 2, 40)[subjects]).groups
    assert groups.tolist() == (3 * subjects).tolist()


def test_a_count_that_fixes_the_class_by_its_size_gives_no_groups():
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(0, 30, 200), rng.normal(size=(200, 3))]
    assert sample_of(X, X[:, 0] > 14).groups is None


def test_dropping_a_whole_class_names_the_column():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=list("abc"))
    X.loc[20:, "b"] = np.nan
    with pytest.raises(gd.InputError, match="'b' lacks 20"):
        bic.search(X, np.arange(40) >= 20, missing="drop")
