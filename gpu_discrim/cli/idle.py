"""Options that were typed, but that the chosen method would not read."""

from collections.abc import Iterable

import typer

from ..errors import InputError
from ..utils.wording import option_text


def refuse_idle(context: typer.Context, names: Iterable[str], beside: str) -> None:
    """Even at its default value, such an option shows that the user expects something else."""
    for name in names:
        if (source := context.get_parameter_source(name)) is not None and source.name != "DEFAULT":
            raise InputError(
                f"{option_text(name)} has no effect with {option_text(beside)}. Leave one out."
            )
