"""The columns of a table as the bands of a spectrum."""

from typing import NamedTuple

import numpy as np

from ..utils.arrays import Integers, Reals
from .classes import Classes
from .prepared import Prepared

# Genes and questionnaires are numbered too, but their neighbours are no more alike than others.
_FEWEST_BANDS, _LEAST_CORRELATION = 16, 0.7
_MOST_PAIRS = 200
_PARTS = ("lowest", "middle", "highest")


class Spectrum(NamedTuple):
    prepared: Prepared
    bands: Integers
    """Features, by their ascending `places`."""
    places: Reals
    """The numbers that their names hold."""

    @classmethod
    def of(cls, prepared: Prepared) -> "Spectrum":
        numbers = prepared.table.bands()
        bands = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
        return cls(prepared, bands, numbers[bands])

    @property
    def is_smooth(self) -> bool:
        """Whether there are many bands, each of which goes with the next."""
        used, dataset = np.setdiff1d(self.bands, self.prepared.unused, True), self.prepared.dataset
        if len(used) < _FEWEST_BANDS:
            return False
        columns, step = dataset.blocks.starts[used], -(-len(used) // _MOST_PAIRS)
        pairs = zip(columns[:-1:step], columns[1::step], strict=True)
        products = [dataset.values[first] @ dataset.values[second] for first, second in pairs]
        return bool(np.median(products) > _LEAST_CORRELATION * dataset.n_rows)

    def means(self) -> dict[str, Reals]:
        """Of each class, or of each third of the rows by their target. NaN at an unused band."""
        outcome, numbers = self.prepared.outcome, self.prepared.table.numbers
        if isinstance(outcome, Classes):
            labels, codes = list(map(str, outcome.classes)), outcome.codes
        else:
            codes = np.argsort(np.argsort(outcome.values)) * len(_PARTS) // len(numbers)
            parts = (outcome.values[codes == code] for code in range(len(_PARTS)))
            labels = [
                f"{part} third, {own.min():.3g} to {own.max():.3g}"
                for part, own in zip(_PARTS, parts, strict=True)
            ]
        is_used, means = ~np.isin(self.bands, self.prepared.unused), {}
        for code, label in enumerate(labels):
            own = numbers[np.ix_(codes == code, self.bands)]
            counts = np.count_nonzero(~np.isnan(own), axis=0) * is_used
            means[label] = np.nansum(own, axis=0) / np.where(counts, counts, np.nan)
        return means
