"""Deal rows into parts with like class shares, keeping each group in one part."""

import numpy as np

from ..utils.arrays import Integers


def deal_rows(labels: Integers, groups: Integers | None, n_parts: int, seed: int) -> Integers:
    """Each row's part. The names of classes and groups do not affect it."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    labels, parts = _by_appearance(labels[shuffled]), np.empty(len(labels), dtype=np.int64)
    if groups is None:
        parts[shuffled[np.argsort(labels, kind="stable")]] = np.arange(len(labels)) % n_parts
        return parts
    groups = _by_appearance(groups[shuffled])
    shares = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(shares, (groups, labels), 1 / np.bincount(labels)[labels])
    held, part_of = np.zeros((n_parts, shares.shape[1])), np.empty(len(shares), dtype=np.int64)
    # Large groups first, each to the part that has least of its classes, or else least of all.
    weights = shares + 1e-6 * shares.sum(axis=1, keepdims=True)
    for group in np.argsort(-np.bincount(groups), kind="stable").tolist():
        part_of[group] = part = held.dot(weights[group]).argmin()
        held[part] += shares[group]
    parts[shuffled] = part_of[groups]
    return parts


def _by_appearance(codes: Integers) -> Integers:
    _, firsts, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[inverse]
