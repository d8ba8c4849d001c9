"""What every diagnostic asks of its input: two classes, and some features that vary."""

from typing import Any, NamedTuple, cast

import numpy as np

from ..data.classes import Classes
from ..data.prepared import Prepared, prepare
from ..data.sample import take_sample
from ..errors import InputError
from ..options import Options
from ..tables.frames import as_frame
from ..tables.names import Features
from ..utils.arrays import Integers
from ..utils.wording import list_text, option_text


class _AnySize(Classes):
    def check_enough_rows(self) -> None:
        """No diagnostic needs a variance within classes."""
        if self.shortage(slice(None)):
            super().check_enough_rows()


class TwoClasses(NamedTuple):
    prepared: Prepared
    features: list[int]
    """The positions of those that are wanted and not constant."""
    notices: list[str]

    @property
    def outcome(self) -> Classes:
        return cast(Classes, self.prepared.outcome)

    def independent(self, rows: Integers, notices: list[str]) -> Integers:
        """Of these rows, the first of each group in each class."""
        if (groups := self.prepared.settings.groups) is None:
            return rows
        firsts = np.unique(2 * groups[rows] + self.outcome.codes[rows], return_index=True)[1]
        if len(firsts) < len(rows):
            notices.append(
                f"The method needs independent rows, and so uses {len(firsts):,} of {len(rows):,}: "
                "the first of each group in each class."
            )
        return rows[np.sort(firsts)]


def take_two_classes(
    X: Any,
    y: Any,
    features: Features | None,
    exclude: Features,
    **others: Any,
) -> TwoClasses:
    """The `others` are options of `search`."""
    wanted: list[int] = []
    if features is not None:
        names = as_frame(X).names
        wanted = names.find(features)
        exclude = sorted(set(range(len(names))).difference(wanted).union(names.find(exclude)))
    options = Options(include=wanted, exclude=exclude, **others)
    sample = take_sample(X, y, options, _AnySize, including="features")
    if len(found := cast(Classes, sample.outcome).classes) != 2:
        raise InputError(
            f"This method compares two classes, and there are {len(found)}: {list_text(found)}. "
            f"Choose two with {option_text('classes', ['A', 'B'])}, or set one against the rest "
            f"with {option_text('positive', 'A')}."
        )
    prepared = prepare(sample, options)
    dataset, notices = prepared.dataset, list(prepared.notices)
    varies = dataset.blocks.reduce(np.logical_or, dataset.values.any(axis=1))
    offered = sorted(set(range(dataset.n_features)).difference(prepared.unused))
    if not varies[offered].any():
        raise InputError("No feature is left that varies. Choose other columns, or exclude fewer.")
    if constant := [dataset.names[feature] for feature in offered if not varies[feature]]:
        notices.append(f"Left out as constant: {list_text(constant)}.")
    return TwoClasses(prepared, [feature for feature in offered if varies[feature]], notices)
