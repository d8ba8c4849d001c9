"""What `assess` returns."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..selection.result import RegressionResult, SearchResult, Selection
from ..utils.markup import Block, Details, Grid, Heading, Paragraph, section
from ..utils.wording import list_text, option_text
from .classes import ClassMeasures
from .evaluation import Evaluation, cells, one_cell
from .metrics import Estimate
from .target import TargetMeasures
from .worth import Baseline, Gain, Member

_MOST_FEATURES, _MOST_SIZES = 25, 20
_PROMISING_AUC, _BRIER = 0.75, "Brier score"
# Folds share most of their rows, so even a panel of noise recurs in some of them.
_STABLE_SHARE = 0.6


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessed(Evaluation):
    """What `assess` reports of a rule and of an equation alike."""

    gain_format: ClassVar[str]

    error_by_size: dict[int, float]
    """The error of each fold's best subset of a size, for the sizes that every fold has. The least
    of them is optimistic."""
    selection_frequency: dict[str, float]
    """The share of folds that chose each feature, highest first; only those ever chosen."""
    included: tuple[str, ...]
    """The features that every fold had to take."""
    stand_ins: dict[str, list[str]]
    """For a feature, the closely correlated ones that folds chose in its place."""
    fold_sizes: tuple[int, ...]
    """The size of each fold's best subset."""
    baseline: Baseline | None
    """What the selected features add to the `baseline` features, if any were given."""
    members: dict[str, Member]
    """What each feature of `result.best` is worth, by its name."""
    n_permutations: int
    """How often `y` was shuffled."""
    p_value: float | None
    """The permutation p-value of the balanced error, or of the mean squared error. `None` without
    `permutations`."""
    result: Selection
    """The same procedure on all rows."""
    seconds: float
    """How long it all took."""

    @property
    @abstractmethod
    def rivals(self) -> dict[str, float]:
        """The errors of guessing, and of using all features."""

    @abstractmethod
    def _effect_heading(self) -> tuple[str, str]:
        """A column's header, and a sentence that explains it."""

    @property
    def n_folds(self) -> int:
        """The number of folds."""
        return len(self.fold_sizes)

    @property
    def free_choices(self) -> dict[str, float]:
        """`selection_frequency` without the included features."""
        frequencies = self.selection_frequency.items()
        return {name: share for name, share in frequencies if name not in self.included}

    @property
    def stability(self) -> float | None:
        """The mean of `selection_frequency` over the final subset, included features apart. `None`
        if it has no others."""
        shares = list(self._member_shares().values())
        return float(np.mean(shares)) if shares else None

    @property
    def is_stable(self) -> bool:
        """False if `stability` is below 60%."""
        return self.stability is None or self.stability >= _STABLE_SHARE

    @property
    def _error_noun(self) -> str:
        return self.error_name if self.error_name.isupper() else self.error_name.lower()

    def _member_shares(self) -> dict[str, float]:
        chosen = (name for name in self.result.best.features if name not in self.included)
        return {name: self.selection_frequency.get(name, 0.0) for name in chosen}

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values, without the single rows."""
        derived = ("n_folds", "stability", "is_stable")
        return super().to_dict() | {name: getattr(self, name) for name in derived}

    def answer(self) -> Iterator[Block]:
        yield self._headline()
        yield Paragraph(self._verdict())
        if not self.is_stable:
            rare = (name for name, share in self._member_shares().items() if share < _STABLE_SHARE)
            yield Paragraph(
                f"The panel is unstable: its members were chosen in {self.stability:.0%} of the "
                f"folds on average. Other rows may well replace {list_text(rare, 5, str)}."
            )
        if self.p_value is not None:
            yield Paragraph(
                f"The p-value from {self.n_permutations:,} permutations is {self.p_value:.3g}."
            )
        if self.baseline is not None:
            yield Paragraph(self._versus_baseline(self.baseline))
        yield from self.result.describe_best()
        yield from self.result.describe_model()

    def evidence(self) -> Iterator[Block]:
        yield from self._measures()
        if self.baseline is not None:
            yield from self._describe_baseline(self.baseline)
        yield from self._describe_sites()
        yield from self._describe_members()
        if self.result.plan is not None and self.result.plan.options.priors is not None:
            yield Paragraph(
                "Changes in the Brier score are taken at this table's class shares, not the priors."
            )
        yield Paragraph(
            f"Preparation, search and fit were repeated in each of {self.n_folds} folds, and "
            "judged on rows that they had not seen."
        )
        if self.free_choices:
            yield Details("How often each feature was chosen", list(self._describe_choices()))
        name = self.error_name
        rows = [[rival, self._error_text(own)] for rival, own in self.rivals.items()]
        sizes = [
            [f"the best subset of {size}", self._error_text(own)]
            for size, own in self.error_by_size.items()
        ]
        rows += sizes[:_MOST_SIZES] + sizes[_MOST_SIZES:][-1:]
        caution = Paragraph("Picking the lowest of these would make it optimistic in its turn.")
        yield Details(
            f"The {self._error_noun} of other sizes and methods",
            [caution, Grid(["Method", name], rows, numeric=(1,))],
        )

    def _versus_all_features(self) -> str:
        """Errors that print alike are a tie."""
        _, full = self.rivals.values()
        if self._error_text(full) == self._error_text(self.error):
            return " Using all features gave the same error."
        lower = f" Using all features had the lower error, {self._error_text(full)}."
        return lower * (full < self.error)

    def _gains(self, gain: Gain) -> dict[str, tuple[Estimate, str]]:
        """Each measure's change, and its format."""
        changes = {
            self.error_name: (gain.error, self.gain_format),
            _BRIER: (gain.brier, "+.3f"),
            "AUC": (gain.auc, "+.3f"),
        }
        return {name: (own, style) for name, (own, style) in changes.items() if own is not None}

    def _versus_baseline(self, baseline: Baseline) -> str:
        verdict = "adds to" if baseline.adds_value else "is not shown to add to"
        errors = self._error_text(baseline.error, self.error)
        return (
            f"The panel {verdict} {list_text(baseline.features, show=str)}: on the same folds, "
            f"the {self._error_noun} goes from {errors}."
        )

    def _describe_baseline(self, baseline: Baseline) -> Iterator[Block]:
        starts = {self.error_name: baseline.error, _BRIER: baseline.brier, "AUC": baseline.auc}
        rows = []
        for name, (gain, style) in self._gains(baseline.gain).items():
            start, change = starts[name] or 0.0, gain if name == "AUC" else _negated(gain)
            plain = self.error_format if name == self.error_name else ".3f"
            ends = (format(own, plain) for own in (start, start + change.value))
            rows.append([name, *ends, *cells(change, style)])
        yield Heading("What the panel adds")
        headers = ["Measure", "Baseline", "With the panel", "Change", "95% interval"]
        yield Grid(headers, rows, numeric=(1, 2, 3, 4))

    def _describe_members(self) -> Iterator[Block]:
        header, meaning = self._effect_heading()
        shares, rows = self._member_shares(), []
        ranked = sorted(self.members.items(), key=lambda own: -own[1].gain.tested.value)
        measure = _BRIER if ranked[0][1].gain.brier else self.error_name
        for name, member in ranked:
            gain, style = self._gains(member.gain)[measure]
            row = [name, f"{shares[name]:.0%}" if name in shares else "included"]
            row += [format(member.gain.error.value, self.gain_format)] * (measure == _BRIER)
            rows.append([*row, one_cell(gain, style), _effects_text(name, member.effects)])
        headers = ["Feature", "Folds", *dict.fromkeys([self.error_name, measure]), header]
        width = len(headers) - (not any(row[-1] for row in rows))
        blocks: list[Block] = [
            Grid(headers[:width], [row[:width] for row in rows], tuple(range(1, len(headers) - 1)))
        ]
        blocks += [Paragraph(meaning)] * (width == len(headers))
        title = "What each member is worth: the change on dropping it"
        yield from section(title, blocks, is_long=len(rows) > _MOST_SIZES)

    def _describe_choices(self) -> Iterator[Block]:
        frequencies, sizes = self.free_choices, self.fold_sizes
        span = f"{min(sizes)} to {max(sizes)}" if min(sizes) < max(sizes) else f"{sizes[0]}"
        shown = f" The first {_MOST_FEATURES} are shown." * (len(frequencies) > _MOST_FEATURES)
        yield Paragraph(
            f"The folds chose subsets of size {span}, from {len(self.selection_frequency):,} "
            f"features in all.{shown}"
        )
        rows = [
            [name, f"{share:.0%}", ", ".join(self.stand_ins.get(name, [])[:4])]
            for name, share in list(frequencies.items())[:_MOST_FEATURES]
        ]
        yield Grid(["Feature", "Folds", "Similar features chosen in its place"], rows, numeric=(1,))


