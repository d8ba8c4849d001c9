"""Render a record as an LLVM function in which a team is one SIMD vector.

The function takes the record's scalars, its arrays, the stack, the survivors and their capacity.
"""

from contextlib import ExitStack
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from .llvm_log import emit_log
from .machine import RECORD_WIDTH, Value
from .recorder import (
    COMPARISONS,
    REALS,
    Buffer,
    Instruction,
    Kind,
    Recorder,
    Symbol,
    kind_of,
    real_kind,
    varies,
)

_INDEX, _STORED_INTEGER = ir.IntType(64), ir.IntType(32)
_REAL_OPERATIONS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
_INTEGER_OPERATIONS = {"+": "add", "-": "sub", "*": "mul", "/": "sdiv", ">>": "ashr"}
_BIT_OPERATIONS = {"&": "and_", "|": "or_"}


def render_llvm(record: Recorder, module: ir.Module, name: str) -> Any:
    return _Renderer(record, module, name).function


class _Renderer:
    def __init__(self, record: Recorder, module: ir.Module, name: str) -> None:
        self.width, self.module = record.width, module
        reals = {"double": ir.DoubleType(), "single": ir.FloatType()}
        self.types = {**reals, "integer": _INDEX, "mask": ir.IntType(1)}
        stored = {**reals, "integer": _STORED_INTEGER}
        parameters = {
            **dict.fromkeys(record.scalars, _INDEX),
            **{key: stored[array.kind].as_pointer() for key, array in record.arrays.items()},
            "stack": self.type("double", varying=True).as_pointer(),
            "survivors": _STORED_INTEGER.as_pointer(),
            "capacity": _INDEX,
        }
        signature = ir.FunctionType(ir.VoidType(), parameters.values())
        self.function = ir.Function(module, signature, name)
        self.function.linkage = "internal"
        self.function.attributes.add("noinline")
        self.values = dict(zip(parameters, self.function.args, strict=True))
        for argument in self.function.args:
            if argument.type != _INDEX:
                argument.add_attribute("noalias")
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.values["slot"] = self.type("integer", varying=True)(list(range(self.width)))
        for local in record.locals:
            array = self.builder.alloca(self.type(local.kind, local.varying), local.length)
            self.values[local.name] = array
        self.open_blocks: list[tuple[Any, Any]] = []
        for instruction in record.instructions:
            self.real = real_kind(instruction)
            if instruction.result is None:
                self.statement(instruction)
            else:
                self.values[instruction.result.name] = self.expression(
                    instruction.operation, instruction.result, *instruction.operands
                )
        self.builder.ret_void()

    def type(self, kind: Kind, varying: bool) -> Any:
        if not varying:
            return self.types[kind]
        # With 64 bits, a team of float32 would need two registers for its integers.
        return ir.VectorType(_STORED_INTEGER if kind == "integer" else self.types[kind], self.width)

    def get(self, operand: Value, varying: bool = False) -> Any:
        """The operand's value, broadcast if a vector is wanted."""
        kind = kind_of(operand, self.real)
        is_symbol = isinstance(operand, Symbol)
        value = self.values[operand.name] if is_symbol else self.types[kind](operand)
        if not varying or varies(operand):
            return value
        empty = self.type(kind, varying=True)(None)
        first = self.builder.insert_element(empty, self.stored(value), _STORED_INTEGER(0))
        return self.shuffle(first, [0] * self.width)

    def stored(self, value: Any) -> Any:
        return self.builder.trunc(value, _STORED_INTEGER) if value.type == _INDEX else value

    def widened(self, value: Any) -> Any:
        return self.builder.sext(value, _INDEX) if value.type == _STORED_INTEGER else value

    def shuffle(self, vector: Any, order: list[int]) -> Any:
        indices = ir.VectorType(_STORED_INTEGER, self.width)(order)
        return self.builder.shuffle_vector(vector, vector, indices)

    def address(self, buffer: Buffer, index: Any) -> Any:
        return self.builder.gep(self.values[buffer.name], [index], inbounds=True)

    def expression(self, operation: str, result: Symbol, *operands: Value) -> Any:
        builder = self.builder
        match operation:
            case "load":
                return self.load(*operands)
            case "stack":
                pointer = self.type(result.kind, varying=True).as_pointer()
                start = builder.bitcast(self.values["stack"], pointer)
                return builder.gep(start, [self.get(operands[0])], inbounds=True)
            case "rounded":
                value, kind = self.get(operands[0]), self.type(result.kind, result.varying)
                return builder.fptrunc(value, kind)
            case "team_any":
                return self.any_slot(self.get(operands[0]))
            case "not":
                return builder.not_(self.get(operands[0]))
            case "across":
                start = self.address(operands[0], self.get(operands[1]))
                vector = self.type(result.kind, varying=True)
                return builder.load(builder.bitcast(start, vector.as_pointer()), align=4)
            case "first_team" | "team_stride":
                return _INDEX(int(operation == "team_stride"))
            case "has_room":
                return builder.icmp_signed("<=", self.n_survivors(), self.values["capacity"])
            case "team_max" | "team_sum":
                return self.reduce(operation, self.get(operands[0], varying=True))
        values = [self.get(operand, result.varying) for operand in operands]
        is_real = kind_of(operands[0], self.real) in REALS
        if operation == "where":
            return builder.select(*values)
        if operation == "log":
            return emit_log(builder, values[0])
        if operation in ("abs", "sqrt"):
            return self.intrinsic({"abs": "fabs", "sqrt": "sqrt"}[operation], result, values[0])
        if operation in COMPARISONS:
            return (builder.fcmp_ordered if is_real else builder.icmp_signed)(operation, *values)
        if operation in _BIT_OPERATIONS:
            return getattr(builder, _BIT_OPERATIONS[operation])(*values)
        if is_real:
            # Fused multiply-adds are the only liberty taken: masking relies on NaN.
            return getattr(builder, _REAL_OPERATIONS[operation])(*values, flags=["contract"])
        flags = ["nsw"] if operation in ("+", "-", "*") else []
        return getattr(builder, _INTEGER_OPERATIONS[operation])(*values, flags=flags)

    def intrinsic(self, name: str, result: Symbol, value: Any) -> Any:
        lanes = f"v{self.width}" if result.varying else ""
        full_name = f"llvm.{name}.{lanes}{self.types[result.kind].intrinsic_name}"
        signature = ir.FunctionType(value.type, [value.type])
        function = cgutils.get_or_insert_function(self.module, signature, full_name)
        return self.builder.call(function, [value])

    def load(self, buffer: Buffer, index: Value) -> Any:
        builder = self.builder
        if not varies(index):
            return self.widened(builder.load(self.address(buffer, self.get(index))))
        gathered = self.type(buffer.kind, varying=True)(None)
        for slot in map(_STORED_INTEGER, range(self.width)):
            position = self.widened(builder.extract_element(self.get(index), slot))
            value = builder.load(self.address(buffer, position))
            gathered = builder.insert_element(gathered, value, slot)
        return gathered

    def any_slot(self, mask: Any) -> Any:
        bits = self.builder.bitcast(mask, ir.IntType(self.width))
        return self.builder.icmp_unsigned("!=", bits, bits.type(0))

    def reduce(self, operation: str, vector: Any) -> Any:
        builder = self.builder
        for level in reversed(range(self.width.bit_length() - 1)):
            other = self.shuffle(vector, [slot ^ (1 << level) for slot in range(self.width)])
            if operation == "team_sum":
                vector = builder.fadd(vector, other)
            else:
                vector = builder.select(builder.icmp_signed(">", vector, other), vector, other)
        return self.widened(builder.extract_element(vector, _STORED_INTEGER(0)))

    def statement(self, instruction: Instruction) -> None:
        builder, operands = self.builder, instruction.operands
        match instruction.operation:
            case "store":
                buffer, index, value = operands
                address = self.address(buffer, self.get(index))
                builder.store(self.get(value, buffer.varying), address)
            case "if":
                self.open_blocks.append((None, builder.append_basic_block()))
                self.leave_unless(operands[0])
            case "loop":
                head = builder.append_basic_block()
                self.open_blocks.append((head, builder.append_basic_block()))
                builder.branch(head)
                builder.position_at_end(head)
            case "leave_unless":
                self.leave_unless(operands[0])
            case "end_if" | "end_loop":
                head, after = self.open_blocks.pop()
                builder.branch(head or after)
                builder.position_at_end(after)
            case "report":
                self.report(*operands)

    def leave_unless(self, condition: Symbol) -> None:
        body = self.builder.append_basic_block()
        self.builder.cbranch(self.get(condition), body, self.open_blocks[-1][1])
        self.builder.position_at_end(body)

    def n_survivors(self) -> Any:
        return self.builder.sext(self.builder.load(self.values["survivors"]), _INDEX)

    def report(self, condition: Symbol, *record: Value) -> None:
        """Entry 0 counts survivors, up to one more than fit; the records follow it."""
        builder, survivors = self.builder, self.values["survivors"]
        mask = self.get(condition, varying=True)
        with ExitStack() as nested:
            nested.enter_context(builder.if_then(self.any_slot(mask), likely=False))
            slot = nested.enter_context(cgutils.for_range(builder, _INDEX(self.width))).index
            count = self.n_survivors()
            has_room = builder.icmp_signed("<=", count, self.values["capacity"])
            wanted = builder.and_(builder.extract_element(mask, slot), has_room)
            nested.enter_context(builder.if_then(wanted))
            builder.store(builder.trunc(builder.add(count, _INDEX(1)), _STORED_INTEGER), survivors)
            for place, field in enumerate(record):
                value = self.get(field)
                value = builder.extract_element(value, slot) if varies(field) else value
                index = builder.add(builder.mul(count, _INDEX(RECORD_WIDTH)), _INDEX(1 + place))
                builder.store(self.stored(value), builder.gep(survivors, [index]))
