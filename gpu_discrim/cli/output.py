"""Results go to standard output; notices, progress and errors to standard error."""

import io
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

from ..errors import InputError
from ..utils.markup import Block, printable
from ..utils.wording import spelling_flags

if TYPE_CHECKING:
    from rich.console import Console

BAD_INPUT, INTERRUPTED = 2, 130


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    if isinstance(stream := sys.stderr if stderr else sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not cost a finished search its output.
        stream.reconfigure(errors="backslashreplace")
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def tell(*messages: str) -> None:
    for message in messages:
        console(stderr=True).print(printable(message), soft_wrap=True)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, allow_nan=False))


def present(result: Any, summary: Iterable[Block], as_json: bool, full: bool = False) -> None:
    from ..utils.terminal import show

    if as_json:
        print_json(result.to_dict() if hasattr(result, "to_dict") else asdict(result))
    else:
        show(console(), summary, full)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        with spelling_flags():
            yield
    except InputError as error:
        tell(f"Error: {error}")
        raise typer.Exit(BAD_INPUT) from None
