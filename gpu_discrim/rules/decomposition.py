"""What a method's expected risk is made of, on a known distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..tables.sentinels import ALL
from ..utils.checks import check_whole
from .estimator import LogicalRules
from .generator import GenMLRP
from .optimum import best_criterion
from .steps import StepModel, fit_steps

MAX_REPEATS = 100_000


@dataclass(frozen=True)
class Decomposition:
    """What a method's expected risk on a known distribution is made of.

    `expected` is `bayes_level` plus `inadequacy` and `estimation_loss`. For a criterion that is
    maximised, such as F, both are subtracted.
    """

    expected: float
    """The mean true risk of the trained models."""
    bayes_level: float
    """The best that any model can do."""
    inadequacy: float
    """What the best model of the class loses."""
    estimation_loss: float
    """What training on a sample loses besides."""
    standard_error: float
    """Of `expected` and of `estimation_loss`, which are simulated."""


def decompose(
    bayes_level: float, best_in_class: float, trained: Sequence[float], *, maximised: bool = False
) -> Decomposition:
    """Split the expected risk of any method into its three parts.

    Args:
        bayes_level: The best that any model can do.
        best_in_class: The best that a model of the method's class can do.
        trained: The true risks of models fitted to separate samples.
        maximised: Whether higher values are better, as with F.

    Returns:
        The parts.
    """
    if len(trained) < 2 or not np.isfinite([bayes_level, best_in_class, *trained]).all():
        raise InputError("A decomposition needs finite risks, from at least two trained models.")
    expected = float(np.mean(trained))
    if maximised:
        losses = bayes_level - best_in_class, best_in_class - expected
    else:
        losses = best_in_class - bayes_level, expected - best_in_class
    error = float(np.std(trained, ddof=1) / np.sqrt(len(trained)))
    return Decomposition(expected, bayes_level, *losses, error)


def decompose_steps(
    model: StepModel,
    n_rows: int,
    h0: float,
    max_steps: int | None = None,
    *,
    repeats: int = 1000,
    random_state: int = 0,
) -> Decomposition:
    """Split the expected mean squared error of `fit_steps` into its three parts.

    Args:
        model: The true distribution.
        n_rows: The size of a training sample.
        h0: As in `fit_steps`.
        max_steps: As in `fit_steps`.
        repeats: How many samples to simulate.
        random_state: Seeds the draws.

    Returns:
        The parts.
    """
    best = model.best_risk(max_steps)
    samples = (model.sample(n_rows, seed) for seed in _seeds(repeats, random_state))
    risks = [model.risk(fit_steps(x, y, h0, max_steps)) for x, y in samples]
    return decompose(model.bayes_level, best, risks)


def decompose_rules(
    truth: GenMLRP, n_rows: int, *, repeats: int = 100, random_state: int = 0, **options: Any
) -> Decomposition:
    """Split the expected criterion F of `LogicalRules` into its three parts.

    Args:
        truth: The true distribution.
        n_rows: The size of a training sample.
        repeats: How many samples to simulate.
        random_state: Seeds the draws.
        **options: The parameters of `LogicalRules`.

    Returns:
        The parts.
    """
    # A short column of ordered values can look like a running number, or like one with a code.
    known: dict[str, Any] = {"domains": truth.domains, "include": truth.inputs.names}
    known["real_values"] = ALL
    method = LogicalRules(**known | options)
    method.check_options()
    seeds = _seeds(repeats, random_state)
    best = best_criterion(truth, method.n_rules or method.max_rules)
    trained = [truth.criterion(method.fit(*truth.sample(n_rows, seed)).rules_) for seed in seeds]
    return decompose(truth.bayes_level, best, trained, maximised=True)


def _seeds(repeats: int, random_state: int) -> list[int]:
    check_whole("repeats", repeats, 2, MAX_REPEATS)
    check_whole("random_state", random_state, 0)
    seeds: list[int] = np.random.default_rng(random_state).integers(2**63, size=repeats).tolist()
    return seeds
