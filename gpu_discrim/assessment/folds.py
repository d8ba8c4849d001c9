"""The outer folds, and labels shuffled in a way that respects groups."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..data.dealing import deal_rows
from ..errors import InputError
from ..utils.arrays import Integers


class Fold(NamedTuple):
    training: Integers
    test: Integers


def dealt_folds(codes: Integers, groups: Integers | None, count: int, seed: int) -> list[Fold]:
    """Stratified folds of the rows whose code is not −1; fewer if there are not enough groups."""
    used = np.flatnonzero(codes >= 0)
    parts = deal_rows(
        codes[used], None if groups is None else groups[used], min(count, len(used)), seed
    )
    if len(found := np.unique(parts)) < 2:
        raise InputError("All rows are in one group, so none can be held out.")
    return [Fold(used[parts != part], used[parts == part]) for part in found]


def given_folds(cv: Any, codes: Integers, groups: Integers | None) -> list[Fold] | None:
    """Read a splitter or an iterable of (training, test) once. None if `cv` is a number."""
    if isinstance(cv, Integral) and int(cv) >= 2:
        return None
    if hasattr(cv, "get_n_splits"):
        cv = cv.split(np.zeros((len(codes), 1)), codes, groups)
    rows = np.arange(len(codes))
    try:
        pairs = cv if isinstance(cv, Iterable) else ()
        folds = [
            Fold(rows[np.asarray(training)], rows[np.asarray(test)]) for training, test in pairs
        ]
    except (IndexError, TypeError, ValueError):
        folds = []
    if not folds:
        raise InputError(
            "cv must be a number of folds from 2 up, a scikit-learn splitter, or pairs of training "
            "and test rows of X."
        )
    owners = rows if groups is None else groups
    for number, fold in enumerate(folds, start=1):
        if np.isin(owners[fold.test], owners[fold.training]).any():
            what = "a row" if groups is None else "a group"
            raise InputError(f"Fold {number} of cv has {what} in both its training and test rows.")
    folds = [Fold(*(own[codes[own] >= 0] for own in fold)) for fold in folds]
    return [fold for fold in folds if len(fold.test)]


def shuffled(codes: Integers, groups: Integers | None, generator: np.random.Generator) -> Integers:
    """Whole groups swap labels if each has one class; otherwise labels move within groups."""
    used, result = np.flatnonzero(codes >= 0), codes.copy()
    if groups is None:
        result[used] = generator.permutation(codes[used])
        return result
    _, firsts, owner = np.unique(groups[used], return_index=True, return_inverse=True)
    labels = codes[used]
    if (labels[firsts][owner] == labels).all():
        result[used] = generator.permutation(labels[firsts])[owner]
    else:
        order = np.lexsort((generator.random(len(used)), owner))
        result[used[np.argsort(owner, kind="stable")]] = labels[order]
    return result
