"""gpu-discrim usefulness"""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from ..utils.markup import Block, Grid, Paragraph
from .diagnosing import Exclude, OnlyFeatures, RandomState, read_arguments
from .idle import refuse_idle
from .output import present, tell
from .shared import LABEL, AsJson, Classes, Missing, Positive
from .source import TABLE_ARGUMENT, File, GroupedSource, Text, spelled_out

if TYPE_CHECKING:
    from ..diagnostics import DeclaredUsefulness, DiscreteUsefulness, Usefulness

# A longer table would bury the findings.
_MOST_ROWS = 50
_OF_A_TABLE = (
    *(field.name for field in fields(GroupedSource)),
    "label",
    "discrete",
    "weight",
    "alpha",
    "features",
    "exclude",
    "classes",
    "positive",
    "missing",
)


@dataclass(frozen=True, kw_only=True)
class _OptionalSource(GroupedSource):
    table: Annotated[File, TABLE_ARGUMENT] = None  # type: ignore[assignment]


@spelled_out
def usefulness(
    context: typer.Context,
    source: _OptionalSource,
    label: Annotated[Text, LABEL] = None,
    facts: Annotated[
        File,
        typer.Option(
            help="Judge from a file of known dependences, in place of a table.",
            metavar="TOML",
            readable=False,
        ),
    ] = None,
    discrete: Annotated[
        bool,
        typer.Option(
            "--discrete", help="Take the table as the whole population, and give exact errors."
        ),
    ] = False,
    weight: Annotated[
        Text,
        typer.Option(help="Each row's count or probability, for --discrete.", metavar="COLUMN"),
    ] = None,
    alpha: Annotated[float, typer.Option(help="The family-wise error rate.", metavar="X")] = 0.05,
    features: OnlyFeatures = None,
    exclude: Exclude = None,
    classes: Classes = None,
    positive: Positive = None,
    missing: Missing = "drop",
    random_state: RandomState = 0,
    as_json: AsJson = False,
) -> None:
    """Say which features lower the error between two classes, alone or only with others."""
    if facts is not None:
        if source.table is not None:
            raise InputError("--facts takes no table. Give only one of the two.")
        refuse_idle(context, _OF_A_TABLE, "facts")
    elif source.table is None or label is None:
        raise InputError("Give a table and its --label, or declared facts with --facts FILE.")
    elif discrete:
        refuse_idle(context, ["alpha", "group", "no_groups"], "discrete")
    elif weight is not None:
        raise InputError("--weight is for an exact table. Add --discrete.")

    from .. import diagnostics

    if facts is not None:
        declared = diagnostics.declared_usefulness(facts)
        present(declared, _declared_summary(declared), as_json)
    else:
        roles = {"y": label, "weights": weight}
        arguments = read_arguments(source, roles, features, exclude, classes, positive)
        arguments["missing"] = missing
        if discrete:
            del arguments["groups"]
            exact = diagnostics.discrete_usefulness(**arguments)
            tell(*exact.notices)
            present(exact, _discrete_summary(exact), as_json)
        else:
            tested = diagnostics.usefulness(**arguments, alpha=alpha, random_state=random_state)
            tell(*tested.notices)
            present(tested, _tested_summary(tested), as_json)


def _declared_summary(result: "DeclaredUsefulness") -> list[Block]:
    rows = [[f.name, f.alone, ", ".join(f.given), f.added, f.reason] for f in result.features]
    return [
        Grid(["Feature", "Alone", "Given", "Added", "Reason"], rows, ()),
        *(
            Paragraph(f"Unknown for {f.name}: {', '.join(f.missing)}.")
            for f in result.features
            if f.missing
        ),
    ]


def _discrete_summary(result: "DiscreteUsefulness") -> list[Block]:
    words = {True: "useful", False: "useless"}
    rows = [
        [
            f.name,
            words[f.useful_alone],
            f"{f.error_alone:.6g}",
            words[f.useful_with_others],
            f"{f.error_without:.6g}",
        ]
        for f in result.features
    ]
    return [
        Grid(["Feature", "Alone", "Error alone", "With others", "Error without"], rows, (2, 4)),
        Paragraph(
            f"Bayes error: {result.bayes_error:.6g} with all features, "
            f"{result.prior_error:.6g} with none."
        ),
    ]


def _tested_summary(result: "Usefulness") -> list[Block]:
    from ..diagnostics.evidence import NO_EVIDENCE

    shown = result.features
    if len(shown) > _MOST_ROWS:
        shown = tuple(f for f in shown if f.verdict != NO_EVIDENCE)
    rows = [[f.name, f.verdict, _p_text(f.p_alone), _p_text(f.p_conditional)] for f in shown]
    lines = []
    if not result.set_is_useful:
        lines.append("No feature was shown to be useful. More rows might show one.")
    if n_hidden := len(result.features) - len(shown):
        lines.append(f"No evidence for {n_hidden:,} features, which --json lists.")
    sizes = zip(result.classes, result.class_sizes, strict=True)
    lines += [
        " against ".join(f"{label} ({size:,} rows)" for label, size in sizes)
        + f". The p-values are adjusted by Holm's method and compared with {result.alpha:g}.",
        "A useful feature lowers the error at some priors, which need not be these class sizes.",
    ]
    grid = Grid(["Feature", "Verdict", "p alone", "p conditional"], rows, (2, 3))
    return [*([grid] if rows else []), *map(Paragraph, lines)]


def _p_text(p_value: float | None) -> str:
    if p_value is None:
        return "not run"
    return f"{p_value:.2g}" if p_value > 0 else "<1e-300"
