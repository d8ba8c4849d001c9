"""gpu-discrim search"""

from collections.abc import Container
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from ..options import STRATEGIES, Options
from .output import INTERRUPTED, AsJson, console, plain_errors, print_json, tell

if TYPE_CHECKING:
    from ..planning import Plan


def _option(panel: str, text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel)


_WHAT, _HOW, _WHERE = "What to search", "How to search", "Where and how long"


def search(
    table: Annotated[Path, typer.Argument(help="A CSV file with a header row.", readable=False)],
    label: Annotated[str, typer.Option(help="The column of classes.", metavar="COLUMN")],
    criterion: Annotated[
        str, _option(_WHAT, "bic, split, sliding, loo, loo-error, mahalanobis or wilks.", "NAME")
    ] = Options.criterion,
    min_size: Annotated[int, _option(_WHAT, "The fewest features.", "N")] = Options.min_size,
    max_size: Annotated[int | None, _option(_WHAT, "The most features.", "N")] = None,
    top: Annotated[int, _option(_WHAT, "Subsets kept of each size.", "N")] = Options.top,
    include: Annotated[list[str] | None, _option(_WHAT, "Columns in every subset.", "A,B")] = None,
    exclude: Annotated[list[str] | None, _option(_WHAT, "Columns in no subset.", "A,B")] = None,
    classes: Annotated[list[str] | None, _option(_WHAT, "Use only these classes.", "A,B")] = None,
    positive: Annotated[str | None, _option(_WHAT, "Set this class against the rest.", "A")] = None,
    shrinkage: Annotated[
        float, _option(_WHAT, "Shrink covariances by this share.", "0..1")
    ] = Options.shrinkage,
    strategy: Annotated[str, _option(_HOW, ", ".join(STRATEGIES) + ".", "NAME")] = Options.strategy,
    effort: Annotated[
        float, _option(_HOW, "Scales the work that auto and the heuristics do.", "X")
    ] = Options.effort,
    random_state: Annotated[
        int, _option(_HOW, "Seeds the split and the adaptive search.", "N")
    ] = Options.random_state,
    backend: Annotated[str, _option(_WHERE, "auto, cuda, cpu or numpy.", "NAME")] = Options.backend,
    threads: Annotated[int | None, _option(_WHERE, "CPU threads; by default all.", "N")] = None,
    devices: Annotated[str | None, _option(_WHERE, "GPUs; by default all.", "0,1")] = None,
    scheduler: Annotated[
        str | None, _option(_WHERE, "A running Dask scheduler.", "ADDRESS")
    ] = None,
    memory_limit: Annotated[str | None, _option(_WHERE, "For buffers, as in 2GB.", "SIZE")] = None,
    time_limit: Annotated[
        float | None, _option(_WHERE, "Then give the best so far.", "SECONDS")
    ] = None,
    checkpoint: Annotated[
        Path | None, _option(_WHERE, "Save to it and resume from it.", "FILE")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and stop.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the subsets of a table's columns that best discriminate its classes."""
    options = {name: value for name, value in locals().items() if hasattr(Options, name)}
    from ..reading import read_table
    from ..scheduling.cluster import connect
    from ..searching import plan

    with plain_errors(), ExitStack() as stack:
        options["devices"] = None if devices is None else _device_numbers(devices)
        Options(**options)  # a mistyped option should not wait for a large table
        features, labels = read_table(table, label)
        options["include"] = _split(include, features.columns)
        options["exclude"] = _split(exclude, features.columns)
        options["classes"] = classes and _split(classes, set(labels))
        if scheduler is not None:
            options["client"] = stack.enter_context(connect(scheduler))
        planned = plan(features, labels, **options)
        for notice in planned.problem.notices:
            tell(notice)
        if not dry_run:
            _run(planned, as_json)
        elif as_json:
            print_json(planned.summary())
        else:
            typer.echo(planned)


def _run(planned: "Plan", as_json: bool) -> None:
    from ..report.progress import show_progress
    from ..report.terminal import render
    from ..searching import run

    dataset = planned.problem.dataset
    sizes = zip(dataset.classes, dataset.class_sizes, strict=True)
    tell("Classes: " + ", ".join(f"{label} ({size:,} rows)" for label, size in sizes) + ".")
    tell(planned.announcement())
    with show_progress(console(stderr=True)) as progress:
        result = run(planned, progress)
    if as_json:
        print_json(result.to_dict())
    else:
        output = console()
        for part in render(result):
            output.print(part)
    for notice in result.notices[len(planned.problem.notices) :]:
        tell(notice)
    if result.stopped == "interrupt":
        raise typer.Exit(INTERRUPTED)


def _split(values: list[str] | None, known: Container[str]) -> list[str]:
    """Commas separate names, unless the whole text is one."""
    parts = ([value] if value in known else value.split(",") for value in values or ())
    return [name.strip() for names in parts for name in names]


def _device_numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--devices takes GPU numbers, such as 0,1, not {text!r}.") from None
