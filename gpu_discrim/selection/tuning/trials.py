"""The inner cross-validation. Everything that is learnt from rows is learnt inside its folds."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...criteria import make_criterion
from ...criteria.criterion import Criterion
from ...data.classes import Classes
from ...data.dealing import deal_rows
from ...data.defects import with_jitter
from ...data.menu import make_menu
from ...data.prepared import Prepared, prepare
from ...data.sample import Sample
from ...errors import InputError
from ...options import Options
from ...scheduling.space import Space
from ...strategies.run import TimeLimitError
from ...tables.encoding import features_with_gaps
from ...tables.noise import noisy_rows
from ...utils.arrays import Integers, Mask, Reals
from .forecasts import Forecaster, Form
from .judging import Judged, judge
from .offloading import Offloader
from .paths import find_subsets

N_FOLDS = 5
# Fewer rows than the first are dealt twice. Folds are tried until the second have been held out.
_FEW_ROWS, _ENOUGH_HELD_OUT = 130, 1500
MOST_ROWS = 6000


class Grid(NamedTuple):
    """Every combination is a recipe. Losses have these axes."""

    logs: list[bool | str | tuple[int | str, ...]]
    forms: list[Form]
    sizes: Integers
    shrinkages: Reals


def tuning_rows(sample: Sample, seed: int) -> Sample:
    """The rows in use; of a tall table a draw, which spares the rare classes."""
    outcome = sample.outcome
    strata, counts = outcome.strata, np.bincount(outcome.strata + 1)[1:]
    rows = np.flatnonzero(strata >= 0)
    if len(rows) > MOST_ROWS:
        generator = np.random.default_rng([seed, 2])
        quotas = np.maximum(counts * MOST_ROWS // len(rows), MOST_ROWS // (4 * len(counts)))
        drawn = [
            generator.choice(np.flatnonzero(strata == stratum), count, replace=False)
            for stratum, count in enumerate(np.minimum(counts, quotas))
        ]
        rows = np.sort(np.concatenate(drawn))
        if isinstance(outcome, Classes):
            outcome = replace(outcome, given_priors=outcome.priors)
    groups = None if sample.groups is None else sample.groups[rows]
    return Sample(sample.table.rows(rows), outcome.rows(rows), sample.unused, None, groups, [])


class Posed(NamedTuple):
    criterion: Criterion
    space: Space
    columns: Integers | slice
    """Where the criterion's columns lie in the table's."""


def pose_quickly(prepared: Prepared, name: str, options: Options, included: list[int]) -> Posed:
    """The unshrunk criterion on all features, and those that a search would use."""
    dataset, outcome, menu = prepared.dataset, prepared.outcome, make_menu(prepared, options)
    settings, included = prepared.settings._replace(shrinkage=0.0), menu.owners(included)
    criterion = make_criterion(name, dataset, outcome, settings)
    defects = menu.judge(menu.defects(prepared, criterion.statistic.moments, included))
    usable = sorted(set(menu.offered(prepared)) - defects.unusable)
    searched, constraints = with_jitter(dataset, defects), menu.constraints
    numbers, is_included = np.array(usable, dtype=np.int64), np.isin(usable, included)
    columns: Integers | slice = slice(None)
    if menu.groups and usable:
        searched, constraints = menu.searched(searched, usable), constraints.select(usable)
        numbers, columns = np.arange(len(usable)), np.concatenate(menu.columns(dataset, usable))
    if searched is not dataset:
        criterion = make_criterion(name, searched, outcome, settings)
    own, free = numbers[is_included].tolist(), numbers[~is_included]
    sizes = range(len(own), len(usable) + 1)
    return Posed(criterion, Space.of(searched.blocks, own, free, sizes, constraints), columns)


class Trials:
    def __init__(self, sample: Sample, options: Options, criterion: str, deadline: float) -> None:
        """`criterion` ranks the subsets for a linear boundary."""
        self.sample, self.options, self.criterion = sample, options, criterion
        self.included = sample.table.names.find(options.include)
        self.deadline, self.was_cut_short = deadline, False
        self.offloader = Offloader(options)
        self.start: tuple[str, ...] = ()
        """Features that each fold also tries as its first."""

    def check_in(self) -> None:
        if time.monotonic() > self.deadline:
            self.was_cut_short = True
            raise TimeLimitError

    def judge(self, grid: Grid, swaps: bool = True) -> Judged | None:
        """None if no fold could be tried."""
        rows, parts = [], []
        with suppress(TimeLimitError):
            for is_held in self._folds():
                # A fold may lack a class, or a target that varies.
                with suppress(InputError):
                    parts.append(self._try_fold(is_held, grid, swaps))
                    rows.append(np.flatnonzero(is_held))
                if sum(map(len, rows)) >= _ENOUGH_HELD_OUT:
                    break
        if not parts:
            return None
        evidence, baselines = (np.concatenate(own, axis=-1) for own in zip(*parts, strict=True))
        judged = judge(
            evidence, self.sample.outcome, np.concatenate(rows), baselines, self.offloader
        )
        shape = len(grid.logs), len(grid.forms), len(grid.sizes), len(grid.shrinkages)
        losses, factors = judged.losses.reshape(shape), judged.factors.reshape(shape)
        return Judged(losses, factors, *judged[2:]) if np.isfinite(losses).any() else None

    def _folds(self) -> Iterator[Mask]:
        strata, groups = self.sample.outcome.strata, self.sample.groups
        for repeat in range(1 + (len(strata) < _FEW_ROWS)):
            parts = deal_rows(strata, groups, N_FOLDS, self.options.random_state + 1 + repeat)
            yield from (parts == part for part in np.unique(parts))

    def _try_fold(self, is_held: Mask, grid: Grid, swaps: bool) -> tuple[Reals, Reals]:
        training = self.sample._replace(outcome=self.sample.outcome.only(~is_held))
        training.outcome.check_enough_rows()
        held_rows, parts = np.flatnonzero(is_held), []
        table = noisy_rows(self.sample.table, held_rows, self.options.random_state + 1)
        for log in grid.logs:
            self.check_in()
            prepared = prepare(training, replace(self.options, log=log))
            encoding = prepared.encoding.with_medians(prepared.table, features_with_gaps(table))
            held = encoding.encode(table, unseen_is_unknown=True)
            for pooling in dict.fromkeys(form.pooling for form in grid.forms):
                criterion, space, columns = self._pose(prepared, pooling)
                subsets = find_subsets(
                    criterion,
                    space,
                    grid.sizes,
                    grid.shrinkages,
                    self.offloader,
                    self.check_in,
                    swaps,
                    self.start,
                )
                forecaster = Forecaster(
                    criterion.statistic, held[:, columns], subsets, self.offloader
                )
                for form in (own for own in grid.forms if own.pooling == pooling):
                    self.check_in()
                    parts.append(forecaster.evidence(form))
        baselines = np.repeat(prepared.outcome.baseline[:, None], len(held), axis=1)
        return np.concatenate(parts), baselines

    def _pose(self, prepared: Prepared, pooling: float | None) -> Posed:
        name, boundary = (
            (self.criterion, "linear") if pooling is None else ("pairwise", "quadratic")
        )
        settings = prepared.settings._replace(boundary=boundary, pooling=pooling or 0.0)
        posed = pose_quickly(
            replace(prepared, settings=settings), name, self.options, self.included
        )
        if posed.space.sizes.stop <= 1:
            raise InputError("No feature varies, or none is allowed.")
        return posed
