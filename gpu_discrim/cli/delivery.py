"""Run a search, print its outcome, and write the files that were asked for."""

import json
import shlex
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, TypeVar

import typer

from ..assessment.result import Assessment
from ..report.progress import show_progress
from ..report.spreadsheet import for_file, to_csv
from ..report.terminal import show
from ..scheduling.plan import Plan
from ..selection.result import SearchResult, Selection
from ..strategies.run import Progress
from ..utils.files import write_output
from ..utils.markup import Block
from .output import INTERRUPTED, console, print_json, tell
from .request import Request, SearchRequest

Result = TypeVar("Result", bound=Selection)


def carry_out(
    request: SearchRequest,
    plan: Plan,
    dry_run: bool,
    run: Callable[[Plan, Callable[[Progress], None]], Result],
    summarise: Callable[[Result], Iterable[Block]],
) -> None:
    early_notices, dataset = plan.problem.notices, plan.problem.dataset
    for notice in early_notices:
        tell(notice)
    if dry_run:
        print_json(plan.summary()) if request.as_json else typer.echo(plan)
        return
    if dataset.target is None:
        sizes = zip(dataset.classes, dataset.class_sizes, strict=True)
        tell("Classes: " + ", ".join(f"{label} ({size:,} rows)" for label, size in sizes) + ".")
    tell(plan.announcement())
    with show_progress(console(stderr=True)) as progress:
        result = run(plan, progress)
    deliver(request, result, summarise(result))
    for notice in result.notices[len(early_notices) :]:
        tell(notice)
    if result.stopped == "interrupt":
        raise typer.Exit(INTERRUPTED)


def deliver(
    request: SearchRequest, outcome: Selection | Assessment, summary: Iterable[Block], **more: Any
) -> None:
    """`more` are the command's own options, for the report."""
    try:
        if isinstance(request, Request) and isinstance(outcome, SearchResult | Assessment):
            _write_rule_and_report(request, outcome, more)
        if request.output is not None:
            if request.output.suffix.lower() == ".json":
                write_output(request.output, json.dumps(outcome.to_dict(), allow_nan=False) + "\n")
            else:
                write_output(request.output, for_file(to_csv(outcome.to_frame())))
    finally:
        # Neither a full disk nor a closed pipe may cost the other kind of output.
        if request.as_json:
            print_json(outcome.to_dict())
        else:
            show(console(), summary)


def _write_rule_and_report(
    request: Request, outcome: SearchResult | Assessment, more: dict[str, Any]
) -> None:
    is_search = isinstance(outcome, SearchResult)
    if request.save is not None:
        (outcome if isinstance(outcome, SearchResult) else outcome.result).rule.save(request.save)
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
