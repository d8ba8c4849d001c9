"""The lockstep walk: from each root, every subset of its free features, up to a depth.

A slot takes one root. Under a leave-one-out criterion a team takes one root and shares the rows.

Arguments
    n_teams, n_roots, n_places
    n_columns                       the last column is neutral and pads the lists below
    features[value, column], pairs[value, column, column]      the state of the empty subset
    columns[root, place]            the free columns, and from place first_fixed on the fixed ones
    n_free[root], n_fixed[root], depth[root], size[root]
    thresholds[size]                a root's size is where its own thresholds begin
    n_before[feature, depth]        subsets of the earlier features, up to that depth
    state_size                      the distance between states in the stack
    n_row_steps, deviations[column, row], constants[value, row], counts      leave-one-out only

A survivor is (root, depth, position, flags). `position` ranks a subset of the free places in
colexicographic order, and each set bit b of `flags` adds to it the places in b's binary digits.
"""

import math
from dataclasses import dataclass

from .chain import Chain, RowState, screen
from .machine import Machine, Value, Values, maximum, minimum
from .recurrences import LeftOut, Recurrence, Row, invert

MAX_DEPTH = 32
# Nodes this close to the depth limit are finished by loops that store nothing.
LOOPED_DEPTH = 2
N_THRESHOLDS = MAX_DEPTH + 8


@dataclass(frozen=True)
class Layout:
    """Where things lie in a state: feature by feature, so a child is a prefix of its parent."""

    recurrence: Recurrence
    n_row_steps: Value

    def row_sum(self, which: int) -> Value:
        return self.recurrence.node_width + which * self.n_row_steps

    def feature(self, j: Value) -> Value:
        own = j * (self.recurrence.feature_width + self.n_row_steps)
        return self.row_sum(2) + own + (j * (j - 1) >> 1) * self.recurrence.pair_width

    def deviations(self, j: Value) -> Value:
        return self.feature(j) + self.recurrence.feature_width

    def pair(self, later: Value, earlier: Value) -> Value:
        return self.deviations(later) + self.n_row_steps + earlier * self.recurrence.pair_width

    def stack_size(self, n_free: int, n_fixed: int, depth: int) -> int:
        """Thresholds, the states below the root, the root with its fixed features, and links."""
        below = max(0, min(n_free, depth - LOOPED_DEPTH)) * self.feature(n_free)
        widest = n_free + n_fixed
        links = widest * self.recurrence.link_width
        return int(N_THRESHOLDS + below + self.feature(widest) + links)


def walk_subtrees(machine: Machine, recurrence: Recurrence, unrolled: int) -> None:
    for team in machine.teams(machine.integer("n_teams")):
        _Walk(machine, recurrence, unrolled, team).run()


