"""The lockstep walk: from each root, every subset of its free features, up to a depth.

A slot takes one root. Under a leave-one-out criterion a team takes one root and shares the rows.
The single-precision walk decides all but the first few free features in float64. Each node that it
so reaches is a *twig*: its state is rounded, and the rest of its subtree is walked in float32.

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
    shares[column]                  under constraints: of the budget, at a feature's first column

and in single precision:
    single_thresholds, single_constants, single_counts      the last constant is a row's scale
    twig_size                       how many free features a twig has
    first_double                    where the float64 part of the stack begins
    weights[column], scales, roundoff[0]        see `allowances`
    limits[size]                    the largest relative error at which such a twig is walked

A survivor is (root, depth, position, flags). `position` ranks a subset of the free places in
colexicographic order, and each set bit b of `flags` adds to it the places in b's binary digits.
A record without flags is a twig that was not walked.
"""

import itertools
import math

from .allowances import ALLOWANCES, Rounding, RowAllowance
from .chain import Chain, Leniency, screen
from .machine import Machine, Value, Values, largest, maximum, minimum
from .recurrences import Recurrence
from .states import MAX_DEPTH, Layout, Node, Partner, Path, State

N_THRESHOLDS = MAX_DEPTH + 8


def walk_subtrees(
    machine: Machine, recurrence: Recurrence, unrolled: int, single: bool, constrained: bool
) -> None:
    for team in machine.teams(machine.integer("n_teams")):
        walk = Walk(machine, recurrence, unrolled, team, constrained)
        if single:
            walk.run_in_single()
        else:
            walk.run()


