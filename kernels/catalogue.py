"""The name of a kernel: which walk, for which recurrence, specialised how."""

from dataclasses import dataclass
from typing import Literal

from .block_walk import walk_blocks
from .machine import Machine
from .recurrences import Recurrence
from .refit_walk import walk_refits
from .subtree_walk import walk_subtrees
from .tile_walk import walk_tile


@dataclass(frozen=True)
class Kernel:
    walk: Literal["subtree", "block", "tile", "refit"]
    recurrence: Recurrence
    unrolled: int
    """Features handled in straight-line code: the last of a subtree, or the stem of a tile."""
    single: bool = False
    """Whether it screens in float32."""
    constrained: bool = False
    """Whether it keeps to a budget, and prunes where features are too close."""

    @property
    def name(self) -> str:
        kind = type(self.recurrence).__name__.lower()
        name = f"{self.walk}_{kind}_{self.recurrence.feature_width}_{self.unrolled}"
        name += "_constrained" * self.constrained
        return f"{name}_single" if self.single else name

    @property
    def shares_rows(self) -> bool:
        """Whether a team's slots take rows of one subset, not subsets of their own."""
        return self.walk != "tile" and self.recurrence.over_rows is not None

    def run(self, machine: Machine) -> None:
        if self.walk == "block":
            walk_blocks(machine, self.recurrence, self.constrained)
        elif self.walk == "refit":
            assert self.recurrence.over_rows
            walk_refits(machine, self.recurrence.over_rows, self.unrolled, self.constrained)
        else:
            walk = walk_subtrees if self.walk == "subtree" else walk_tile
            walk(machine, self.recurrence, self.unrolled, self.single, self.constrained)
