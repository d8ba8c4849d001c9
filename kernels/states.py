"""The states along one path of the subset tree, and the depth-first order in which they arise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .chain import Chain, RowState
from .machine import Machine, Memory, Value, Values, maximum, minimum
from .recurrences import LeftOut, Recurrence, Row, invert

MAX_DEPTH = 32
# Nodes this close to the depth limit are finished by loops that store nothing.
LOOPED_DEPTH = 2
# A step on features with more values than this needs all of a GPU thread's registers itself.
_WIDEST_HELD = 20

Partner = Callable[[Value], Value]


@dataclass(frozen=True)
class Layout:
    """Where things lie in a state: feature by feature, so a child is a prefix of its parent."""

    recurrence: Recurrence
    n_row_steps: Value
    has_ledger: bool = False
    """Under constraints a path keeps what each level has spent, and each column's price."""

    @cached_property
    def _widths(self) -> tuple[int, int, int]:
        """A walk on arrays asks for them at every load and store."""
        own = self.recurrence
        return own.node_width, own.feature_width, own.pair_width

    def ledger_size(self, widest: Value) -> Value:
        return MAX_DEPTH + 2 + widest if self.has_ledger else 0

    def row_sum(self, which: int) -> Value:
        return self.recurrence.node_width + which * self.n_row_steps

    def feature(self, j: Value) -> Value:
        node_width, feature_width, pair_width = self._widths
        own = j * (feature_width + self.n_row_steps)
        return node_width + 2 * self.n_row_steps + own + (j * (j - 1) >> 1) * pair_width

    def deviations(self, j: Value) -> Value:
        return self.feature(j) + self._widths[1]

    def pair(self, later: Value, earlier: Value) -> Value:
        _, feature_width, pair_width = self._widths
        return self.feature(later) + feature_width + self.n_row_steps + earlier * pair_width

    @property
    def unheld_size(self) -> int:
        """What the stack takes in place of the registers."""
        is_wide = self.recurrence.feature_width > _WIDEST_HELD
        return int(self.feature(self.recurrence.unrolled)) if is_wide else 0

    def stack_size(self, n_free: int, n_fixed: int, depth: int) -> int:
        """The ledger, links, the states below the root, and the root with its fixed features."""
        widest = n_free + n_fixed
        below = min(n_free, depth) * self.feature(n_free)
        links = widest * self.recurrence.link_width
        ahead = self.unheld_size + self.ledger_size(widest) + links
        return int(ahead + below + self.feature(widest))


class State(NamedTuple):
    memory: Memory
    layout: Layout

    def _load(self, start: Value, count: int) -> Values:
        return tuple([self.memory[start + index] for index in range(count)])

    def store(self, start: Value, values: Values) -> None:
        for index, value in enumerate(values):
            self.memory[start + index] = value

    def node(self) -> Values:
        return self._load(0, self.layout.recurrence.node_width)

    def feature(self, j: Value) -> Values:
        return self._load(self.layout.feature(j), self.layout.recurrence.feature_width)

    def pair(self, later: Value, earlier: Value) -> Values:
        return self._load(self.layout.pair(later, earlier), self.layout.recurrence.pair_width)

    def copy_to(self, target: "State", n_features: int) -> None:
        """All but the rows."""
        target.store(0, self.node())
        for j in range(n_features):
            target.store(target.layout.feature(j), self.feature(j))
            for i in range(j):
                target.store(target.layout.pair(j, i), self.pair(j, i))

    def add(self, chain: Chain, j: Value) -> Chain:
        return chain.add(j, self.feature(j), [self.pair(member, j) for member in chain.members])


class Node(NamedTuple):
    state: State
    level: Value
    """How many of the root's free features it has taken."""
    position: Value
    n_undecided: Value
    spent: Value = 0.0
    """As a share of the budget."""


