"""Best-subset least squares, and how often it finds the true subset."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..criteria.regression import EXACT_FIT
from ..data.sample import take_numeric_sample
from ..errors import InputError
from ..models.linear import Equation, linear_parts
from ..models.weights import Weights
from ..options import Options
from ..scheduling.plan import Plan
from ..strategies.run import Progress
from ..utils.blas import single_threaded_blas
from ..utils.checks import check_not_negative, check_whole
from .conclusion import selection_parts
from .result import Selection
from .searching import execute, plan_sample

_FOR_CLASSES = ("classes", "positive", "priors", "costs", "average", "shrinkage")
# Up to this share of the target's variance, a residual is the data's own rounding.
_ROUNDING = 1e-24
MAX_RUNS, _MOST_CELLS = 1_000_000, 10**8


@dataclass(frozen=True, eq=False, repr=False)
class RegressionResult(Selection):
    equation: Equation
    """Of `best`, fitted on all rows."""
    r_squared: float
    """Of that fit on the same rows, so it is optimistic."""

    def to_dict(self) -> dict[str, Any]:
        equation = self.equation
        described = {
            "terms": list(equation.terms),
            "coefficients": equation.coefficients[0].tolist(),
            "intercept": float(equation.intercepts[0]),
        }
        return super().to_dict() | {"equation": described}

    def _repr_html_(self) -> str:
        from ..utils.html import with_notices
        from .summary import summarise_regression

        return with_notices(self.notices, summarise_regression(self))


def regress(
    X: Any, y: Any, *, progress: Callable[[Progress], None] | None = None, **options: Any
) -> RegressionResult:
    """Find the subsets of X's columns that best predict the numbers y.

    The options are those of `search` that do not concern classes. The criterion is bic, split
    (hold-out error) or loo (penalised leave-one-out error).
    """
    return run_regression(plan_regression(X, y, **options), progress)


def plan_regression(X: Any, y: Any, **options: Any) -> Plan:
    checked = Options(**options)
    for name in _FOR_CLASSES:
        if not np.array_equal(getattr(checked, name), getattr(Options, name)):
            raise InputError(f"{name} is for classes, and has no meaning in a regression.")
    return plan_sample(take_numeric_sample(X, y, checked), checked)


def run_regression(
    plan: Plan, progress: Callable[[Progress], None] | None = None
) -> RegressionResult:
    problem = plan.problem
    dataset, moments = problem.dataset, problem.pooled
    with single_threaded_blas():
        parts = selection_parts(execute(plan, progress))
        features = list(parts["best"].indices)
        columns = dataset.columns(features)
        # From the rows, which keeps twice the digits that the covariances would.
        solution = np.linalg.lstsq(moments.deviations[columns].T, moments.target)[0]
    residuals = moments.target - solution @ moments.deviations[columns]
    coefficients = (
        solution * dataset.target_scale / (moments.scales * np.append(dataset.scales, 1))[columns]
    )
    intercept = dataset.target_centre - coefficients @ dataset.centres[columns]
    weights = Weights(columns, coefficients[None, :], np.array([intercept]))
    unexplained = float(residuals @ residuals / (moments.target @ moments.target))
    if _ROUNDING < unexplained < 10 * EXACT_FIT:
        # The search cannot see what is left, so another subset may fit far better.
        parts["exact"], parts["proven_sizes"] = False, ()
        parts["notices"] += (
            "Not proven: fits this close, within a millionth of the target's deviation, all tie. "
            "To tell them apart, subtract this equation from the target and search again.",
        )
    return RegressionResult(
        **parts,
        equation=Equation(**linear_parts(problem, features, weights, plan.options.missing)),
        r_squared=1 - unexplained,
    )


class Detection(NamedTuple):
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

    The candidates are independent and standard normal, one for each coefficient, and `noise` is the
    standard deviation of the normal error. `options` go to `regress`.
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
        n_found += regress(X, y, **{"top": 1, **options}).best.indices == truth
    share = n_found / n_runs
    return Detection(share, math.sqrt(share * (1 - share) / n_runs))
