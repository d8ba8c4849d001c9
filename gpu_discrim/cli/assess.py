"""gpu-discrim assess"""

from contextlib import ExitStack
from typing import Annotated

from .output import console, tell
from .request import AnyRequest
from .source import option, spelled_out

_PANEL = "Cross-validation"


@spelled_out
def assess(
    request: AnyRequest,
    cv: Annotated[int, option(_PANEL, "The number of folds.", "N")] = 10,
    permutations: Annotated[
        int, option(_PANEL, "Repeats on shuffled labels, for a p-value.", "N")
    ] = 0,
) -> None:
    """Estimate the error on new rows, by repeating the whole search in each fold."""
    from ..assessment import nested
    from ..report.progress import show_progress
    from .delivery import deliver

    with ExitStack() as stack:
        features, y, options = request.load(stack)
        progress = stack.enter_context(show_progress(console(stderr=True)))
        assessment = nested.assess(
            features,
            y,
            regression=request.target is not None,
            cv=cv,
            permutations=permutations,
            progress=progress,
            **options,
        )
    for notice in assessment.notices:
        tell(notice)
    deliver("assess", request, assessment, cv=cv, permutations=permutations)
