"""gpu-discrim validate"""

from typing import Annotated

import typer

from .output import tell
from .shared import (
    OUTPUT,
    AsJson,
    Classes,
    Extrapolate,
    Full,
    Model,
    Output,
    Predictions,
    Report,
    Specificity,
)
from .source import TABLE, GroupedSource, Text, option, spelled_out

_LABEL = typer.Option(
    "--label",
    "--target",
    help="The column of true classes or numbers.",
    metavar="COLUMN",
    rich_help_panel=TABLE,
)


@spelled_out
def validate(
    model: Model,
    source: GroupedSource,
    label: Annotated[str, _LABEL],
    classes: Classes = None,
    positive: Annotated[Text, option(OUTPUT, "The class that counts as positive.", "A")] = None,
    specificity: Specificity = 0.9,
    extrapolate: Extrapolate = False,
    output: Output = None,
    report: Report = None,
    predictions: Predictions = None,
    full: Full = False,
    as_json: AsJson = False,
) -> None:
    """Judge a saved rule or equation on new rows whose outcome is known."""
    from ..assessment import validation
    from ..models.loading import load
    from ..models.rule import Rule
    from ..reading.lookup import find_column
    from ..tables.cells import position_of
    from ..tables.missing import declare_codes
    from ..tables.names import split_names
    from ..utils.files import check_outputs
    from .delivery import Destinations, command_line, deliver
    from .request import check_result_file

    check_result_file(output)
    check_outputs([output, report, predictions], [model, *source.files])
    fitted = load(model)
    known = list(map(str, fitted.classes)) if isinstance(fitted, Rule) else []
    # Figures by sex may be wanted of a rule that uses sex.
    is_feature = source.group is not None and position_of(source.group, fitted.features) is not None
    apart = (label if known else None, None if is_feature else source.group)
    X, taken = source.read(
        [name for name in apart if name is not None],
        targets=[] if known else [label],
        model=fitted,
        codes=declare_codes((), {label: known}),
    )
    y = taken[label] if known else X.pop(X.columns[find_column(label, list(X.columns))])
    if source.group is not None and is_feature:
        taken[source.group] = X.iloc[:, find_column(source.group, list(X.columns))]
    own = {"positive": positive, "specificity": specificity, "extrapolate": extrapolate}
    found = validation.validate(
        fitted,
        X,
        y,
        False if source.no_groups else taken.get(source.group or ""),
        classes=split_names(classes, set(y), "classes") or None,
        **own,  # type: ignore[arg-type]
        **source.code_options(),
    )
    tell(*found.notices)
    command = command_line(["validate", model.name], source, label=label, classes=classes, **own)
    files = Destinations(output, report, None, full, as_json, predictions)
    deliver(found, files, f"Validation: {model.name} on {source.table.name}", command, X)
