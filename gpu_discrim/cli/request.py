"""The options that search, assess and regress share, and the data that they point to."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from ..options import BACKENDS, BOUNDARIES, CRITERIA, STRATEGIES, Options
from ..utils.files import check_outputs
from .shared import LABEL, OUTPUT, SEED, AsJson, Classes, Full, Missing, Output, Positive, Report
from .source import TABLE, File, GroupedSource, Text, Texts, by_column, option, switch

if TYPE_CHECKING:
    from ..data.outcome import Outcome

_WHAT, _RULE, _HOW = "What to search", "The rule or equation", "How to search"
_WHERE = "Where and how long"
_TARGET = "The column of numbers to predict."
_CRITERION = "How subsets are scored: {}. With auto, cross-validation sets the size and the fit."
Checkpoint = Annotated[
    File, option(_WHERE, "Save progress in this file, and resume from it.", "FILE")
]
DryRun = Annotated[bool, switch(OUTPUT, "--dry-run", "Print the plan, and do not search.")]


@dataclass(frozen=True, kw_only=True)
class Request(GroupedSource, ABC):
    """What every subset search takes."""

    check_column: Annotated[
        Text, option(TABLE, "Marks rows train or test, for the criterion split.", "COLUMN")
    ] = None
    missing: Missing = Options.missing
    log: Annotated[
        bool | None,
        switch(
            TABLE,
            "--log/--no-log",
            "Take base-2 logarithms of all columns that have one, or of none.",
        ),
    ] = None
    log_columns: Annotated[
        Texts, option(TABLE, "Take logarithms of these columns only, or auto.", "A,B")
    ] = None
    noise: Annotated[
        Texts, option(TABLE, "The SD of extra noise that new rows will have.", "0.01,nm19*=0.05")
    ] = None
    criterion: Annotated[str, option(_WHAT, _CRITERION.format(", ".join(CRITERIA)), "NAME")] = (
        Options.criterion
    )
    min_size: Annotated[int, option(_WHAT, "The fewest features in a subset.", "N")] = (
        Options.min_size
    )
    max_size: Annotated[int | None, option(_WHAT, "The most features in a subset.", "N")] = None
    size: Annotated[int | None, option(_WHAT, "Choose a subset of just this size.", "N")] = None
    top: Annotated[int, option(_WHAT, "How many subsets of each size to keep.", "N")] = Options.top
    include: Annotated[Texts, option(_WHAT, "Columns in every subset.", "A,B")] = None
    exclude: Annotated[Texts, option(_WHAT, "Columns in no subset.", "A,B")] = None
    feature_table: Annotated[
        File, option(_WHAT, "A table with the headings column, and group or price.", "FILE")
    ] = None
    budget: Annotated[float | None, option(_WHAT, "The highest total price of a subset.", "X")] = (
        None
    )
    min_spacing: Annotated[
        float | None, option(_WHAT, "The least distance between two chosen bands.", "X")
    ] = None
    shrinkage: Annotated[
        Text, option(_RULE, "Shrink covariances to their diagonal: 0 to 1, or auto.", "X")
    ] = None
    calibration: Annotated[
        float | None, option(_RULE, "A factor on the weights; below 1 it tempers the answers.", "X")
    ] = None
    gamma: Annotated[
        Text, option(_WHAT, "Extended BIC's penalty for many candidates: 0 to 1, or mild.", "X")
    ] = None
    strategy: Annotated[str, option(_HOW, f"The method: {', '.join(STRATEGIES)}.", "NAME")] = (
        Options.strategy
    )
    effort: Annotated[
        float, option(_HOW, "A factor on the work that auto, beam and adaptive may do.", "X")
    ] = Options.effort
    random_state: Annotated[int, option(_HOW, SEED, "N")] = Options.random_state
    backend: Annotated[str, option(_WHERE, f"What computes: {', '.join(BACKENDS)}.", "NAME")] = (
        Options.backend
    )
    threads: Annotated[int | None, option(_WHERE, "CPU threads; by default all.", "N")] = None
    devices: Annotated[Text, option(_WHERE, "The GPUs to use; by default all.", "0,1")] = None
    scheduler: Annotated[
        Text, option(_WHERE, "Search on the workers of this Dask scheduler.", "ADDRESS")
    ] = None
    memory_limit: Annotated[
        Text, option(_WHERE, "For the search's working memory, as in 2GB.", "SIZE")
    ] = None
    time_limit: Annotated[
        float | None, option(_WHERE, "Stop after this time, with the best so far.", "SECONDS")
    ] = None
    output: Output = None
    report: Report = None
    save: Annotated[File, option(OUTPUT, "Write the model, for predict and validate.", "FILE")] = (
        None
    )
    full: Full = False
    as_json: AsJson = False

    @property
    def files(self) -> list[Path | None]:
        return [*super().files, self.feature_table]

    @abstractmethod
    def outcome_column(self) -> tuple[str, bool]:
        """Its name, and whether it is a numeric target."""

    def kind(self) -> "type[Outcome]":
        from ..data import classes, target

        return target.Target if self.outcome_column()[1] else classes.Classes

    def load(
        self, stack: ExitStack, checkpoint: Path | None = None
    ) -> tuple[Any, Any, dict[str, Any]]:
        """X, y and the options of `search`. A cluster stays connected until `stack` closes."""
        from ..reading.feature_table import read_feature_table
        from ..scheduling.cluster import connect
        from ..selection.checking import check_options
        from ..tables.names import split_names

        options: dict[str, Any] = self._options() | {"checkpoint": checkpoint}
        if self.log_columns and self.log is not None:
            raise InputError("--log-columns takes the place of --log and --no-log. Leave one out.")
        if self.feature_table is not None:
            options |= read_feature_table(self.feature_table)
        # What can be refused without the table should not wait for it.
        check_options(
            Options(**options, check=self.check_column, client=self.scheduler), self.kind()
        )
        check_result_file(self.output)
        check_outputs([checkpoint, self.output, self.report, self.save], self.files)
        options |= self._read(options.get("classes"), options.get("positive"))
        features, labels = options.pop("X"), options.pop("y")
        known = [*features.columns, *(options.get("feature_groups") or ())]
        for name in ("include", "exclude"):
            options[name] = split_names(options[name], known, name)
        if self.log_columns:
            names = split_names(self.log_columns, features.columns, "log_columns")
            options["log"] = "auto" if names == ["auto"] else names
        if options.get("classes"):
            options["classes"] = split_names(options["classes"], set(labels), "classes")
        if self.scheduler is not None:
            options["client"] = stack.enter_context(connect(self.scheduler))
        return features, labels, options

    def _options(self) -> dict[str, Any]:
        options = {f.name: getattr(self, f.name) for f in fields(self) if hasattr(Options, f.name)}
        return options | {
            **self.code_options(),
            "devices": self.devices and parse_numbers("--devices", self.devices.split(","), int),
            "shrinkage": self.shrinkage and _number_or_word(self.shrinkage),
            "noise": _noise(self.noise),
            "gamma": self.gamma and _number_or_word(self.gamma),
        }

    def _read(self, classes: Texts, positive: Text) -> dict[str, Any]:
        """X, y, and the options that name a column."""
        from ..reading.lookup import find_column
        from ..tables.check_rows import sides_in_file

        name, is_target = self.outcome_column()
        roles = {"y": None if is_target else name, "check": self.check_column}
        sample = self.read_sample(roles, [name] * is_target, [*(classes or ()), positive or ""])
        if is_target:
            names = sample["X"].columns.tolist()
            sample["y"] = sample["X"].pop(names[find_column(name, names)]).rename(name)
        if self.check_column is not None:
            sample["check"] = sides_in_file(sample["check"].to_numpy(), self.check_column)
        return sample


@dataclass(frozen=True, kw_only=True)
class TargetRequest(Request):
    target: Annotated[
        str,
        typer.Option("--target", "--label", help=_TARGET, metavar="COLUMN", rich_help_panel=TABLE),
    ]
    criterion: Annotated[
        str, option(_WHAT, _CRITERION.format("auto, bic, wilks, split, loo"), "NAME")
    ] = Options.criterion

    def outcome_column(self) -> tuple[str, bool]:
        return self.target, True


@dataclass(frozen=True, kw_only=True)
class _WithClasses(Request):
    classes: Classes = None
    positive: Positive = None
    priors: Annotated[
        Text,
        option(_RULE, "Prior probabilities, or equal; by default the class shares.", "A=0.9,B=0.1"),
    ] = None
    costs: Annotated[
        Text, option(_RULE, "The cost of misclassifying a class's row; by default 1.", "A=5")
    ] = None
    boundary: Annotated[
        str, option(_RULE, f"Between classes: {', '.join(BOUNDARIES)}.", "NAME")
    ] = Options.boundary
    pooling: Annotated[
        float | None, option(_RULE, "The pooled covariance's share in each class's: 0 to 1.", "X")
    ] = None
    fit: Annotated[
        Text, option(_RULE, "How the weights are fitted: fisher or logistic.", "NAME")
    ] = None
    average: Annotated[bool, switch(_RULE, "--average", "Average the rule over subsets.")] = False

    def _options(self) -> dict[str, Any]:
        return super()._options() | {
            "priors": _by_class("--priors", self.priors),
            "costs": _by_class("--costs", self.costs),
        }


@dataclass(frozen=True, kw_only=True)
class ClassRequest(_WithClasses):
    label: Annotated[str, LABEL]

    def outcome_column(self) -> tuple[str, bool]:
        return self.label, False


@dataclass(frozen=True, kw_only=True)
class AnyRequest(_WithClasses):
    label: Annotated[Text, LABEL] = None
    target: Annotated[Text, option(TABLE, _TARGET, "COLUMN")] = None

    def outcome_column(self) -> tuple[str, bool]:
        given = [name for name in (self.label, self.target) if name is not None]
        if len(given) != 1:
            raise InputError("Give either --label, for classes, or --target, for a number.")
        return given[0], self.target is not None


def check_result_file(output: File) -> None:
    if output is not None and output.suffix.lower() not in (".csv", ".json"):
        raise InputError(f"--output must end in .csv or .json, unlike {str(output)!r}.")


def parse_numbers(name: str, texts: list[str], kind: type) -> list[Any]:
    try:
        return [kind(text) for text in texts]
    except ValueError:
        raise InputError(f"{name} needs numbers, not {','.join(texts)!r}. See --help.") from None


def _noise(texts: Texts) -> float | dict[str, float] | None:
    deviations: dict[str, float] = {}
    # A number alone is for all columns, and gives way to the others.
    for column, values in sorted(by_column(texts).items(), key=lambda own: own[0] is not None):
        if len(values) > 1:
            raise InputError(
                f"--noise takes one SD for a column, not {','.join(values)!r}. Write decimals with "
                "a point, and name columns as in nm1100:nm1400=0.002."
            )
        (deviations[column or "*"],) = parse_numbers("--noise", values, float)
    return deviations["*"] if list(deviations) == ["*"] else deviations or None


def _by_class(name: str, text: str | None) -> Any:
    if text is None or text == "equal":
        return text
    labels, marks, values = zip(*(part.rpartition("=") for part in text.split(",")), strict=True)
    numbers = parse_numbers(name, list(values), float)
    return dict(zip(map(str.strip, labels), numbers, strict=True)) if all(marks) else numbers


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
