import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from benchmarks import usefulness as study
from gpu_discrim import InputError
from gpu_discrim.diagnostics import declared_usefulness, discrete_usefulness, usefulness
from gpu_discrim.diagnostics.conditional import conditional_p_values
from gpu_discrim.diagnostics.evidence import holm
from gpu_discrim.diagnostics.marginal import alone_p_value
from gpu_discrim.diagnostics.stepwise import Stepwise, standardised, terms_of

from .test_cli import invoke

STEEL = Path(__file__).parents[1] / "examples" / "steel_thermogram.toml"
ALONE, COMBINED, NONE = "useful on its own", "useful only in combination", "no evidence"
REGULAR = {"given_continuous": True, "given_imperfect": True}
INDEPENDENT = {"depends_in_class_1": False, "depends_in_class_2": False}
FIRST = REGULAR | INDEPENDENT | {"distributions_differ": True, "set_beats_prior": True}
SECOND = REGULAR | {
    "set_beats_prior": True,
    "depends_in_class_2": True,
    "conditionals_differ": True,
    "conditionals_continuous": True,
}


def judge(facts):
    return declared_usefulness({"features": {"z": {}, "x": facts}}).features[1]


def test_the_steel_thermogram():
    features = declared_usefulness(STEEL).features
    assert [(f.name, f.alone, f.added) for f in features] == [
        ("duration", "useful", "first"),
        ("temperature", "useless", "useful"),
        ("onset time", "useless", "useless"),
        ("type", "useless", "useful"),
    ]
    assert (features[1].reason, features[3].reason) == ("theorem 2", "theorem 1")


