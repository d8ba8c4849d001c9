"""gpu-discrim sample-size"""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from ..utils.markup import Block, Grid, Paragraph
from .idle import refuse_idle
from .output import console, present, tell
from .shared import LABEL, SEED, AsJson, Classes, Missing, Positive
from .source import TABLE, File, GroupedSource, Text, Texts, option, spelled_out, switch

if TYPE_CHECKING:
    from ..theory import SamplePlan

_Table = Annotated[File, typer.Argument(help="A pilot table, if there is one.", readable=False)]
_PILOT, _KNOWN = "With a pilot table", "Without a table: the features are known"
_WITHOUT_A_TABLE = ("distance", "features", "control", "known_covariance", "variance_ratio")


@dataclass(frozen=True, kw_only=True)
class Pilot(GroupedSource):
    table: _Table = None  # type: ignore[assignment]
    label: Annotated[Text, LABEL] = None
    classes: Classes = None
    positive: Positive = None
    missing: Missing = "fill"
    log: Annotated[bool | None, switch(TABLE, "--log", "Take base-2 logarithms.")] = None
    sizes: Annotated[Text, option(_PILOT, "The numbers of rows to try.", "100,200")] = None
    studies: Annotated[int, option(_PILOT, "How many studies to simulate at each size.", "N")] = 40
    criterion: Annotated[str, option(_PILOT, "The criterion of the planned search.", "NAME")] = (
        "bic"
    )
    max_size: Annotated[int | None, option(_PILOT, "The most features in a subset.", "N")] = None
    include: Annotated[Texts, option(_PILOT, "Columns in every subset.", "A,B")] = None
    exclude: Annotated[Texts, option(_PILOT, "Columns in no subset.", "A,B")] = None
    random_state: Annotated[int, option(_PILOT, SEED, "N")] = 0


@spelled_out
def sample_size(
    context: typer.Context,
    pilot: Pilot,
    reliability: Annotated[
        float, typer.Option(help="The average accuracy wanted, such as 0.9.", metavar="X")
    ],
    distance: Annotated[
        float | None,
        option(_KNOWN, "The Mahalanobis distance between the classes, not squared.", "D"),
    ] = None,
    features: Annotated[int, option(_KNOWN, "How many features the rule uses.", "P")] = 1,
    control: Annotated[
        int | None,
        option(
            _KNOWN, "Rows classified together; 1 for single rows. By default, the cheapest.", "N"
        ),
    ] = None,
    known_covariance: Annotated[
        bool, switch(_KNOWN, "--known-covariance", "Only the class means are estimated.")
    ] = False,
    variance_ratio: Annotated[
        list[float] | None,
        option(_KNOWN, "One feature's variance in class 2 over that in class 1. Repeatable.", "R"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the fewest rows that give a target reliability, from a pilot table or a distance."""
    from .. import theory

    if pilot.table is not None:
        refuse_idle(context, _WITHOUT_A_TABLE, "a pilot table")
        _plan_from(pilot, reliability, as_json)
        return
    if distance is None:
        raise InputError("Give a pilot table and --label, or else --distance.")
    refuse_idle(context, [own.name for own in fields(pilot) if own.name != "table"], "distance")
    plan = theory.sample_size(
        distance,
        reliability,
        features,
        known_covariance=known_covariance,
        variance_ratio=variance_ratio,
        control=control,
    )
    present(plan, [_question(plan, control), _assumptions(plan), *_answer(plan, control)], as_json)


def _plan_from(pilot: Pilot, reliability: float, as_json: bool) -> None:
    from ..report.progress import show_progress
    from ..tables.names import split_names
    from ..theory import sample_size_from_pilot
    from .request import parse_numbers

    if pilot.label is None:
        raise InputError("Name the pilot's column of classes with --label.")
    sizes = pilot.sizes and parse_numbers("--sizes", pilot.sizes.split(","), int)
    named = [*(pilot.classes or ()), pilot.positive or ""]
    arguments = pilot.read_sample({"y": pilot.label}, classes=named)
    for name in ("positive", "missing", "log", "studies", "criterion", "max_size", "random_state"):
        arguments[name] = getattr(pilot, name)
    for name in ("include", "exclude"):
        arguments[name] = split_names(getattr(pilot, name), arguments["X"].columns, name)
    arguments["classes"] = split_names(pilot.classes, set(arguments["y"]), "classes") or None
    with show_progress(console(stderr=True)) as progress:
        plan = sample_size_from_pilot(
            **arguments, reliability=reliability, sizes=sizes or None, progress=progress
        )
    tell(*plan.notices)
    present(plan, plan.summary(), as_json)


def _question(plan: "SamplePlan", fixed_control: int | None) -> Paragraph:
    control = plan.control or fixed_control
    subject = "single rows"
    if control != 1:
        rows = "rows" if control is None else f"{control:,} rows"
        subject = f"batches of {rows} from one class, not single rows"
    features = "feature is" if plan.features == 1 else f"{plan.features:,} features are"
    return Paragraph(
        f"This plan classifies {subject}; the {features} taken as known, not selected from the "
        "data; reliability is an average over training samples. To allow for selection, give a "
        "pilot table."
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
