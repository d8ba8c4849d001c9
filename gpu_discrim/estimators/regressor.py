"""The scikit-learn regressor and feature selector."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from ..options import Options
from ..selection.searching import regress
from ..tables.factors import name_of
from ..tables.frames import refuse_other_order
from ..tables.names import Features
from ..utils.arrays import Reals
from .selector import Seed, SubsetSelector


class SubsetRegressor(RegressorMixin, SubsetSelector):  # type: ignore[misc]
    """Least squares on the best subset of features, as a scikit-learn estimator.

    It is both a regressor and a feature selector. Its parameters are the options of `regress` with
    the same names, except that `top` defaults to 1, `missing` cannot be "drop", and `random_state`
    may also be a NumPy generator.

    Attributes:
        result_: The `RegressionResult`.
        equation_: The `Equation`, which can be saved.
        coef_: The weight of each of `terms_`, which is zero outside the subset.
        intercept_: The constant.
        support_: A boolean mask of the best subset, which `transform` keeps.
        terms_: The names of the coefficients: one for each numeric feature, each level of a
            category but the first, and each feature whose being missing is informative.
        n_features_in_: The number of columns seen in `fit`.
        feature_names_in_: Their names, if `X` had any.
    """

    def __init__(
        self,
        criterion: str = Options.criterion,
        *,
        strategy: str = Options.strategy,
        min_size: int = Options.min_size,
        max_size: int | None = None,
        size: int | None = None,
        top: int = 1,
        include: Features = (),
        exclude: Features = (),
        feature_groups: Any = None,
        feature_costs: Any = None,
        budget: float | None = None,
        min_spacing: float | None = None,
        shrinkage: float | str | None = None,
        calibration: float | None = None,
        gamma: float | str | None = None,
        noise: Any = None,
        missing: str = Options.missing,
        missing_values: Any = (),
        real_values: Any = (),
        log: bool | Features | None = None,
        backend: str = Options.backend,
        threads: int | None = None,
        effort: float = Options.effort,
        memory_limit: int | str | None = None,
        time_limit: float | None = None,
        random_state: Seed = Options.random_state,
    ) -> None:
        self.criterion = criterion
        self.strategy = strategy
        self.min_size = min_size
        self.max_size = max_size
        self.size = size
        self.top = top
        self.include = include
        self.exclude = exclude
        self.feature_groups = feature_groups
        self.feature_costs = feature_costs
        self.budget = budget
        self.min_spacing = min_spacing
        self.shrinkage = shrinkage
        self.calibration = calibration
        self.gamma = gamma
        self.noise = noise
        self.missing = missing
        self.missing_values = missing_values
        self.real_values = real_values
        self.log = log
        self.backend = backend
        self.threads = threads
        self.effort = effort
        self.memory_limit = memory_limit
        self.time_limit = time_limit
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search for the best subset, and fit its equation.

        Args:
            X: An array, a sparse matrix or a data frame, with one row for each sample.
            y: The number to predict for each row.
            groups: Each row's subject or site, as in `search`.

        Returns:
            This estimator.
        """
        refuse_other_order(X, y=y, groups=groups)
        X, cells = self._validated(X, y)
        # A name lets codes be declared for the target alone.
        result = regress(X, y if name_of(y) else cells, **self._options(groups))
        self.equation_ = result.equation
        self.coef_ = self._remember(result)[0]
        self.intercept_ = float(result.equation.intercepts[0])
        return self

    def predict(self, X: Any) -> Reals:
        """The equation's value for each row."""
        return self._outputs(X)[:, 0]