@pytest.mark.parametrize(("facts", "reason"), [(FIRST, "theorem 1"), (SECOND, "theorem 2")])
def test_a_theorem_needs_every_premise(facts, reason):
    assert (judge(facts).added, judge(facts).reason) == ("useful", reason)
    for fact in facts:
        verdict = judge(facts | {fact: "unknown"})
        assert verdict.added == "undetermined"
        assert fact in verdict.missing
    assert judge(facts | {"given_continuous": False}).reason == "neither theorem applies"
    assert judge(facts | {"given_imperfect": False}).added == "useless"
    assert judge(facts | {"set_beats_prior": False}).added == "useless"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "one table for each feature"),
        ("[features.x", "is not TOML"),
        pytest.param("#" * 100_001, "over 100,000 bytes", id="large"),
        pytest.param("".join(f"[features.x{i}]\n" for i in range(501)), "limit is 500", id="many"),
        ("[features.x]\ndistribution_differ = true", "Did you mean 'distributions_differ'"),
        ("given_imperfect = 1\n[features.x]", "must be true, false or"),
        ("[features.x]\ngiven = ['z']", "'z', which is not declared"),
        ("[features.x]\ngiven = ['x']", "given itself"),
        ("[features.x]\ngiven = 'z'", "given must list"),
        (
            "[features.x]\nfavoured_class_changes = true\ndistributions_differ = false",
            "distributions_differ = false contradicts favoured_class_changes = true",
        ),
        (
            "[features.z]\nfavoured_class_changes = true\n[features.x]\nset_beats_prior = false",
            "contradicts 'z' being useful alone",
        ),
    ],
)
def test_bad_facts(tmp_path, text, message):
    (path := tmp_path / "facts.toml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        declared_usefulness(path)


def from_joint(joint):
    cells = np.array(list(np.ndindex(joint.shape)))
    return discrete_usefulness(cells[:, 1:], cells[:, 0], joint.ravel())


def test_theorem_1_fails_for_discrete_features():
    z, x = np.array([[0.9, 0.1], [0.1, 0.9]]), np.array([[0.6, 0.4], [0.4, 0.6]])
    result = from_joint(z[:, :, None] * x[:, None, :] / 2)
    z, x = result.features
    assert (z.error_alone, x.error_alone, result.bayes_error) == pytest.approx((0.1, 0.4, 0.1))
    assert (x.useful_alone, x.useful_with_others, z.useful_with_others) == (True, False, True)


def test_a_distribution_may_have_two_or_three_cells():
    result = discrete_usefulness([[0], [1], [1]], ["a", "a", "b"], [3, 1, 4])
    assert (result.prior_error, result.bayes_error) == pytest.approx((1 / 2, 1 / 8))
    assert discrete_usefulness([["u"], ["v"]], ["a", "b"]).bayes_error == 0


def test_random_tables_with_ties_match_integer_arithmetic():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(200):
        counts = rng.integers(0, 4, (2, 2, 3, 2)) + np.array([0, 1]).reshape(2, 1, 1, 1)
        result, errors = from_joint(counts / 10), counts.min(axis=0).sum()
        for axis, feature in enumerate(result.features, 1):
            without = counts.sum(axis=axis).min(axis=0).sum()
            alone = counts.sum(axis=tuple({1, 2, 3} - {axis})).min(axis=0).sum()
            assert (feature.error_without, feature.error_alone) == pytest.approx(
                (without / counts.sum(), alone / counts.sum())
            )
            assert feature.useful_with_others == (without > errors)
            assert feature.useful_alone == (alone < counts.sum(axis=(1, 2, 3)).min())
            seen.add((feature.useful_alone, feature.useful_with_others))
    assert len(seen) == 4


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, 1], "shape"), ([1, -1, 1, 1], "row 2 is -1"), ([0] * 4, "zero"), (["a"] * 4, "numbers")],
)
def test_bad_weights(weights, message):
    with pytest.raises(InputError, match=message):
        discrete_usefulness([[0], [1], [0], [1]], [0, 0, 1, 1], weights)


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_the_p_values_alone_match_the_textbook():
    y = np.repeat([False, True], 100)
    noise = np.random.default_rng(0).normal(size=200)
    shifted, spread = np.round(noise + 0.6 * y, 1), noise * (1 + y)
    wilcoxon = stats.mannwhitneyu(shifted[y], shifted[~y], use_continuity=False).pvalue
    assert alone_p_value(shifted, False, y) == pytest.approx(2 * wilcoxon)
    assert alone_p_value(spread, False, y) == pytest.approx(
        4 * stats.mood(spread[y], spread[~y]).pvalue
    )
    levels = np.repeat([0.0, 1, 2, 0, 1, 2], [50, 30, 20, 25, 35, 40])
    pearson = stats.chi2_contingency([[50, 30, 20], [25, 35, 40]]).pvalue
    assert alone_p_value(levels, True, y) == pytest.approx(2 * pearson)


def test_the_regressions_find_their_terms_and_match_the_textbook():
    rng = np.random.default_rng(0)
    z, w = rng.normal(size=(2, 500))
    stepwise = Stepwise([terms_of(z, False), terms_of(w, False)])
    target = standardised(z * w + 0.1 * rng.normal(size=500))
    fit = stepwise.least_squares(target)
    assert fit.variances[0] < 0.03
    expected = target - np.linalg.lstsq(fit.design.T, target)[0] @ fit.design
    assert fit.residuals == pytest.approx(expected, abs=1e-5)
    y = 1.0 * (z**2 + rng.logistic(size=500) > 1)
    fit = stepwise.logistic(y)
    model = LogisticRegression(C=9, fit_intercept=False, tol=1e-8).fit(fit.design.T, y)
    assert len(fit.added) > 0
    assert fit.residuals == pytest.approx(y - model.predict_proba(fit.design.T)[:, 1], abs=0.005)


def planted(rng, n_rows):
    """A shifted feature, one that follows it in one class only, and three of noise."""
    X, y = rng.normal(size=(n_rows, 5)), rng.integers(0, 2, n_rows)
    X[:, 1] = np.where(y, 0.6 * X[:, 0] + 0.8 * X[:, 1], X[:, 1])
    X[:, 0] += 1.5 * y
    return X, y


