"""The cells that target boxes are made of."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..tables.cells import text_of
from ..tables.table import Table
from ..utils.arrays import Integers, Mask, Reals
from ..utils.wording import list_text
from .boxes import Box, Categories, Condition, Interval, short_decimal

Domains = Mapping[str, Sequence[Any]]
"""By target: its least and greatest value, or all its categories."""
# Beyond this a float has no half, so whole numbers have no edge between them.
_LARGEST_WHOLE = 2.0**50
# An edge may move by this share of a cell to lose digits.
_EDGE_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Axis:
    """One target, with `edges` between its cells if it is ordered, and otherwise `levels`."""

    name: str
    shares: Reals
    """Each cell's share of the range or of the categories."""
    edges: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()

    @property
    def is_ordered(self) -> bool:
        return not self.levels

    def condition(self, extent: Mask) -> Condition:
        cells = np.flatnonzero(extent).tolist()
        if not self.is_ordered:
            return Categories(tuple(self.levels[cell] for cell in cells))
        ends = (-math.inf, *self.edges, math.inf)
        return Interval(ends[cells[0]], ends[cells[-1] + 1])


def box_of(axes: Sequence[Axis], extents: Sequence[Mask]) -> tuple[Box, float]:
    """The box that takes these cells of each axis, and its volume."""
    pairs = [(axis, extent) for axis, extent in zip(axes, extents, strict=True) if not extent.all()]
    volume = math.prod(axis.shares[extent].sum() for axis, extent in pairs)
    return {axis.name: axis.condition(extent) for axis, extent in pairs}, float(volume)


def lay_grid(targets: Table, n_cells: int, domains: Domains) -> tuple[list[Axis], Integers]:
    """The axes, and each row's cell on each of them."""
    targets.names.find(domains)
    axes, cells = [], np.empty(targets.numbers.shape, dtype=np.int64)
    for position, name in enumerate(targets.names):
        values = targets.numbers[:, position]
        if position in targets.levels:
            codes, found = np.unique(values.astype(np.int64), return_inverse=True)
            seen = [targets.levels[position][code] for code in codes]
            axis = _nominal_axis(name, seen, domains.get(name))
            cells[:, position] = np.array([axis.levels.index(level) for level in seen])[found]
        else:
            axis = _ordered_axis(name, values, n_cells, domains.get(name))
            cells[:, position] = np.searchsorted(axis.edges, values)
        if len(axis.shares) < 2:
            raise InputError(f"The target {name!r} has only one value. Leave it out.")
        axes.append(axis)
    return axes, cells


def _nominal_axis(name: str, seen: list[str], domain: Sequence[Any] | None) -> Axis:
    given = seen if domain is None else np.ravel(np.array(domain, dtype=object))
    levels = tuple(sorted({text for text in map(text_of, given) if text is not None}))
    if strays := [level for level in seen if level not in levels]:
        raise InputError(f"The domain of {name!r} lacks {list_text(strays)}. List every category.")
    return Axis(name, np.full(len(levels), 1 / len(levels)), levels=levels)


def _ordered_axis(name: str, values: Reals, n_cells: int, domain: Sequence[Any] | None) -> Axis:
    least, greatest = float(values.min()), float(values.max())
    if not math.isfinite(greatest - least):
        raise InputError(f"The range of the target {name!r} overflows. Rescale it.")
    try:
        low, high = (least, greatest) if domain is None else map(float, domain)
    except (TypeError, ValueError):
        low = high = math.nan
    if not (low <= least and greatest <= high and math.isfinite(high - low)):
        raise InputError(
            f"The domain of {name!r} must be (least, greatest), a finite range that holds its "
            f"values from {least:g} to {greatest:g}; it is {domain!r}."
        )
    if low == high:
        return Axis(name, np.ones(1))
    if not (np.append(values, [low, high]) % 1).any() and max(-low, high) < _LARGEST_WHOLE:
        n_values = int(high - low) + 1
        ends = low - 0.5 + np.linspace(0, n_values, min(n_cells, n_values) + 1).round()
    else:
        tolerance = _EDGE_TOLERANCE * (high - low) / n_cells
        inner = np.linspace(low, high, n_cells + 1)[1:-1].tolist()
        ends = np.unique([low, *(short_decimal(edge, tolerance) for edge in inner), high])
    return Axis(name, np.diff(ends) / (ends[-1] - ends[0]), edges=tuple(ends[1:-1].tolist()))
