"""A search's options, and the checks that need no data."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral, Real
from os import PathLike
from typing import Any

from .errors import InputError
from .utils.checks import (
    check_choice,
    check_not_negative,
    check_number,
    check_positive,
    check_whole,
)
from .utils.listings import as_groups, as_prices, with_members
from .utils.wording import option_text

CRITERIA = (
    *("auto", "bic", "split", "sliding", "loo", "loo-error"),
    *("mahalanobis", "wilks", "pairwise"),
)
BOUNDARIES = ("linear", "quadratic", "auto")
FITS = ("fisher", "logistic")
BACKENDS = ("auto", "cuda", "cpu", "numpy")
STRATEGIES = ("auto", "exhaustive", "batched", "bound", "beam", "adaptive")
MISSING = ("fill", "drop", "error")
CONSTRAINTS = ("feature_groups", "feature_costs", "budget", "min_spacing")
MAX_TOP = 10_000
MAX_EFFORT = 1e9
MAX_THREADS = 1024
MAX_CALIBRATION = 100
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_UNITS |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


@dataclass(frozen=True)
class Options:
    """`gpu_discrim.search` describes each."""

    criterion: str = "auto"
    strategy: str = "auto"
    min_size: int = 1
    max_size: int | None = None
    size: int | None = None
    top: int = 10
    include: Iterable[int | str] | int | str = ()
    exclude: Iterable[int | str] | int | str = ()
    feature_groups: Any = None
    feature_costs: Any = None
    budget: float | None = None
    min_spacing: float | None = None
    check: Any = None
    groups: Any = None
    missing: str = "fill"
    missing_values: Any = ()
    real_values: Any = ()
    log: bool | Iterable[int | str] | str | None = None
    priors: Any = None
    costs: Any = None
    gamma: float | str | None = None
    average: bool = False
    classes: Sequence[Any] | None = None
    positive: Any = None
    backend: str = "auto"
    threads: int | None = None
    devices: Sequence[int] | None = None
    client: Any = None
    effort: float = 1.0
    shrinkage: float | str | None = None
    boundary: str = "linear"
    pooling: float | None = None
    fit: str | None = None
    calibration: float | None = None
    noise: Any = None
    memory_limit: int | str | None = None
    time_limit: float | None = None
    checkpoint: str | PathLike[str] | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        check_choice("criterion", self.criterion, CRITERIA)
        if self.criterion == "auto" and (self.gamma is not None or self.average):
            object.__setattr__(self, "criterion", "bic")  # they belong to it alone
        check_choice("strategy", self.strategy, STRATEGIES)
        check_choice("backend", self.backend, BACKENDS)
        self._whole("min_size", 1)
        self._whole("top", 1, MAX_TOP)
        self._whole("random_state", 0)
        self._check_sizes()
        if self.threads is not None:
            self._whole("threads", 1, MAX_THREADS)
        check_choice("value of missing", self.missing, MISSING)
        if self.shrinkage is not None:
            _check_share("shrinkage", self.shrinkage, "auto")
        check_choice("boundary", self.boundary, BOUNDARIES)
        if self.fit is not None:
            check_choice("fit", self.fit, FITS)
        for name, most in (("pooling", 1), ("calibration", MAX_CALIBRATION)):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0, most)
        self._check_log()
        if self.gamma is not None:
            _check_share("gamma", self.gamma, "mild")
        check_positive("effort", self.effort)
        if self.effort > MAX_EFFORT:
            raise InputError(
                f"{option_text('effort')} must be at most {MAX_EFFORT:g}, not {self.effort!r}."
            )
        if self.time_limit is not None:
            check_positive("time_limit", self.time_limit)
        for name in ("include", "exclude"):
            # A generator could be read only once.
            if isinstance(features := getattr(self, name), Iterable) and not isinstance(
                features, str
            ):
                object.__setattr__(self, name, tuple(features))
        for name in ("missing_values", "real_values"):
            if isinstance(values := getattr(self, name), Iterator):
                object.__setattr__(self, name, tuple(values))
        object.__setattr__(self, "noise", _checked_noise(self.noise))
        self._check_constraints()
        self._check_devices()
        _to_bytes(self.memory_limit)

    def _whole(self, name: str, least: int, most: float = math.inf) -> None:
        object.__setattr__(self, name, check_whole(name, getattr(self, name), least, most))

    def _check_sizes(self) -> None:
        names = [own for own in ("min_size", "size", "max_size") if getattr(self, own) is not None]
        for smaller, larger in pairwise(names):
            self._whole(larger, 1)
            if (high := getattr(self, larger)) < (low := getattr(self, smaller)):
                raise InputError(
                    f"{option_text(larger, high)} is below {option_text(smaller, low)}."
                )

    def _check_constraints(self) -> None:
        if self.feature_groups is not None:
            object.__setattr__(self, "feature_groups", groups := as_groups(self.feature_groups))
            for name in ("include", "exclude"):
                object.__setattr__(self, name, with_members(getattr(self, name), groups))
        if self.feature_costs is not None:
            object.__setattr__(self, "feature_costs", as_prices(self.feature_costs))
        if self.budget is not None:
            check_not_negative("budget", self.budget)
            if self.feature_costs is None:
                raise InputError(
                    f"{option_text('budget')} needs prices. Give {option_text('feature_costs')}."
                )
        if self.min_spacing is not None:
            check_positive("min_spacing", self.min_spacing)

    def _check_log(self) -> None:
        log: Any = self.log
        if log is None or (isinstance(log, str) and log == "auto"):
            return
        if isinstance(log, Iterable):
            log = (log,) if isinstance(log, str) else tuple(log)
        elif log in (False, True):
            log = bool(log)
        else:
            raise InputError(
                f"{option_text('log')} must be true, false, 'auto' or a list of columns, not "
                f"{log!r}."
            )
        object.__setattr__(self, "log", log)

    def _check_devices(self) -> None:
        if self.devices is None:
            return
        listed = list(self.devices) if isinstance(self.devices, Iterable) else []
        if not listed or not all(isinstance(device, Integral) for device in listed):
            raise InputError(
                f"List GPUs by number, as in {option_text('devices', [0, 1])}, "
                f"not as {self.devices!r}."
            )
        object.__setattr__(self, "devices", tuple(map(int, listed)))

    def for_a_side_search(self, **changes: Any) -> "Options":
        """For the best subset under bic, with the same constraints and the host's resources."""
        names = ("include", *CONSTRAINTS, "threads", "memory_limit")
        kept = {name: getattr(self, name) for name in names}
        kept["backend"] = "numpy" if self.backend == "numpy" else "auto"
        return Options(criterion="bic", top=1, **kept | changes)

    def is_set(self, name: str) -> bool:
        """Whether it differs from its default."""
        value, default = getattr(self, name), getattr(Options, name)
        if isinstance(default, tuple) and isinstance(value, Sized):
            return len(value) > 0
        return value is not default and (default is None or bool(value != default))

    def is_open(self, name: str) -> bool:
        """Whether it is left to tuning."""
        value = getattr(self, name)
        is_tuned = self.criterion == "auto" or (name == "pooling" and self.boundary == "auto")
        return is_tuned if value is None else value == "auto"

    def refuse(self, names: Iterable[str], circumstance: str) -> None:
        """Raise if one of these options differs from its default."""
        for name in names:
            if self.is_set(name):
                raise InputError(f"{option_text(name)} has no effect {circumstance}. Leave it out.")

    @property
    def memory_bytes(self) -> int | None:
        return _to_bytes(self.memory_limit)


