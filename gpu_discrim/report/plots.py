"""Matplotlib plots of the results of `search`, `regress`, `assess` and `validate`.

Each function draws on the axes `ax`, or on a new figure, and returns the axes. It raises
`InputError` for a result that lacks what it shows. The plots of rows show training rows for a
search, which flatters the model; held-out rows for `assess`; and new rows for `validate`.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..assessment.calibration import calibration_curve
from ..assessment.classes import ClassMeasures
from ..assessment.evaluation import Evaluation
from ..assessment.metrics import Design
from ..assessment.ranking import class_scores, roc_curve
from ..assessment.result import Assessed
from ..data.spectrum import Spectrum
from ..errors import InputError
from ..models.equation import Equation
from ..models.linear import LinearModel
from ..models.rule import Rule, posteriors
from ..selection.result import SearchResult, Selection
from ..utils.arrays import Array, Reals
from ..utils.markup import printable

Finding = Selection | Evaluation
Model = TypeVar("Model", bound=LinearModel)
_MOST_POINTS = 3000
_MOST_FEATURES, _LONGEST_LABEL, _MOST_IN_A_LEGEND = 30, 34, 12
_LEGEND_LETTERS = 84
_BLUE, _ORANGE, _GREY = "#1f77b4", "#ff7f0e", "#888888"


def _label(text: object) -> str:
    """Never mathematics, and short enough to leave room for the picture."""
    label = printable(text)
    if len(label) > _LONGEST_LABEL:
        label = f"{label[: _LONGEST_LABEL // 2]}…{label[1 - _LONGEST_LABEL // 2 :]}"
    return label.replace("$", r"\$")


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    return ax


def _legend(ax: Axes, handles: Sequence[Any], labels: Iterable[object]) -> None:
    """Below the picture, where it covers nothing."""
    texts = [_label(label) for label in labels]
    if 0 < len(texts) <= _MOST_IN_A_LEGEND:
        ax.legend(
            handles,
            texts,
            frameon=False,
            fontsize="small",
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=4.5,
            ncols=max(1, min(len(texts), _LEGEND_LETTERS // (8 + max(map(len, texts))))),
        )


def score_by_size(result: Selection, ax: Axes | None = None) -> Axes:
    """Plot the criterion's best score at each size, with the runners-up in grey.

    Args:
        result: What `search` or `regress` returned.
        ax: The axes to draw on.
    """
    ax = _axes(ax)
    sizes = np.array(list(result.by_size))
    scores = np.array([own[0].score for own in result.by_size.values()])
    others = [(size, one.score) for size, own in result.by_size.items() for one in own[1:20]]
    ax.plot(*np.reshape(others, (-1, 2)).T, ".", color="#cccccc", markersize=4)
    ax.plot(sizes, scores, color=_BLUE)
    _mark_proven(ax, sizes, scores, np.isin(sizes, result.proven_sizes))
    ax.axvline(len(result.best.features), color=_ORANGE, linestyle=":", label="best")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.set(xlabel="Features", ylabel=result.criterion, title="Best score of each size")
    _legend(ax, *ax.get_legend_handles_labels())
    return ax


def score_by_price(result: Selection, ax: Axes | None = None) -> Axes:
    """Plot the best score that each total price buys.

    Args:
        result: What `search` or `regress` returned, given `feature_costs`.
        ax: The axes to draw on.
    """
    if not result.by_price:
        raise InputError("A plot by price needs a search with feature_costs.")
    ax = _axes(ax)
    rows = [(own.price, own.candidate.score, own.proven) for own in result.by_price]
    prices, scores, proven = map(np.array, zip(*rows, strict=True))
    ax.step(prices, scores, where="post", color=_BLUE)
    _mark_proven(ax, prices, scores, proven)
    ax.axvline(result.best.price or 0.0, color=_ORANGE, linestyle=":", label="best")
    ax.set(xlabel="Total price", ylabel=result.criterion, title="Best score at each price")
    _legend(ax, *ax.get_legend_handles_labels())
    return ax


def _mark_proven(ax: Axes, places: Array, scores: Reals, proven: Array) -> None:
    for chosen, face, label in ((proven, _BLUE, "proven"), (~proven, "white", "not proven")):
        if chosen.any():
            ax.plot(places[chosen], scores[chosen], "o", color=_BLUE, mfc=face, ms=5, label=label)


def feature_map(result: Selection, ax: Axes | None = None) -> Axes:
    """Show which features the best subset of each size uses, for up to 30 features.

    Args:
        result: What `search` or `regress` returned.
        ax: The axes to draw on.
    """
    ax = _axes(ax)
    leaders = [own[0].features for own in result.by_size.values()]
    counts = Counter(name for leader in leaders for name in leader)
    ranked = sorted(counts, key=lambda name: (name not in result.best.features, -counts[name]))
    names = ranked[:_MOST_FEATURES]
    marks = [2 if leader == result.best.features else 1 for leader in leaders]
    cells = np.array([[name in leader for leader in leaders] for name in names]) * marks
    colours = ListedColormap(["#f2f2f2", _BLUE, _ORANGE])
    ax.pcolormesh(cells, cmap=colours, vmin=0, vmax=2, edgecolors="white", linewidth=0.5)
    step = -(-len(leaders) * len(str(max(result.by_size))) // 18)
    ax.set_xticks(np.arange(len(leaders))[::step] + 0.5, map(str, list(result.by_size)[::step]))
    ax.set_yticks(np.arange(len(names)) + 0.5, map(_label, names), fontsize="small")
    ax.invert_yaxis()
    shown = f" ({len(names)} of {len(ranked)})" if len(ranked) > len(names) else ""
    ax.set(xlabel="Subset size (the best in orange)", title=f"Features used{shown}")
    return ax


def spectra(finding: Finding, ax: Axes | None = None, centred: bool = False) -> Axes:
    """Plot the mean spectrum of each class, or each third of a target, and the chosen bands.

    Args:
        finding: What `search`, `regress` or `assess` returned, for columns whose names hold
            numbers, such as nm1100.
        ax: The axes to draw on.
        centred: Subtract the mean of those spectra, which shows small differences.
    """
    result = finding.result if isinstance(finding, Assessed) else finding
    if not isinstance(result, Selection) or result.plan is None:
        raise InputError("This result holds no training rows to plot. Use search or assess.")
    names, spectrum = result.plan.problem.dataset.names, Spectrum.of(result.plan.problem.prepared)
    if len(spectrum.bands) < 2:
        raise InputError("A spectrum needs columns whose names hold numbers, such as nm1100.")
    ax, means, places = _axes(ax), spectrum.means(), spectrum.places
    curves = np.array(list(means.values()))
    lines = ax.plot(places, (curves - curves.mean(axis=0) if centred else curves).T, linewidth=1.1)
    chosen = places[np.isin(spectrum.bands, result.best.indices)]
    marks = [ax.axvline(at, color="black", linewidth=0.7, alpha=0.45, zorder=1) for at in chosen]
    ends = spectrum.bands[[0, -1]]
    first, last = (_label(names[at]) for at in sorted(ends))
    ax.set(
        xlabel=f"Band, from {first} to {last}",
        xlim=places[[0, -1]][np.argsort(ends)],
        title="Differences from the mean spectrum" if centred else "Mean spectra",
    )
    _legend(ax, [*lines, *marks[:1]], [*means, *["chosen bands"] * bool(marks)])
    return ax


def _bars(ax: Axes | None, shares: dict[str, float], title: str) -> Axes:
    ax = _axes(ax)
    names = sorted(shares, key=lambda name: -shares[name])[:_MOST_FEATURES]
    ax.barh(range(len(names)), [shares[name] for name in names], color=_BLUE)
    ax.set_yticks(range(len(names)), map(_label, names), fontsize="small")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(0, 1), ylim=(max(len(names), 1) - 0.5, -0.5), title=title)
    return ax


def selection_frequency(assessment: Assessed, ax: Axes | None = None) -> Axes:
    """Plot the share of folds that chose each feature, for up to 30 features.

    Args:
        assessment: What `assess` returned.
        ax: The axes to draw on.
    """
    return _bars(ax, assessment.free_choices, "Folds that chose each feature")


def inclusion_probability(result: SearchResult, ax: Axes | None = None) -> Axes:
    """Plot the probability that each feature belongs in the rule, for up to 30 features.

    Args:
        result: What `search` returned, given `average=True`.
        ax: The axes to draw on.
    """
    shares = result.inclusion_by_name()
    return _bars(
        ax, shares, "Inclusion probability" + " (approximate)" * result.average_is_approximate
    )


def error_by_size(assessment: Assessed, ax: Axes | None = None) -> Axes:
    """Plot the held-out error at each size, beside those of guessing and of all features.

    Args:
        assessment: What `assess` returned.
        ax: The axes to draw on.
    """
    ax = _axes(ax)
    errors = assessment.error_by_size
    ax.plot(list(errors), list(errors.values()), "o-", ms=4, color=_BLUE, label="best subset")
    styles = zip(assessment.rivals.items(), (_GREY, _ORANGE), (":", "--"), strict=True)
    for (rival, error), colour, style in styles:
        ax.axhline(error, color=colour, linestyle=style, label=rival)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    if assessment.error_format.endswith("%"):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Features", ylim=(0, None), title=f"{assessment.error_name} on held-out rows")
    _legend(ax, *ax.get_legend_handles_labels())
    return ax


def _scored_rows(finding: Finding, kind: type[Model]) -> tuple[Model, Reals, Array, str]:
    """The model, its outputs for some rows, their true outcomes, and which rows they are."""
    if not isinstance(model := finding.model, kind):
        raise InputError(f"This plot is for a search that gives a {kind.__name__}.")
    if isinstance(finding, Evaluation):
        rows = "held-out rows" if isinstance(finding, Assessed) else "new rows"
        return model, finding.held_out.log_odds, finding.held_out.labels, rows
    if finding.plan is None:
        raise InputError("An estimator's result holds no rows to plot. Use search or assess.")
    prepared = finding.plan.problem.prepared
    outputs, _ = model.evaluate(prepared.table)
    return model, outputs, prepared.outcome.values, "training rows (optimistic)"


def _against_predictions(finding: Finding, ax: Axes | None, what: str, slope: int) -> Axes:
    ax = _axes(ax)
    equation, outputs, targets, rows = _scored_rows(finding, Equation)
    shown = slice(None, None, -(-len(targets) // _MOST_POINTS))
    predicted, name = outputs[shown, 0], _label(equation.target)
    ax.plot(predicted, targets[shown] - (1 - slope) * predicted, ".", color=_BLUE, alpha=0.5)
    ax.axline((predicted[0], slope * predicted[0]), slope=slope, color=_GREY, linestyle=":")
    some = f", one in {shown.step}" * (shown.step > 1)
    ax.set(xlabel=f"Predicted {name}", ylabel=what, title=f"{rows.capitalize()}{some}")
    return ax


def predictions(finding: Finding, ax: Axes | None = None) -> Axes:
    """Plot the observed target against the predicted one.

    Args:
        finding: What `regress`, `assess` or `validate` returned for a numeric target.
        ax: The axes to draw on.
    """
    return _against_predictions(finding, ax, "Observed", slope=1)


def residuals(finding: Finding, ax: Axes | None = None) -> Axes:
    """Plot the residuals against the predictions.

    Args:
        finding: What `regress`, `assess` or `validate` returned for a numeric target.
        ax: The axes to draw on.
    """
    return _against_predictions(finding, ax, "Observed minus predicted", slope=0)


def _codes_of_interest(finding: Finding, rule: Rule) -> list[int]:
    """The positive class of two, or else all."""
    if len(rule.classes) > 2:
        return list(range(len(rule.classes)))
    return [rule.classes.index(getattr(finding, "positive", rule.classes[1]))]


def discriminant_scores(finding: Finding, ax: Axes | None = None) -> Axes:
    """Plot a histogram of the log-odds for each class.

    With more than two classes, a row's score is the log-odds of its own class against the rest.

    Args:
        finding: What `search`, `assess` or `validate` returned for classes.
        ax: The axes to draw on.
    """
    ax = _axes(ax)
    rule, log_odds, labels, rows = _scored_rows(finding, Rule)
    classes = rule.classes
    if len(classes) == 2:
        (code,) = _codes_of_interest(finding, rule)
        sign = 1 if code else -1
        scores, cut, meaning = sign * log_odds[:, 0], sign * rule.cut_offs[0], _label(classes[code])
    else:
        scores, cut = class_scores(log_odds)[np.arange(len(labels)), labels], 0.0
        meaning = "the row's own class"
    bins = np.histogram_bin_edges(scores, 30).tolist()
    patches = [ax.hist(scores[labels == code], bins, alpha=0.55)[2] for code in range(len(classes))]
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.axvline(cut, color="black", linestyle=":")
    ax.set(xlabel=f"Log-odds of {meaning}", ylabel="Rows", title=f"Scores of {rows}")
    _legend(ax, patches, classes)
    return ax


def roc(finding: Finding, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve of the positive class, or of each class against the rest.

    Args:
        finding: What `search`, `assess` or `validate` returned for classes.
        ax: The axes to draw on.
    """
    ax = _axes(ax)
    rule, log_odds, labels, rows = _scored_rows(finding, Rule)
    classes, scores = rule.classes, class_scores(log_odds)
    folds = finding.held_out.folds if isinstance(finding, Evaluation) else np.zeros_like(labels)
    codes = [at for at in _codes_of_interest(finding, rule) if 0 < np.mean(labels == at) < 1]
    if isinstance(finding, ClassMeasures) and finding.ranked_scores is not None:
        # The curve that `at_specificity` lies on. A small fold's own has no left end.
        scores[:, codes[0]], folds = finding.ranked_scores, np.zeros_like(labels)
    lines = [ax.plot(*roc_curve(scores[:, at], labels == at, folds), f"C{at}")[0] for at in codes]
    ax.plot([0, 1], [0, 1], color=_GREY, linestyle=":")
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity", title=f"ROC of {rows}")
    _legend(ax, lines, (classes[code] for code in codes))
    return ax


def calibration(finding: Finding, ax: Axes | None = None) -> Axes:
    """Plot how often a class occurs against its predicted probability. The diagonal is ideal.

    Args:
        finding: What `search`, `assess` or `validate` returned for classes.
        ax: The axes to draw on.
    """
    ax = _axes(ax)
    rule, log_odds, labels, rows = _scored_rows(finding, Rule)
    design = (
        finding.design if isinstance(finding, Evaluation) else Design(np.arange(len(labels)), 1)
    )
    codes, chances, lines = _codes_of_interest(finding, rule), posteriors(log_odds), []
    for code in codes:
        stated, seen, low, high = calibration_curve(chances[:, code], labels == code, design)
        lines += ax.plot(stated, seen, f"C{code}o-", ms=4)
        if len(codes) == 1:
            ax.vlines(stated, low, high, f"C{code}", alpha=0.5)
    ax.plot([0, 1], [0, 1], color=_GREY, linestyle=":")
    limits = ", with 95% intervals" * (len(codes) == 1)
    ax.set(
        xlabel="Predicted probability",
        ylabel=f"Observed share{limits}",
        title=f"Calibration of {rows}",
    )
    _legend(ax, lines, (rule.classes[code] for code in codes))
    return ax
