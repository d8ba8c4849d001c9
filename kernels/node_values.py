"""Bounds on the open nodes of the deletion tree, as plain loops that Numba can compile."""

import numpy as np

from . import set_factor
from .marks import allocates_nothing
from .set_factor import Array, Factor, Statistics, factorise
from .tree_records import read_row


@allocates_nothing
def bound_nodes(
    statistics: Statistics, nodes: Array, members: Array, factor: Factor, bounds: Array
) -> None:
    """For each node, write a bound on all its subsets and then, for each free feature, a bound on
    those that lack it."""
    n_contrasts = len(statistics.contrasts)
    for row in range(len(nodes)):
        n_fixed, size = read_row(nodes, row, members)
        value, allowance, _, _ = factorise(statistics, members, size, factor)
        width = size + set_factor.n_extra_columns(statistics.starts, members, 0, size)
        for place in range(size - n_fixed + 1):
            bounds[row, place] = value + allowance
        for column in range(width if value < np.inf else 0):
            if factor.places[column] >= n_fixed:
                square = 0.0
                for contrast in range(n_contrasts):
                    square += factor.work[width + contrast, width + n_contrasts + column] ** 2
                without = max(1.0, value * (1.0 - square / factor.inflations[column])) + allowance
                # A block takes each of its columns with it.
                place = 1 + factor.places[column] - n_fixed
                bounds[row, place] = min(bounds[row, place], without)


HELPERS = (*set_factor.HELPERS, read_row)
