"""The standardised columns that everything else reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..tables.blocks import Blocks
from ..tables.names import Names
from ..utils.arrays import Integers, Reals, strips

# Values that differ by a few units in the last place, as 0.3 and 0.1 + 0.2 do, count as equal.
_RESOLUTION = 4 * np.finfo(np.float64).eps
_ROWS_IN_A_COPY = 1024
# Of a column's own SD. It leaves nothing of the column, and its square is still a number.
_MOST_NOISE = 1e15


@dataclass(frozen=True, eq=False)
class Dataset:
    values: Reals
    """(columns, rows): the user's value is centre + scale · value. Constant columns are zero."""
    centres: Reals
    scales: Reals
    resolutions: Reals
    """A deviation of `values` up to this is rounding error."""
    names: Names
    blocks: Blocks
    n_candidates: int
    """Features that the user offered: bic's m, which dropping constants and copies leaves alone."""
    jitter: Reals
    """A variance added to each column within classes. It is 0 unless the feature has none."""
    noise: Reals
    """The variance that new rows will have on top of these rows' own."""

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[1])

    @property
    def n_columns(self) -> int:
        return len(self.values)

    @property
    def n_features(self) -> int:
        return len(self.names)

    def select(self, features: Sequence[int]) -> "Dataset":
        """Only these features, which must be ascending."""
        if len(features) == self.n_features:
            return self
        names = Names(self.names[feature] for feature in features)
        blocks = Blocks(self.blocks.widths[list(features)])
        return self.regrouped(self.blocks.columns(features), names, blocks)

    def regrouped(self, columns: Integers, names: Names, blocks: Blocks) -> "Dataset":
        """These columns, in this order, as other features."""
        return Dataset(
            self.values[columns],
            self.centres[columns],
            self.scales[columns],
            self.resolutions[columns],
            names,
            blocks,
            self.n_candidates,
            self.jitter[columns],
            self.noise[columns],
        )

    def with_noise(self, deviations: Reals) -> "Dataset":
        """From SDs in the user's units. A constant stays one, and rounding is no noise."""
        own = np.minimum(deviations, _MOST_NOISE * np.minimum(self.scales, 1e200)) / self.scales
        if (counts := own > 2 * self.resolutions).any():
            counts &= self.values.any(axis=1)
        return replace(self, noise=np.where(counts, own**2, 0.0))

    def quietest_first(self, features: list[int]) -> list[int]:
        """Noise that differs by rounding alone leaves the order as it is."""
        noise = self.noise[self.blocks.starts[features]].astype(np.float32)
        return [features[at] for at in np.argsort(noise, kind="stable").tolist()]


def make_dataset(numbers: Reals, names: Names, blocks: Blocks, n_candidates: int) -> Dataset:
    """Standardise finite (rows, columns) numbers."""
    values = np.empty(numbers.shape[::-1])
    centres, scales, resolutions = np.empty((3, len(values)))
    # From rows, a copy in parts is several times faster on a tall table.
    step = len(numbers) if numbers.flags.f_contiguous else _ROWS_IN_A_COPY
    for start in range(0, len(numbers), step):
        values[:, start : start + step] = numbers[start : start + step].T
    for strip in strips(len(values), len(numbers)):
        centres[strip], scales[strip], resolutions[strip] = standardise(values[strip])
    none = np.zeros(len(values))
    return Dataset(values, centres, scales, resolutions, names, blocks, n_candidates, none, none)


def standardise(values: Reals) -> tuple[Reals, Reals, Reals]:
    """In place. Returns the centres, scales and resolutions."""
    # Scaling by a power of two is exact, and keeps squares from overflowing or vanishing.
    largest = np.maximum(values.max(axis=1), -values.min(axis=1))
    units = np.ldexp(0.5, np.frexp(largest)[1])
    values /= units[:, None]
    # A data row goes first, so that a constant column becomes exactly zero.
    first = values[:, 0].copy()
    values -= first[:, None]
    means = values.mean(axis=1)
    values -= means[:, None]
    deviations = np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])
    resolutions = _RESOLUTION * largest / units
    constant = deviations <= resolutions
    deviations[constant] = 1.0
    values[constant] = 0.0
    values /= deviations[:, None]
    return (first + means) * units, deviations * units, resolutions / deviations
