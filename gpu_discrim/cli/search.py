"""gpu-discrim search and regress"""

from contextlib import ExitStack

import typer

from .output import INTERRUPTED, console, print_json, tell
from .request import Checkpoint, ClassRequest, DryRun, Request, TargetRequest
from .source import File, spelled_out


@spelled_out
def search(request: ClassRequest, checkpoint: Checkpoint = None, dry_run: DryRun = False) -> None:
    """Find the subsets of a table's columns that best discriminate its classes."""
    _carry_out("search", request, checkpoint, dry_run)


@spelled_out
def regress(request: TargetRequest, checkpoint: Checkpoint = None, dry_run: DryRun = False) -> None:
    """Find the subsets of a table's columns that best predict a number, by least squares."""
    _carry_out("regress", request, checkpoint, dry_run)


def _carry_out(command: str, request: Request, checkpoint: File, dry_run: bool) -> None:
    from ..options import Options
    from ..report.progress import show_progress
    from ..selection.searching import plan_for, run
    from .delivery import deliver_request

    with ExitStack() as stack:
        features, y, options = request.load(stack, checkpoint)
        plan = plan_for(request.kind(), features, y, Options(**options))
        del features
        tell(*plan.problem.notices)
        if dry_run:
            print_json(plan.summary()) if request.as_json else typer.echo(plan)
            return
        tell(": ".join(plan.problem.outcome.describe()) + ".")
        tell(plan.announcement())
        with show_progress(console(stderr=True)) as progress:
            result = run(plan, progress)
    deliver_request(command, request, result)
    tell(*result.notices[len(plan.problem.notices) :])
    if result.stopped == "interrupt":
        raise typer.Exit(INTERRUPTED)
