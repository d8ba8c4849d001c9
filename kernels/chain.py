"""A few features added to a state one after another, and the screening of the outcome."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .machine import Machine, Value, Values, minimum
from .recurrences import DOUBTFUL_FREEDOM, LeftOut, Recurrence, Row, invert


class Step(NamedTuple):
    member: Value
    pivot: Values
    links: tuple[Values, ...]  # to each earlier step


class RowState(NamedTuple):
    """One row in the state that a chain starts from."""

    constants: Row
    sums: Values
    deviation: Callable[[Value], Value]  # of a member


@dataclass(frozen=True)
class Chain:
    """Chains with a common start repeat some arithmetic; the compilers merge it."""

    machine: Machine
    recurrence: Recurrence
    node: Values
    steps: tuple[Step, ...] = ()

    @property
    def members(self) -> list[Value]:
        return [step.member for step in self.steps]

    def add(self, member: Value, feature: Values, pairs: Sequence[Values]) -> "Chain":
        """Add a feature, given its values and its pair with each member in the starting state."""
        recurrence = self.recurrence
        links: list[Values] = []
        for step, pair in zip(self.steps, pairs, strict=True):
            for step_link, link in zip(step.links, links, strict=True):
                pair = recurrence.pair(pair, step_link, link)
            feature, link = recurrence.feature(step.pivot, feature, pair)
            links.append(link)
        inverse = invert(self.machine, feature[0])
        node, pivot = recurrence.pivot(self.machine, self.node, feature, inverse)
        step = Step(member, pivot, tuple(links))
        return Chain(self.machine, recurrence, node, (*self.steps, step))

    def row_terms(self, recurrence: LeftOut, row: RowState) -> tuple[Value, Values]:
        """The row's freedom, and its terms."""
        sums = row.sums
        deviations: list[Value] = []
        for step in self.steps:
            deviation = row.deviation(step.member)
            for link, earlier in zip(step.links, deviations, strict=True):
                deviation = recurrence.row_feature(deviation, link, earlier)
            deviations.append(deviation)
            sums = recurrence.row_pivot(sums, step.pivot, deviation)
        refit = recurrence.refit(self.node[0], sums, row.constants)
        return refit.freedom, recurrence.terms(self.machine, self.node[0], refit, row.constants)


def screen(
    chains: Sequence[Chain],
    thresholds: Sequence[Value],
    read_row: Callable[[Value], RowState],
    gather_total: Callable[[Value], Value],
) -> list[Value]:
    """For each chain, whether it might beat its threshold. All share one pass over the rows."""
    recurrence = chains[0].recurrence
    if not (rows := recurrence.over_rows):
        judged = zip(chains, thresholds, strict=True)
        return [recurrence.beats(chain.machine, chain.node, own) for chain, own in judged]
    qualities = _row_qualities(rows, chains, read_row, gather_total)
    return [
        numerator > threshold * denominator
        for (numerator, denominator), threshold in zip(qualities, thresholds, strict=True)
    ]


def _row_qualities(
    recurrence: LeftOut,
    chains: Sequence[Chain],
    read_row: Callable[[Value], RowState],
    gather_total: Callable[[Value], Value],
) -> list[tuple[Value, Value]]:
    machine = chains[0].machine
    totals = [[machine.variable(0.0) for _ in range(recurrence.n_terms)] for _ in chains]
    freedoms = [machine.variable(1.0) for _ in chains]
    for index in machine.range(0, machine.integer("n_row_steps")):
        row = read_row(index)
        for chain, own, least in zip(chains, totals, freedoms, strict=True):
            freedom, terms = chain.row_terms(recurrence, row)
            least.value = minimum(machine, freedom, least.value)
            for total, term in zip(own, terms, strict=True):
                total.value = total.value + term
    counts = tuple(machine.reals("counts")[index] for index in range(4))
    qualities = []
    for chain, own, least in zip(chains, totals, freedoms, strict=True):
        sums = tuple(gather_total(total.value) for total in own)
        numerator, denominator = recurrence.row_quality(chain.node[0], sums, counts)
        # A singular refit gives NaN, and a doubtful one 1/0, which beats every threshold.
        doubt = machine.where(least.value > counts[3], 1.0, math.nan)
        doubt = gather_total(machine.where(least.value > DOUBTFUL_FREEDOM, 0.0, doubt))
        qualities.append(
            (
                machine.where(doubt > 0.0, 1.0, numerator + doubt),
                machine.where(doubt > 0.0, 0.0, denominator),
            )
        )
    return qualities
