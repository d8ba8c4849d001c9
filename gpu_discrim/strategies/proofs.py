"""The strategies that prove things, and how they spend a budget of counted work."""

from ..scheduling import costs
from .beam import search_beam, seed_thresholds
from .bound import search_bounded
from .exhaustive import search_exhaustively
from .run import Run

# The share of the budget for lists of other sizes, once the best subset is proven.
_SHARE_FOR_LISTS = 0.1


def search_all(run: Run) -> None:
    seed_thresholds(run)
    search_exhaustively(run, run.space.sizes)


def search_by_bound(run: Run) -> None:
    sizes = run.space.sizes
    if not run.plan.can_bound:
        search_all(run)
        return
    if not _finds_own_thresholds(run):
        search_beam(run)
    if run.criterion.penalty.is_additive and len(sizes) > 1:
        # The penalty settles the best subset long before the lists of large sizes.
        search_bounded(run, sizes, overall=True)
        _prove_lists(run, _SHARE_FOR_LISTS)
    else:
        search_bounded(run, sizes, overall=False)


def _finds_own_thresholds(run: Run) -> bool:
    """The tree scores good subsets as it goes, below a non-singular set: enough for short lists."""
    bounding, dataset = run.criterion.statistic.bounding(), run.criterion.dataset
    is_plain = dataset.n_columns == dataset.n_features <= run.plan.problem.rank
    return bounding is not None and bounding.is_tight and is_plain and run.state.board.top <= 50


def search_automatically(run: Run) -> None:
    plan, sizes = run.plan, run.space.sizes
    everything = plan.core_seconds(sizes)
    if everything <= costs.TRIVIAL_SECONDS:
        search_all(run)
        return
    if everything <= plan.budget_seconds:
        # The bound usually wins by far. If it does not, little has been lost.
        if plan.can_bound:
            if not _finds_own_thresholds(run):
                seed_thresholds(run)
            search_bounded(run, sizes, False, min(everything, plan.host_budget_seconds) / 5)
        if not run.state.proven_sizes.issuperset(sizes):
            search_all(run)
        return
    search_beam(run)
    share = 1.0
    if plan.can_bound and len(sizes) > 1:
        attempt = search_bounded(run, sizes, True, plan.host_budget_seconds / 2)
        share -= attempt.seconds / plan.host_budget_seconds
    _prove_lists(run, _SHARE_FOR_LISTS if run.state.best_is_proven else share)


def _prove_lists(run: Run, share: float) -> None:
    """Prove as many sizes, from the smallest, as this share of the budget allows.

    It decides by the attempts' own records, so that a resumed search decides the same.
    """
    plan, sizes = run.plan, run.space.sizes
    if not plan.can_bound:
        _visit_unproven(run, plan.sizes_costing(share * plan.budget_seconds))
        return
    # The bound is often cheap for all sizes at once.
    left = share * plan.host_budget_seconds
    attempt = search_bounded(run, sizes, False, left / 4)
    if attempt.succeeded:
        return
    left -= attempt.seconds
    for size in sizes:
        own = range(size, size + 1)
        visiting = plan.core_seconds(own) * plan.host_budget_seconds / plan.budget_seconds
        can_visit = visiting <= left
        if visiting > costs.TRIVIAL_SECONDS:
            attempt = search_bounded(run, own, False, visiting / 4 if can_visit else left)
            left -= attempt.seconds
            if attempt.succeeded:
                continue
        if not can_visit:
            return
        _visit_unproven(run, own)
        left -= visiting


def _visit_unproven(run: Run, sizes: range) -> None:
    unproven = [size for size in sizes if size not in run.state.proven_sizes]
    if unproven:
        search_exhaustively(run, range(unproven[0], unproven[-1] + 1))
