"""The lockstep walk for refits that have no closed form: of whole groups, or under noise.

A team takes one root, and each slot one row. The slot eliminates in the covariance of the rows that
its refit keeps, with the row itself for a check sample. The root is walked again for each further
step of rows, and each subset's totals wait in the stack until the last. The rows are followed by
at least one that is padding, whose refit leaves nothing out.

The arguments are those of `subtree_walk`, but for

    n_units, units[row]             the group that is left out with it
    features[value, column, unit]   variance, difference and noise
    pairs[column, column, unit]
    constants[value, row]           a `Row`, its offset without columns, and 1 in the first padding
    first_total                     where the totals begin in the stack
"""

from .chain import Chain, Leniency
from .machine import Machine, Value, Values
from .recurrences import LeftOut, Refit, Row, Split
from .states import Node, Path
from .subtree_walk import N_THRESHOLDS, Walk

# Its node holds a row's offset, its blur, and the refit's distance.
WALKED = Split(keeps_distance=True)


def walk_refits(machine: Machine, rows: LeftOut, unrolled: int, constrained: bool) -> None:
    for team in machine.teams(machine.integer("n_teams")):
        _RefitWalk(machine, rows, unrolled, team, constrained).run()


class _RefitWalk(Walk):
    """At most three features are unrolled, so that every subset that it meets has a position."""

    def __init__(
        self, machine: Machine, rows: LeftOut, unrolled: int, team: Value, constrained: bool
    ) -> None:
        super().__init__(machine, WALKED, unrolled, team, constrained, shares_rows=True)
        self._rows, self._totals = rows, machine.stack(machine.integer("first_total"))

    def run(self) -> None:
        machine, last = self.machine, self.machine.integer("n_row_steps") - 1
        self._copy_thresholds(machine)
        path = self._path(N_THRESHOLDS, self.unrolled, self.unrolled)
        for index in machine.range(0, path.n_before(self.n_free, 0) * self._rows.n_terms):
            self._totals[index] = 0.0
        for step in machine.range(0, last):
            self._walk(path, step, is_last=False)
        self._walk(path, last, is_last=True)

    def _walk(self, path: Path, step: Value, is_last: bool) -> None:
        self._step, self._is_last = step, is_last
        machine = self.machine
        self._unit = machine.integers("units")[step * machine.width + machine.slot]
        *constants, self._null_offset, self._is_whole = (
            self._of_rows("constants", which) for which in range(len(Row._fields) + 2)
        )
        self._row = Row(*constants)
        self._counts = tuple(machine.reals("counts")[index] for index in range(4))
        self._screen_root(path)

    def _of_rows(self, name: str, which: Value) -> Value:
        machine = self.machine
        start = (which * machine.integer("n_row_steps") + self._step) * machine.width
        return machine.across(machine.reals(name), start)

    def _of_units(self, name: str, which: Value) -> Value:
        return self.machine.reals(name)[which * self.machine.integer("n_units") + self._unit]

    def _opening_feature(self, column: Value) -> Values:
        n_columns = self.machine.integer("n_columns")
        own = (self._of_units("features", v * n_columns + column) for v in range(3))
        return *own, self._of_rows("deviations", column), 0.0

    def _opening_pair(self, at: Value, plane: Value) -> Values:
        return self._of_units("pairs", at), 0.0

    def _screen(
        self, path: Path, node: Node, chains: list[Chain], first: Value, leniency: Leniency | None
    ) -> None:
        machine, rows, verdicts = self.machine, self._rows, []
        for number, chain in enumerate(chains):
            offset, blur, distance = chain.node
            refit = Refit(1.0, distance, self._null_offset + offset)
            terms = rows.blurred_terms(machine, refit, self._row, blur)
            start = (first + number) * rows.n_terms
            totals = [self._totals[start + which] + term for which, term in enumerate(terms)]
            if self._is_last:
                whole, *sums = map(machine.team_sum, (distance * self._is_whole, *totals))
                numerator, denominator = rows.row_quality(whole, tuple(sums), self._counts)
                verdicts.append(numerator > self._threshold(path, node, chain) * denominator)
            else:
                for which, total in enumerate(totals):
                    self._totals[start + which] = total
        if self._is_last:
            self._report(path, node, chains, first, verdicts)
