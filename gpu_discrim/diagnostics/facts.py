"""What an expert declares about features, read from TOML and checked for form."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..utils.wording import suggestion

FACTS = (
    "distributions_differ",
    "favoured_class_changes",
    "depends_in_class_1",
    "depends_in_class_2",
    "depends_everywhere",
    "conditionals_differ",
    "conditionals_continuous",
    "given_continuous",
    "given_imperfect",
    "set_beats_prior",
)
MAX_BYTES = 100_000
MAX_FEATURES = 500
Facts = dict[str, bool]
"""A fact that is unknown is absent."""
Source = str | PathLike[str] | Mapping[str, Any]


class Declaration(NamedTuple):
    name: str
    given: tuple[str, ...]
    """z: the features that this one would join."""
    facts: Facts


def read_declarations(source: Source) -> list[Declaration]:
    document = dict(source) if isinstance(source, Mapping) else _read_toml(Path(source))
    tables = document.pop("features", None)
    if not (
        isinstance(tables, Mapping)
        and tables
        and all(isinstance(table, Mapping) for table in tables.values())
    ):
        raise InputError("The facts need one table for each feature, headed [features.NAME].")
    if len(tables) > MAX_FEATURES:
        raise InputError(f"{len(tables):,} features are declared, and the limit is {MAX_FEATURES}.")
    _known_facts(document, "The top level")
    names, declarations = list(tables), []
    for place, name in enumerate(names):
        table = document | dict(tables[name])
        given = table.pop("given", names[:place])
        if not isinstance(given, list | tuple) or not all(isinstance(g, str) for g in given):
            raise InputError(f"Feature {name!r}: given must list features' names, not {given!r}.")
        if name in given:
            raise InputError(f"Feature {name!r} is given itself. List only other features.")
        if unknown := [other for other in given if other not in tables]:
            raise InputError(
                f"Feature {name!r} is given {unknown[0]!r}, which is not declared. "
                f"{suggestion(unknown[0], names)}"
            )
        declarations.append(
            Declaration(name, tuple(given), _known_facts(table, f"Feature {name!r}"))
        )
    return declarations


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{str(path)!r} is over {MAX_BYTES:,} bytes. Is it a file of facts?")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{str(path)!r} is not TOML in UTF-8: {error}.") from error


def _known_facts(table: Mapping[str, Any], where: str) -> Facts:
    for fact, value in table.items():
        if fact not in FACTS:
            raise InputError(f"{where}: there is no fact {fact!r}. {suggestion(str(fact), FACTS)}")
        if not isinstance(value, bool) and value != "unknown":
            raise InputError(f'{where}: {fact} must be true, false or "unknown", not {value!r}.')
    return {fact: value for fact, value in table.items() if isinstance(value, bool)}
