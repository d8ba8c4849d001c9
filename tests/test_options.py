"""The functions, estimators, commands and docs offer the same options."""

import inspect
import re
from dataclasses import fields

import pytest
from typer.main import get_command

import gpu_discrim as gd
from gpu_discrim import options, strategies
from gpu_discrim.cli import app
from gpu_discrim.criteria import DEFINITIONS
from gpu_discrim.data.classes import Classes
from gpu_discrim.data.target import Target
from gpu_discrim.scheduling import hardware
from gpu_discrim.utils.wording import flag

from .tables import correlated
from .test_cli import invoke
from .test_project import ROOT

DEFAULTS = {field.name: field.default for field in fields(options.Options)}
FOR_A_TARGET = {name: own for name, own in DEFAULTS.items() if name not in Target.unused_options}
NOT_FOR_ESTIMATORS = {"classes", "positive", "check", "devices", "client", "checkpoint", "groups"}


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def defaults_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {own.name: own.default for own in parameters if own.name not in ("X", "y", "progress")}


def flags_of(command):
    parameters = get_command(app).commands[command].params
    return {own.opts[0]: own.default for own in parameters if own.opts[0].startswith("--")}


def test_search_has_and_describes_every_option():
    assert defaults_of(gd.search) == DEFAULTS
    described = set(re.findall(r"^ {4}(\w+): ", inspect.getdoc(gd.search), re.MULTILINE))
    assert described == {*DEFAULTS, "X", "y", "progress", "InputError", "BackendError"}


@pytest.mark.parametrize(
    ("estimator", "offered"),
    [(gd.SubsetDiscriminantAnalysis, DEFAULTS), (gd.SubsetRegressor, FOR_A_TARGET)],
)
def test_the_estimators_have_the_functions_options(estimator, offered):
    expected = {name: value for name, value in offered.items() if name not in NOT_FOR_ESTIMATORS}
    if "fit" in expected:  # the method has that name
        expected["weights"] = expected.pop("fit")
    assert defaults_of(estimator) == expected | {"top": 1}
    assert all(f"`{name}`" in page("models") for name in NOT_FOR_ESTIMATORS)


@pytest.mark.parametrize(
    ("command", "offered"),
    [
        ("search", DEFAULTS),
        ("regress", FOR_A_TARGET),
        ("assess", {name: own for name, own in DEFAULTS.items() if name != "checkpoint"}),
    ],
)
def test_the_commands_have_the_functions_options(command, offered):
    flags = flags_of(command)
    assert set(flags) & set(map(flag, DEFAULTS)) == set(map(flag, offered))
    for name, default in offered.items():
        own = flags[flag(name)]
        assert (float(own) if isinstance(default, float) else own) == (
            None if default == () else default
        ), name


@pytest.mark.parametrize(
    ("command", "pages"),
    [
        ("search", ["command-line"]),
        ("regress", ["command-line", "regression"]),
        ("assess", ["command-line", "assessment"]),
        ("validate", ["command-line", "validation"]),
        ("sample-size", ["command-line", "sample-size"]),
        ("predict", ["command-line", "models"]),
    ],
)
def test_the_docs_name_every_flag(command, pages):
    assert set(flags_of(command)) <= set(re.findall(r"--[a-z-]+", "".join(map(page, pages))))


def test_the_docs_table_has_only_real_flags_with_their_defaults():
    flags = flags_of("search") | {"--no-log": None}
    for names, shown in re.findall(r"^\| (`--.*?) \|(.*?)\|", page("command-line"), re.MULTILINE):
        for name in re.findall(r"--[a-z-]+", names):
            if (default := flags[name]) not in (None, False):
                assert str(default).removesuffix(".0") in re.findall(r"\w+", shown), name
    left_out = re.search(r"except (.*?)\.\s", page("regression"), re.DOTALL)[1]
    assert set(re.findall(r"--[a-z-]+", left_out)) == set(map(flag, Target.unused_options))


def test_the_choices_are_those_that_exist_and_are_documented():
    criteria = {"auto", *(definition.name for definition in DEFINITIONS[Classes])}
    for choices, existing, name in (
        (options.CRITERIA, criteria, "criteria"),
        (options.STRATEGIES, strategies.STRATEGIES, "strategies"),
        (options.BACKENDS, {"auto", *hardware.BACKENDS}, "command-line"),
    ):
        assert set(choices) == set(existing)
        assert all(f"`{own}`" in page(name) and own in gd.search.__doc__ for own in choices)


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ({"criterion": "split", "gamma": 0.5}, "gamma"),
        ({"strategy": "exhaustive", "effort": 2}, "effort"),
        ({"backend": "cpu", "devices": [0]}, "devices"),
        ({"client": object(), "threads": 2}, "threads"),
    ],
)
@pytest.mark.parametrize("function", [gd.search, gd.regress, gd.assess])
def test_an_option_without_effect_is_refused(function, given, name):
    with pytest.raises(gd.InputError, match=f"^{name} has no effect"):
        function(*correlated(0, 30, 3), **given)


@pytest.mark.parametrize("given", [{"max_size": 2}, {"top": 1}, {"effort": 2}, {"priors": "equal"}])
def test_score_refuses_what_does_not_shape_a_score(given):
    with pytest.raises(gd.InputError, match=f"^{next(iter(given))} has no effect"):
        gd.score(*correlated(0, 30, 3), [[0]], **given)


def test_an_estimator_takes_any_criterion_and_refuses_what_it_ignores():
    X, y = correlated(0, 30, 3)
    assert gd.SubsetDiscriminantAnalysis("loo").fit(X, y).result_.criterion == "loo"
    with pytest.raises(gd.InputError, match="gamma has no effect"):
        gd.SubsetDiscriminantAnalysis("loo", gamma=0.3).fit(X, y)


def test_a_notice_spells_options_as_its_reader_does(example, cancer):
    output = invoke("search", example, "--label", "diagnosis", "--strategy", "beam")
    assert "--strategy exhaustive with --max-size 3" in output.stderr
    notice = gd.search(*cancer, criterion="bic", strategy="beam").notices[-1]
    assert "strategy='exhaustive' with max_size=3" in notice
    assert "--" not in notice
    refused = invoke("search", example, "--label", "diagnosis", "--check-column", "x")
    assert "--check-column has no effect with --criterion" in refused.stderr
