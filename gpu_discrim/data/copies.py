"""Rows that repeat one another, exactly or nearly."""

from functools import lru_cache

import numpy as np

from ..tables.repeats import are_mixed
from ..tables.table import Table
from ..utils.arrays import Array, Integers, Mask, Reals, strips
from ..utils.wording import option_text
from .outcome import Outcome

# Replicates tend to be neighbours in a file, and to show in any fair share of the columns.
_SEEN_ROWS, _SEEN_COLUMNS, _PROBES = 2000, 200, 64
# Near-copies are this much closer than the next nearest row. In three dimensions, an independent
# row has such a neighbour one time in fifteen; along a line, ranks give a ratio of a half.
_NEAR, _MOST_REPLICATES, _FEWEST_DIMENSIONS = 0.4, 30, 3
# Runs of replicates must show by this many standard errors, and in this share of comparisons.
_RUN_SCORE, _RUN_SHARE = 4.5, 0.75
# Copies share their outcome, but for a few slips.
_MOST_MIXED = 0.1
# Fewer rows, or fewer columns, can agree by chance or by design.
_FEW = 10


def find_copies(table: Table, outcome: Outcome, notices: list[str]) -> Integers | None:
    """Groups of rows that repeat each other, if there are any."""
    used = np.flatnonzero(outcome.strata >= 0)
    numbers = table.numbers if len(used) == len(table.numbers) else table.numbers[used]
    originals = _originals(numbers, outcome.values[used])
    is_first = originals == np.arange(len(used))
    seen = np.flatnonzero(is_first[:_SEEN_ROWS])
    if pair := _near_copies(numbers[seen], outcome.strata[used[seen]]):
        first, second = used[seen][list(pair)] + 1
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
        f"{used[later] + 1} (of row {used[originals[later]] + 1}). Copies form a group, and are "
        f"no new evidence. If they are independent rows, give {option_text('groups', False)}."
    )
    groups = np.arange(len(table.numbers))
    groups[used] = used[originals]
    return groups


@lru_cache(maxsize=8)
def _odd_factors(count: int) -> Array:
    return np.random.default_rng(0).integers(0, 2**63, count, np.uint64) * 2 + 1


def _hashes(cells: Array) -> Array:
    """Integer arithmetic, so that equal rows give equal numbers wherever they lie."""
    factors, parts = _odd_factors(cells.shape[1]), []
    for strip in strips(*cells.shape):
        bits = (cells[strip] + 0.0).view(np.uint64)
        bits = (bits ^ bits >> 32) * factors
        parts.append((bits ^ bits >> 29).sum(axis=1))
    return np.concatenate(parts)


