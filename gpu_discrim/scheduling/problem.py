"""From data and options to the subsets worth searching, with a notice for each thing left out."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ..criteria import make_criterion
from ..criteria.criterion import Criterion
from ..criteria.solves import MAX_INFLATION, solve
from ..data.constraints import Constraints
from ..data.dataset import Dataset
from ..data.defects import Defects, find_joint_separator, with_jitter
from ..data.menu import Menu, make_menu
from ..data.moments import Moments
from ..data.outcome import Outcome
from ..data.prepared import Prepared
from ..errors import InputError
from ..options import Options
from ..utils.wording import list_text, option_text
from .space import Space


@dataclass(frozen=True, eq=False)
class Problem:
    prepared: Prepared
    pooled: Moments
    """Of all rows and all features."""
    menu: Menu
    kept: list[int]
    """What `criterion` and `space` number from zero, by its positions in the menu."""
    criterion: Criterion
    space: Space
    """It has no sizes if only perfect answers remain."""
    rank: int
    """No subset with more features than this is valid."""
    perfect: list[tuple[int, ...]]
    """The smallest allowed subset around each perfect separator, in the menu's positions."""
    separators: list[int]
    """Columns of X."""
    notices: list[str]

    @property
    def dataset(self) -> Dataset:
        """All of the user's features."""
        return self.prepared.dataset

    @property
    def outcome(self) -> Outcome:
        return self.prepared.outcome


def pooled_moments(criterion: Criterion) -> Moments:
    statistic = criterion.statistic
    uses_all_rows = statistic.moments.n_rows == criterion.dataset.n_rows
    return statistic.moments if uses_all_rows else statistic.outcome.moments(criterion.dataset)


def pose(prepared: Prepared, options: Options) -> Problem:
    dataset, outcome, settings = prepared.dataset, prepared.outcome, prepared.settings
    included, excluded = dataset.names.find(options.include), prepared.unused
    if both := set(included) & set(excluded):
        raise InputError(f"{_names(dataset, sorted(both))} cannot be both included and excluded.")
    menu = make_menu(prepared, options)
    included = menu.owners(included)
    for name, size in (("max_size", options.max_size), ("size", options.size)):
        if size is not None and size < len(included):
            raise InputError(
                f"{option_text(name, size)} is below the {len(included)} included features. "
                "Sizes count them too."
            )
    if options.size is not None:
        options = replace(options, max_size=options.max_size or options.size)
    criterion = make_criterion(options.criterion, dataset, outcome, settings)
    pooled = pooled_moments(criterion)
    of_columns = menu.defects(prepared, pooled, included)
    defects = menu.judge(of_columns)
    if defects.flat:
        prepared = replace(prepared, dataset=(dataset := with_jitter(dataset, defects)))
        criterion = make_criterion(options.criterion, dataset, outcome, settings)
        pooled = pooled_moments(criterion)
    notices = prepared.notices + menu.notices + _defect_notices(menu, defects)
    if refused := defects.unusable & set(included):
        raise InputError(
            f"{_names(menu, sorted(refused))} cannot be included: that is a constant, or it "
            "repeats what other included columns hold."
        )
    others = sorted(set(menu.offered(prepared)) - defects.unusable - set(included))
    others = _within_reach(menu, included, others, notices)
    separators = sorted(set(defects.separating) & {*included, *others})
    free = sorted(set(others) - set(separators))
    perfect = _perfect_subsets(included, free, separators, menu.constraints, options)
    if set(included) & set(separators):
        included, free = [], []

    kept = sorted(included + free)
    if kept and (searched := menu.searched(dataset, kept)) is not dataset:
        criterion = make_criterion(options.criterion, searched, outcome, settings)
    rank = _largest_valid_size(criterion)
    if kept and (rare := _unscorable(criterion)):
        notices.append(
            f"{options.criterion!r} cannot score {_names(criterion.dataset, rare)}: "
            + criterion.statistic.why_unscorable()
        )
    if kept and (joint := find_joint_separator(criterion.dataset, criterion.statistic.moments)):
        notices.append(
            f"Possible label leak: a combination of {_names(criterion.dataset, joint)} is constant "
            "within each class. A subset that holds them all is singular, and is not scored."
        )
    constraints = menu.constraints.select(kept)
    try:
        space = _make_space(criterion, constraints, kept, included, rank, options, notices)
    except InputError as error:
        if not perfect:
            raise InputError(" ".join([str(error), *notices])) from None
        space = Space((), np.arange(0), np.arange(0), range(0), constraints)
    return Problem(
        prepared,
        pooled,
        menu,
        kept,
        criterion,
        space,
        rank,
        perfect,
        of_columns.separating,
        notices,
    )