def verdicts(X, y, **options):
    return [feature.verdict for feature in usefulness(X, y, **options).features]


def flagged(tables, outcome, sizes, n_runs):
    return {
        name: study.share_of_runs(columns, outcome, sizes, n_runs)
        for name, columns in tables.items()
    }


@pytest.mark.parametrize("sizes", [(50, 50), (180, 20)])
def test_noise_is_rarely_called_useful(sizes):
    shares = flagged(study.NOISE, lambda found: set(found) != {NONE}, sizes, 20)
    assert np.mean(list(shares.values())) <= 0.1


@pytest.mark.parametrize("sizes", [(200, 200), (360, 40)])
def test_a_function_of_other_features_is_rarely_useful_in_combination(sizes):
    shares = flagged(study.REDUNDANT, lambda found: found[0] == COMBINED, sizes, 10)
    assert np.mean(list(shares.values())) <= 0.05
    assert max(shares.values()) <= 0.3


def test_power():
    shift = study.USEFUL_ALONE["A shift of 1 deviation among ten"]
    assert study.share_of_runs(shift, lambda found: found[0] == ALONE, (50, 50), 30) >= 0.8
    for tables, verdict in ((study.USEFUL_ALONE, ALONE), (study.USEFUL_IN_COMBINATION, COMBINED)):
        shares = flagged(tables, lambda found, own=verdict: found[0] == own, (250, 250), 5)
        assert min(shares.values()) >= 0.8, shares


def test_class_sizes_are_not_priors():
    y = np.arange(2000) < 100
    X = np.random.default_rng(0).normal(size=(2000, 2)) + np.outer(y, [0.6, 0])
    assert verdicts(X, y) == [ALONE, NONE]


def test_a_suppressor_that_ranks_would_blur():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    x = rng.normal(size=400)
    X = np.column_stack([x, x + 1e-3 * (2 * y + rng.normal(size=400))])
    assert verdicts(X, y) == verdicts(X * [1e-200, 1e200], y) == [COMBINED, COMBINED]


def test_copied_rows_are_no_new_evidence():
    X, y = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) % 2
    X[:, 0] += 0.8 * y
    once, often = usefulness(X, y), usefulness(np.tile(X, (5, 1)), np.tile(y, 5))
    assert (often.features, often.class_sizes) == (once.features, (20, 20))


def test_a_feature_may_be_constant_in_the_drawn_rows():
    features = [np.random.default_rng(0).normal(size=100), np.zeros(100)]
    first, second = conditional_p_values(features, [False, False], np.arange(100) % 2 == 0)
    assert 0.05 < first <= second == 1


def test_a_tall_table_is_sampled_for_combinations():
    X, y = planted(np.random.default_rng(0), 12_000)
    result = usefulness(X[:, :3], y)
    assert [f.verdict for f in result.features] == [ALONE, COMBINED, NONE]
    assert result.notices == ("Combinations were tested on 10,000 random rows.",)


def test_copies_categories_and_exact_fits():
    X, y = planted(np.random.default_rng(1), 400)
    frame = pd.DataFrame(X, columns=list("abcde")).assign(
        copy=X[:, 2],
        kind=np.where(X[:, 3] > 1, "u", np.where((np.arange(400) % 7 > 0) == y, "v", "w")),
        once=np.arange(400) == 7,
    )
    assert verdicts(frame, y, exclude="d") == [ALONE, COMBINED, NONE, NONE, NONE, ALONE, NONE]
    mirrored = np.column_stack([X[:, 2], X[:, 2] * (2 * y - 1)])
    assert verdicts(mirrored, y) == [COMBINED, COMBINED]


