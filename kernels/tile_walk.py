"""The walk for small subsets of many features: a stem, one *outer* and one *inner* feature.

A slot takes one stem and one outer feature, and loops over the inner features. It stores nothing,
so a tile may be thousands of features wide.

Arguments (local columns are the inner, then the outer, then the stems' features)
    n_teams, n_stems, n_inner, n_outer, n_local, n_panels, n_stem_features
    overlap                         inner j comes before outer k when j < k + overlap
    node[value], features[value, local]
    panels[value, panel, inner, slot]           pairs of inner and outer features
    stem_pairs[value, stem feature, local]
    stems[stem, place]              stem features
    outer_limit[stem]               how many outer features come before the stem
    threshold[0]
    n_row_steps, deviations[row, local], sums[which, row], constants[value, row], counts
                                    leave-one-out only

A survivor is (stem, outer, inner, 0).
"""

import math

from .chain import Chain, RowState, screen
from .machine import Machine, Value, Values, minimum
from .recurrences import Recurrence, Row


def walk_tile(machine: Machine, recurrence: Recurrence, stem_size: int) -> None:
    for team in machine.teams(machine.integer("n_teams")):
        # Neighbouring teams share a panel, which therefore stays in cache.
        panel = team // machine.integer("n_stems")
        stem = team - panel * machine.integer("n_stems")
        n_live = machine.integers("outer_limit")[stem] - panel * machine.width
        for _ in machine.when(machine.team_max(n_live) > 0):
            _walk_panel(machine, recurrence, stem_size, panel, stem)


def _walk_panel(
    machine: Machine, recurrence: Recurrence, stem_size: int, panel: Value, stem: Value
) -> None:
    n_inner, n_local = machine.integer("n_inner"), machine.integer("n_local")
    first_outer = panel * machine.width
    first_stem_feature = n_inner + machine.integer("n_outer")

    # A member is a function that reads its own entry of an array's row of local columns.
    def at(local: Value) -> Value:
        return lambda name, start: machine.reals(name)[start + local]

    def outer_member(name: str, start: Value) -> Value:
        return machine.across(machine.reals(name), start + n_inner + first_outer)

    def add(chain: Chain, member: Value, stem_features: list[Value], *last: Values) -> Chain:
        feature = tuple(member("features", v * n_local) for v in range(recurrence.feature_width))
        pairs = [
            tuple(
                member("stem_pairs", (v * machine.integer("n_stem_features") + other) * n_local)
                for v in range(recurrence.pair_width)
            )
            for other in stem_features
        ]
        return chain.add(member, feature, [*pairs, *last])

    def read_row(row: Value) -> RowState:
        n_rows = machine.integer("n_row_steps")
        return RowState(
            Row(*(machine.reals("constants")[v * n_rows + row] for v in range(len(Row._fields)))),
            tuple(machine.reals("sums")[which * n_rows + row] for which in range(2)),
            lambda member: member("deviations", row * n_local),
        )

    node = tuple(machine.reals("node")[v] for v in range(recurrence.node_width))
    chain = Chain(machine, recurrence, node)
    features = [machine.integers("stems")[stem * stem_size + place] for place in range(stem_size)]
    for place, feature in enumerate(features):
        chain = add(chain, at(first_stem_feature + feature), features[:place])
    chain = add(chain, outer_member, features)

    outer = first_outer + machine.slot
    live = outer < machine.integers("outer_limit")[stem]
    threshold = machine.where(live, machine.reals("threshold")[0], math.nan)
    inner_limit = minimum(machine, outer + machine.integer("overlap"), n_inner)
    for inner in machine.range(0, machine.team_max(machine.where(live, inner_limit, 0))):
        starts = (
            ((v * machine.integer("n_panels") + panel) * n_inner + inner) * machine.width
            for v in range(recurrence.pair_width)
        )
        pair = tuple(machine.across(machine.reals("panels"), start) for start in starts)
        subset = add(chain, at(inner), features, pair)
        (survives,) = screen([subset], [threshold], read_row, lambda total: total)
        machine.report(survives & (inner < inner_limit), (stem, outer, inner, 0))
