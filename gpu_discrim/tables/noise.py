"""An instrument's noise: its size in each feature and encoded column, and rows that have it."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..utils.arrays import Integers, Reals
from ..utils.wording import option_text
from .encoding import Encoding, features_of
from .table import Table

Noise = float | tuple[float, ...] | Mapping[int | str, float]
# Of Gauss and Hermite's rule, which averages a logarithm's change over the noise.
_N_NODES = 8


def declare_noise(table: Table, noise: Noise | None, unused: Collection[int]) -> Table:
    if noise is None:
        return table
    names, deviations = table.names, np.zeros(len(table.names))
    if isinstance(noise, Mapping):
        for key in names.general_first(noise):
            positions = names.find(key)
            if noise[key] and not names.is_for_several(key) and positions[0] in table.levels:
                raise InputError(
                    f"{option_text('noise')} is for numbers, and {names[positions[0]]!r} is a "
                    "category. Leave it out."
                )
            deviations[positions] = noise[key]
    elif isinstance(noise, tuple) and len(noise) != len(names):
        raise InputError(
            f"{option_text('noise')} lists {len(noise):,} numbers for {len(names):,} columns. Give "
            "one for each column, one for all, or a mapping from names."
        )
    else:
        deviations[:] = noise
    deviations[[*unused, *table.levels]] = 0.0
    return replace(table, noise=deviations if deviations.any() else None)


def noisy_rows(whole: Table, rows: Integers, seed: int) -> Table:
    """Held-out rows as the instrument would measure them: each cell gets its own normal draw."""
    table = whole.rows(rows)
    if table.noise is None:
        return table
    # Each fold has draws of its own.
    draws = np.random.default_rng([seed, 3, *rows[:8].tolist()]).standard_normal(
        table.numbers.shape
    )
    return replace(table, numbers=table.numbers + table.noise * draws)


def encoded_noise(table: Table, encoding: Encoding) -> Reals:
    """Its SD in each encoded column. In a logarithm, that is the root mean square over the rows."""
    deviations, firsts = np.zeros(encoding.blocks.n_columns), encoding.blocks.starts[:-1]
    if table.noise is None:
        return deviations
    deviations[firsts] = table.noise
    if logged := [position for position in encoding.logarithms if table.noise[position]]:
        own, logarithms = features_of(table, logged), encoding.select(logged)
        clean, squares = logarithms.values(own), np.zeros(len(logged))
        nodes, weights = np.polynomial.hermite_e.hermegauss(_N_NODES)
        for node, weight in zip(nodes, weights / weights.sum(), strict=True):
            moved = replace(own, numbers=own.numbers + node * table.noise[logged])
            squares += weight * np.mean((logarithms.values(moved) - clean) ** 2, axis=0)
        deviations[firsts[logged]] = np.sqrt(squares)
    return deviations
