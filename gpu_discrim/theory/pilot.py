"""How many rows a study needs if its features are to be selected too, from a pilot table."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ..assessment.evaluation import plain
from ..assessment.nested import assess
from ..data.classes import Classes
from ..data.replicates import independent_units
from ..data.sample import Sample, take_sample
from ..errors import InputError
from ..options import Options
from ..scheduling.problem import Problem
from ..selection.checking import check_options
from ..selection.searching import plan_for, plan_sample, run
from ..strategies.run import Progress
from ..utils.arrays import Reals
from ..utils.blas import single_threaded_blas
from ..utils.checks import check_number, check_whole
from ..utils.markup import Block, Grid, Heading, Paragraph
from ..utils.summary import Summarised
from ..utils.wording import list_text, option_text
from .posterior import Spread, Truth, plausible_truths

STUDIES, MAX_STUDIES, MAX_SIZES, MAX_CELLS = 40, 350, 20, 20_000_000
_FEWEST_IN_A_CLASS, _DOUBLINGS, _LIKELY = 5, 5, 0.8
_NOT_FOR_A_PLAN = ("check", "checkpoint", "costs", "priors", "time_limit", "average", "boundary")
_cdf = NormalDist().cdf


class Forecast(NamedTuple):
    """What a study of some size will reach. An error is the mean of the two classes' errors."""

    error: float
    """The expected error of its rule on new rows."""
    interval: tuple[float, float]
    """Holds the errors of nine in ten of the studies that the pilot leaves plausible."""
    chance: float
    """The share of all those studies that meet the target."""


@dataclass(frozen=True, eq=False)
class PilotPlan(Summarised):
    """What `sample_size_from_pilot` returns. Print it for a summary.

    Rows are counted over both classes, which keep their shares of the pilot.
    """

    reliability: float
    """The target: one minus the error to reach."""
    class_sizes: dict[Any, int]
    """The pilot's independent rows, by class."""
    forecasts: dict[int, Forecast]
    """The forecast for each number of rows tried."""
    rows: int | None
    """The fewest rows at which the expected error meets the target, interpolated between the sizes
    tried. `None` if none of them does."""
    rows_to_be_likely: int | None
    """The fewest at which four studies in five meet it."""
    limit: Forecast
    """The forecast for unlimited rows, and any number of features."""
    pilot_error: float
    """The pilot's own balanced error by `assess`, as a check on the simulation."""
    pilot_interval: tuple[float, float]
    """The 95% interval of `pilot_error`."""
    notices: tuple[str, ...]
    """What was done to the data, and what to beware of."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain JSON values."""
        return dict(plain(asdict(self)))

    def answer(self) -> Iterator[Block]:
        target, largest = f"{100 * (1 - self.reliability):.3g}%", max(self.forecasts)
        if self.rows is None:
            yield Heading(f"No size up to {largest:,} rows is expected to reach {target} error")
        else:
            bound = "At most" if self.rows == min(self.forecasts) else "About"
            yield Heading(f"{bound} {self.rows:,} rows for an expected error of {target}")
            yield Paragraph(
                f"No size up to {largest:,} makes that likely: the pilot leaves too much open."
                if self.rows_to_be_likely is None
                else f"With {self.rows_to_be_likely:,} rows, four studies in five would reach it."
            )
        forecasts = {f"{size:,}": own for size, own in self.forecasts.items()}
        rows = [
            [size, f"{error:.1%}", f"{low:.1%} to {high:.1%}", f"{chance:.0%}"]
            for size, (error, (low, high), chance) in (
                forecasts | {"unlimited": self.limit}
            ).items()
        ]
        headers = ["Rows", "Expected error", "90% range", f"Chance of {target} or less"]
        yield Grid(headers, rows, numeric=(0, 1, 2, 3))

    def evidence(self) -> Iterator[Block]:
        sizes = " and ".join(f"{size:,} {label}" for label, size in self.class_sizes.items())
        low, high = self.pilot_interval
        yield Paragraph(
            "Each simulated study selects its features anew, and classifies single rows. An error "
            f"is the mean of the two classes' errors. Rows keep the pilot's ratio of {sizes}. "
            "The line for unlimited rows allows any number of features too."
        )
        yield Paragraph(
            f"As a check, cross-validation of the pilot itself gives {self.pilot_error:.1%} "
            f"({low:.1%} to {high:.1%})."
        )


