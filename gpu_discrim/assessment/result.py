"""What every assessment returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar

from ..selection.result import Selection
from ..utils.arrays import Integers
from ..utils.html import with_notices
from ..utils.markup import Block, Grid, Heading, Paragraph
from .trials import HeldOut, Trial

if TYPE_CHECKING:
    import pandas as pd

_MOST_FEATURES, _MOST_SIZES = 25, 20


@dataclass(frozen=True, eq=False, repr=False)
class Assessed(ABC):
    error_name: ClassVar[str]
    error_format: ClassVar[str]

    error: float
    """On held-out rows: the share misclassified, or the root mean squared error."""
    interval: tuple[float, float]
    """95% limits for that error of the final rule or equation on new rows."""
    error_by_size: dict[int, float]
    """Of each fold's best subset of that size, for the sizes that every fold has."""
    beats_guessing: bool
    selection_frequency: dict[str, float]
    """The share of folds that chose each feature, highest first; only those ever chosen."""
    stand_ins: dict[str, list[str]]
    """For a feature, the closely correlated ones that folds chose in its place."""
    fold_sizes: tuple[int, ...]
    """The size of each fold's best subset."""
    n_permutations: int
    p_value: float | None
    """Against shuffled outcomes."""
    result: Selection
    """The same procedure on all rows."""
    held_out: HeldOut
    seconds: float
    notices: tuple[str, ...]

    @staticmethod
    @abstractmethod
    def measure(
        result: Any, trials: list[Trial], held_out: HeldOut, units: Integers
    ) -> dict[str, Any]:
        """The fields that depend on the kind of outcome. Entries of one unit may err together."""

    @staticmethod
    @abstractmethod
    def tested_error(held_out: HeldOut) -> float:
        """What the permutation test compares."""

    @property
    @abstractmethod
    def rivals(self) -> dict[str, float]:
        """The errors of guessing, and of using all features."""

    @abstractmethod
    def _verdict(self) -> str: ...

    @abstractmethod
    def _measures(self) -> list[list[str]]:
        """Besides the error."""

    @property
    def n_folds(self) -> int:
        return len(self.fold_sizes)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values under the fields' names, without `held_out`."""
        plain = {
            name: {str(key): own for key, own in value.items()}
            if isinstance(value, dict)
            else value
            for name, value in self._values().items()
        }
        return plain | {"n_folds": self.n_folds, "result": self.result.to_dict()}

    def _values(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "held_out"}

    def to_frame(self) -> "pd.DataFrame":
        """One row for each number: its measure, what it is of, and its value."""
        import pandas as pd

        rows: list[tuple[str, str, float]] = []
        for name, value in self._values().items():
            if name.endswith("interval"):
                rows += zip([name] * 2, ("low", "high"), value, strict=True)
            elif isinstance(value, dict) and name != "stand_ins":
                rows += [(name, str(item), own) for item, own in value.items()]
            elif isinstance(value, float) and name != "seconds":
                rows.append((name, "", value))
        return pd.DataFrame(rows, columns=["measure", "of", "value"])

    def _error_text(self, *errors: float) -> str:
        return " to ".join(format(error, self.error_format) for error in errors)

    def summary(self) -> Iterator[Block]:
        name, error = self.error_name, self._error_text(self.error)
        yield Heading(
            f"{name} on new rows: {error} (95% interval {self._error_text(*self.interval)})"
        )
        yield Paragraph(self._verdict())
        yield Paragraph(
            f"Preparation, search and fit were repeated in each of {self.n_folds} folds, and "
            "judged on rows that they had not seen."
        )
        rows = [[name, error], *self._measures()]
        rows += [
            [f"{name} of {rival}", self._error_text(own)] for rival, own in self.rivals.items()
        ]
        if self.p_value is not None:
            rows.append(
                [f"p-value from {self.n_permutations:,} permutations", f"{self.p_value:.3g}"]
            )
        yield Grid(["Measure", "Value"], rows, numeric=(1,), marked=0)
        yield from self._stability()
        if len(self.error_by_size) > 1:
            yield Heading(f"{name} by subset size")
            yield Paragraph("Picking the lowest of these would make it optimistic in its turn.")
            rows = [[str(size), self._error_text(own)] for size, own in self.error_by_size.items()]
            yield Grid(["Size", name], rows[:_MOST_SIZES] + rows[_MOST_SIZES:][-1:], numeric=(0, 1))
        yield from self.result.describe_best()
        yield from self.result.describe_model()

    def _versus_all_features(self) -> str:
        """Errors that print alike are a tie."""
        _, full = self.rivals.values()
        if self._error_text(full) == self._error_text(self.error):
            return " Using all features gave the same error."
        lower = f" Using all features had the lower error, {self._error_text(full)}."
        return lower * (full < self.error)

    def _stability(self) -> Iterator[Block]:
        frequencies, sizes = self.selection_frequency, self.fold_sizes
        span = f"{min(sizes)} to {max(sizes)}" if min(sizes) < max(sizes) else f"{sizes[0]}"
        shown = f" The first {_MOST_FEATURES} are shown." * (len(frequencies) > _MOST_FEATURES)
        yield Heading("How often each feature was chosen")
        yield Paragraph(
            f"The folds chose subsets of size {span}, from {len(frequencies):,} features in "
            f"all.{shown}"
        )
        rows = [
            [name, f"{share:.0%}", ", ".join(self.stand_ins.get(name, [])[:4])]
            for name, share in list(frequencies.items())[:_MOST_FEATURES]
        ]
        yield Grid(["Feature", "Folds", "Stand-ins"], rows, numeric=(1,))

    def _repr_html_(self) -> str:
        return with_notices(self.notices, self.summary())

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"{type(self).__name__}(error={self.error:.3g}, interval=({low:.3g}, {high:.3g}), "
            f"beats_guessing={self.beats_guessing})"
        )
