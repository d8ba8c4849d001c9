"""The scikit-learn estimator for logical rules."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..assessment.folds import dealt_folds
from ..data.grouping import find_groups
from ..data.target import Target
from ..errors import InputError
from ..tables.frames import as_frame, refuse_other_order
from ..tables.labels import encode_groups
from ..tables.missing import declare_codes
from ..tables.names import Features, Names
from ..tables.sentinels import ALL
from ..tables.table import Table
from ..utils.arrays import Integers, Mask
from ..utils.checks import check_whole
from ..utils.wording import option_text
from .box_search import Sweep, box_search
from .boxes import LogicalRule
from .grid import Domains, lay_grid
from .splits import Splitter
from .tree import Sample, choose_size, grow, held_out_scores, row_scores, rule_of_rows
from .variables import (
    as_columns,
    as_target_frame,
    complete_rows,
    filled,
    learn_columns,
    learn_fills,
)

DEFAULT_MAX_RULES, DEFAULT_FOLDS, DEFAULT_GRID = 8, 5, 10
MAX_RULES = 100
MAX_GRID = 100
MAX_FOLDS = 100
MAX_PERMUTATIONS = 100
# `ascend_box` has a bit for each in one integer.
MAX_TARGETS = 50
# Rows × inputs × targets. Time grows in step with it.
MAX_WORK = 20_000_000
MAX_INPUTS = 2_000


@dataclass(frozen=True)
class RulesResult:
    """The rules that `LogicalRules` found, and their criterion F."""

    rules: tuple[LogicalRule, ...]
    """The rules. Their input boxes cover every row once."""
    training_criterion: float
    """F on the training rows, which is optimistic."""
    held_out_criterion: float | None
    """F by cross-validation. `None` if the number of rules was given."""
    held_out_by_size: tuple[float, ...]
    """F by cross-validation for 1, 2, ... rules. Empty if their number was given."""
    training_gain: float
    """The rise of F over a single rule, which ignores the inputs. Noise gains here too."""
    held_out_gain: float | None
    """The same on held-out rows. None if the number of rules was given."""
    exact_boxes: bool
    """True if every target box on the grid was tried, and false if there were too many, so that
    they were improved one target at a time."""
    n_rows: int
    """The number of training rows."""
    notices: tuple[str, ...]
    """What was done to the data, and what to beware of."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.rules))

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values."""
        return asdict(self) | {"rules": [rule.to_dict() for rule in self.rules]}


class LogicalRules(BaseEstimator):  # type: ignore[misc]
    """Rules "if x is in Ex then y is in Ey" for several targets of mixed type (the MLRP method).

    The boxes Ex partition the inputs, and the rules maximise
    F = Σ P(Ex) (P(Ey | Ex) − μ(Ey)), where μ is a box's share of the target space.

    Args:
        n_rules: Grow this many, or fewer if no split gains. None chooses by cross-validation.
        max_rules: The most that cross-validation considers.
        cv: Its number of folds.
        min_leaf: The fewest training rows of a rule.
        permutations: How many shuffles estimate the gain that an input gets by luck, which
            depends on its type and is subtracted. 0 turns this correction off.
        grid: The most cells in an ordered target's range.
        nominal: Names of inputs or targets whose numbers are categories.
        domains: By target, (least, greatest) or all categories. By default, those in the data.
        include: Inputs to keep although they look like identifiers or dates.
        exclude: Inputs to ignore.
        missing_values: Codes for a missing value, as in `search`.
        real_values: Values that only look like such codes.
        random_state: Seeds the folds and the permutations.

    Attributes:
        rules_: The `LogicalRule`s.
        result_: The `RulesResult`.
    """

    def __init__(
        self,
        n_rules: int | None = None,
        *,
        max_rules: int = DEFAULT_MAX_RULES,
        cv: int = DEFAULT_FOLDS,
        min_leaf: int = 3,
        permutations: int = 10,
        grid: int = DEFAULT_GRID,
        nominal: Sequence[str] = (),
        domains: Domains | None = None,
        include: Features = (),
        exclude: Features = (),
        missing_values: Any = (),
        real_values: Any = (),
        random_state: int | None = 0,
    ) -> None:
        self.n_rules = n_rules
        self.max_rules = max_rules
        self.cv = cv
        self.min_leaf = min_leaf
        self.permutations = permutations
        self.grid = grid
        self.nominal = nominal
        self.domains = domains
        self.include = include
        self.exclude = exclude
        self.missing_values = missing_values
        self.real_values = real_values
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Find the rules.

        Args:
            X: An array or data frame of inputs, numeric or categorical.
            y: One target, or a table of them. Rows that lack a target are dropped.
            groups: Each row's subject, as in `search`. A group's rows are held out together.

        Returns:
            This estimator.
        """
        self.check_options()
        refuse_other_order(X, y=y, groups=groups)
        inputs, targets, is_used, notices = self._read_sample(X, as_target_frame(y))
        if self.grid != DEFAULT_GRID and len(targets.levels) == len(targets.names):
            raise InputError(
                f"{option_text('grid')} has no effect if all targets are categories. Leave it out."
            )
        axes, cells = lay_grid(targets, self.grid, self.domains or {})
        training, search = Sample(inputs, targets, cells), box_search(axes)
        seed = self.random_state or 0

        def splitter() -> Splitter:
            # A fresh generator makes the chosen tree the one that `n_rules` would give.
            return Splitter(search, self.min_leaf, self.permutations, np.random.default_rng(seed))

        size = self.n_rules
        by_size: list[float] = []
        if size is None:
            groups = _groups(groups, is_used, inputs, targets, notices)
            folds = dealt_folds(np.zeros(len(cells), dtype=np.int64), groups, self.cv, seed)
            scores = held_out_scores(training, splitter(), self.max_rules, folds)
            if groups is not None:
                # A group counts once.
                scores = np.array([np.bincount(groups, own) for own in scores]) / np.bincount(
                    groups
                )
            size, by_size = choose_size(scores), scores.mean(axis=1).tolist()
        stages = grow(training, splitter(), size)
        self.rules_ = stages[-1]
        single, fitted = (float(row_scores(stages[at], inputs, targets).mean()) for at in (0, -1))
        held_out = by_size[len(self.rules_) - 1] if by_size else None
        if len(self.rules_) < size:
            notices.append(f"No split gains after {len(self.rules_)} of the {size} rules.")
        elif size == len(by_size) > 1:
            notices.append(
                f"All {size} rules that {option_text('max_rules')} allows were chosen. "
                "More may help."
            )
        self.result_ = RulesResult(
            rules=self.rules_,
            training_criterion=fitted,
            held_out_criterion=held_out,
            held_out_by_size=tuple(by_size),
            training_gain=fitted - single,
            held_out_gain=None if held_out is None else held_out - by_size[0],
            exact_boxes=isinstance(search, Sweep),
            n_rows=len(cells),
            notices=tuple(notices),
        )
        return self

    def apply(self, X: Any) -> Integers:
        """Each row's rule, as a position in `rules_`."""
        check_is_fitted(self, "rules_")
        return rule_of_rows(self.rules_, filled(self._inputs.read(X), self._fills))

    def predict(self, X: Any) -> pd.DataFrame:
        """A column for each target, with the typical values of each row's rule."""
        chosen = self.apply(X)
        rows = pd.DataFrame([dict(rule.typical) for rule in self.rules_]).iloc[chosen]
        return rows.set_axis(X.index if isinstance(X, pd.DataFrame) else range(len(rows)))

    def score(self, X: Any, y: Any) -> float:
        """The criterion F of the fitted rules, on the rows that have every target in `y`."""
        check_is_fitted(self, "rules_")
        refuse_other_order(X, y=y)
        given = y if hasattr(y, "columns") else as_columns(y, "y")
        inputs, targets = complete_rows(self._inputs.read(X), self._targets.read(given))
        return float(row_scores(self.rules_, filled(inputs, self._fills), targets).mean())

    def check_options(self) -> None:
        """Refuse what can be refused without data."""
        if self.n_rules is not None:
            check_whole("n_rules", self.n_rules, 1, MAX_RULES)
        check_whole("max_rules", self.max_rules, 1, MAX_RULES)
        check_whole("cv", self.cv, 2, MAX_FOLDS)
        check_whole("min_leaf", self.min_leaf, 1)
        check_whole("permutations", self.permutations, 0, MAX_PERMUTATIONS)
        check_whole("grid", self.grid, 2, MAX_GRID)
        check_whole("random_state", self.random_state or 0, 0)
        for name, default in (("max_rules", DEFAULT_MAX_RULES), ("cv", DEFAULT_FOLDS)):
            if self.n_rules is not None and getattr(self, name) != default:
                raise InputError(
                    f"{option_text(name)} has no effect with {option_text('n_rules')}. "
                    "Leave one out."
                )
        if not isinstance(self.domains, Mapping | None):
            raise InputError(f"domains must map targets to their values, unlike {self.domains!r}.")

    def _read_sample(self, X: Any, y: Any) -> tuple[Table, Table, Mask, list[str]]:
        input_names, target_names = as_frame(X).names, as_frame(y).names
        names = Names([*input_names, *target_names])
        nominal = {names[position] for position in names.find(self.nominal)}
        codes = declare_codes(self.missing_values, self.real_values).for_columns(names)
        # Any number may name a category, and a domain says which numbers are real.
        codes += declare_codes((), dict.fromkeys([*nominal, *(self.domains or ())], ALL))
        self._inputs, inputs, left_out = learn_columns(
            X, self.include, self.exclude, nominal, codes
        )
        _refuse_oversize(len(inputs.numbers), len(inputs.names), len(target_names))
        self._targets, targets, _ = learn_columns(y, target_names, (), nominal, codes)
        n_given, is_used = len(inputs.numbers), ~np.isnan(targets.numbers).any(axis=1)
        inputs, targets = complete_rows(inputs, targets)
        if (n_rows := len(inputs.numbers)) < max(2, self.min_leaf):
            raise InputError(
                f"A rule needs {max(2, self.min_leaf):,} rows with every target, and there are "
                f"only {n_rows:,}. Add rows, or lower {option_text('min_leaf')}."
            )
        self._fills = learn_fills(inputs)
        notices = [f"Column {name!r} was left out as {kind}." for name, kind in left_out.items()]
        if n_rows < n_given:
            notices.append(f"Rows dropped for lack of a target: {n_given - n_rows:,}.")
        if n_gaps := int(np.isnan(inputs.numbers).sum()):
            notices.append(f"Missing inputs, given the median or a level: {n_gaps:,}.")
        return filled(inputs, self._fills), targets, np.asarray(is_used), notices