def sample_size_from_pilot(
    X: Any,
    y: Any,
    reliability: float,
    *,
    sizes: Iterable[int] | None = None,
    studies: int = STUDIES,
    progress: Callable[[Progress], None] | None = None,
    **search_options: Any,
) -> PilotPlan:
    """Plan the rows of a study that will select its features, from a pilot of two classes.

    It simulates larger studies, selection included, in normal populations that the pilot leaves
    plausible.

    Args:
        X: The pilot's array or data frame, with one row for each sample.
        y: Each row's class. Each class needs five independent rows.
        reliability: One minus the error to reach, on single rows. An error is the mean of the two
            classes' errors.
        sizes: The numbers of rows to try, over both classes. By default the pilot's, doubled up to
            five times.
        studies: How many to simulate at each size.
        progress: Called with a `Progress` that counts the studies done.
        **search_options: Those of the planned `search`. The criterion is "bic" unless one is named.

    Returns:
        The forecast at each size, and the rows needed.
    """
    reliability = check_number("reliability", reliability, 0.51, 0.9999)
    studies = check_whole("studies", studies, 10, MAX_STUDIES)
    given: dict[str, Any] = {"criterion": "bic"} | search_options
    options = Options(**given)
    check_options(options, Classes)
    options.refuse(_NOT_FOR_A_PLAN, "on a plan")
    problem = plan_sample(_independent(take_sample(X, y, options, Classes)), options).problem
    pilot = _Pilot(problem, options)
    tried = _checked_sizes(sizes, pilot)
    given |= {"priors": "equal", "top": 1}
    check = assess(X, y, regression=False, **given)
    generator = np.random.default_rng([options.random_state, 2])
    errors = np.empty((studies, len(tried) + 1))
    with single_threaded_blas():
        truths = plausible_truths(pilot.columns, pilot.labels, studies, generator)
        for number, truth in enumerate(truths):
            if progress is not None:
                progress(Progress("simulated studies", number, studies))
            errors[number] = pilot.simulate(truth, tried, studies, generator)
    target, notices = 1 - reliability, list(problem.notices)
    *forecasts, limit = (_forecast(own, target) for own in errors.T)
    if not check.beats_guessing:
        notices.append(
            "The pilot itself does not beat guessing beyond doubt. So the forecasts allow that "
            "there is little to find, and are too gloomy if there is more. Read their ranges."
        )
    low, high = check.balanced_interval
    if len(pilot.labels) in tried:
        simulated = forecasts[tried.index(len(pilot.labels))].error
        if not low <= simulated <= high:
            notices.append(
                f"At the pilot's size the simulation gives {simulated:.1%}, and cross-validation "
                f"{check.balanced_error:.1%}. The classes may be far from normal, so "
                f"do not rely on this plan. {option_text('log', True)} may help."
            )
    return PilotPlan(
        reliability=reliability,
        class_sizes=dict(zip(check.classes, np.bincount(pilot.labels).tolist(), strict=True)),
        forecasts=dict(zip(tried, forecasts, strict=True)),
        rows=_crossing(tried, errors[:, :-1].mean(axis=0), target),
        rows_to_be_likely=_crossing(tried, np.quantile(errors[:, :-1], _LIKELY, axis=0), target),
        limit=limit,
        pilot_error=check.balanced_error,
        pilot_interval=check.balanced_interval,
        notices=tuple(notices),
    )


def _independent(sample: Sample) -> Sample:
    """With one row of each group and class."""
    outcome = sample.outcome
    assert isinstance(outcome, Classes)
    if len(outcome.classes) > 2:
        raise InputError(
            f"A plan is for two classes, and the pilot has {list_text(outcome.classes)}. Name two "
            f"in {option_text('classes')}, or set one against the rest with "
            f"{option_text('positive')}."
        )
    if sample.groups is not None:
        used = np.flatnonzero(outcome.codes >= 0)
        units = independent_units(sample.groups[used], outcome.codes[used])
        firsts = used[np.unique(2 * units + outcome.codes[used], return_index=True)[1]]
        outcome = outcome.only(np.isin(np.arange(len(outcome.codes)), firsts))
        notice = (
            f"The plan counts one row of each group and class: {len(firsts):,} of {len(used):,}."
        )
        notices = sample.notices + [notice] * (len(firsts) < len(used))
        sample = sample._replace(outcome=outcome, groups=None, notices=notices)
    if min(outcome.class_sizes) < _FEWEST_IN_A_CLASS:
        raise InputError(
            f"A pilot needs at least {_FEWEST_IN_A_CLASS} independent rows in each class, and this "
            f"one has {outcome.describe()[1]}."
        )
    return sample


