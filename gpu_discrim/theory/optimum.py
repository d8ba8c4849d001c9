"""The subset with the highest expected `split`, when the population is known."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..utils.arrays import Reals
from .arguments import Rows
from .expectations import Form, Sample, expected_split
from .population import Population

MAX_ENUMERATED_FEATURES = 22
# Expectations this close differ by rounding alone.
TIE = 1e-12


@dataclass(frozen=True)
class ExpectedSubset:
    """A subset of the features of a known population."""

    features: tuple[int, ...]
    """Their positions."""
    squared_distance: float
    """τ², the populations' squared Mahalanobis distance on them."""
    expected_split: float
    """The mean of their `split` criterion."""


def best_subsets(
    population: Population, training: Rows, check: Rows | None = None, form: Form = "exact"
) -> list[ExpectedSubset]:
    """The subset of each size with the highest expected `split` criterion.

    Args:
        population: The two classes, with at most 22 features.
        training: The training rows in each class: one count for both, or a pair.
        check: The check rows, likewise. By default as many as `training`.
        form: "exact", or "published" for the ratio of expectations in Sarychev (2008), Theorem 1.

    Returns:
        One for each size that the training rows can fit, smallest first.
    """
    if not isinstance(population, Population):
        raise InputError(f"population must be a Population, not a {type(population).__name__}.")
    n_features = population.n_features
    if n_features > MAX_ENUMERATED_FEATURES:
        raise InputError(
            f"The optimal subset is found for at most {MAX_ENUMERATED_FEATURES} features, not "
            f"{n_features:,}. Leave out the useless ones, which never belong to it."
        )
    largest = min(n_features, Sample.of("training", training, 2).degrees - 1)
    distances = _all_squared_distances(population)
    sizes = np.bitwise_count(np.arange(len(distances)))
    best = []
    for size in range(1, largest + 1):
        # Within a size, the expectation rises with τ².
        masks = np.flatnonzero(sizes == size)
        mask = int(masks[distances[masks].argmax()])
        features = tuple(column for column in range(n_features) if mask >> column & 1)
        distance = float(distances[mask])
        expected = expected_split(distance, size, training, check, form)
        best.append(ExpectedSubset(features, distance, expected))
    return best


def optimal_subset(
    population: Population, training: Rows, check: Rows | None = None, form: Form = "exact"
) -> ExpectedSubset:
    """The subset of any size with the highest expected `split` criterion.

    Args:
        population: The two classes, with at most 22 features.
        training: The training rows in each class: one count for both, or a pair.
        check: The check rows, likewise. By default as many as `training`.
        form: "exact", or "published" for the ratio of expectations in Sarychev (2008), Theorem 1.

    Returns:
        That subset. Ties go to the smaller.
    """
    subsets = best_subsets(population, training, check, form)
    highest = max(subset.expected_split for subset in subsets)
    return next(subset for subset in subsets if subset.expected_split >= highest * (1 - TIE))


def _all_squared_distances(population: Population) -> Reals:
    """τ² for every subset, indexed by its bit mask.

    Eliminating a subset from the covariance bordered by the difference leaves −τ² in the corner.
    """
    border = population.difference[:, None]
    states = np.block([[population.covariance, border], [border.T, np.zeros((1, 1))]])[None]
    for _ in range(population.n_features):
        without, pivot_row = states[:, 1:, 1:], states[:, :1, 1:]
        explained = pivot_row.mT * (pivot_row / states[:, :1, :1])
        states = np.concatenate([without, without - explained])
    distances: Reals = np.abs(states[:, 0, 0])
    return distances
