"""Which columns get a logarithm, and with what offset."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..utils.arrays import Integers, Mask, Reals, strips
from ..utils.wording import list_text, option_text
from .names import Features
from .quantiles import quantiles
from .table import Table

# An offset is this quantile of the positive values, to so few digits that a rule shows them all.
_OFFSET_QUANTILE, _OFFSET_DIGITS = 0.05, 2
# Of log-likelihood. For less, the plainer term stays.
_LEAST_GAIN = 2.0


class Logarithm(NamedTuple):
    """log2(x + offset)."""

    offset: float
    floor: float
    """What a value of 0 or less is read as: 0, or without an offset half the least in training."""

    def term(self, name: str) -> str:
        return f"log2({name} + {self.offset:g})" if self.offset else f"log2({name})"


def learn_logarithms(table: Table, logged: Mask) -> dict[int, Logarithm]:
    if not logged.any():
        return {}
    least = np.where(logged, np.nan_to_num(np.fmin.reduce(table.numbers, axis=0), nan=1.0), 1.0)
    offsets, floors = _offsets(table.numbers, least), least - least / 2
    logarithms = map(Logarithm, offsets[logged].tolist(), floors[logged].tolist())
    return dict(zip(np.flatnonzero(logged).tolist(), logarithms, strict=True))


def _offsets(numbers: Reals, least: Reals) -> Reals:
    offsets = np.zeros(len(least))
    if (with_zeros := numbers[:, least == 0]).size:
        lows = quantiles(np.where(with_zeros > 0, with_zeros, np.nan), [_OFFSET_QUANTILE])[0]
        offsets[least == 0] = [float(f"{low:.{_OFFSET_DIGITS}g}") for low in lows]
    return offsets


def features_to_log(
    table: Table, log: Features | None, unused: Collection[int], strata: Integers
) -> tuple[Mask, list[str]]:
    """What the option `log` comes to, and a notice of the features that have a negative value."""
    is_numeric = np.full(len(table.names), bool(log))
    is_numeric[[*unused, *table.levels]] = False
    if not log:
        return is_numeric, []
    signed = is_numeric & (table.numbers < 0).any(axis=0)
    logged = is_numeric & ~signed
    if log == "auto":
        order, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
        features = np.flatnonzero(logged)
        for strip in strips(len(features), len(strata)):
            columns = table.numbers.T[features[strip]].take(order, axis=1)
            logged[features[strip]] = _are_more_normal_logged(columns, sizes[sizes > 0])
        return logged, []
    if log is not True:
        named = np.isin(np.arange(len(logged)), table.names.find(log))
        named[list(unused)] = False
        if len(refused := np.flatnonzero(named & ~logged)):
            raise InputError(
                f"No logarithm can be taken of {list_text(table.names[at] for at in refused)}: "
                "that is a category, or has a negative value."
            )
        return named, []
    if not signed.any():
        return logged, []
    names = list_text(table.names[position] for position in np.flatnonzero(signed))
    if not logged.any():
        raise InputError(
            f"No column has a logarithm, as each has a negative value: {names}. They may be "
            f"logarithms already. Leave out {option_text('log')}."
        )
    return logged, [f"Used without a logarithm, for a negative value: {names}."]


def _are_more_normal_logged(columns: Reals, sizes: Integers) -> Mask:
    """By the likelihood of normal strata with one variance, as Box and Cox compare scales.

    The (features, rows) `columns` are sorted into strata of these `sizes`.
    """
    least, greatest = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    gaps, starts = np.isnan(columns), np.cumsum(sizes) - sizes
    counts = sizes - np.add.reduceat(gaps, starts, axis=1, dtype=np.int64)

    def scatter(values: Reals) -> Reals:
        values[gaps] = 0.0
        means = np.add.reduceat(values, starts, axis=1) / np.maximum(counts, 1)
        deviations = values - np.repeat(means, sizes, axis=1)
        deviations[gaps] = 0.0
        return np.asarray(np.einsum("ij,ij->i", deviations, deviations))

    with np.errstate(all="ignore"):
        # In units of the greatest value, so that no square overflows.
        plain = (columns + _offsets(columns.T, least)[:, None]) / greatest[:, None]
        logs = np.log(plain)
        gains = counts.sum(axis=1) / 2 * np.log(scatter(plain) / scatter(logs)) - logs.sum(axis=1)
    has_three_values = ((columns > least[:, None]) & (columns < greatest[:, None])).any(axis=1)
    return np.asarray(has_three_values & (gains > _LEAST_GAIN))
