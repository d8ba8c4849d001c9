"""Which features belong in a discriminant function? Exact subset search by external criteria."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import BackendError, InputError

if TYPE_CHECKING:
    from . import diagnostics, rules, theory
    from .assessment.nested import assess
    from .assessment.outcome import Assessment
    from .estimators.classifier import SubsetDiscriminantAnalysis
    from .estimators.regressor import SubsetRegressor
    from .models.rule import Rule
    from .models.saving import load
    from .planning import Plan
    from .regression import RegressionResult, detection_probability, regress
    from .report import plots
    from .result import Candidate, SearchResult
    from .rules import LogicalRules
    from .scoring import score
    from .searching import plan, run, search
    from .strategies.run import Progress

__version__ = "0.1.0"
__all__ = [
    "Assessment",
    "BackendError",
    "Candidate",
    "InputError",
    "LogicalRules",
    "Plan",
    "Progress",
    "RegressionResult",
    "Rule",
    "SearchResult",
    "SubsetDiscriminantAnalysis",
    "SubsetRegressor",
    "assess",
    "detection_probability",
    "diagnostics",
    "load",
    "plan",
    "plots",
    "regress",
    "rules",
    "run",
    "score",
    "search",
    "theory",
]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "Candidate": "result",
    "LogicalRules": "rules",
    "Plan": "planning",
    "Progress": "strategies.run",
    "Rule": "models.rule",
    "RegressionResult": "regression",
    "SubsetRegressor": "estimators.regressor",
    "detection_probability": "regression",
    "regress": "regression",
    "SubsetDiscriminantAnalysis": "estimators.classifier",
    "Assessment": "assessment.outcome",
    "assess": "assessment.nested",
    "load": "models.saving",
    "SearchResult": "result",
    "plan": "searching",
    "run": "searching",
    "score": "scoring",
    "search": "searching",
}
_MODULES = {
    "diagnostics": "diagnostics",
    "plots": "report.plots",
    "rules": "rules",
    "theory": "theory",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{_MODULES[name]}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
