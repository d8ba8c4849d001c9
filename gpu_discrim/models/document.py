"""A saved model's JSON: its keys, their types and its checksum. docs/models.md has the format."""

import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..tables.encoding import Encoding

FORMAT, VERSION = "gpu_discrim model", 2


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


_TESTS: dict[str, Callable[[Any], bool]] = {
    "a finite number": _is_number,
    "a positive number": lambda value: _is_number(value) and value > 0,
    "a count": lambda value: type(value) is int and 0 <= value < 2**53,
    "text": lambda value: type(value) is str,
    "true or false": lambda value: type(value) is bool,
    "null": lambda value: value is None,
    "a label": lambda value: type(value) in (str, bool) or _is_number(value),
}
NUMBER, POSITIVE, COUNT, TEXT, TRUTH, NULL, LABEL = _TESTS

# A shape is one of those, a list of one shape, an object with exactly some keys, or a tuple of
# alternatives.
_FEATURE = {"name": TEXT, "index": COUNT}
_NUMERIC = _FEATURE | {"log2": TRUTH, "fill": NUMBER}
_CATEGORY = _FEATURE | {"levels": [TEXT], "fill": TEXT}
_ABSENCE = {"informative_absence": TRUTH}
_CLASSES = {"classes": [LABEL], "costs": [POSITIVE]}
_LINEAR = {
    "format": TEXT,
    "version": COUNT,
    "n_inputs": COUNT,
    "missing": TEXT,
    "coefficients": [[NUMBER]],
    "intercepts": [NUMBER],
}
_PROFILE = (
    {"missing": NUMBER, "mean": NUMBER, "sd": NUMBER, "quantiles": [NUMBER], "limits": [NUMBER]},
    {"shares": [NUMBER]},
)
_TRAINING = {
    "n_rows": COUNT,
    "profiles": [_PROFILE],
    "baseline": [NUMBER],
    "neutral": [[NUMBER]],
    "output_sds": [NUMBER],
    "class_shares": [NUMBER],
}
_FIRST = _LINEAR | _CLASSES | {"features": [(_NUMERIC, _CATEGORY)]}
_SECOND = _LINEAR | {
    "features": [
        (
            _NUMERIC | _ABSENCE,
            _NUMERIC | _ABSENCE | {"offset": NUMBER, "floor": NUMBER},
            _CATEGORY | _ABSENCE | {"fill": (TEXT, NULL)},
        )
    ],
    "codes": [{"column": (TEXT, NULL), "value": TEXT, "is_missing": TRUTH}],
    "terms": [TEXT],
    "training": (_TRAINING, NULL),
    "checksum": TEXT,
}
_QUADRATIC = {"centres": [NUMBER], "training": _TRAINING}
_SHAPES = {
    1: (_FIRST | {"terms": [TEXT]}, _FIRST),
    2: (_SECOND | _CLASSES, _SECOND | _CLASSES | _QUADRATIC, _SECOND | {"target": TEXT}),
}


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def check_document(document: dict[str, Any]) -> None:
    """Raises ValueError for a wrong key, type or checksum."""
    version: Any = document.get("version")
    require(type(version) is int and version in _SHAPES, "it has no known version")
    _check(document, _SHAPES[version], "the file")
    if "checksum" in document:
        require(document["checksum"] == _checksum(document), "it was changed after it was saved")


def _check(value: Any, shape: Any, place: str) -> None:
    if isinstance(shape, tuple):
        shape = min(shape, key=lambda alternative: _distance(value, alternative))
    if isinstance(shape, str):
        require(_TESTS[shape](value), f"{place} should be {shape}")
    elif isinstance(shape, list):
        require(type(value) is list, f"{place} should be a list")
        for item in value:
            _check(item, shape[0], f"an item of {place}")
    else:
        require(type(value) is dict, f"{place} should be an object")
        for key in sorted(shape.keys() ^ value.keys()):
            raise ValueError(f"{place} {'lacks' if key in shape else 'has a stray'} {key!r}")
        for key, own in shape.items():
            _check(value[key], own, repr(key))


def _distance(value: Any, shape: Any) -> float:
    """The nearest alternative is the one to judge by."""
    if isinstance(shape, str):
        return 0 if _TESTS[shape](value) else np.inf
    return len(shape.keys() ^ value.keys()) if type(value) is dict else np.inf


def _checksum(document: dict[str, Any]) -> str:
    """Of the content, which a tool leaves alone when it reorders keys or writes 1.0 as 1."""
    content = json.dumps({key: value for key, value in document.items() if key != "checksum"})
    plain = json.loads(content, parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def as_text(model: dict[str, Any]) -> str:
    document = {"format": FORMAT, "version": VERSION, **model}
    document["checksum"] = _checksum(document)
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def describe_features(encoding: Encoding, indices: Sequence[int]) -> list[dict[str, Any]]:
    features = []
    for position, (name, index) in enumerate(zip(encoding.names, indices, strict=True)):
        own: dict[str, Any] = {"name": name, "index": index}
        fill = float(encoding.fills[position])
        if (levels := encoding.levels.get(position)) is not None:
            own |= {"levels": list(levels), "fill": None if np.isnan(fill) else levels[int(fill)]}
        elif (logarithm := encoding.logarithms.get(position)) is not None:
            own |= {"log2": True, **logarithm._asdict(), "fill": fill}
        else:
            own |= {"log2": False, "fill": fill}
        features.append(own | {"informative_absence": bool(encoding.informative[position])})
    return features
