"""`score`: a criterion's value for any list of subsets."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from ..criteria import make_criterion
from ..data.classes import Classes
from ..data.dataset import Dataset
from ..data.defects import find_defects, with_jitter
from ..data.sample import take_sample
from ..errors import InputError
from ..options import Options
from ..scheduling.costs import solve_nanoseconds
from ..scheduling.hardware import choose_hardware
from ..scheduling.problem import pooled_moments
from ..utils.arrays import Integers, Reals, on_host, padded
from ..utils.blas import single_threaded_blas
from .checking import check_options
from .searching import prepare_shrunk


def score(
    X: Any,
    y: Any,
    subsets: Iterable[Iterable[int | str]],
    criterion: str = "bic",
    check: Any = None,
    backend: str = Options.backend,
    **search_options: Any,
) -> Reals:
    """Score subsets of your own choice, as `search` would.

    Args:
        X: An array or data frame, one row for each sample.
        y: One class label for each row.
        subsets: Lists of column names or positions, such as `[[0, 2], ["age"]]`. Their sizes may
            differ.
        criterion: Any criterion of `search` but `"auto"`.
        check: For `"split"`, a boolean mask of the rows that are held out.
        backend: `"auto"`, `"cuda"`, `"cpu"` or `"numpy"`.
        **search_options: Those of `search`'s options that shape the data or the criterion, such
            as `log`, `shrinkage` and `groups`. The others are refused.

    Returns:
        One score for each subset; higher is better. An empty or singular subset gets −inf. One
        that holds a perfect separator gets the highest score that the criterion has.

    Raises:
        InputError: The data, the subsets or the options cannot be used.
    """
    options = Options(criterion=criterion, check=check, backend=backend, **search_options)
    check_options(options, Classes, only_scores=True)
    with single_threaded_blas():
        prepared = prepare_shrunk(take_sample(X, y, options, Classes), options)
        dataset = prepared.dataset
        judge = make_criterion(criterion, dataset, prepared.outcome, prepared.settings)
        separators = []
        if dataset.blocks.n_extra or not (judge.statistic.moments.variances > 0).all():
            defects = find_defects(dataset, pooled_moments(judge), range(dataset.n_features))
            dataset, separators = with_jitter(dataset, defects), defects.separating
            judge = make_criterion(criterion, dataset, prepared.outcome, prepared.settings)
        features = _as_rows(dataset, on_host(subsets))
        if prepared.unused and (unused := np.intersect1d(features, prepared.unused).tolist()):
            name = dataset.names[unused[0]]
            reason = prepared.table.left_out.get(unused[0], "excluded")
            raise InputError(f"Column {name!r} is {reason}. To score it, name it in include.")
        seconds = 1e-9 * len(features) * solve_nanoseconds(judge.statistic, features.shape[1])
        # Solves are array code, so the host needs no compiler for them.
        hardware = choose_hardware(backend, 1, options.memory_bytes, None, seconds, compiles=False)
        engine = hardware.open(0)
        values = np.full(len(features), -np.inf)
        filled = np.flatnonzero((features < dataset.n_features).any(axis=1))
        step = max(1, engine.batch_bytes // (8 * (features.shape[1] + 8)))
        with engine.active():
            moved = judge.on(engine.xp)
            for start in range(0, len(filled), step):
                rows = filled[start : start + step]
                scores = moved.score(engine.xp.asarray(features[rows]), engine.batch_bytes)
                values[rows] = engine.download(scores.values)
        values[np.isin(features, separators).any(axis=1)] = judge.statistic.perfect_value
    return values


def _as_rows(dataset: Dataset, subsets: Any) -> Integers:
    """Ascending and padded, one subset a row."""
    if not isinstance(subsets, np.ndarray):
        subsets = list(subsets)
    if isinstance(subsets, np.ndarray) and subsets.ndim == 2 and subsets.dtype.kind in "iu":
        dataset.names.find([subsets.min(initial=0), subsets.max(initial=0)])
        rows = subsets.astype(np.int64)
    elif any(isinstance(subset, str) or not isinstance(subset, Iterable) for subset in subsets):
        raise InputError("subsets must be a list of subsets, such as [[0, 2], [1]].")
    else:
        found = [list(chain(*map(dataset.names.positions, subset))) for subset in subsets]
        rows = padded(found, dataset.n_features)
    rows.sort(axis=1)
    repeats = (rows[:, 1:] == rows[:, :-1]) & (rows[:, 1:] < dataset.n_features)
    if repeats.any():
        subset, place = np.argwhere(repeats)[0]
        raise InputError(f"Subset {subset} lists {dataset.names[rows[subset, place]]!r} twice.")
    return rows
