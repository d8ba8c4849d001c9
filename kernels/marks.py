"""What a plain function tells `compile_function` about itself, without importing Numba."""

from collections.abc import Callable
from typing import Any, TypeVar

Helper = TypeVar("Helper", bound=Callable[..., Any])

ALLOCATING: set[Callable[..., Any]] = set()


def allocates(helper: Helper) -> Helper:
    """Mark a helper that makes arrays, or calls one that does."""
    ALLOCATING.add(helper)
    return helper