def _originals(numbers: Reals, values: Array) -> Integers:
    """For each row, the first that it is a copy of; itself if chance can explain the likeness.

    Rows that agree by chance have neighbours that nearly agree, so a copy is told from all other
    rows by either half of its columns alone. Columns that are derived from others pass that test,
    but then equal rows differ in their outcomes.
    """
    rows = np.arange(len(numbers))
    # A few columns clear most tables.
    glimpse = np.sort(_hashes(numbers[:, :: -(-numbers.shape[1] // 3)]))
    if (glimpse[1:] != glimpse[:-1]).all():
        return rows
    ordered = np.sort(whole := _hashes(numbers))
    if (ordered[1:] != ordered[:-1]).all():
        return rows
    _, firsts, pattern, counts = np.unique(whole, True, True, True)
    distinct = numbers[firsts]
    columns, n_values = _telling_columns(distinct)
    # So few rows of so few columns are the settings of an experiment.
    if len(columns) < 2 or max(len(firsts), len(columns)) < _FEW:
        return rows
    stands_apart: Mask = np.ones(len(firsts), dtype=bool)
    for first in (0, 1):
        half = _hashes(distinct[:, columns[first::2]])
        _, owner, n_sharing = np.unique(half, return_inverse=True, return_counts=True)
        stands_apart &= n_sharing[owner] == 1
    # Rows in which nothing was found are alike for that reason.
    is_repeated = (counts > 1) & (distinct > np.fmin.reduce(distinct, axis=0)).any(axis=1)
    # Where copying is the rule, it explains the repeats that have close neighbours too.
    if 3 * stands_apart[is_repeated].sum() >= is_repeated.sum():
        stands_apart[:] = True
    are_copies = is_repeated & stands_apart
    is_mixed = are_mixed(pattern, values)
    # So many columns, of which each alone tells the rows apart, leave no room for chance.
    is_rich = np.count_nonzero(n_values > 0.9 * min(len(firsts), _SEEN_ROWS / 2)) >= _FEW
    if not is_rich and is_mixed[are_copies].sum() > _MOST_MIXED * are_copies.sum():
        return rows
    _, firsts, owner = np.unique(whole + 5 * _hashes(values[:, None]), True, True)
    return np.where(are_copies[pattern], firsts[owner], rows)


def _telling_columns(distinct: Reals) -> tuple[Integers, Integers]:
    """Those that vary, and their numbers of values, ascending. Alike flags count once."""
    ordered = np.sort(distinct[:: -(-len(distinct) // _SEEN_ROWS)], axis=0)
    n_values = 1 + np.count_nonzero(ordered[1:] > ordered[:-1], axis=0)
    differs = (distinct != distinct[0]) & ~(np.isnan(distinct) & np.isnan(distinct[0]))
    flags = np.flatnonzero(n_values <= 2)
    is_telling = differs.any(axis=0)
    is_new = np.zeros(len(flags), dtype=bool)
    if len(flags):
        is_new[np.unique(_hashes(differs[:, flags].T), return_index=True)[1]] = True
    is_telling[flags] &= is_new
    columns = np.flatnonzero(is_telling)
    columns = columns[np.argsort(n_values[columns], kind="stable")]
    return columns, n_values[columns]


def _near_copies(numbers: Reals, strata: Integers) -> tuple[int, int] | None:
    """An example, if most rows have one."""
    cells = numbers[:, :: -(-numbers.shape[1] // _SEEN_COLUMNS)]
    if len(cells) < _FEW:
        return None
    order = cells.T.argsort(axis=1)
    columns = np.arange(len(order))[:, None]
    ordered = cells.T[columns, order]
    is_measured = 4 * (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) > len(cells) - 1
    if is_measured.sum() < _FEWEST_DIMENSIONS:
        return None
    # Ranks, so that neither units nor outliers decide what is near.
    gaps, ranks = np.isnan(ordered), np.empty(cells.shape)
    shares = np.arange(len(cells)) / np.maximum(len(cells) - gaps.sum(axis=1, keepdims=True), 1)
    ranks[order, columns] = np.where(gaps, 0.5, shares)
    ranks = ranks[:, is_measured]
    # The rows of a class are alike without being replicates.
    members = strata == np.arange(strata.max() + 1)[:, None]
    ranks -= (members @ ranks / np.maximum(members.sum(axis=1, keepdims=True), 1))[strata]
    return _in_clusters(ranks) or _in_runs(ranks)


def _in_clusters(ranks: Reals) -> tuple[int, int] | None:
    """Most rows have a few neighbours, and then none for a long way."""
    probes, lengths = np.arange(0, len(ranks), -(-len(ranks) // _PROBES)), (ranks**2).sum(axis=1)
    squares = lengths[probes, None] + lengths - 2 * ranks[probes] @ ranks.T
    squares[np.arange(len(probes)), probes] = np.inf
    nearest = np.sort(squares, axis=1)[:, : min(_MOST_REPLICATES, len(ranks) // 5)]
    is_near = (nearest[:, :-1] < _NEAR**2 * nearest[:, 1:]).any(axis=1)
    if is_near.mean() <= 0.6:
        return None
    return int(probes[is_near][0]), int(squares[is_near][0].argmin())


@lru_cache(maxsize=8)
def _ends_of_runs(n_steps: int) -> Reals:
    """(lengths from 2 up, steps): 1 for the steps from one run of that length to the next."""
    remainders = np.arange(1, n_steps + 1) % np.arange(2, _MOST_REPLICATES + 1)[:, None]
    return np.asarray(remainders == 0, dtype=np.float64)


def _in_runs(ranks: Reals) -> tuple[int, int] | None:
    """Replicates that scatter widely still show if they follow each other, equally many of each
    sample: every so many steps down the file, one is longer (Wilcoxon's test)."""
    moves = ranks[1:] - ranks[:-1]
    steps = np.einsum("ij,ij->i", moves, moves)
    ordered, n = np.sort(steps), len(steps)
    places = (ordered.searchsorted(steps) + ordered.searchsorted(steps, "right")) / 2
    lengths = np.arange(2, min(_MOST_REPLICATES, n // 4) + 1)
    m, sums = n // lengths, _ends_of_runs(n)[: len(lengths)] @ places
    shares = (sums / m - m / 2) / (n - m)
    least = np.maximum(_RUN_SHARE, 0.5 + _RUN_SCORE * np.sqrt((n + 1) / (12 * m * (n - m))))
    return (0, 1) if (shares > least).any() else None
