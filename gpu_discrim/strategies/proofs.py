"""The strategies that prove things, and how they spend a budget of counted work.

They decide by the steps' own records, so that a resumed search decides the same.
"""

import math

from ..scheduling import costs
from ..scheduling.plan import refuse_if_hopeless
from ..scheduling.workload import LARGEST_READ_SIZE
from .beam import pass_forward, search_beam, seed_thresholds, widen_beam
from .bound import DELETION, Attempt, search_bounded, trees_for
from .exhaustive import search_exhaustively
from .run import Run

# Shares of the budget: for a bound before the beam has run, and for the best subset after it.
_FIRST_SHARE, _SHARE_FOR_THE_BEST = 0.05, 0.5
_NEAR_SIZES = 3
# Of visiting every subset: what no bound can shorten, and what is worth a second attempt.
_SHORTEST_SECONDS, _LONG_SECONDS = 0.002, 1.0


def search_all(run: Run) -> None:
    seed_thresholds(run)
    search_exhaustively(run, run.space.sizes)


def search_by_bound(run: Run) -> None:
    plan, sizes = run.plan, run.space.sizes
    # The penalty settles the best subset long before the lists of large sizes.
    overall = run.criterion.penalty.is_additive and len(sizes) > 1
    # With little shrinkage the ridge tree may be no better than visiting everything.
    most = math.inf if plan.can_delete else plan.core_seconds(sizes, True) + costs.TRIVIAL_SECONDS
    is_done = plan.can_bound and _try_bound_first(
        run, overall, _FIRST_SHARE * plan.host_budget_seconds
    )
    if plan.can_bound and not is_done:
        if not _finds_own_thresholds(run, overall):
            search_beam(run)
        is_done = _bound(run, overall, most).succeeded
    if not is_done:
        refuse_if_hopeless(plan)
        search_all(run)
    elif overall:
        _prove_lists(run, costs.SHARE_FOR_LISTS * plan.host_budget_seconds, is_asked_for=False)


def search_automatically(run: Run) -> None:
    plan, sizes = run.plan, run.space.sizes
    budget = plan.host_budget_seconds
    if (share := _share_before_gpus(run, budget)) and _try_bound_first(run, False, share):
        return
    if plan.charge(sizes) <= budget:
        everything = plan.core_seconds(sizes)
        # The bound usually wins by far. If it does not, little has been lost.
        if everything > costs.TRIVIAL_SECONDS and plan.can_bound:
            share = costs.BOUND_SHARE_OF_A_VISIT * min(everything, budget)
            if everything > _LONG_SECONDS and len(run.space.blocks) and len(sizes) > 1:
                # Lists with categories seldom yield to a bound, and the best subset often does.
                _try_bound_first(run, True, share / 2)
            _try_bound_first(run, False, share)
        if not run.state.proven_sizes.issuperset(sizes):
            seed_thresholds(run)
            search_exhaustively(run, sizes, max(budget / 2, costs.TRIVIAL_SECONDS))
        return

    wants_lists = plan.wants_lists
    if plan.can_bound and wants_lists and _try_bound_first(run, False, _FIRST_SHARE * budget):
        return
    left = budget * (1 - _FIRST_SHARE * (plan.can_bound and wants_lists))
    left -= search_beam(run, costs.HEURISTIC_SHARE * budget / min(1.0, 4 * plan.host.speed))
    if plan.can_bound:
        left -= _bound(run, len(sizes) > 1, _SHARE_FOR_THE_BEST * left).seconds
    if run.state.best_is_proven:
        is_asked_for = wants_lists and plan.options.max_size is not None
        _prove_lists(run, left if is_asked_for else costs.SHARE_FOR_LISTS * budget, is_asked_for)
        return
    left -= _prove_lists(run, min(left, plan.share_for_small_sizes * budget))
    if not run.state.proven_sizes.issuperset(sizes):
        widen_beam(run, min(left, costs.HEURISTIC_SHARE * budget - run.state.steps["beam"]))


def find_best(run: Run, budget: float) -> float:
    """Prove the best subset if the budget allows. Returns the seconds of counted work."""
    plan, sizes = run.plan, run.space.sizes
    spent = bounding = 0.0
    if plan.can_bound and budget > 0 and plan.core_seconds(sizes, True) > _SHORTEST_SECONDS:
        # One subset of any size is wanted, so a bound mostly ends before a beam would.
        spent = pass_forward(run)
        share = max(min(costs.TRIVIAL_SECONDS, budget), _share_before_gpus(run, budget))
        bounding, is_proven = search_bounded(run, sizes, True, share)
        if is_proven:
            return spent + bounding
    seed_thresholds(run)
    spent += float(run.state.steps["seeded"])
    visiting = plan.charge(sizes)
    can_visit = visiting <= max(budget, costs.TRIVIAL_SECONDS)
    if plan.can_bound and visiting > costs.TRIVIAL_SECONDS and budget > 0:
        share = costs.BOUND_SHARE_OF_A_VISIT * visiting if can_visit else budget
        bounding = search_bounded(run, sizes, True, share).seconds
    if can_visit and not run.state.best_is_proven:
        spent += visiting + _visit_unproven(run, sizes, budget)
        run.state.best_is_proven = run.state.proven_sizes.issuperset(sizes)
    return spent + bounding


