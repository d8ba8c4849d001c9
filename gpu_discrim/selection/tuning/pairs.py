"""Two features that tell much together and little alone, which forward selection would miss."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...data.prepared import Prepared
from ...errors import InputError
from ...scheduling.leaderboard import Leaderboard
from ...scheduling.plan import make_plan
from ...scheduling.problem import pose
from ...scheduling.state import State
from ...strategies.exhaustive import search_exhaustively
from ...strategies.run import Run, TimeLimitError
from .paths import best_forward_score
from .trials import Trials

# In bic, over forward selection. Chance seldom gives so much, so the folds may be told of the pair.
_CLEAR_LEAD = 10.0
# Of counted work. It covers the pairs of some 35,000 columns of 100 rows.
_MOST_SECONDS = 4.0
# Fewer columns do not repay loading a kernel.
_FEWEST_FOR_A_KERNEL = 300


def hidden_pair(prepared: Prepared, trials: Trials, margin: float) -> tuple[str, ...]:
    """The best pair, by name, if it adds `margin` to bic and clearly leads forward selection."""
    options, is_small = trials.options, prepared.dataset.n_columns < _FEWEST_FOR_A_KERNEL
    limit = options.time_limit and max(trials.deadline - time.monotonic(), 1e-3)
    uncompiled = {"backend": "numpy", "threads": 1} if is_small else {}
    quick = options.for_a_side_search(time_limit=limit, **uncompiled)
    # The search proper will name what is wrong with the table.
    with suppress(InputError):
        problem = pose(prepared, quick)
        space, size = problem.space, len(problem.space.included) + 2
        if size not in space.sizes:
            return ()
        sizes = range(size, size + 1)
        problem = replace(problem, space=replace(space, sizes=sizes))
        plan, state = make_plan(problem, quick, None), State(Leaderboard(1, sizes))
        if plan.core_seconds(sizes, on_host=True) > _MOST_SECONDS:
            return ()
        try:
            with Run(plan.without_opening_gpus(), state, lambda progress: None) as run:
                search_exhaustively(run, sizes, _MOST_SECONDS)
        except TimeLimitError:
            trials.was_cut_short = True
        if space.included:
            margin += problem.criterion.score(np.array([space.included])).values[0]
        if (best := state.board.best) is not None and best.score > margin:
            tried = np.arange(size - 1, size + 1)
            forward = best_forward_score(problem.criterion, space, tried, trials.offloader)
            if best.score > forward + _CLEAR_LEAD:
                names = problem.criterion.dataset.names
                return tuple(names[own] for own in best.features if own not in space.included)
    return ()
