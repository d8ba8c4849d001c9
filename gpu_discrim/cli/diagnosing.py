"""What the commands gap, usefulness and sample-size share."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from ..utils.markup import Block
from .output import console, print_json, tell
from .source import GroupedSource, Text, Texts

LABEL = typer.Option(help="The column of classes.", metavar="COLUMN")
OnlyFeatures = Annotated[Texts, typer.Option(help="Use only these columns.", metavar="A,B")]
Exclude = Annotated[Texts, typer.Option(help="Leave out these columns.", metavar="A,B")]
Classes = Annotated[Texts, typer.Option(help="Compare these two classes.", metavar="A,B")]
Positive = Annotated[str | None, typer.Option(help="Set this class against the rest.", metavar="A")]
Missing = Annotated[str, typer.Option(help="drop, fill or error.", metavar="WAY")]
RandomState = Annotated[int, typer.Option(help="Seeds all random choices.", metavar="N")]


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


def present(result: Any, summary: list[Block], as_json: bool) -> None:
    from ..utils.terminal import show

    for notice in getattr(result, "notices", ()):
        tell(notice)
    if as_json:
        print_json(asdict(result))
    else:
        show(console(), summary)
