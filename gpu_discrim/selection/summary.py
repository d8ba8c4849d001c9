"""A search's result in words and tables."""

from collections.abc import Iterator

import numpy as np

from ..criteria import CRITERIA
from ..models.linear import LinearModel
from ..models.rule import Rule
from ..utils.markup import Block, Grid, Heading, Paragraph
from ..utils.wording import count_text, duration_text, list_text, sizes_text
from .regression import RegressionResult
from .result import Candidate, SearchResult, Selection

_MOST_NAMES, _MOST_ALTERNATIVES, _MOST_LISTED = 12, 5, 30


def summarise_search(result: SearchResult) -> Iterator[Block]:
    best, by_size = [*describe_best(result), *_alternatives(result)], list(_sizes(result))
    # Where the best is merely the largest, the table says more.
    yield from (best + by_size) if CRITERIA[result.criterion].chooses_size else (by_size + best)
    yield from describe_rule(result)
    yield from _effort(result, " gpu-discrim assess does.")


def summarise_regression(result: RegressionResult) -> Iterator[Block]:
    yield from (*describe_best(result), *_alternatives(result), *_sizes(result))
    equation = result.equation
    yield Heading("Equation, in the table's own units")
    yield Paragraph(
        f"{_how_to_apply(equation)}On the rows that it was fitted to, R² is {result.r_squared:.4f}."
    )
    terms = [
        ("(constant)", equation.intercepts[0]),
        *zip(equation.terms, equation.coefficients[0], strict=True),
    ]
    yield Grid(["Term", "Weight"], [[name, f"{weight:.10g}"] for name, weight in terms], (1,))
    yield from _effort(result, "")


def _how_to_apply(model: LinearModel) -> str:
    levels = "A term with '=' is 1 where that holds, and otherwise 0. " * bool(model.categorical)
    return f"Multiply each term by its weight and add up. {levels}"


def _effort(result: Selection, advice: str) -> Iterator[Block]:
    yield Heading("Search")
    yield Paragraph(
        f"Covered {count_text(result.n_subsets)} subsets in {duration_text(result.seconds)} "
        f"({result.rate:.3g} a second); backend {result.backend}, strategy {result.strategy}."
    )
    yield Paragraph(
        f"The scores were maximised on this table, so they do not estimate accuracy.{advice}"
    )


def describe_best(result: Selection) -> Iterator[Block]:
    size, proof = len(result.best.indices), "proven" if result.exact else "not proven"
    if not result.exact and result.proven_sizes:
        proof += f", though the lists of size {sizes_text(result.proven_sizes)} are"
    yield Heading(
        f"Best subset: {size} feature{'s' * (size > 1)}, "
        f"{result.criterion} = {result.best.score:.10g} ({proof})"
    )
    yield Paragraph(", ".join(result.best.features))


def _changes(old: Candidate, new: Candidate) -> list[str]:
    """What was added, and what was removed."""
    return [
        list_text(
            (name for name in first.features if name not in second.features), _MOST_NAMES, str
        )
        for first, second in ((new, old), (old, new))
    ]


def _alternatives(result: Selection) -> Iterator[Block]:
    others = [own for lists in result.by_size.values() for own in lists if own != result.best]
    nearest = sorted(others, key=lambda own: -own.score)[:_MOST_ALTERNATIVES]
    if nearest:
        yield Heading("Near alternatives, as changes to the best")
        rows = [[f"{own.score:.6g}", *_changes(result.best, own)] for own in nearest]
        yield Grid([result.criterion, "With", "Without"], rows, numeric=(0,))


def _sizes(result: Selection) -> Iterator[Block]:
    rows: list[list[str]] = []
    marked, previous = None, None
    for size, (leader, *_) in result.by_size.items():
        marked = len(rows) if leader == result.best else marked
        is_proven = size in result.proven_sizes or (leader == result.best and result.exact)
        names = ", ".join(leader.features)
        if previous is not None and size > _MOST_NAMES:
            added, removed = _changes(previous, leader)
            names = f"as above, with {added}" + (f"; without {removed}" if removed else "")
        rows.append([str(size), f"{leader.score:.6g}", "yes" if is_proven else "no", names])
        previous = leader
    yield Heading("Best of each size")
    yield Grid(["Size", result.criterion, "Proven", "Features"], rows, (0, 1), marked)


def describe_rule(result: SearchResult) -> Iterator[Block]:
    rule, inclusion = result.rule, result.inclusion_probabilities
    if inclusion is not None:
        own = inclusion[list(rule.indices)]
        order = np.argsort(-own, kind="stable")[:_MOST_LISTED]
        yield Heading(f"Inclusion probabilities{' (approximate)' * result.average_is_approximate}")
        rows = [[rule.features[place], f"{own[place]:.3f}"] for place in order]
        yield Grid(["Feature", "Probability"], rows, numeric=(1,))
    yield Heading(f"{'Rule' if inclusion is None else 'Averaged rule'}, in the table's own units")
    if inclusion is not None and len(rule.terms) > 2 * _MOST_LISTED:
        yield Paragraph(f"It has {len(rule.terms):,} terms. Keep it with --save.")
    else:
        yield from _rule(rule)


def _rule(rule: Rule) -> Iterator[Block]:
    first, *others = rule.classes
    text = _how_to_apply(rule)
    if len(others) == 1:
        text += (
            f"The sum is the log-odds of {others[0]}, the positive class: above the cut-off "
            f"{rule.cut_offs[0]:.6g} choose {others[0]}, otherwise {first}."
        )
    else:
        text += (
            f"Each sum is that class's log-odds against {first}. Choose the class that is furthest "
            f"above its cut-off, or {first} if none is above."
        )
    yield Paragraph(text)
    terms = [("(constant)", rule.intercepts), *zip(rule.terms, rule.coefficients.T, strict=True)]
    terms += [("(cut-off)", rule.cut_offs)] * (len(others) > 1)
    # A few classes at a time, so that no number is cut short in a narrow terminal.
    for start in range(0, len(others), 3):
        own = slice(start, start + 3)
        rows = [[name, *(f"{weight:.10g}" for weight in weights[own])] for name, weights in terms]
        yield Grid(["Term", *(f"Weight ({label})" for label in others[own])], rows, (1, 2, 3))
