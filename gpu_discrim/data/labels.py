"""Labels of any type as class codes."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from ..arrays import Integers
from ..errors import InputError
from ..wording import list_text, suggestion
from .numbers import on_host

MAX_CLASSES = 64


def encode_labels(
    labels: Any, n_rows: int, classes: Sequence[Any] | None, positive: Any
) -> tuple[Integers, tuple[Any, ...]]:
    """Each row's class code, or −1 outside `classes`; and the classes, the positive one last."""
    codes, found = _factorise(labels, n_rows)
    wanted = found if classes is None else [_match(label, found) for label in _listed(classes)]
    kept = [label for label in found if label in wanted]
    _refuse_spelling_variants(kept)
    if len(kept) < 2:
        raise InputError(
            f"There is only one class, {list_text(kept)}. A discriminant needs two or more."
        )
    if classes is None and 2 < len(found) <= MAX_CLASSES:
        _refuse_lone_rows(codes, found)
    new_codes = {label: code for code, label in enumerate(kept)}
    if positive is not None:
        positive = _match(positive, kept)
        new_codes = {label: int(label == positive) for label in kept}
        others = [label for label in kept if label != positive]
        kept = [others[0] if len(others) == 1 else f"not {positive}", positive]
    if len(kept) > MAX_CLASSES:
        raise InputError(
            f"The labels take {len(kept):,} different values, and the limit is {MAX_CLASSES} "
            "classes. Is this the column that holds the classes?"
        )
    return np.array([new_codes.get(label, -1) for label in found])[codes], tuple(kept)


def _listed(classes: Sequence[Any]) -> list[Any]:
    listed = [classes] if isinstance(classes, str) else list(classes)
    if len(listed) < 2:
        raise InputError(f"classes must name at least two classes, not {listed!r}.")
    return listed


def _factorise(labels: Any, n_rows: int) -> tuple[Integers, list[Any]]:
    # A plain list keeps its objects: NumPy would turn NaN among strings into 'nan'.
    array = np.asarray(on_host(labels), dtype=object if isinstance(labels, list | tuple) else None)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"y must hold one label for each of the {n_rows:,} rows of X; its shape is "
            f"{array.shape}."
        )
    if array.dtype == object:
        seen: dict[Any, int] = {}
        codes = np.array([seen.setdefault(label, len(seen)) for label in array.ravel()])
        found = [label.item() if isinstance(label, np.generic) else label for label in seen]
    else:
        unique, codes = np.unique(array.ravel(), return_inverse=True)
        found = unique.tolist()
    for code, label in enumerate(found):
        if _is_missing(label):
            row = int(np.argmax(codes == code)) + 1
            raise InputError(f"The label in data row {row} is missing. Label or remove that row.")
    try:
        order = sorted(range(len(found)), key=lambda code: found[code])
    except TypeError:
        order = sorted(range(len(found)), key=lambda code: str(found[code]))
    return np.argsort(order)[codes], [found[code] for code in order]


def _is_missing(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    # NaN differs from itself, and pandas' NA answers with neither True nor False.
    return label is None or (label == label) is not True


def _match(label: Any, found: list[Any]) -> Any:
    for candidate in found:
        if candidate == label or str(candidate) == str(label):
            return candidate
    raise InputError(f"There is no class {label!r}. {suggestion(str(label), map(str, found))}")


def _refuse_spelling_variants(classes: list[Any]) -> None:
    """Among three or more classes, a slip of case or spacing would pass as a class of its own."""
    spellings: dict[str, Any] = {}
    for label in classes if len(classes) > 2 else ():
        other = spellings.setdefault(
            "".join(normalize("NFKC", str(label)).split()).casefold(), label
        )
        if other is not label:
            raise InputError(
                f"The labels {other!r} and {label!r} differ only in case or spaces. Spell them "
                "alike if they are one class, or rename one if they are two."
            )


def _refuse_lone_rows(codes: Integers, classes: list[Any]) -> None:
    """A mistyped label would otherwise pass as a class of its own."""
    counts = np.bincount(codes)
    if counts.min() == 1:
        code = int(counts.argmin())
        row = np.argmax(codes == code) + 1
        raise InputError(
            f"Too few rows in class {classes[code]!r}: only data row {row} has that label. "
            "Correct it if it is a slip, or name the classes to use with --classes."
        )


from typing import NamedTuple


class Labels(NamedTuple):
    codes: Any
    classes: Any
    notices: Any


_old = encode_labels


def encode_labels(*a):
    return Labels(*_old(*a), [])


def encode_groups(g, n):
    return _factorise(g, n)[0]


def encode_check(c, n):
    return np.asarray(c)
