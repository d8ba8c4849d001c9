"""The walks on NumPy arrays, for machines where no compiler works."""

import numpy as np

from ..kernels.array_machine import ArrayMachine, SurvivorOverflowError
from ..kernels.catalogue import Kernel
from ..kernels.machine import RECORD_WIDTH
from ..kernels.recurrences import Recurrence
from .base import Arguments, Backend, Survivors

# Arrays this long hide the cost of a NumPy call and still stay in cache.
_ARRAY_LENGTH = 4096


class NumpyBackend(Backend):
    name = "numpy"
    chunk_seconds = 1.0
    capacity = 4096
    mixes_depths = False
    screens_in_single = False

    @classmethod
    def unrolled(cls, recurrence: Recurrence, single: bool) -> int:
        # Beyond two, a walk relies on a compiler to merge repeated arithmetic.
        return min(recurrence.unrolled, 2)

    def team_width(self, shared_rows: int | None, single: bool) -> int:
        return shared_rows or 1

    def teams_wanted(self, shared_rows: int | None) -> int:
        return _ARRAY_LENGTH if shared_rows is None else max(1, 8 * _ARRAY_LENGTH // shared_rows)

    teams_resident = teams_wanted

    def launch(
        self, kernel: Kernel, arguments: Arguments, width: int, stack_size: int, capacity: int
    ) -> Survivors:
        wanted = self.teams_wanted(width if kernel.shares_rows else None)
        together = max(1, min(wanted, self.stack_memory // (8 * width * (stack_size + 64))))
        machine = ArrayMachine(self.xp, arguments, width, together, capacity)
        complete = True
        try:
            with np.errstate(all="ignore"):
                kernel.run(machine)
        except SurvivorOverflowError:
            complete = False
        records = np.concatenate([np.zeros((0, RECORD_WIDTH), dtype=np.int64), *machine.records])
        return Survivors(records[:capacity], complete)
