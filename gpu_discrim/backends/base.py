"""What a backend must provide."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..criteria.criterion import host_batch_bytes
from ..kernels.allowances import ALLOWANCES
from ..kernels.catalogue import Kernel
from ..kernels.machine import RECORD_WIDTH
from ..kernels.recurrences import Recurrence
from ..utils.arrays import Array, Integers, Namespace

Arguments = Mapping[str, Any]
Function = Callable[..., Any]


class Survivors(NamedTuple):
    rows: Integers
    complete: bool
    """False if the work stopped early and must be repeated in smaller pieces."""


def in_single(xp: Namespace, arrays: Arguments) -> dict[str, Array]:
    """Rounded copies, under the names that a kernel knows them by."""
    return {f"single_{name}": xp.astype(array, xp.float32) for name, array in arrays.items()}


class Backend(ABC):
    """Runs kernels and array code for one thread, within `memory` bytes."""

    name: ClassVar[str]
    chunk_seconds: ClassVar[float] = 0.05
    """Long enough to hide Python's share, short enough for Ctrl-C."""
    capacity: int = 512
    """Survivor records in one launch. When more turn up, raising the thresholds is the better use
    of time."""
    mixes_depths: ClassVar[bool] = True
    """Whether one launch may hold roots of very different shapes at no cost."""

    screens_in_single: ClassVar[bool] = True
    longest_double_nanoseconds = math.inf
    """Of one core's work, in a launch that runs in float64, whatever was planned."""

    node_batch: ClassVar[int] = 160
    """Nodes of a tree whose arrays are worked on together."""

    xp: Namespace = np

    def __init__(self, memory: int) -> None:
        self.memory = memory

    @property
    def batch_bytes(self) -> int:
        return host_batch_bytes(self.memory)

    @property
    def stack_memory(self) -> int:
        """The rest is for the lists of roots."""
        return 2 * self.memory // 3

    def active(self) -> AbstractContextManager[object]:
        """All use of `xp` happens inside this."""
        return nullcontext()

    def download(self, array: Array) -> Any:
        return array

    def compiled(self, function: Function, *helpers: Function) -> Function:
        """A plain Python function of scalars and host arrays, made as fast as the backend can."""
        return function

    def shrink(self) -> None:
        """Use less memory from now on."""
        self.memory //= 2

    @classmethod
    def unrolled(cls, recurrence: Recurrence, single: bool) -> int:
        """For the subtree walk."""
        return recurrence.unrolled + (ALLOWANCES[type(recurrence)].more_unrolled if single else 0)

    @abstractmethod
    def team_width(self, shared_rows: int | None, single: bool) -> int:
        """Slots in a team; `shared_rows` is the number of rows if the slots divide those."""

    @abstractmethod
    def teams_wanted(self, shared_rows: int | None) -> int:
        """How many teams a launch needs to keep the hardware busy."""

    @abstractmethod
    def teams_resident(self, shared_rows: int | None) -> int:
        """How many teams should be able to hold their stacks at once."""

    @abstractmethod
    def launch(
        self, kernel: Kernel, arguments: Arguments, width: int, stack_size: int, capacity: int
    ) -> Survivors:
        """Arguments are integers, or flat arrays that `xp` made. The stack counts float64s."""

    def _survivor_buffer(self, capacity: int) -> Array:
        """A count, then room for one record more than the capacity."""
        return self.xp.zeros(1 + RECORD_WIDTH * (capacity + 1), dtype=self.xp.int32)

    def _read_survivors(self, buffer: Array, capacity: int) -> Survivors:
        words = self.download(buffer)
        count = int(words[0])
        records = words[1:].reshape(-1, RECORD_WIDTH)[:count]
        return Survivors(records.astype(np.int64), count <= capacity)
