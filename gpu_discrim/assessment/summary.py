"""An assessment in words and tables."""

from collections.abc import Iterator

from ..selection.summary import describe_best, describe_rule
from ..utils.markup import Block, Grid, Heading, Paragraph
from .result import Assessment

_MOST_FEATURES, _MOST_SIZES = 25, 20
_PROMISING_AUC = 0.75


def _range(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def summarise_assessment(assessment: Assessment) -> Iterator[Block]:
    yield Heading(
        f"Error on new rows: {assessment.error:.1%} (95% interval {_range(assessment.interval)})"
    )
    yield Paragraph(_verdict(assessment))
    yield Paragraph(
        f"Preparation, search and fit were repeated in each of {assessment.n_folds} folds, and "
        "judged on rows that they had not seen."
    )
    rows = [
        ["Error", f"{assessment.error:.1%}"],
        ["Balanced error", f"{assessment.balanced_error:.1%}"],
        *(
            [f"Error in class {label}", f"{error:.1%}"]
            for label, error in assessment.class_errors.items()
        ),
        ["AUC", f"{assessment.auc:.3f}"],
        ["Error of always guessing the largest class", f"{assessment.majority_error:.1%}"],
        ["Error of shrunk LDA on all features", f"{assessment.lda_error:.1%}"],
    ]
    if assessment.p_value is not None:
        rows.append(
            [
                f"p-value from {assessment.n_permutations:,} permutations",
                f"{assessment.p_value:.3g}",
            ]
        )
    yield Grid(["Measure", "Value"], rows, numeric=(1,), marked=0)
    yield from _stability(assessment)
    if len(by_size := assessment.error_by_size) > 1:
        yield Heading("Error by subset size")
        yield Paragraph("Picking the lowest of these would make it optimistic in its turn.")
        rows = [[str(size), f"{error:.1%}"] for size, error in by_size.items()]
        yield Grid(["Size", "Error"], rows[:_MOST_SIZES] + rows[_MOST_SIZES:][-1:], numeric=(0, 1))
    yield from describe_best(assessment.result)
    yield from describe_rule(assessment.result)


def _verdict(assessment: Assessment) -> str:
    guessing = 1 - 1 / len(assessment.class_errors)
    evidence = (
        f"the balanced error is {assessment.balanced_error:.1%} "
        f"({_range(assessment.balanced_interval)}), and guessing gives {guessing:.0%}."
    )
    if not assessment.beats_guessing:
        advice = "Do not rely on the subset or the rule below."
        if assessment.auc >= _PROMISING_AUC:
            advice = (
                f"The AUC of {assessment.auc:.2f} hints at a signal. More rows may show it, or, if "
                "one class is rare, --priors equal."
            )
        return f"Nothing beats guessing beyond doubt: {evidence} {advice}"
    verdict = f"The rule beats guessing: {evidence}"
    if assessment.lda_error < assessment.error:
        verdict += f" Using all features had the lower error, {assessment.lda_error:.1%}."
    return verdict


def _stability(assessment: Assessment) -> Iterator[Block]:
    frequencies, sizes = assessment.selection_frequency, assessment.fold_sizes
    span = f"{min(sizes)} to {max(sizes)}" if min(sizes) < max(sizes) else f"{sizes[0]}"
    shown = f" The first {_MOST_FEATURES} are shown." if len(frequencies) > _MOST_FEATURES else ""
    yield Heading("How often each feature was chosen")
    yield Paragraph(
        f"The folds chose subsets of size {span}, from {len(frequencies):,} features in all.{shown}"
    )
    rows = [
        [name, f"{share:.0%}", ", ".join(assessment.stand_ins.get(name, [])[:4])]
        for name, share in list(frequencies.items())[:_MOST_FEATURES]
    ]
    yield Grid(["Feature", "Folds", "Stand-ins"], rows, numeric=(1,))
