"""The deletion tree on tables with more rows than columns, on one thread."""

from functools import partial
from unittest import mock

import numpy as np

from gpu_discrim.strategies import proofs

from .measuring import report, timed
from .one_thread import beside_leaps, search
from .tables import load, synthetic

# Table, columns, criterion, lmSubsets' recorded seconds, and the wanted speed against it.
_RECORDED = (
    ("wdbc", 30, "mahalanobis", 0.027, None),
    ("sonar", 45, "mahalanobis", 1.76, 4),
    ("spambase", 57, "mahalanobis", 12.0, 4),
    ("wdbc", 30, "bic", 0.012, None),
    ("sonar", 45, "bic", 0.62, 2),
    ("spambase", 57, "bic", 0.57, 2),
)
_LMSUBSETS_WITH_COPIES, _TARGET_WITH_COPIES = 1.86, 0.4

prove = partial(search, strategy="bound", top=1)


def bound(folder):
    for name, max_size in (
        ("wdbc", None),
        ("ionosphere", None),
        ("sonar", 7),
        ("syn40", None),
        ("syn60", None),
        ("syn80", 10),
        ("sonar", 10),
    ):
        work = f"{name}, best of {f'sizes <= {max_size}' if max_size else 'every size'}"
        if (table := load(name, folder)) is None:
            report(work, "no such table")
            continue
        seconds, result = timed(partial(prove, *table, criterion="mahalanobis", max_size=max_size))
        report(work, f"{seconds:.4f} s", beside_leaps(table, result, max_size or table[0].shape[1]))


def narrow(folder):
    print("lmSubsets was not run. Its times are recorded, on a machine of this class.")
    for name, n_columns, criterion, theirs, factor in _RECORDED:
        work = f"{n_columns} of {name}, {'bic' if criterion == 'bic' else 'every size'}"
        if (table := load(name, folder)) is None:
            report(work, "no such table")
            continue
        options = {"criterion": criterion} | ({"gamma": 0} if criterion == "bic" else {})
        own = partial(prove, table[0][:, :n_columns], table[1], **options)
        _beside_recorded(work, timed(own)[0], theirs, factor and theirs / factor)
        if criterion == "bic":
            with mock.patch.object(proofs, "_prove_lists"):
                _beside_recorded("  without proving the other sizes", timed(own)[0], theirs, None)
    if sonar := load("sonar", folder):
        X = np.hstack([sonar[0][:, :40], np.round(np.pi * sonar[0][:, [3, 20]], 4)])
        seconds, _ = timed(partial(prove, X, sonar[1], criterion="mahalanobis"))
        work = "40 of sonar and two rounded copies"
        _beside_recorded(work, seconds, _LMSUBSETS_WITH_COPIES, _TARGET_WITH_COPIES)
    _near_copies()


def _beside_recorded(work, seconds, theirs, limit):
    ours, baseline = f"{seconds:.4f} s, {theirs / seconds:.1f}x", f"lmSubsets {theirs} s, recorded"
    report(work, ours, baseline, *((f"<= {limit:.3g} s", seconds <= limit) if limit else ()))


def _near_copies():
    """Without a target. Each copy of a useful column can double the tree."""
    X, y = synthetic(36, seed=1)
    noise = np.random.default_rng(2).standard_normal((len(X), 4))
    for work, columns, inflations in (
        ("syn36", [], []),
        ("syn36, two pairs", [0, 8], [5e5, 2e8]),
        ("syn36, four pairs", [0, 8, 16, 21], [5e5, 2e8, 5e5, 2e8]),
        ("syn36, a triple", [0, 0], [5e5, 5e7]),
    ):
        copied = np.hstack([X, X[:, columns] + noise[:, : len(columns)] / np.sqrt(inflations)])
        seconds, _ = timed(partial(prove, copied, y, criterion="mahalanobis"))
        report(work, f"{seconds:.4f} s")
