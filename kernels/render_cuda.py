"""Render a record as a CUDA C kernel in which a team is one warp.

The kernel takes the record's scalars, its arrays, all warps' stacks, the length of one thread's
stack, the survivors and their capacity.
"""

import math
from importlib import resources

from .machine import Value
from .recorder import REALS, Buffer, Instruction, Kind, Recorder, Symbol, real_kind

WARP = 32
BLOCK = 128

# What a block may declare. Two such blocks fit on any multiprocessor since Ampere.
_MOST_SHARED_BYTES = 48 << 10
_BYTES = {"double": 8, "single": 4}

_TYPES = {"double": "double", "single": "float", "integer": "int", "mask": "bool"}
_SPELLINGS = {
    "where": "{} ? {} : {}",
    "abs": "magnitude({})",
    "sqrt": "root({})",
    "not": "!{}",
    "rounded": "float({})",
    "log": "log({})",
    "across": "{}[{} + slot]",
    "first_team": "first_team()",
    "team_stride": "team_stride()",
    "has_room": "has_room(survivors, capacity)",
    "team_max": "team_max({})",
    "team_any": "__any_sync(WHOLE_WARP, {})",
    "team_sum": "team_sum({})",
    "if": "if ({}) {{",
    "loop": "for (;;) {{",
    "leave_unless": "if (!{}) break;",
    "end_if": "}}",
    "end_loop": "}}",
    "report": "if ({}) report(survivors, capacity, {}, {}, {}, {});",
}


def render_cuda(record: Recorder, name: str) -> str:
    arrays = record.arrays.values()
    parameters = [
        *(f"const int {scalar}" for scalar in record.scalars),
        *(f"const {_TYPES[array.kind]}* __restrict__ {array.name}" for array in arrays),
        "double* __restrict__ stacks, const int stack_size, int* survivors, const int capacity",
    ]
    lines = [
        resources.files(__package__).joinpath("prelude.cuh").read_text(encoding="utf-8"),
        # Without the 1, the compiler spills registers to fit more blocks on a multiprocessor.
        f'extern "C" __global__ void __launch_bounds__({BLOCK}, 1) {name}(',
        ",\n".join(parameters) + ") {",
        "const int slot = threadIdx.x % WARP;",
        # A warp's stacks are interleaved, so that its accesses coalesce.
        "double* const stack = stacks + (long long)first_team() * stack_size * WARP;",
        *_shared_memory(record),
        *(f"{_TYPES[local.kind]} {local.name}[{local.length}];" for local in record.locals),
        *map(_statement, record.instructions),
        "}",
    ]
    return "\n".join(lines) + "\n"


def _shared_length(instruction: Instruction) -> int:
    """How many reals of each thread's stack this instruction may keep in shared memory."""
    length: int = instruction.operands[2] if instruction.operation == "stack" else 0
    return length if length * BLOCK * _BYTES[real_kind(instruction)] <= _MOST_SHARED_BYTES else 0


def _shared_memory(record: Recorder) -> list[str]:
    longest = max(record.instructions, key=_shared_length)
    if not (length := _shared_length(longest)):
        return []
    return [f"__shared__ {_TYPES[real_kind(longest)]} busy[{BLOCK // WARP}][{length} * WARP];"]


def _spell(operand: Value, real: Kind) -> str:
    if isinstance(operand, Symbol | Buffer):
        return operand.name
    if isinstance(operand, float):
        return f"{_TYPES[real]}({'not_a_number()' if math.isnan(operand) else repr(operand)})"
    return f"int({int(operand)})"


def _statement(instruction: Instruction) -> str:
    (operation, result, operands), real = instruction, real_kind(instruction)
    words = [_spell(operand, real) for operand in operands]
    if operation in ("load", "store"):
        text = f"{words[0]}[{words[1]}{' * WARP' if operands[0].place == 'stack' else ''}]"
        text += f" = {words[2]};" if operation == "store" else ""
    elif result is not None and operation == "stack":
        text = f"({_TYPES[real]}*)stack + {words[0]} * WARP"
        if _shared_length(instruction):
            text = f"{words[1]} ? busy[threadIdx.x / WARP] : {text}"
        return f"{_TYPES[real]}* const {result.name} = ({text}) + slot;"
    elif result is not None and operation == "/" and result.kind in REALS:
        text = f"{words[0]} * reciprocal({words[1]})"
    elif operation in _SPELLINGS:
        text = _SPELLINGS[operation].format(*words)
    else:
        text = f" {operation} ".join(words)
    return text if result is None else f"const {_TYPES[result.kind]} {result.name} = {text};"
