"""gpu-discrim gap"""

from typing import TYPE_CHECKING, Annotated

import typer

from ..utils.markup import Block, Heading, Paragraph
from .diagnosing import Exclude, OnlyFeatures, RandomState, read_arguments
from .output import present, tell
from .shared import LABEL, AsJson, Classes, Missing, Positive
from .source import GroupedSource, Text, option, spelled_out

if TYPE_CHECKING:
    from ..diagnostics import Gap

_BOUNDED = "For bounded classes"


@spelled_out
def gap(
    source: GroupedSource,
    label: Annotated[str, LABEL],
    confidence: Annotated[float, typer.Option(help="The confidence level.", metavar="X")] = 0.95,
    standardise: Annotated[
        bool, typer.Option("--standardise", help="Measure distances in standard deviations.")
    ] = False,
    bounded: Annotated[
        bool,
        typer.Option(
            "--bounded",
            help="The classes have sharp edges: add an estimate and an interval.",
            rich_help_panel=_BOUNDED,
        ),
    ] = False,
    interval: Annotated[
        Text, option(_BOUNDED, "closest-pairs (the default), or the published weibull.", "NAME")
    ] = None,
    n_groups: Annotated[
        int | None,
        option(
            _BOUNDED,
            "How many smallest distances the Weibull law is fitted to; 100 by default.",
            "N",
        ),
    ] = None,
    probability: Annotated[
        float | None,
        option(_BOUNDED, "The chance that each of those is within --tail; 0.95 by default.", "X"),
    ] = None,
    tail: Annotated[
        float | None,
        option(_BOUNDED, "The share of all distances that count as small; 0.01 by default.", "X"),
    ] = None,
    features: OnlyFeatures = None,
    exclude: Exclude = None,
    classes: Classes = None,
    positive: Positive = None,
    missing: Missing = "drop",
    random_state: RandomState = 0,
    as_json: AsJson = False,
) -> None:
    """Bound the smallest distance between two classes."""
    from .. import diagnostics

    result = diagnostics.gap(
        **read_arguments(source, {"y": label}, features, exclude, classes, positive),
        bounded=bounded,
        interval=interval,
        confidence=confidence,
        standardise=standardise,
        n_groups=n_groups,
        probability=probability,
        tail=tail,
        missing=missing,
        random_state=random_state,
    )
    tell(*result.notices)
    present(result, _summary(result), as_json)


def _summary(result: "Gap") -> list[Block]:
    units = "standard deviations" if result.standardised else "the table's units"
    confidence = f"{100 * result.confidence:g}%"
    first, second = (row + 1 for row in result.closest_rows)
    closest = result.closest_distances[0]
    lines = [
        f"Closest pair: {closest:.4g}, data rows {first} and {second}. The gap is no larger.",
        f"With {confidence} confidence, at most {100 * result.closer_share:.3g}% of future pairs "
        "are closer than that.",
    ]
    if closest == 0:
        lines = [f"The gap is 0: data rows {first} and {second} are the same point."]
    elif not result.bounded:
        lines.append(
            "The gap may still be 0, as it is for any two normal classes. If you know that the "
            "classes have sharp edges, --bounded adds an estimate and an interval."
        )
    else:
        limits = f"{result.lower:.4g} to {result.upper:.4g}"
        estimate = "none" if result.estimate is None else f"{result.estimate:.4g}"
        relation = "are apart" if 0 < result.lower <= closest else "may touch or overlap"
        lines += [
            "If the classes are bounded and have sharp edges:",
            f"  {confidence} interval ({result.interval}): {limits}",
            f"  Weibull estimate: {estimate}",
            f"  The classes {relation}.",
        ]
    title = f"Gap between the classes {result.classes[0]} and {result.classes[1]}, in {units}"
    return [Heading(title), *map(Paragraph, lines)]
