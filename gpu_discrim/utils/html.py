"""Show a summary as HTML. All text is escaped here and nowhere else."""

from collections.abc import Iterable
from html import escape

from .markup import Block, Details, Grid, Heading, printable


def text(value: object) -> str:
    return escape(printable(value))


def to_html(blocks: Iterable[Block]) -> str:
    # The classes keep a notebook's MathJax from typesetting names that hold dollar signs.
    body = "\n".join(map(_block, blocks))
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _block(block: Block) -> str:
    if isinstance(block, Details):
        inner = "\n".join(map(_block, block.blocks))
        return f"<details><summary>{text(block.title)}</summary>\n{inner}\n</details>"
    if not isinstance(block, Grid):
        tag = "h3" if isinstance(block, Heading) else "p"
        return f"<{tag}>{text(block.text)}</{tag}>"

    def row(cells: list[str], tag: str, is_marked: bool) -> str:
        sides = ("right" if place in block.numeric else "left" for place in range(len(cells)))
        inner = "".join(
            f'<{tag} style="text-align:{side}">{text(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f'<tr style="font-weight:bold">{inner}</tr>' if is_marked else f"<tr>{inner}</tr>"

    rows = (row(cells, "td", number == block.marked) for number, cells in enumerate(block.rows))
    return "\n".join(["<table>", row(block.headers, "th", False), *rows, "</table>"])
