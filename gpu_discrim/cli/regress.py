"""gpu-discrim regress"""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from ..options import Options
from .request import TABLE, WHAT, Checkpoint, DryRun, SearchRequest, option, taking_request


@dataclass(frozen=True, kw_only=True)
class RegressionRequest(SearchRequest):
    label: Annotated[
        str,
        typer.Option(
            "--target",
            "--label",
            help="The column to predict.",
            metavar="COLUMN",
            rich_help_panel=TABLE,
        ),
    ]
    criterion: Annotated[str, option(WHAT, "bic, split or loo.", "NAME")] = Options.criterion

    def _read(self, wanted: list[str]) -> tuple[Any, dict[str, Any], list[str]]:
        from ..reading import find_column, read_table

        # Left in the table, the target is read in the file's own notation for numbers.
        features, columns, notices = read_table(self.table, wanted[1:], transpose=self.transpose)
        names = list(features.columns)
        target = features.pop(names[find_column(self.label, names)])
        return features, {**columns, self.label: target}, notices


@taking_request
def regress(
    request: RegressionRequest, checkpoint: Checkpoint = None, dry_run: DryRun = False
) -> None:
    """Find the subsets of a table's columns that best predict a number, by least squares."""
    from ..selection.regression import plan_regression, run_regression
    from ..selection.summary import summarise_regression
    from .delivery import carry_out

    with ExitStack() as stack:
        features, target, options = request.load(stack, checkpoint)
        planned = plan_regression(features, target, **options)
        del features
        carry_out(request, planned, dry_run, run_regression, summarise_regression)
