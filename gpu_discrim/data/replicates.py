"""Rows that are not independent: finding them, and what they are worth as evidence."""

import numpy as np

from ..tables.table import Table
from ..utils.arrays import Array, Integers, Mask, Reals
from ..utils.wording import option_text
from .moments import Moments
from .outcome import Outcome

_HASHED_CELLS = 1 << 17
# Replicates tend to be neighbours in a file, and to show in any fair share of the columns.
_SEEN_ROWS, _SEEN_COLUMNS, _PROBES = 2000, 200, 64
# A near-copy is this much closer than the tenth nearest row. In three dimensions, an independent
# row has such a neighbour one time in eight.
_NEAR, _FAR_RANK, _FEWEST_DIMENSIONS = 0.25, 10, 3
# With fewer groups than this, one that mixes outcomes is a site and not a subject.
_FEWEST_SUBJECTS = 10


def find_replicates(table: Table, outcome: Outcome, notices: list[str]) -> Integers | None:
    """Groups of rows that repeat each other, if there are any."""
    used = np.flatnonzero(outcome.strata >= 0)
    numbers = table.numbers if len(used) == len(table.numbers) else table.numbers[used]
    originals = _originals(numbers, outcome.values[used])
    is_first = originals == np.arange(len(used))
    if pair := _near_copies(numbers[:_SEEN_ROWS][is_first[:_SEEN_ROWS]]):
        first, second = used[is_first][list(pair)] + 1
        notices.append(
            f"Most rows nearly repeat another, as data rows {first} and {second} do. If they are "
            f"replicates, name their sample in {option_text('groups')}; otherwise each counts as "
            "new evidence."
        )
    if is_first.all():
        return None
    later = int(is_first.argmin())
    notices.append(
        f"Rows that repeat another exactly: {np.count_nonzero(~is_first):,}, such as data row "
        f"{used[later] + 1} (of row {used[originals[later]] + 1}). Copies stay together in every "
        "split, and are no new evidence."
    )
    groups = np.arange(len(table.numbers))
    groups[used] = used[originals]
    return groups


def _hashes(cells: Array) -> Array:
    """Integer arithmetic, so that equal rows give equal numbers wherever they lie."""
    factors = np.random.default_rng(0).integers(0, 2**63, cells.shape[1], np.uint64) * 2 + 1
    parts = []
    for start in range(0, len(cells), step := max(1, _HASHED_CELLS // cells.shape[1])):
        bits = (cells[start : start + step] + 0.0).view(np.uint64)
        bits = (bits ^ bits >> 32) * factors
        parts.append((bits ^ bits >> 29).sum(axis=1))
    return np.concatenate(parts)


def _originals(numbers: Reals, values: Array) -> Integers:
    """For each row, the first that it is a copy of; itself if chance can explain the likeness.

    Rows that agree by chance have neighbours that nearly agree. So a copy is told from all other
    rows by either half of its columns alone.
    """
    rows = np.arange(len(numbers))
    # A few columns clear most tables.
    glimpse = np.sort(_hashes(numbers[:, :: -(-numbers.shape[1] // 3)]))
    if (glimpse[1:] != glimpse[:-1]).all():
        return rows
    varying = np.flatnonzero((numbers != numbers[0]).any(axis=0))
    if len(varying) < 2:
        return rows
    halves = [_hashes(numbers[:, varying[first::2]]) for first in (0, 1)]
    whole = halves[0] + 3 * halves[1]
    _, firsts, pattern, counts = np.unique(whole, True, True, True)
    stands_apart: Mask = np.ones(len(firsts), dtype=bool)
    for half in halves:
        _, owner, n_sharing = np.unique(half[firsts], return_inverse=True, return_counts=True)
        stands_apart &= n_sharing[owner] == 1
    # Where copying is the rule, it explains the repeats that have close neighbours too.
    if 3 * stands_apart[counts > 1].sum() >= np.count_nonzero(counts > 1):
        stands_apart[:] = True
    _, firsts, owner = np.unique(whole + 5 * _hashes(values[:, None]), True, True)
    return np.where(stands_apart[pattern], firsts[owner], rows)


def _near_copies(numbers: Reals) -> tuple[int, int] | None:
    """An example, if most rows have one."""
    cells = numbers[:, :: -(-numbers.shape[1] // _SEEN_COLUMNS)]
    if len(cells) < 2 * _FAR_RANK:
        return None
    # Ranks, so that neither units nor outliers decide what is near.
    order = np.argsort(cells, axis=0)
    is_measured = (np.diff(np.take_along_axis(cells, order, 0), axis=0) != 0).mean(axis=0) > 0.25
    is_measured &= ~np.isnan(cells).any(axis=0)
    if is_measured.sum() < _FEWEST_DIMENSIONS:
        return None
    ranks = np.argsort(order[:, is_measured], axis=0).astype(np.float64)
    probes, lengths = np.arange(0, len(ranks), -(-len(ranks) // _PROBES)), (ranks**2).sum(axis=1)
    squares = lengths[probes, None] + lengths - 2 * ranks[probes] @ ranks.T
    squares[np.arange(len(probes)), probes] = np.inf
    is_near = squares.min(axis=1) < _NEAR**2 * np.partition(squares, _FAR_RANK)[:, _FAR_RANK]
    if is_near.mean() <= 0.6:
        return None
    return int(probes[is_near][0]), int(squares[is_near][0].argmin())


def independent_rows(moments: Moments, outcome: Outcome, groups: Integers | None) -> float:
    """The number of independent rows that would give as much evidence.

    A column's association with the outcome is a sum over rows. Its variance with groups as the
    units, over that with rows, is the design effect. A search favours the columns where that is
    largest, so a high quantile counts.
    """
    if groups is None:
        return moments.n_rows
    values = outcome.values[moments.rows]
    _, firsts, units = np.unique(groups[moments.rows], return_index=True, return_inverse=True)
    if len(firsts) < _FEWEST_SUBJECTS:
        is_site = np.bincount(units, values != values[firsts][units]) > 0
        units = np.where(is_site[units], len(firsts) + np.arange(len(units)), units)
    order = np.argsort(units, kind="stable")
    starts = np.flatnonzero(np.diff(units[order], prepend=-1))
    columns = moments.deviations[: -1 : -(-len(moments.deviations) // _SEEN_COLUMNS)][:, order]
    by_unit, by_row = np.zeros((2, len(columns)))
    for response in outcome.responses()[:, moments.rows[order]]:
        terms = columns * (response - response.mean())
        terms -= terms.mean(axis=1, keepdims=True)
        by_unit += (np.add.reduceat(terms, starts, axis=1) ** 2).sum(axis=1)
        by_row += (terms**2).sum(axis=1)
    effects = by_unit[by_row > 0] / by_row[by_row > 0]
    effect = np.quantile(effects, 0.9) if len(effects) else 1.0
    return float(max(len(starts), moments.n_rows / max(effect, 1.0), 2))
