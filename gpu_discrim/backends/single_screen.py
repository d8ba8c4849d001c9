"""Launch the lockstep walk in float32, and turn what it cannot rule out into roots for float64."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..criteria.conditioning import Conditioning
from ..criteria.statistic import Statistic
from ..data.constraints import Constraints
from ..kernels.allowances import ALLOWANCES, SHORTENING, roundoff
from ..utils.arrays import Integers, Reals
from .base import Backend, in_single
from .subtree_screen import Roots, SubtreeScreen, in_one_row

_MOST_RECORDS = 1 << 15
# Finite in float32, and beyond any quality that is screened in it.
_LARGEST_THRESHOLD = 1e20


class Patience:
    """Once float32 has let too much through, twigs are shorter. Each further time, float64 takes
    over for longer."""

    def __init__(self) -> None:
        self.has_failed = False
        self._pause = self._waiting = 0

    def allows(self) -> bool:
        self._waiting -= 1
        return self._waiting < 0

    def record(self, succeeded: bool) -> None:
        if succeeded:
            self._pause //= 2
        else:
            self.has_failed, self._waiting, self._pause = True, self._pause, 4 * self._pause + 3


class SingleScreen(SubtreeScreen):
    def __init__(
        self,
        statistic: Statistic,
        backend: Backend,
        constraints: Constraints,
        conditioning: Conditioning,
        patience: Patience,
    ) -> None:
        super().__init__(statistic, backend, constraints, single=True)
        xp, scales, constant = backend.xp, conditioning.scales, self._constant
        self.conditioning, self._allowance = conditioning, ALLOWANCES[type(statistic.recurrence)]
        self._patience = patience
        constant |= in_single(xp, statistic.kernel_arguments())
        constant["scales"] = xp.asarray(scales.values)
        if scales.of_rows is not None:
            last = self._in_whole_steps(xp.asarray(scales.of_rows[None, :]))
            rows = {
                "constants": xp.concat([constant["constants"], last]),
                "counts": constant["counts"],
            }
            constant |= in_single(xp, rows)

    def best_first(self, features: Integers) -> Integers:
        """Padded lists of one-column features, in the order that best conditions their twigs."""
        ranks = np.append(self.conditioning.ranks, self.dataset.n_columns)
        order = np.argsort(ranks[self.dataset.blocks.first_columns(features)], axis=-1)
        return np.take_along_axis(features, order, axis=-1)

    def _stack_size(self, n_free: int, n_fixed: int, depth: int) -> int:
        n_levels = min(depth, n_free - self._twig_size(n_free, depth))
        return self._first_double(n_free, depth) + self.layout.stack_size(n_free, n_fixed, n_levels)

    def _twig_size(self, n_free: int, depth: int) -> int:
        usual = self._allowance.twig_size - SHORTENING * self._patience.has_failed
        # A shallow tree has too few subsets of its first features.
        return min(n_free, usual) if 2 * depth > n_free else n_free

    def _first_double(self, n_free: int, depth: int) -> int:
        return (super()._stack_size(self._twig_size(n_free, depth), 0, depth) + 1) // 2

    def narrow_down(
        self, roots: Roots, free: Integers, thresholds: Reals, capacity: int
    ) -> Roots | None:
        """Roots that hold every subset of these that might beat its threshold, or None if there
        are more than `capacity`. Each root's free features begin some row of `free`."""
        xp, exact = self.backend.xp, in_one_row(thresholds)
        lowered = np.clip(exact, -_LARGEST_THRESHOLD, _LARGEST_THRESHOLD)
        # For the sums over the rows, and the comparison itself.
        lowered -= np.abs(lowered) * roundoff(self.n_row_steps + 8)
        arguments, (n_free, n_fixed, depth) = self._arguments(roots)
        twig_size = self._twig_size(n_free, depth)
        n_steps, columns = min(twig_size, depth), np.unique(free[:, :twig_size])
        columns = self.dataset.blocks.first_columns(columns[columns < self.dataset.n_features])
        weights = np.zeros(self.dataset.n_columns + 1)
        weights[columns] = self.conditioning.couplings[np.ix_(columns, columns)].sum(axis=0)
        is_low = np.pad(exact <= self._allowance.lowest_threshold, (0, n_steps))
        is_unsafe = sliding_window_view(is_low, n_steps + 1).any(axis=1)
        limit = self.conditioning.scales.largest_error / self._allowance.strictness
        limits = np.where(is_unsafe, -1.0, limit)
        arguments |= {
            "single_thresholds": xp.asarray(lowered.astype(np.float32)),
            "twig_size": twig_size,
            "first_double": self._first_double(n_free, depth),
            "weights": xp.asarray(weights),
            "roundoff": xp.asarray([roundoff(n_steps)]),
            "limits": xp.asarray(limits),
        }
        stack_size = self._stack_size(n_free, n_fixed, depth)
        records, complete = self.backend.launch(
            self.kernel, arguments, self.width, stack_size, min(capacity, _MOST_RECORDS)
        )
        return self._as_roots(roots, records, twig_size) if complete else None

    def _as_roots(self, roots: Roots, records: Integers, twig_size: int) -> Roots:
        """A survivor is a root without free features."""
        padding = self.dataset.n_features
        twigs = records[records[:, 3] == 0]
        twigs[:, 3] = 1
        fixed = self._decode(roots, np.vstack([twigs, records[records[:, 3] != 0]]))
        free = np.full(
            (len(fixed), min(twig_size, roots.free.shape[1]) * (len(twigs) > 0)), padding
        )
        depths = np.zeros(len(fixed), dtype=np.int64)
        if len(twigs):
            free[: len(twigs)] = self._rows(roots.free, twigs[:, 0])[:, :twig_size]
            # Deeper than a twig is left to go, the thresholds are closed.
            depths[: len(twigs)] = np.minimum(twigs[:, 1], twig_size)
        return Roots(fixed, free, depths)