def _share_before_gpus(run: Run, budget: float) -> float:
    """What a bound may spend on the host, where the next step would open the GPUs to weigh a visit.
    A later attempt carries on from there."""
    plan, sizes = run.plan, run.space.sizes
    if not (plan.opens_gpus_to_charge(sizes) and plan.can_bound):
        return 0.0
    visiting = min(plan.core_seconds(sizes, on_host=True), budget)
    return min(costs.BOUND_SHARE_OF_A_VISIT * visiting, costs.LEAVES_ON_THE_HOST_SECONDS)


def _try_bound_first(run: Run, overall: bool, budget: float) -> bool:
    if not _finds_own_thresholds(run, overall):
        seed_thresholds(run)
    return _bound(run, overall, budget).succeeded


def _bound(run: Run, overall: bool, budget: float) -> Attempt:
    """Prove every size's list, or with `overall` only the answer."""
    sizes, named, seconds = run.space.sizes, run.plan.options.size, 0.0
    if named is None or not overall:
        return search_bounded(run, sizes, overall, budget)
    # Where a size turns out to have no valid subset, the next smaller one stands in.
    for size in reversed(range(sizes.start, min(sizes.stop, named + 1))):
        attempt = search_bounded(run, range(size, size + 1), True, budget - seconds)
        seconds += attempt.seconds
        if not attempt.succeeded or size in run.state.board.lists:
            return Attempt(seconds, attempt.succeeded)
    return Attempt(seconds, True)


def _finds_own_thresholds(run: Run, overall: bool) -> bool:
    """The deletion tree scores good subsets as it goes, below a non-singular set: enough for short
    lists. It drops single columns to find them, and with no regard for the constraints."""
    bounding, dataset = run.criterion.statistic.bounding(), run.criterion.dataset
    is_regular = dataset.n_columns <= run.plan.problem.rank
    if run.space.constraints.binds or len(run.space.blocks) > len(run.space.singles):
        return False
    if bounding is None or not (bounding.is_tight and is_regular and run.state.board.top <= 50):
        return False
    return dataset.n_features <= 100 and trees_for(run, run.space.sizes, overall)[:1] == [DELETION]


def _prove_lists(run: Run, budget: float, is_asked_for: bool = True) -> float:
    """Prove the lists of as many sizes as the budget allows: from the best subset's outwards if
    that is proven, otherwise from the smallest. Returns the seconds of counted work."""
    plan, sizes, state = run.plan, run.space.sizes, run.state
    centre = run.answer.size if state.best_is_proven and run.answer else sizes[0]
    if state.best_is_proven and state.board.top == 1:
        state.proven_sizes.add(centre)
    if not plan.can_bound:
        affordable = plan.sizes_costing(budget, plan.charge)
        return plan.charge(affordable) + _visit_unproven(run, affordable, budget / 2)
    left, too_large = budget, max(LARGEST_READ_SIZE, centre + _NEAR_SIZES) + 1
    if len(sizes) > 1 and sizes[-1] < too_large:
        # The bound is often cheap for all sizes at once.
        attempt = search_bounded(run, sizes, False, budget / 4)
        left -= attempt.seconds
        if attempt.succeeded:
            return attempt.seconds
    for size in sorted(sizes, key=lambda size: (abs(size - centre), size)):
        if size >= too_large or left <= 0:
            continue
        own = range(size, size + 1)
        # For lists that nobody asked for, a GPU shortens the wait and does not add sizes.
        visiting = plan.charge(own) if is_asked_for else plan.core_seconds(own, True)
        can_visit = visiting <= left
        if visiting > costs.TRIVIAL_SECONDS:
            share = costs.BOUND_SHARE_OF_A_VISIT * visiting if can_visit else left / 2
            attempt = search_bounded(run, own, False, share)
            left -= attempt.seconds
            if attempt.succeeded:
                continue
        if can_visit:
            left -= visiting + _visit_unproven(run, own, budget / 4)
        if size not in state.proven_sizes:
            too_large = size
    return budget - left


def _visit_unproven(run: Run, sizes: range, allowance: float) -> float:
    """Returns the confirmations' work in whole steps, since it varies a little with the threads."""
    unproven = [size for size in sizes if size not in run.state.proven_sizes]
    if not unproven:
        return 0.0
    allowance = max(allowance, costs.TRIVIAL_SECONDS)
    seconds = search_exhaustively(run, range(unproven[0], unproven[-1] + 1), allowance)
    return seconds // (allowance / 4) * allowance / 4
