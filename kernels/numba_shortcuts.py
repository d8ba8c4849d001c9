"""Two steps of Numba's that these kernels do not need, and that a user would wait for."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import caching, codegen, compiler
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing import templates
from numba.extending import lower_builtin


class LeanCache(caching.FunctionCache):  # type: ignore[misc]
    """For a function of plain arithmetic on the arrays that it is given.

    Before it loads any machine code, Numba imports all that it could compile, SciPy's linear
    algebra included. That takes ten times as long as the loading.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            loaded = self._load_overload(signature, context)
            # Processes that save different signatures at once may give them one file.
            return loaded if loaded and loaded.signature.args == tuple(signature) else None


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Its callers link in a copy, so it is neither optimised nor turned into machine code here."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def register_helper(helper: Callable[..., Any], options: dict[str, Any]) -> None:
    """As `register_jitable`, which would optimise and assemble a helper again at every level of
    the calls that lead to it. Calls must give all the arguments, by position."""

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        typing, target = cpu_target.typing_context, cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, options | {"nopython": True})
        flags.no_compile = flags.no_cpython_wrapper = True
        library = _HelperLibrary(target.codegen(), helper.__qualname__)
        return compiler.compile_extra(typing, target, helper, arguments, None, flags, {}, library)

    class Call(templates.AbstractTemplate):  # type: ignore[misc]
        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return None if keywords else compiled(tuple(map(types.unliteral, arguments))).signature

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    templates.infer_global(helper)(Call)
    lower_builtin(helper, types.VarArg(types.Any))(emit)