@pytest.mark.parametrize(
    ("shape", "notice"),
    [((60, 2000), "need 2,005 rows a class"), ((1000, 300), "limit is 271 columns"), ((60, 1), "")],
)
def test_a_test_that_did_not_run_has_no_p_value(shape, notice):
    X, y = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 2
    X[:, 0] += 2 * y
    result = usefulness(X, y)
    assert [f.verdict for f in result.features] == [ALONE] + [NONE] * (shape[1] - 1)
    assert {f.p_conditional for f in result.features} == {None}
    assert notice in "".join(result.notices)


def test_the_command_on_a_wide_table(tmp_path):
    X, y = np.random.default_rng(0).normal(size=(60, 80)), np.arange(60) % 2
    X[:, 7] += 3 * y
    pd.DataFrame(X).add_prefix("g").assign(y=y).to_csv(path := tmp_path / "t.csv", index=False)
    output = invoke("usefulness", path, "--label", "y")
    assert re.search(f"g7 +{ALONE} .* not run\nNo evidence for 79 ", output.stdout)
    assert "name fewer in --features" in output.stderr
    document = json.loads(invoke("usefulness", path, "--label", "y", "--json").stdout)
    assert [f["p_conditional"] for f in document["features"]] == [None] * 80


def test_the_command(tmp_path):
    assert re.search("temperature .* theorem 2", invoke("usefulness", "--facts", STEEL).stdout)

    X, y = planted(np.random.default_rng(1), 400)
    path = tmp_path / "table.csv"
    pd.DataFrame(X, columns=list("abcde")).assign(y=y).to_csv(path, index=False)
    assert re.search(f"b +{COMBINED}", invoke("usefulness", path, "--label", "y").stdout)
    output = invoke("usefulness", path, "--label", "y", "--features", "a,c", "--json")
    assert [f["verdict"] for f in json.loads(output.stdout)["features"]] == [ALONE, NONE]

    cells = itertools.product(enumerate("uvw"), (0, 1), (0, 1))
    rows = [(a, b, y, 9 if (code + b) % 2 == y else 1) for (code, a), b, y in cells]
    pd.DataFrame(rows, columns=["a", "b", "y", "n"]).to_csv(path, index=False)
    output = invoke("usefulness", path, "--label", "y", "--discrete", "--weight", "n")
    assert "Bayes error: 0.1 with all features, 0.5 with none." in output.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give a table and its --label"),
        (["t.csv", "--facts", STEEL], "--facts takes no table"),
        (["t.csv", "--label", "y", "--weight", "n"], "Add --discrete"),
        (["--facts", STEEL, "--alpha", "0.05"], "--alpha has no effect with --facts"),
        (["--facts", STEEL, "--missing", "fill"], "--missing has no effect with --facts"),
        (["t.csv", "--label", "y", "--discrete", "--alpha", "0.1"], "no effect with --discrete"),
        (["--random-state", "1", "--facts", "absent.toml"], "Cannot read 'absent.toml'"),
    ],
)
def test_bad_commands(arguments, message):
    output = invoke("usefulness", *arguments)
    assert (output.exit_code, output.stdout) == (2, "")
    assert message in output.stderr


def test_a_number_with_telling_gaps_is_still_a_number():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    shared = rng.normal(size=400)
    X = np.c_[shared + y, shared + 0.3 * rng.normal(size=400)]
    X[1:60:2, 0] = np.nan
    result = usefulness(X, y, missing="fill")
    assert "follows the outcome" in result.notices[0]
    assert [feature.verdict for feature in result.features] == [ALONE, COMBINED]


def test_the_logistic_fit_of_many_terms_is_the_optimum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 400))
    y = 1.0 * (X[0] + X[1] * X[2] + rng.normal(size=400) > 0)
    fit = Stepwise([terms_of(own, False) for own in X]).logistic(y)
    textbook = LogisticRegression(C=9, fit_intercept=False, tol=1e-8, max_iter=999)
    chances = textbook.fit(fit.design.T, y).predict_proba(fit.design.T)[:, 1]
    assert len(fit.added)
    assert y - fit.residuals == pytest.approx(chances, abs=0.01)
