"""What a search returns."""

import math
from dataclasses import dataclass, fields
from typing import Any

from .rule import Rule


@dataclass(frozen=True)
class Candidate:
    indices: tuple[int, ...]
    """Ascending column positions in X."""
    features: tuple[str, ...]
    score: float
    """Higher is better. It was maximised over many subsets, so it is no estimate of accuracy."""

    def to_dict(self) -> dict[str, Any]:
        # JSON has no infinity, which is a perfect separator's score.
        score = self.score if math.isfinite(self.score) else None
        return {"indices": list(self.indices), "features": list(self.features), "score": score}


@dataclass(frozen=True, eq=False)
class SearchResult:
    best: Candidate
    by_size: dict[int, list[Candidate]]
    """Up to `top` candidates of each size that has any, best first."""
    exact: bool
    """True only when `best` is proven over the sizes asked for."""
    proven_sizes: tuple[int, ...]
    """The sizes whose whole list is proven."""
    n_subsets: int
    """Subsets covered: scored, or ruled out by a bound."""
    rule: Rule
    criterion: str
    strategy: str
    """The methods that ran, joined by '+'."""
    backend: str
    seconds: float
    stopped: str | None
    """'time_limit' or 'interrupt' if the search ended early."""
    notices: tuple[str, ...]

    @property
    def rate(self) -> float:
        """Subsets covered in a second."""
        return min(self.n_subsets, 10**300) / self.seconds

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values under the fields' names."""
        rule = self.rule
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "best": self.best.to_dict(),
            "by_size": {
                str(size): [candidate.to_dict() for candidate in candidates]
                for size, candidates in self.by_size.items()
            },
            "proven_sizes": list(self.proven_sizes),
            "rule": {
                "classes": [
                    c if isinstance(c, str | int | float) else str(c) for c in rule.classes
                ],
                "columns": list(rule.columns),
                "features": list(rule.features),
                "coefficients": rule.coefficients.tolist(),
                "intercepts": rule.intercepts.tolist(),
            },
            "notices": list(self.notices),
            "rate": self.rate,
        }

    def __repr__(self) -> str:
        return (
            f"SearchResult(best={self.best!r}, exact={self.exact}, criterion={self.criterion!r}, "
            f"backend={self.backend!r})"
        )
