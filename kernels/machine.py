"""What a walk may ask of whatever runs it.

A *team* is a group of *slots* that share all control flow: a SIMD vector, a CUDA warp or an array
axis. Control statements are generators, so that the same text either runs or is recorded:

    for j in machine.range(0, n): ...
    for _ in machine.when(j < k): ...

A recorded body runs once, so whatever outlives it goes through a `Variable` or the stack.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, Protocol

# A Python number, an array of lanes, or a recorded symbol.
Value = Any
Values = tuple[Value, ...]

# Every walk reports a survivor as this many integers.
RECORD_WIDTH = 4


class Arithmetic(Protocol):
    """The functions that a recurrence needs besides Python's operators."""

    def where(self, condition: Value, chosen: Value, otherwise: Value) -> Value: ...
    def sqrt(self, value: Value) -> Value: ...
    def log(self, value: Value) -> Value: ...


class Memory(Protocol):
    def __getitem__(self, index: Value) -> Value: ...
    def __setitem__(self, index: Value, value: Value) -> None: ...


class Variable(Protocol):
    value: Value


class Machine(Arithmetic, Protocol):
    width: int
    """Slots in a team."""
    slot: Value
    is_first_slot: Value

    def stack(self, start: Value, is_busy: Value = False, length: int = 0) -> Memory:
        """Real numbers, private to each slot, from `start` on. Only through the same `start` can
        they be read again. One part of `length` may be busy, and is then kept closer if it fits."""

    def registers(self, length: int) -> Memory:
        """Reals, private to each slot, that stay in registers if only constants index them."""

    def single(self) -> "Machine":
        """The same machine with float32 for its reals. The two stacks begin at one address, and
        the names of its arrays of reals begin with `single_`."""

    def rounded(self, value: Value) -> Value:
        """A real of either precision in this machine's."""

    def integer(self, name: str) -> Value:
        """The scalar argument of that name."""

    def integers(self, name: str) -> Memory:
        """The read-only array argument of that name."""

    def reals(self, name: str) -> Memory:
        """The read-only array argument of that name."""

    def across(self, memory: Memory, start: Value) -> Value:
        """`memory[start + slot]` as one contiguous load."""

    def counters(self, length: int) -> Memory:
        """A short array of integers that are equal in all slots."""

    def variable(self, initial: Value) -> Variable:
        """A real for each slot if `initial` is real, otherwise one integer for the team."""

    def teams(self, count: Value) -> Iterable[Value]:
        """This team's share of `count` work items. Ends early once survivors overflow."""

    def range(self, start: Value, stop: Value) -> Iterable[Value]: ...
    def when(self, condition: Value) -> Iterable[None]: ...
    def repeat_while(self, *conditions: Callable[[], Value]) -> Iterable[None]: ...
    def team_max(self, value: Value) -> Value: ...
    def team_any(self, condition: Value) -> Value: ...
    def team_sum(self, value: Value) -> Value: ...

    def flag(self, flags: Value, condition: Value, bit: int) -> Value:
        """`flags` with that bit set in the slots where `condition` holds."""

    def report(self, condition: Value, record: Values) -> None:
        """Append `record` to the survivors for each slot where `condition` holds."""


def minimum(ops: Arithmetic, first: Value, second: Value) -> Value:
    return ops.where(first < second, first, second)


def largest(ops: Arithmetic, values: Iterable[Value]) -> Value:
    return reduce(partial(maximum, ops), values)


def maximum(ops: Arithmetic, first: Value, second: Value) -> Value:
    return ops.where(first > second, first, second)