class Walk:
    def __init__(
        self,
        machine: Machine,
        recurrence: Recurrence,
        unrolled: int,
        team: Value,
        constrained: bool,
        shares_rows: bool = False,
    ):
        self.machine, self.recurrence, self.unrolled = machine, recurrence, unrolled
        n_roots = machine.integer("n_roots")
        if shares_rows or recurrence.over_rows:
            self.root, self.reports = team, machine.is_first_slot
        else:
            root = team * machine.width + machine.slot
            self.root, self.reports = minimum(machine, root, n_roots - 1), root < n_roots
        n_row_steps = machine.integer("n_row_steps") if recurrence.over_rows else 0
        self.layout = Layout(recurrence, n_row_steps, constrained)
        self.first_column = self.root * machine.integer("n_places")
        self.n_free = maximum(machine, self.most("n_free"), unrolled)
        self.n_fixed = self.most("n_fixed")
        self.depth = self.most("depth")
        self.size = machine.integers("size")[self.root]

    def run(self) -> None:
        self._copy_thresholds(self.machine)
        self._screen_root(self._path(N_THRESHOLDS, self.unrolled, self.unrolled))

    def _screen_root(self, path: Path) -> None:
        def first_partner(j: Value) -> Value:
            """A root that takes one more feature at most needs no pair of two free ones."""
            return self.machine.where((self.depth < 2) & (j < self.n_free), j, path.n_held)

        self._screen_below(path, self.build_root(path, first_partner), None)

    def run_in_single(self) -> None:
        machine, single, unrolled = self.machine, self.machine.single(), self.unrolled
        self._copy_thresholds(single)
        count = minimum(machine, machine.integer("twig_size"), self.n_free)
        path = self._path(machine.integer("first_double"), 0, count)
        state_size = self.layout.feature(count)
        twigs = Path(
            single, self.layout, N_THRESHOLDS, count, state_size, self.depth, unrolled, unrolled
        )
        allowance, scales = ALLOWANCES[type(self.recurrence)], machine.reals("scales")
        root, has_ledger = self.build_root(path, lambda _: 0), self.layout.has_ledger
        for j in machine.range(0, count) if has_ledger else ():
            twigs.shares[j] = single.rounded(path.shares[j])
        for node in path.nodes(root):
            rounding = self._rounding(node.state, count)
            error, limit = rounding.error, machine.reals("limits")[self.size + node.level]
            error = machine.where(node.spent <= 1.0, error, math.nan) if has_ledger else error
            machine.report(
                (error > limit) & self.reports, (self.root, self.depth, node.position, 0)
            )
            for _ in machine.when(machine.team_any(error <= limit)):
                state = twigs.state(count, node.level)
                for index in machine.range(self.recurrence.node_width, state_size):
                    state.memory[index] = single.rounded(node.state.memory[index])
                favoured = allowance.node(machine, path.held.node(), rounding, scales)
                masked = (machine.where(error <= limit, value, math.nan) for value in favoured)
                state.store(0, tuple(map(single.rounded, masked)))
                leniency = None
                if isinstance(allowance, RowAllowance):
                    own = tuple(single.rounded(scales[at]) for at in range(allowance.n_scales))
                    leniency = Leniency(allowance, single.rounded(error), own)
                spent = single.rounded(node.spent) if has_ledger else 0.0
                twig = Node(state, node.level, node.position, count, spent)
                self._screen_below(twigs, twig, leniency)

    def _rounding(self, state: State, count: Value) -> Rounding:
        machine = self.machine
        condition = machine.variable(0.0)
        for j in machine.range(0, count):
            weight = machine.reals("weights")[self._column(j)]
            variance = largest(machine, state.feature(j)[: self.recurrence.n_matrices])
            # A feature that is too close to a member has NaN, and no subset takes it.
            condition.value = condition.value + weight * maximum(machine, variance, 0.0)
        return Rounding(machine.reals("roundoff")[0], machine.sqrt(condition.value))

    def most(self, name: str) -> Value:
        return self.machine.team_max(self.machine.integers(name)[self.root])

    def _path(self, start: Value, n_held: int, floor: Value) -> Path:
        widest, state_size = self.n_free + self.n_fixed, self.machine.integer("state_size")
        return Path(self.machine, self.layout, start, widest, state_size, self.depth, n_held, floor)

    def _column(self, place: Value) -> Value:
        """The root's free columns come first, then its fixed ones."""
        machine = self.machine
        shift = machine.where(place < self.n_free, 0, machine.integer("first_fixed") - self.n_free)
        return machine.integers("columns")[self.first_column + (place + shift)]

    def _copy_thresholds(self, machine: Machine) -> None:
        own = machine.stack(0)
        for level in machine.range(0, self.depth + self.unrolled + 1):
            threshold = machine.reals("thresholds")[self.size + level]
            own[level] = machine.where(self.reports, threshold, math.nan)

    def is_first_of_a_feature(self, place: Value) -> Value:
        """Of a free one."""
        return place < self.n_free

    def _opening_feature(self, column: Value) -> Values:
        features, n_columns = self.machine.reals("features"), self.machine.integer("n_columns")
        return tuple(features[v * n_columns + column] for v in range(self.recurrence.feature_width))

    def _opening_pair(self, at: Value, plane: Value) -> Values:
        pairs = self.machine.reals("pairs")
        return tuple(pairs[v * plane + at] for v in range(self.recurrence.pair_width))

    def build_root(self, path: Path, first_partner: Partner) -> Node:
        """Each column gets its pairs with those that are held, and from its `first_partner` on."""
        machine, recurrence, layout = self.machine, self.recurrence, self.layout
        state, n_columns = path.state(self.n_free, 0), machine.integer("n_columns")
        for index in machine.range(0, layout.feature(0)):
            state.memory[index] = 0.0
        for j in machine.range(0, self.n_free + self.n_fixed):
            column = self._column(j)
            values = list(self._opening_feature(column))
            # Padding among the free features is made singular, so that no subset holds it.
            padding = machine.where(self.is_first_of_a_feature(j), n_columns - 1, n_columns)
            values[0] = machine.where(column < padding, values[0], 0.0)
            state.store(layout.feature(j), tuple(values))
            if layout.has_ledger:
                path.shares[j] = machine.reals("shares")[column]
            held = machine.range(0, minimum(machine, j, path.n_held))
            for i in itertools.chain(held, machine.range(first_partner(j), j)):
                at, plane = column * n_columns + self._column(i), n_columns * n_columns
                state.store(layout.pair(j, i), self._opening_pair(at, plane))
            if recurrence.over_rows:
                for row in machine.range(0, layout.n_row_steps):
                    start = (column * layout.n_row_steps + row) * machine.width
                    deviation = machine.across(machine.reals("deviations"), start)
                    state.memory[layout.deviations(j) + row] = deviation
        state.copy_to(path.held, path.n_held)
        for done in machine.range(0, self.n_fixed):
            path.eliminate(state, state, self.n_free + self.n_fixed - 1 - done, None, first_partner)
        path.held.copy_to(state, path.n_held)
        if not layout.has_ledger:
            return Node(state, 0, 0, self.n_free)
        spent = machine.variable(0.0)
        for j in machine.range(self.n_free, self.n_free + self.n_fixed):
            spent.value = spent.value + path.shares[j]
        return Node(state, 0, 0, self.n_free, spent.value)

    def _screen_below(self, path: Path, top: Node, leniency: Leniency | None) -> None:
        machine = path.machine
        for node in path.nodes(top):
            for _ in machine.when(path.has_children(node.level)):
                self._screen_unrolled(path, node, leniency)
            for _ in machine.when(path.is_last(node.level)):
                self._screen_looped(path, node, leniency)

    def _screen(
        self, path: Path, node: Node, chains: list[Chain], first: Value, leniency: Leniency | None
    ) -> None:
        """`first` is the position of the first chain's subset."""
        thresholds = [self._threshold(path, node, chain) for chain in chains]
        verdicts = screen(
            chains,
            thresholds,
            lambda row: path.row(node.state, row),
            path.machine.team_sum,
            leniency,
        )
        self._report(path, node, chains, first, verdicts)

    def _threshold(self, path: Path, node: Node, chain: Chain) -> Value:
        return path.machine.stack(0)[node.level + len(chain.steps)]

    def _report(
        self, path: Path, node: Node, chains: list[Chain], first: Value, verdicts: list[Value]
    ) -> None:
        flags: Value = 0
        for bit, (chain, survives) in enumerate(zip(chains, verdicts, strict=True)):
            if self.layout.has_ledger:
                spent = sum((path.shares[j] for j in chain.members), node.spent)
                survives = survives & (spent <= 1.0)
            flags = self.machine.flag(flags, survives, bit)
        self.machine.report(flags != 0, (self.root, self.depth, first, flags))

    def _screen_unrolled(self, path: Path, node: Node, leniency: Leniency | None) -> None:
        """The node and all its subsets of the first few features, in straight-line code."""
        chains = [Chain(path.machine, self.recurrence, path.held.node())]
        for bits in range(1, 1 << self.unrolled):
            lowest = bits & -bits
            chains.append(path.held.add(chains[bits - lowest], lowest.bit_length() - 1))
        self._screen(path, node, chains, node.position, leniency)

    def _screen_looped(self, path: Path, node: Node, leniency: Leniency | None) -> None:
        """The node and all its subsets of at most two more features."""
        machine, (state, level, position, count, _) = path.machine, node

        def visit(chain: Chain, rank: Value) -> None:
            self._screen(path, node, [chain], rank, leniency)

        start = Chain(machine, self.recurrence, state.node())
        visit(start, position)
        for k in machine.range(0, machine.where(self.depth > level, count, 0)):
            chain, rank = state.add(start, k), position + path.n_before(k, level)
            visit(chain, rank)
            for j in machine.range(0, machine.where(self.depth > level + 1, k, 0)):
                visit(state.add(chain, j), rank + j + 1)