class _Pilot:
    def __init__(self, problem: Problem, options: Options) -> None:
        dataset = problem.dataset
        if problem.separators:
            names = list_text(dataset.names[at] for at in problem.separators)
            raise InputError(
                f"{names} alone separates the pilot's classes, which leaves nothing to plan. If it "
                f"gives the label away, name it in {option_text('exclude')}."
            )
        kept = dataset.blocks.columns(problem.kept)
        self.columns, self.labels = dataset.values[kept], problem.outcome.strata
        means = np.array([self.columns[:, self.labels == code].mean(axis=1) for code in (0, 1)])
        factors = self.columns.T - means[self.labels]
        self._within = np.linalg.norm(factors, axis=0)
        factors /= self._within
        if len(factors) > len(kept):
            factors = np.linalg.qr(factors, mode="r")
        shrinkage = problem.outcome.shrinkage_for_all(problem.pooled)
        self._spread = Spread(math.sqrt(1 - shrinkage) * factors, shrinkage)
        included = dataset.blocks.columns(dataset.names.find(options.include))
        # What concerns the pilot's cells has been done to its columns.
        cells = ("exclude", "missing", "missing_values", "real_values", "classes", "positive")
        self._options = replace(
            options,
            **{name: getattr(Options, name) for name in cells},
            include=np.searchsorted(kept, included).tolist(),
            groups=False,
            log=False,
            priors="equal",
            top=1,
        )

    def simulate(
        self, truth: Truth, sizes: list[int], n_studies: int, generator: np.random.Generator
    ) -> list[float]:
        """The true error of the rule that a study of each size finds, then the least possible."""
        weights = np.zeros(len(self.columns))
        weights[truth.columns] = truth.weights * self._within[truth.columns]
        difference = self._spread.times(weights)
        difference *= math.sqrt(truth.squared_distance / (weights @ difference or 1.0))
        # Every first so many rows have the pilot's class shares.
        labels = np.diff(np.floor(np.arange(sizes[-1] + 1) * self.labels.mean() + 0.5)).astype(int)
        rows = self._spread.rows(sizes[-1], generator)
        rows[labels == 1] += difference
        options = replace(self._options, effort=self._options.effort / (n_studies * len(sizes)))
        errors = []
        for size in sizes:
            result = run(plan_for(Classes, rows[:size], labels[:size], options))
            if result.stopped:
                raise KeyboardInterrupt
            weights[:] = 0.0
            weights[list(result.model.indices)] = result.model.coefficients[0]
            errors.append(self._error(weights, float(result.model.intercepts[0]), difference))
        return [*errors, _cdf(-math.sqrt(truth.squared_distance) / 2)]

    def _error(self, weights: Reals, constant: float, difference: Reals) -> float:
        if not (sd := math.sqrt(weights @ self._spread.times(weights))):
            return 0.5
        return (_cdf(constant / sd) + _cdf(-(constant + float(weights @ difference)) / sd)) / 2


def _checked_sizes(sizes: Iterable[int] | None, pilot: _Pilot) -> list[int]:
    n_rows = len(pilot.labels)
    most = max(n_rows, MAX_CELLS // len(pilot.columns))
    if sizes is None:
        return sorted({min(n_rows * 2**power, most) for power in range(_DOUBLINGS + 1)})
    listed = list(sizes) if isinstance(sizes, Iterable) else [sizes]
    if not 0 < len(listed) <= MAX_SIZES:
        raise InputError(f"{option_text('sizes')} must hold from 1 to {MAX_SIZES} numbers of rows.")
    fewest = math.ceil(_FEWEST_IN_A_CLASS * n_rows / np.bincount(pilot.labels).min())
    return sorted({check_whole("sizes", size, fewest, most) for size in listed})


def _forecast(errors: Reals, target: float) -> Forecast:
    low, high = np.quantile(errors, [0.05, 0.95], method="weibull").tolist()
    return Forecast(float(errors.mean()), (low, high), float(np.mean(errors <= target)))


def _crossing(sizes: list[int], errors: Reals, target: float) -> int | None:
    """From where the errors stay at the target or below, interpolated in the rows' logarithm."""
    if errors[-1] > target:
        return None
    if not len(above := np.flatnonzero(errors > target)):
        return sizes[0]
    at = int(above[-1])
    part = (errors[at] - target) / (errors[at] - errors[at + 1])
    return math.ceil(sizes[at] * math.pow(sizes[at + 1] / sizes[at], part))
