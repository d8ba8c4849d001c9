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
        float, typer.Option(help="The wanted chance of a right answer in each class, such as 0.9.")
    ],
    features: Annotated[int, typer.Option(help="How many features the rule uses.")] = 1,
    control: Annotated[
        int | None,
        typer.Option(help="Fix how many rows are classified together: 1 for one at a time."),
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
    """Find the fewest rows that give a target reliability."""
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
    present(plan, [_assumptions(plan), *_answer(plan, control)], as_json)


def _assumptions(plan: "SamplePlan") -> Paragraph:
    features = "1 feature" if plan.features == 1 else f"{plan.features:,} features"
    spread = f"{'known' if plan.known_covariance else 'estimated'} common covariance"
    if plan.variance_ratios:
        spread = "variance ratio " + " or ".join(f"{ratio:g}" for ratio in plan.variance_ratios)
    return Paragraph(f"Two normal classes at distance {plan.distance:g}; {features}; {spread}.")


def _answer(plan: "SamplePlan", fixed_control: int | None) -> list[Block]:
    if plan.class_errors is None:
        return [_unreachable(plan, fixed_control)]
    sizes = {
        "Training rows in each class": plan.training,
        "Control rows classified together": plan.control,
        "Rows in all": plan.total,
        "Measurements in all": plan.measurements,
    }
    rows = [[name, f"{size:,}"] for name, size in sizes.items()]
    rows += [
        [f"Error in class {k}", f"{error:.4g}"] for k, error in enumerate(plan.class_errors, 1)
    ]
    blocks: list[Block] = [Grid([f"For reliability {plan.reliability}", ""], rows, numeric=(1,))]
    if fixed_control is None and plan.control != 1:
        blocks.append(
            Paragraph(
                "The control rows must all come from one class. "
                "To classify rows one at a time, give --control 1."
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
