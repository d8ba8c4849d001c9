"""Run a walk at once on array-API arrays, with no compiler."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .machine import Memory, Value, Values


class ArrayArithmetic:
    def __init__(self, xp: Any) -> None:
        self.xp = xp

    def where(self, condition: Value, chosen: Value, otherwise: Value) -> Value:
        if isinstance(condition, bool):
            return chosen if condition else otherwise
        return self.xp.where(condition, chosen, otherwise)

    def sqrt(self, value: Value) -> Value:
        return self.xp.sqrt(value)

    def log(self, value: Value) -> Value:
        return self.xp.log(value)


class SurvivorOverflowError(Exception):
    """Ends a walk that has found more survivors than it has room for."""


@dataclass
class _Variable:
    value: Value


class ArrayMachine(ArrayArithmetic):
    """Many teams run together along the last axis; slots, if there are several, along the first."""

    is_first_slot = True

    def __init__(
        self, xp: Any, arguments: Mapping[str, Any], width: int, n_together: int, capacity: int
    ) -> None:
        super().__init__(xp)
        self.width = width
        self.slot = 0 if width == 1 else xp.arange(width)[:, None]
        self._stack: dict[int, Memory] = {}
        self.records: list[Value] = []
        self._arguments, self._n_together, self._room = arguments, n_together, capacity

    def where(self, condition: Value, chosen: Value, otherwise: Value) -> Value:
        """Masks are rare, and looking for one costs a fraction of a selection."""
        is_whole = getattr(chosen, "shape", None) == getattr(condition, "shape", False)
        if is_whole and self.xp.count_nonzero(condition) == condition.size:
            return chosen
        return super().where(condition, chosen, otherwise)

    def stack(self, start: Value, is_busy: Value = False, length: int = 0) -> Memory:
        return self._stack.setdefault(start, {})

    def registers(self, length: int) -> Memory:
        return {}

    def single(self) -> "ArrayMachine":
        raise NotImplementedError("NumPy's calls, not its arithmetic, set the pace")

    def rounded(self, value: Value) -> Value:
        return value

    def integer(self, name: str) -> Value:
        return self._arguments[name]

    integers = reals = integer

    def across(self, memory: Memory, start: Value) -> Value:
        return memory[start + self.slot]

    def counters(self, length: int) -> Memory:
        return [0] * length

    def variable(self, initial: Value) -> _Variable:
        return _Variable(initial)

    def teams(self, count: Value) -> Iterator[Value]:
        n_batches = -(-count // self._n_together)
        for batch in range(n_batches):
            yield self.xp.arange(count * batch // n_batches, count * (batch + 1) // n_batches)

    def range(self, start: Value, stop: Value) -> Iterable[Value]:
        return range(start, stop)

    def when(self, condition: Value) -> Iterable[None]:
        return (None,) if condition else ()

    def repeat_while(self, *conditions: Callable[[], Value]) -> Iterator[None]:
        while all(condition() for condition in conditions):
            yield

    def team_max(self, value: Value) -> Value:
        return int(self.xp.max(value))

    def team_any(self, condition: Value) -> Value:
        # NumPy counts in a fifth of the time that it takes to set up a reduction.
        return bool(self.xp.count_nonzero(condition))

    def team_sum(self, value: Value) -> Value:
        return self.xp.sum(value, axis=0)

    def flag(self, flags: Value, condition: Value, bit: int) -> Value:
        if not self.team_any(condition):
            return flags
        return flags | self.xp.astype(condition, self.xp.int64) << bit

    def report(self, condition: Value, record: Values) -> None:
        xp = self.xp
        if condition is False or not self.team_any(condition):
            return
        fields = [xp.broadcast_to(xp.asarray(field), condition.shape) for field in record]
        self.records.append(xp.stack([field[condition] for field in fields], axis=1))
        self._room -= self.records[-1].shape[0]
        if self._room < 0:
            raise SurvivorOverflowError
