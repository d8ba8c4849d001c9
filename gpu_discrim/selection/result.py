"""What a search returns."""

import math
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from ..models.rule import Rule
from ..models.saving import describe
from ..scheduling.plan import Plan
from ..utils.arrays import Reals
from ..utils.wording import count_for_json

if TYPE_CHECKING:
    import pandas as pd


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
class Selection:
    """What any subset search finds."""

    best: Candidate
    by_size: dict[int, list[Candidate]]
    """Up to `top` candidates of each size that has any, best first."""
    exact: bool
    """True only when `best` is proven over the sizes asked for."""
    proven_sizes: tuple[int, ...]
    """The sizes whose whole list is proven."""
    n_subsets: int
    """Subsets covered: scored, or ruled out by a bound."""
    criterion: str
    strategy: str
    """The methods that ran, joined by '+'."""
    backend: str
    seconds: float
    stopped: str | None
    """'time_limit' or 'interrupt' if the search ended early."""
    notices: tuple[str, ...]
    plan: Plan | None
    """The prepared data and the options. A fitted estimator drops it."""

    @property
    def rate(self) -> float:
        """Subsets covered in a second."""
        return min(self.n_subsets, 10**300) / self.seconds

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values under the fields' names."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "plan"} | {
            "best": self.best.to_dict(),
            "by_size": {
                str(size): [candidate.to_dict() for candidate in candidates]
                for size, candidates in self.by_size.items()
            },
            "proven_sizes": list(self.proven_sizes),
            "n_subsets": count_for_json(self.n_subsets),
            "notices": list(self.notices),
            "rate": self.rate,
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row for each candidate."""
        import pandas as pd

        rows = [
            (
                size,
                rank,
                own.score,
                size in self.proven_sizes,
                own == self.best,
                "; ".join(own.features),
            )
            for size, candidates in self.by_size.items()
            for rank, own in enumerate(candidates, start=1)
        ]
        return pd.DataFrame(rows, columns=["size", "rank", "score", "proven", "best", "features"])

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(best={self.best!r}, exact={self.exact}, "
            f"criterion={self.criterion!r}, backend={self.backend!r})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(Selection):
    rule: Rule
    """Of `best`, or with `average` the averaged one."""
    inclusion_probabilities: Reals | None
    """With `average`, one for each column of X."""
    average_is_approximate: bool

    def to_dict(self) -> dict[str, Any]:
        inclusion = self.inclusion_probabilities
        return super().to_dict() | {
            "rule": describe(self.rule),
            "inclusion_probabilities": None if inclusion is None else inclusion.tolist(),
        }

    def _repr_html_(self) -> str:
        from ..utils.html import with_notices
        from .summary import summarise_search

        return with_notices(self.notices, summarise_search(self))
