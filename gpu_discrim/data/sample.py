"""The one path from a user's table and outcome to the rows that can be used."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..options import Options
from ..tables.check_rows import encode_check
from ..tables.encoding import refuse_cells
from ..tables.factors import name_of
from ..tables.frames import as_frame, refuse_other_order
from ..tables.identifiers import sorted_columns
from ..tables.labels import encode_groups
from ..tables.missing import declare_codes
from ..tables.noise import declare_noise
from ..tables.table import Table, as_table
from ..utils.arrays import Integers, Mask
from ..utils.wording import list_text, option_text
from .grouping import find_groups, without_nested_categories
from .outcome import Outcome


class Sample(NamedTuple):
    """The user's rows, before anything is learnt from them."""

    table: Table
    outcome: Outcome
    unused: list[int]
    """The features that are excluded or left out."""
    check: Mask | None
    groups: Integers | None
    notices: list[str]


def take_sample(
    X: Any, y: Any, options: Options, kind: type[Outcome], including: str = "include"
) -> Sample:
    """`including` is the caller's name for the option that keeps a column."""
    refuse_other_order(X, y=y, groups=options.groups, check=options.check)
    codes = declare_codes(options.missing_values, options.real_values)
    if codes.declarations:
        names = X.names if isinstance(X, Table) else as_frame(X).names
        codes = codes.for_columns(names, [name_of(y) or "y", name_of(options.groups) or "y"])
    table = as_table(X, options.include, options.exclude, codes)
    n_rows = len(table.numbers)
    outcome, notices = kind.read(y, n_rows, options)
    included = table.names.find(options.include)
    table = without_nested_categories(table, outcome, included)
    notices += _column_notices(table, including)
    unused = sorted({*table.left_out, *table.names.find(options.exclude)})
    table = declare_noise(table, options.noise, unused)
    if options.missing != "fill":
        missing = np.isnan(table.numbers) & (outcome.strata >= 0)[:, None]
        if options.missing == "error":
            remedy = f"Use {option_text('missing', 'fill')} or {option_text('missing', 'drop')}."
            refuse_cells(table, missing, "a missing value", remedy)
        if n_dropped := int(missing.any(axis=1).sum()):
            is_whole = np.asarray(~missing.any(axis=1))
            if outcome.shortage(is_whole) and not outcome.shortage(outcome.strata >= 0):
                gaps = missing.sum(axis=0)
                raise InputError(
                    f"Too few rows are left without the {n_dropped:,} that have a missing value; "
                    f"{table.names[int(gaps.argmax())]!r} lacks {gaps.max():,}. Exclude it, or use "
                    f"{option_text('missing', 'fill')}."
                )
            outcome = outcome.only(is_whole)
            notices.append(f"Dropped {n_dropped:,} rows with a missing value.")
    used = outcome.strata >= 0
    outcome.check_enough_rows()
    check = None if options.check is None else encode_check(options.check, n_rows, used)
    groups = None
    if options.groups is None:
        about_groups: list[str] = []
        groups = find_groups(table, outcome, included, about_groups)
        notices += about_groups
        if check is not None and groups is not None:
            _refuse_divided(groups[used], check[used], about_groups)
    elif options.groups is not False:
        groups = encode_groups(options.groups, n_rows, used, codes)
    if check is not None:
        notices.append(
            f"The split has {np.count_nonzero(~check & used):,} training rows and "
            f"{np.count_nonzero(check & used):,} check rows."
        )
    return Sample(table, outcome, unused, check, groups, notices)


def _refuse_divided(groups: Integers, check: Mask, about_groups: list[str]) -> None:
    if np.isin(groups[check], groups[~check]).any():
        raise InputError(
            f"Some group has rows in both the training and the check sample. "
            f"{' '.join(about_groups)} Move its rows to one side, or give "
            f"{option_text('groups', False)}."
        )


def _column_notices(table: Table, including: str) -> list[str]:
    by_reason = defaultdict(list)
    for position, reason in table.left_out.items():
        by_reason[reason].append(table.names[position])
    notices = [
        f"Left out as {reason}: {list_text(names)}. To use a column, name it in "
        f"{option_text(including)}."
        for reason, names in by_reason.items()
    ]
    if in_order := [
        table.names[at] for at in sorted_columns(table.numbers) if at not in table.levels
    ]:
        notices.append(
            f"The rows are in the order of {list_text(in_order)}. Exclude any such column that is "
            "an identifier or a date: it can reveal the answer without being a measurement."
        )
    return notices
