"""The one way in which every command reads a table."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .output import plain_errors, tell

if TYPE_CHECKING:
    import pandas as pd

    from ..models.linear import LinearModel
    from ..tables.missing import MissingCodes

TABLE = "The table"
TABLE_ARGUMENT = typer.Argument(
    help="A CSV, TSV, Excel, Parquet or ARFF file; - for standard input.", readable=False
)
Text = str | None
Texts = list[str] | None
File = Path | None


def option(panel: str, text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel)


def switch(panel: str, name: str, text: str) -> Any:
    return typer.Option(name, help=text, rich_help_panel=panel)


@dataclass(frozen=True, kw_only=True)
class Source:
    """A file, and how to read it."""

    table: Annotated[Path, TABLE_ARGUMENT]
    transpose: Annotated[
        bool,
        switch(
            TABLE,
            "--transpose",
            "The file has a row for each feature and a column for each sample.",
        ),
    ] = False
    labels: Annotated[
        File,
        option(
            TABLE, "Take the outcome from this table, whose first column names the samples.", "FILE"
        ),
    ] = None
    no_header: Annotated[
        bool, switch(TABLE, "--no-header", "No row of names: call the columns 1, 2, 3.")
    ] = False
    missing_values: Annotated[Texts, option(TABLE, "Codes for a missing value.", "-999,age=99")] = (
        None
    )
    real_values: Annotated[
        Texts, option(TABLE, "Values that look like such codes, but are real.", "999,NA")
    ] = None

    @property
    def files(self) -> list[Path | None]:
        return [self.table, self.labels]

    def code_options(self) -> dict[str, Any]:
        """As Python takes them."""
        return {
            "missing_values": by_column(self.missing_values),
            "real_values": by_column(self.real_values),
        }

    def codes(self) -> "MissingCodes":
        from ..tables.missing import declare_codes

        return declare_codes(**self.code_options())

    def read(
        self,
        columns: Sequence[str] = (),
        *,
        targets: Sequence[str] = (),
        model: "LinearModel | None" = None,
        as_text: Collection[str] = (),
        codes: "MissingCodes | None" = None,
    ) -> "tuple[pd.DataFrame, dict[str, pd.Series[Any]]]":
        """As `read_table`, whose notices it tells, with the features of a `model` as it knows them.

        `codes` come on top of the model's and of the options.
        """
        import pandas as pd

        from ..reading import read_table
        from ..tables.missing import NO_CODES

        frame, taken, notices = read_table(
            self.table,
            list(dict.fromkeys(columns)),
            targets=targets,
            needed=model.features if model else (),
            levels=model.levels if model else None,
            as_text=as_text,
            transpose=self.transpose,
            labels_from=self.labels,
            no_header=self.no_header,
            codes=(model.codes if model else NO_CODES) + self.codes() + (codes or NO_CODES),
        )
        tell(*notices)
        return frame, {
            name: pd.Series(cells, frame.index, object, name) for name, cells in taken.items()
        }


@dataclass(frozen=True, kw_only=True)
class GroupedSource(Source):
    """For a command that takes rows as evidence."""

    group: Annotated[
        Text,
        option(
            TABLE, "Names each row's subject or site, whose rows are not independent.", "COLUMN"
        ),
    ] = None
    no_groups: Annotated[
        bool,
        switch(
            TABLE, "--no-groups", "Take all rows as independent, even if an identifier repeats."
        ),
    ] = False

    def __post_init__(self) -> None:
        if self.no_groups and self.group is not None:
            raise InputError("--group and --no-groups contradict each other. Leave one out.")

    def read_sample(
        self, roles: Mapping[str, str | None], targets: Sequence[str] = (), classes: Texts = None
    ) -> dict[str, Any]:
        """The arguments of a Python function: X, the groups, the codes, and the `roles`, such as
        y, for which a column is named. A word among the `classes` is no code."""
        from ..tables.cells import MISSING
        from ..tables.missing import declare_codes

        named = {
            role: name for role, name in {**roles, "groups": self.group}.items() if name is not None
        }
        words = MISSING.intersection(",".join(classes or ()).split(","))
        codes = declare_codes((), {named.get("y"): words})
        frame, taken = self.read(list(named.values()), targets=targets, codes=codes)
        arguments = {"X": frame, "groups": False if self.no_groups else None, **self.code_options()}
        return arguments | {role: taken[name] for role, name in named.items()}


def by_column(texts: Texts) -> dict[str | None, list[str]]:
    """`-999` holds for every column, and `age=99` for one."""
    values: dict[str | None, list[str]] = {}
    for part in ",".join(texts).split(",") if texts else ():
        column, _, value = part.rpartition("=")
        is_named = bool(column.strip(" <>"))
        values.setdefault(column.strip() if is_named else None, []).append(
            value if is_named else part
        )
    return values


def spelled_out(command: Callable[..., None]) -> Callable[..., None]:
    """Give Typer a command whose source, or other dataclass, is spelled out as options."""
    own = inspect.signature(command).parameters
    name = next(name for name in own if is_dataclass(own[name].annotation))
    kind = own[name].annotation
    shared = inspect.signature(kind).parameters
    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for outer in own.values()
        for parameter in (shared.values() if outer.name == name else [outer])
    ]
    # The help lists the outcome's column first.
    parameters.sort(key=lambda parameter: parameter.name not in ("label", "target"))

    def with_options(**values: Any) -> None:
        with plain_errors():
            source = kind(**{field: values.pop(field) for field in shared})
            command(**values, **{name: source})

    with_options.__name__, with_options.__doc__ = command.__name__, command.__doc__
    with_options.__annotations__ = {own.name: own.annotation for own in parameters}
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return with_options
