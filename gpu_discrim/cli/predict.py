"""gpu-discrim predict"""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..utils.files import check_outputs, write_output
from .output import AsJson, console, plain_errors, print_json, tell
from .request import TablePath, Transpose


def predict(
    model: Annotated[
        Path, typer.Argument(help="A rule or equation written by --save.", readable=False)
    ],
    table: TablePath,
    keep: Annotated[
        list[str] | None, typer.Option(help="Copy this column to the output.", metavar="COLUMN")
    ] = None,
    transpose: Transpose = False,
    output: Annotated[
        Path | None, typer.Option(help="Write to this .csv or .json file.", metavar="FILE")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Apply a saved rule or equation to a table: one row out for each row in."""
    import json
    import sys

    import pandas as pd

    from ..models.loading import load
    from ..reading import find_column, read_table
    from ..report.spreadsheet import for_file, to_csv
    from ..tables.cells import position_of
    from ..utils.markup import printable

    with plain_errors():
        check_outputs([output], [model, table])
        fitted = load(model)
        as_text = [
            *fitted.categorical,
            *(n for n in keep or () if position_of(n, fitted.features) is None),
        ]
        features, _, notices = read_table(table, as_text=as_text, transpose=transpose)
        names = list(features.columns)
        kept = {name: features[names[find_column(name, names)]].to_numpy() for name in keep or ()}
        outputs, missing = fitted.evaluate(features)
        if n_rows := int(missing.any(axis=1).sum()):
            outcome = (
                "were left without an answer"
                if fitted.missing == "drop"
                else "had it filled as in training"
            )
            notices.append(f"{n_rows:,} rows with a missing value {outcome}.")
        for notice in notices:
            tell(notice)
        first: dict[str, Any] = {"row": range(1, len(outputs) + 1)}
        if not isinstance(features.index, pd.RangeIndex):
            first["sample"] = features.index
        own = fitted.answers(outputs)
        frame = pd.DataFrame(
            first
            | {f"{n} (input)" if n in own or n in first else n: c for n, c in kept.items()}
            | own
        )
        wants_json = as_json or (output is not None and output.suffix.lower() == ".json")
        document = (
            frame.astype(object).where(frame.notna(), None).to_dict("list") if wants_json else {}
        )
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
