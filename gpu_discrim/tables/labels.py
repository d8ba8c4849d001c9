"""Labels and groups of any type as codes."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from ..errors import InputError
from ..utils.arrays import Integers, Mask
from ..utils.wording import list_text, option_text, suggestion
from .cells import is_genotype, number_in, text_of
from .factors import as_whole, factorise, in_order, name_of, recode, spelling_key
from .missing import NO_CODES, MissingCodes
from .sentinels import sentinel_advice, sentinels_in

MAX_CLASSES = 64
# A spelling this many times rarer than another is a slip, even of a genotype.
_SLIP_RATIO = 5
_NO_LABELS = "No row has a label. Is this the column that holds the classes?"


class Labels(NamedTuple):
    codes: Integers
    """−1 for a row without a label, or outside the classes that were asked for."""
    classes: tuple[Any, ...]
    """Sorted, but a positive class comes last."""
    notices: list[str]


def encode_labels(
    labels: Any,
    n_rows: int,
    classes: Sequence[Any] | None,
    positive: Any,
    declared: MissingCodes = NO_CODES,
) -> Labels:
    codes, found = factorise(labels, n_rows, "y", "label")
    if not found:
        raise InputError(_NO_LABELS)
    named = [] if classes is None else list(map(str, _listed(classes)))
    verdicts = declared.verdicts(name_of(labels))
    present = present_labels(found, verdicts | dict.fromkeys(named, False))
    codes, found = recode(codes, found, {own: at for at, own in enumerate(present)}), present
    if classes is None:
        _refuse_coded_class(codes, found, verdicts)
    codes, found, notices = _merge_spellings(codes, found, named)
    if len(unlabelled := np.flatnonzero(codes < 0)):
        rows = "row" if len(unlabelled) == 1 else "rows"
        notices.append(
            f"Dropped {len(unlabelled):,} {rows} without a label: data {rows} "
            f"{list_text((unlabelled + 1).tolist())}."
        )
    kept = found
    if classes is not None:
        wanted = [match_label(label, found) for label in _listed(classes)]
        kept = [label for label in found if label in wanted]
    if len(kept) < 2:
        raise InputError(
            f"There is only one class, {list_text(kept)}. A discriminant needs two or more."
        )
    if classes is None and 2 < len(found) <= MAX_CLASSES:
        _refuse_lone_rows(codes, found)
    new_codes = {label: code for code, label in enumerate(kept)}
    if positive is not None:
        positive = match_label(positive, kept)
        new_codes = {label: int(label == positive) for label in kept}
        others = [label for label in kept if label != positive]
        kept = [others[0] if len(others) == 1 else f"not {positive}", positive]
    if len(kept) > MAX_CLASSES:
        raise InputError(
            f"The labels take {len(kept):,} different values, and the limit is {MAX_CLASSES} "
            "classes. Is this the column that holds the classes?"
        )
    return Labels(recode(codes, found, new_codes), tuple(kept), notices)


def encode_known_labels(
    labels: Any,
    n_rows: int,
    known: tuple[Any, ...],
    classes: Sequence[Any] | None,
    declared: MissingCodes,
) -> Labels:
    """As positions in a rule's `known` classes. `classes` names the labels whose rows are used."""
    codes, found = factorise(labels, n_rows, "y", "label")
    verdicts = declared.verdicts(name_of(labels)) | dict.fromkeys(map(str, known), False)
    used = [label for label in found if not _is_declared_missing(label, verdicts)]
    n_unlabelled = np.count_nonzero(recode(codes, found, dict.fromkeys(used, 0)))
    notices = [f"Left out {n_unlabelled:,} rows without a label."][:n_unlabelled]
    if classes is not None:
        listed = [classes] if isinstance(classes, str) else classes
        wanted = {spelling_key(match_label(label, found)) for label in listed}
        used = [label for label in used if spelling_key(label) in wanted]
    if not used:
        raise InputError(_NO_LABELS)
    new_codes = {}
    for label in used[: 4 * MAX_CLASSES]:
        with suppress(InputError):
            new_codes[label] = known.index(match_label(label, list(known)))
    unknown = [label for label in used if label not in new_codes]
    # A rule for one class against the rest does not record what the rest were.
    # Where that class is absent, it may be among them under another name.
    is_rest = known[0] == f"not {known[1]}" and (1 in new_codes.values() or classes is not None)
    if unknown and is_rest and len(used) <= MAX_CLASSES:
        notices.append(f"Counted {list_text(unknown)} as {known[0]!r}.")
        new_codes |= dict.fromkeys(unknown, 0)
    elif unknown:
        row = np.argmax(codes == found.index(unknown[0])) + 1
        raise InputError(
            f"The rule does not know the label {list_text(unknown)}, first in data row {row}. Its "
            f"classes are {list_text(known)}. Write the labels as in training, or name those to "
            f"use with {option_text('classes')}."
        )
    return Labels(recode(codes, found, new_codes), known, notices)


