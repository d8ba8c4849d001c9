"""The parts of a summary, which the terminal and the HTML page each show in their own way."""

from typing import NamedTuple


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Grid(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    numeric: tuple[int, ...]
    """The columns that hold numbers."""
    marked: int | None = None
    """A row to set in bold."""


class Details(NamedTuple):
    """A section that is shown on request."""

    title: str
    blocks: "list[Block]"


Block = Heading | Paragraph | Grid | Details


def section(title: str, blocks: list[Block], is_long: bool) -> list[Block]:
    return [Details(title, blocks)] if is_long else [Heading(title), *blocks]


def printable(text: object) -> str:
    """Control characters spelled out, so that they can act on nothing."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))
