"""The lockstep walk for free features of several columns: a step eliminates all of one's columns.

All roots of a launch have the same number of columns at each place, a narrower feature being filled
up with neutral ones. The arguments are those of `subtree_walk`, where `n_free` counts columns, and:

    n_blocks[root]                  its free features
    block_starts[place]             where each feature's columns begin, and last where they end
    own_starts[column place]        where the columns of the same feature begin
    offsets[place]                  how much further on the thresholds lie once it is taken
    last_threshold                  the index of one that is NaN

A survivor is (root, depth, position, 1), where `position` ranks a subset of the free features.
"""

import math

from .chain import Chain, screen
from .machine import Machine, Value, minimum
from .recurrences import Recurrence
from .states import MAX_DEPTH, Partner, Path, State
from .subtree_walk import N_THRESHOLDS, Walk


def walk_blocks(machine: Machine, recurrence: Recurrence, constrained: bool) -> None:
    for team in machine.teams(machine.integer("n_teams")):
        _BlockWalk(machine, recurrence, 0, team, constrained).run()


def _shared(machine: Machine, name: str, index: Value) -> Value:
    """An entry that is the same for the whole team."""
    return machine.team_max(machine.integers(name)[index])


class _BlockWalk(Walk):
    def run(self) -> None:
        machine, size = self.machine, self.machine.integer("state_size")
        widest = self.n_free + self.n_fixed
        path = _BlockPath(machine, self.layout, N_THRESHOLDS, widest, size, self.depth, 0, 0)
        path.offsets = machine.counters(MAX_DEPTH + 2)
        path.offsets[0] = 0
        root = self.build_root(path, path.partners(0, 0, self.n_free))
        for node in path.nodes(root._replace(n_undecided=self.most("n_blocks"))):
            index = self.size + (node.level + path.offsets[node.level])
            threshold = machine.reals("thresholds")[
                minimum(machine, index, machine.integer("last_threshold"))
            ]
            (survives,) = screen(
                [Chain(machine, self.recurrence, path.held.node())],
                [machine.where(self.reports, threshold, math.nan)],
                lambda row, state=node.state: path.row(state, row),  # type: ignore[misc]
                machine.team_sum,
            )
            survives = survives & (node.spent <= 1.0) if self.layout.has_ledger else survives
            machine.report(survives, (self.root, self.depth, node.position, 1))

    def is_first_of_a_feature(self, place: Value) -> Value:
        own = minimum(self.machine, place, self.n_free)
        return (place < self.n_free) & (_shared(self.machine, "own_starts", own) >= place)


class _BlockPath(Path):
    """Its nodes count features, and its states columns."""

    offsets: Value
    """By level."""

    def first_column(self, k: Value) -> Value:
        return _shared(self.machine, "block_starts", k)

    def take(self, source: State, target: State, k: Value, level: Value) -> None:
        """The last level needs nothing of the other features."""
        machine, first, stop = self.machine, self.first_column(k), self.first_column(k + 1)
        self.offsets[level] = self.offsets[level - 1] + _shared(machine, "offsets", k)
        lowest = machine.where(level < self.depth, 0, first)

        first_partner = self.partners(level, lowest, first)
        self.eliminate(source, target, stop - 1, lowest, first_partner)
        for done in machine.range(1, stop - first):
            self.eliminate(target, target, stop - 1 - done, lowest, first_partner)

    def partners(self, level: Value, lowest: Value, first: Value) -> Partner:
        """For a node at `level`, whose undecided columns come before `first`. If at most one more
        feature will be taken, no pair of two features is needed."""
        machine = self.machine

        def first_partner(j: Value) -> Value:
            own = _shared(machine, "own_starts", minimum(machine, j, first))
            return machine.where((level + 1 >= self.depth) & (j < first), own, lowest)

        return first_partner