def present_labels(found: Sequence[Any], verdicts: dict[str, bool]) -> list[Any]:
    """Without the declared codes. But −1 may be a code in the features and one of two classes."""
    present = [label for label in found if not _is_declared_missing(label, verdicts)]
    return present if len(present) > 1 else list(found)


def _is_declared_missing(label: Any, verdicts: dict[str, bool]) -> bool:
    return bool(verdicts) and verdicts.get(as_whole(text_of(label, ()) or ""), False)


def _refuse_coded_class(codes: Integers, found: list[Any], declared: dict[str, bool]) -> None:
    numbers = [number_in(str(label)) for label in found[: MAX_CLASSES + 1]]
    if len(found) < 3 or len(found) > MAX_CLASSES or None in numbers:
        return
    coded = sentinels_in(np.array([*numbers, np.nan])[codes], declared, 1)
    # Classes are often numbered with these two.
    if coded := [text for text in coded if text not in ("-1", "9")]:
        raise InputError(
            f"The label {coded[0]} lies apart from the others. {sentinel_advice(coded)}"
        )


def encode_groups(
    groups: Any, n_rows: int, used: Mask | bool = True, declared: MissingCodes = NO_CODES
) -> Integers:
    """Spellings are merged: a group split in two could lie on both sides of a split."""
    codes, found = factorise(groups, n_rows, "groups", "group")
    if verdicts := declared.verdicts(name_of(groups)):
        # A subject may well have the number 99, so only words count.
        is_gap = [number_in(str(own)) is None and verdicts.get(str(own)) for own in found]
        codes = np.where(np.array([*is_gap, True], dtype=bool)[codes], -1, codes)
    codes = _merge_spellings(codes, found)[0]
    if (missing := (codes < 0) & used).any():
        raise InputError(
            f"The group in data row {missing.argmax() + 1} is missing. Fill it in or remove it."
        )
    return codes


def _listed(classes: Sequence[Any]) -> list[Any]:
    listed = [classes] if isinstance(classes, str) else list(classes)
    if len(listed) < 2:
        raise InputError(
            f"{option_text('classes')} must name at least two classes, not {listed!r}."
        )
    return listed


def _by_case(labels: list[Any]) -> dict[str, list[Any]]:
    cased: dict[str, list[Any]] = {}
    for label in labels:
        cased.setdefault(as_whole("".join(normalize("NFKC", str(label)).split())), []).append(label)
    return cased


def _case_has_meaning(labels: list[Any], counts: dict[Any, int], named: Collection[str]) -> bool:
    """Of labels that differ only in case or spaces."""
    cased = _by_case(labels)
    if sum(any(str(label) in named for label in own) for own in cased.values()) > 1:
        return True
    sizes = [sum(counts[label] for label in own) for own in cased.values()]
    return is_genotype(str(labels[0])) and (len(sizes) > 2 or _SLIP_RATIO * min(sizes) > max(sizes))


def _merge_spellings(
    codes: Integers, found: list[Any], named: Collection[str] = ()
) -> tuple[Integers, list[Any], list[str]]:
    """A slip of case or spacing would pass as a class. The commonest spelling names the class."""
    keys = list(map(spelling_key, found)) if any(isinstance(own, str) for own in found) else found
    if len(set(keys)) == len(found):
        return codes, found, []
    counts = dict(zip(found, np.bincount(codes + 1)[1:].tolist(), strict=True))
    spellings: dict[str, list[Any]] = {}
    for label, key in sorted(zip(found, keys, strict=True), key=lambda own: -counts[own[0]]):
        spellings.setdefault(key, []).append(label)
    classes: list[list[Any]] = []
    for labels in spellings.values():
        # If one class would be left, case is what tells the classes apart.
        is_cased = len(spellings) == 1 or _case_has_meaning(labels, counts, named)
        classes += _by_case(labels).values() if is_cased else [labels]
    alike = {labels[0]: labels for labels in classes}
    merged = in_order(list(alike))
    new_codes = {label: code for code, name in enumerate(merged) for label in alike[name]}
    notices = [
        f"Took {list_text(alike[name][1:])} for another spelling of the label {name!r}."
        for name in merged
        if len(alike[name]) > 1
    ]
    return recode(codes, found, new_codes), merged, notices


def match_label(label: Any, found: list[Any]) -> Any:
    for candidate in found:
        if candidate == label or str(candidate) == str(label):
            return candidate
    alike = [candidate for candidate in found if spelling_key(candidate) == spelling_key(label)]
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
