"""gpu-discrim gap"""

from typing import TYPE_CHECKING, Annotated

import typer

from ..utils.markup import Block, Heading, Paragraph
from .diagnosing import (
    LABEL,
    Classes,
    Exclude,
    Missing,
    OnlyFeatures,
    Positive,
    RandomState,
    present,
    read_arguments,
)
from .output import AsJson, plain_errors
from .request import TablePath

if TYPE_CHECKING:
    from ..diagnostics import Gap


def gap(
    table: TablePath,
    label: Annotated[str, LABEL],
    interval: Annotated[
        str, typer.Option(help="closest-pairs, or the published weibull.", metavar="NAME")
    ] = "closest-pairs",
    confidence: Annotated[float, typer.Option(help="Of the interval.", metavar="X")] = 0.95,
    standardise: Annotated[
        bool, typer.Option("--standardise", help="Measure in standard deviations.")
    ] = False,
    n_groups: Annotated[int, typer.Option(help="Minima in the Weibull fit.", metavar="N")] = 100,
    probability: Annotated[
        float, typer.Option(help="That a group reaches the tail.", metavar="X")
    ] = 0.95,
    tail: Annotated[
        float, typer.Option(help="The share of distances that count as small.", metavar="X")
    ] = 0.01,
    features: OnlyFeatures = None,
    exclude: Exclude = None,
    classes: Classes = None,
    positive: Positive = None,
    missing: Missing = "drop",
    random_state: RandomState = 0,
    as_json: AsJson = False,
) -> None:
    """Estimate and bound the smallest distance between two classes."""
    from .. import diagnostics

    with plain_errors():
        result = diagnostics.gap(
            **read_arguments(table, {"y": label}, features, exclude, classes),
            interval=interval,
            confidence=confidence,
            standardise=standardise,
            n_groups=n_groups,
            probability=probability,
            tail=tail,
            positive=positive,
            missing=missing,
            random_state=random_state,
        )
    present(result, _summary(result), as_json)


def _summary(result: "Gap") -> list[Block]:
    units = "standard deviations" if result.standardised else "the table's units"
    confidence = f"{100 * result.confidence:g}%"
    first, second = (row + 1 for row in result.closest_rows)
    if result.closest_distances[0] == 0:
        conclusion = "The classes share a point."
    elif 0 < result.lower <= result.closest_distances[0]:
        conclusion = "The classes are apart, if they are bounded and have sharp edges."
    else:
        conclusion = "The classes may touch or overlap."
    lines = [
        f"{confidence} interval ({result.interval}): {result.lower:.4g} to {result.upper:.4g}",
        "Weibull estimate: " + ("none" if result.estimate is None else f"{result.estimate:.4g}"),
        f"Closest pair: {result.closest_distances[0]:.4g}, data rows {first} and {second}",
        f"With {confidence} confidence, at most {100 * result.closer_share:.2g}% of future pairs "
        "are closer than that.",
        conclusion,
    ]
    title = f"Gap between {result.classes[0]} and {result.classes[1]}, in {units}"
    return [Heading(title), *map(Paragraph, lines)]
