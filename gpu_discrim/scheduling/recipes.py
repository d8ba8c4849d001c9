"""A search's recipe: the options that repeat it without tuning."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from ..data.prepared import Prepared
from ..options import Options

# They hold rows of the table, or say only where and how long to search.
_NO_PART = (
    *("check", "groups", "backend", "threads", "devices", "client", "memory_limit", "time_limit"),
    "checkpoint",
)


class Tuning(NamedTuple):
    """What tuning found, in plain JSON values."""

    chosen: dict[str, Any]
    """The options that the user left open."""
    has_signal: bool | None
    """Whether anything beats using no features; None if no rows could be held out."""
    notices: list[str]
    effort_share: float = 1.0
    """Of the user's `effort`, for the search that follows."""
    used_a_gpu: bool = False
    start: Sequence[str] = ()
    """The features of a subset that the recipe counts on, and that a beam alone would miss."""

    def applied_to(self, options: Options) -> Options:
        """What the user has set stays."""
        chosen = {"boundary": "linear", "criterion": "bic"} | self.chosen
        changes: dict[str, Any] = {
            name: own for name, own in chosen.items() if options.is_open(name)
        }
        if changes.get("boundary") == "linear":
            changes["pooling"] = None
        return replace(options, **changes, effort=options.effort * self.effort_share)


def recipe_of(options: Options, tuning: Tuning | None) -> dict[str, Any]:
    """What was tuned, and whatever else differs from its default."""
    always = {"criterion", *(tuning.chosen if tuning else ())}
    values = {
        field.name: getattr(options, field.name)
        for field in fields(options)
        if field.name in always or (field.name not in _NO_PART and options.is_set(field.name))
    }
    return {name: list(own) if isinstance(own, tuple) else own for name, own in values.items()}


def as_json(value: Any) -> Any:
    if hasattr(value, "items"):
        return {str(key): as_json(own) for key, own in value.items()}
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if np.isfinite(value) else str(value)
    return list(map(as_json, value)) if hasattr(value, "__iter__") else str(value)


def recipe_text(options: Options, prepared: Prepared) -> str:
    size, settings = options.size, prepared.settings
    subset = "subset" if size is None else "feature" if size == 1 else f"{size} features"
    count = len(prepared.encoding.logarithms)
    scale = f"logarithms of {count:,} column{'s' * (count > 1)}" if count else "no logarithms"
    shrinkage = f"shrinkage {settings.shrinkage:.3g}" if settings.shrinkage else "no shrinkage"
    weights = "logistic weights" if settings.fit == "logistic" else prepared.outcome.fit_name
    if settings.boundary == "quadratic":
        weights = f"a quadratic boundary (pooling {settings.pooling:g})"
    text = f"the best {subset} by {options.criterion}, with {scale}, {shrinkage} and {weights}"
    return text + f", calibrated by a factor of {settings.calibration:g}" * (
        settings.calibration != 1
    )
