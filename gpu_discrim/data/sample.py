"""The one path from a user's table and labels to a dataset."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..options import Options
from ..tables.encoding import (
    Encoding,
    features_to_log,
    learn_encoding,
    refuse_cells,
    refuse_unloggable,
)
from ..tables.identifiers import sorted_columns
from ..tables.labels import encode_check, encode_groups
from ..tables.table import Table, as_table
from ..utils.arrays import Integers, Mask
from ..utils.wording import list_text, option_text
from .dataset import Dataset, make_dataset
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


class Settings(NamedTuple):
    """What a criterion may depend on besides the dataset and its outcome."""

    shrinkage: float = 0.0
    check: Mask | None = None
    groups: Integers | None = None
    random_state: int = 0
    gamma: float | str | None = None


@dataclass(frozen=True, eq=False)
class Prepared:
    table: Table
    """The rows that are used."""
    rows_used: Mask
    unused: list[int]
    encoding: Encoding
    dataset: Dataset
    outcome: Outcome
    settings: Settings
    notices: list[str]

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the cells and the outcome as given, which no machine's rounding alters."""
        # All NaNs alike, and −0 as 0.
        cells = np.where(np.isnan(self.table.numbers), np.nan, self.table.numbers + 0.0)
        digest = hashlib.sha256(repr((cells.shape, sorted(self.table.levels))).encode())
        for array in (cells, self.outcome.values):
            digest.update(np.ascontiguousarray(array, dtype=array.dtype.newbyteorder("<")).data)
        return digest.hexdigest()


def take_sample(X: Any, y: Any, options: Options, kind: type[Outcome]) -> Sample:
    table = as_table(X, options.include, options.exclude)
    n_rows = len(table.numbers)
    outcome, notices = kind.read(y, n_rows, options)
    notices += _column_notices(table)
    unused = sorted({*table.left_out, *table.names.find(options.exclude)})
    if options.missing != "fill":
        missing = np.isnan(table.numbers) & (outcome.strata >= 0)[:, None]
        if options.missing == "error":
            remedy = f"Use {option_text('missing', 'fill')} or {option_text('missing', 'drop')}."
            refuse_cells(table, missing, "a missing value", remedy)
        if n_dropped := int(missing.any(axis=1).sum()):
            outcome = outcome.only(np.asarray(~missing.any(axis=1)))
            notices.append(f"Dropped {n_dropped:,} rows with a missing value.")
    used = outcome.strata >= 0
    refuse_unloggable(table, features_to_log(table, options.log, unused), used)
    outcome.check_enough_rows()
    check = None if options.check is None else encode_check(options.check, n_rows, used)
    groups = None if options.groups is None else encode_groups(options.groups, n_rows, used)
    return Sample(table, outcome, unused, check, groups, notices)


def _column_notices(table: Table) -> list[str]:
    by_reason = defaultdict(list)
    for position, reason in table.left_out.items():
        by_reason[reason].append(table.names[position])
    notices = [
        f"Left out as {reason}: {list_text(names)}. To use a column, name it in "
        f"{option_text('include')}."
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


def prepare(sample: Sample, options: Options) -> Prepared:
    """An automatic shrinkage is left at 0: finding it takes a search."""
    used, unused, notices = sample.outcome.strata >= 0, sample.unused, list(sample.notices)
    table, outcome = sample.table, sample.outcome
    if not used.all():
        table, outcome = table.rows(used), outcome.rows(used)
    with np.errstate(over="ignore", invalid="ignore"):
        to_fill = np.isnan(table.numbers.sum(axis=0))
    encoding = learn_encoding(table, features_to_log(table, options.log, unused), to_fill)
    n_missing = np.isnan(table.numbers[:, to_fill]).sum(axis=0)
    if n_missing.any():
        names = (table.names[position] for position in np.flatnonzero(to_fill))
        counts = [f"{name!r} ({count:,})" for name, count in zip(names, n_missing, strict=True)]
        notices.append(
            f"Filled {n_missing.sum():,} missing cells with their column's median or commonest "
            f"level: {list_text(counts, show=str)}."
        )
    is_encoded = not (to_fill.any() or options.log or table.levels)
    dataset = make_dataset(
        table.numbers if is_encoded else encoding.encode(table),
        table.names,
        encoding.blocks,
        n_candidates=len(table.names) - len(unused),
    )
    settings = Settings(
        shrinkage=0.0 if options.shrinkage == "auto" else float(options.shrinkage),
        check=None if sample.check is None else sample.check[used],
        groups=None if sample.groups is None else sample.groups[used],
        random_state=options.random_state,
        gamma=options.gamma,
    )
    return Prepared(table, used, unused, encoding, dataset, outcome, settings, notices)
