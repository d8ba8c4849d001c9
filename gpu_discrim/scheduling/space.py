"""The subsets that a search ranges over."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..utils.arrays import Integers
from ..utils.combinatorics import n_subsets


@dataclass(frozen=True, eq=False)
class Space:
    included: tuple[int, ...]
    singles: Integers
    """The free features of one column, which a walk can decide."""
    blocks: Integers
    """The other free features. A walk takes them as decided."""
    sizes: range
    """Sizes count the included features."""

    @cached_property
    def free(self) -> Integers:
        """Chunks refer to places in this list."""
        return np.concatenate([self.singles, self.blocks])

    def count(self, sizes: range) -> int:
        return n_subsets(len(self.free), *self.added(sizes)) if sizes else 0

    def added(self, sizes: range) -> tuple[int, int]:
        """The fewest and the most free features in subsets of these sizes."""
        return sizes[0] - len(self.included), sizes[-1] - len(self.included)
