"""Show a summary in the terminal. Users' text is never read as markup or control codes."""

import io
from collections.abc import Iterable

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from .markup import Block, Details, Grid, Heading, Paragraph, printable
from .wording import option_text

_TEXT_WIDTH = 100


def show(console: Console, blocks: Iterable[Block], full: bool = False) -> None:
    """Without `full`, details are only named."""
    for block in _unfolded(blocks, full):
        if isinstance(block, Grid):
            console.print(_table(block))
        elif isinstance(block, Heading):
            console.print(Text("\n" + printable(block.text), "bold"), soft_wrap=True)
        else:
            # The terminal wraps these itself, so that a name can still be searched for and copied.
            console.print(Text(printable(block.text)), soft_wrap=True)


def as_text(blocks: Iterable[Block], full: bool) -> str:
    file = io.StringIO()
    show(
        Console(file=file, width=_TEXT_WIDTH, color_system=None, force_jupyter=False), blocks, full
    )
    return "\n".join(line.rstrip() for line in file.getvalue().strip("\n").split("\n"))


def _unfolded(blocks: Iterable[Block], full: bool) -> list[Heading | Paragraph | Grid]:
    shown: list[Heading | Paragraph | Grid] = []
    hidden = []
    for block in blocks:
        if not isinstance(block, Details):
            shown.append(block)
        elif full:
            shown += [Heading(block.title), *_unfolded(block.blocks, full)]
        else:
            hidden.append(block.title[0].lower() + block.title[1:])
    if hidden:
        request = option_text("full", True)
        request = request if request.startswith("-") else f"to_text({request})"
        shown.append(Paragraph(f"{request} adds: {'; '.join(hidden)}."))
    return shown


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, header in enumerate(grid.headers):
        is_numeric = place in grid.numeric
        # A number is never cut in two, but an interval may go on a line of its own.
        words = (word for row in grid.rows for word in row[place].split())
        width = max(map(len, words), default=0) if is_numeric else None
        justify: JustifyMethod = "right" if is_numeric else "left"
        table.add_column(Text(printable(header)), justify=justify, overflow="fold", min_width=width)
    for number, row in enumerate(grid.rows):
        table.add_row(
            *(Text(printable(cell)) for cell in row),
            style="bold" if number == grid.marked else None,
        )
    return table