def _check_share(name: str, value: object, word: str) -> None:
    if not (value == word or (isinstance(value, Real) and 0 <= float(value) <= 1)):
        raise InputError(f"{option_text(name)} must be {word!r} or from 0 to 1, not {value!r}.")


def _checked_noise(noise: Any) -> Any:
    """As None, a number, a tuple or a dict."""

    def checked(deviation: Any) -> float:
        is_number = isinstance(deviation, Real) and not isinstance(deviation, bool)
        if not (is_number and 0 <= deviation < math.inf):
            raise InputError(
                f"{option_text('noise')} takes standard deviations, which are numbers from 0 up, "
                f"and not {deviation!r}."
            )
        return float(deviation)

    if hasattr(noise, "items"):
        return {feature: checked(own) for feature, own in noise.items()}
    noise = noise.tolist() if hasattr(noise, "tolist") else noise
    if isinstance(noise, Iterable) and not isinstance(noise, str):
        return tuple(map(checked, noise))
    return None if noise is None else checked(noise)


def _to_bytes(limit: object) -> int | None:
    if limit is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d\d?)?) *([kmgt]i?)?b?", str(limit).strip().lower())
    n_bytes = int(float(match[1]) * _UNITS[match[2] or ""]) if match else 0
    if n_bytes < 10_000:
        raise InputError(
            f"{option_text('memory_limit')} must be a number of bytes from 10,000 up, or a size "
            f"such as '2GB', not {limit!r}."
        )
    return n_bytes
