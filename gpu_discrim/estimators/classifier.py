"""The scikit-learn classifier and feature selector."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from ..data.classes import Classes, per_class
from ..data.sample import take_sample
from ..errors import InputError
from ..models.rule import decision_scores, posteriors
from ..options import Options
from ..selection.checking import check_options
from ..selection.result import SearchResult
from ..selection.searching import plan_sample, run
from ..tables.frames import refuse_other_order
from ..tables.labels import present_labels
from ..tables.missing import declare_codes
from ..tables.names import Features
from ..utils.arrays import Reals
from .selector import Seed, SubsetSelector


class SubsetDiscriminantAnalysis(ClassifierMixin, SubsetSelector):  # type: ignore[misc]
    """Discriminant analysis on the best subset of features, as a scikit-learn estimator.

    It is both a classifier and a feature selector. Its parameters are the options of `search` with
    the same names, except that `top` defaults to 1, `fit` is called `weights`, `missing` cannot be
    "drop", and `random_state` may also be a NumPy generator.

    Attributes:
        classes_: The labels, sorted.
        result_: The `SearchResult`.
        rule_: The `Rule`, which can be saved.
        coef_: The weights in the log-odds of each later class against the first, with shape
            (classes − 1, terms). They are zero for features that the rule does not use.
        intercept_: The constants of those log-odds.
        inclusion_probabilities_: With `average`, one for each feature; otherwise `None`.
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
        boundary: str = Options.boundary,
        pooling: float | None = None,
        weights: str | None = None,
        calibration: float | None = None,
        gamma: float | str | None = None,
        average: bool = False,
        priors: Any = None,
        costs: Any = None,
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
        self.boundary = boundary
        self.pooling = pooling
        self.weights = weights
        self.calibration = calibration
        self.gamma = gamma
        self.average = average
        self.priors = priors
        self.costs = costs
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
        """Search for the best subset, and fit its rule.

        Args:
            X: An array, a sparse matrix or a data frame, with one row for each sample.
            y: Each row's class.
            groups: Each row's subject or site, as in `search`.

        Returns:
            This estimator.
        """
        refuse_other_order(X, y=y, groups=groups)
        X, y = self._validated(X, y)
        check_classification_targets(y)
        found, codes = np.unique(y, return_inverse=True)
        verdicts = declare_codes(self.missing_values, self.real_values).verdicts(None)
        is_class = np.isin(found, present_labels(found.tolist(), verdicts))
        self.classes_, codes = found[is_class], np.where(is_class, is_class.cumsum() - 1, -1)[codes]
        classes = tuple(self.classes_.tolist())
        if len(classes) < 2:
            raise InputError(f"There is only one class, {classes[0]!r}. Fitting needs two or more.")
        # Codes keep scikit-learn's classes exactly, whatever their spelling or their counts.
        options: dict[str, Any] = self._options(groups) | {"classes": range(len(classes))}
        for name in ("priors", "costs"):
            if options[name] is not None:
                options[name] = per_class(name, options[name], classes)
        checked = Options(fit=options.pop("weights"), **options)
        check_options(checked, Classes)
        sample = take_sample(X, codes, checked, Classes)
        named = replace(cast(Classes, sample.outcome), classes=classes)
        result = cast(SearchResult, run(plan_sample(sample._replace(outcome=named), checked)))
        del result.recipe["classes"]
        self.rule_, self.inclusion_probabilities_ = result.rule, result.inclusion_probabilities
        self.coef_, self.intercept_ = (
            self._remember(result),
            result.rule.intercepts,
        )
        return self

    def decision_function(self, X: Any) -> Reals:
        """Log-odds against the first class, shifted by the costs: a column for each class, or with
        two classes a vector for the second."""
        scores = decision_scores(self._outputs(X), self.rule_.costs)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Any:
        """Each row's class: the one with the least expected cost."""
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def predict_proba(self, X: Any) -> Reals:
        """The posterior probabilities, with a column for each of `classes_`."""
        return posteriors(self._outputs(X))

    def predict_log_proba(self, X: Any) -> Reals:
        """The natural logarithms of `predict_proba`."""
        logs = np.insert(self._outputs(X), 0, 0.0, axis=1)
        return logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)
