"""The columns of a table that go beside its rows' answers, so that the two can be joined."""

from collections.abc import Mapping

import pandas as pd

from ..tables.cells import Column, as_texts
from ..tables.identifiers import fewest_ids, may_name_rows


def identifiers_in(table: pd.DataFrame) -> dict[str, Column]:
    """Those whose names say so; or else the first column of text in which no cell repeats."""
    found = {}
    for name in filter(may_name_rows, table.columns):
        texts = as_texts(table[name].to_numpy())
        if len(set(texts)) >= fewest_ids(name, len(table)):
            found[name] = texts
    if found:
        return found
    for name, dtype in zip(table.columns, table.dtypes, strict=True):
        if dtype.kind == "O" and len(set(texts := as_texts(table[name].to_numpy()))) == len(table):
            return {name: texts}
    return {}


def with_inputs(answers: pd.DataFrame, inputs: Mapping[str, Column]) -> pd.DataFrame:
    """The `inputs` have a cell for each row of the table, which `answers["row"]` numbers from 1."""
    rows, n_first = answers["row"].to_numpy() - 1, 1 + ("sample" in answers)
    copied = {f"{name} (input)" if name in answers else name: own for name, own in inputs.items()}
    middle = pd.DataFrame({name: own[rows] for name, own in copied.items()}, answers.index)
    return pd.concat([answers.iloc[:, :n_first], middle, answers.iloc[:, n_first:]], axis=1)
