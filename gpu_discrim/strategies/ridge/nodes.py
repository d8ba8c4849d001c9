"""A node of the ridge tree as a row of integers, which tasks and checkpoints can pass on.

A node stands for the subsets of one size that hold its fixed features and none of its excluded
ones. Its row has a header, an α to start from, and then an entry for each column that is
decided or has a weight: a code, and the weights to start from. Zeros pad it.
"""

import numpy as np

from ...criteria.ridge_form import RidgeForm
from ...utils.arrays import Array, Integers, Mask, Reals
from .relaxation import Pool

SIZE, CEILING, LEVEL, AGE, TOLL, DUALS = range(6)
# A code is four times the column, plus 1 if it is only watched, or one of these.
_FIXED, _EXCLUDED, _KINDS = 2, 3, 4
# Fixed-point scales: of a value's logarithm, and of the numbers that are only a start.
_FINE, _COARSE = 2.0**20, 2.0**11
_LARGEST = 2**30


def ceilings(rows: Array) -> Reals:
    """Values that no subset of each node exceeds."""
    return np.asarray(
        np.exp(np.where(rows[:, CEILING] < _LARGEST, rows[:, CEILING] / _FINE, np.inf))
    )


def as_ceilings(values: Reals) -> Integers:
    """Rounded up."""
    logarithms = np.log(np.maximum(values, 0.5)) * _FINE + 1
    return np.asarray(np.fmin(np.ceil(logarithms), _LARGEST).astype(np.int64))


def _entries(form: RidgeForm, rows: Array) -> Array:
    """(nodes, entries, 1 + contrasts)."""
    count = form.contrasts.shape[0]
    return rows[:, DUALS + count * form.factor.shape[1] :].reshape(len(rows), -1, 1 + count)


def n_fitting(form: RidgeForm, rows: Array, most_columns: int) -> int:
    """How many nodes, from the last, use no more columns than that between them; at least one."""
    columns = _entries(form, rows)[::-1, :, 0] // _KINDS
    firsts = np.sort(np.unique(columns, return_index=True)[1])
    return (
        len(rows)
        if len(firsts) <= most_columns
        else max(1, firsts[most_columns] // columns.shape[1])
    )


def decode(form: RidgeForm, rows: Array) -> Pool:
    entries, starts = _entries(form, rows), form.blocks.starts
    nodes, places = np.nonzero(entries[:, :, 0])
    entries = entries[nodes, places]
    columns, kinds = np.divmod(entries[:, 0], _KINDS)
    is_used = np.bincount(columns, minlength=form.blocks.n_columns) > 0
    features = np.flatnonzero(is_used[starts[:-1]])
    own = (np.cumsum(is_used) - 1)[columns]
    levels = np.exp(rows[:, LEVEL] / _COARSE)
    kind = np.zeros((len(rows), np.count_nonzero(is_used)), dtype=np.int8)
    weights = np.zeros((len(rows), entries.shape[1] - 1, kind.shape[1]), dtype=np.float32)
    kind[nodes, own], weights[nodes, :, own] = (
        kinds,
        entries[:, 1:] * (levels / _COARSE)[nodes, None],
    )
    if form.blocks.n_extra:
        kind = kind[:, np.flatnonzero(np.isin(np.flatnonzero(is_used), starts))]
    shape = *weights.shape[:2], form.factor.shape[1]
    duals = rows[:, DUALS : DUALS + shape[1] * shape[2]] * (levels / _COARSE)[:, None]
    decided, tolls = (kind == _FIXED, kind == _EXCLUDED), rows[:, TOLL] / _COARSE
    return Pool(features, *decided, weights, duals.reshape(shape), levels, tolls)


def encode(form: RidgeForm, header: Array, pool: Pool, is_watched: Mask) -> Array:
    """`header` has the size, the ceiling and the age. The pool's features need not be in order."""
    kind = np.where(pool.is_fixed, _FIXED, np.where(pool.is_excluded, _EXCLUDED, is_watched))
    columns, widths = form.blocks.starts[pool.features], form.blocks.widths[pool.features]
    if form.blocks.n_extra:
        kind = np.repeat(kind, widths, axis=1)
        columns = np.repeat(columns - np.cumsum(widths) + widths, widths) + np.arange(widths.sum())
    nodes, own = np.nonzero(kind)
    counts = np.bincount(nodes, minlength=len(header))
    places = np.arange(len(nodes)) - (np.cumsum(counts) - counts)[nodes]
    entries = np.zeros((len(header), counts.max(), 1 + pool.weights.shape[1]), dtype=np.int32)
    entries[nodes, places, 0] = columns[own] * _KINDS + kind[nodes, own]
    levels = np.clip(np.nan_to_num(pool.levels, nan=1.0), 1e-9, 1e9)
    entries[nodes, places, 1:] = _coarse(pool.weights[nodes, :, own], levels[nodes])
    duals = _coarse(pool.duals.reshape(len(header), -1), levels)
    rows = np.hstack([header.astype(np.int32), duals, entries.reshape(len(header), -1)])
    rows[:, LEVEL], rows[:, TOLL] = np.log(levels) * _COARSE, np.nan_to_num(pool.tolls) * _COARSE
    return rows


def _coarse(values: Array, levels: Reals) -> Array:
    """Any integer will do for a number that is out of range."""
    with np.errstate(invalid="ignore"):
        return np.rint(values * (_COARSE / levels)[:, None]).astype(np.int32)