def remedy_for_singular() -> str:
    return f"Use fewer features, more rows or {option_text('shrinkage')}."


def _unscorable(criterion: Criterion) -> list[int]:
    """Features that are invalid alone."""
    statistic, widths = criterion.statistic, criterion.dataset.blocks.widths
    values = criterion.dataset.values
    is_tight = (bounding := statistic.bounding()) is not None and bounding.is_tight
    # Where nearly all of a column is one value, some neighbouring rows agree.
    has_repeats = not is_tight and (values[:, 1:] == values[:, :-1]).any(axis=1)
    repeats = criterion.dataset.blocks.reduce(
        np.logical_or, np.zeros(len(values), bool) | has_repeats | statistic.doubtful_columns()
    )
    suspects = np.flatnonzero((widths > 1) | repeats)
    if len(suspects) == 0:
        return []
    return [int(own) for own in suspects[np.isinf(criterion.score(suspects[:, None]).values)]]


def _within_reach(
    menu: Menu, included: list[int], others: list[int], notices: list[str]
) -> list[int]:
    """Those that the constraints allow beside the included ones."""
    constraints, held = menu.constraints, np.array([included], dtype=np.int64)
    if not constraints.binds:
        return others
    if not constraints.allows(held)[0]:
        close = held[0, constraints.are_close(held.T, held).any(axis=1)].tolist()
        fault = (
            f"{_names(menu, close)} are too close" if close else f"cost {menu.price(included):g}"
        )
        raise InputError(f"No subset satisfies {constraints}: the included features {fault}.")
    features = np.array(others, dtype=np.int64)
    can_join = constraints.additions(held, features)[0]
    if len(others) and not (included or can_join.any()):
        cheapest = others[int(constraints.prices[others].argmin())]
        raise InputError(
            f"No subset satisfies {constraints}: the cheapest feature, {menu.names[cheapest]!r}, "
            f"costs {menu.price([cheapest]):g}."
        )
    if not can_join.all():
        notices.append(f"Left out by {constraints}: {_names(menu, features[~can_join].tolist())}.")
    return list(features[can_join].tolist())


def _names(dataset: Dataset | Menu, features: list[int]) -> str:
    return list_text(dataset.names[feature] for feature in features)


def _defect_notices(dataset: Menu, defects: Defects) -> list[str]:
    notices = []
    if defects.constant:
        notices.append(f"Left out as constant: {_names(dataset, defects.constant)}.")
    if defects.copies:
        copies = defaultdict(list)
        for copy, original in defects.copies.items():
            copies[original].append(copy)
        groups = [f"{_names(dataset, own)} (of {dataset.names[o]!r})" for o, own in copies.items()]
        rest = f"; and the copies of {len(groups) - 8:,} more" if len(groups) > 8 else ""
        notices.append(f"Left out as duplicates: {'; '.join(groups[:8])}{rest}.")
    if defects.class_markers:
        notices.append(
            f"Possible label leak: {_names(dataset, defects.class_markers)}. Each tells some "
            "classes from the others without error. Exclude it if it would not be known for a new "
            "sample."
        )
    if defects.implied:
        notices.append(f"Left out as following from those: {_names(dataset, defects.implied)}.")
    if defects.separating:
        notices.append(
            f"Perfect separator, and a possible label leak: {_names(dataset, defects.separating)}. "
            "Constant within each class, so nothing can score higher. Exclude it if it would not "
            "be known for a new sample. All other subsets shown were searched without it."
        )
    return notices


