"""Rows that are not independent: finding them, and what they are worth as evidence."""

from functools import lru_cache

import numpy as np

from ..tables.table import Table
from ..utils.arrays import Array, Integers, Mask, Reals
from ..utils.wording import option_text
from .moments import Moments
from .outcome import Outcome

_HASHED_CELLS = 1 << 17
# Replicates tend to be neighbours in a file, and to show in any fair share of the columns.
_SEEN_ROWS, _SEEN_COLUMNS, _PROBES = 2000, 200, 64
# Near-copies are this much closer than the next nearest row. In three dimensions, an independent
# row has such a neighbour one time in fifteen; along a line, ranks give a ratio of a half.
_NEAR, _MOST_REPLICATES, _FEWEST_DIMENSIONS = 0.4, 30, 3
# Runs of replicates must show by this many standard errors, and in this share of comparisons.
_RUN_SCORE, _RUN_SHARE = 4.5, 0.75
# Copies share their outcome, but for a few slips.
_MOST_MIXED = 0.1
# With fewer groups than this, one that mixes outcomes is a site and not a subject.
_FEWEST_SUBJECTS = 10


def find_replicates(table: Table, outcome: Outcome, notices: list[str]) -> Integers | None:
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
    for start in range(0, len(cells), step := max(1, _HASHED_CELLS // cells.shape[1])):
        bits = (cells[start : start + step] + 0.0).view(np.uint64)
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
    if len(columns) < 2 or max(len(firsts), len(columns)) < _FEWEST_SUBJECTS:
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
    is_mixed = np.bincount(pattern, values != values[firsts][pattern]) > 0
    # So many columns, of which each alone tells the rows apart, leave no room for chance.
    is_rich = (
        np.count_nonzero(n_values > 0.9 * min(len(firsts), _SEEN_ROWS / 2)) >= _FEWEST_SUBJECTS
    )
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
    if len(cells) < _FEWEST_SUBJECTS:
        return None
    order = np.argsort(cells, axis=0)
    ordered = np.take_along_axis(cells, order, 0)
    is_measured = (ordered[1:] > ordered[:-1]).mean(axis=0) > 0.25
    if is_measured.sum() < _FEWEST_DIMENSIONS:
        return None
    # Ranks, so that neither units nor outliers decide what is near.
    gaps = np.isnan(cells[:, is_measured])
    ranks = np.argsort(order[:, is_measured], axis=0) / np.count_nonzero(~gaps, axis=0)
    ranks[gaps] = 0.5
    # The rows of a class are alike without being replicates.
    for stratum in np.unique(strata):
        own = ranks[rows := strata == stratum]
        ranks[rows] = own - own.mean(axis=0)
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


def _in_runs(ranks: Reals) -> tuple[int, int] | None:
    """Replicates that scatter widely still show if they follow each other, equally many of each
    sample: every so many steps down the file, one is longer (Wilcoxon's test)."""
    steps = np.linalg.norm(np.diff(ranks, axis=0), axis=1)
    ordered, n = np.sort(steps), len(steps)
    places = (np.searchsorted(ordered, steps) + np.searchsorted(ordered, steps, "right")) / 2
    lengths = np.arange(2, min(_MOST_REPLICATES, n // 4) + 1)
    m = n // lengths
    sums = [places[length - 1 :: length].sum() for length in lengths.tolist()]
    shares = (sums / m - m / 2) / (n - m)
    least = np.maximum(_RUN_SHARE, 0.5 + _RUN_SCORE * np.sqrt((n + 1) / (12 * m * (n - m))))
    return (0, 1) if (shares > least).any() else None


def independent_units(groups: Integers, values: Array) -> Integers:
    """Each row's unit of evidence: its group, or itself if the group is one of a few sites."""
    _, firsts, units = np.unique(groups, return_index=True, return_inverse=True)
    if len(firsts) < _FEWEST_SUBJECTS:
        is_site = np.bincount(units, values != values[firsts][units]) > 0
        units = np.where(is_site[units], len(firsts) + np.arange(len(units)), units)
    return units


def independent_rows(moments: Moments, outcome: Outcome, groups: Integers | None) -> float:
    """The number of independent rows that would give as much evidence.

    A column's association with the outcome is a sum over rows. Its variance with groups as the
    units, over that with rows, is the design effect. A search favours the columns where that is
    largest, so a high quantile counts.
    """
    if groups is None:
        return moments.n_rows
    units = independent_units(groups[moments.rows], outcome.values[moments.rows])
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
