"""Render a record as a CUDA C kernel in which a team is one warp.

The kernel takes the record's scalars, its arrays, all warps' stacks, the length of one thread's
stack, the survivors and their capacity.
"""

import math
from importlib import resources

from .machine import Value
from .recorder import Buffer, Instruction, Recorder, Symbol

WARP = 32
BLOCK = 128

_TYPES = {"real": "real", "integer": "int", "mask": "bool"}
_SPELLINGS = {
    "where": "{} ? {} : {}",
    "abs": "fabs({})",
    "sqrt": "sqrt({})",
    "log": "log({})",
    "across": "{}[{} + slot]",
    "first_team": "first_team()",
    "team_stride": "team_stride()",
    "has_room": "has_room(survivors, capacity)",
    "team_max": "team_max({})",
    "team_sum": "team_sum({})",
    "if": "if ({}) {{",
    "loop": "for (;;) {{",
    "leave_unless": "if (!{}) break;",
    "end_if": "}}",
    "end_loop": "}}",
    "report": "if ({}) report(survivors, capacity, {}, {}, {}, {});",
}


def render_cuda(record: Recorder, name: str, real: str = "double") -> str:
    arrays = record.arrays.values()
    parameters = [
        *(f"const int {scalar}" for scalar in record.scalars),
        *(f"const {_TYPES[array.kind]}* __restrict__ {array.name}" for array in arrays),
        "real* __restrict__ stacks, const int stack_size, int* survivors, const int capacity",
    ]
    lines = [
        f"typedef {real} real;",
        resources.files(__package__).joinpath("prelude.cuh").read_text(encoding="utf-8"),
        # Without the 1, the compiler spills registers to fit more blocks on a multiprocessor.
        f'extern "C" __global__ void __launch_bounds__({BLOCK}, 1) {name}(',
        ",\n".join(parameters) + ") {",
        "const int slot = threadIdx.x % WARP;",
        # A warp's stacks are interleaved, so that its accesses coalesce.
        "real* const stack = stacks + (long long)first_team() * stack_size * WARP + slot;",
        *(f"{_TYPES[local.kind]} {local.name}[{local.length}];" for local in record.locals),
        *map(_statement, record.instructions),
        "}",
    ]
    return "\n".join(lines) + "\n"


def _spell(operand: Value) -> str:
    if isinstance(operand, Symbol | Buffer):
        return operand.name
    if isinstance(operand, float):
        return "not_a_number()" if math.isnan(operand) else f"real({operand!r})"
    return f"int({operand})"


def _statement(instruction: Instruction) -> str:
    operation, result, operands = instruction
    words = [_spell(operand) for operand in operands]
    if operation in ("load", "store"):
        text = f"{words[0]}[{words[1]}{' * WARP' if operands[0].place == 'stack' else ''}]"
        text += f" = {words[2]};" if operation == "store" else ""
    elif operation in _SPELLINGS:
        text = _SPELLINGS[operation].format(*words)
    else:
        text = f" {operation} ".join(words)
    return text if result is None else f"const {_TYPES[result.kind]} {result.name} = {text};"