def _perfect_subsets(
    included: list[int],
    free: list[int],
    separators: list[int],
    constraints: Constraints,
    options: Options,
) -> list[tuple[int, ...]]:
    subsets = set()
    for separator in [feature for feature in separators if feature in included] or separators:
        members = {*included, separator}
        # They all tie, so it fills up with the lowest prices, and then positions.
        fillers = sorted({*free, *separators} - members) if len(members) < options.min_size else []
        queue = np.array(sorted(fillers, key=constraints.prices.__getitem__), dtype=np.int64)
        for own in (queue, *constraints.queues(queue)):
            if (
                len(filled := constraints.filled(list(members), own, options.min_size))
                >= options.min_size
            ):
                members.update(filled)
                break
        if options.min_size <= len(members) <= (options.max_size or len(members)):
            subsets.add(tuple(sorted(members)))
    return sorted(subsets, key=lambda own: (constraints.prices[list(own)].sum(), own))[
        : options.top
    ]


def _make_space(
    criterion: Criterion,
    constraints: Constraints,
    kept: list[int],
    included: list[int],
    rank: int,
    options: Options,
    notices: list[str],
) -> Space:
    smallest = max(options.min_size, len(included))
    if smallest > len(kept):
        raise InputError(f"No subset has size {smallest}: {len(kept)} features can be searched.")
    dataset = criterion.dataset
    is_included = np.isin(kept, included)
    own = np.flatnonzero(is_included)
    if included and _is_singular(criterion, own.tolist()):
        raise InputError(
            f"The included features are singular: one of {_names(dataset, own.tolist())} is a "
            f"combination of the others. {remedy_for_singular()}"
        )
    largest = min(options.max_size or len(kept), len(kept))
    if options.max_size is None and (cap := criterion.penalty.size_cap) is not None:
        cap = max(cap, smallest, len(included) + 1)
        if cap < largest:
            largest = cap
            notices.append(
                f"Sizes are capped at {cap}: with {dataset.n_candidates:,} features and "
                f"{dataset.n_rows:,} rows, larger subsets fit noise. Set "
                f"{option_text('max_size')} to change that."
            )
    statistic = criterion.statistic
    if options.max_size is None and (
        exact := statistic.outcome.exact_fit(dataset, statistic.moments)
    ):
        # Every larger subset that holds these would tie, and each would need confirming.
        largest = min(largest, max(smallest, len({*exact, *own.tolist()})))
        notices.append(
            f"The target is an exact linear function of {_names(dataset, exact)}, "
            f"which may be a leak. Sizes are capped at {largest}."
        )
    if rank < largest:
        largest = rank
        reason = (
            f"Every subset of more than {rank} features is singular under {options.criterion!r}: "
            + statistic.why_rank()
        )
        if rank < smallest:
            raise InputError(
                f"No subset of size {smallest} can be scored. {reason} {remedy_for_singular()}"
            )
        notices.append(reason)
    free = np.flatnonzero(~is_included)
    space = Space.of(dataset.blocks, own.tolist(), free, range(smallest, largest + 1), constraints)
    if (most := space.sizes.stop - 1) < largest:
        reason = f"No subset of more than {most} feature{'s' * (most > 1)} satisfies {constraints}."
        if not space.sizes:
            raise InputError(f"{option_text('min_size', smallest)} cannot be met. {reason}")
        notices.append(reason)
    return space


def _is_singular(criterion: Criterion, features: list[int]) -> bool:
    columns = criterion.dataset.blocks.columns(features)[:, None]
    solution = solve(
        np, criterion.statistic.moments.submatrices(columns), np.zeros((len(columns), 1, 1))
    )
    return bool(np.isnan(solution.distance()[0]))


def _largest_valid_size(criterion: Criterion) -> int:
    """A valid subset of s columns has no eigenvalue below 1/(s·10⁸), so by interlacing the whole
    matrix must have s eigenvalues that large."""
    eigenvalues = criterion.statistic.moments.eigenvalues
    if eigenvalues is None:
        return criterion.statistic.rank
    enough = eigenvalues * np.arange(1, len(eigenvalues) + 1) * MAX_INFLATION > 0.5
    return min(criterion.statistic.rank, int(np.flatnonzero(enough).max(initial=-1)) + 1)
