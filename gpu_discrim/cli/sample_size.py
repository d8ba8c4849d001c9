"""gpu-discrim sample-size"""

from typing import TYPE_CHECKING, Annotated

import typer

from ..utils.markup import Block, Grid, Paragraph
from .diagnosing import present
from .output import AsJson, plain_errors

if TYPE_CHECKING:
    from ..theory import SamplePlan


def sample_size(
    distance: Annotated[
        float, typer.Option(help="The Mahalanobis distance between the classes (not squared).")
    ],
    reliability: Annotated[
        float, typer.Option(help="The average chance of classifying a batch rightly, such as 0.9.")
    ],
    features: Annotated[int, typer.Option(help="How many features the rule uses.")] = 1,
    control: Annotated[
        int | None,
        typer.Option(help="Rows in a batch: 1 for one at a time. By default, the cheapest."),
    ] = None,
    known_covariance: Annotated[
        bool, typer.Option("--known-covariance", help="Only the class means are estimated.")
    ] = False,
    variance_ratio: Annotated[
        list[float] | None,
        typer.Option(help="One feature's variance in class 2 over that in class 1. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the fewest rows that give a target reliability, for batches or single rows."""
    from .. import theory

    with plain_errors():
        plan = theory.sample_size(
            distance,
            reliability,
            features,
            known_covariance=known_covariance,
            variance_ratio=variance_ratio,
            control=control,
        )
    present(plan, [_question(plan, control), _assumptions(plan), *_answer(plan, control)], as_json)


def _question(plan: "SamplePlan", fixed_control: int | None) -> Paragraph:
    control = plan.control or fixed_control
    subject = "single rows"
    if control != 1:
        rows = "rows" if control is None else f"{control:,} rows"
        subject = f"batches of {rows} from one class, not single rows"
    features = "feature is" if plan.features == 1 else f"{plan.features:,} features are"
    return Paragraph(
        f"This plan classifies {subject}; the {features} taken as known, not selected from the "
        "data; reliability is an average over training samples."
    )


def _assumptions(plan: "SamplePlan") -> Paragraph:
    spread = f"{'known' if plan.known_covariance else 'estimated'} common covariance"
    if plan.variance_ratios:
        spread = "variance ratio " + " or ".join(f"{ratio:g}" for ratio in plan.variance_ratios)
    return Paragraph(f"Two normal classes at distance {plan.distance:g}; {spread}.")


def _answer(plan: "SamplePlan", fixed_control: int | None) -> list[Block]:
    if plan.class_errors is None or plan.single_row_errors is None:
        return [_unreachable(plan, fixed_control)]
    sizes = {
        "Training rows in each class": plan.training,
        "Control rows classified together": plan.control,
        "Rows in all": plan.total,
        "Measurements in all": plan.measurements,
    }
    rows = [[name, f"{size:,}"] for name, size in sizes.items()]
    errors = {"one row": plan.single_row_errors}
    if plan.control != 1:
        errors = {"a batch": plan.class_errors} | errors
    for subject, pair in errors.items():
        rows += [[f"Error on {subject} of class {k}", f"{e:.4g}"] for k, e in enumerate(pair, 1)]
    blocks: list[Block] = [Grid([f"For reliability {plan.reliability}", ""], rows, numeric=(1,))]
    if plan.control != 1:
        percents = dict.fromkeys(f"{100 * error:.3g}%" for error in plan.single_row_errors)
        blocks.append(
            Paragraph(
                f"One row at a time, this rule's error is {' or '.join(percents)}. A batch's rows "
                "must all come from one class. To plan for single rows, give --control 1."
            )
        )
    return blocks


def _unreachable(plan: "SamplePlan", fixed_control: int | None) -> Paragraph:
    from ..theory.arguments import MAX_ROWS

    # Enough digits that the best possible never reads as the target itself.
    best = next(
        (
            rounded
            for digits in range(4, 17)
            if (rounded := round(plan.best_reliability, digits)) < plan.reliability
        ),
        plan.best_reliability,
    )
    remedy = "" if fixed_control is None else "classify more rows together, "
    return Paragraph(
        f"Reliability {plan.reliability} is unreachable. The best possible is {best}, with up to "
        f"{MAX_ROWS:,} training rows a class. Lower the target, {remedy}or find features that "
        "set the classes further apart."
    )
