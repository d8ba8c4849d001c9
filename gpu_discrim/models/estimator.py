"""The scikit-learn classifier and feature selector."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..arrays import Mask, Reals
from ..data.names import Features
from ..errors import InputError
from ..options import Options
from ..preparing import per_class, take_sample
from ..searching import plan_sample, run
from .weights import decision_scores


class SubsetDiscriminantAnalysis(ClassifierMixin, SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Linear discriminant analysis on the best subset of features.

    The parameters are those of `gpu_discrim.search`. Two defaults differ, as they predict better:
    `shrinkage` and `gamma`.

    Attributes:
        classes_: The labels, sorted.
        result_: The `SearchResult`.
        rule_: The `Rule`, which can be saved.
        support_: A mask of the best subset, which `transform` keeps.
        coef_: (classes − 1, terms): log-odds against the first class, for each of `terms_`.
        intercept_: (classes − 1,).
        terms_: One name for each numeric feature and each level but a category's first.
        inclusion_probabilities_: With `average`, one for each feature; otherwise None.
    """

    def __init__(
        self,
        criterion: str = Options.criterion,
        *,
        strategy: str = Options.strategy,
        min_size: int = Options.min_size,
        max_size: int | None = None,
        top: int = 1,
        include: Features = (),
        exclude: Features = (),
        shrinkage: float | str = "auto",
        gamma: float | str | None = "mild",
        average: bool = False,
        priors: Any = None,
        costs: Any = None,
        missing: str = Options.missing,
        log: bool = False,
        backend: str = Options.backend,
        threads: int | None = None,
        effort: float = Options.effort,
        memory_limit: int | str | None = None,
        time_limit: float | None = None,
        random_state: int | None = Options.random_state,
    ) -> None:
        self.criterion = criterion
        self.strategy = strategy
        self.min_size = min_size
        self.max_size = max_size
        self.top = top
        self.include = include
        self.exclude = exclude
        self.shrinkage = shrinkage
        self.gamma = gamma
        self.average = average
        self.priors = priors
        self.costs = costs
        self.missing = missing
        self.log = log
        self.backend = backend
        self.threads = threads
        self.effort = effort
        self.memory_limit = memory_limit
        self.time_limit = time_limit
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` keeps rows together when the criterion `split` divides them."""
        X, y = self._validated(X, y)
        self._reads_by_name = hasattr(X, "columns")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        classes = tuple(self.classes_.tolist())
        if len(classes) < 2:
            raise InputError(f"There is only one class, {classes[0]!r}. Fitting needs two or more.")
        if self.missing == "drop":
            raise InputError(
                "A classifier must answer for every row: set missing to 'fill' or 'error'."
            )
        # Codes keep scikit-learn's classes exactly, whatever their spelling or their counts.
        options = self.get_params() | {"groups": groups, "classes": range(len(classes))}
        for name in ("priors", "costs"):
            if options[name] is not None:
                options[name] = per_class(name, options[name], classes)
        checked = Options(**options | {"random_state": self.random_state or 0})
        sample = take_sample(X, codes, checked)
        sample = sample._replace(labels=sample.labels._replace(classes=classes))
        plan = plan_sample(sample, checked)
        result, problem = run(plan), plan.problem

        # Without its plan, a fitted estimator holds no training rows.
        self.result_, self.rule_ = replace(result, plan=None), result.rule
        self.support_ = np.isin(np.arange(self.n_features_in_), result.best.indices)
        self.inclusion_probabilities_ = result.inclusion_probabilities
        self.terms_ = problem.prepared.preparation.terms
        self.coef_ = np.zeros((len(classes) - 1, len(self.terms_)))
        self.coef_[:, problem.dataset.columns(self.rule_.indices)] = self.rule_.coefficients
        self.intercept_ = self.rule_.intercepts
        return self

    def _validated(self, X: Any, *y: Any) -> Any:
        """A frame keeps its columns' types; anything else becomes an array of numbers."""
        fitting = bool(y)
        if hasattr(X, "columns") and hasattr(X, "dtypes"):
            validate_data(self, X, *y, reset=fitting, skip_check_array=True)
            return (X, column_or_1d(y[0], warn=True)) if fitting else X
        rows = {"ensure_min_samples": 2} if fitting else {}
        return validate_data(self, X, *y, reset=fitting, ensure_all_finite="allow-nan", **rows)

    def _readable(self, X: Any) -> Any:
        check_is_fitted(self)
        X = self._validated(X)
        return X if self._reads_by_name else np.asarray(X)

    def decision_function(self, X: Any) -> Reals:
        """Log-odds shifted by the costs: one column for each class, or for two a single one."""
        X = self._readable(X)
        scores = decision_scores(self.rule_.log_odds(X), self.rule_.costs)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Any:
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def predict_proba(self, X: Any) -> Reals:
        X = self._readable(X)
        return self.rule_.predict_proba(X)

    def predict_log_proba(self, X: Any) -> Reals:
        X = self._readable(X)
        logs = np.insert(self.rule_.log_odds(X), 0, 0.0, axis=1)
        return logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "fill"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
