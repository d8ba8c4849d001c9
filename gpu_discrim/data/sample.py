"""The one path from a user's table and labels to a dataset."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..criteria.base import Settings
from ..errors import InputError
from ..options import Options
from ..tables.encoding import (
    Encoding,
    features_to_log,
    learn_encoding,
    refuse_cells,
    refuse_unloggable,
)
from ..tables.identifiers import sorted_columns
from ..tables.labels import Labels, encode_check, encode_groups, encode_labels
from ..tables.table import Table, as_known_table, as_table
from ..utils.arrays import Mask, Reals, on_host
from ..utils.wording import list_text, suggestion
from .dataset import Dataset, make_dataset


class Sample(NamedTuple):
    """The user's rows, before anything is learnt from them."""

    table: Table
    labels: Labels
    """Rows that will not be used have the code −1."""
    unused: list[int]
    """The features that are excluded or left out."""
    target: Reals | None = None
    """In regression, where all rows are one class."""


@dataclass(frozen=True, eq=False)
class Prepared:
    table: Table
    """The rows that are used."""
    rows_used: Mask
    target: Reals | None
    unused: list[int]
    encoding: Encoding
    dataset: Dataset
    settings: Settings
    priors: Reals
    costs: Reals
    notices: list[str]

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the cells and classes as given, which no machine's rounding alters."""
        # All NaNs alike, and −0 as 0.
        cells = np.where(np.isnan(self.table.numbers), np.nan, self.table.numbers + 0.0)
        digest = hashlib.sha256(repr((cells.shape, sorted(self.table.levels))).encode())
        digest.update(np.ascontiguousarray(cells, dtype="<f8").data)
        given = (
            self.dataset.labels.astype("<i8") if self.target is None else self.target.astype("<f8")
        )
        digest.update(given.data)
        return digest.hexdigest()


def take_sample(X: Any, y: Any, options: Options) -> Sample:
    table = as_table(X, options.include, options.exclude)
    labels = encode_labels(y, len(table.numbers), options.classes, options.positive)
    return _usable(table, labels, options)


def take_numeric_sample(X: Any, y: Any, options: Options) -> Sample:
    table = as_table(X, options.include, options.exclude)
    cells = np.asarray(on_host(y), dtype=object if isinstance(y, list | tuple) else None)
    if cells.shape not in ((n_rows := len(table.numbers),), (n_rows, 1)):
        raise InputError(
            f"y must hold one number for each of the {n_rows:,} rows of X; its shape is "
            f"{cells.shape}."
        )
    name = str(getattr(y, "name", None) or "y")
    try:
        target = as_known_table(cells.reshape(-1, 1), [name], [0], ()).numbers[:, 0]
    except InputError as error:
        cause = str(error).split(". ")[0]
        raise InputError(f"{cause}. A target must hold numbers; for classes, use search.") from None
    missing = np.isnan(target)
    notices = [f"Dropped {missing.sum():,} rows without a target."] * bool(missing.any())
    if n_rows - missing.sum() < 4:
        raise InputError(f"Too few rows: {n_rows - missing.sum()} have a target, and 4 are needed.")
    labels = Labels(-missing.astype(np.int64), (name,), notices)
    return _usable(table, labels, options)._replace(target=target)


def _usable(table: Table, labels: Labels, options: Options) -> Sample:
    codes, classes, notices = labels
    by_reason = defaultdict(list)
    for position, reason in table.left_out.items():
        by_reason[reason].append(table.names[position])
    notices = notices + [
        f"Left out as {reason}: {list_text(names)}. Include a column by name to use it."
        for reason, names in by_reason.items()
    ]
    unused = sorted({*table.left_out, *table.names.find(options.exclude)})
    if in_order := [
        table.names[at] for at in sorted_columns(table.numbers) if at not in table.levels
    ]:
        notices.append(
            f"The rows are in the order of {list_text(in_order)}. Exclude any such column that is "
            "an identifier or a date: it can reveal the answer without being a measurement."
        )
    if options.missing != "fill":
        missing = np.isnan(table.numbers) & (codes >= 0)[:, None]
        if options.missing == "error":
            refuse_cells(table, missing, "a missing value", "Set missing to 'fill' or 'drop'.")
        if n_dropped := int(missing.any(axis=1).sum()):
            codes = np.where(missing.any(axis=1), -1, codes)
            notices.append(f"Dropped {n_dropped:,} rows with a missing value.")
    refuse_unloggable(table, features_to_log(table, options.log, unused), codes >= 0)
    counts = np.bincount(codes[codes >= 0], minlength=len(classes))
    if counts.min() == 0:
        raise InputError(f"No complete row of class {classes[counts.argmin()]!r} is left.")
    if counts.sum() < len(classes) + 2:
        raise InputError(
            f"Too few rows: {counts.sum()} for {len(classes)} classes. At least {len(classes) + 2} "
            "are needed to estimate a variance within classes. Is this the right label column?"
        )
    return Sample(table, Labels(codes, classes, notices), unused)


