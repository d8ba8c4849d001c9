"""Show a summary in the terminal. Users' text is never read as markup or control codes."""

from collections.abc import Iterable

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from ..utils.markup import Block, Grid, Heading, printable


def show(console: Console, blocks: Iterable[Block]) -> None:
    for block in blocks:
        if isinstance(block, Grid):
            console.print(_table(block))
        elif isinstance(block, Heading):
            console.print(Text("\n" + printable(block.text), "bold"), soft_wrap=True)
        else:
            # The terminal wraps these itself, so that a name can still be searched for and copied.
            console.print(Text(printable(block.text)), soft_wrap=True)


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, header in enumerate(grid.headers):
        is_numeric = place in grid.numeric
        width = max(len(row[place]) for row in grid.rows) if is_numeric else None
        justify: JustifyMethod = "right" if is_numeric else "left"
        table.add_column(Text(printable(header)), justify=justify, overflow="fold", min_width=width)
    for number, row in enumerate(grid.rows):
        table.add_row(
            *(Text(printable(cell)) for cell in row),
            style="bold" if number == grid.marked else None,
        )
    return table
