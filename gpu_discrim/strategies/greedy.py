"""One forward pass, which gives the kernels thresholds to start from."""

import numpy as np

from ..arrays import padded
from ..criteria.elimination import Elimination
from .run import Run

# Confirming a subset costs the cube of its size, and an exact search seldom gets this far.
_LARGEST_SIZE = 128


def seed_greedily(run: Run) -> None:
    """Offer the best few ways to extend the subset at each step, and follow the best one."""
    dataset, space, top = run.criterion.dataset, run.space, run.state.board.top
    features = space.free[: space.n_single]
    columns = dataset.columns_of(features[None, :], keep_places=True)[0]
    is_open = np.ones(len(features), dtype=bool)
    members = list(space.included)
    subsets = [tuple(members)] if members else []
    with np.errstate(all="ignore"):
        state = Elimination(run.criterion, 1)
        for column in dataset.columns(members):
            state.take(np.array([column]))
        while len(members) < min(space.sizes[-1], _LARGEST_SIZE):
            qualities = np.where(is_open, state.additions()[0, columns], np.nan)
            leaders = np.argsort(-qualities)[: min(top, np.count_nonzero(~np.isnan(qualities)))]
            if len(leaders) == 0:
                break
            if len(members) + 1 in space.sizes:
                subsets += [tuple(sorted([*members, new])) for new in features[leaders].tolist()]
            members.append(int(features[leaders[0]]))
            is_open[leaders[0]] = False
            state.take(columns[leaders[:1]])
    run.offer(padded(subsets, dataset.n_features))
