import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gpu_discrim import InputError
from gpu_discrim.diagnostics import declared_usefulness, discrete_usefulness, usefulness
from gpu_discrim.diagnostics.significance import alone_p_value, conditional_p_value, holm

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


def test_the_p_values_match_the_textbook():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [40, 60])
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    # The best regions hold 25 of class 0 alone, and 50 of class 1 alone.
    assert alone_p_value(np.arange(100.0)[None], y) == pytest.approx(15 / 2**25)
    assert alone_p_value(y[None] - 0.6, y) == pytest.approx(2 / 2**40, rel=1e-9, abs=0)
    for slope, spread in ((0.7, 0), (0, 0.8)):
        z = rng.normal(size=(2, 100))
        x = slope * y * z[0] + (1 + spread * y) * rng.normal(size=100)
        difference, covariance, residuals = 0, 0, []
        for code in (0, 1):
            design = np.column_stack([np.ones(100), z.T])[y == code]
            inverse = np.linalg.inv(design.T @ design) @ design.T
            slack, error = (
                1 - np.diag(design @ inverse),
                x[y == code] - design @ inverse @ x[y == code],
            )
            difference = inverse @ x[y == code] - difference
            covariance += inverse @ np.diag((error / slack) ** 2) @ inverse.T
            residuals.append(error / np.sqrt(slack))
        wald = difference @ np.linalg.solve(covariance, difference)
        expected = 2 * min(stats.f.sf(wald / 3, 3, 37), stats.levene(*residuals).pvalue)
        assert conditional_p_value(x, z, y) == pytest.approx(expected)


def planted(rng, n_rows):
    """A shifted feature, one that follows it in one class only, and three of noise."""
    X, y = rng.normal(size=(n_rows, 5)), rng.integers(0, 2, n_rows)
    X[:, 1] = np.where(y, 0.6 * X[:, 0] + 0.8 * X[:, 1], X[:, 1])
    X[:, 0] += 1.5 * y
    return X, y


def verdicts(X, y, **options):
    return [feature.verdict for feature in usefulness(X, y, **options).features]


@pytest.mark.parametrize(
    ("n_rows", "power"), [(100, (0.70, 0.37)), (200, (1, 0.95)), (400, (1, 1))]
)
def test_power(n_rows, power):
    """A hundred runs give a standard error of up to 0.05."""
    rng = np.random.default_rng(0)
    found = np.array([verdicts(*planted(rng, n_rows)) for _ in range(100)])
    assert (found[:, :2] == [ALONE, COMBINED]).mean(axis=0) == pytest.approx(power, abs=0.12)


@pytest.mark.parametrize("kind", ["normal", "t3", "binary", "rare", "80:20"])
def test_noise_beside_a_useful_feature_is_rarely_flagged(kind):
    rng, n_flagged = np.random.default_rng(0), 0
    y = (np.arange(200) < (40 if kind == "80:20" else 100)).astype(int)
    for _ in range(100):
        X = rng.standard_t(3, (200, 5)) if kind == "t3" else rng.normal(size=(200, 5))
        if kind in ("binary", "rare"):
            X[:, 1:] = X[:, 1:] > (1.9 if kind == "rare" else 0)
        X[:, 0] += 3 * y
        n_flagged += verdicts(X, y)[1:] != [NONE] * 4
    # At the nominal 0.05, nine runs of a hundred are two standard errors too many.
    assert n_flagged < 9


def test_the_gate():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    assert verdicts(X, X[:, 0] * X[:, 1] > 0) == [COMBINED, COMBINED, NONE]
    # The shift is plain, but the small class is the likelier almost nowhere.
    y = np.arange(2000) < 100
    result = usefulness(rng.normal(size=(2000, 2)) + np.outer(y, [0.6, 0]), y)
    assert result.features[0].p_conditional < 0.01
    assert (result.set_is_useful, result.features[0].verdict) == (False, NONE)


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


def test_wide_tables():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    result = usefulness(rng.normal(size=(60, 40)) + np.outer(y, np.eye(40)[0] * 9), y)
    assert [f.verdict for f in result.features] == [ALONE] + [NONE] * 39
    assert "need 45 rows a class" in result.notices[0]
    with pytest.raises(InputError, match="limit is 271 columns"):
        usefulness(rng.normal(size=(1000, 300)), np.arange(1000) % 2)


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
        (["--facts", "absent.toml"], "Cannot read 'absent.toml'"),
    ],
)
def test_bad_commands(arguments, message):
    output = invoke("usefulness", *arguments)
    assert (output.exit_code, output.stdout) == (2, "")
    assert message in output.stderr
