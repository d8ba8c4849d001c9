"""Quantiles of many columns with gaps at once, which NumPy takes one column at a time."""

from collections.abc import Sequence

import numpy as np

from ..utils.arrays import Reals


def quantiles(numbers: Reals, shares: Sequence[float]) -> Reals:
    """(shares, columns), interpolated linearly. A column without a value gets 1."""
    ordered = numbers.T.copy(order="C")
    ordered.sort(axis=1)
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    places = np.multiply.outer(shares, np.maximum(counts - 1, 0))
    low, high = (
        ordered[np.arange(len(ordered)), rounded(places).astype(np.int64)]
        for rounded in (np.floor, np.ceil)
    )
    part = places % 1
    return np.where(counts > 0, low * (1 - part) + high * part, 1.0)
