"""What a plain function tells `compile_function` about itself, without importing Numba."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

NUMBA_OPTIONS: defaultdict[Callable[..., Any], dict[str, bool]] = defaultdict(dict)


def allocates(helper: Function) -> Function:
    """Mark a helper that makes arrays, or calls one that does."""
    NUMBA_OPTIONS[helper]["_nrt"] = True
    return helper


def allocates_nothing(function: Function) -> Function:
    """Mark a function that, like an unmarked helper, need not count references to its arrays."""
    NUMBA_OPTIONS[function]["_nrt"] = False
    return function
