"""The walk for small subsets of many features: a stem, one *outer* and one *inner* feature.

A slot takes one stem and one outer feature, and loops over the inner features. It stores nothing,
so a tile may be thousands of features wide.

Arguments (local columns are the inner features, then the outer from outer_start on, which may be
the same ones, then the stems')
    n_teams, n_stems, n_inner, outer_start, n_outer, n_local, n_panels, n_stem_features, n_partners
    overlap                         inner j comes before outer k when j < k + overlap
    node[value], features[value, local]
    panels[value, panel, inner, slot]           pairs of inner and outer features
    stem_pairs[value, stem feature, partner]    partners are the first local columns
    stems[stem, place]              stem features
    outer_limit[stem]               how many outer features come before the stem
    threshold[0]
    n_row_steps, deviations[row, local], sums[which, row], constants[value, row], counts
                                    leave-one-out only
    shares[local], room[0]          under constraints: prices, ascending for the inner features, and
                                    what the fixed ones leave. Features too close have a NaN pair

In single precision only the inner feature is added in float32, and what that cannot rule out is
screened again in float64. It takes `single_scales`, and a `single_` copy of each array of reals.

A survivor is (stem, outer, inner, 0).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from operator import add

from .chain import Chain, RowState, screen
from .machine import Machine, Memory, Value, Values, minimum
from .recurrences import Recurrence, Row
from .tile_allowances import Start, single_test

_FREE_LOOKS = 24
# A tile has fewer inner features than 2 to this power.
_INNER_BITS = 11

Member = Callable[[Machine, Memory, Value], Value]
"""Reads its own entry of an array's row of local columns, given where the row starts."""


def walk_tile(
    machine: Machine, recurrence: Recurrence, stem_size: int, single: bool, constrained: bool
) -> None:
    for team in machine.teams(machine.integer("n_teams")):
        # Neighbouring teams share a panel, which therefore stays in cache.
        panel = team // machine.integer("n_stems")
        stem = team - panel * machine.integer("n_stems")
        n_live = machine.integers("outer_limit")[stem] - panel * machine.width
        for _ in machine.when(machine.team_max(n_live) > 0):
            _walk_panel(machine, recurrence, stem_size, panel, stem, single, constrained)


def _walk_panel(
    machine: Machine,
    recurrence: Recurrence,
    stem_size: int,
    panel: Value,
    stem: Value,
    single: bool,
    constrained: bool,
) -> None:
    n_inner, n_local = machine.integer("n_inner"), machine.integer("n_local")
    first_outer = panel * machine.width
    first_stem_feature = machine.integer("outer_start") + machine.integer("n_outer")

    def at(local: Value) -> Member:
        return lambda _, memory, start: memory[start + local]

    def outer_member(own: Machine, memory: Memory, start: Value) -> Value:
        return own.across(memory, start + machine.integer("outer_start") + first_outer)

    def read(own: Machine, member: Member, others: list[Value]) -> tuple[Values, list[Values]]:
        """Its values, and its pair with each of these stem features."""

        def entry(name: str, row: Value, length: str) -> Value:
            return member(own, own.reals(name), row * machine.integer(length))

        feature = tuple(entry("features", v, "n_local") for v in range(recurrence.feature_width))
        return feature, [
            tuple(
                entry("stem_pairs", v * machine.integer("n_stem_features") + other, "n_partners")
                for v in range(recurrence.pair_width)
            )
            for other in others
        ]

    def read_row(own: Machine, row: Value) -> RowState:
        n_rows, reals = machine.integer("n_row_steps"), own.reals
        return RowState(
            Row(*(reals("constants")[v * n_rows + row] for v in range(len(Row._fields)))),
            tuple(reals("sums")[which * n_rows + row] for which in range(2)),
            lambda member: member(own, reals("deviations"), row * n_local),
        )

    def read_inner(own: Machine, inner: Value) -> tuple[Member, Values, list[Values]]:
        starts = (
            ((v * machine.integer("n_panels") + panel) * n_inner + inner) * machine.width
            for v in range(recurrence.pair_width)
        )
        pair = tuple(own.across(own.reals("panels"), start) for start in starts)
        feature, pairs = read(own, at(inner), features)
        return at(inner), feature, [*pairs, pair]

    node = tuple(machine.reals("node")[v] for v in range(recurrence.node_width))
    chain, inflation = Chain(machine, recurrence, node), 1.0
    features = [machine.integers("stems")[stem * stem_size + place] for place in range(stem_size)]
    members = [*(at(first_stem_feature + f) for f in features), outer_member]
    for place, member in enumerate(members):
        feature, pairs = read(machine, member, features[:place])
        chain = chain.add(member, feature, pairs)
        if single:
            inflation = inflation * chain.inflation(feature)

    outer = first_outer + machine.slot
    inner_limit = minimum(machine, outer + machine.integer("overlap"), n_inner)
    inner_limit = machine.where(outer < machine.integers("outer_limit")[stem], inner_limit, 0)
    if constrained:
        spent = reduce(add, (member(machine, machine.reals("shares"), 0) for member in members))
        # A NaN node leaves no room.
        room = machine.reals("room")[0] - spent + 0.0 * chain.node[0]
        inner_limit = minimum(machine, inner_limit, _n_affordable(machine, room))
    n_steps = machine.team_max(inner_limit)

    def screen_in_double(inner: Value) -> None:
        subset, threshold = chain.add(*read_inner(machine, inner)), machine.reals("threshold")[0]
        (survives,) = screen([subset], [threshold], partial(read_row, machine), lambda total: total)
        machine.report(survives & (inner < inner_limit), (stem, outer, inner, 0))

    if not single:
        for inner in machine.range(0, n_steps):
            screen_in_double(inner)
        return

    narrow = machine.single()
    rounded = replace(chain.mapped(lambda own: tuple(map(narrow.rounded, own))), machine=narrow)
    threshold = narrow.reals("threshold")[0]
    test = single_test(
        Start(rounded, narrow.rounded(inflation), threshold, partial(read_row, narrow))
    )
    step, n_looks = machine.variable(0), machine.variable(0)

    def is_ruled_out() -> Value:
        member, feature, pairs = read_inner(narrow, step.value)
        is_open = test(member, feature, pairs) & (step.value < inner_limit)
        if constrained:
            is_open = is_open & (abs(sum((own[0] for own in pairs[1:]), pairs[0][0])) >= 0.0)
        return ~machine.team_any(is_open)

    for _ in machine.repeat_while(lambda: step.value < n_steps):
        # A team that needs a second look at over a third of its steps gives up on float32.
        for _ in machine.when(3 * n_looks.value < step.value + _FREE_LOOKS):
            for _ in machine.repeat_while(lambda: step.value < n_steps, is_ruled_out):
                step.value = step.value + 1
        for _ in machine.when(step.value < n_steps):
            screen_in_double(step.value)
            step.value, n_looks.value = step.value + 1, n_looks.value + 1


def _n_affordable(machine: Machine, room: Value) -> Value:
    """Of the inner features, by bisection."""
    count: Value = 0
    for bit in reversed(range(_INNER_BITS)):
        more = minimum(machine, count + (1 << bit), machine.integer("n_inner"))
        count = machine.where(machine.reals("shares")[more - 1] <= room, more, count)
    return count
