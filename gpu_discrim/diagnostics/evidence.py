"""Verdicts on each feature's usefulness from a sample, with the family-wise error controlled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..tables.names import Features
from ..utils.blas import single_threaded_blas
from ..utils.checks import check_probability
from .inputs import take_two_classes
from .significance import MIN_DEGREES, alone_p_value, conditional_p_value, held_out_p_value, holm

MAX_WORK = 2 * 10**10
"""Rows times the cube of the columns: each column is regressed on all the others."""


@dataclass(frozen=True)
class FeatureEvidence:
    name: str
    verdict: str
    """'useful on its own', 'useful only in combination' or 'no evidence'."""
    p_alone: float
    p_conditional: float
    """Both are adjusted by Holm's method over all the tests."""


@dataclass(frozen=True)
class Usefulness:
    classes: tuple[Any, ...]
    class_sizes: tuple[int, ...]
    alpha: float
    set_is_useful: bool
    """The gate: the features together were shown to beat the prior rule."""
    features: tuple[FeatureEvidence, ...]
    notices: tuple[str, ...]


def usefulness(
    X: Any,
    y: Any,
    *,
    alpha: float = 0.05,
    features: Features | None = None,
    exclude: Features = (),
    classes: Sequence[Any] | None = None,
    positive: Any = None,
    missing: str = "drop",
    random_state: int = 0,
) -> Usefulness:
    """Test whether each feature lowers the Bayes error of two classes, alone or with the rest.

    `alpha` is the family-wise error rate. `features` names the only columns to use. The other
    options are those of `search`.
    """
    check_probability("alpha", alpha)
    prepared, used, notices = taken = take_two_classes(
        X, y, features, exclude, classes, positive, missing, random_state
    )
    dataset = prepared.dataset.select(used)
    can_combine = _can_test_combinations(dataset, taken.outcome.class_sizes, notices)
    p_values = np.ones((2, dataset.n_features))
    with single_threaded_blas():
        for feature in range(dataset.n_features):
            columns = dataset.blocks.columns([feature])
            own = dataset.values[columns]
            p_values[0, feature] = alone_p_value(own, taken.outcome.codes)
            if can_combine:
                others = np.delete(dataset.values, columns, axis=0)
                least = min(
                    conditional_p_value(column, others, taken.outcome.codes) for column in own
                )
                p_values[1, feature] = min(1.0, least * len(own))
        alone, conditional = holm(p_values.ravel()).reshape(p_values.shape).tolist()
        rng = np.random.default_rng(random_state)
        set_is_useful = bool(
            min(alone) <= alpha
            or (can_combine and held_out_p_value(dataset.values, taken.outcome.codes, rng) <= alpha)
        )

    def verdict(p_alone: float, p_conditional: float) -> str:
        if p_alone <= alpha:
            return "useful on its own"
        is_shown = set_is_useful and p_conditional <= alpha
        return "useful only in combination" if is_shown else "no evidence"

    return Usefulness(
        classes=taken.outcome.classes,
        class_sizes=tuple(taken.outcome.class_sizes),
        alpha=float(alpha),
        set_is_useful=set_is_useful,
        features=tuple(
            FeatureEvidence(name, verdict(p_alone, p_conditional), p_alone, p_conditional)
            for name, p_alone, p_conditional in zip(dataset.names, alone, conditional, strict=True)
        ),
        notices=tuple(notices),
    )


def _can_test_combinations(dataset: Dataset, class_sizes: list[int], notices: list[str]) -> bool:
    if dataset.n_features == 1:
        return False
    if (smaller := min(class_sizes)) < (needed := dataset.n_columns + MIN_DEGREES):
        notices.append(
            f"Features were tested only on their own: combinations need {needed:,} rows a class, "
            f"and the smaller has {smaller:,}. Choose fewer features."
        )
        return False
    if dataset.n_rows * dataset.n_columns**3 > MAX_WORK:
        raise InputError(
            f"With {dataset.n_rows:,} rows the limit is "
            f"{int((MAX_WORK / dataset.n_rows) ** (1 / 3)):,} columns, and there are "
            f"{dataset.n_columns:,}. Choose fewer features or rows."
        )
    return True
