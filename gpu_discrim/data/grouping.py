"""Which rows belong together when the user does not say: by identifier, and as exact copies."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..tables.identifiers import FEWEST_IDS, IDENTIFIER, names_a_unit
from ..tables.repeats import Repeat, are_mixed, count_values
from ..tables.table import Table
from ..utils.arrays import Array, Integers
from ..utils.wording import list_text, option_text
from .copies import find_copies
from .outcome import Outcome

_ROWS_SEEN = 2000
_CHANCE = 1e-4


def without_nested_categories(table: Table, outcome: Outcome, included: Collection[int]) -> Table:
    """Many levels, each with one outcome, name subjects, whatever their column is called."""
    used, found = outcome.strata >= 0, {}
    # Levels that are hardly more than the classes are a marker, or a copy of the labels.
    fewest = max(FEWEST_IDS, 2 * (outcome.strata.max() + 1))
    for at, levels in table.levels.items():
        if len(levels) > fewest and at not in included:
            codes = table.level_codes(at)
            if count_values(codes[used]) > fewest and _have_one(codes[used], outcome.values[used]):
                found[at] = Repeat(table.names[at], codes, True)
    if not found:
        return table
    numbers = table.numbers.copy(order="K")
    numbers[:, list(found)] = 0.0
    return replace(
        table,
        numbers=numbers,
        levels={at: levels for at, levels in table.levels.items() if at not in found},
        left_out=dict(sorted((table.left_out | dict.fromkeys(found, IDENTIFIER)).items())),
        repeats=(*table.repeats, *found.values()),
    )


def find_groups(
    table: Table, outcome: Outcome, included: Collection[int], notices: list[str]
) -> Integers | None:
    """For each row, the first row of its group. None if every row stands alone."""
    about_copies: list[str] = []
    copies = find_copies(table, outcome, about_copies)
    if (groups := _by_identifiers(table, outcome, included, notices)) is None:
        notices += about_copies
        return copies
    if copies is not None and ((joined := _joined(groups, copies)) != groups).any():
        notices.append("Groups that share an exact copy of a row count as one.")
        return joined
    return groups


def _by_identifiers(
    table: Table, outcome: Outcome, included: Collection[int], notices: list[str]
) -> Integers | None:
    used = np.flatnonzero(outcome.strata >= 0)
    values, strata = outcome.values[used], outcome.strata[used]
    usable = []
    for repeat in table.repeats or _numbered_subjects(table, used, values, included):
        own = repeat._replace(codes=repeat.codes[used])
        if not _shared(own.codes).any() or not (own.is_identifier or _have_one(own.codes, values)):
            continue
        if not _have_one(strata[own.codes >= 0], own.codes[own.codes >= 0]):
            usable.append(own)
        elif own.is_identifier and strata.any():
            notices.append(
                f"No groups come from {_title(own)}, as each class has only one value of it. What "
                "tells the classes apart may tell only those subjects or samples apart."
            )
    if not usable:
        return None

    def merit(own: Repeat) -> tuple[bool, bool, bool, int]:
        is_unit = own.name is None or names_a_unit(own.name)
        return _have_one(own.codes, values), is_unit, own.codes.min() >= 0, count_values(own.codes)

    first, *others = sorted(usable, key=merit, reverse=True)
    _refuse_gaps(first, used)
    groups, taken = _first_rows(first.codes), [first]
    for other in others:
        joined = _joined(groups, theirs := _first_rows(other.codes))
        # One that cuts across the groups, as visits do across patients, would fuse them all.
        is_nested = 2 * count_values(joined) > min(count_values(groups), count_values(theirs))
        if is_nested and not _have_one(strata, joined):
            groups, taken = joined, [*taken, other]
        else:
            notices.append(f"No groups come from {_title(other)}, which cuts across the others.")
    notices.append(
        f"Took {list_text(map(_title, taken), show=str)} for the groups: {len(used):,} rows in "
        f"{count_values(groups):,} groups, whose rows are not independent. Choose "
        f"others with {option_text('groups')}, or none with {option_text('groups', False)}."
    )
    everyone = np.arange(len(table.numbers))
    everyone[used] = used[groups]
    return everyone


def _numbered_subjects(
    table: Table, used: Integers, values: Array, included: Collection[int]
) -> list[Repeat]:
    """Whole numbers that fix the outcome by their repeats, though not by their size."""
    numbers, values = table.numbers[used[:_ROWS_SEEN]], values[:_ROWS_SEEN]
    whole = np.flatnonzero(numbers[0] % 1 == 0)
    numbers = numbers[:, whole]
    is_candidate = (numbers % 1 == 0).all(axis=0) & (
        numbers.max(axis=0) >= numbers.min(axis=0) + FEWEST_IDS
    )
    if not is_candidate.any():
        return []
    numbers = numbers[:, is_candidate]
    order = numbers.argsort(axis=0)
    is_repeat = np.diff(np.take_along_axis(numbers, order, axis=0), axis=0) == 0
    steps = np.sign(np.diff(values[order], axis=0))
    n_repeats = is_repeat.sum(axis=0)
    agreement = ((np.unique(values, return_counts=True)[1] / len(values)) ** 2).sum()
    is_subject = (
        (4 * n_repeats >= len(values))
        & ~(is_repeat & (steps != 0)).any(axis=0)
        & (np.minimum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)) >= FEWEST_IDS // 2)
        & (agreement**n_repeats * len(n_repeats) < _CHANCE)
    )
    return [
        Repeat(table.names[at], np.unique(table.numbers[:, at], return_inverse=True)[1], False)
        for at in whole[is_candidate][is_subject]
        if at not in included
    ]


def _refuse_gaps(repeat: Repeat, rows: Integers) -> None:
    """Where most rows have a replicate, a row without an identifier probably has one too."""
    is_gap = repeat.codes < 0
    if is_gap.any() and _shared(repeat.codes)[~is_gap].mean() > 0.5:
        raise InputError(
            f"Rows repeat in {_title(repeat)}, which therefore gives the groups, but data row "
            f"{rows[is_gap.argmax()] + 1} has no value there. Fill it in, choose others with "
            f"{option_text('groups')}, or give {option_text('groups', False)}."
        )


def _title(repeat: Repeat) -> str:
    return "the row names" if repeat.name is None else repr(repeat.name)


def _shared(codes: Integers) -> Array:
    return (np.bincount(codes + 1)[codes + 1] > 1) & (codes >= 0)


def _first_rows(codes: Integers) -> Integers:
    """For each row, the first with its code. A gap stands alone."""
    _, firsts, owner = np.unique(codes, return_index=True, return_inverse=True)
    return np.where(codes < 0, np.arange(len(codes)), firsts[owner])


def _have_one(codes: Integers, values: Array) -> bool:
    """Whether rows with the same code have the same value."""
    return not are_mixed(codes, values).any()


def _joined(first: Integers, second: Integers) -> Integers:
    """Rows are together if a chain of either grouping links them."""
    if (first[second] == first).all():
        return first
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(first))
    ends = np.concatenate([rows, rows]), np.concatenate([first, second])
    links = coo_array((np.ones(2 * len(rows), dtype=bool), ends), shape=(len(rows), len(rows)))
    return _first_rows(connected_components(links, directed=False)[1])
