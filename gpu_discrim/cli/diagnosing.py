"""What the commands gap and usefulness share."""

from typing import Annotated, Any

import typer

from .shared import SEED
from .source import TABLE, GroupedSource, Text, Texts, option

OnlyFeatures = Annotated[Texts, option(TABLE, "Use only these columns.", "A,B")]
Exclude = Annotated[Texts, option(TABLE, "Leave out these columns.", "A,B")]
RandomState = Annotated[int, typer.Option(help=SEED, metavar="N")]


def read_arguments(
    source: GroupedSource,
    roles: dict[str, Text],
    features: Texts,
    exclude: Texts,
    classes: Texts,
    positive: Text,
) -> dict[str, Any]:
    """The arguments of a diagnostic. `roles` maps some, such as y, to the columns holding them."""
    from ..tables.names import split_names

    sample = source.read_sample(roles, classes=[*(classes or ()), positive or ""])
    return sample | {
        "features": split_names(features, sample["X"].columns, "features") or None,
        "exclude": split_names(exclude, sample["X"].columns, "exclude"),
        "classes": split_names(classes, set(sample["y"]), "classes") or None,
        "positive": positive,
    }
