"""Forward passes, which give every other method something to start from."""

import math
import time

import numpy as np

from ..criteria.criterion import Criterion
from ..criteria.elimination import Elimination
from ..scheduling.leaderboard import Subset
from ..scheduling.space import Space
from ..scheduling.worker import Worker

# Confirming a subset costs the cube of its size, so larger ones are offered more sparingly.
_LARGEST_WITH_ALTERNATIVES, _LARGEST_ALWAYS_OFFERED, _LARGEST_SAMPLED = 40, 100, 400
_FEWEST_STEPS, _MOST_WORK = 16, 2 * 10**10
# Each step eliminates every block at the cost of the widest. Wider ones are left to the beam.
_WIDEST_BLOCK = 12
# With so few features, a step's alternatives include the worst, and set a poor threshold.
_MOST_SWAPPED = 20


def greedy_subsets(
    worker: Worker, largest: int, n_alternatives: int, memory: int, until: float
) -> list[Subset]:
    """Under a budget a second pass goes by gain for the price, as the first may spend it all at
    once. Where both end early, the cheapest features or the lowest bands make up each size.

    Past the moment `until`, a pass goes no further than the smallest size.
    """
    space, constraints = worker.space, worker.space.constraints
    subsets = _forward_pass(worker, largest, n_alternatives, memory, until, is_thrifty=False)
    if constraints.is_priced:
        subsets += _forward_pass(worker, largest, n_alternatives, memory, until, is_thrifty=True)
    if constraints.binds:
        size = min(largest, space.sizes[-1], max(space.sizes[0], _LARGEST_ALWAYS_OFFERED))
        for queue in constraints.queues(space.free):
            members = constraints.filled(list(space.included), queue, size)
            subsets += [tuple(sorted(members[:own])) for own in space.sizes if own <= len(members)]
    return subsets


def _forward_pass(
    worker: Worker, largest: int, n_alternatives: int, memory: int, until: float, is_thrifty: bool
) -> list[Subset]:
    """At each step, the best few ways to extend the subset; the pass follows the best one."""
    criterion, space, blocks = worker.criterion, worker.space, worker.criterion.dataset.blocks
    statistic, constraints = criterion.statistic, space.constraints
    narrow = space.blocks[blocks.widths[space.blocks] <= _WIDEST_BLOCK]
    features, singles = np.append(space.singles, narrow), blocks.first_columns(space.singles)
    members, included = list(space.included), blocks.columns(space.included)
    # Each step keeps a row for every column, and reads all the rows before it.
    step_bytes = 8 * statistic.recurrence.link_width * blocks.n_columns
    affordable = max(_FEWEST_STEPS, min(memory // step_bytes, math.isqrt(_MOST_WORK // step_bytes)))
    largest = min(largest, space.sizes[-1], max(space.sizes[0], len(members) + affordable))
    n_steps = min(largest - len(members), len(features))
    widths, is_open = blocks.widths[features], np.ones(len(features), dtype=bool)
    subsets = [space.included] if members else []
    path: dict[int, float] = {}
    with np.errstate(all="ignore"):
        state = Elimination(
            statistic, 1, len(included) + int(np.sort(widths)[::-1][:n_steps].sum())
        )
        state.take(included[None, :])
        for _ in range(n_steps):
            worker.check_in()
            if len(members) >= space.sizes[0] and time.monotonic() > until:
                break
            qualities = merits = state.additions()[0, singles]
            if len(narrow):
                with_blocks = state.with_blocks(blocks.columns_of(narrow[:, None]))[0]
                qualities = merits = np.append(qualities, with_blocks)
                if criterion.penalty.is_additive:
                    values = statistic.from_quality(qualities)
                    merits = criterion.penalty.apply(values, np.ones_like(widths), widths)
            if is_thrifty:
                present = np.nan_to_num(statistic.node_quality(state.node)[0, 0])
                merits = constraints.for_the_price(qualities - present, features)
            if constraints.binds:
                held, n_more = (
                    np.array([members], dtype=np.int64),
                    space.sizes[0] - len(members) - 1,
                )
                merits = np.where(constraints.additions(held, features, n_more)[0], merits, np.nan)
            merits = np.where(is_open, merits, np.nan)
            n_valid = np.count_nonzero(~np.isnan(merits))
            leaders = np.argsort(-merits, kind="stable")[: min(n_alternatives, n_valid)]
            if n_valid == 0:
                break
            if len(members) < _LARGEST_WITH_ALTERNATIVES:
                subsets += [
                    tuple(sorted([*members, new])) for new in features[leaders[1:]].tolist()
                ]
                # Few features are left, and a list that is not full sets no threshold.
                two = features[leaders[:2]].tolist()
                n_missing = n_alternatives - n_valid if n_valid > 1 else 0
                for old in members[len(space.included) :][::-1][: max(0, n_missing)]:
                    subsets.append(tuple(sorted({*members, *two} - {old})))
            members.append(int(features[leaders[0]]))
            path[len(members)] = qualities[leaders[0]]
            is_open[leaders[0]] = False
            if len(path) < n_steps:
                state.take(blocks.columns(members[-1:])[None, :])
    if len(path) == len(features) <= _MOST_SWAPPED and n_alternatives > 1:
        subsets += _swaps(members, path, n_alternatives)
    # The path comes first, in case time is up before all are scored.
    return [
        tuple(sorted(members[:own])) for own in _sizes_to_offer(criterion, space, path)
    ] + subsets


@np.errstate(all="ignore")
def _swaps(members: list[int], qualities: dict[int, float], count: int) -> list[Subset]:
    """For each size, the `count` exchanges of an earlier step for a later one that would lose the
    least, if each feature always gained what it did in its step."""
    first = len(members) - len(qualities)
    gains = np.diff([0.0, *qualities.values()])
    losses = (gains[:, None] - gains).ravel().argsort(kind="stable").tolist()
    exchanges = [
        (old, new) for old, new in (divmod(own, len(gains)) for own in losses) if old < new
    ]
    subsets = []
    for n_steps in range(1, len(gains)):
        held = members[: first + n_steps]
        for old, new in [own for own in exchanges if own[0] < n_steps <= own[1]][:count]:
            swapped = held.copy()
            swapped[first + old] = members[first + new]
            subsets.append(tuple(sorted(swapped)))
    return subsets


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
