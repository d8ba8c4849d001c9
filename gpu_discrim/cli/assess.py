"""gpu-discrim assess"""

from contextlib import ExitStack
from typing import Annotated

from .output import console, tell
from .request import AnyRequest
from .shared import Predictions, Specificity
from .source import Texts, option, spelled_out

_PANEL = "Cross-validation"


@spelled_out
def assess(
    request: AnyRequest,
    cv: Annotated[int, option(_PANEL, "The number of folds.", "N")] = 10,
    permutations: Annotated[
        int, option(_PANEL, "Repeat so often on shuffled outcomes, for a p-value.", "N")
    ] = 0,
    baseline: Annotated[
        Texts, option(_PANEL, "Include these columns, and measure what the chosen ones add.", "A,B")
    ] = None,
    specificity: Specificity = 0.9,
    predictions: Predictions = None,
) -> None:
    """Estimate the error on new rows, by repeating the whole search in each fold."""
    from ..assessment import nested
    from ..report.progress import show_progress
    from ..tables.names import split_names
    from ..utils.files import check_outputs
    from .delivery import deliver_request

    check_outputs([predictions, request.output, request.report, request.save], request.files)
    with ExitStack() as stack:
        features, y, options = request.load(stack)
        progress = stack.enter_context(show_progress(console(stderr=True)))
        assessment = nested.assess(
            features,
            y,
            regression=request.target is not None,
            cv=cv,
            permutations=permutations,
            baseline=split_names(baseline, features.columns, "baseline"),
            specificity=specificity,
            progress=progress,
            **options,
        )
    tell(*assessment.notices)
    own = {"cv": cv, "permutations": permutations, "baseline": baseline, "specificity": specificity}
    deliver_request("assess", request, assessment, predictions, features, **own)
