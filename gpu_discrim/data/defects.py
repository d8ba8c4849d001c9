"""Features that a search must treat specially: constants, copies and perfect separators."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .dataset import Dataset
from .moments import Moments

# Standardised copies agree to this, even after a shift of millions of deviations.
_COPY_TOLERANCE = 1e-8
_NO_VARIANCE = 1e-12


@dataclass(frozen=True)
class Defects:
    constant: list[int]
    separating: list[int]
    """Constant within each class with another value in each, or with levels of one class each."""
    class_markers: list[int]
    """Without variance within classes in some direction, but not telling all classes apart."""
    copies: dict[int, int]
    """A feature that repeats another, up to units and sign, and that other one."""


def find_defects(dataset: Dataset, moments: Moments, features: Sequence[int]) -> Defects:
    """Look at `features` only. Among copies, the one listed first counts as the original."""
    starts, widths = dataset.blocks.starts, dataset.blocks.widths
    column_of = {feature: starts[feature] for feature in features if widths[feature] == 1}
    defects = Defects([], [], [], {})
    for block in (feature for feature in features if widths[feature] > 1):
        if len(moments.stratum_sizes) > 1:
            _judge_block(dataset, moments, block, defects)
    for feature, column in list(column_of.items()):
        if moments.variances[column] == 0.0:
            distinct = np.diff(np.sort(moments.means[:, column])) > dataset.resolutions[column]
            kind = defects.class_markers if distinct.any() else defects.constant
            (defects.separating if distinct.any() and distinct.all() else kind).append(feature)
            del column_of[feature]

    # Copies have equal projections on any direction, so only near neighbours need comparing.
    direction = np.random.default_rng(0).standard_normal(dataset.n_rows)
    varying, columns = list(column_of), list(column_of.values())
    projections = np.abs(dataset.values @ direction)[columns] / np.linalg.norm(direction)
    order = np.argsort(projections)
    starts_run = np.diff(projections[order], prepend=-1.0) > 10 * _COPY_TOLERANCE
    shared = ~(starts_run & np.append(starts_run[1:], True))
    originals_by_run: dict[int, list[int]] = {}
    for place, run in sorted(zip(order[shared], np.cumsum(starts_run)[shared], strict=True)):
        originals = originals_by_run.setdefault(run, [])
        for original in originals:
            own, other = dataset.values[columns[place]], dataset.values[columns[original]]
            if np.abs(own - np.sign(own @ other) * other).max() <= _COPY_TOLERANCE:
                defects.copies[varying[place]] = varying[original]
                break
        else:
            originals.append(place)
    return defects


def _judge_block(dataset: Dataset, moments: Moments, block: int, defects: Defects) -> None:
    """A block of 0/1 columns is singular if its levels part the classes into separate sets."""
    columns = dataset.values[dataset.blocks.columns([block])]
    levels = (columns > 0).T @ np.arange(1, len(columns) + 1)
    sizes = moments.stratum_sizes
    meets = np.zeros((len(sizes), len(columns) + 1), dtype=bool)
    meets[np.repeat(np.arange(len(sizes)), sizes), levels[moments.rows]] = True
    linked = meets @ meets.T
    if linked.sum() == len(linked):
        defects.separating.append(block)
    elif not np.linalg.matrix_power(linked, len(linked)).all():
        defects.class_markers.append(block)


def find_joint_separator(dataset: Dataset, moments: Moments) -> list[int]:
    """Features of which some combination differs between classes and not within them.

    With few rows for the columns such a combination always exists, and means nothing.
    """
    eigenvalues = moments.eigenvalues if len(moments.stratum_sizes) > 1 else None
    if (
        eigenvalues is None
        or eigenvalues[-1] > _NO_VARIANCE
        or moments.freedom < 2 * len(eigenvalues)
    ):
        return []
    values, vectors = np.linalg.eigh(moments.covariance())
    flat = vectors[:, values <= _NO_VARIANCE]
    weights = np.abs(flat @ flat.T @ (moments.means[1:, :-1] - moments.means[0, :-1]).T).max(axis=1)
    owners = dataset.blocks.owners(weights > 1e-3)
    return owners if len(owners) > 1 else []
