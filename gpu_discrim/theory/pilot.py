"""How many rows a study needs if its features are to be selected too, from a pilot table."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..assessment.evaluation import plain
from ..assessment.nested import assess
from ..data.classes import Classes
from ..data.replicates import independent_units
from ..data.sample import Sample, take_sample
from ..errors import InputError
from ..options import CONSTRAINTS, Options
from ..selection.checking import check_options
from ..selection.searching import plan_sample
from ..strategies.run import Progress
from ..utils.arrays import Reals
from ..utils.blas import single_threaded_blas
from ..utils.checks import check_number, check_whole
from ..utils.markup import Block, Grid, Heading, Paragraph
from ..utils.summary import Summarised
from ..utils.wording import list_text, option_text
from .studies import Pilot

STUDIES, MAX_STUDIES, MAX_SIZES, MAX_CELLS = 40, 350, 20, 20_000_000
_FEWEST_IN_A_CLASS, _DOUBLINGS, _LIKELY = 5, 5, 0.8
_NOT_SIMULATED = ("check", "checkpoint", "costs", "priors", "time_limit", "average", "boundary")
# These speak of the pilot's names and units, which a simulated table does not have.
_OF_THE_PILOT = ("noise", *CONSTRAINTS)
# Of a search's effort, for all the simulated studies together. The rest would go on proofs that a
# subset is the best, which seldom change it and which no forecast shows.
_EFFORT_SHARE = 0.02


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
    options.refuse([*_NOT_SIMULATED, *_OF_THE_PILOT], "on a plan")
    problem = plan_sample(_independent(take_sample(X, y, options, Classes)), options).problem
    effort = _EFFORT_SHARE * options.effort
    pilot = Pilot(problem, replace(options, effort=effort))
    tried = _checked_sizes(sizes, pilot)
    given |= {"priors": "equal", "top": 1, "effort": effort}
    check = assess(X, y, regression=False, **given)
    errors = np.empty((studies, len(tried) + 1))
    with single_threaded_blas():
        for number, own in enumerate(pilot.simulate(tried, studies)):
            errors[number] = own
            if progress is not None:
                progress(Progress("simulated studies", number + 1, studies))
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


def _checked_sizes(sizes: Iterable[int] | None, pilot: Pilot) -> list[int]:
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
