"""Run a walk on symbols, which leaves a flat list of instructions for a renderer."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .machine import Memory, Value, Values

Kind = Literal["double", "single", "integer", "mask"]
REALS = ("double", "single")
COMPARISONS = ("<", "<=", ">", ">=", "!=")


def _operator(name: str, reflected: bool = False) -> Callable[["Symbol", Value], Any]:
    def apply(self: "Symbol", other: Value) -> "Symbol":
        operands = (other, self) if reflected else (self, other)
        return self.recorder.emit(name, "mask" if name in COMPARISONS else self.kind, *operands)

    return apply


@dataclass(frozen=True, eq=False)
class Symbol:
    recorder: "Recorder"
    name: str
    kind: Kind
    varying: bool  # differs between slots

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __floordiv__ = _operator("/")  # walks divide only non-negative integers
    __rshift__, __and__, __or__ = _operator(">>"), _operator("&"), _operator("|")
    __lt__, __le__, __gt__, __ge__, __ne__ = map(_operator, COMPARISONS)

    def __abs__(self) -> "Symbol":
        return self.recorder.emit("abs", self.kind, self)

    def __invert__(self) -> "Symbol":
        return self.recorder.emit("not", "mask", self)

    def __bool__(self) -> bool:
        raise TypeError("a symbol has no truth value; use machine.when or machine.where")


@dataclass
class Buffer:
    recorder: "Recorder"
    name: str
    kind: Kind
    place: Literal["argument", "local", "stack"]
    length: int = 0  # of a local array

    @property
    def varying(self) -> bool:
        return self.place != "argument" and self.kind in REALS

    def __getitem__(self, index: Value) -> Value:
        return self.recorder.emit("load", self.kind, self, index)

    def __setitem__(self, index: Value, value: Value) -> None:
        self.recorder.state("store", self, index, value)

    @property
    def value(self) -> Value:
        return self[0]

    @value.setter
    def value(self, value: Value) -> None:
        self[0] = value


class Instruction(NamedTuple):
    operation: str
    result: Symbol | None
    operands: Values


def real_kind(instruction: Instruction) -> Kind:
    """The precision that an instruction works in, which its literals take."""
    values = (*instruction.operands, instruction.result)
    kinds = (own.kind for own in values if isinstance(own, Symbol | Buffer))
    return next((kind for kind in kinds if kind in REALS), "double")


def kind_of(value: Value, real: Kind) -> Kind:
    if isinstance(value, Symbol):
        return value.kind
    return "mask" if isinstance(value, bool) else real if isinstance(value, float) else "integer"


def varies(value: Value) -> bool:
    return isinstance(value, Symbol | Buffer) and value.varying


class Recorder:
    """A `Machine` that writes down what it is asked to do. It optimises nothing."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.instructions: list[Instruction] = []
        self.scalars: dict[str, Symbol] = {}
        self.arrays: dict[str, Buffer] = {}
        self.locals: list[Buffer] = []
        self.real: Kind = "double"
        self.slot: Value = Symbol(self, "slot", "integer", varying=True)
        self.is_first_slot = self.slot < 1

    def emit(
        self, operation: str, kind: Kind, *operands: Value, varying: bool | None = None
    ) -> Symbol:
        varying = any(map(varies, operands)) if varying is None else varying
        result = Symbol(self, f"v{len(self.instructions)}", kind, varying)
        self.instructions.append(Instruction(operation, result, operands))
        return result

    def state(self, operation: str, *operands: Value) -> None:
        self.instructions.append(Instruction(operation, None, operands))

    def stack(self, start: Value, is_busy: Value = False, length: int = 0) -> Memory:
        pointer = self.emit("stack", self.real, start, is_busy, length)
        return Buffer(self, pointer.name, self.real, "stack")

    def registers(self, length: int) -> Memory:
        return self._local(self.real, length)

    def single(self) -> "Recorder":
        twin = copy(self)  # it writes to the same lists
        twin.real = "single"
        return twin

    def rounded(self, value: Value) -> Value:
        return self.emit("rounded", self.real, value)

    def where(self, condition: Value, chosen: Value, otherwise: Value) -> Value:
        return self.emit("where", kind_of(chosen, self.real), condition, chosen, otherwise)

    def sqrt(self, value: Value) -> Value:
        return self.emit("sqrt", self.real, value)

    def log(self, value: Value) -> Value:
        return self.emit("log", self.real, value)

    def integer(self, name: str) -> Value:
        return self.scalars.setdefault(name, Symbol(self, name, "integer", varying=False))

    def integers(self, name: str) -> Memory:
        return self.arrays.setdefault(name, Buffer(self, name, "integer", "argument"))

    def reals(self, name: str) -> Memory:
        name = name if self.real == "double" else f"single_{name}"
        return self.arrays.setdefault(name, Buffer(self, name, self.real, "argument"))

    def across(self, memory: Memory, start: Value) -> Value:
        return self.emit("across", self.real, memory, start, varying=True)

    def _local(self, kind: Kind, length: int) -> Buffer:
        self.locals.append(Buffer(self, f"local{len(self.locals)}", kind, "local", length))
        return self.locals[-1]

    def counters(self, length: int) -> Memory:
        return self._local("integer", length)

    def variable(self, initial: Value) -> Buffer:
        variable = self._local(kind_of(initial, self.real), 1)
        variable.value = initial
        return variable

    def teams(self, count: Value) -> Iterator[Value]:
        team = self.variable(self.emit("first_team", "integer"))
        for _ in self.repeat_while(lambda: (team.value < count) & self.emit("has_room", "mask")):
            yield team.value
            team.value = team.value + self.emit("team_stride", "integer")

    def range(self, start: Value, stop: Value) -> Iterator[Value]:
        index = self.variable(start)
        for _ in self.repeat_while(lambda: index.value < stop):
            yield index.value
            index.value = index.value + 1

    def when(self, condition: Value) -> Iterator[None]:
        self.state("if", condition)
        yield
        self.state("end_if")

    def repeat_while(self, *conditions: Callable[[], Value]) -> Iterator[None]:
        self.state("loop")
        for condition in conditions:
            self.state("leave_unless", condition())
        yield
        self.state("end_loop")

    def team_max(self, value: Value) -> Value:
        return self.emit("team_max", "integer", value, varying=False) if varies(value) else value

    def team_any(self, condition: Value) -> Value:
        return (
            self.emit("team_any", "mask", condition, varying=False)
            if varies(condition)
            else condition
        )

    def team_sum(self, value: Value) -> Value:
        return self.emit("team_sum", self.real, value, varying=False)

    def flag(self, flags: Value, condition: Value, bit: int) -> Value:
        # Records are signed 32-bit integers.
        value = 1 << bit if bit < 31 else -(1 << 31)
        return self.where(condition, self.emit("|", "integer", flags, value), flags)

    def report(self, condition: Value, record: Values) -> None:
        self.state("report", condition, *record)
