"""The measures of a rule."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..models.rule import Rule, posteriors
from ..utils.arrays import Array, Integers, Mask, Reals
from ..utils.markup import Block, Details, Grid, Heading
from ..utils.wording import option_text
from .calibration import allowing_for_folds, brier_losses, logistic_slope
from .evaluation import Evaluation, HeldOut, Origins, cells, one_cell, plain, spread_out
from .metrics import Design, Estimate, Interval, balancing_weights, mean_ratio, share
from .ranking import OperatingPoint, auc, class_scores, operating_point

SPECIFICITY = 0.9
_WIDEST_CONFUSION = 8


class Rates(NamedTuple):
    """The rates of one class against the rest. Each is `None` if no row can tell it."""

    sensitivity: Estimate | None
    """The share of this class's rows that are assigned to it."""
    specificity: Estimate | None
    """The share of the other rows that are not."""
    ppv: Estimate | None
    """The share of the rows assigned to this class that belong to it."""
    npv: Estimate | None
    """The share of the rows assigned elsewhere that do not belong to it."""


class Site(NamedTuple):
    """A rule's figures in one group. One that its rows cannot give is `None`."""

    n_rows: int
    """The number of rows judged."""
    error: float
    """The share misclassified."""
    interval: Interval
    """The 95% interval of `error`."""
    sensitivity: float | None
    """The share found of the positive class, if there are two classes."""
    specificity: float | None
    """The share found of the other class."""
    auc: float | None
    """The area under the ROC curve."""


