"""A search's result for the terminal. Users' text is never read as markup or control codes."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from ..criteria import CRITERIA
from ..result import SearchResult
from ..rule import Rule
from ..wording import count_text, duration_text, sizes_text
from .text import plain

# A longer subset is named in full only if it is the best.
_MOST_NAMES_IN_A_ROW = 40


def render(result: SearchResult) -> Iterator[RenderableType]:
    by_size: list[RenderableType] = [_heading("Best of each size"), _sizes(result)]
    best: list[RenderableType] = [
        _heading(_best_title(result)),
        plain(", ".join(result.best.features)),
    ]
    # Where the best is merely the largest, the table says more.
    yield from (best + by_size) if CRITERIA[result.criterion].chooses_size else (by_size + best)
    yield from _rule(result.rule)
    yield Text()
    yield Text(
        f"Covered {count_text(result.n_subsets)} subsets in {duration_text(result.seconds)} "
        f"({result.rate:.3g} a second); backend {result.backend}, strategy {result.strategy}."
    )
    yield Text("The scores were maximised on this table, so they do not estimate accuracy.", "dim")


def _heading(text: str) -> Text:
    return Text("\n") + plain(text, "bold")


def _best_title(result: SearchResult) -> str:
    size = len(result.best.indices)
    proof = "proven" if result.exact else "not proven"
    if not result.exact and result.proven_sizes:
        proof += f", though the lists of size {sizes_text(result.proven_sizes)} are"
    return (
        f"Best subset: {size} feature{'s' * (size > 1)}, "
        f"{result.criterion} = {result.best.score:.10g} ({proof})"
    )


def _table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def _sizes(result: SearchResult) -> Table:
    table = _table()
    table.add_column("Size", justify="right", no_wrap=True)
    table.add_column(result.criterion, justify="right", no_wrap=True)
    table.add_column("Proven", no_wrap=True)
    table.add_column("Features", overflow="fold")
    for size, (leader, *_) in result.by_size.items():
        is_best = leader == result.best
        is_proven = size in result.proven_sizes or (is_best and result.exact)
        names = ", ".join(leader.features[:_MOST_NAMES_IN_A_ROW])
        names += f" and {size - _MOST_NAMES_IN_A_ROW} more" if size > _MOST_NAMES_IN_A_ROW else ""
        cells = str(size), f"{leader.score:.6g}", "yes" if is_proven else "no", names
        table.add_row(*map(plain, cells), style="bold" if is_best else None)
    return table


def _rule(rule: Rule) -> Iterator[RenderableType]:
    first, *others = rule.classes
    yield _heading("Rule, in the table's own units")
    if len(others) == 1:
        yield plain(
            f"Multiply each feature by its weight and add up. The sum is the log-odds of "
            f"{others[0]}: above 0 choose {others[0]}, otherwise {first}."
        )
    else:
        yield plain(
            f"Multiply each feature by its weight and add up. Each sum is that class's log-odds "
            f"against {first}: choose the largest, or {first} if none is above 0."
        )
    # A few classes at a time, so that no number is cut short in a narrow terminal.
    for start in range(0, len(others), 3):
        own = slice(start, start + 3)
        table = _table()
        table.add_column("Feature", overflow="fold")
        for label in others[own]:
            table.add_column(
                plain(f"Weight ({label})"), justify="right", overflow="fold", min_width=16
            )
        terms = [
            ("(constant)", rule.intercepts),
            *zip(rule.features, rule.coefficients.T, strict=True),
        ]
        for name, weights in terms:
            table.add_row(plain(name), *(f"{weight:.10g}" for weight in weights[own]))
        yield table
