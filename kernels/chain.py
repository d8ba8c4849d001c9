"""A few features added to a state one after another, and the screening of the outcome."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from .allowances import RowAllowance
from .machine import Machine, Value, Values, largest, minimum
from .recurrences import DOUBTFUL_FREEDOM, LeftOut, Recurrence, Refit, Row, invert


class Step(NamedTuple):
    member: Value
    pivot: Values
    links: tuple[Values, ...]  # to each earlier step


class RowState(NamedTuple):
    """One row in the state that a chain starts from."""

    constants: Row
    sums: Values
    deviation: Callable[[Value], Value]  # of a member
    scale: Callable[[], Value] = lambda: 0.0  # of its errors in float32


class Leniency(NamedTuple):
    """How rows are judged in float32."""

    allowance: RowAllowance
    error: Value
    scales: Values
    least_freedom: float | None = None
    """What the scales suppose, unless it is known to hold. Less makes a survivor."""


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

    def inflation(self, feature: Values) -> Value:
        """By how much the earlier steps cut the last one's variance, given its starting values."""
        pivot = self.steps[-1].pivot
        ratios = (feature[own] * pivot[own] for own in range(self.recurrence.n_matrices))
        return largest(self.machine, ratios)

    def mapped(self, convert: Callable[[Values], Values]) -> "Chain":
        steps = tuple(
            Step(step.member, convert(step.pivot), tuple(map(convert, step.links)))
            for step in self.steps
        )
        return Chain(self.machine, self.recurrence, convert(self.node), steps)

    def reduced(
        self,
        feature: Values,
        pairs: Sequence[Values],
        adjusted: Callable[[Step, Values], Values] = lambda _, pair: pair,
    ) -> tuple[Values, list[Values]]:
        """A feature's values after all steps, given those and its pair with each member in the
        starting state; and its links."""
        links: list[Values] = []
        for step, pair in zip(self.steps, pairs, strict=True):
            for step_link, link in zip(step.links, links, strict=True):
                pair = self.recurrence.pair(pair, step_link, link)
            feature, link = self.recurrence.feature(step.pivot, feature, adjusted(step, pair))
            links.append(link)
        return feature, links

    def add(self, member: Value, feature: Values, pairs: Sequence[Values]) -> "Chain":
        feature, links = self.reduced(feature, pairs)
        inverse = invert(self.machine, feature[0])
        node, pivot = self.recurrence.pivot(self.machine, self.node, feature, inverse)
        step = Step(member, pivot, tuple(links))
        return Chain(self.machine, self.recurrence, node, (*self.steps, step))

    def refit(self, recurrence: LeftOut, row: RowState) -> Refit:
        sums = row.sums
        deviations: list[Value] = []
        for step in self.steps:
            deviation = row.deviation(step.member)
            for link, earlier in zip(step.links, deviations, strict=True):
                deviation = recurrence.row_feature(deviation, link, earlier)
            deviations.append(deviation)
            sums = recurrence.row_pivot(sums, step.pivot, deviation)
        return recurrence.refit(self.node[0], sums, row.constants)


def screen(
    chains: Sequence[Chain],
    thresholds: Sequence[Value],
    read_row: Callable[[Value], RowState],
    gather_total: Callable[[Value], Value],
    leniency: Leniency | None = None,
) -> list[Value]:
    """For each chain, whether it might beat its threshold. All share one pass over the rows."""
    machine, recurrence = chains[0].machine, chains[0].recurrence

    if not (rows := recurrence.over_rows):
        judged = zip(chains, thresholds, strict=True)
        return [recurrence.beats(machine, chain.node, own) for chain, own in judged]
    tallies = [_Tally(rows, chain, leniency) for chain in chains]

    def pass_over(start: Value, stop: Value) -> None:
        for index in machine.range(start, stop):
            row = read_row(index)
            for tally in tallies:
                tally.add(row)

    def survive() -> list[Value]:
        qualities = (tally.quality(gather_total) for tally in tallies)
        return [
            numerator > threshold * denominator
            for (numerator, denominator), threshold in zip(qualities, thresholds, strict=True)
        ]

    n_steps = machine.integer("n_row_steps")
    if not rows.stops_early:
        pass_over(0, n_steps)
        return survive()
    start, stop = machine.variable(0), machine.variable((n_steps + 15) >> 4)
    # Kept as reals, which are all that a variable can hold for each slot.
    hopes = [machine.variable(0.0) for _ in chains]
    for _ in machine.repeat_while(lambda: start.value < n_steps):
        pass_over(start.value, stop.value)
        verdicts = survive()
        for hope, verdict in zip(hopes, verdicts, strict=True):
            hope.value = machine.where(verdict, 1.0, 0.0)
        has_hope = machine.team_any(reduce(operator.or_, verdicts))
        start.value = machine.where(has_hope, stop.value, n_steps)
        stop.value = minimum(machine, 2 * stop.value, n_steps)
    return [hope.value > 0.0 for hope in hopes]


class _Tally:
    """One chain's sums over the rows so far."""

    def __init__(self, recurrence: LeftOut, chain: Chain, leniency: Leniency | None) -> None:
        self.recurrence, self.chain, self.leniency = recurrence, chain, leniency
        self.totals = [chain.machine.variable(0.0) for _ in range(recurrence.n_terms)]
        self.least_freedom = chain.machine.variable(1.0)

    def add(self, row: RowState) -> None:
        machine, refit = self.chain.machine, self.chain.refit(self.recurrence, row)
        if self.leniency:
            refit = self.leniency.allowance.refit(machine, refit, self.leniency.error * row.scale())
        if not self.leniency or self.leniency.least_freedom:
            self.least_freedom.value = minimum(machine, refit.freedom, self.least_freedom.value)
        terms = self.recurrence.terms(machine, self.chain.node[0], refit, row.constants)
        for total, term in zip(self.totals, terms, strict=True):
            total.value = total.value + term

    def quality(self, gather_total: Callable[[Value], Value]) -> tuple[Value, Value]:
        machine, least = self.chain.machine, self.least_freedom.value
        counts = tuple(machine.reals("counts")[index] for index in range(4))
        sums = tuple(gather_total(total.value) for total in self.totals)
        numerator, denominator = self.recurrence.row_quality(self.chain.node[0], sums, counts)
        if self.leniency:
            allowance, error, scales, supposed = self.leniency
            fraction = numerator + 0.0 * self.chain.node[0], denominator  # NaN masks padding
            fraction = allowance.quality(machine, fraction, sums, counts, error, scales)
            if supposed is None:
                return fraction
            is_sure = least > supposed
            numerator, denominator = fraction
            return machine.where(is_sure, numerator, 1.0), machine.where(is_sure, denominator, 0.0)
        # A singular refit gives NaN, and a doubtful one 1/0, which beats every threshold.
        doubt = machine.where(least > counts[3], 1.0, math.nan)
        doubt = gather_total(machine.where(least > DOUBTFUL_FREEDOM, 0.0, doubt))
        return (
            machine.where(doubt > 0.0, 1.0, numerator + doubt),
            machine.where(doubt > 0.0, 0.0, denominator),
        )
