"""What can be said before any data: expected criteria, optimal subsets and sample sizes."""

from .expectations import (
    break_even_gain,
    expected_mahalanobis,
    expected_sliding,
    expected_split,
    unbiased_squared_distance,
)
from .optimum import ExpectedSubset, best_subsets, optimal_subset
from .population import Population, three_kinds
from .sample_plans import SamplePlan, class_errors, sample_size

__all__ = [
    "ExpectedSubset",
    "Population",
    "SamplePlan",
    "best_subsets",
    "break_even_gain",
    "class_errors",
    "expected_mahalanobis",
    "expected_sliding",
    "expected_split",
    "optimal_subset",
    "sample_size",
    "three_kinds",
    "unbiased_squared_distance",
]
