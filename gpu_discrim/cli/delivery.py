"""Print what a command found, and write the files that were asked for."""

import json
import shlex
from dataclasses import fields
from typing import Any

from ..assessment.result import Assessed
from ..report.spreadsheet import for_file, to_csv
from ..report.terminal import show
from ..selection.result import Selection
from ..utils.files import write_output
from ..utils.wording import flag
from .output import console, print_json
from .request import Request


def deliver(command: str, request: Request, finding: Selection | Assessed, **more: Any) -> None:
    """`more` are the command's own options, for the report."""
    result = finding.result if isinstance(finding, Assessed) else finding
    try:
        if request.save is not None:
            result.model.save(request.save)
        if request.report is not None:
            from ..report.page import make_page

            title = (
                f"{'Feature search' if finding is result else 'Assessment'}: {request.table.name}"
            )
            facts = {"Command": _command_line(command, request, more)}
            write_output(request.report, make_page(finding, title, facts))
        if request.output is not None:
            if request.output.suffix.lower() == ".json":
                write_output(request.output, json.dumps(finding.to_dict(), allow_nan=False) + "\n")
            else:
                write_output(request.output, for_file(to_csv(finding.to_frame())))
    finally:
        # Neither a full disk nor a closed pipe may cost the other kind of output.
        if request.as_json:
            print_json(finding.to_dict())
        else:
            show(console(), finding.summary())


def _command_line(command: str, request: Request, more: dict[str, Any]) -> str:
    """With the defaults spelled out. The page gets passed on, so it names no folder or host."""
    words = ["gpu-discrim", command, request.table.name]
    private = ("table", "scheduler", "output", "report", "save", "as_json")
    values = {f.name: getattr(request, f.name) for f in fields(request) if f.name not in private}
    for name, value in (values | more).items():
        if value is True:
            words.append(flag(name))
        elif name == "log" and value is False:
            words.append("--no-log")
        elif value is not None and value is not False:
            for own in value if isinstance(value, list) else [value]:
                words += [flag(name), str(getattr(own, "name", own))]
    return shlex.join(words)
