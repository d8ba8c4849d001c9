"""Features that a search must treat specially: constants, copies and markers of classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..utils.arrays import Integers, Reals
from .dataset import Dataset
from .moments import Moments

# Standardised copies agree to this, even after a shift of millions of deviations.
_COPY_TOLERANCE = 1e-8
_NO_VARIANCE, _SAME_MEAN = 1e-12, 1e-6
# As a share of the column's total variance.
_JITTER = 1e-4


@dataclass(frozen=True)
class Defects:
    constant: list[int]
    separating: list[int]
    """Each tells every class from every other without error."""
    class_markers: list[int]
    """Each tells some classes from the others without error."""
    copies: dict[int, int]
    """A feature that repeats another, up to units and sign, and that other one."""
    implied: list[int]
    """Markers that are a linear function of earlier ones."""
    flat: list[int]
    """Not constant, but without variance within classes in some direction, alone or beside
    another that it overlaps."""

    @property
    def unusable(self) -> set[int]:
        return {*self.constant, *self.implied, *self.copies}


def with_jitter(dataset: Dataset, defects: Defects) -> Dataset:
    """Flat features would be singular, though they tell the most. A little variance makes them
    usable, and leaves the classes that they mark all but certain."""
    if not defects.flat:
        return dataset
    jitter = np.zeros(dataset.n_columns)
    jitter[dataset.blocks.columns(sorted(defects.flat))] = _JITTER
    return replace(dataset, jitter=jitter)


def find_defects(dataset: Dataset, moments: Moments, features: Sequence[int]) -> Defects:
    """Look at `features` only. Among copies, the one listed first counts as the original."""
    defects, listed = Defects([], [], [], {}, [], []), np.array(features, dtype=np.int64)
    firsts, is_block = dataset.blocks.starts[listed], dataset.blocks.widths[listed] > 1
    own = moments.variances[firsts] - moments.noise[firsts]
    is_plain = ~is_block & (own > _NO_VARIANCE * moments.noise[firsts])
    marked = np.zeros((len(moments.means), 0))
    for feature, has_several in zip(listed[~is_plain].tolist(), is_block[~is_plain], strict=True):
        columns = dataset.blocks.columns([feature])
        if not dataset.values[columns].any():
            defects.constant.append(feature)
            continue
        if (places := _flat_means(moments, columns)).size == 0:
            continue
        are_alike = np.abs(places[:, None] - places).max(axis=2) < _SAME_MEAN
        if dataset.noise[columns].all():
            # It may be a leak as well as any other, but with its noise it is not singular.
            defects.class_markers.extend([feature] * (not are_alike.all()))
            continue
        defects.flat.append(feature)
        wider = np.hstack([marked, places - places[0]])
        if are_alike.all():
            continue
        if are_alike.sum() == len(places):
            defects.separating.append(feature)
        elif has_several or _rank(wider) > _rank(marked):
            defects.class_markers.append(feature)
            marked = wider
        else:
            defects.implied.append(feature)
    defects.copies.update(_copies(dataset, listed[is_plain].tolist(), firsts[is_plain]))
    defects.flat.extend(
        _overlapping(dataset, sorted({*listed[is_block].tolist()} - {*defects.flat}))
    )
    return defects


def _overlapping(dataset: Dataset, features: list[int]) -> list[int]:
    """Those that repeat a part of an earlier one, as when two have gaps in the same rows."""
    if len(features) < 2:
        return []
    columns, widths = dataset.blocks.columns(features), dataset.blocks.widths
    repeated = np.array(list(_copies(dataset, list(range(len(columns))), columns)), dtype=np.int64)
    counts = np.bincount(np.repeat(features, widths[features])[repeated], minlength=len(widths))
    return np.flatnonzero((counts > 0) & (counts < widths)).tolist()


def _flat_means(moments: Moments, columns: Integers) -> Reals:
    """(classes, directions): the class means along the directions in which no class varies."""
    scales = moments.scales[columns]
    deviations = moments.deviations[columns] * scales[:, None]
    values, vectors = np.linalg.eigh(deviations @ deviations.T / moments.freedom)
    return np.asarray(moments.means[:, columns] * scales @ vectors[:, values <= _NO_VARIANCE])


def _rank(matrix: Reals) -> int:
    return int(np.linalg.matrix_rank(matrix, tol=_SAME_MEAN)) if matrix.size else 0


def _copies(dataset: Dataset, varying: list[int], columns: Integers) -> dict[int, int]:
    copies = {}
    # Copies have equal projections on any direction, so only near neighbours need comparing.
    direction = np.random.default_rng(0).standard_normal(dataset.n_rows)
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
                copies[varying[place]] = varying[original]
                break
        else:
            originals.append(place)
    return copies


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
