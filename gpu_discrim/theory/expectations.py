"""Mean values of the criteria for two normal classes with one covariance (Sarychev 2008).

`squared_distance` is τ², the squared Mahalanobis distance between the populations on a subset of
`size` features. `rows`, `training` and `check` count the rows in each class.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from scipy.optimize import brentq
from scipy.special import hyp1f1

from ..errors import InputError
from ..utils.checks import check_choice, check_whole
from .arguments import MAX_FEATURES, MAX_ROWS, Rows, class_sizes, squared

Form = Literal["exact", "published"]


class Sample(NamedTuple):
    degrees: int
    """r, the pooled covariance's degrees of freedom."""
    noise: float
    """c, the variance of a difference of class means, for a feature of unit variance."""

    @classmethod
    def of(cls, name: str, rows: Rows, least_degrees: int) -> "Sample":
        first, second = class_sizes(name, rows)
        if first + second - 2 < least_degrees:
            raise InputError(
                f"{name} gives {first + second:,} rows in the two classes together, and this "
                f"formula needs at least {least_degrees + 2:,} here."
            )
        return cls(first + second - 2, 1 / first + 1 / second)


def expected_mahalanobis(squared_distance: float, size: int, rows: Rows) -> float:
    """The mean of the sample D² for two normal classes with one covariance.

    Args:
        squared_distance: τ², the squared Mahalanobis distance between the populations on the
            subset.
        size: The number s of features in the subset.
        rows: The rows in each class: one count for both, or a pair.

    Returns:
        r(τ² + sc)/(r − s − 1), with r = n₁ + n₂ − 2 and c = 1/n₁ + 1/n₂ (Sarychev 2008, eq. 19).
    """
    factor, offset = _in_sample_bias(size, rows)
    return factor * (squared(squared_distance) + offset)


def unbiased_squared_distance(mahalanobis: float, size: int, rows: Rows) -> float:
    """Estimate the populations' squared Mahalanobis distance τ² without bias.

    Args:
        mahalanobis: The sample D² of a subset that was fixed in advance, not selected.
        size: The number of features in the subset.
        rows: The rows in each class: one count for both, or a pair.

    Returns:
        The estimate, which can be negative.
    """
    factor, offset = _in_sample_bias(size, rows)
    return squared(mahalanobis, "mahalanobis") / factor - offset


def expected_split(
    squared_distance: float,
    size: int,
    training: Rows,
    check: Rows | None = None,
    form: Form = "exact",
) -> float:
    """The mean of the `split` criterion for two normal classes with one covariance.

    Args:
        squared_distance: τ², the squared Mahalanobis distance between the populations on the
            subset.
        size: The number s of features in the subset.
        training: The training rows in each class: one count for both, or a pair.
        check: The check rows, likewise. By default as many as `training`.
        form: "exact", or "published" for the ratio of expectations in Sarychev (2008), Theorem 1.

    Returns:
        The mean of the score's absolute value.
    """
    return _split_curve(size, training, check, form)(squared(squared_distance))


def expected_sliding(squared_distance: float, size: int, rows: int) -> float:
    """The mean of the `sliding` criterion for two normal classes with one covariance.

    Args:
        squared_distance: τ², the squared Mahalanobis distance between the populations on the
            subset.
        size: The number s of features in the subset.
        rows: The rows in each class, which must be equally many.

    Returns:
        The approximation of Sarychev (2008), Theorem 2, eq. 47.
    """
    size = check_whole("size", size, 1, MAX_FEATURES)
    rows = check_whole("rows", rows, 2, MAX_ROWS)
    refit = Sample.of("rows, less the one left out,", (rows - 1, rows), size + 4)
    kept, inflation = _published_terms(squared(squared_distance), size, refit)
    return (kept + inflation * (rows + 1) / rows) * refit.degrees / (refit.degrees - size - 3)


def break_even_gain(
    squared_distance: float,
    size: int,
    training: Rows,
    check: Rows | None = None,
    form: Form = "exact",
) -> float:
    """How much one more feature must add to τ² for the expected `split` criterion not to fall.

    Args:
        squared_distance: τ², the populations' squared Mahalanobis distance without the feature.
        size: The number of features without it.
        training: The training rows in each class: one count for both, or a pair.
        check: The check rows, likewise. By default as many as `training`.
        form: "exact", or "published" for the ratio of expectations in Sarychev (2008), Theorem 1.

    Returns:
        The gain in τ² below which the feature is better left out.
    """
    to_match = expected_split(squared_distance, size, training, check, form)
    enlarged = _split_curve(size + 1, training, check, form)

    def advantage(gain: float) -> float:
        return enlarged(squared_distance + gain) - to_match

    if advantage(0) >= 0:
        return 0.0
    enough = float(squared_distance)
    while advantage(enough) < 0:
        enough = 2 * enough + 1
    return float(brentq(advantage, 0, enough))


def _in_sample_bias(size: int, rows: Rows) -> tuple[float, float]:
    size = check_whole("size", size, 1, MAX_FEATURES)
    degrees, noise = Sample.of("rows", rows, size + 2)
    return degrees / (degrees - size - 1), size * noise


def _split_curve(
    size: int, training: Rows, check: Rows | None, form: Form
) -> Callable[[float], float]:
    """The expected `split` as a function of τ²."""
    check_choice("form", form, _SPLIT_FORMS)
    size = check_whole("size", size, 1, MAX_FEATURES)
    fitted = Sample.of("training", training, size + 1)
    checked = Sample.of("check", training if check is None else check, 3)
    return lambda squared_distance: _SPLIT_FORMS[form](squared_distance, size, fitted, checked)


def _exact_split(squared_distance: float, size: int, training: Sample, check: Sample) -> float:
    # Each of these is a mean squared cosine: what estimating the means leaves of the true
    # direction, what estimating the covariance leaves of that, and the two together.
    signal = squared_distance / (2 * training.noise)
    means = 1 - (size - 1) / size * _kummer(size / 2, signal)
    covariance = (training.degrees - size + 2) / (training.degrees + 1)
    both = covariance * means + (1 - covariance) * (1 - means) / max(size - 1, 1)
    return check.degrees / (check.degrees - 2) * (squared_distance * both + check.noise)


def _kummer(b: float, x: float) -> float:
    """₁F₁(1; b + 1; −x). SciPy can return NaN for a huge x, where the limiting form serves."""
    return b / (b + x) if x > 1e7 else float(hyp1f1(1, b + 1, -x))


def _published_split(squared_distance: float, size: int, training: Sample, check: Sample) -> float:
    kept, inflation = _published_terms(squared_distance, size, training)
    return kept / inflation + check.noise


def _published_terms(squared_distance: float, size: int, training: Sample) -> tuple[float, float]:
    """What both theorems share: τ² − τ²(s − ρ)c/(τ² + s·c), and ρ."""
    degrees, noise = training
    inflation = (degrees - 1) / (degrees - size)
    lost_share = (size - inflation) * noise / (squared_distance + size * noise)
    return squared_distance * (1 - lost_share), inflation


_SPLIT_FORMS = {"exact": _exact_split, "published": _published_split}
