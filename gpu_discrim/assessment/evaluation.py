"""What `assess` and `validate` share: a model's answers for rows that it was not fitted to."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ..models.linear import LinearModel
from ..tables.factors import in_order
from ..utils.arrays import Array, Integers, Reals, on_host
from ..utils.markup import Block, Grid, Heading
from ..utils.summary import Summarised
from .metrics import Design, Estimate, Interval

if TYPE_CHECKING:
    import pandas as pd

MOST_SITES = 20
_NOT_PLAIN = ("held_out", "design", "origins", "model", "ranked_scores")


class HeldOut(NamedTuple):
    """The predictions that were judged: one entry for each time that a row was left out."""

    rows: Integers
    """Positions in `X`."""
    labels: Array
    """The truth: a position in `classes`, or the observed number."""
    predicted: Array
    """The prediction, in the same form."""
    log_odds: Reals
    """Of each later class against the first, with shape (entries, classes − 1). For an equation,
    the predictions again."""
    folds: Integers
    """The fold, numbered from 0."""

    def only(self, chosen: Array) -> "HeldOut":
        parts: list[Array] = [own[chosen] for own in self]
        return HeldOut(*parts)


class Origins(NamedTuple):
    """What the user calls each row of X, and its group."""

    samples: Array | None
    groups: Array | None

    @classmethod
    def read(cls, X: Any, given: Any, groups: Integers | None) -> "Origins":
        """`groups` are the codes of the `given` groups. Those that were found have no names."""
        is_named = hasattr(X, "iloc") and type(X.index).__name__ != "RangeIndex"
        names = None
        if given is not None and groups is not None:
            _, firsts, owner = np.unique(groups, return_index=True, return_inverse=True)
            names = np.asarray(on_host(given), dtype=object).ravel()[firsts].astype(str)[owner]
        return cls(X.index.to_numpy() if is_named else None, names)

    def sites(self, held_out: HeldOut) -> dict[str, HeldOut]:
        """Each group's entries, if the groups are few."""
        if self.groups is None:
            return {}
        names, owner = np.unique(self.groups[held_out.rows], return_inverse=True)
        few = names.tolist() if len(names) <= MOST_SITES else []
        return {name: held_out.only(owner == few.index(name)) for name in in_order(few)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Summarised):
    """What `assess` and `validate` both report."""

    error_name: ClassVar[str]
    error_format: ClassVar[str]

    error: float
    """The share of rows misclassified, or for an equation the root mean squared error."""
    interval: Interval
    """The 95% interval of `error`."""
    beats_guessing: bool
    """For a rule of K classes, whether all of `balanced_interval` lies below 1 − 1/K. For an
    equation, whether all of `r_squared_interval` lies above 0."""
    calibration_slope: float | None
    """The slope of the truth on the log-odds (by logistic regression) or on the predictions. 1 is
    ideal, and below 1 the predictions are too extreme. `None` if there is no finite slope."""
    calibration_slope_interval: Interval | None
    """The 95% interval of `calibration_slope`."""
    sites: dict[str, Any]
    """Each group's own figures, by its name, if up to 20 groups were given."""
    model: LinearModel
    held_out: HeldOut
    """The predictions as arrays. `predictions()` gives them as a table."""
    design: Design
    origins: Origins
    notices: tuple[str, ...]
    """What was done to the data, and what to beware of."""

    @abstractmethod
    def _verdict(self) -> str: ...

    @abstractmethod
    def _measures(self) -> Iterator[Block]: ...

    @abstractmethod
    def _site_columns(self, site: Any) -> dict[str, str]: ...

    @abstractmethod
    def _answers(self) -> dict[str, Array]:
        """The columns of `predictions` that depend on the kind of outcome."""

    def predictions(self) -> "pd.DataFrame":
        """Each judged row's prediction beside the truth.

        Returns:
            The columns `row`, `observed` and `predicted`; `sample`, `group` and `fold` where there
            are any; and for a rule each class's probability. Rows and folds are numbered from 1.
        """
        import pandas as pd

        rows, folds = self.held_out.rows, self.held_out.folds
        columns = {"row": rows + 1}
        for name, own in zip(("sample", "group"), self.origins, strict=True):
            columns |= {} if own is None else {name: own[rows]}
        columns |= {"fold": folds + 1} if folds.any() else {}
        frame = pd.DataFrame(columns | self._answers())
        return frame.sort_values("row", kind="stable", ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values, without the model and the single rows."""
        return {
            f.name: plain(getattr(self, f.name)) for f in fields(self) if f.name not in _NOT_PLAIN
        }

    def to_frame(self) -> "pd.DataFrame":
        """The figures as a long table, with the columns `measure`, `of` and `value`."""
        import pandas as pd

        rows = [
            (name, ": ".join(path[1:]), number)
            for name, value in self.to_dict().items()
            if name not in ("result", "seconds")
            for path, number in _numbers(value, (name,))
        ]
        return pd.DataFrame(rows, columns=["measure", "of", "value"])

    def _error_text(self, *errors: float) -> str:
        return " to ".join(format(error, self.error_format) for error in errors)

    def _headline(self) -> Heading:
        error, interval = self._error_text(self.error), self._error_text(*self.interval)
        return Heading(f"{self.error_name} on new rows: {error} (95% interval {interval})")

    def _describe_sites(self) -> Iterator[Block]:
        if rows := {name: self._site_columns(own) for name, own in self.sites.items()}:
            headers = list(next(iter(rows.values())))
            cells = [[name, *own.values()] for name, own in rows.items()]
            yield Heading("By group")
            yield Grid(["Group", *headers], cells, tuple(range(1, len(headers) + 1)))

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"{type(self).__name__}(error={self.error:.3g}, interval=({low:.3g}, {high:.3g}), "
            f"beats_guessing={self.beats_guessing})"
        )


def spread_out(name: str, estimate: Estimate | None) -> dict[str, Any]:
    """As two fields."""
    value, interval = estimate or (None, None)
    return {name: value, f"{name}_interval": interval}


def cells(estimate: tuple[float | None, Interval | None] | None, style: str) -> list[str]:
    value, interval = estimate or (None, None)
    if value is None or interval is None:
        return ["none", ""]
    return [format(value, style), " to ".join(format(limit, style) for limit in interval)]


def one_cell(estimate: tuple[float | None, Interval | None] | None, style: str) -> str:
    text, limits = cells(estimate, style)
    return f"{text} ({limits})" if limits else text


def plain(value: Any) -> Any:
    """As JSON holds it."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if is_dataclass(value) or hasattr(value, "_asdict"):
        value = vars(value) if is_dataclass(value) else value._asdict()
    if isinstance(value, dict):
        return {str(key): plain(own) for key, own in value.items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _numbers(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], float]]:
    if isinstance(value, float):
        yield path, value
    elif isinstance(value, dict):
        for key, own in value.items():
            yield from _numbers(own, (*path, key))
    elif isinstance(value, tuple) and path[-1].endswith("interval"):
        yield from (((*path, end), own) for end, own in zip(("low", "high"), value, strict=True))