class Path:
    """Part of a slot's stack, from `start` on, for a tree whose root has up to `widest` features.

    The latest node's values for its first `n_held` features are in registers. They go to the stack
    only if something will read them there.
    """

    def __init__(
        self,
        machine: Machine,
        layout: Layout,
        start: Value,
        widest: Value,
        state_size: Value,
        depth: Value,
        n_held: int,
        floor: Value,
    ) -> None:
        """Features before `floor` are left to whoever visits the nodes, and with `n_held` so are
        the last levels."""
        self.machine, self.layout, self.recurrence = machine, layout, layout.recurrence
        self.depth, self.n_held, self.floor = depth, n_held, floor
        self._last_level = depth - (LOOPED_DEPTH if n_held else 0)
        compact = Layout(self.recurrence, 0)
        if n_held and layout.unheld_size:
            self.held = State(machine.stack(start), compact)
        else:
            self.held = State(machine.registers(compact.feature(n_held)), compact)
        start = start + layout.unheld_size
        if layout.has_ledger:
            self._spent, self.shares = machine.stack(start), machine.stack(start + MAX_DEPTH + 2)
            start = start + layout.ledger_size(widest)
        self._links, self._state_size = machine.stack(start), state_size
        self._first_state = start + widest * self.recurrence.link_width

    def state(self, n_undecided: Value, level: Value) -> State:
        """Both bounds fall along a path, and the busiest states stay at the same addresses."""
        machine = self.machine
        place = minimum(machine, n_undecided - self.floor, self._last_level - level)
        start = self._first_state + maximum(machine, place, 0) * self._state_size
        if self.recurrence.over_rows or not self.n_held:
            return State(machine.stack(start), self.layout)
        # The smallest state that is stored whole, and so the one that is read most.
        n_busiest = self.n_held + 2
        is_busiest = (n_undecided >= n_busiest) & (n_undecided <= n_busiest) & (level > 0)
        return State(machine.stack(start, is_busiest, self.layout.feature(n_busiest)), self.layout)

    def has_children(self, level: Value) -> Value:
        return level < self._last_level

    def is_last(self, level: Value) -> Value:
        return level >= self._last_level

    def n_before(self, k: Value, level: Value) -> Value:
        return self.machine.integers("n_before")[k * (MAX_DEPTH + 1) + self.depth - level]

    def nodes(self, top: Node) -> Iterator[Node]:
        """`top`, whose state is stored whole, and the nodes below it."""
        machine, floor = self.machine, self.floor
        top.state.copy_to(self.held, self.n_held)
        # Entry 1 describes the top; entry 0 stops the climb.
        n_undecided, positions = machine.counters(MAX_DEPTH + 2), machine.counters(MAX_DEPTH + 2)
        n_undecided[0] = top.n_undecided + 2
        n_undecided[1], positions[1] = top.n_undecided, top.position
        entry, child = machine.variable(1), machine.variable(0)
        if has_ledger := self.layout.has_ledger:
            self._spent[1] = top.spent
        for _ in machine.repeat_while(lambda: entry.value > 0):
            level, count = top.level + entry.value - 1, n_undecided[entry.value]
            spent = self._spent[entry.value] if has_ledger else 0.0
            node = Node(self.state(count, level), level, positions[entry.value], count, spent)
            goes_on = self.has_children(level)
            if has_ledger:
                # Features that are too close have NaN for their pair, and so has their node.
                is_allowed = machine.team_any(spent + 0.0 * self.held.node()[0] <= 1.0)
                goes_on = goes_on & is_allowed
            for _ in machine.when(is_allowed) if has_ledger else (None,):
                yield node
            child.value = machine.where(goes_on, floor, count)
            for _ in machine.repeat_while(lambda: child.value >= n_undecided[entry.value]):
                child.value = n_undecided[entry.value] + 1
                entry.value = entry.value - 1
            for _ in machine.when(entry.value > 0):
                parent, k = entry.value, child.value
                level = top.level + parent
                source, target = self.state(n_undecided[parent], level - 1), self.state(k, level)
                # A first child follows its parent at once.
                for _ in machine.when(k > floor):
                    source.copy_to(self.held, self.n_held)
                self.take(source, target, k, level)
                if has_ledger:
                    self._spent[parent + 1] = (
                        self._spent[parent] + self.shares[self.first_column(k)]
                    )
                for _ in machine.when((k > floor + 1) | self.is_last(level)):
                    self.held.copy_to(target, self.n_held)
                positions[parent + 1] = positions[parent] + self.n_before(k, level - 1)
                n_undecided[parent + 1] = k
                entry.value = parent + 1

    def first_column(self, k: Value) -> Value:
        return k

    def take(self, source: State, target: State, k: Value, level: Value) -> None:
        """Make the child at `level` that adds feature k."""
        self.eliminate(source, target, k)

    def eliminate(
        self,
        source: State,
        target: State,
        k: Value,
        lowest: Value = None,
        first_partner: Partner | None = None,
    ) -> None:
        """Add column k, and update the columns before it, from `lowest` on, and each one's pairs
        from its `first_partner` on. What is held changes in place."""
        machine, recurrence, link_width = self.machine, self.recurrence, self.recurrence.link_width
        taken = source.feature(k)
        node, pivot = recurrence.pivot(machine, self.held.node(), taken, invert(machine, taken[0]))
        self.held.store(0, node)
        links: list[Values] = []

        def update(j: Value, old: State, new: State) -> Values:
            feature, link = recurrence.feature(pivot, old.feature(j), source.pair(k, j))
            new.store(new.layout.feature(j), feature)
            for i, other in enumerate(links):
                new.store(new.layout.pair(j, i), recurrence.pair(old.pair(j, i), link, other))
            if rows := recurrence.over_rows:
                self._update_deviations(rows, source, target, j, k, link)
            return link

        for j in range(self.n_held):
            links.append(update(j, self.held, self.held))
        for j in machine.range(self.n_held if lowest is None else lowest, k):
            link = update(j, source, target)
            for i in machine.range(first_partner(j) if first_partner else self.n_held, j):
                other = tuple(self._links[i * link_width + v] for v in range(link_width))
                target.store(
                    self.layout.pair(j, i), recurrence.pair(source.pair(j, i), link, other)
                )
            for _ in machine.when(j + 1 < k):
                for v, value in enumerate(link):
                    self._links[j * link_width + v] = value
        if rows := recurrence.over_rows:
            for index in machine.range(0, self.layout.n_row_steps):
                deviation = source.memory[self.layout.deviations(k) + index]
                sums = rows.row_pivot(self._row_sums(source, index), pivot, deviation)
                for which, value in enumerate(sums):
                    target.memory[self.layout.row_sum(which) + index] = value

    def _update_deviations(
        self, recurrence: LeftOut, source: State, target: State, j: Value, k: Value, link: Values
    ) -> None:
        own, taken = self.layout.deviations(j), self.layout.deviations(k)
        for row in self.machine.range(0, self.layout.n_row_steps):
            target.memory[own + row] = recurrence.row_feature(
                source.memory[own + row], link, source.memory[taken + row]
            )

    def _row_sums(self, state: State, index: Value) -> Values:
        return tuple(state.memory[self.layout.row_sum(which) + index] for which in range(2))

    def row(self, state: State, index: Value) -> RowState:
        machine, layout = self.machine, self.layout

        def constant(which: int) -> Value:
            start = (which * layout.n_row_steps + index) * machine.width
            return machine.across(machine.reals("constants"), start)

        return RowState(
            Row(*map(constant, range(len(Row._fields)))),
            self._row_sums(state, index),
            lambda j: state.memory[layout.deviations(j) + index],
            lambda: constant(len(Row._fields)),
        )
