"""Proofs on wide tables, on one thread, beside El0ps and L0BnB where they are installed."""

import multiprocessing
import time
import tracemalloc
from functools import partial
from importlib.util import find_spec

import numpy as np

import gpu_discrim as gd

from .measuring import report, timed
from .tables import load, noise

search = partial(gd.search, criterion="mahalanobis", top=1, backend="cpu", threads=1)
_PATIENCE = 12


def _as_least_squares(X, y, shrinkage):
    """Columns, a target and a ridge for which the best subsets are those of D²."""
    means = np.array([X[y == code].mean(axis=0) for code in (0, 1)])
    scaled = (X - X.mean(axis=0)) / (X - means[y]).std(axis=0, ddof=2)
    return scaled, y - y.mean(), (len(y) - 2) * shrinkage / (1 - shrinkage)


def _ridge_fit(A, target, ridge, subset):
    own, weights = A[:, subset], np.zeros(A.shape[1])
    weights[list(subset)] = np.linalg.solve(
        own.T @ own + ridge * np.eye(len(subset)), own.T @ target
    )
    return weights, (target @ (target - A @ weights)) / 2


def _el0ps(A, target, ridge, price, start, seconds):
    from el0ps.datafit import Leastsquares
    from el0ps.penalty import L2norm
    from el0ps.solver import BnbSolver

    solver = BnbSolver(time_limit=seconds, relative_gap=1e-6)
    found = solver.solve(Leastsquares(target), L2norm(ridge / 2), A, price, x_init=start)
    return found.x


def _l0bnb(A, target, ridge, price, start, seconds):
    vars(np)["Inf"] = np.inf  # L0BnB 1.0 predates NumPy 2.
    from l0bnb import BNBTree

    limit = 10 * np.abs(start).max()
    tree = BNBTree(A, target)
    return tree.solve(
        price, ridge / 2, limit, gap_tol=1e-6, warm_start=start, time_limit=seconds
    ).beta


def _time_peer(peer, A, *problem):
    """A short first run compiles it."""
    A = np.asfortranarray(A)
    peer(A, *problem, 0.3)
    started = time.perf_counter()
    weights = peer(A, *problem, _PATIENCE)
    return time.perf_counter() - started, tuple(np.flatnonzero(weights).tolist())


def _beside_peers(X, y, shrinkage, largest):
    """The peers solve the penalised form, so the size is the largest that some price on each
    feature makes best. They start from the answer, and we do not."""
    A, target, ridge = _as_least_squares(X, y, shrinkage)
    leaders = search(X, y, shrinkage=shrinkage, max_size=largest + 2).by_size
    fits = {own: _ridge_fit(A, target, ridge, listed[0].indices) for own, listed in leaders.items()}
    for size in range(largest, 1, -1):
        slopes = {own: (fits[own][1] - fits[size][1]) / (size - own) for own in fits if own != size}
        most = min(slope for own, slope in slopes.items() if own < size)
        least = max(slope for own, slope in slopes.items() if own > size)
        if least < most:
            break
    ours, _ = timed(partial(search, X, y, shrinkage=shrinkage, min_size=size, max_size=size))
    work = f"colon, size {size}, shrinkage {shrinkage}"
    for name, peer in (("el0ps", _el0ps), ("l0bnb", _l0bnb)):
        if not find_spec(name):
            report(work, f"{ours:.2f} s", f"{name} is not installed")
            continue
        # In a process of its own, as El0ps starts MPI.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            problem = A, target, ridge, (least + most) / 2, fits[size][0]
            seconds, subset = pool.apply(_time_peer, (peer, *problem))
        same = "same" if subset == leaders[size][0].indices else "other"
        theirs = f"{seconds:.2f} s, {same} subset" if seconds < _PATIENCE else f"> {_PATIENCE} s"
        target_text, met = ("4x", seconds >= 4 * ours) if seconds > 1 else ("", None)
        report(work, f"{ours:.2f} s, {seconds / ours:.0f}x", f"{name} {theirs}", target_text, met)


def _all_sizes(work, X, y, shrinkage, limit):
    seconds, result = timed(partial(search, X, y, shrinkage=shrinkage, max_size=10), 1)
    met = seconds <= limit and len(result.proven_sizes) == 10
    report(
        f"{work}, sizes <= 10, shrinkage {shrinkage}", f"{seconds:.2f} s", "", f"<= {limit} s", met
    )


def wide_proofs(folder):
    X, y = noise(200, 20_000)
    X[:, :5] += y[:, None]
    _all_sizes("200 x 20,000", X, y, 0.5, 20)
    tracemalloc.start()
    search(X, y, shrinkage=0.5, max_size=10)
    peak = tracemalloc.get_traced_memory()[1] + X.nbytes
    tracemalloc.stop()
    report("The same: arrays at the peak", f"{peak / 1e6:.0f} MB", "", "<= 1,000 MB", peak < 1e9)
    if colon := load("colon", folder):
        for shrinkage, limit in ((0.5, 0.6), (0.3, 1.2), (0.2, 4)):
            _all_sizes("colon", np.log2(colon[0]), colon[1], shrinkage, limit)


def wide_peers(folder):
    if colon := load("colon", folder):
        for shrinkage, size in ((0.5, 9), (0.3, 10), (0.2, 6)):
            _beside_peers(np.log2(colon[0]), colon[1], shrinkage, size)


def least_shrinkage(folder):
    """How far down the best ten are proven within a minute."""
    for shrinkage in (0.1, 0.07, 0.05, 0.04, 0.03) if (colon := load("colon", folder)) else ():
        options = {"shrinkage": shrinkage, "min_size": 10, "max_size": 10, "time_limit": 60}
        result = search(np.log2(colon[0]), colon[1], strategy="bound", **options)
        outcome = f"{result.seconds:.1f} s" if result.exact else "not proven in 60 s"
        report(f"colon, size 10, shrinkage {shrinkage}", outcome)
        if not result.exact:
            break
