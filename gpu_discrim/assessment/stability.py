"""How the chosen features vary from fold to fold."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..data.dataset import Dataset
from ..data.menu import Menu

_CLOSE_CORRELATION = 0.7


def selection_frequency(menu: Menu, chosen: Sequence[tuple[int, ...]]) -> dict[str, float]:
    counts = Counter(feature for subset in chosen for feature in subset)
    ranked = sorted(counts, key=lambda feature: (-counts[feature], feature))
    return {menu.names[feature]: counts[feature] / len(chosen) for feature in ranked}


def stand_ins(
    menu: Menu, dataset: Dataset, chosen: Sequence[tuple[int, ...]]
) -> dict[str, list[str]]:
    """One feature stands in for another if they correlate closely, and it was chosen more often
    without the other than with it."""
    features = sorted({feature for subset in chosen for feature in subset})
    holds = np.array([np.isin(features, subset) for subset in chosen], dtype=float)
    dataset = menu.searched(dataset, features)
    values, blocks = dataset.values, dataset.blocks
    correlations = np.abs(values @ values.T) / dataset.n_rows
    close = blocks.reduce(np.maximum, blocks.reduce(np.maximum, correlations), axis=1)
    instead = ((1 - holds).T @ holds) / np.maximum((1 - holds).sum(axis=0), 1)[:, None]
    beside = (holds.T @ holds) / holds.sum(axis=0)[:, None]
    found = {}
    for own in range(len(features)):
        others = np.flatnonzero((close[own] >= _CLOSE_CORRELATION) & (instead[own] > beside[own]))
        if len(others):
            ranked = others[np.argsort(-instead[own, others], kind="stable")]
            found[dataset.names[own]] = [dataset.names[other] for other in ranked]
    return found
