"""Questions around a search: is a feature worth measuring, and do two classes overlap?"""

from .class_gap import Gap, gap
from .closest_pairs import closest_pairs_bound
from .declared import DeclaredFeature, DeclaredUsefulness, declared_usefulness
from .discrete import DiscreteFeature, DiscreteUsefulness, discrete_usefulness
from .evidence import FeatureEvidence, Usefulness, usefulness
from .weibull import WeibullFit, fit_weibull, group_size

__all__ = [
    "DeclaredFeature",
    "DeclaredUsefulness",
    "DiscreteFeature",
    "DiscreteUsefulness",
    "FeatureEvidence",
    "Gap",
    "Usefulness",
    "WeibullFit",
    "closest_pairs_bound",
    "declared_usefulness",
    "discrete_usefulness",
    "fit_weibull",
    "gap",
    "group_size",
    "usefulness",
]
