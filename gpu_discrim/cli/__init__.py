"""The command line. Commands import the engine when they run, so that --help is quick."""

import atexit
import gc
from typing import Annotated

import typer

from .. import __version__
from .assess import assess
from .gap import gap
from .info import info
from .predict import predict
from .rules import rules
from .sample_size import sample_size
from .search import regress, search
from .usefulness import usefulness
from .validate import validate

# Imports make some 200,000 lasting objects. At Python's own pace, and again at exit, the collector
# would spend a quarter of a short command on looking through them.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(search)
app.command()(assess)
app.command()(validate)
app.command()(predict)
app.command()(sample_size)
app.command()(usefulness)
app.command()(gap)
app.command()(regress)
app.command()(rules)
app.command()(info)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gpu-discrim {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Which features belong in a discriminant function?"""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
