"""The outer folds, and outcomes shuffled in a way that respects groups."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..data.dealing import deal_rows
from ..data.outcome import Outcome
from ..errors import InputError
from ..utils.arrays import Integers
from ..utils.wording import option_text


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
            f"{option_text('cv')} must be a number of folds from 2 up. Python also takes a "
            "scikit-learn splitter, or pairs of training and test rows of X."
        )
    owners = rows if groups is None else groups
    for number, fold in enumerate(folds, start=1):
        if np.isin(owners[fold.test], owners[fold.training]).any():
            what = "a row" if groups is None else "a group"
            raise InputError(
                f"Fold {number} of cv has {what} in both its training and test rows."
                + " Unless given, groups come from identifiers and copies; groups=False takes none."
                * (groups is not None)
            )
    folds = [Fold(*(own[codes[own] >= 0] for own in fold)) for fold in folds]
    return [fold for fold in folds if len(fold.test)]


def shuffled_rows(
    outcome: Outcome, groups: Integers | None, generator: np.random.Generator
) -> Integers:
    """For each row, the row whose outcome it gets.

    Whole groups swap outcomes if each has one; otherwise outcomes move within groups.
    """
    used, sources = np.flatnonzero(outcome.strata >= 0), np.arange(len(outcome.strata))
    if groups is None:
        sources[used] = generator.permutation(used)
        return sources
    _, firsts, owner = np.unique(groups[used], return_index=True, return_inverse=True)
    values = outcome.values[used]
    if (values[firsts][owner] == values).all():
        sources[used] = generator.permutation(used[firsts])[owner]
    else:
        order = np.lexsort((generator.random(len(used)), owner))
        sources[used[np.argsort(owner, kind="stable")]] = used[order]
    return sources