def _negated(estimate: Estimate) -> Estimate:
    value, (low, high) = estimate
    return Estimate(0.0 - value, (0.0 - high, 0.0 - low))


def _effects_text(feature: str, effects: dict[str, float]) -> str:
    """The row already names the feature."""
    parts = []
    for term, effect in effects.items():
        rest = term.partition(feature)[2] if len(effects) > 1 or " = " in term else ""
        label = rest.rpartition(" (")[2] if term.startswith("log2(") else rest.removeprefix(" = ")
        parts.append(f"{label.strip(' ()')}: {effect:.3g}".removeprefix(": "))
    return list_text(parts, 6, str)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessment(ClassMeasures, Assessed):
    """The cross-validated performance of a search for a rule, as `assess` returns it."""

    gain_format = "+.1%"

    result: SearchResult
    """The same search on all rows."""
    majority_error: float
    """The error of always choosing the training rows' largest class."""
    lda_error: float
    """The error of shrunk linear discriminant analysis on all features, in the same folds."""

    @property
    def rivals(self) -> dict[str, float]:
        return {
            "always guessing the largest class": self.majority_error,
            "shrunk LDA on all features": self.lda_error,
        }

    def _effect_heading(self) -> tuple[str, str]:
        whose = "each class" if self.positive is None else self.positive
        return "Odds ratio", (
            f"Odds ratios are of {whose} against {self.classes[0]}, for one SD or against a "
            "category's first level. Selection inflates them."
        )

    def _verdict(self) -> str:
        if self.beats_guessing:
            return (
                f"The rule beats guessing: {self._versus_guessing()}{self._versus_all_features()}"
            )
        advice = "Do not rely on the subset or the rule below."
        if (self.auc or 0) >= _PROMISING_AUC:
            advice = (
                f"The AUC of {self.auc:.2f} hints at a signal. More rows may show it, or, if one "
                f"class is rare, {option_text('priors', 'equal')}."
            )
        return f"Nothing beats guessing beyond doubt: {self._versus_guessing()} {advice}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RegressionAssessment(TargetMeasures, Assessed):
    """The cross-validated performance of a search for an equation, as `assess` returns it."""

    gain_format = "+.3g"

    result: RegressionResult
    """The same search on all rows."""
    ridge_error: float
    """The root mean squared error of ridge regression on all features, in the same folds."""

    @property
    def rivals(self) -> dict[str, float]:
        return {
            "always predicting the mean": self.mean_error,
            "ridge regression on all features": self.ridge_error,
        }

    def _effect_heading(self) -> tuple[str, str]:
        return "Effect", (
            "An effect is the change in the prediction for one SD, or against a category's first "
            "level. Selection inflates it."
        )

    def _verdict(self) -> str:
        evidence = self._versus_guessing()
        if self.beats_guessing:
            return (
                f"The equation beats predicting the mean: {evidence}{self._versus_all_features()}"
            )
        return (
            f"Nothing beats predicting the mean beyond doubt: {evidence} Do not rely on the subset "
            "or the equation below."
        )
