"""Print what a command found, and write the files that were asked for."""

import json
import shlex
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from ..assessment.evaluation import Evaluation
from ..report.spreadsheet import for_file, to_csv
from ..selection.result import Selection
from ..utils.files import write_output
from ..utils.terminal import show
from ..utils.wording import flag
from .output import console, print_json
from .request import Request
from .source import Source


class Destinations(NamedTuple):
    output: Path | None
    report: Path | None
    save: Path | None
    predictions: Path | None
    full: bool
    as_json: bool


def deliver_request(
    command: str,
    request: Request,
    finding: Selection | Evaluation,
    predictions: Path | None = None,
    **more: Any,
) -> None:
    """`more` are the command's own options, for the report."""
    files = Destinations(
        request.output, request.report, request.save, predictions, request.full, request.as_json
    )
    kind = "Feature search" if isinstance(finding, Selection) else "Assessment"
    line = command_line([command], request, **more)
    deliver(finding, files, f"{kind}: {request.table.name}", line)


def deliver(finding: Selection | Evaluation, to: Destinations, title: str, command: str) -> None:
    try:
        if to.save is not None:
            finding.model.save(to.save)
        if to.predictions is not None and isinstance(finding, Evaluation):
            write_output(to.predictions, for_file(to_csv(finding.predictions())))
        if to.report is not None:
            from ..report.page import make_page

            write_output(to.report, make_page(finding, title, {"Command": command}))
        if to.output is not None:
            if to.output.suffix.lower() == ".json":
                write_output(to.output, json.dumps(finding.to_dict(), allow_nan=False) + "\n")
            else:
                write_output(to.output, for_file(to_csv(finding.to_frame())))
    finally:
        # Neither a full disk nor a closed pipe may cost the other kind of output.
        if to.as_json:
            print_json(finding.to_dict())
        else:
            show(console(), finding.summary(), to.full)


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