class Scale(NamedTuple):
    """The mean and SD of the positive class's log-odds, in a rule's own negative training rows."""

    mean: float
    sd: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassMeasures(Evaluation):
    """What `assess` and `validate` both report of a rule."""

    error_name, error_format = "Error", ".1%"

    model: Rule
    """The rule that was validated, or in `assess` the one fitted to all rows."""
    classes: tuple[Any, ...]
    """The labels, in the rule's order."""
    positive: Any
    """The class that `sensitivity` and `ppv` refer to. With more than two classes it is `None`, as
    are they, `specificity` and `npv`: see `by_class`."""
    confusion: Integers
    """Counts, with a row for each true class and a column for each predicted one."""
    balanced_error: float
    """The mean of `class_errors`."""
    balanced_interval: Interval
    """The 95% interval of `balanced_error`."""
    class_errors: dict[Any, float]
    """The share misclassified of each class's rows."""
    by_class: dict[Any, Rates]
    """The sensitivity, specificity and predictive values of each class against the rest."""
    sensitivity: float | None
    """The share of the positive rows that are called positive."""
    sensitivity_interval: Interval | None
    """The 95% interval of `sensitivity`."""
    specificity: float | None
    """The share of the negative rows that are called negative."""
    specificity_interval: Interval | None
    """The 95% interval of `specificity`."""
    ppv: float | None
    """The share of the rows called positive that are so, at this table's prevalence."""
    ppv_interval: Interval | None
    """The 95% interval of `ppv`."""
    npv: float | None
    """The share of the rows called negative that are so, at this table's prevalence."""
    npv_interval: Interval | None
    """The 95% interval of `npv`."""
    at_specificity: OperatingPoint | None
    """With two classes, the sensitivity and the cut-off at the specificity asked for."""
    ranked_scores: Reals | None
    """The scores in which that cut-off was sought, one for each entry of `held_out`."""
    auc: float | None
    """The area under the ROC curve; with more than two classes, the mean of each against the rest.
    Only rows of the same fold are compared, so it is `None` if no fold holds two classes."""
    auc_interval: Interval | None
    """The 95% interval of `auc`, from DeLong's variance on the logit scale."""
    brier: float
    """The mean squared error of the positive class's probability. With more than two classes, it is
    summed over them."""
    brier_interval: Interval
    """The 95% interval of `brier`."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values, without the model and the single rows."""
        classes = self.model.to_dict()["classes"]
        positive = None if self.positive is None else classes[self.classes.index(self.positive)]
        return super().to_dict() | {"classes": plain(classes), "positive": positive}

    def _answers(self) -> dict[str, Array]:
        held_out, names = self.held_out, np.array(self.classes, dtype=object)
        chances = zip(self.classes, posteriors(held_out.log_odds).T, strict=True)
        columns = {"observed": names[held_out.labels], "predicted": names[held_out.predicted]}
        columns |= {f"p({label})": own for label, own in chances}
        if self.positive is not None:
            scores = class_scores(held_out.log_odds)[:, self.classes.index(self.positive)]
            columns[f"log-odds({self.positive})"] = scores
        return columns

    def _versus_guessing(self) -> str:
        return (
            f"the balanced error is {self.balanced_error:.1%} "
            f"({self._error_text(*self.balanced_interval)}), and guessing gives "
            f"{1 - 1 / len(self.class_errors):.0%}."
        )

    def _measures(self) -> Iterator[Block]:
        rows = []
        if self.positive is not None:
            positive = self.positive
            (negative,) = (label for label in self.classes if label != positive)
            names = (
                f"Sensitivity (finds {positive})",
                f"Specificity (finds {negative})",
                f"Positive predictive value (says {positive})",
                f"Negative predictive value (says {negative})",
            )
            for name, rate in zip(names, self.by_class[positive], strict=True):
                rows.append([name, *cells(rate, ".1%")])
        if (point := self.at_specificity) is not None:
            name = f"Sensitivity at {100 * point.specificity:g}% specificity"
            rows.append([name, *cells((point.sensitivity, point.interval), ".1%")])
            rows.append([f"Its cut-off (log-odds of {self.positive})", f"{point.cut_off:.6g}", ""])
        slope = self.calibration_slope, self.calibration_slope_interval
        rows += [
            ["AUC", *cells((self.auc, self.auc_interval), ".3f")],
            ["Brier score", *cells((self.brier, self.brier_interval), ".3f")],
            ["Calibration slope (1 is ideal)", *cells(slope, ".2f")],
        ]
        yield Heading("Measures on new rows")
        yield Grid(["Measure", "Value", "95% interval"], rows, numeric=(1, 2))
        if self.positive is None:
            rows = [
                [str(label), *(one_cell(rate, ".0%") for rate in rates)]
                for label, rates in self.by_class.items()
            ]
            yield Heading("Each class against the rest")
            yield Grid(["Class", "Sensitivity", "Specificity", "PPV", "NPV"], rows, (1, 2, 3, 4))
        yield from self._describe_confusion()

    def _describe_confusion(self) -> Iterator[Block]:
        names, title = list(map(str, self.classes)), "Confusion matrix"
        if len(names) <= _WIDEST_CONFUSION:
            counts = ([f"{count:,}" for count in own] for own in self.confusion)
            rows = [[name, *own] for name, own in zip(names, counts, strict=True)]
            yield Heading(title)
            yield Grid(["True \\ predicted", *names], rows, tuple(range(1, len(names) + 1)))
        else:
            pairs = np.argwhere(self.confusion)
            rows = [[names[i], names[j], f"{self.confusion[i, j]:,}"] for i, j in pairs]
            yield Details(title, [Grid(["True", "Predicted", "Rows"], rows, numeric=(2,))])

    def _site_columns(self, site: Site) -> dict[str, str]:
        columns = {
            "Rows": f"{site.n_rows:,}",
            "Error": one_cell((site.error, site.interval), ".1%"),
        }
        figures = {"Sensitivity": site.sensitivity, "Specificity": site.specificity}
        for name, value in figures.items() if self.positive is not None else ():
            columns[name] = "none" if value is None else f"{value:.1%}"
        return columns | {"AUC": "none" if site.auc is None else f"{site.auc:.3f}"}


def refuse_specificity(specificity: float, circumstance: str) -> None:
    if specificity != SPECIFICITY:
        option = option_text("specificity")
        raise InputError(f"{option} has no effect {circumstance}. Leave it out.")