def prepare(sample: Sample, options: Options) -> Prepared:
    """An automatic shrinkage is left at 0: finding it takes a search."""
    (codes, classes, notices), unused = sample.labels, sample.unused
    used = codes >= 0
    table = sample.table if used.all() else sample.table.rows(used)
    with np.errstate(over="ignore", invalid="ignore"):
        to_fill = np.isnan(table.numbers.sum(axis=0))
    encoding = learn_encoding(table, features_to_log(table, options.log, unused), to_fill)
    n_missing = np.isnan(table.numbers[:, to_fill]).sum(axis=0)
    if n_missing.any():
        names = (table.names[position] for position in np.flatnonzero(to_fill))
        counts = [f"{name!r} ({count:,})" for name, count in zip(names, n_missing, strict=True)]
        notices = [
            *notices,
            f"Filled {n_missing.sum():,} missing cells with their column's median or commonest "
            f"level: {list_text(counts, show=str)}.",
        ]
    dataset = make_dataset(
        encoding.encode(table) if to_fill.any() or options.log or table.levels else table.numbers,
        table.names,
        encoding.widths,
        codes[used],
        classes,
        n_candidates=len(table.names) - len(unused),
    )
    if sample.target is not None:
        dataset = dataset.with_target(sample.target[used])
    if options.groups is not None and options.criterion in ("loo", "loo-error", "sliding"):
        notices = [
            *notices,
            f"{options.criterion!r} leaves out single rows, not groups. 'split' keeps them whole.",
        ]
    priors = np.array(dataset.class_sizes, dtype=float)
    if options.priors is not None:
        priors = per_class("priors", options.priors, classes)
    costs = (
        np.ones(len(classes))
        if options.costs is None
        else per_class("costs", options.costs, classes)
    )
    settings = Settings(
        shrinkage=0.0 if options.shrinkage == "auto" else float(options.shrinkage),
        check=None if options.check is None else encode_check(options.check, len(used), used)[used],
        groups=None
        if options.groups is None
        else encode_groups(options.groups, len(used), used)[used],
        random_state=options.random_state,
        gamma=options.gamma,
        cut=float(np.log(priors[-1] * costs[-1] / (priors[0] * costs[0]))),
    )
    return Prepared(
        table,
        used,
        None if sample.target is None else sample.target[used],
        unused,
        encoding,
        dataset,
        settings,
        priors / priors.sum(),
        costs,
        notices,
    )


def per_class(name: str, given: Any, classes: tuple[Any, ...]) -> Reals:
    """Positive numbers from 'equal', a mapping by class, or a sequence in the classes' order."""
    if isinstance(given, str) and given == "equal":
        return np.ones(len(classes))
    values = given
    if hasattr(given, "items"):
        names = list(map(str, classes))
        by_name = {names[classes.index(k)] if k in classes else str(k): v for k, v in given.items()}
        if unknown := [key for key in by_name if key not in names]:
            raise InputError(
                f"{name}: there is no class {unknown[0]!r}. {suggestion(unknown[0], names)}"
            )
        # A cost that is not named is the usual one; a prior has no such value.
        values = [by_name.get(label, 1.0 if name == "costs" else np.nan) for label in names]
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    if numbers.shape != (len(classes),) or not ((numbers > 0) & (numbers < 1e100)).all():
        raise InputError(
            f"{name} must give one positive number for each class ({list_text(classes)}), "
            f"not {given!r}."
        )
    return numbers
