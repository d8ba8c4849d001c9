"""gpu-discrim search"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from .output import INTERRUPTED, console, print_json, tell
from .request import WHERE, Request, option, taking_request


@taking_request
def search(
    request: Request,
    checkpoint: Annotated[
        Path | None, option(WHERE, "Save to it and resume from it.", "FILE")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and stop.")] = False,
) -> None:
    """Find the subsets of a table's columns that best discriminate its classes."""
    from ..report.progress import show_progress
    from ..report.search_summary import summarise_search
    from ..searching import plan, run
    from .delivery import deliver

    with ExitStack() as stack:
        features, labels, options = request.load(stack, checkpoint)
        planned = plan(features, labels, **options)
        del features
        early_notices, dataset = planned.problem.notices, planned.problem.dataset
        for notice in early_notices:
            tell(notice)
        if dry_run:
            print_json(planned.summary()) if request.as_json else typer.echo(planned)
            return
        sizes = zip(dataset.classes, dataset.class_sizes, strict=True)
        tell("Classes: " + ", ".join(f"{label} ({size:,} rows)" for label, size in sizes) + ".")
        tell(planned.announcement())
        with show_progress(console(stderr=True)) as progress:
            result = run(planned, progress)
    deliver(request, result, summarise_search(result))
    for notice in result.notices[len(early_notices) :]:
        tell(notice)
    if result.stopped == "interrupt":
        raise typer.Exit(INTERRUPTED)
