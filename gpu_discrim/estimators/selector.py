"""What the scikit-learn estimators share."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..errors import InputError
from ..selection.result import Selection
from ..tables.limits import refuse_oversize
from ..utils.arrays import Mask, Reals

Seed = int | np.random.RandomState | np.random.Generator | None
# scikit-learn can check the values of these, and turns any other format into the first.
_SPARSE = ("csc", "csr", "coo")


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


class SubsetSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    def transform(self, X: Any) -> Any:
        """The columns of `X` that are in the best subset, as they were given."""
        if not _is_frame(X):
            return super().transform(X)
        # scikit-learn would first make one array of all the columns, and dates fit in none.
        check_is_fitted(self)
        kept = _safe_indexing(self._validated(X), self.get_support(indices=True), axis=1)
        chosen = getattr(self, "_sklearn_output_config", {})
        wants_array = chosen.get("transform", get_config()["transform_output"]) == "default"
        return kept.to_numpy() if wants_array else kept

    def far_outside(self, X: Any) -> Mask:
        """A boolean mask, shaped like `X`, of the cells that put their row far outside the training
        range. `predict` answers for such rows too."""
        X = self._readable(X)
        model = self.result_.model
        own = model.far_outside(X)
        outside = np.zeros((len(own), self.n_features_in_), dtype=bool)
        outside[:, model.indices] = own
        return outside

    def _outputs(self, X: Any) -> Reals:
        X = self._readable(X)
        return self.result_.model.outputs(X, always_answer=True)

    def _options(self, groups: Any) -> dict[str, Any]:
        if self.missing == "drop":
            raise InputError(
                "An estimator must answer for every row: set missing to 'fill' or 'error'."
            )
        seed = self.random_state or 0
        if isinstance(seed, np.random.RandomState | np.random.Generator):
            seed = int.from_bytes(seed.bytes(4))
        return {**self.get_params(), "groups": groups, "random_state": seed}

    def _remember(self, result: Selection) -> Reals:
        """Returns the model's coefficients among all terms."""
        assert result.plan is not None
        problem, model = result.plan.problem, result.model
        prepared = problem.prepared
        is_grouped = prepared.table.repeats and prepared.settings.groups is not None
        is_notable = problem.separators or model.encoding.informative.any() or is_grouped
        if prepared.table.left_out or is_notable:
            warnings.warn(" ".join(problem.notices), stacklevel=3)
        # Without its plan, a fitted estimator holds no training rows.
        self.result_ = replace(result, plan=None)
        self.support_: Mask = np.isin(np.arange(self.n_features_in_), result.best.indices)
        plain, columns = prepared.encoding.terms, problem.dataset.blocks.columns(model.indices)
        self.terms_ = plain + model.terms[len(columns) :]
        coefficients = np.zeros((len(model.intercepts), len(self.terms_)))
        coefficients[:, [*columns, *range(len(plain), len(self.terms_))]] = model.coefficients
        return coefficients

    def _validated(self, X: Any, *y: Any) -> Any:
        """A frame keeps its columns' types; anything else becomes a dense or sparse array."""
        fitting = bool(y)
        is_frame = _is_frame(X)
        if fitting:
            self._reads_by_name = is_frame
        if is_frame:
            validate_data(self, X, *y, reset=fitting, skip_check_array=True)
            return (X, column_or_1d(y[0], warn=True)) if fitting else X
        rows = {"ensure_min_samples": 2} if fitting else {}
        if issparse(X) and X.ndim == 2:
            refuse_oversize(*X.shape)
        return validate_data(
            self, X, *y, reset=fitting, accept_sparse=_SPARSE, ensure_all_finite="allow-nan", **rows
        )

    def _readable(self, X: Any) -> Any:
        check_is_fitted(self)
        X = self._validated(X)
        return X if self._reads_by_name or issparse(X) else np.asarray(X)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "fill"
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
