"""How often best-subset least squares finds the true subset."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..utils.checks import check_not_negative, check_whole
from .searching import regress

MAX_RUNS, _MOST_CELLS = 1_000_000, 10**8


class Detection(NamedTuple):
    """What `detection_probability` returns.

    Attributes:
        probability: The share of simulated tables on which exactly the true subset was chosen.
        standard_error: The binomial standard error of that share.
    """

    probability: float
    standard_error: float


def detection_probability(
    coefficients: Sequence[float],
    n_rows: int,
    noise: float = 1.0,
    *,
    n_runs: int = 1000,
    random_state: int = 0,
    **options: Any,
) -> Detection:
    """Simulate how often `regress` picks exactly the regressors whose coefficient is not zero.

    The candidate regressors are independent and standard normal, and so is the error but for its
    scale.

    Args:
        coefficients: The true coefficient of each candidate; 0 for a useless one.
        n_rows: The rows of each simulated table.
        noise: The standard deviation of the error.
        n_runs: How many tables to simulate.
        random_state: Seeds the tables.
        **options: Passed to `regress`. The criterion is `"bic"` unless another is named.

    Returns:
        The probability and its standard error.
    """
    weights = np.array([value if isinstance(value, Real) else np.nan for value in coefficients])
    if not np.isfinite(weights).all() or not weights.any():
        raise InputError("coefficients must list one number for each candidate, not all of them 0.")
    check_whole("n_rows", n_rows, 4, _MOST_CELLS // len(weights))
    check_whole("n_runs", n_runs, 1, MAX_RUNS)
    check_whole("random_state", random_state, 0)
    check_not_negative("noise", noise)
    generator, truth = np.random.default_rng(random_state), tuple(np.flatnonzero(weights).tolist())
    n_found = 0
    for _ in range(n_runs):
        X = generator.standard_normal((n_rows, len(weights)))
        y = X @ weights + noise * generator.standard_normal(n_rows)
        n_found += regress(X, y, **{"criterion": "bic", "top": 1, **options}).best.indices == truth
    share = n_found / n_runs
    return Detection(share, math.sqrt(share * (1 - share) / n_runs))
