"""Compile kernels through Numba, which keeps the machine code on disk between runs."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, cast

import numba
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

from .catalogue import Kernel
from .marks import NUMBA_OPTIONS, allocates_nothing
from .numba_shortcuts import LeanCache, register_helper
from .recorder import Recorder
from .render_llvm import render_llvm

Function = Callable[..., Any]

_OPTIONS: dict[str, Any] = {
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
}
# Numba can pass only a literal to an intrinsic and still cache the caller, so records go by name.
_records: dict[str, Recorder] = {}
_lock = threading.Lock()


class CompiledKernel(NamedTuple):
    run: Callable[[Any], None]
    """Takes one int64 array: the scalars, then the addresses that `render_llvm` lists."""
    scalars: list[str]
    arrays: list[str]


def compile_kernel(kernel: Kernel, width: int) -> CompiledKernel:
    with _lock:
        return _compile_kernel(kernel, width)


def compile_function(function: Function, *helpers: Function) -> Function:
    """`helpers` are the plain functions that it calls, from its own file or from this package.

    A helper cannot make an array unless it is marked with `marks.allocates`.
    """
    with _lock:
        for helper in helpers:
            _register(helper)
        return _compile_function(function)


@cache
def _register(helper: Function) -> None:
    # Where nothing is allocated, counting references would cost more than the arithmetic.
    register_helper(helper, _OPTIONS | {"_nrt": False} | NUMBA_OPTIONS[helper])


@cache
def _compile_function(function: Function) -> Function:
    # Numba names its cache files after the function.
    keyed = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    keyed.__qualname__ = f"{function.__qualname__}_{_source_digest()}"
    options = _OPTIONS | NUMBA_OPTIONS[function]
    compiled: Any = numba.njit(keyed, nogil=True, **options)
    with suppress(RuntimeError):  # Numba found no folder that it can write to
        compiled._cache = (FunctionCache if options.get("_nrt", True) else LeanCache)(keyed)
    return cast(Function, compiled)


@cache
def _source_digest() -> str:
    """Numba notices changes only to the file that defines a function."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


@cache
def _compile_kernel(kernel: Kernel, width: int) -> CompiledKernel:
    name = f"{kernel.name}_{width}"
    record = _records[name] = Recorder(width)
    kernel.run(record)

    @allocates_nothing
    def run(words: Any) -> None:
        _call_record(name, words)

    # Each kernel gets its own cache files, which concurrent processes then cannot mix up.
    run.__qualname__ = name
    return CompiledKernel(_compile_function(run), list(record.scalars), list(record.arrays))


def _type_record_call(typing_context: Any, name: Any, words: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = render_llvm(_records[name.literal_value], builder.module, name.literal_value)
        data = context.make_array(words)(context, builder, arguments[1]).data
        values = []
        for place, parameter in enumerate(function.args):
            word = builder.load(builder.gep(data, [ir.IntType(64)(place)]))
            is_scalar = parameter.type == word.type
            values.append(word if is_scalar else builder.inttoptr(word, parameter.type))
        builder.call(function, values)
        return context.get_dummy_value()

    return numba.types.none(name, words), emit


_call_record: Any = intrinsic(prefer_literal=True)(_type_record_call)
