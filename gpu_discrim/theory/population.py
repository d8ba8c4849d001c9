"""Two normal classes with known parameters, and samples from them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from ..errors import InputError
from ..utils.arrays import Integers, Reals
from ..utils.checks import check_number, check_whole
from .arguments import Rows, class_sizes, squared

MAX_POPULATION_FEATURES = 2000
MAX_CELLS = 10**8
# Nearer to singular than this, elimination keeps too few digits to rank subsets.
MIN_EIGENVALUE = 1e-10


class Population:
    """Two normal classes with known means and one covariance.

    Args:
        difference: The mean of class 1. That of class 0 is zero.
        covariance: The covariance matrix within each class.

    Attributes:
        difference: As given, in an array that cannot be changed.
        covariance: Likewise.
        n_features: The number of features.
    """

    def __init__(self, difference: ArrayLike, covariance: ArrayLike) -> None:
        self.difference = _finite("difference", difference)
        self.covariance = _finite("covariance", covariance)
        self.n_features = check_whole(
            "The number of features", self.difference.size, 1, MAX_POPULATION_FEATURES
        )
        if self.difference.ndim != 1 or self.covariance.shape != 2 * self.difference.shape:
            raise InputError(
                "difference must be a vector and covariance a square matrix of the same length, "
                f"not of shapes {self.difference.shape} and {self.covariance.shape}."
            )
        if not _is_covariance(self.covariance):
            raise InputError(
                "covariance must be symmetric and positive definite. "
                "Leave out any feature that the others determine."
            )

    @property
    def kinds(self) -> tuple[str, ...]:
        """For each feature: 'shifted' if its class means differ, 'correlated' if a chain of
        correlations links it to such a feature, and otherwise 'useless'."""
        _, groups = connected_components(self.covariance != 0, directed=False)
        shifted = self.difference != 0
        linked = np.isin(groups, groups[shifted])
        return tuple(np.select([shifted, linked], ["shifted", "correlated"], "useless").tolist())

    def squared_distance(self, subset: Iterable[int] | None = None) -> float:
        """τ², the squared Mahalanobis distance on the columns at these positions, or on all."""
        if subset is None:
            subset = range(self.n_features)
        if not isinstance(subset, Iterable):
            raise InputError(f"subset must list column positions, such as [0, 2], not {subset!r}.")
        columns = sorted(
            {check_whole("A column", column, 0, self.n_features - 1) for column in subset}
        )
        difference, covariance = self.difference[columns], self.covariance[columns][:, columns]
        return float(difference @ np.linalg.solve(covariance, difference))

    def sample(self, rows: Rows, random_state: int = 0) -> tuple[Reals, Integers]:
        """Draw a table.

        Args:
            rows: The rows in each class: one count for both, or a pair.
            random_state: Seeds the draws.

        Returns:
            `X` and `y`, with class 0 first.
        """
        sizes = class_sizes("rows", rows)
        if (cells := sum(sizes) * self.n_features) > MAX_CELLS:
            raise InputError(
                f"That sample has {cells:,} values and the limit is {MAX_CELLS:,}. Draw fewer rows."
            )
        generator = np.random.default_rng(check_whole("random_state", random_state, 0, 2**64 - 1))
        noise = generator.standard_normal((sum(sizes), self.n_features))
        X = (noise @ np.linalg.cholesky(self.covariance).T).astype(np.float64, copy=False)
        X[sizes[0] :] += self.difference
        return X, np.repeat([0, 1], sizes)


def three_kinds(
    shifted: int,
    correlated: int,
    useless: int,
    squared_distance: float = 4.0,
    correlation: float = 0.6,
    decay: float = 1.0,
) -> Population:
    """A population with features of three kinds, in this order, and all of unit variance.

    Args:
        shifted: How many features have class means that differ. They are independent.
        correlated: How many have equal means, but correlate with a shifted one, taken in turn.
        useless: How many are independent noise.
        squared_distance: τ², the squared Mahalanobis distance on all the features.
        correlation: Of each correlated feature with its shifted one.
        decay: Each shift is this times the one before.

    Returns:
        The population.
    """
    shifted = check_whole("shifted", shifted, 1, MAX_POPULATION_FEATURES)
    correlated = check_whole("correlated", correlated, 0, MAX_POPULATION_FEATURES - shifted)
    useless = check_whole("useless", useless, 0, MAX_POPULATION_FEATURES - shifted - correlated)
    squared_distance = squared(squared_distance)
    correlation = check_number("correlation", correlation, -0.999, 0.999)
    decay = check_number("decay", decay, 0, 1)

    loadings = np.eye(shifted + correlated + useless)
    followers = shifted + np.arange(correlated)
    loadings[followers, followers] = np.sqrt(1 - correlation**2)
    loadings[followers, followers % shifted] = correlation
    covariance = loadings @ loadings.T
    shifts = np.zeros(len(loadings))
    shifts[:shifted] = decay ** np.arange(shifted)
    unscaled = Population(shifts, covariance).squared_distance()
    return Population(shifts * np.sqrt(squared_distance / unscaled), covariance)


def _finite(name: str, values: ArrayLike) -> Reals:
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers.") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} has a missing or infinite value. Give finite numbers.")
    array.flags.writeable = False
    return array


def _is_covariance(matrix: Reals) -> bool:
    if (np.diag(matrix) <= 0).any():
        return False
    deviations = np.sqrt(np.diag(matrix))
    correlations = matrix / np.outer(deviations, deviations)
    return np.allclose(correlations, correlations.T) and bool(
        np.linalg.eigvalsh(correlations)[0] > MIN_EIGENVALUE
    )
