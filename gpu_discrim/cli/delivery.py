"""Print a search or an assessment, and write the files that were asked for."""

import json
import shlex
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from ..assessment.outcome import Assessment
from ..files import write_output
from ..report.blocks import Block
from ..report.spreadsheet import for_file, to_csv
from ..report.terminal import show
from ..result import SearchResult
from .output import console, print_json
from .request import Request


def deliver(
    request: Request, outcome: SearchResult | Assessment, summary: Iterable[Block], **more: Any
) -> None:
    """`more` are the command's own options, for the report."""
    try:
        _write_files(request, outcome, more)
    finally:
        # Neither a full disk nor a closed pipe may cost the other kind of output.
        if request.as_json:
            print_json(outcome.to_dict())
        else:
            show(console(), summary)


def _write_files(
    request: Request, outcome: SearchResult | Assessment, more: dict[str, Any]
) -> None:
    is_search = isinstance(outcome, SearchResult)
    if request.save is not None:
        (outcome if isinstance(outcome, SearchResult) else outcome.result).rule.save(request.save)
    if request.output is not None:
        if request.output.suffix.lower() == ".json":
            write_output(request.output, json.dumps(outcome.to_dict(), allow_nan=False) + "\n")
        else:
            write_output(request.output, for_file(to_csv(outcome.to_frame())))
    if request.report is not None:
        from ..report.page import make_page

        command = "search" if is_search else "assess"
        title = f"{'Feature search' if is_search else 'Assessment'}: {request.table.name}"
        facts = {"Command": _command_line(command, request, more)}
        write_output(request.report, make_page(outcome, title, facts))


def _command_line(command: str, request: Request, more: dict[str, Any]) -> str:
    """With the defaults spelled out. The page gets passed on, so it names no folder or host."""
    words = ["gpu-discrim", command, request.table.name]
    private = ("table", "scheduler", "output", "report", "save", "as_json")
    values = {f.name: getattr(request, f.name) for f in fields(request) if f.name not in private}
    for name, value in (values | more).items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            for own in value if isinstance(value, list) else [value]:
                words += [flag, str(getattr(own, "name", own))]
    return shlex.join(words)
