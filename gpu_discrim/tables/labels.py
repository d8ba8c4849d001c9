"""Labels, groups and check rows of any type as codes."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..utils.arrays import Integers, Mask, on_host
from ..utils.wording import list_text, option_text, suggestion
from .cells import distinct, folded, is_blank

MAX_CLASSES = 64
_FIT_WORDS = ("0", "false", "no", "a", "train", "training")
_CHECK_WORDS = ("1", "true", "yes", "b", "check", "test")


class Labels(NamedTuple):
    codes: Integers
    """−1 for a row without a label, or outside the classes that were asked for."""
    classes: tuple[Any, ...]
    """Sorted, but a positive class comes last."""
    notices: list[str]


def encode_labels(labels: Any, n_rows: int, classes: Sequence[Any] | None, positive: Any) -> Labels:
    codes, found = _factorise(labels, n_rows, "y", "label")
    if not found:
        raise InputError("No row has a label. Is this the column that holds the classes?")
    codes, found, notices = _merge_spellings(codes, found)
    if len(unlabelled := np.flatnonzero(codes < 0)):
        rows = "row" if len(unlabelled) == 1 else "rows"
        notices.append(
            f"Dropped {len(unlabelled):,} {rows} without a label: data {rows} "
            f"{list_text((unlabelled + 1).tolist())}."
        )
    kept = found
    if classes is not None:
        wanted = [_match(label, found) for label in _listed(classes)]
        kept = [label for label in found if label in wanted]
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
    return Labels(_recode(codes, found, new_codes), tuple(kept), notices)


def encode_groups(groups: Any, n_rows: int, used: Mask | bool = True) -> Integers:
    """Spellings are merged: a group split in two could lie on both sides of a split."""
    codes, found = _factorise(groups, n_rows, "groups", "group")
    codes = _merge_spellings(codes, found)[0]
    if (missing := (codes < 0) & used).any():
        raise InputError(
            f"The group in data row {missing.argmax() + 1} is missing. Fill it in or remove it."
        )
    return codes


def encode_check(check: Any, n_rows: int, used: Mask | bool = True) -> Mask:
    """True for the check rows."""
    codes, found = _factorise(check, n_rows, "check", "value")
    words = list(map(_spelling_key, found))
    is_known = np.array([*(word in _FIT_WORDS + _CHECK_WORDS for word in words), False])[codes]
    is_known |= np.logical_not(used)
    if not is_known.all():
        row = int(is_known.argmin())
        held = "nothing" if codes[row] < 0 else repr(found[codes[row]])
        raise InputError(
            f"The check column holds {held} in data row {row + 1}. Mark the training and the check "
            "rows with False and True, 0 and 1, no and yes, A and B, or train and test."
        )
    return np.array([*(word in _CHECK_WORDS for word in words), False])[codes]


def _listed(classes: Sequence[Any]) -> list[Any]:
    listed = [classes] if isinstance(classes, str) else list(classes)
    if len(listed) < 2:
        raise InputError(
            f"{option_text('classes')} must name at least two classes, not {listed!r}."
        )
    return listed


def _factorise(column: Any, n_rows: int, argument: str, item: str) -> tuple[Integers, list[Any]]:
    """Each row's code, or −1 if it is blank; and the values, sorted."""
    if hasattr(column, "to_list") and not isinstance(getattr(column, "dtype", None), np.dtype):
        column = column.to_list()  # Nullable integers would become floats on the way to NumPy.
    elif hasattr(column, "mask") and np.ma.is_masked(column):
        column = column.tolist()
    # A plain list keeps its objects: NumPy would turn NaN among strings into 'nan'.
    array = np.asarray(on_host(column), dtype=object if isinstance(column, list | tuple) else None)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{argument} must hold one {item} for each of the {n_rows:,} rows of X; its shape is "
            f"{array.shape}."
        )
    codes, values = distinct(array.ravel())
    found = _sorted([value for value in values if not is_blank(value)])
    return _recode(codes, values, {value: code for code, value in enumerate(found)}), found


def _sorted(values: list[Any]) -> list[Any]:
    with suppress(TypeError, ValueError):
        # A file's labels come as text, in which '+1' would precede '-1', and '10' precede '2'.
        if all(isinstance(value, str) and math.isfinite(float(value)) for value in values):
            return sorted(values, key=lambda value: (float(value), value))
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=str)


def _recode(codes: Integers, values: list[Any], new_codes: dict[Any, int]) -> Integers:
    return np.array([*(new_codes.get(value, -1) for value in values), -1], dtype=np.int64)[codes]


def _spelling_key(label: Any) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", folded(str(label)))


def _merge_spellings(codes: Integers, found: list[Any]) -> tuple[Integers, list[Any], list[str]]:
    """A slip of case or spacing would pass as a class. The commonest spelling names the class."""
    if not any(isinstance(label, str) for label in found):
        return codes, found, []
    spellings: dict[str, list[Any]] = {}
    for code in np.argsort(-np.bincount(codes + 1)[1:], kind="stable").tolist():
        spellings.setdefault(_spelling_key(found[code]), []).append(found[code])
    # If one class would be left, case is what tells the classes apart, as in AA, Aa and aa.
    if len(spellings) in (1, len(found)):
        return codes, found, []
    alike = {labels[0]: labels for labels in spellings.values()}
    merged = _sorted(list(alike))
    new_codes = {label: code for code, name in enumerate(merged) for label in alike[name]}
    notices = [
        f"Took {list_text(alike[name][1:])} for another spelling of the label {name!r}."
        for name in merged
        if len(alike[name]) > 1
    ]
    return _recode(codes, found, new_codes), merged, notices


def _match(label: Any, found: list[Any]) -> Any:
    for candidate in found:
        if candidate == label or str(candidate) == str(label):
            return candidate
    alike = [candidate for candidate in found if _spelling_key(candidate) == _spelling_key(label)]
    if len(alike) == 1:
        return alike[0]
    raise InputError(f"There is no class {label!r}. {suggestion(str(label), map(str, found))}")


def _refuse_lone_rows(codes: Integers, classes: list[Any]) -> None:
    """A mistyped label would otherwise pass as a class of its own."""
    counts = np.bincount(codes + 1)[1:]
    if counts.min() == 1:
        code = int(counts.argmin())
        row = np.argmax(codes == code) + 1
        raise InputError(
            f"Too few rows in class {classes[code]!r}: only data row {row} has that label. "
            "Correct it if it is a slip, or name the classes to use with "
            f"{option_text('classes')}."
        )
