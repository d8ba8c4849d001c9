"""A linear function of some features, which reads new tables as the training table was read."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..tables.encoding import Encoding, refuse_cells, refuse_unloggable
from ..tables.table import as_known_table, refuse_other_width
from ..utils.arrays import Array, Mask, Reals
from ..utils.files import write_output
from ..utils.markup import Block

FORMAT, VERSION = "gpu_discrim model", 2


@dataclass(frozen=True, eq=False)
class LinearModel(ABC):
    """`intercepts + coefficients @ terms`.

    Methods take a data frame that has `features`, or an array laid out as X was.
    """

    indices: tuple[int, ...]
    """The features' positions in X."""
    n_inputs: int
    """The columns of X."""
    encoding: Encoding
    missing: str
    """'fill', 'drop' or 'error'. Under 'drop', an incomplete row gets no answer."""
    coefficients: Reals
    """(outputs, terms)."""
    intercepts: Reals

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.encoding.names)

    @property
    def terms(self) -> tuple[str, ...]:
        """What the coefficients multiply: a feature, its logarithm, or 1 if it has some level."""
        return self.encoding.terms

    @property
    def categorical(self) -> list[str]:
        return [self.features[position] for position in self.encoding.levels]

    def evaluate(self, X: Any) -> tuple[Reals, Mask]:
        """The (rows, outputs) sums, and the (rows, features) cells that were missing."""
        refuse_other_width(X, self.n_inputs)
        table = as_known_table(X, self.features, self.indices, self.categorical)
        missing = np.isnan(table.numbers)
        if self.missing == "error":
            refuse_cells(
                table, missing, "a missing value", "This model was trained to refuse them."
            )
        refuse_unloggable(table, self.encoding.logged)
        # One layout, so that the same numbers always round in the same way.
        encoded = np.ascontiguousarray(self.encoding.encode(table))
        sums = (
            np.einsum("rt,ct->rc", encoded, np.ascontiguousarray(self.coefficients))
            + self.intercepts
        )
        if self.missing == "drop":
            sums[missing.any(axis=1)] = np.nan
        return sums, missing

    @abstractmethod
    def answers(self, outputs: Reals) -> dict[str, Array]:
        """The columns that `gpu-discrim predict` writes."""

    @abstractmethod
    def summary(self) -> Iterator[Block]:
        """How to apply it by hand."""

    def _how_to_apply(self) -> str:
        levels = "A term with '=' is 1 where that holds, and otherwise 0. " * bool(self.categorical)
        return f"Multiply each term by its weight and add up. {levels}"

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values. docs/models.md has the format."""
        encoding, features = self.encoding, []
        for position, (name, index) in enumerate(zip(self.features, self.indices, strict=True)):
            fill = float(encoding.fills[position])
            if (levels := encoding.levels.get(position)) is not None:
                own: dict[str, Any] = {"levels": list(levels), "fill": levels[int(fill)]}
            else:
                own = {"log2": bool(encoding.logged[position]), "fill": fill}
            features.append({"name": name, "index": index, **own})
        return {
            "features": features,
            "n_inputs": self.n_inputs,
            "missing": self.missing,
            "terms": list(self.terms),
            "coefficients": self.coefficients.tolist(),
            "intercepts": self.intercepts.tolist(),
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Write plain JSON that `gpu_discrim.load` and `gpu-discrim predict` read."""
        document = {"format": FORMAT, "version": VERSION, **self.to_dict()}
        write_output(Path(path), json.dumps(document, indent=1, allow_nan=False) + "\n")
