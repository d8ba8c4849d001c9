"""gpu-discrim search"""

from contextlib import ExitStack

from .request import Checkpoint, DryRun, Request, taking_request


@taking_request
def search(request: Request, checkpoint: Checkpoint = None, dry_run: DryRun = False) -> None:
    """Find the subsets of a table's columns that best discriminate its classes."""
    from ..selection.searching import plan, run
    from ..selection.summary import summarise_search
    from .delivery import carry_out

    with ExitStack() as stack:
        features, labels, options = request.load(stack, checkpoint)
        planned = plan(features, labels, **options)
        del features
        carry_out(request, planned, dry_run, run, summarise_search)
