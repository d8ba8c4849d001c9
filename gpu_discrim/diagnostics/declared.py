"""Fainzilberg's theorems on the usefulness of a feature, applied to declared facts."""

from dataclasses import dataclass
from typing import NamedTuple

from ..errors import InputError
from .facts import FACTS, Declaration, Facts, Source, read_declarations


class _Rule(NamedTuple):
    premises: Facts
    verdict: str
    reason: str


_SAME = {"distributions_differ": False}
_INDEPENDENT = {"depends_in_class_1": False, "depends_in_class_2": False}
_ONE_CLASS_ONLY = [_INDEPENDENT | {fact: True} for fact in _INDEPENDENT]
_REGULAR = {"set_beats_prior": True, "given_imperfect": True, "given_continuous": True}
_CONDITIONALS = {"conditionals_differ": True, "conditionals_continuous": True}

_IMPLICATIONS: list[tuple[Facts, str, bool]] = [
    ({"favoured_class_changes": True}, "distributions_differ", True),
    (_SAME, "favoured_class_changes", False),
    ({"given_imperfect": False}, "set_beats_prior", True),
    # Without dependence, p(x|z) is p(x).
    *(
        (_INDEPENDENT | {known: value}, implied, value)
        for known, implied in (
            ("distributions_differ", "conditionals_differ"),
            ("conditionals_differ", "distributions_differ"),
        )
        for value in (True, False)
    ),
    # One class keeps the common p(x) at every z, and the other leaves it at every z.
    *(
        (_SAME | one_class | {"depends_everywhere": True}, "conditionals_differ", True)
        for one_class in _ONE_CLASS_ONLY
    ),
    (_INDEPENDENT, "depends_everywhere", False),
]
_USELESS = [
    _Rule({"given_imperfect": False}, "useless", "the given features make no error"),
    _Rule({"set_beats_prior": False}, "useless", "the whole set is useless"),
    _Rule(_SAME | _INDEPENDENT, "useless", "same distributions, and independent"),
]
_THEOREMS = [
    _Rule(_REGULAR | _INDEPENDENT | {"distributions_differ": True}, "useful", "theorem 1"),
    *(
        _Rule(_REGULAR | _CONDITIONALS | {fact: True}, "useful", "theorem 2")
        for fact in _INDEPENDENT
    ),
]


@dataclass(frozen=True)
class DeclaredFeature:
    """What follows from the facts declared of one feature."""

    name: str
    """The feature's name."""
    given: tuple[str, ...]
    """The features that it would join."""
    alone: str
    """On its own it is "useful", "useless" or "undetermined"."""
    added: str
    """The same verdict on adding it to `given`, or "first" if that is empty."""
    reason: str
    """The theorem or the facts behind `added`."""
    missing: tuple[str, ...]
    """Unknown facts that could settle what is undetermined."""


@dataclass(frozen=True)
class DeclaredUsefulness:
    """What `declared_usefulness` returns."""

    features: tuple[DeclaredFeature, ...]
    """The verdicts, in the order of declaration."""


def declared_usefulness(facts: Source) -> DeclaredUsefulness:
    """Apply Fainzilberg's theorems on usefulness to what is known of the features, without data.

    Args:
        facts: The path of a TOML file with a table `[features.NAME]` of facts for each feature, or
            a mapping of the same form.

    Returns:
        The verdicts on each feature.

    Raises:
        InputError: The facts are malformed, or contradict each other.
    """
    declarations = read_declarations(facts)
    useful_alone = {d.name for d in declarations if d.facts.get("favoured_class_changes")}
    return DeclaredUsefulness(tuple(_judge(d, useful_alone) for d in declarations))


def _judge(declaration: Declaration, useful_alone: set[str]) -> DeclaredFeature:
    name, given, _ = declaration
    facts = _with_consequences(declaration, useful_alone)
    changes = facts.get("favoured_class_changes")
    alone = {True: "useful", False: "useless", None: "undetermined"}[changes]
    missing = {"favoured_class_changes"} if changes is None else set()
    rules = _USELESS + _THEOREMS
    if not given:
        added, reason = "first", "no feature is given"
    elif rule := next((rule for rule in rules if _hold(rule.premises, facts)), None):
        added, reason = rule.verdict, rule.reason
    else:
        unknown = {
            fact
            for rule in rules
            if all(facts.get(fact, value) == value for fact, value in rule.premises.items())
            for fact in rule.premises.keys() - facts.keys()
        }
        added = "undetermined"
        reason = "facts are missing" if unknown else "neither theorem applies"
        missing |= unknown
    return DeclaredFeature(
        name, given, alone, added, reason, tuple(sorted(missing, key=FACTS.index))
    )


def _with_consequences(declaration: Declaration, useful_alone: set[str]) -> Facts:
    name, given, declared = declaration
    facts = dict(declared)

    def conclude(fact: str, value: bool, cause: str) -> None:
        if facts.setdefault(fact, value) != value:
            raise InputError(
                f"Feature {name!r}: {_stated({fact: not value})} contradicts {cause}. "
                "Correct one of them."
            )

    if members := useful_alone.intersection([name, *given]):
        conclude("set_beats_prior", True, f"{min(members)!r} being useful alone")
    n_known = -1
    while n_known < len(facts):
        n_known = len(facts)
        for premises, fact, value in _IMPLICATIONS:
            if _hold(premises, facts):
                conclude(fact, value, _stated(premises))
    return facts


def _hold(premises: Facts, facts: Facts) -> bool:
    return premises.items() <= facts.items()


def _stated(facts: Facts) -> str:
    return " and ".join(f"{fact} = {str(value).lower()}" for fact, value in facts.items())
