"""What an assessment returns."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from ..selection.result import SearchResult
from ..utils.arrays import Integers, Reals

if TYPE_CHECKING:
    import pandas as pd


class HeldOut(NamedTuple):
    """One entry for each time that a row was left out."""

    rows: Integers
    """Positions in X."""
    labels: Integers
    """Positions in the classes, as are `predicted`."""
    predicted: Integers
    log_odds: Reals
    """(entries, classes − 1), against the first class."""


@dataclass(frozen=True, eq=False)
class Assessment:
    error: float
    """The share of held-out rows that were misclassified."""
    interval: tuple[float, float]
    """95% limits for the error of `result.rule` on new rows."""
    balanced_error: float
    """The mean of `class_errors`."""
    balanced_interval: tuple[float, float]
    class_errors: dict[Any, float]
    auc: float
    """With more than two classes, the mean of each against the rest."""
    error_by_size: dict[int, float]
    """Of each fold's best subset of that size, for the sizes that every fold has."""
    majority_error: float
    """Of always choosing the training rows' largest class."""
    lda_error: float
    """Of shrunk linear discriminant analysis on all features."""
    beats_guessing: bool
    """Whether all of `balanced_interval` lies below the 1 − 1/K of guessing."""
    selection_frequency: dict[str, float]
    """The share of folds that chose each feature, highest first; only those ever chosen."""
    stand_ins: dict[str, list[str]]
    """For a feature, the closely correlated ones that folds chose in its place."""
    fold_sizes: tuple[int, ...]
    """The size of each fold's best subset."""
    n_permutations: int
    p_value: float | None
    """Of the balanced error against shuffled labels."""
    result: SearchResult
    """The same procedure on all rows."""
    held_out: HeldOut
    seconds: float
    notices: tuple[str, ...]

    @property
    def n_folds(self) -> int:
        return len(self.fold_sizes)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values under the fields' names, without `held_out`."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "held_out"} | {
            "class_errors": {str(label): error for label, error in self.class_errors.items()},
            "error_by_size": {str(size): error for size, error in self.error_by_size.items()},
            "n_folds": self.n_folds,
            "result": self.result.to_dict(),
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row for each number: its measure, what it is of, and its value."""
        import pandas as pd

        single = ("error", "balanced_error", "auc", "majority_error", "lda_error", "p_value")
        rows = [(name, "", value) for name in single if (value := getattr(self, name)) is not None]
        for name in ("interval", "balanced_interval"):
            rows += zip([name] * 2, ("low", "high"), getattr(self, name), strict=True)
        for name in ("class_errors", "error_by_size", "selection_frequency"):
            rows += [(name, str(item), value) for item, value in getattr(self, name).items()]
        return pd.DataFrame(rows, columns=["measure", "of", "value"])

    def _repr_html_(self) -> str:
        from ..utils.html import with_notices
        from .summary import summarise_assessment

        return with_notices(self.notices, summarise_assessment(self))

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Assessment(error={self.error:.3f}, interval=({low:.3f}, {high:.3f}), "
            f"balanced_error={self.balanced_error:.3f}, beats_guessing={self.beats_guessing})"
        )
