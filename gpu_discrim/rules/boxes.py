"""Boxes in a space of mixed-type variables, and the rules that pair them."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..tables.table import Table
from ..utils.arrays import Mask


@dataclass(frozen=True)
class Interval:
    """The condition low < value ≤ high on an ordered variable.

    Attributes:
        low: The lower end, which is outside. By default there is none.
        high: The upper end, which is inside. By default there is none.
    """

    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class Categories:
    """The condition that a nominal variable has one of some values."""

    levels: tuple[str, ...]
    """Those values, as text."""


Condition = Interval | Categories
Box = Mapping[str, Condition]
"""A condition on each variable that it names. The others are free."""


@dataclass(frozen=True)
class LogicalRule:
    """If the inputs lie in one box, then the targets lie in another.

    A box maps variables' names to an `Interval` or to `Categories`. Other variables are free.
    """

    inputs: Box
    """The box of the inputs."""
    targets: Box
    """The box of the targets."""
    n_rows: int
    """The number of training rows in the input box."""
    coverage: float
    """The share of them whose targets lie in the target box."""
    volume: float
    """μ: the target box's share of the target space."""
    typical: Mapping[str, float | str]
    """Each target's median or commonest level among the covered rows."""

    def __str__(self) -> str:
        premise = f"if {box_text(self.inputs)} then" if self.inputs else "always"
        return f"{premise} {box_text(self.targets) or 'any value'}"

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values. An open end is `None`."""
        rule = asdict(self)
        for condition in (*rule["inputs"].values(), *rule["targets"].values()):
            condition |= {end: None for end, at in condition.items() if at in (-math.inf, math.inf)}
        return rule


def intersection(first: Box, second: Box) -> Box:
    both = dict(first)
    for name, new in second.items():
        match both.get(name), new:
            case Interval(low, high), Interval():
                both[name] = Interval(max(low, new.low), min(high, new.high))
            case Categories(levels), Categories():
                both[name] = Categories(tuple(level for level in levels if level in new.levels))
            case _:
                both[name] = new
    return both


def inside(box: Box, table: Table) -> Mask:
    """Which rows of a table without gaps lie in the box."""
    holds = np.ones(len(table.numbers), dtype=bool)
    for name, condition in box.items():
        position = table.names.position(name)
        values = table.numbers[:, position]
        if isinstance(condition, Interval):
            holds &= (condition.low < values) & (values <= condition.high)
        else:
            holds &= np.isin(table.levels[position], condition.levels)[values.astype(np.int64)]
    return holds


def box_text(box: Box) -> str:
    return " and ".join(_condition_text(name, condition) for name, condition in box.items())


def _condition_text(name: str, condition: Condition) -> str:
    if isinstance(condition, Categories):
        levels = ", ".join(condition.levels)
        return f"{name} = {levels}" if len(condition.levels) == 1 else f"{name} in {{{levels}}}"
    if condition.high == math.inf:
        return f"{name} > {condition.low:.15g}"
    lower = "" if condition.low == -math.inf else f"{condition.low:.15g} < "
    return f"{lower}{name} <= {condition.high:.15g}"


def short_decimal(value: float, tolerance: float) -> float:
    """The nearby number with the fewest digits, so that a rule means exactly what it shows."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 17))
    return next((near for near in rounded if abs(near - value) <= tolerance), float(value))


def cut_between(below: float, above: float) -> float:
    """Midway, but never `above`, as rounding would make it for adjacent floats."""
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below
