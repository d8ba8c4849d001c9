"""How the chosen features vary from fold to fold."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..data.dataset import Dataset
from ..tables.blocks import Blocks

_CLOSE_CORRELATION = 0.7


def selection_frequency(dataset: Dataset, chosen: Sequence[tuple[int, ...]]) -> dict[str, float]:
    counts = Counter(feature for subset in chosen for feature in subset)
    ranked = sorted(counts, key=lambda feature: (-counts[feature], feature))
    return {dataset.names[feature]: counts[feature] / len(chosen) for feature in ranked}


def stand_ins(dataset: Dataset, chosen: Sequence[tuple[int, ...]]) -> dict[str, list[str]]:
    """One feature stands in for another if they correlate closely, and it was chosen more often
    without the other than with it."""
    features = sorted({feature for subset in chosen for feature in subset})
    holds = np.array([np.isin(features, subset) for subset in chosen], dtype=float)
    values = dataset.values[dataset.blocks.columns(features)]
    blocks = Blocks(dataset.blocks.widths[features])
    correlations = np.abs(values @ values.T) / dataset.n_rows
    close = blocks.reduce(np.maximum, blocks.reduce(np.maximum, correlations), axis=1)
    instead = ((1 - holds).T @ holds) / np.maximum((1 - holds).sum(axis=0), 1)[:, None]
    beside = (holds.T @ holds) / holds.sum(axis=0)[:, None]
    found = {}
    for own, feature in enumerate(features):
        others = np.flatnonzero((close[own] >= _CLOSE_CORRELATION) & (instead[own] > beside[own]))
        if len(others):
            ranked = others[np.argsort(-instead[own, others], kind="stable")]
            found[dataset.names[feature]] = [dataset.names[features[other]] for other in ranked]
    return found
