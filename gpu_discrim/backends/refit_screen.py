"""Launch the walk in which each row has a refit of its own."""

from typing import Any

from ..criteria.left_out import LeftOut
from ..criteria.statistic import Statistic
from ..kernels.catalogue import Kernel
from ..kernels.recurrences import Recurrence
from ..kernels.refit_walk import WALKED
from ..kernels.states import Layout
from ..utils.arrays import flat
from ..utils.combinatorics import n_subsets
from .subtree_screen import Roots, SubtreeScreen


class RefitScreen(SubtreeScreen):
    most_under_a_root = 1 << 12  # their totals should stay in the cache

    def _kernel(self, recurrence: Recurrence, single: bool, constrained: bool) -> Kernel:
        unrolled = self.backend.unrolled(recurrence, single)
        return Kernel("refit", recurrence, unrolled, constrained=constrained)

    def _n_rows(self, statistic: Statistic) -> int:
        return statistic.moments.n_rows + 1

    def _layout(self) -> Layout:
        return Layout(WALKED, 0, self.kernel.constrained)

    def _opening(self, statistic: Statistic) -> dict[str, Any]:
        assert isinstance(statistic, LeftOut)
        xp, refitter = self.backend.xp, statistic.refitter
        own, pairs = refitter.of_all_columns
        n_rows, n_units = statistic.moments.n_rows, pairs.shape[1]
        padding = xp.full(self.n_row_steps * self.width - n_rows, n_units - 1)
        units = xp.concat([refitter.units, padding])
        rows = self._in_whole_steps(
            xp.concat([statistic.constants, refitter.null_offsets[None, :]])
        )
        noise = statistic.blur_weight * own.noise
        noise[:, -1] = 0.0  # the padding adds no blur
        features = 1.0 + 0.0 * own.spreads, own.sides, noise
        is_whole = xp.astype(xp.arange(units.shape[0]) == n_rows, xp.float64)
        return {
            "units": xp.astype(units, xp.int32),
            "n_units": n_units,
            "features": flat(xp, xp.stack(features)),
            "pairs": xp.reshape(pairs, (-1,)),
            "deviations": self._in_whole_steps(own.deviations),
            "constants": xp.concat([rows, is_whole]),
            "counts": xp.asarray(statistic.counts),
        }

    def _stack_size(self, n_free: int, n_fixed: int, depth: int) -> int:
        rows = self.kernel.recurrence.over_rows
        assert rows
        n_totals = rows.n_terms * min(n_subsets(n_free, 0, depth), self.most_under_a_root)
        return super()._stack_size(n_free, n_fixed, depth) + n_totals

    def _arguments(self, roots: Roots) -> tuple[dict[str, Any], tuple[int, int, int]]:
        arguments, shape = super()._arguments(roots)
        return arguments | {"first_total": super()._stack_size(*shape)}, shape
