"""Read a saved model, and refuse a damaged one. docs/models.md has the format."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..options import MISSING
from ..tables.encoding import Encoding
from ..tables.names import Names
from .equation import Equation
from .linear import FORMAT, VERSION
from .rule import Rule

MAX_BYTES = 256 << 20


def load(path: str | PathLike[str]) -> Rule | Equation:
    """Read a rule or an equation that its `save`, or `--save`, wrote."""
    name = repr(str(path))
    try:
        with Path(path).open("rb") as file:
            document = json.loads(file.read(MAX_BYTES))
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a saved model: it is not whole, valid JSON.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is not a saved model. Save one from a search.")
    if document.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{name} has format version {document.get('version')!r}, and this release reads "
            f"1 to {VERSION}. Upgrade gpu_discrim."
        )
    try:
        return _from_document(document)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"The model in {name} is damaged ({error!r}). Save it again.") from error


def _from_document(document: dict[str, Any]) -> Rule | Equation:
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
    linear: dict[str, Any] = {
        "indices": tuple(int(own["index"]) for own in features),
        "encoding": Encoding(names, np.array(fills, dtype=float), levels, logged),
        "n_inputs": int(document["n_inputs"]),
        "missing": document["missing"],
        "coefficients": np.array(document["coefficients"], dtype=float),
        "intercepts": np.array(document["intercepts"], dtype=float),
    }
    model: Rule | Equation
    if "target" in document:
        model, n_outputs, costs = Equation(**linear, target=str(document["target"])), 1, np.ones(2)
    else:
        costs = np.array(document["costs"], dtype=float)
        model = Rule(**linear, classes=tuple(document["classes"]), costs=costs)
        n_outputs = len(model.classes) - 1
    arrays = model.coefficients, model.intercepts, costs
    shapes = [(n_outputs, len(model.terms)), (n_outputs,), (n_outputs + 1,)]
    if [array.shape for array in arrays] != shapes or not features or n_outputs < 1:
        raise ValueError("its numbers do not match its classes and features")
    is_finite = all(np.isfinite(array).all() for array in (*arrays, model.encoding.fills))
    if not is_finite or costs.min() <= 0 or min(model.indices) < 0 or model.missing not in MISSING:
        raise ValueError("a value is out of range")
    return model
