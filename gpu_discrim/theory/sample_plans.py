"""How many rows a target reliability takes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from ..errors import InputError
from ..utils.checks import check_number, check_whole
from ..utils.wording import option_text
from .arguments import MAX_FEATURES, MAX_ROWS
from .cheapest import cheapest_sizes, most_reliable_size, smallest_size
from .fisher_error import fisher_error
from .quadratic_error import quadratic_errors

MAX_DISTANCE = 100
MAX_RATIO = 1e4
MAX_RATIOS = 10
# Past these, the integrals do not resolve the error.
MAX_RELIABILITY = 0.999999999
MAX_RELIABILITY_WITH_RATIOS = 0.9999

Ratios = float | Iterable[float] | None


@dataclass(frozen=True)
class SamplePlan:
    """What `sample_size` returns. If the target is not reachable, sizes and errors are `None`."""

    distance: float
    """The Mahalanobis distance planned for."""
    reliability: float
    """The target."""
    features: int
    """The number of features."""
    known_covariance: bool
    """Whether only the means are estimated."""
    variance_ratios: tuple[float, ...]
    """The ratios planned for. Empty for a common variance."""
    reachable: bool
    """Whether sizes up to 10⁹ meet the target."""
    best_reliability: float
    """The highest reliability at any such size."""
    training: int | None = None
    """The training rows in each class."""
    control: int | None = None
    """How many rows of one class are classified together."""
    total: int | None = None
    """2·training + control."""
    measurements: int | None = None
    """features·total."""
    class_errors: tuple[float, float] | None = None
    """Each class's error on a batch of `control` rows, on average over training samples."""
    single_row_errors: tuple[float, float] | None = None
    """The errors of the same rule, if it classifies rows one at a time."""


def sample_size(
    distance: float,
    reliability: float,
    features: int = 1,
    *,
    known_covariance: bool = False,
    variance_ratio: Ratios = None,
    control: int | None = None,
) -> SamplePlan:
    """The fewest rows with which each of two normal classes is recognised reliably enough.

    A rule is fitted to `training` rows of each class, and then classifies a batch of `control` rows
    that all come from one class. The plan minimises 2·training + control.

    Args:
        distance: The Mahalanobis distance between the classes, not its square. With
            `variance_ratio`, it is in standard deviations of the first class.
        reliability: The chance wanted of a right answer in each class, on average over training
            samples.
        features: The number of features, which are taken as chosen beforehand.
        known_covariance: Whether only the means have to be estimated.
        variance_ratio: For one feature, the second class's variance over the first's. Given
            several, the plan holds at each.
        control: The size of a batch. By default the cheapest; give 1 to classify single rows.

    Returns:
        The plan, which says if the target cannot be reached.
    """
    classes = _checked_classes(distance, features, known_covariance, variance_ratio)
    highest = MAX_RELIABILITY_WITH_RATIOS if classes.ratios else MAX_RELIABILITY
    reliability = check_number("reliability", reliability, 0.51, highest)
    target = 1 - reliability
    group = MAX_ROWS if control is None else check_whole("control", control, 1, MAX_ROWS)
    error, least = partial(classes.larger_error, control=group), classes.least_training
    best_training = MAX_ROWS if control is None else most_reliable_size(error, least)
    least_error = error(best_training)
    question = classes.distance, reliability, classes.features, classes.known, classes.ratios
    if least_error > target:
        return SamplePlan(*question, reachable=False, best_reliability=1 - least_error)
    if control is None:
        training, control = cheapest_sizes(classes.larger_error, target, least)
    else:
        training, control = smallest_size(error, target, least, best_training), group
    total = 2 * training + control
    return SamplePlan(
        *question,
        reachable=True,
        best_reliability=1 - least_error,
        training=training,
        control=control,
        total=total,
        measurements=classes.features * total,
        class_errors=classes.errors(training, control),
        single_row_errors=classes.errors(training, 1),
    )


def class_errors(
    distance: float,
    training: int,
    control: int = 1,
    features: int = 1,
    *,
    known_covariance: bool = False,
    variance_ratio: Ratios = None,
) -> tuple[float, float]:
    """How often a rule fitted to two normal classes errs, on average over training samples.

    Args:
        distance: The Mahalanobis distance between the classes, not its square. With
            `variance_ratio`, it is in standard deviations of the first class.
        training: The training rows in each class.
        control: How many rows of one class are classified together.
        features: The number of features, which are taken as chosen beforehand.
        known_covariance: Whether only the means have to be estimated.
        variance_ratio: For one feature, the second class's variance over the first's. Given
            several, each error is the worst.

    Returns:
        The errors in the first class and in the second.
    """
    classes = _checked_classes(distance, features, known_covariance, variance_ratio)
    return classes.errors(
        check_whole("training", training, classes.least_training, MAX_ROWS),
        check_whole("control", control, 1, MAX_ROWS),
    )


@dataclass(frozen=True)
class _Classes:
    distance: float
    features: int
    known: bool
    ratios: tuple[float, ...]

    @property
    def least_training(self) -> int:
        """An estimated covariance needs as many degrees of freedom as there are features."""
        return 1 if self.known else math.ceil(self.features / 2) + 1

    def errors(self, training: float, control: float) -> tuple[float, float]:
        if not self.ratios:
            error = fisher_error(self.distance, self.features, self.known, training, control)
            return error, error
        pairs = [quadratic_errors(self.distance, ratio, training, control) for ratio in self.ratios]
        return max(first for first, _ in pairs), max(second for _, second in pairs)

    def larger_error(self, training: float, control: float) -> float:
        return max(self.errors(training, control))


def _checked_classes(distance: float, features: int, known: bool, ratio: Ratios) -> _Classes:
    distance = check_number("distance", distance, 0, MAX_DISTANCE)
    features = check_whole("features", features, 1, MAX_FEATURES)
    option = option_text("variance_ratio")
    listed: list[object] = [] if ratio is None else [ratio]
    if isinstance(ratio, Iterable) and not isinstance(ratio, str):
        listed = list(islice(ratio, MAX_RATIOS + 1))
    if len(listed) > MAX_RATIOS:
        raise InputError(f"Give at most {MAX_RATIOS} values of {option}.")
    ratios = tuple(
        check_number("variance_ratio", each, 1 / MAX_RATIO, MAX_RATIO) for each in listed
    )
    if ratios and features > 1:
        raise InputError(
            f"Unequal variances are planned for one feature, not {features:,}. "
            f"Leave out {option}, or plan for one feature."
        )
    if ratios and known:
        raise InputError(
            f"With {option} the rule estimates both variances, so "
            f"{option_text('known_covariance')} cannot hold. Leave out one of the two."
        )
    return _Classes(distance, features, bool(known), ratios)
