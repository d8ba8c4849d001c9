"""gpu-discrim predict"""

from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Any

from ..utils.files import check_outputs
from ..utils.markup import printable
from .output import console, tell
from .shared import OUTPUT, AsJson, Extrapolate, Model
from .source import File, Source, Texts, option, spelled_out

if TYPE_CHECKING:
    import pandas as pd

    from ..models.linear import LinearModel
    from ..utils.arrays import Mask


@spelled_out
def predict(
    model: Model,
    source: Source,
    keep: Annotated[Texts, option(OUTPUT, "Copy this column to the output.", "COLUMN")] = None,
    extrapolate: Extrapolate = False,
    output: Annotated[
        File, option(OUTPUT, "Write a .csv or .json file, and print no CSV.", "FILE")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Apply a saved rule or equation to a table: one row out for each row in."""
    import pandas as pd

    from ..models.doubts import doubt_notices
    from ..models.loading import load
    from ..report.spreadsheet import to_csv, to_json, write_frame
    from .joining import with_inputs

    check_outputs([output], [model, *source.files])
    fitted, features, kept = _read(source, load(model), keep or [])
    outputs, doubts = fitted.evaluate(features, extrapolate)
    tell(*doubt_notices(fitted, doubts, extrapolate))
    columns: dict[str, Any] = {"row": range(1, len(outputs) + 1)}
    if not isinstance(features.index, pd.RangeIndex):
        columns["sample"] = features.index
    columns |= fitted.answers(outputs)
    if doubts.outside.any():
        columns["far outside"] = _names_by_row(doubts.outside, fitted.features)
    frame, screen = with_inputs(pd.DataFrame(columns), kept), console().file
    if output is not None:
        write_frame(output, frame)
    if as_json:
        screen.write(to_json(frame))
    elif output is None:
        text = to_csv(frame)
        screen.write("\n".join(map(printable, text.split("\n"))) if screen.isatty() else text)


def _read(
    source: Source, model: "LinearModel", keep: list[str]
) -> "tuple[LinearModel, pd.DataFrame, dict[str, Any]]":
    """The model with the command's codes for missing values; the table; and the columns to keep."""
    from ..reading.lookup import find_columns
    from ..tables.cells import MISSING, position_of
    from ..tables.missing import declare_codes
    from ..tables.names import Names

    others = [name for name in keep if position_of(name, model.features) is None]
    in_labels, in_table = (others, []) if source.labels else ([], others)
    # What is copied keeps its words.
    codes = declare_codes((), dict.fromkeys(in_labels, MISSING))
    features, taken = source.read(in_labels, model=model, as_text=in_table, codes=codes)
    names, kept = Names(features.columns), {}
    for given in keep:
        if given in taken:
            kept[given] = taken[given].to_numpy()
            continue
        for at in find_columns(given, names):
            name = names[at] if names.is_for_several(given) else given
            kept[name] = features.iloc[:, at].to_numpy()
    codes = model.codes + source.codes().for_columns(names, taken)
    return replace(model, codes=codes), features, kept


def _names_by_row(marked: "Mask", names: tuple[str, ...]) -> list[str | None]:
    return ["; ".join(compress(names, row)) or None for row in marked.tolist()]
