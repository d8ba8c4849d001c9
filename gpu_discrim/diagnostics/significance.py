"""The tests behind verdicts from data. Values are standardised, and labels are 0 or 1."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.special import bdtrc, fdtrc

from ..utils.arrays import Integers, Mask, Reals

MIN_DEGREES = 5
_QUANTILES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 7 / 8, 15 / 16)
_MAX_DISCRETE_VALUES = 4
_RIDGE = 0.1
# With fewer exceptions to a column's usual value, residuals misjudge its variance.
_MIN_EXCEPTIONS = 10
# Half the digits of a float: smaller residuals, and relative singular values, are rounding.
_ROUNDING = 1e-8


class _Regression(NamedTuple):
    coefficients: Reals
    covariance_root: Reals
    """(coefficients, rows): times its transpose, the HC3 covariance."""
    undetermined: Reals
    """Rows that span the combinations of coefficients on which the class says nothing."""
    residuals: Reals
    """Over √(1 − leverage), which gives them equal variances."""


def alone_p_value(columns: Reals, labels: Integers) -> float:
    """Does each class hold the majority in some region of one feature's (columns, rows)?"""
    values = columns[0]
    if len(columns) > 1:
        regions = [*(columns > 0), (columns < 0).all(axis=0)]
    elif len(distinct := np.unique(values)) <= _MAX_DISCRETE_VALUES:
        regions = [values == value for value in distinct]
    else:
        below = {
            share: values <= cut
            for share, cut in zip(_QUANTILES, np.quantile(values, _QUANTILES), strict=True)
        }
        regions = [
            *below.values(),
            *(~side for side in below.values()),
            below[3 / 4] & ~below[1 / 4],
        ]
    best = [_majority_p_values(np.array(regions), labels == code).min() for code in (0, 1)]
    return min(1.0, float(max(best)) * len(regions))


def conditional_p_value(values: Reals, others: Reals, labels: Integers) -> float:
    """Does the regression of a column on the (columns, rows) `others` differ between classes?"""
    exceptional = np.mean(values != np.median(values))
    if exceptional < 1 / 2 and exceptional * np.bincount(labels).min() < _MIN_EXCEPTIONS:
        return 1.0
    design = np.column_stack([np.ones(len(values)), others.T])
    first, second = (_regress(values[labels == code], design[labels == code]) for code in (0, 1))
    contrasts = null_space(np.vstack([first.undetermined, second.undetermined]), _ROUNDING).T
    n_rows = min(len(first.residuals), len(second.residuals))
    if (degrees := n_rows - len(contrasts)) < MIN_DEGREES:
        return 1.0
    p_value = _brown_forsythe(first.residuals, second.residuals)
    # Classes that the other columns separate perfectly may have no coefficient in common.
    if len(contrasts):
        root = contrasts @ np.hstack([first.covariance_root, second.covariance_root])
        difference = contrasts @ (first.coefficients - second.coefficients)
        wald = np.sum(np.linalg.lstsq(root, difference)[0] ** 2)
        p_value = min(p_value, float(fdtrc(len(contrasts), degrees, wald / len(contrasts))))
    return min(1.0, 2 * p_value)


def held_out_p_value(columns: Reals, labels: Integers, rng: np.random.Generator) -> float:
    """Is a quadratic rule, trained on half the rows, mostly right whichever class it names?"""
    halves = [np.array_split(rng.permutation(np.flatnonzero(labels == c)), 2) for c in (0, 1)]
    held_out = np.concatenate([half[1] for half in halves])
    scores = []
    for training, _ in halves:
        rows = columns[:, training]
        covariance = np.cov(rows) + _RIDGE * np.eye(len(rows))
        offsets = columns[:, held_out] - rows.mean(axis=1, keepdims=True)
        distances = np.sum(offsets * np.linalg.solve(covariance, offsets), axis=0)
        scores.append(np.log(len(training)) - (np.linalg.slogdet(covariance)[1] + distances) / 2)
    predicted = np.argmax(scores, axis=0)
    return max(float(_majority_p_values(predicted == c, labels[held_out] == c)) for c in (0, 1))


def holm(p_values: Reals) -> Reals:
    """Adjusted so that rejecting those up to α errs anywhere with probability at most α."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def _majority_p_values(regions: Mask, members: Mask) -> Reals:
    """Exact and one-sided, for 'the members are over half of this region'."""
    p_values: Reals = bdtrc((regions & members).sum(axis=-1) - 1, regions.sum(axis=-1), 0.5)
    return p_values


def _regress(values: Reals, design: Reals) -> _Regression:
    left, singular, right = np.linalg.svd(design, full_matrices=False)
    kept = singular > _ROUNDING * singular[0]
    left = left[:, kept]
    slack = 1 - np.sum(left**2, axis=1)
    if not (is_checked := slack > _ROUNDING).all():
        # A row that is fitted exactly, as the only one of a level is, shows no variance.
        return _regress(values[is_checked], design[is_checked])
    inverse = (right[kept].T / singular[kept]) @ left.T
    residuals = values - left @ (left.T @ values)
    residuals[np.abs(residuals) < _ROUNDING] = 0.0
    root = inverse * (np.maximum(np.abs(residuals), _ROUNDING) / slack)
    return _Regression(inverse @ values, root, right[~kept], residuals / np.sqrt(slack))


def _brown_forsythe(first: Reals, second: Reals) -> float:
    """SciPy's `levene` divides by zero on an exact fit."""
    spreads = [np.abs(values - np.median(values)) for values in (first, second)]
    degrees = len(first) + len(second) - 2
    variance = max(sum(len(s) * s.var() for s in spreads) / degrees, _ROUNDING**2)
    difference = spreads[0].mean() - spreads[1].mean()
    return float(fdtrc(1, degrees, difference**2 / variance / (1 / len(first) + 1 / len(second))))
