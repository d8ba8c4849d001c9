"""Read a saved model, and refuse a damaged one. docs/models.md has the format."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..options import MISSING
from ..tables.encoding import Encoding
from ..tables.logarithms import Logarithm
from ..tables.missing import Declaration, MissingCodes
from ..tables.names import Names
from ..utils.arrays import Reals
from .document import FORMAT, VERSION, check_document, require
from .equation import Equation
from .products import product_names
from .rule import Rule
from .training import Levels, Numbers, Training

MAX_BYTES = 256 << 20


def load(path: str | PathLike[str]) -> Rule | Equation:
    """Read a model that its `save` method, or the option `--save`, wrote.

    The file is plain JSON, and reading it runs no code. Files of earlier releases open too.

    Args:
        path: The model file.

    Returns:
        A `Rule` for classes, or an `Equation` for a numeric target.

    Raises:
        InputError: The file cannot be read, is no model, was changed after it was saved, or comes
            from a later release.
    """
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
    if type(version := document.get("version")) is int and version > VERSION:
        raise InputError(
            f"{name} has format version {version}, and this release reads 1 to {VERSION}. "
            "Upgrade gpu_discrim."
        )
    try:
        check_document(document)
        return _from_document(document)
    except ValueError as error:
        raise InputError(f"The model in {name} is damaged: {error}. Save it again.") from error


def _from_document(document: dict[str, Any]) -> Rule | Equation:
    """Its types have been checked. This checks that its parts agree."""
    features, n_inputs = document["features"], document["n_inputs"]
    indices, encoding = [own["index"] for own in features], _encoding(features)
    require(
        len(set(encoding.names)) == len(features) > 0, "its features' names repeat, or are none"
    )
    require(
        indices == sorted(set(indices)) and indices[-1] < n_inputs,
        "its features are not in the order of the training table",
    )
    terms, centres = list(encoding.terms), None
    if "centres" in document:
        centres = _array(document, "centres", (len(terms),))
        n_terms = len(terms) * (len(terms) + 3) // 2
        require(len(document["terms"]) == n_terms, "its terms do not match its features")
        terms += product_names(terms, centres)
    require(document.get("terms", terms) == terms, "its terms do not match its features")
    require(document["missing"] in MISSING, "'missing' is no known treatment")
    classes = tuple(document.get("classes", ()))
    is_equation = "target" in document
    require(is_equation or len(set(classes)) == len(classes) > 1, "its classes repeat, or are few")
    shape = (1 if is_equation else len(classes) - 1, len(terms))
    training = document.get("training")
    linear: dict[str, Any] = {
        "indices": tuple(indices),
        "encoding": encoding,
        "n_inputs": n_inputs,
        "missing": document["missing"],
        "codes": MissingCodes(tuple(Declaration(**own) for own in document.get("codes", ()))),
        "coefficients": _array(document, "coefficients", shape),
        "intercepts": _array(document, "intercepts", shape[:1]),
        "centres": centres,
        "training": training and _training(training, encoding, shape[0], len(classes) or 1),
    }
    if is_equation:
        return Equation(**linear, target=document["target"])
    return Rule(**linear, classes=classes, costs=_array(document, "costs", (len(classes),)))


def _array(part: dict[str, Any], key: str, shape: tuple[int, ...]) -> Reals:
    fits = np.array(part[key], dtype=object).shape == shape
    require(fits, f"{key!r} does not match its classes and features")
    return np.array(part[key], dtype=float)


def _encoding(features: list[dict[str, Any]]) -> Encoding:
    fills, levels, logarithms = [], {}, {}
    for position, own in enumerate(features):
        fill, fault = own["fill"], f"the values of {own['name']!r} do not agree"
        if "levels" in own:
            levels[position] = known = tuple(own["levels"])
            require(len(set(known)) == len(known) > 0 and fill in (*known, None), fault)
            fill = np.nan if fill is None else known.index(fill)
        elif own["log2"]:
            # Format 1 has no floor, and refuses the values that would need one.
            offset, floor = own.get("offset", 0.0), own.get("floor", fill)
            require(min(offset, floor, fill) >= 0 and offset + floor > 0, fault)
            logarithms[position] = Logarithm(float(offset), float(floor))
        fills.append(fill)
    names = Names(own["name"] for own in features)
    informative = np.array([own.get("informative_absence", False) for own in features], dtype=bool)
    return Encoding(names, np.array(fills, dtype=float), levels, logarithms, informative)


def _training(
    part: dict[str, Any], encoding: Encoding, n_outputs: int, n_baselines: int
) -> Training:
    profiles = [Levels(**own) if "shares" in own else Numbers(**own) for own in part["profiles"]]
    found = [
        len(own.shares) if isinstance(own, Levels) else (len(own.quantiles), len(own.limits))
        for own in profiles
    ]
    expected = [
        len(encoding.levels[at]) if at in encoding.levels else (5, 2)
        for at in range(len(encoding.names))
    ]
    require(found == expected, "'profiles' does not match its features")
    return Training(
        n_rows=part["n_rows"],
        profiles=profiles,
        baseline=_array(part, "baseline", (n_baselines,)),
        neutral=_array(part, "neutral", (n_outputs, len(encoding.terms))),
        output_sds=_array(part, "output_sds", (n_outputs,)),
        class_shares=_array(part, "class_shares", (n_baselines,)),
    )
