"""The greatest criterion that a tree of a given size can reach on a GenMLRP distribution."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import combinations

import numpy as np

from ..errors import InputError
from ..utils.arrays import Reals
from ..utils.checks import check_whole
from .box_search import all_extents, n_extents
from .boxes import Box, Interval, intersection
from .generator import GenMLRP
from .space import Space

MAX_TARGET_BOXES = 20_000
# Input boxes × rules²: each box is solved for each way to share out each number of rules.
MAX_TREE_WORK = 50_000
_Pieces = tuple[tuple[int, ...], ...]
"""An input box, as its pieces of each variable."""


def best_criterion(truth: GenMLRP, n_rules: int) -> float:
    """The greatest criterion F that a tree of rules can reach on a known distribution.

    Args:
        truth: The distribution.
        n_rules: The most leaves of the tree.

    Returns:
        The exact maximum.
    """
    check_whole("n_rules", n_rules, 1)
    if n_rules >= len(truth.regions) and _is_a_tree(
        truth.inputs, [r.inputs for r in truth.regions]
    ):
        return truth.bayes_level
    # F is convex in any one end of a box between two ends of the regions' boxes. So only the pieces
    # into which the regions cut each variable need to be combined.
    excesses = _target_excesses(truth)
    boxes = [region.inputs for region in truth.regions]
    shares, is_ordered = _piece_shares(truth.inputs, boxes)
    if n_rules > 1:
        _refuse_many(shares, is_ordered, MAX_TREE_WORK // n_rules**2, "input")

    @cache
    def best(box: _Pieces, n_leaves: int) -> float:
        if n_leaves == 1:
            parts = [own[:-1, pieces].sum(axis=1) for own, pieces in zip(shares, box, strict=True)]
            return float((np.prod(parts, axis=0) @ excesses).max())
        splits = (
            best(left, n_left) + best(right, n_leaves - n_left)
            for left, right in _splits(box, is_ordered)
            for n_left in range(1, n_leaves)
        )
        return max(splits, default=best(box, 1))

    n_smallest_boxes = math.prod(own.shape[1] for own in shares)
    return best(tuple(tuple(range(own.shape[1])) for own in shares), min(n_rules, n_smallest_boxes))


def _piece_shares(space: Space, boxes: Sequence[Box]) -> tuple[list[Reals], list[bool]]:
    """By variable, (boxes + 1, pieces): each piece's volume within each box, and then in all."""
    shares = []
    for name in space.names:
        pieces = [{name: piece} for piece in space.pieces(name, boxes)]
        sides = [{name: box[name]} if name in box else {} for box in (*boxes, {})]
        volumes = [[space.volume(intersection(side, piece)) for piece in pieces] for side in sides]
        shares.append(np.array(volumes))
    return shares, [isinstance(whole, Interval) for whole in space.wholes.values()]


def _target_excesses(truth: GenMLRP) -> Reals:
    """(regions, target boxes)."""
    shares, is_ordered = _piece_shares(truth.targets, [region.targets for region in truth.regions])
    _refuse_many(shares, is_ordered, MAX_TARGET_BOXES, "target")
    by_variable = [
        own @ all_extents(own.shape[1], ordered).T
        for own, ordered in zip(shares, is_ordered, strict=True)
    ]
    *overlaps, volumes = (reduce(np.kron, rows) for rows in zip(*by_variable, strict=True))
    pairs = zip(truth.regions, overlaps, strict=True)
    return np.array([truth.excess(region, overlap, volumes) for region, overlap in pairs])


def _refuse_many(
    shares: Sequence[Reals], is_ordered: Sequence[bool], limit: int, side: str
) -> None:
    if math.prod(map(n_extents, (own.shape[1] for own in shares), is_ordered)) > limit:
        raise InputError(
            f"The best rules would have to be sought among more than {limit:,} {side} boxes. "
            "Use fewer regions or variables, or as many rules as regions."
        )


def _splits(box: _Pieces, is_ordered: Sequence[bool]) -> Iterator[tuple[_Pieces, _Pieces]]:
    for at, pieces in enumerate(box):
        for count in range(1, len(pieces)):
            # The last piece stays on the right, so that no split comes twice.
            for left in [pieces[:count]] if is_ordered[at] else combinations(pieces[:-1], count):
                right = tuple(piece for piece in pieces if piece not in left)
                yield (*box[:at], left, *box[at + 1 :]), (*box[:at], right, *box[at + 1 :])


def _is_a_tree(space: Space, boxes: Sequence[Box]) -> bool:
    """Whether successive splits can part the boxes without cutting one."""
    if len(boxes) == 1:
        return True
    for own in _piece_shares(space, boxes)[0]:
        overlaps = (own[:-1] > 0) @ (own[:-1] > 0).T
        # The boxes that a chain of overlaps on this variable ties to the first.
        tied = np.linalg.matrix_power(overlaps, len(boxes))[0]
        if tied.any() and not tied.all():
            sides = ([box for box, on in zip(boxes, tied, strict=True) if on == s] for s in (0, 1))
            return all(_is_a_tree(space, side) for side in sides)
    return False
