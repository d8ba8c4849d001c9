"""The subsets that a search ranges over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.constraints import Constraints
from ..tables.blocks import Blocks
from ..utils.arrays import Integers
from ..utils.combinatorics import n_subsets


@dataclass(frozen=True, eq=False)
class Space:
    included: tuple[int, ...]
    singles: Integers
    """The free features of one column, cheapest first under a budget."""
    blocks: Integers
    """The other free features, likewise."""
    sizes: range
    """Sizes count the included features."""
    constraints: Constraints

    @classmethod
    def of(
        cls,
        blocks: Blocks,
        included: Sequence[int],
        free: Integers,
        sizes: range,
        constraints: Constraints,
    ) -> "Space":
        """Without the sizes that are clearly beyond the constraints."""
        if constraints.is_priced:
            # The last places are decided first, so the budget prunes near the root.
            free = free[np.argsort(constraints.prices[free], kind="stable")]
        if constraints.binds:
            largest = len(included) + constraints.most_added(list(included), free)
            sizes = range(sizes.start, min(sizes.stop, largest + 1))
        is_block = blocks.widths[free] > 1
        return cls(tuple(included), free[~is_block], free[is_block], sizes, constraints)

    def within(self, blocks: Blocks, budget: float) -> "Space":
        constraints = replace(self.constraints, budget=budget)
        return Space.of(blocks, self.included, self.free, self.sizes, constraints)

    def features(self, places: Sequence[int]) -> list[int]:
        """The included ones, and the free ones at these places."""
        return [*self.included, *self.free[list(places)].tolist()]

    def admits(self, places: Sequence[int], n_more: int) -> bool:
        """False if no allowed subset has these places and so many more features."""
        if not self.constraints.binds:
            return True
        subset = np.array([self.features(places)], dtype=np.int64)
        return bool(self.constraints.allows(subset, n_more)[0])

    def allowed(self, subsets: Integers) -> Integers:
        """Those of these padded lists that the constraints allow."""
        return subsets[self.constraints.allows(subsets)] if self.constraints.binds else subsets

    @cached_property
    def free(self) -> Integers:
        """Chunks refer to places in this list."""
        return np.concatenate([self.singles, self.blocks])

    def count(self, sizes: range) -> int:
        return n_subsets(len(self.free), *self.added(sizes)) if sizes else 0

    def added(self, sizes: range) -> tuple[int, int]:
        """The fewest and the most free features in subsets of these sizes."""
        return sizes[0] - len(self.included), sizes[-1] - len(self.included)
