"""A space of independent uniform variables: volumes, random boxes and random rows."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables.limits import MAX_LEVELS
from ..tables.names import Names
from ..tables.table import Table
from ..utils.checks import check_whole
from .boxes import Box, Categories, Condition, Interval, intersection
from .grid import Domains

Kind = int | str | Sequence[str]
MAX_ORDERED_VALUES = 1_000_000


class Space:
    def __init__(self, kinds: Mapping[str, Kind]) -> None:
        if not (isinstance(kinds, Mapping) and kinds):
            raise InputError(f"Give variables as a mapping from name to kind, not as {kinds!r}.")
        self.names = Names(kinds)
        self.wholes = {name: _whole_range(name, kind) for name, kind in kinds.items()}
        self._continuous = {name for name, kind in kinds.items() if isinstance(kind, str)}

    @property
    def domains(self) -> Domains:
        return {
            name: whole.levels if isinstance(whole, Categories) else (0, math.floor(whole.high))
            for name, whole in self.wholes.items()
        }

    def volume(self, box: Box) -> float:
        sizes = ((_size(self._within(name, box)), _size(self.wholes[name])) for name in box)
        return math.prod((size / whole for size, whole in sizes), start=1.0)

    def pieces(self, name: str, boxes: Sequence[Box]) -> list[Condition]:
        """The fewest parts of a variable of which no box cuts one."""
        whole, conditions = self.wholes[name], [self._within(name, box) for box in boxes]
        if isinstance(whole, Interval):
            ends = {whole.low, whole.high}
            ends.update(
                *((c.low, c.high) for c in conditions if isinstance(c, Interval) and _size(c))
            )
            return [Interval(*pair) for pair in pairwise(sorted(ends))]
        alike: dict[tuple[bool, ...], list[str]] = {}
        for level in whole.levels:
            key = tuple(level in c.levels for c in conditions if isinstance(c, Categories))
            alike.setdefault(key, []).append(level)
        return [Categories(tuple(levels)) for levels in alike.values()]

    def random_partition(self, n_boxes: int, generator: np.random.Generator) -> list[Box]:
        boxes: list[Box] = [{}]
        while len(boxes) < n_boxes:
            choices = [
                (at, name)
                for at, box in enumerate(boxes)
                for name in self.names
                if name in self._continuous or _size(self._within(name, box)) > 1
            ]
            if not choices:
                raise InputError(
                    f"The inputs have only {len(boxes)} combinations of values. Ask for fewer "
                    f"than {n_boxes} regions."
                )
            at, name = choices[generator.integers(len(choices))]
            sides = self._random_sides(name, boxes[at], generator)
            boxes[at : at + 1] = [intersection(boxes[at], {name: side}) for side in sides]
        return boxes

    def random_box(self, generator: np.random.Generator) -> Box:
        """From a tenth to a half of each variable, as nearly as its values allow."""
        box: dict[str, Condition] = {}
        for name, whole in self.wholes.items():
            share = generator.uniform(0.1, 0.5)
            count = max(1, int(share * _size(whole)))
            if isinstance(whole, Categories):
                levels = generator.choice(whole.levels, count, replace=False)
                box[name] = Categories(tuple(sorted(levels.tolist())))
            elif name in self._continuous:
                low = generator.uniform(0, 1 - share)
                box[name] = Interval(low, low + share)
            else:
                low = int(generator.integers(int(_size(whole)) - count + 1)) - 0.5
                box[name] = Interval(low, low + count)
        return box

    def draw(self, box: Box, n_rows: int, generator: np.random.Generator) -> Table:
        numbers, levels = np.empty((n_rows, len(self.names))), {}
        for position, (name, whole) in enumerate(self.wholes.items()):
            part = self._within(name, box)
            if isinstance(part, Interval):
                values = generator.uniform(part.low, part.high, n_rows)
                numbers[:, position] = values if name in self._continuous else values.round()
            elif isinstance(whole, Categories):
                levels[position] = whole.levels
                codes = [whole.levels.index(level) for level in part.levels]
                numbers[:, position] = generator.choice(codes, n_rows)
        return Table(numbers, self.names, levels, {})

    def frame(self, table: Table) -> pd.DataFrame:
        frame = pd.DataFrame(table.numbers, columns=list(self.names))
        for position, levels in table.levels.items():
            codes = table.numbers[:, position].astype(np.int64)
            frame[self.names[position]] = pd.Categorical(np.array(levels)[codes], levels)
        return frame

    def _within(self, name: str, box: Box) -> Condition:
        """The box's part of a variable. Whole value k stands for the interval k ± 0.5."""
        self.names.position(name)
        whole = self.wholes[name]
        condition = box.get(name, whole)
        if type(condition) is not type(whole):
            raise InputError(f"Variable {name!r} needs {type(whole).__name__}, not {condition!r}.")
        part = intersection({name: whole}, {name: condition})[name]
        if isinstance(part, Categories) or name in self._continuous or not _size(part):
            return part
        return Interval(math.floor(part.low) + 0.5, math.floor(part.high) + 0.5)

    def _random_sides(self, name: str, box: Box, generator: np.random.Generator) -> list[Condition]:
        part = self._within(name, box)
        if isinstance(part, Categories):
            levels = generator.permutation(part.levels).tolist()
            count = generator.integers(1, len(levels))
            return [Categories(tuple(sorted(side))) for side in (levels[:count], levels[count:])]
        if name in self._continuous:
            cut = generator.uniform(part.low, part.high)
        else:
            cut = part.low + int(generator.integers(1, int(_size(part))))
        return [Interval(high=cut), Interval(low=cut)]


def _size(condition: Condition) -> float:
    if isinstance(condition, Categories):
        return len(condition.levels)
    return max(0.0, condition.high - condition.low)


def _whole_range(name: str, kind: Kind) -> Condition:
    if isinstance(kind, str):
        if kind != "continuous":
            raise InputError(
                f"The kind of {name!r} must be 'continuous', a number of ordered values or a list "
                f"of categories, not {kind!r}."
            )
        return Interval(0.0, 1.0)
    if isinstance(kind, Sequence):
        levels = tuple(sorted(set(map(str, kind))))
        check_whole(f"The number of categories of {name!r}", len(levels), 2, MAX_LEVELS)
        return Categories(levels)
    check_whole(f"The number of values of {name!r}", kind, 2, MAX_ORDERED_VALUES)
    return Interval(-0.5, kind - 0.5)
