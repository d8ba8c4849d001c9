"""Results go to standard output; notices, progress and errors to standard error."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from ..utils.wording import spelling_flags

if TYPE_CHECKING:
    from rich.console import Console

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
BAD_INPUT, INTERRUPTED = 2, 130


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    if isinstance(stream := sys.stderr if stderr else sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not cost a finished search its output.
        stream.reconfigure(errors="backslashreplace")
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def tell(message: str) -> None:
    from ..utils.markup import printable

    console(stderr=True).print(printable(message), soft_wrap=True)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, allow_nan=False))


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        with spelling_flags():
            yield
    except InputError as error:
        tell(f"Error: {error}")
        raise typer.Exit(BAD_INPUT) from None
