"""Lbov's random search with adaptation, for each size on its own."""

import math

import numpy as np

from ..scheduling import costs
from ..scheduling.space import Space
from ..utils.arrays import Integers, Reals
from .run import Progress, Run

N_DRAWS, N_ROUNDS = 20, 30
# As shares of a feature's starting weight: the reward or penalty, and the least weight.
_STEP, _FLOOR = 0.2, 0.1


def search_adaptively(run: Run) -> None:
    run.uses("adaptive")
    if "adaptive" in run.state.steps:
        return
    options, space = run.plan.options, run.space
    n_rounds = math.ceil(N_ROUNDS * options.effort)
    budget = 1e9 * costs.ADAPTIVE_BUDGET_SECONDS * options.effort
    n_free = len(space.free)
    for done, size in enumerate(space.sizes):
        budget -= n_rounds * N_DRAWS * costs.draw_nanoseconds(run.criterion.statistic, size, n_free)
        if budget < 0 and run.state.board.lists:
            break
        # Its own stream, so that a size's result does not depend on which others are searched.
        generator = np.random.default_rng([options.random_state, size])
        weights = np.ones(n_free)
        drawn: dict[bytes, tuple[Integers, float, float]] = {}
        for _ in range(n_rounds):
            run.advance(Progress("adaptive search", done, len(space.sizes)))
            places = _draw(generator, weights, size - len(space.included), space)
            if len(places) == 0:
                continue
            included = np.tile(np.array(space.included, dtype=np.int64), (len(places), 1))
            subsets = np.sort(np.hstack([included, space.free[places]]))
            scores = run.criterion.score(subsets, run.batch_bytes)
            order = np.lexsort((scores.tiebreaks, scores.values))
            weights[places[order[-1]]] += _STEP
            weights[places[order[0]]] -= _STEP
            weights = np.maximum(weights, _FLOOR)
            weights *= n_free / max(weights.sum(), _FLOOR)
            drawn |= {row[0].tobytes(): row for row in zip(subsets, *scores, strict=True)}
        leaders = sorted(drawn.values(), key=lambda row: (-row[1], -row[2]))
        if leaders:
            run.offer(np.array([row[0] for row in leaders[: 2 * run.state.board.top]]))
        run.n_sampled[size] = len(drawn)
    run.finish_heuristic("adaptive")


def _draw(generator: np.random.Generator, weights: Reals, count: int, space: Space) -> Integers:
    """Weighted sampling without replacement: the first arrivals of exponential clocks.

    An arrival that the constraints bar is passed over, and a draw that runs out is dropped.
    """
    if count == 0:
        return np.zeros((N_DRAWS, 0), dtype=np.int64)
    arrivals = generator.exponential(size=(N_DRAWS, len(weights))) / weights
    if not space.constraints.binds:
        return np.argpartition(arrivals, count - 1, axis=1)[:, :count]
    included = np.tile(np.array(space.included, dtype=np.int64), (N_DRAWS, 1))
    places, draws = np.zeros((N_DRAWS, 0), dtype=np.int64), np.arange(N_DRAWS)
    is_whole = np.ones(N_DRAWS, dtype=bool)
    for n_more in reversed(range(count)):
        held = np.hstack([included, space.free[places]])
        waiting = np.where(space.constraints.additions(held, space.free, n_more), arrivals, np.inf)
        firsts = waiting.argmin(axis=1)
        is_whole &= waiting[draws, firsts] < np.inf
        places, arrivals[draws, firsts] = np.column_stack([places, firsts]), np.inf
    return places[is_whole]
