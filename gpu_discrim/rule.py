"""The linear discriminant rule of a subset, in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Reals
from .data.dataset import Dataset
from .data.moments import Moments
from .data.numbers import as_numbers
from .errors import InputError
from .wording import list_text

# A perfect separator has no variance. It gets this share of its smallest class gap as deviation,
# which makes every training row's class certain to the last digit.
_SEPARATOR_DEVIATION = 0.1


@dataclass(frozen=True, eq=False)
class Rule:
    """Log-odds of each later class against the first: `intercepts + coefficients @ x`.

    Fitted on all rows, with a shared covariance and the class shares as priors. With two classes,
    the second is the positive one.
    """

    classes: tuple[Any, ...]
    columns: tuple[int, ...]
    features: tuple[str, ...]
    coefficients: Reals
    """(classes − 1, columns)."""
    intercepts: Reals

    def log_odds(self, table: Any) -> Reals:
        """(rows, classes − 1), for a data frame with `features` or an array laid out as X was."""
        values, _ = as_numbers(self._own_columns(table))
        if not np.isfinite(values).all():
            raise InputError(f"One of {list_text(self.features)} has a missing or infinite value.")
        return values @ self.coefficients.T + self.intercepts

    def _own_columns(self, table: Any) -> Any:
        if hasattr(table, "columns"):
            keys = {str(key): key for key in table.columns}
            if missing := [name for name in self.features if name not in keys]:
                raise InputError(f"The rule needs the columns {list_text(missing)}.")
            return table[[keys[name] for name in self.features]]
        values, _ = as_numbers(table)
        if values.shape[1] <= max(self.columns):
            raise InputError(
                f"The rule reads column {max(self.columns)}, and the array has {values.shape[1]} "
                "columns. Pass all columns, laid out as in the search."
            )
        return values[:, list(self.columns)]

    def predict(self, table: Any) -> Any:
        odds = self.log_odds(table)
        codes = np.where(odds.max(axis=1) > 0, odds.argmax(axis=1) + 1, 0)
        alike = len({type(label) for label in self.classes}) == 1
        return np.array(self.classes, dtype=None if alike else object)[codes]


def fit_rule(
    dataset: Dataset, features: Sequence[int], shrinkage: float, separators: Sequence[int]
) -> Rule:
    own = dataset.select(features)
    moments = Moments(own, shrinkage=shrinkage)
    means = moments.means[:, :-1]
    gaps = means[1:] - means[0]
    if separating := [feature for feature in features if feature in separators]:
        column = own.columns([features.index(separating[0])])[0]
        deviation = _SEPARATOR_DEVIATION * np.diff(np.sort(means[:, column])).min()
        directions = gaps * (np.arange(own.n_columns) == column) / deviation**2
    else:
        covariance = moments.submatrices(np.arange(own.n_columns)[:, None])[:, :, 0]
        directions = np.linalg.solve(covariance, gaps.T).T
    sizes = np.array(moments.class_sizes)
    midpoints = own.centres + own.scales * moments.scales[:-1] * (means[1:] + means[0]) / 2
    coefficients = directions / (own.scales * moments.scales[:-1])
    return Rule(
        classes=dataset.classes,
        columns=tuple(dataset.columns(features).tolist()),
        features=tuple(np.repeat(np.array(own.names, dtype=object), own.widths)),
        coefficients=coefficients,
        intercepts=np.log(sizes[1:] / sizes[0]) - np.sum(coefficients * midpoints, axis=1),
    )
