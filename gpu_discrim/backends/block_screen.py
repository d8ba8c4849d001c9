"""Launch the walk over features of several columns."""

from typing import Any

import numpy as np

from ..kernels.catalogue import Kernel
from ..kernels.recurrences import Recurrence
from ..kernels.subtree_walk import N_THRESHOLDS
from ..utils.arrays import Array, Integers, Namespace, Reals
from .subtree_screen import SubtreeScreen


class BlockScreen(SubtreeScreen):
    """Where the roots' features at a place differ in width, the walk does the work of the widest
    and takes the threshold of the narrowest."""

    def _kernel(self, recurrence: Recurrence, single: bool, constrained: bool) -> Kernel:
        return Kernel("block", recurrence, 0, constrained=constrained)

    def narrowest_first(self, features: Integers) -> Integers:
        """Of padded lists. The first places are taken most often."""
        widths = np.append(self.dataset.blocks.widths, self.dataset.n_columns + 1)
        order = np.argsort(widths[features], axis=-1, kind="stable")
        return np.take_along_axis(features, order, axis=-1)

    def most_free(self, n_free: int, n_fixed: int, depth: int) -> int:
        def n_columns(count: int) -> int:
            return count + self.dataset.blocks.most_extra(count)

        most = super().most_free(n_columns(n_free), n_columns(n_fixed), depth)
        while n_free > 3 and n_columns(n_free) > most:
            n_free -= 1 + n_free // 32
        return n_free

    def _stack_size(self, n_free: int, n_fixed: int, depth: int) -> int:
        return N_THRESHOLDS + self.layout.stack_size(n_free, n_fixed, depth)

    def _threshold_arguments(self, thresholds: Reals) -> dict[str, Any]:
        own = super()._threshold_arguments(thresholds)
        return own | {"last_threshold": own["thresholds"].shape[0] - 1}

    def _free_columns(
        self, xp: Namespace, free: Array, n_free: Array
    ) -> tuple[Array, dict[str, Array]]:
        blocks = self.dataset.blocks
        widths = xp.asarray(np.append(blocks.widths, 0))[free]
        widest = np.maximum(self.on_host(xp.max(widths, axis=0)), 1)
        narrowest = xp.min(xp.where(widths > 0, widths, xp.asarray(widest)), axis=0)
        starts, places = np.append(0, np.cumsum(widest)), np.repeat(np.arange(len(widest)), widest)
        steps, owners = xp.asarray(np.arange(len(places)) - starts[places]), xp.asarray(places)
        columns = xp.take(blocks.first_columns(free, xp), owners, axis=1) + steps
        columns = xp.where(steps < xp.take(widths, owners, axis=1), columns, blocks.n_columns)
        return columns, {
            "n_free": xp.asarray(starts)[n_free],
            "n_blocks": n_free,
            "block_starts": xp.asarray(starts),
            "own_starts": xp.asarray(np.append(starts[places], 0)),
            "offsets": (narrowest - 1) * self._row_length,
        }
