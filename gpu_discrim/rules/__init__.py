"""Logical rules for mixed-type targets, step regression, and the decomposition of their risk."""

from .boxes import Categories, Interval, LogicalRule
from .decomposition import Decomposition, decompose, decompose_rules, decompose_steps
from .estimator import LogicalRules, RulesResult
from .generator import GenMLRP, Region
from .optimum import best_criterion
from .steps import StepFunction, StepModel, fit_steps

__all__ = [
    "Categories",
    "Decomposition",
    "GenMLRP",
    "Interval",
    "LogicalRule",
    "LogicalRules",
    "Region",
    "RulesResult",
    "StepFunction",
    "StepModel",
    "best_criterion",
    "decompose",
    "decompose_rules",
    "decompose_steps",
    "fit_steps",
]
