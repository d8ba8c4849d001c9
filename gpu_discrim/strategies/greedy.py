"""One forward pass, which gives every other method something to start from."""

import math

import numpy as np

from ..criteria.criterion import Criterion
from ..criteria.elimination import Elimination
from ..scheduling.space import Space
from ..scheduling.worker import Worker
from ..utils.arrays import Integers, padded

# Confirming a subset costs the cube of its size, so larger ones are offered more sparingly.
_LARGEST_WITH_ALTERNATIVES, _LARGEST_ALWAYS_OFFERED, _LARGEST_SAMPLED = 40, 100, 400
_FEWEST_STEPS, _MOST_WORK = 16, 2 * 10**10


def greedy_subsets(worker: Worker, largest: int, n_alternatives: int, memory: int) -> Integers:
    """At each step, the best few ways to extend the subset; the pass follows the best one."""
    criterion, space, dataset = worker.criterion, worker.space, worker.criterion.dataset
    features = space.singles
    columns = dataset.blocks.first_columns(features)
    members, included = list(space.included), dataset.blocks.columns(space.included)
    # Each step keeps a row for every column, and reads all the rows before it.
    step_bytes = 8 * criterion.statistic.recurrence.link_width * dataset.n_columns
    affordable = max(_FEWEST_STEPS, min(memory // step_bytes, math.isqrt(_MOST_WORK // step_bytes)))
    largest = min(largest, space.sizes[-1], max(space.sizes[0], len(members) + affordable))
    n_steps = min(largest - len(members), len(features))
    is_open = np.ones(len(features), dtype=bool)
    subsets = [space.included] if members else []
    path: dict[int, float] = {}
    with np.errstate(all="ignore"):
        state = Elimination(criterion.statistic, 1, len(included) + n_steps)
        state.take(included[None, :])
        for _ in range(n_steps):
            worker.check_in()
            qualities = np.where(is_open, state.additions()[0, columns], np.nan)
            n_valid = np.count_nonzero(~np.isnan(qualities))
            leaders = np.argsort(-qualities, kind="stable")[: min(n_alternatives, n_valid)]
            if n_valid == 0:
                break
            if len(members) < _LARGEST_WITH_ALTERNATIVES:
                subsets += [
                    tuple(sorted([*members, new])) for new in features[leaders[1:]].tolist()
                ]
                # Few features are left, and a list that is not full sets no threshold.
                two = features[leaders[:2]].tolist()
                n_more = n_alternatives - n_valid if n_valid > 1 else 0
                for old in members[len(space.included) :][::-1][: max(0, n_more)]:
                    subsets.append(tuple(sorted({*members, *two} - {old})))
            members.append(int(features[leaders[0]]))
            path[len(members)] = qualities[leaders[0]]
            is_open[leaders[0]] = False
            state.take(columns[None, leaders[:1]])
    subsets += [tuple(sorted(members[:size])) for size in _sizes_to_offer(criterion, space, path)]
    return padded(subsets, dataset.n_features)


def _sizes_to_offer(criterion: Criterion, space: Space, qualities: dict[int, float]) -> list[int]:
    small = [size for size in qualities if size <= _LARGEST_ALWAYS_OFFERED]
    large = np.array(
        [size for size in qualities if size > _LARGEST_ALWAYS_OFFERED and size in space.sizes]
    )
    if len(large) == 0:
        return small
    scores = criterion.from_quality(np.array([qualities[size] for size in large]), large)
    sampled = large[(large % 25 == 0) & (large <= _LARGEST_SAMPLED)].tolist()
    return sorted({*small, *sampled, int(large[0]), int(large[np.argmax(scores)])})
