"""Find the columns that a command names in a file's header."""

from ..errors import InputError
from ..tables.cells import position_of, quoted
from ..tables.names import Names
from ..utils.wording import suggestion
from .header import is_numeric, no_header_advice


def find_columns(given: str, names: Names) -> list[int]:
    """Those of a name, range or pattern."""
    is_one = not names.is_for_several(given) or position_of(given, names) is not None
    return [find_column(given, list(names))] if is_one else names.positions(given)


def find_column(name: str, names: list[str]) -> int:
    if (position := position_of(name, names)) is not None:
        return position
    advice = suggestion(name, names)
    if len(names) == 1 and name in names[0]:
        advice = (
            f"The header is one cell, {quoted(names[0])}: separate cells with commas, semicolons "
            "or tabs."
        )
    elif 2 * sum(map(is_numeric, names)) >= len(names):
        advice += f" If the first row holds data, {no_header_advice()}"
    raise InputError(f"There is no column {name!r}. {advice}")
