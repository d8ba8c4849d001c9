"""What is learnt from a sample's rows before a search: the encoding and the dataset."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..options import Options
from ..tables.encoding import Encoding, features_with_gaps, learn_encoding
from ..tables.logarithms import features_to_log
from ..tables.noise import encoded_noise
from ..tables.table import Table
from ..utils.arrays import Integers, Mask, Reals
from ..utils.wording import list_text, option_text
from .absence import informative_absence
from .dataset import Dataset, make_dataset
from .outcome import Outcome
from .sample import Sample


class Settings(NamedTuple):
    """What a criterion may depend on besides the dataset and its outcome."""

    shrinkage: float = 0.0
    check: Mask | None = None
    groups: Integers | None = None
    random_state: int = 0
    gamma: float | str | None = None
    boundary: str = "linear"
    pooling: float = 0.0
    fit: str = "fisher"
    calibration: float = 1.0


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


def prepare(sample: Sample, options: Options) -> Prepared:
    """An automatic shrinkage is left at 0: finding it takes a search."""
    used, unused, notices = sample.outcome.strata >= 0, sample.unused, list(sample.notices)
    table, outcome = sample.table, sample.outcome
    if not used.all():
        table, outcome = table.rows(used), outcome.rows(used)
    groups = None if sample.groups is None else sample.groups[used]
    gapped = features_with_gaps(table)
    logged, unlogged = features_to_log(table, options.log, unused, outcome.strata)
    informative = informative_absence(table, gapped, outcome, groups)
    encoding = learn_encoding(table, logged, informative).with_medians(table, gapped)
    notices += _gap_notices(table, gapped, encoding) + unlogged
    if terms := [
        own.term(table.names[at]) for at, own in encoding.logarithms.items() if own.offset
    ]:
        notices.append(f"Columns with zeros get an offset: {list_text(terms, show=str)}.")
    is_encoded = not (gapped.any() or encoding.logarithms or table.levels)
    dataset = make_dataset(
        table.numbers if is_encoded else _training_columns(table, encoding),
        table.names,
        encoding.blocks,
        n_candidates=len(table.names) - len(unused),
    ).with_noise(encoded_noise(table, encoding))
    if dataset.noise.any() and dataset.noise[dataset.noise > 0].min() > 1:
        notices.append(
            f"The noise exceeds the whole spread of every column that has it. "
            f"{option_text('noise')} is an SD in the table's units, and not a share."
        )
    settings = Settings(
        shrinkage=0.0 if options.shrinkage == "auto" else float(options.shrinkage or 0.0),
        check=None if sample.check is None else sample.check[used],
        groups=groups,
        random_state=options.random_state,
        gamma=options.gamma,
        boundary=options.boundary,
        pooling=float(options.pooling or 0.0),
        fit=options.fit or "fisher",
        calibration=1.0 if options.calibration is None else float(options.calibration),
    )
    return Prepared(table, used, unused, encoding, dataset, outcome, settings, notices)


def _training_columns(table: Table, encoding: Encoding) -> Reals:
    """A category's lone gap has no level, and gets the levels' shares."""
    columns = encoding.encode(table)
    for position in encoding.levels:
        block = columns[:, slice(*encoding.blocks.starts[position : position + 2])]
        if (unknown := np.isnan(block[:, 0])).any():
            block[unknown] = block[~unknown].mean(axis=0)
    return columns


def _gap_notices(table: Table, gapped: Mask, encoding: Encoding) -> list[str]:
    if not gapped.any():
        return []
    counts = np.count_nonzero(np.isnan(table.numbers), axis=0)
    is_category = np.isin(np.arange(len(counts)), list(table.levels))

    def listed(chosen: Mask) -> str:
        return list_text(
            (f"{table.names[at]!r} ({counts[at]:,})" for at in np.flatnonzero(chosen)), show=str
        )

    notices, informative, is_lone = [], encoding.informative, np.isnan(encoding.fills)
    if (filled := gapped & ~informative & ~is_category).any():
        notices.append(
            f"Filled {counts[filled].sum():,} missing cells with their column's median: "
            f"{listed(filled)}."
        )
    if (lone := gapped & is_lone).any():
        notices.append(f"Filled a missing cell with its levels' shares in {listed(lone)}.")
    if (own_level := gapped & is_category & ~is_lone).any():
        notices.append(f"Missing cells are a level of their own in {listed(own_level)}.")
    if informative.any():
        notices.append(
            "Being missing follows the outcome, and so is part of the feature, in "
            f"{listed(informative)}. Exclude a column that was measured, or not, because the "
            "outcome was known."
        )
    return notices