def _groups(
    given: Any, is_used: Mask, inputs: Table, targets: Table, notices: list[str]
) -> Integers | None:
    """Numbered from 0. A rule would recall a row's replicates as if it predicted them."""
    if given is None:
        numbers = np.hstack([inputs.numbers, targets.numbers])
        whole = Table(
            numbers, Names([*inputs.names, *targets.names]), {}, {}, repeats=inputs.repeats
        )
        patterns = np.unique(targets.numbers, axis=0, return_inverse=True)[1]
        outcome = Target(patterns.ravel().astype(np.float64), "")
        # An input whose values each fix the targets is what rules look for, not a subject's number.
        groups = find_groups(whole, outcome, range(numbers.shape[1]), notices)
    else:
        groups = None if given is False else encode_groups(given, len(is_used), is_used)[is_used]
    return None if groups is None else np.unique(groups, return_inverse=True)[1]


def _refuse_oversize(n_rows: int, n_inputs: int, n_targets: int) -> None:
    for count, limit, what in (
        (n_targets, MAX_TARGETS, "targets"),
        (n_inputs, MAX_INPUTS, "inputs"),
        (n_rows * n_inputs * n_targets, MAX_WORK, "rows × inputs × targets"),
    ):
        if count > limit:
            raise InputError(
                f"There are {count:,} {what}, and the limit for rules is {limit:,}. Use fewer."
            )