def measure_classes(
    classes: tuple[Any, ...],
    held_out: HeldOut,
    design: Design,
    origins: Origins,
    specificity: float,
    positive: int = 1,
    scales: list[Scale] | None = None,
) -> dict[str, Any]:
    """The fields of `ClassMeasures`. `scales` are of the folds' rules, then the final one."""
    labels, predicted, log_odds = held_out.labels, held_out.predicted, held_out.log_odds
    wrong, is_pair = predicted != labels, len(classes) == 2
    present = np.flatnonzero(np.bincount(labels))
    error = share(wrong, design.across_groups())
    balanced = share(wrong, design.across_groups(), balancing_weights(labels))
    by_class = [_rates(labels == at, predicted == at, design) for at in range(len(classes))]
    confusion = np.bincount(labels * len(classes) + predicted, minlength=len(classes) ** 2)
    brier, (low, high) = mean_ratio(brier_losses(log_odds, labels), np.ones(len(labels)), design)
    point, scores = None, None
    if is_pair and len(present) == 2:
        scores = log_odds[:, 0] if positive else -log_odds[:, 0]
        scores = scores if scales is None else _on_one_scale(scores, held_out.folds, scales)
        point = operating_point(scores, labels == positive, specificity, design)
        if scales is not None:
            point = point._replace(cut_off=scales[-1].mean + scales[-1].sd * point.cut_off)
    slope = logistic_slope(log_odds, labels, design)
    if slope is not None and scales is not None:
        slope = allowing_for_folds(slope)
    measures = {
        "error": error.value,
        "interval": error.interval,
        "beats_guessing": balanced.interval[1] < 1 - 1 / len(present),
        "classes": classes,
        "positive": classes[positive] if is_pair else None,
        "confusion": confusion.reshape(len(classes), -1),
        "balanced_error": balanced.value,
        "balanced_interval": balanced.interval,
        "class_errors": {classes[at]: float(wrong[labels == at].mean()) for at in present},
        "by_class": dict(zip(classes, by_class, strict=True)),
        "at_specificity": point,
        "ranked_scores": scores,
        "brier": brier,
        "brier_interval": (low, min(high, 1.0 if is_pair else 2.0)),
        "sites": {
            name: _site(own, positive if is_pair else None)
            for name, own in origins.sites(held_out).items()
        },
        **spread_out("auc", auc(log_odds, labels, held_out.folds, design)),
        **spread_out("calibration_slope", slope),
    }
    for name, rate in by_class[positive]._asdict().items():
        measures |= spread_out(name, rate if is_pair else None)
    return measures


def _on_one_scale(scores: Reals, folds: Integers, scales: list[Scale]) -> Reals:
    """In SDs above each rule's negative training rows.

    Each fold's rule has its own scale, and too few test rows to set a cut-off of its own.
    """
    means, sds = np.transpose(scales)[:, folds]
    standard: Reals = np.divide(scores - means, sds, out=np.zeros(len(scores)), where=sds > 0)
    # Where the negatives all score alike, only the side of that score tells anything.
    standard += np.sign(scores - means) * (sds == 0) * np.abs(standard).max(initial=1.0)
    return standard


def _rates(is_true: Mask, is_said: Mask, design: Design) -> Rates:
    right = is_true == is_said
    # Without rows on both sides, a predictive value is 0 or 1 whatever the rule does.
    is_mixed = is_true.any() and not is_true.all()
    return Rates(
        *(
            share(right[rows], design.rows(rows)) if rows.any() else None
            for rows in (is_true, ~is_true, is_said & is_mixed, ~is_said & is_mixed)
        )
    )


def _site(held_out: HeldOut, positive: int | None) -> Site:
    labels, predicted, design = held_out.labels, held_out.predicted, Design(held_out.rows, 1.0)
    rates = None if positive is None else _rates(labels == positive, predicted == positive, design)
    estimates = (
        rates and rates.sensitivity,
        rates and rates.specificity,
        auc(held_out.log_odds, labels, held_out.folds, design),
    )
    error, interval = share(predicted != labels, design)
    sensitivity, specificity, area = (own.value if own else None for own in estimates)
    return Site(design.n_units, error, interval, sensitivity, specificity, area)
