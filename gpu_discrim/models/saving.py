"""A rule as plain JSON. docs/models.md has the format."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..options import MISSING
from ..tables.encoding import Encoding
from ..tables.names import Names
from ..utils.files import write_output
from .rule import Rule

FORMAT, VERSION = "gpu_discrim model", 1
MAX_BYTES = 256 << 20


def plain_label(label: Any) -> Any:
    return label if isinstance(label, str | int | float) else str(label)


def describe(rule: Rule) -> dict[str, Any]:
    encoding, features = rule.encoding, []
    for position, (name, index) in enumerate(zip(rule.features, rule.indices, strict=True)):
        fill = float(encoding.fills[position])
        if (levels := encoding.levels.get(position)) is not None:
            own: dict[str, Any] = {"levels": list(levels), "fill": levels[int(fill)]}
        else:
            own = {"log2": bool(encoding.logged[position]), "fill": fill}
        features.append({"name": name, "index": index, **own})
    return {
        "classes": list(map(plain_label, rule.classes)),
        "features": features,
        "n_inputs": rule.n_inputs,
        "missing": rule.missing,
        "terms": list(rule.terms),
        "coefficients": rule.coefficients.tolist(),
        "intercepts": rule.intercepts.tolist(),
        "costs": rule.costs.tolist(),
    }


def save(rule: Rule, path: str | PathLike[str]) -> None:
    document = {"format": FORMAT, "version": VERSION, **describe(rule)}
    write_output(Path(path), json.dumps(document, indent=1, allow_nan=False) + "\n")


def load(path: str | PathLike[str]) -> Rule:
    """Read a rule that `Rule.save` or `--save` wrote."""
    name = repr(str(path))
    try:
        with Path(path).open("rb") as file:
            document = json.loads(file.read(MAX_BYTES))
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a saved model: it is not whole, valid JSON.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is not a saved model. Write one with --save.")
    if document.get("version") != VERSION:
        raise InputError(
            f"{name} has format version {document.get('version')!r}, and this release reads "
            f"{VERSION}. Upgrade gpu_discrim."
        )
    try:
        return _from_document(document)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"The model in {name} is damaged ({error!r}). Save it again.") from error


def _from_document(document: dict[str, Any]) -> Rule:
    features = document["features"]
    levels = {
        p: tuple(map(str, own["levels"])) for p, own in enumerate(features) if "levels" in own
    }
    fills = [
        levels[p].index(own["fill"]) if p in levels else own["fill"]
        for p, own in enumerate(features)
    ]
    logged = np.array([own.get("log2", False) for own in features], dtype=bool)
    names = Names(str(own["name"]) for own in features)
    rule = Rule(
        classes=tuple(map(plain_label, document["classes"])),
        indices=tuple(int(own["index"]) for own in features),
        encoding=Encoding(names, np.array(fills, dtype=float), levels, logged),
        n_inputs=int(document["n_inputs"]),
        missing=document["missing"],
        coefficients=np.array(document["coefficients"], dtype=float),
        intercepts=np.array(document["intercepts"], dtype=float),
        costs=np.array(document["costs"], dtype=float),
    )
    n_classes, arrays = len(rule.classes), (rule.coefficients, rule.intercepts, rule.costs)
    shapes = [(n_classes - 1, len(rule.terms)), (n_classes - 1,), (n_classes,)]
    if [array.shape for array in arrays] != shapes or not features or n_classes < 2:
        raise ValueError("its numbers do not match its classes and features")
    is_finite = all(np.isfinite(array).all() for array in (*arrays, rule.encoding.fills))
    if (
        not is_finite
        or rule.costs.min() <= 0
        or min(rule.indices) < 0
        or rule.missing not in MISSING
    ):
        raise ValueError("a value is out of range")
    return rule
