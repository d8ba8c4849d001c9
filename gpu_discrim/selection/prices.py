"""The best score at each total price."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..scheduling import costs
from ..scheduling.leaderboard import Entry, Leaderboard, rounded
from ..scheduling.plan import Plan
from ..scheduling.state import State
from ..strategies.proofs import find_best
from ..strategies.run import Run, TimeLimitError
from ..utils.arrays import Reals
from ..utils.blas import single_threaded_blas
from ..utils.markup import Block, Grid, Heading
from ..utils.wording import score_text
from .candidates import Candidate, Lists, as_candidate, price_text

_MOST_SEARCHES, _MOST_SHOWN = 60, 20
# Of what is left of the work, for one price.
_SHARE_FOR_A_PRICE = 0.25


@dataclass(frozen=True)
class Offer:
    """A row of `by_price`: a subset that beats every cheaper one that was found.

    Attributes:
        candidate: The subset and its score.
        proven: Whether it is certain that no subset at this price or less scores higher.
    """

    candidate: Candidate
    proven: bool

    @property
    def price(self) -> float:
        """The subset's total price."""
        assert self.candidate.price is not None
        return self.candidate.price

    def to_dict(self) -> dict[str, Any]:
        """The candidate's fields and `proven`, as JSON values."""
        return self.candidate.to_dict() | {"proven": self.proven}


def best_by_price(
    by_size: Lists, proven_sizes: Iterable[int], highest: float, plan: Plan | None
) -> list[Offer]:
    """Cheapest first. No subset scores above `highest`.

    With a plan it searches again, each time just below the last row's price.
    """
    known = [own for candidates in by_size.values() for own in candidates]
    # A score that nothing exceeds, up to some price.
    ceilings = [(math.inf, highest)]
    if plan is not None and plan.problem.space.sizes:
        unlisted = min(highest, _unlisted_score(by_size, set(proven_sizes), plan))
        ceilings.append((math.inf, unlisted))
        with single_threaded_blas(), suppress(TimeLimitError):
            for candidate, budget, is_proven in _descend(plan, known, unlisted):
                known.append(candidate)
                ceilings += [(budget, candidate.score)] * is_proven
    offers: list[Offer] = []
    for own in sorted(known, key=lambda own: (own.price, -rounded(own.score), len(own.features))):
        if not offers or rounded(own.score) > rounded(offers[-1].candidate.score):
            price, score = own.price or 0.0, rounded(own.score)
            is_proven = any(price <= most and score >= rounded(top) for most, top in ceilings)
            offers.append(Offer(own, is_proven))
    return offers


def _unlisted_score(by_size: Lists, proven: set[int], plan: Plan) -> float:
    """What no subset exceeds that the search's lists lack."""
    if not proven.issuperset(plan.problem.space.sizes):
        return math.inf
    full = (own[-1].score for own in by_size.values() if len(own) == plan.options.top)
    return max(full, default=-math.inf)


def _descend(
    plan: Plan, known: list[Candidate], unlisted: float
) -> Iterator[tuple[Candidate, float, bool]]:
    """The best within ever lower budgets, and whether each is proven."""
    problem, options = plan.problem, plan.options
    whole, blocks = problem.space, problem.criterion.dataset.blocks
    left = costs.PRICES_SHARE * plan.host_budget_seconds / plan.effort_share
    if options.strategy in ("exhaustive", "batched"):
        left = max(left, 2 * plan.core_seconds(whole.sizes) / _SHARE_FOR_A_PRICE)
    deadline = time.monotonic() + (options.time_limit or math.inf)
    places = {feature: place for place, feature in enumerate(problem.kept)}
    step, budget = _least_difference(whole.constraints.prices), whole.constraints.budget
    for n_left in range(_MOST_SEARCHES, 0, -1):
        space = whole.within(blocks, budget)
        if budget < 0 or not space.sizes or not space.admits((), 0) or time.monotonic() > deadline:
            return
        scored = [
            (own, problem.menu.owners(own.indices))
            for own in known
            if (own.price or 0.0) <= space.constraints.limit
        ]
        state = State(Leaderboard(1, space.sizes))
        # A perfect separator is none of the features that are searched.
        state.board.merge(
            Entry.make(tuple(map(places.__getitem__, chosen)), own.score, 0.0)
            for own, chosen in scored
            if all(feature in places for feature in chosen)
        )
        is_proven = state.board.best is not None and state.board.best.score >= unlisted
        if not is_proven:
            limit = options.time_limit and max(deadline - time.monotonic(), 1e-3)
            again = replace(
                plan,
                problem=replace(problem, space=space),
                # A cluster may have closed since.
                options=replace(options, top=1, time_limit=limit, client=None),
                at_hand=plan.local if options.client is not None else plan.at_hand,
            )
            with Run(again, state, lambda progress: None) as run:
                left -= find_best(run, _SHARE_FOR_A_PRICE * max(left, 0.0))
            is_proven = state.best_is_proven
        if (best := state.board.best) is None:
            return
        candidate = as_candidate(problem, [problem.kept[own] for own in best.features], best.score)
        yield candidate, space.constraints.limit, is_proven
        price = candidate.price or 0.0
        # The last searches take longer strides, to reach the lowest prices.
        stride = price / n_left if 2 * n_left <= _MOST_SEARCHES else 0.0
        budget = price - max(step, stride, 1e-7 * price)


def _least_difference(prices: Reals) -> float:
    """Between two totals, if the prices have few decimals; otherwise next to nothing."""
    for digits in range(7):
        units = prices * 10.0**digits
        if units.max() < 1e15 and np.allclose(units, units.round(), rtol=1e-12, atol=0):
            return int(np.gcd.reduce(units.round().astype(np.int64))) / 10.0**digits or 1.0
    return 1e-7 * float(prices[prices > 0].min())


def describe_prices(offers: list[Offer], best: Candidate, criterion: str) -> Iterator[Block]:
    places = np.linspace(0, len(offers) - 1, min(len(offers), _MOST_SHOWN)).round().astype(int)
    shown = [own for at, own in enumerate(offers) if at in places or own.candidate == best]
    rows = [
        [
            price_text(own.price),
            score_text(own.candidate.score),
            "yes" if own.proven else "no",
            ", ".join(own.candidate.features),
        ]
        for own in shown
    ]
    marked = next((at for at, own in enumerate(shown) if own.candidate == best), None)
    part = f" ({len(shown)} of {len(offers)} rows)" * (len(shown) < len(offers))
    yield Heading(f"Best at each price{part}")
    yield Grid(["Price", criterion, "Proven", "Features"], rows, (0, 1), marked)
