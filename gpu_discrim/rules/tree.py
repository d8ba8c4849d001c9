"""Grow an MLRP tree, and choose its size on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..assessment.folds import Fold
from ..tables.table import Table
from ..utils.arrays import Integers, Reals
from ..utils.blas import single_threaded_blas
from .boxes import Box, LogicalRule, inside, intersection
from .grid import box_of
from .splits import Split, Splitter

_ALPHA = 0.025


class Sample(NamedTuple):
    inputs: Table
    targets: Table
    cells: Integers
    """(rows, targets): each row's place on the grid."""

    def rows(self, chosen: Integers) -> "Sample":
        return Sample(self.inputs.rows(chosen), self.targets.rows(chosen), self.cells[chosen])


@dataclass
class _Leaf:
    box: Box
    sample: Sample
    splitter: Splitter

    @cached_property
    def split(self) -> Split | None:
        return self.splitter.best_split(self.sample.inputs, self.sample.cells)

    @cached_property
    def rule(self) -> LogicalRule:
        search, (_, targets, cells) = self.splitter.search, self.sample
        box, volume = box_of(search.axes, search.extents(cells))
        covered = inside(box, targets)
        typical = _typical_values(targets.rows(covered))
        return LogicalRule(self.box, box, len(cells), float(covered.mean()), volume, typical)

    def child(self, side: Box) -> "_Leaf":
        rows = np.flatnonzero(inside(side, self.sample.inputs))
        return _Leaf(intersection(self.box, side), self.sample.rows(rows), self.splitter)


# The products are too small to share out: BLAS's threads would only wait for each other.
@single_threaded_blas()
def grow(sample: Sample, splitter: Splitter, max_rules: int) -> list[tuple[LogicalRule, ...]]:
    """The rules at each size from 1. There are fewer than `max_rules` sizes if no split gains."""
    leaves = [_Leaf({}, sample, splitter)]
    stages: list[tuple[LogicalRule, ...]] = [(leaves[0].rule,)]
    while len(leaves) < max_rules:
        splits = {at: leaf.split for at, leaf in enumerate(leaves) if leaf.split}
        if not splits:
            break
        at = max(splits, key=lambda at: splits[at].gain)
        leaves[at : at + 1] = [leaves[at].child(side) for side in splits[at].sides]
        stages.append(tuple(leaf.rule for leaf in leaves))
    return stages


def rule_of_rows(rules: Sequence[LogicalRule], inputs: Table) -> Integers:
    return np.asarray(np.argmax([inside(rule.inputs, inputs) for rule in rules], axis=0))


def row_scores(rules: Sequence[LogicalRule], inputs: Table, targets: Table) -> Reals:
    """1 if a row's targets lie in its rule's box, less that box's volume. Their mean is F."""
    scores = np.zeros(len(inputs.numbers))
    for rule in rules:
        scores += inside(rule.inputs, inputs) * (inside(rule.targets, targets) - rule.volume)
    return scores


def held_out_scores(
    sample: Sample, splitter: Splitter, max_rules: int, folds: Sequence[Fold]
) -> Reals:
    """(sizes, rows): each row's score under trees that were grown without it."""
    scores = np.empty((max_rules, len(sample.cells)))
    for training, test in folds:
        inputs, targets, _ = sample.rows(test)
        for at, rules in enumerate(grow(sample.rows(training), splitter, max_rules)):
            # A tree that stops early also stands for the larger sizes.
            scores[at:, test] = row_scores(rules, inputs, targets)
    return scores


def choose_size(scores: Reals) -> int:
    """The fewest rules that trail the best by at most one standard error of the difference.

    Some size always looks best, so more than one rule are chosen only if a size beats the single
    rule significantly, with Bonferroni's correction.
    """
    # A single rule that does worse than saying nothing would be too easy to beat.
    gains, errors = _mean_and_error(scores[1:] - (scores[0] if scores[0].mean() > 0 else 0))
    if not (gains > -ndtri(_ALPHA / max(1, len(gains))) * errors).any():
        return 1
    shortfalls, errors = _mean_and_error(scores[scores.mean(axis=1).argmax()] - scores)
    return int(np.argmax(shortfalls <= errors)) + 1


def _mean_and_error(differences: Reals) -> tuple[Reals, Reals]:
    return differences.mean(axis=1), differences.std(axis=1, ddof=1) / np.sqrt(differences.shape[1])


def _typical_values(targets: Table) -> dict[str, float | str]:
    typical: dict[str, float | str] = {}
    for position, name in enumerate(targets.names):
        values = targets.numbers[:, position]
        if position in targets.levels:
            typical[name] = targets.levels[position][np.bincount(values.astype(np.int64)).argmax()]
        else:
            typical[name] = float(np.median(values))
    return typical
