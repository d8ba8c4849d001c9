"""The subsets that a search ranges over."""

from dataclasses import dataclass

from ..utils.arrays import Integers
from ..utils.combinatorics import n_subsets


@dataclass(frozen=True, eq=False)
class Space:
    included: tuple[int, ...]
    free: Integers
    """The other features, those of one column first. Chunks refer to places in this list."""
    n_single: int
    """How many free features have one column."""
    sizes: range
    """Sizes count the included features."""

    def count(self, sizes: range) -> int:
        return n_subsets(len(self.free), *self.added(sizes)) if sizes else 0

    def added(self, sizes: range) -> tuple[int, int]:
        """The fewest and the most free features in subsets of these sizes."""
        return sizes[0] - len(self.included), sizes[-1] - len(self.included)
