"""The ways to search a space. docs/strategies.md describes them."""

from collections.abc import Callable

from .adaptive import search_adaptively
from .beam import search_beam
from .proofs import search_all, search_automatically, search_by_bound
from .run import Run

STRATEGIES: dict[str, Callable[[Run], object]] = {
    "auto": search_automatically,
    "exhaustive": search_all,
    "batched": search_all,
    "bound": search_by_bound,
    "beam": search_beam,
    "adaptive": search_adaptively,
}
