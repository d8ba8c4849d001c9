"""`validate`: a fitted rule or equation, judged on new rows whose outcome is known."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from ..data.classes import Classes
from ..data.grouping import find_groups
from ..data.outcome import Outcome
from ..data.replicates import independent_units
from ..data.target import Target
from ..errors import InputError
from ..models.doubts import doubt_notices
from ..models.linear import LinearModel
from ..models.loading import load
from ..models.rule import Rule
from ..options import Options
from ..tables.factors import name_of
from ..tables.frames import as_frame, refuse_other_order
from ..tables.labels import encode_groups, encode_known_labels, match_label
from ..tables.missing import declare_codes
from ..tables.table import Table, as_known_table, as_table, refuse_other_width
from ..utils.arrays import Integers, Mask
from ..utils.checks import check_probability
from ..utils.markup import Block, Details, Grid, Paragraph, section
from ..utils.wording import list_text
from .classes import SPECIFICITY, ClassMeasures, measure_classes, refuse_specificity
from .evaluation import Evaluation, HeldOut, Origins
from .metrics import Design
from .shift import Shift, find_shifts, looks_like_training
from .target import TargetMeasures, measure_target

_MOST_SHIFTS = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validated(Evaluation):
    """What `validate` reports of a rule and of an equation alike."""

    n_rows: int
    """The number of rows judged: those that have an outcome and got a prediction."""
    unanswered: tuple[int, ...]
    """The positions in `X` of rows with an outcome but no prediction. No measure counts them."""
    shifted: dict[str, Shift] | None
    """The model's features whose distribution differs from training. `None` if the model does not
    record its training rows, or a class has no rows."""

    @abstractmethod
    def _describe_unanswered(self) -> str: ...

    def answer(self) -> Iterator[Block]:
        yield self._headline()
        yield Paragraph(self._verdict())
        if self.unanswered:
            n_all = self.n_rows + len(self.unanswered)
            yield Paragraph(
                f"{len(self.unanswered):,} of {n_all:,} rows got no answer, and are in no "
                f"measure.{self._describe_unanswered()}"
            )
        features = list_text(self.model.features, 30, str)
        yield Paragraph(f"Judged on {self.n_rows:,} rows, by {features}.")
        if self.model.training is None:
            yield Paragraph(
                "This model does not record its training rows, so no shift can be seen."
            )
        elif self.shifted is None:
            yield Paragraph("A shift since training cannot be told from the absence of a class.")
        elif self.shifted:
            yield Paragraph(f"Shifted since training: {list_text(self.shifted, show=str)}.")
        else:
            yield Paragraph("No feature has clearly shifted since training.")

    def evidence(self) -> Iterator[Block]:
        yield from self._measures()
        yield from self._describe_sites()
        if self.shifted:
            rows = [
                [name, ", ".join(own.changes), *_moments(own)] for name, own in self.shifted.items()
            ]
            grid = Grid(["Feature", "Now", "Mean (SD) in training", "Mean (SD) now"], rows, (2, 3))
            yield from section("Shifts since training", [grid], len(rows) > _MOST_SHIFTS)
        yield Details("The weights", list(self.model.summary()))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation(ClassMeasures, Validated):
    """How a fitted rule does on new rows, as `validate` returns it. Print it for a summary."""

    def _verdict(self) -> str:
        if absent := [label for label in self.classes if label not in self.class_errors]:
            return (
                f"No row is of class {list_text(absent, show=str)}, so this says nothing of how "
                "well that is found."
            )
        opening = "The rule beats guessing" if self.beats_guessing else "It may be mere guessing"
        return f"{opening}: {self._versus_guessing()}"

    def _describe_unanswered(self) -> str:
        n_lost = len(self.unanswered)
        worst = (self.error * self.n_rows + n_lost) / (self.n_rows + n_lost)
        return f" Counted as wrong, they would make the error {worst:.1%}."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RegressionValidation(TargetMeasures, Validated):
    """How a fitted equation does on new rows, as `validate` returns it. Print it for a summary."""

    def _verdict(self) -> str:
        opening = "The equation beats" if self.beats_guessing else "It may be no better than"
        return f"{opening} predicting these rows' mean: {self._versus_guessing()}"

    def _describe_unanswered(self) -> str:
        return ""


def _moments(shift: Shift) -> list[str]:
    pairs = (shift.training_mean, shift.training_sd), (shift.mean, shift.sd)
    return ["" if mean is None else f"{mean:.4g} ({sd:.4g})" for mean, sd in pairs]


def validate(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    positive: Any = None,
    classes: Sequence[Any] | None = None,
    specificity: float = SPECIFICITY,
    extrapolate: bool = False,
    missing_values: Any = (),
    real_values: Any = (),
) -> Any:
    """Judge a fitted rule or equation on rows that played no part in choosing or fitting it.

    Args:
        model: A `Rule` or an `Equation`, a result or fitted estimator that holds one, or the path
            of a saved one.
        X: The new rows. A data frame's columns are found by name, and an array's by position.
        y: Each row's true class or number. Rows without one are left out.
        groups: Each row's subject or site, so that the intervals allow for rows that are alike. By
            default from an identifier that repeats. `False` takes every row as independent.
        positive: Of two classes, the one that sensitivity refers to. By default the rule's second.
        classes: Use only the rows with these labels.
        specificity: With two classes, the specificity at which to report the sensitivity and its
            cut-off.
        extrapolate: Also judge the rows far outside the training range.
        missing_values: Codes for a missing value, besides those declared in training.
        real_values: Values that only look like such codes.

    Returns:
        A `Validation` for a rule, or a `RegressionValidation` for an equation.

    Raises:
        InputError: The model, the data or the options cannot be used.
    """
    model = _as_model(model)
    own = declare_codes(missing_values, real_values)
    check_probability("specificity", specificity)
    refuse_other_order(X, y=y, groups=groups)
    refuse_other_width(X, model.n_inputs)
    own = own.for_columns(as_frame(X).names, [name_of(y) or "y", name_of(groups) or "y"])
    model = replace(model, codes=model.codes + own)
    table = as_known_table(X, model.features, model.indices, model.categorical, model.codes)
    outputs, doubts = model.evaluate(table, extrapolate)
    if isinstance(model, Rule):
        codes, _, notices = encode_known_labels(
            y, len(outputs), model.classes, classes, model.codes
        )
        outcome: Outcome = Classes(codes, model.classes, None, model.costs)
    else:
        Options(classes=classes, positive=positive).refuse(
            ["classes", "positive"], "on an equation"
        )
        refuse_specificity(specificity, "on an equation")
        outcome, notices = Target.read_numbers(y, len(outputs), model.codes)
    known, answered = outcome.strata >= 0, np.isfinite(outputs).all(axis=1)
    notices += doubt_notices(model, doubts, extrapolate)
    if len(rows := np.flatnonzero(known & answered)) < 2:
        raise InputError(" ".join(["Fewer than two rows have an outcome and an answer.", *notices]))
    if looks_like_training(model, table.rows(rows)):
        notices.append("These seem to be the training rows, so every figure here is optimistic.")
    found = _read_groups(X, table, outcome, groups, notices)
    units = np.arange(len(outputs))
    if found is not None:
        units[known] = independent_units(found[known], outcome.values[known])
    held_out = HeldOut(
        rows, outcome.values[rows], outcome.decide(outputs[rows]), outputs[rows], 0 * rows
    )
    design, origins = Design(units[rows], 1.0), Origins.read(X, groups, found)
    shared: dict[str, Any] = {
        "model": model,
        "held_out": held_out,
        "design": design,
        "origins": origins,
        "n_rows": len(rows),
        "unanswered": tuple(np.flatnonzero(known & ~answered).tolist()),
        "shifted": _shifts(model, table, outcome, known, units),
    }
    if isinstance(model, Rule):
        code = _positive_code(model, positive, specificity)
        measures = measure_classes(model.classes, held_out, design, origins, specificity, code)
        return Validation(**shared, **measures, notices=tuple(notices))
    guessing = (held_out.labels - held_out.labels.mean()) ** 2
    measures = measure_target(held_out, design, origins, guessing)
    return RegressionValidation(**shared, **measures, notices=tuple(notices))


def _as_model(given: Any) -> LinearModel:
    if isinstance(given, str | PathLike):
        return load(given)
    for holder in (given, getattr(given, "result_", None)):
        if isinstance(model := getattr(holder, "model", holder), LinearModel):
            return model
    raise InputError(
        "The first argument must be a rule, an equation, a result or fitted estimator that holds "
        f"one, or the path of a saved one. This is a {type(given).__name__}."
    )


def _positive_code(rule: Rule, positive: Any, specificity: float) -> int:
    if len(rule.classes) > 2:
        circumstance = "with more than two classes, each of which is set against the rest"
        Options(positive=positive).refuse(["positive"], circumstance)
        refuse_specificity(specificity, "with more than two classes")
    return 1 if positive is None else rule.classes.index(match_label(positive, list(rule.classes)))


def _read_groups(
    X: Any, table: Table, outcome: Outcome, groups: Any, notices: list[str]
) -> Integers | None:
    if groups is False:
        return None
    if groups is not None:
        return encode_groups(groups, len(table.numbers), outcome.strata >= 0, table.codes)
    # Columns that the model does not read may be in any state, so only their names are heeded.
    repeats = as_table(X, exclude=range(len(as_frame(X).names)), codes=table.codes).repeats
    return find_groups(replace(table, repeats=repeats), outcome, range(len(table.names)), notices)


def _shifts(
    model: LinearModel, table: Table, outcome: Outcome, known: Mask, units: Integers
) -> dict[str, Shift] | None:
    strata = outcome.strata[known]
    weights = 1 / np.bincount(strata)[strata]
    if isinstance(model, Rule) and model.training is not None:
        if outcome.shortage(known):
            return None
        weights *= model.training.class_shares[strata]
    return find_shifts(model, table.rows(known), weights, Design(units[known], 1.0).n_units)
