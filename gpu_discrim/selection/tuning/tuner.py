"""Which recipes to try, and the options that follow from the one that is chosen."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

from ...data.classes import Classes
from ...data.menu import make_menu
from ...data.prepared import Prepared, prepare
from ...data.sample import Sample
from ...data.target import Target
from ...options import Options
from ...scheduling.checkpoint import Checkpoint
from ...scheduling.leaderboard import rounded
from ...scheduling.recipes import Tuning
from ...strategies.run import TimeLimitError
from ...utils.arrays import Integers, padded
from ...utils.wording import option_text
from .choosing import Choice, Shape, choose
from .forecasts import Form
from .judging import Judged
from .pairs import hidden_pair
from .paths import best_forward_score, find_subsets
from .trials import Grid, Posed, Trials, pose_quickly, tuning_rows

SHRINKAGES, POOLINGS = (0.0, 0.03, 0.15, 0.4, 0.7, 0.9), (0.1, 0.5, 0.9)
SIZES = (0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25)
"""Beyond the included features."""
# With more, `pairwise`, logistic fits and quadratic boundaries cost too much to try unasked.
_MOST_CLASSES = 7
_SHARE_OF_THE_TIME = 0.5
# A proof that takes longer than this share of the usual budget seldom comes at all.
_SHARE_OF_THE_EFFORT = 0.1
# Twice a gain in held-out log-likelihood: over using no feature, and one that is beyond doubt.
_SIGNAL, _CLEAR_GAIN = 10.0, 20.0
# With this many rows a signal needs twice that, as chance has longer tails.
_FEW_ROWS = 5
# Over the rows: the margin by which bic must beat using no feature, for the same reason.
_BIC_MARGIN_ROWS = 70
# Noise beats so many shuffles one time in twenty. A large table gets fewer.
_N_SHUFFLES, _MOST_SHUFFLED_CELLS = 19, 20_000_000
# Of a normal table's shuffles, seldom more pass for a signal.
_MOST_PASSING_SHUFFLES = 3
# A clear gain also leaves at most this share of the loss.
_CLEAR_RATIO = 0.92
# A factor this near 1 is left out, and a table with a signal keeps at least the second.
_NEARLY_ONE, _LEAST_FACTOR = 0.05, 0.05
# The glance at a quadratic boundary.
_GLANCE_POOLING, _GLANCE_SIZES = 0.3, 10


def settle(sample: Sample, options: Options) -> Tuning:
    """Choose what `options` leave open, unless their checkpoint has done so."""
    if options.checkpoint is not None:
        held = Checkpoint(Path(options.checkpoint), {})
        if held.holds_a_search():
            return held.tuning or _untuned(sample, options, [])
    return _Tuner(sample, options).tune()


def _untuned(sample: Sample, options: Options, notices: list[str]) -> Tuning:
    """The recipe that needs no rows held out."""
    chosen: dict[str, Any] = {"boundary": "linear"} if options.boundary == "auto" else {}
    if options.criterion == "auto":
        chosen["criterion"] = "bic"
        if options.boundary == "quadratic":
            menu = make_menu(
                prepare(sample, replace(options, boundary="linear", pooling=None)), options
            )
            included = menu.owners(sample.table.names.find(options.include))
            size = options.size or max(options.min_size, len(included))
            chosen = {"criterion": "pairwise", "size": size}
    return Tuning(chosen, None, notices)


def _normal_scores(target: Target) -> Target:
    """The normal quantiles of its mid-ranks."""
    is_used, numbers = target.strata >= 0, target.numbers.copy()
    _, places, counts = np.unique(numbers[is_used], return_inverse=True, return_counts=True)
    shares = (np.cumsum(counts) - counts / 2) / len(places)
    numbers[is_used] = np.array(list(map(NormalDist().inv_cdf, shares.tolist())))[places]
    return replace(target, numbers=numbers)


class _Tuner:
    def __init__(self, sample: Sample, options: Options) -> None:
        deadline = time.monotonic() + _SHARE_OF_THE_TIME * (options.time_limit or math.inf)
        self.whole, self.options, self.tunes_all = sample, options, options.criterion == "auto"
        self.sample = tuning_rows(sample, options.random_state)
        self.tunes_log = self.tunes_all and options.is_open("log")
        self.prepared = self._prepare(self.sample, "auto" if self.tunes_log else options.log)
        self.bic, space, _ = self._pose(self.prepared, "bic")
        self.included, self.is_constrained = space.included, space.constraints.binds
        outcome, n_features = self.sample.outcome, len(space.free) + len(space.included)
        self.n_classes = len(outcome.classes) if isinstance(outcome, Classes) else 0
        self.shape = Shape(self.bic.penalty.n_rows, n_features, not self.n_classes)
        self.bic_margin = _BIC_MARGIN_ROWS / self.shape.n_rows
        self.smallest = max(options.size or options.min_size, len(self.included))
        most = min(space.sizes.stop - 1, len(outcome.values) // 2 + len(self.included))
        self.largest = max(self.smallest, min(options.size or options.max_size or most, most))
        self.trials = Trials(self.sample, options, self._criterion(), deadline)

    def _prepare(self, sample: Sample, log: Any) -> Prepared:
        return prepare(sample, replace(self.options, log=log, boundary="linear", pooling=None))

    def _pose(self, prepared: Prepared, name: str) -> Posed:
        included = prepared.table.names.find(self.options.include)
        return pose_quickly(prepared, name, self.options, included)

    def _criterion(self) -> str:
        if not self.tunes_all:
            return self.options.criterion
        # Only bic charges for a category's columns, with which it could fit anything.
        if self.bic.dataset.blocks.widths.max() > 2:
            return "bic"
        return "pairwise" if 2 <= self.n_classes <= _MOST_CLASSES else "wilks"

    def _sizes(self, least: int, most: int) -> Integers:
        """A number's fits are so cheap that it gets every size."""
        steps = range(SIZES[-1] + 1) if self.shape.is_target else SIZES
        sizes = len(self.included) + np.array(steps)
        if most > sizes[-1]:
            sizes = np.geomspace(least, most, 2 * len(steps) // 3).round().astype(int)
        return np.unique(np.clip(sizes, least, most))

    def _grid(self) -> Grid:
        options, forms = self.options, []
        if options.boundary != "quadratic":
            can_choose = self.tunes_all and 2 <= self.n_classes <= _MOST_CLASSES
            fits = [options.fit] if options.fit else ["fisher", "logistic"][: 1 + can_choose]
            forms += [Form(fit) for fit in fits]
        if options.boundary != "linear":
            # The last is all but linear.
            poolings = list(POOLINGS[:-1] if forms else POOLINGS)
            poolings = poolings if options.pooling is None else [options.pooling]
            forms += [Form(pooling=pooling) for pooling in poolings]
        logs: list[Any] = [options.log]
        if self.tunes_log:
            logs = [False, "auto"][: 1 + bool(self.prepared.encoding.logarithms)]
        shrinkages = np.array([self.prepared.settings.shrinkage])
        if options.is_open("shrinkage"):
            shrinkages = np.array(SHRINKAGES)
        most = min(self.largest, max(self.smallest, len(self.included) + SIZES[-1]))
        if not self.tunes_all:  # its best subset is the largest
            return Grid(logs, forms, np.array([most]), shrinkages)
        return Grid(logs, forms, self._sizes(self.smallest, most), shrinkages)

    def tune(self) -> Tuning:
        if self._has_a_separator():
            return _untuned(self.whole, self.options, [])
        grid, trials = self._grid(), self.trials
        # On a narrower table, forward selection comes to every feature.
        if self.shape.n_features > grid.sizes[-1] >= len(self.included) + 2:
            trials.start = hidden_pair(self._for_a_test(self.sample), trials, self.bic_margin)
        if not self.shape.n_features or (judged := trials.judge(grid)) is None:
            cause = "The time limit came first" if trials.was_cut_short else "No fold can be fitted"
            return _untuned(self.whole, self.options, [f"Nothing was tuned. {cause}."])
        choice = self._choose(judged, grid)
        while self._wants_more(judged, grid, choice):
            wider = Grid(
                [grid.logs[choice.log]],
                [grid.forms[choice.form]],
                self._sizes(int(grid.sizes[-2]), min(self.largest, 3 * int(grid.sizes[-1]))),
                grid.shrinkages[[choice.shrinkage]],
            )
            if (again := trials.judge(wider)) is None:
                break
            grid, judged, choice = wider, again, self._choose(again, wider)
        needed = _SIGNAL * (1 + _FEW_ROWS / self.shape.n_rows)
        has_signal = bool(self._gain(judged, judged.null_loss, choice.loss) > needed)
        # A given shrinkage, say, may leave the pair useless.
        tried = self._tried_subset(grid, choice) if trials.start else ()
        start = tried if set(tried).issuperset(trials.start) else ()
        has_signal = has_signal or bool(start) or not self.tunes_all or self._bic_finds_a_signal()
        notices = self._glance_at_quadratic(judged, grid, choice)
        if trials.was_cut_short:
            notices.append("Tuning was cut short by the time limit, so the recipe may not repeat.")
        is_brief = self.tunes_all and self.options.strategy == "auto"
        share = _SHARE_OF_THE_EFFORT if is_brief else 1.0
        chosen = self._chosen(grid, choice, has_signal)
        return Tuning(chosen, has_signal, notices, share, trials.offloader.used_a_gpu, start)

    def _has_a_separator(self) -> bool:
        """It is the answer under any recipe."""
        if not self.bic.dataset.jitter.any():
            return False
        whole = self._prepare(self.whole, False)
        menu = make_menu(whole, self.options)
        included = menu.owners(whole.table.names.find(self.options.include))
        defects = menu.judge(menu.defects(whole, whole.outcome.moments(whole.dataset), included))
        subsets = [sorted({*included, own}) for own in defects.separating]
        return bool(menu.constraints.allows(padded(subsets, len(menu.names))).any())

    def _choose(self, judged: Judged, grid: Grid) -> Choice:
        choice = choose(judged, grid, self.shape, int(grid.sizes[-1]))
        if self.shape.is_tall and grid.forms[choice.form].pooling is None:
            supported = self._supported_size(grid.logs[choice.log], grid.sizes)
            if supported < choice.size:
                return choose(judged, grid, self.shape, supported)
        return choice

    def _supported_size(self, log: Any, tried: Integers) -> int:
        """With many rows, the likelihood ratio tells a useless feature more surely than folds."""
        criterion, space, _ = self._pose(self._prepare(self.sample, log), "bic")
        sizes, statistic = np.arange(tried[0], tried[-1] + 1), criterion.statistic
        subsets = find_subsets(
            criterion, space, sizes, np.zeros(1), self.trials.offloader, start=self.trials.start
        )
        with np.errstate(all="ignore"):
            ratios = criterion.dataset.n_rows * statistic.solve(subsets.columns.T).values
        n_contrasts = len(statistic.moments.contrasts)
        # About what chi-squared exceeds one time in a hundred.
        gains = ratios - n_contrasts * subsets.widths - (math.sqrt(8 * n_contrasts) + 2.8) * sizes
        is_valid = (subsets.widths > 0) & np.isfinite(gains)
        return int(sizes[np.where(is_valid, gains, -np.inf).argmax() if is_valid.any() else -1])

    def _gain(self, judged: Judged, before: float, after: float) -> float:
        """Twice the gain in log-likelihood from one loss to another."""
        gain = math.log(before / after) if self.shape.is_target else 2 * (before - after)
        return gain * self.shape.n_rows * judged.share

    def _is_clear(self, judged: Judged, before: float, after: float) -> bool:
        return after < _CLEAR_RATIO * before and self._gain(judged, before, after) > _CLEAR_GAIN

    def _wants_more(self, judged: Judged, grid: Grid, choice: Choice) -> bool:
        """Whether the loss still falls clearly at the largest sizes that were tried."""
        if grid.sizes[-1] >= self.largest or len(grid.sizes) < 2:
            return False
        losses = judged.losses[choice.log, choice.form, :, choice.shrinkage]
        earlier = max(0, int(np.searchsorted(grid.sizes, 0.8 * grid.sizes[-1], "right")) - 1)
        return self._is_clear(judged, losses[earlier], losses[-1])

    def _for_a_test(self, sample: Sample) -> Prepared:
        """Under bic, with its full charge for the choice.

        Its level holds if the columns or the target are normal, so they are made more so.
        """
        prepared = self.prepared
        if isinstance(sample.outcome, Target):
            sample = sample._replace(outcome=_normal_scores(sample.outcome))
        if sample is not self.sample:
            prepared = self._prepare(sample, "auto" if self.tunes_log else self.options.log)
        return replace(prepared, settings=prepared.settings._replace(gamma=1.0, shrinkage=0.0))

    def _bic_finds_a_signal(self) -> bool:
        """Among small subsets, on all rows.

        Rare values meet a rare class far more often than normal theory allows. Where shuffled
        outcomes often pass too, none of theirs may be higher.
        """
        prepared = self._for_a_test(self.whole)
        if (score := self._best_small_score(prepared)) <= self.bic_margin:
            return False
        dataset, generator = prepared.dataset, np.random.default_rng(self.options.random_state)
        n_affordable = _MOST_SHUFFLED_CELLS // (dataset.n_rows * dataset.n_columns)
        by_chance = []
        with suppress(TimeLimitError):
            for _ in range(min(_N_SHUFFLES, n_affordable)):
                self.trials.check_in()
                shuffled = prepared.outcome.rows(generator.permutation(dataset.n_rows))
                by_chance.append(self._best_small_score(replace(prepared, outcome=shuffled)))
        n_passed = sum(own > self.bic_margin for own in by_chance)
        # Among few rows, a shuffle may give the classes again under other names.
        return n_passed <= _MOST_PASSING_SHUFFLES or rounded(score) >= rounded(max(by_chance))

    def _best_small_score(self, prepared: Prepared) -> float:
        criterion, space, _ = pose_quickly(prepared, "bic", self.options, [])
        if not len(space.free):
            return -math.inf
        sizes = np.arange(1, 5)[: criterion.penalty.size_cap]
        return best_forward_score(criterion, space, sizes, self.trials.offloader)

    def _glance_at_quadratic(self, judged: Judged, grid: Grid, choice: Choice) -> list[str]:
        options = self.options
        if options.boundary != "linear" or not 2 <= self.n_classes <= _MOST_CLASSES:
            return []
        # A class's own covariance needs rows.
        if np.bincount(self.sample.outcome.strata).min() < 20:
            return []
        sizes, shrinkages = grid.sizes[:_GLANCE_SIZES], grid.shrinkages[[choice.shrinkage]]
        own = Grid([grid.logs[choice.log]], [Form(pooling=_GLANCE_POOLING)], sizes, shrinkages)
        curved, straight = self.trials.judge(own, swaps=False), float(judged.losses.min())
        if curved is None or not self._is_clear(judged, straight, float(curved.losses.min())):
            return []
        return [
            "A quadratic boundary would clearly do better: its held-out log-loss was "
            f"{curved.losses.min():.3g}, against {straight:.3g} for the best linear one. Try "
            f"{option_text('boundary', 'auto')}."
        ]

    def _chosen(self, grid: Grid, choice: Choice, has_signal: bool) -> dict[str, Any]:
        options, form = self.options, grid.forms[choice.form]
        chosen: dict[str, Any] = {}
        if options.boundary == "auto":
            chosen["boundary"] = "linear" if form.pooling is None else "quadratic"
        if form.pooling is not None and options.pooling is None:
            chosen["pooling"] = form.pooling
        if options.is_open("shrinkage"):
            chosen["shrinkage"] = float(grid.shrinkages[choice.shrinkage])
        if not self.tunes_all:
            return chosen
        chosen["criterion"] = self.trials.criterion if form.pooling is None else "pairwise"
        if options.size is None:
            chosen["size"] = self._size(grid, choice) if has_signal else self.smallest
        if self.tunes_log:
            chosen["log"] = self._logged_columns() if grid.logs[choice.log] else False
        if self.n_classes and form.pooling is None and options.fit is None:
            chosen["fit"] = form.fit
        if options.calibration is None:
            factor = float(f"{max(choice.factor, _LEAST_FACTOR):.2g}")
            is_asked_for = self.included or options.min_size > 1 or options.size
            chosen["calibration"] = (
                (1.0 if abs(factor - 1) < _NEARLY_ONE else factor)
                if has_signal or is_asked_for
                else 0.0
            )
        return chosen

    def _size(self, grid: Grid, choice: Choice) -> int:
        """Under constraints, the subset that was tried for a size may be smaller. To fill it up,
        a search would have to give up its best members."""
        if not self.is_constrained:
            return choice.size
        return max(self.smallest, len(self._tried_subset(grid, choice)))

    def _tried_subset(self, grid: Grid, choice: Choice) -> tuple[str, ...]:
        """The features that a fold would choose for this recipe if it had all the rows."""
        prepared = self._prepare(self.sample, grid.logs[choice.log])
        criterion, space, _ = self._pose(prepared, self.trials.criterion)
        sizes, shrinkages = np.array([choice.size]), grid.shrinkages[[choice.shrinkage]]
        subsets = find_subsets(
            criterion, space, sizes, shrinkages, self.trials.offloader, start=self.trials.start
        )
        dataset = criterion.dataset
        features = dataset.blocks.heads[subsets.columns[0]]
        return tuple(dataset.names[own] for own in features[features < dataset.n_features])

    def _logged_columns(self) -> bool | list[str]:
        """Beyond the rows that were drawn, a column may have a negative value."""
        table, logged = self.whole.table, list(self.prepared.encoding.logarithms)
        is_used = self.whole.outcome.strata >= 0
        is_signed = np.asarray(((table.numbers < 0) & is_used[:, None]).any(axis=0))
        names = [table.names[position] for position in logged if not is_signed[position]]
        numeric = set(range(len(table.names))) - {*self.whole.unused, *table.levels}
        return True if len(names) == len(numeric) else names or False
