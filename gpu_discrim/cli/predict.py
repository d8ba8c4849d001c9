"""gpu-discrim predict"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..utils.files import check_outputs, write_output
from .output import AsJson, console, print_json, tell
from .source import Source, spelled_out

if TYPE_CHECKING:
    from ..utils.arrays import Mask


@spelled_out
def predict(
    model: Annotated[
        Path, typer.Argument(help="A rule or equation written by --save.", readable=False)
    ],
    source: Source,
    keep: Annotated[
        list[str] | None, typer.Option(help="Copy this column to the output.", metavar="COLUMN")
    ] = None,
    extrapolate: Annotated[
        bool, typer.Option("--extrapolate", help="Answer for rows far outside the training range.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option(help="Write to this .csv or .json file.", metavar="FILE")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Apply a saved rule or equation to a table: one row out for each row in."""
    import json
    import sys
    from dataclasses import replace

    import pandas as pd

    from ..models.doubts import doubt_notices
    from ..models.loading import load
    from ..reading.lookup import find_columns
    from ..report.spreadsheet import for_file, to_csv
    from ..tables.cells import MISSING, position_of
    from ..tables.missing import declare_codes
    from ..tables.names import Names
    from ..utils.markup import printable

    check_outputs([output], [model, *source.files])
    fitted = load(model)
    others = [name for name in keep or () if position_of(name, fitted.features) is None]
    features, taken = source.read(
        others if source.labels else (),
        needed=fitted.features,
        levels={fitted.features[at]: levels for at, levels in fitted.encoding.levels.items()},
        as_text=() if source.labels else others,
        # What is copied keeps its words.
        codes=fitted.codes
        + source.codes()
        + declare_codes((), dict.fromkeys(others if source.labels else (), MISSING)),
    )
    names = Names(features.columns)
    fitted = replace(fitted, codes=fitted.codes + source.codes().for_columns(names, taken))
    kept = {}
    for given in keep or ():
        if given in taken:
            kept[given] = taken[given].to_numpy()
            continue
        for at in find_columns(given, names):
            kept[names[at] if names.is_for_several(given) else given] = features.iloc[
                :, at
            ].to_numpy()
    outputs, doubts = fitted.evaluate(features, extrapolate)
    for notice in doubt_notices(fitted, doubts, extrapolate):
        tell(notice)
    first: dict[str, Any] = {"row": range(1, len(outputs) + 1)}
    if not isinstance(features.index, pd.RangeIndex):
        first["sample"] = features.index
    own = fitted.answers(outputs)
    if doubts.outside.any():
        own["far outside"] = _names_by_row(doubts.outside, fitted.features)
    frame = pd.DataFrame(
        first | {f"{n} (input)" if n in own or n in first else n: c for n, c in kept.items()} | own
    )
    wants_json = as_json or (output is not None and output.suffix.lower() == ".json")
    document = frame.astype(object).where(frame.notna(), None).to_dict("list") if wants_json else {}
    if output is not None:
        text = (
            json.dumps(document) + "\n"
            if output.suffix.lower() == ".json"
            else for_file(to_csv(frame))
        )
        write_output(output, text)
    if as_json:
        print_json(document)
    elif output is None:
        text = to_csv(frame)
        console().file.write(
            "\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text
        )


def _names_by_row(marked: "Mask", names: tuple[str, ...]) -> list[str | None]:
    from itertools import compress

    return ["; ".join(compress(names, row)) or None for row in marked.tolist()]
