"""Print what a command found, and write the files that were asked for."""

import json
import shlex
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from ..assessment.evaluation import Evaluation
from ..report.spreadsheet import is_json, write_frame
from ..selection.result import Selection
from ..utils.files import write_output
from ..utils.wording import flag
from .joining import identifiers_in, with_inputs
from .output import present
from .request import Request
from .source import Source


class Destinations(NamedTuple):
    output: Path | None
    report: Path | None
    save: Path | None
    full: bool
    as_json: bool
    predictions: Path | None


def deliver_request(
    command: str,
    request: Request,
    finding: Selection | Evaluation,
    predictions: Path | None = None,
    table: Any = None,
    **more: Any,
) -> None:
    """`more` are the command's own options, for the report."""
    files = Destinations(
        request.output, request.report, request.save, request.full, request.as_json, predictions
    )
    kind = "Feature search" if isinstance(finding, Selection) else "Assessment"
    line = command_line([command], request, **more)
    deliver(finding, files, f"{kind}: {request.table.name}", line, table)


def deliver(
    finding: Selection | Evaluation, to: Destinations, title: str, command: str, table: Any
) -> None:
    """The `table` that was read gives the predictions their identifiers."""
    try:
        if to.save is not None:
            finding.model.save(to.save)
        if to.predictions is not None and isinstance(finding, Evaluation):
            write_frame(to.predictions, with_inputs(finding.predictions(), identifiers_in(table)))
        if to.report is not None:
            from ..report.page import make_page

            write_output(to.report, make_page(finding, title, {"Command": command}))
        if to.output is not None and is_json(to.output):
            write_output(to.output, json.dumps(finding.to_dict(), allow_nan=False) + "\n")
        elif to.output is not None:
            write_frame(to.output, finding.to_frame())
    finally:
        # Neither a full disk nor a closed pipe may cost the other kind of output.
        present(finding, finding.summary(), to.as_json, to.full)


def command_line(start: list[str], source: Source, **more: Any) -> str:
    """With the defaults spelled out. The page gets passed on, so it names no folder or host."""
    words = ["gpu-discrim", *start, source.table.name]
    private = ("table", "scheduler", *Destinations._fields)
    values = {f.name: getattr(source, f.name) for f in fields(source) if f.name not in private}
    for name, value in (values | more).items():
        if value is True:
            words.append(flag(name))
        elif name == "log" and value is False:
            words.append("--no-log")
        elif value is not None and value is not False:
            for own in value if isinstance(value, list) else [value]:
                words += [flag(name), str(getattr(own, "name", own))]
    return shlex.join(words)