class _Walk:
    def __init__(self, machine: Machine, recurrence: Recurrence, unrolled: int, team: Value):
        self.machine, self.recurrence, self.unrolled = machine, recurrence, unrolled
        self.n_roots = machine.integer("n_roots")
        if recurrence.over_rows:
            self.root, self.reports = team, machine.is_first_slot
            self.layout = Layout(recurrence, machine.integer("n_row_steps"))
        else:
            root = team * machine.width + machine.slot
            self.root, self.reports = minimum(machine, root, self.n_roots - 1), root < self.n_roots
            self.layout = Layout(recurrence, 0)
        self.first_column = self.root * machine.integer("n_places")
        self.n_free = maximum(machine, self._most("n_free"), unrolled)
        self.n_fixed = self._most("n_fixed")
        self.depth = self._most("depth")
        self.links = self._state(self.n_free, 0) + self.layout.feature(self.n_free + self.n_fixed)

    def run(self) -> None:
        machine = self.machine
        self._build_root()
        # Entry level + 1 describes the node at that level; entry 0 stops the climb.
        n_undecided, positions = machine.counters(MAX_DEPTH + 2), machine.counters(MAX_DEPTH + 2)
        n_undecided[0], n_undecided[1], positions[1] = self.n_free + 2, self.n_free, 0
        entry, child = machine.variable(1), machine.variable(0)
        for _ in machine.repeat_while(lambda: entry.value > 0):
            level, count = entry.value - 1, n_undecided[entry.value]
            state, position = self._state(count, level), positions[entry.value]
            for _ in machine.when(self.depth - level > LOOPED_DEPTH):
                self._screen_unrolled(state, level, position)
                child.value = self.unrolled
            for _ in machine.when(self.depth - level <= LOOPED_DEPTH):
                self._screen_looped(state, level, position, count)
                child.value = count
            for _ in machine.repeat_while(lambda: child.value >= n_undecided[entry.value]):
                child.value = n_undecided[entry.value] + 1
                entry.value = entry.value - 1
            for _ in machine.when(entry.value > 0):
                parent, k = entry.value, child.value
                source = self._state(n_undecided[parent], parent - 1)
                self._eliminate(source, self._state(k, parent), k)
                positions[parent + 1] = positions[parent] + self._n_before(k, parent - 1)
                n_undecided[parent + 1] = k
                entry.value = parent + 1

    def _most(self, name: str) -> Value:
        return self.machine.team_max(self.machine.integers(name)[self.root])

    def _state(self, n_undecided: Value, level: Value) -> Value:
        """Both bounds fall along a path, and the busiest states stay at the same addresses."""
        machine = self.machine
        place = minimum(machine, n_undecided - self.unrolled, self.depth - level - LOOPED_DEPTH)
        return N_THRESHOLDS + maximum(machine, place, 0) * machine.integer("state_size")

    def _n_before(self, k: Value, level: Value) -> Value:
        return self.machine.integers("n_before")[k * (MAX_DEPTH + 1) + self.depth - level]

    def _load(self, start: Value, count: int) -> Values:
        return tuple(self.machine.stack[start + index] for index in range(count))

    def _store(self, start: Value, values: Values) -> None:
        for index, value in enumerate(values):
            self.machine.stack[start + index] = value

    def _feature(self, state: Value, j: Value) -> Values:
        return self._load(state + self.layout.feature(j), self.recurrence.feature_width)

    def _pair(self, state: Value, later: Value, earlier: Value) -> Values:
        return self._load(state + self.layout.pair(later, earlier), self.recurrence.pair_width)

    def _link(self, j: Value) -> Values:
        return self._load(self.links + j * self.recurrence.link_width, self.recurrence.link_width)

    def _column(self, place: Value) -> Value:
        """The root's free columns come first, then its fixed ones."""
        machine = self.machine
        shift = machine.where(place < self.n_free, 0, machine.integer("first_fixed") - self.n_free)
        return machine.integers("columns")[self.first_column + (place + shift)]

    def _build_root(self) -> None:
        machine, recurrence, layout = self.machine, self.recurrence, self.layout
        size = machine.integers("size")[self.root]
        for level in machine.range(0, self.depth + self.unrolled + 1):
            threshold = machine.reals("thresholds")[size + level]
            machine.stack[level] = machine.where(self.reports, threshold, math.nan)

        state, n_columns = self._state(self.n_free, 0), machine.integer("n_columns")
        features, pairs = machine.reals("features"), machine.reals("pairs")
        for index in machine.range(0, layout.feature(0)):
            machine.stack[state + index] = 0.0
        for j in machine.range(0, self.n_free + self.n_fixed):
            column = self._column(j)
            values = [features[v * n_columns + column] for v in range(recurrence.feature_width)]
            # Padding among the free features is made singular, so that no subset holds it.
            padding = machine.where(j < self.n_free, n_columns - 1, n_columns)
            values[0] = machine.where(column < padding, values[0], 0.0)
            self._store(state + layout.feature(j), tuple(values))
            for i in machine.range(0, j):
                at, plane = column * n_columns + self._column(i), n_columns * n_columns
                pair = tuple(pairs[v * plane + at] for v in range(recurrence.pair_width))
                self._store(state + layout.pair(j, i), pair)
            if recurrence.over_rows:
                for row in machine.range(0, layout.n_row_steps):
                    start = (column * layout.n_row_steps + row) * machine.width
                    deviation = machine.across(machine.reals("deviations"), start)
                    machine.stack[state + layout.deviations(j) + row] = deviation
        for done in machine.range(0, self.n_fixed):
            self._eliminate(state, state, self.n_free + self.n_fixed - 1 - done)

    def _eliminate(self, source: Value, target: Value, k: Value) -> None:
        """Write the state after adding feature k, over the features before k."""
        machine, recurrence, layout = self.machine, self.recurrence, self.layout
        taken = self._feature(source, k)
        parent = self._load(source, recurrence.node_width)
        node, pivot = recurrence.pivot(machine, parent, taken, invert(machine, taken[0]))
        self._store(target, node)

        def update(j: Value, links: list[Values]) -> Values:
            feature, link = recurrence.feature(
                pivot, self._feature(source, j), self._pair(source, k, j)
            )
            self._store(target + layout.feature(j), feature)
            self._store(self.links + j * recurrence.link_width, link)

            def update_pair(i: Value, other: Values) -> None:
                pair = recurrence.pair(self._pair(source, j, i), link, other)
                self._store(target + layout.pair(j, i), pair)

            for i, other in enumerate(links):
                update_pair(i, other)
            for i in machine.range(len(links), j):
                update_pair(i, self._link(i))
            if rows := recurrence.over_rows:
                self._update_deviations(rows, source, target, j, k, link)
            return link

        # Every state has at least the unrolled features, so their links stay in registers.
        links: list[Values] = []
        for j in range(self.unrolled):
            links.append(update(j, links))
        for j in machine.range(self.unrolled, k):
            update(j, links)
        if rows := recurrence.over_rows:
            for index in machine.range(0, layout.n_row_steps):
                row = self._row(source, index)
                sums = rows.row_pivot(row.sums, pivot, row.deviation(k))
                for which, value in enumerate(sums):
                    machine.stack[target + layout.row_sum(which) + index] = value

    def _update_deviations(
        self, recurrence: LeftOut, source: Value, target: Value, j: Value, k: Value, link: Values
    ) -> None:
        stack, own, taken = self.machine.stack, self.layout.deviations(j), self.layout.deviations(k)
        for row in self.machine.range(0, self.layout.n_row_steps):
            stack[target + own + row] = recurrence.row_feature(
                stack[source + own + row], link, stack[source + taken + row]
            )

    def _row(self, state: Value, index: Value) -> RowState:
        machine, layout = self.machine, self.layout
        starts = [(v * layout.n_row_steps + index) * machine.width for v in range(len(Row._fields))]
        return RowState(
            Row(*(machine.across(machine.reals("constants"), start) for start in starts)),
            tuple(machine.stack[state + layout.row_sum(which) + index] for which in range(2)),
            lambda j: machine.stack[state + layout.deviations(j) + index],
        )

    def _start(self, state: Value) -> Chain:
        return Chain(self.machine, self.recurrence, self._load(state, self.recurrence.node_width))

    def _add(self, state: Value, chain: Chain, j: Value) -> Chain:
        pairs = [self._pair(state, member, j) for member in chain.members]
        return chain.add(j, self._feature(state, j), pairs)

    def _screen(self, state: Value, level: Value, chains: list[Chain]) -> list[Value]:
        thresholds = [self.machine.stack[level + len(chain.steps)] for chain in chains]
        return screen(chains, thresholds, lambda row: self._row(state, row), self.machine.team_sum)

    def _screen_unrolled(self, state: Value, level: Value, position: Value) -> None:
        """The node and all its subsets of the first few features, in straight-line code."""
        chains = [self._start(state)]
        for bits in range(1, 1 << self.unrolled):
            lowest = bits & -bits
            chains.append(self._add(state, chains[bits - lowest], lowest.bit_length() - 1))
        flags: Value = 0
        for bit, survives in enumerate(self._screen(state, level, chains)):
            flags = self.machine.flag(flags, survives, bit)
        self.machine.report(flags != 0, (self.root, self.depth, position, flags))

    def _screen_looped(self, state: Value, level: Value, position: Value, count: Value) -> None:
        """The node and all its subsets of at most two more features."""
        machine = self.machine

        def visit(chain: Chain, rank: Value) -> None:
            (survives,) = self._screen(state, level, [chain])
            machine.report(survives, (self.root, self.depth, rank, 1))

        start = self._start(state)
        visit(start, position)
        for k in machine.range(0, machine.where(self.depth > level, count, 0)):
            chain, rank = self._add(state, start, k), position + self._n_before(k, level)
            visit(chain, rank)
            for j in machine.range(0, machine.where(self.depth > level + 1, k, 0)):
                visit(self._add(state, chain, j), rank + j + 1)
