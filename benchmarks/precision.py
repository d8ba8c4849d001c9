"""The float32 screens on ill-conditioned tables, with each threshold set right at a leader."""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from gpu_discrim.backends.single_screen import Patience, SingleScreen
from gpu_discrim.backends.subtree_screen import Roots, SubtreeScreen
from gpu_discrim.backends.tile_screen import TileFeatures, screen_tile
from gpu_discrim.criteria.conditioning import survey
from gpu_discrim.data.classes import Classes
from gpu_discrim.data.target import Target
from gpu_discrim.kernels.allowances import roundoff
from gpu_discrim.options import Options
from gpu_discrim.scheduling.hardware import choose_hardware
from gpu_discrim.selection.searching import plan_for

from .measuring import report

# By recurrence: the criterion, and the classes, of which regression has none.
CASES = {
    "distance": ("mahalanobis", 2),
    "wilks": ("wilks", 4),
    "split": ("split", 2),
    "sliding": ("sliding", 2),
    "loo": ("loo", 2),
    "loo-error": ("loo-error", 2),
    "pair distances": ("pairwise", 4),
    "bhattacharyya": ("pairwise", 2),
    "hold-out": ("split", 0),
    "press": ("loo", 0),
}
_CAPACITY = 1 << 14
# Less than float32 resolves, and more than float64 loses on these tables.
_NEARLY = 2e-8


def ill_conditioned(seed, n_classes, n_features):
    """Spectra, near-copies, outliers or rare values, on few rows or many, of any separation."""
    generator = np.random.default_rng(seed)
    n_rows = int(generator.choice([3 * n_features, 70, 200]))
    y = np.arange(n_rows) % max(n_classes, 2)
    X = generator.standard_normal((n_rows, n_features))
    shifts = generator.standard_normal((4, n_features)) * 10 ** generator.uniform(-1.5, 0.7)
    X, noise = X + shifts[y], 10 ** generator.uniform(-3.3, -0.5)
    match seed % 4:
        case 0:
            centres = generator.random((n_features, 1))
            peaks = np.exp(-(((np.linspace(0, 1, n_features) - centres) / 0.3) ** 2))
            X = X @ peaks + noise * generator.standard_normal(X.shape)
        case 1:
            X[:, -3:] = X[:, :3] + noise * X[:, -3:]
        case 2:
            X[generator.integers(n_rows, size=3), generator.integers(n_features, size=3)] /= (
                noise**0.6
            )
        case 3:
            X = (X > 1) + (X[:, :1] + noise**0.5 * X)
    if not n_classes:
        y = X @ generator.standard_normal(n_features) + noise**0.5 * generator.standard_normal(
            n_rows
        )
    return X, y


class Trial:
    """One table, whose leaders are the best of a dozen random subsets of each size."""

    def __init__(self, case, seed, backend):
        name, n_classes = CASES[case]
        X, y = ill_conditioned(seed, n_classes, 10 if "loo" in name or name == "sliding" else 13)
        boundary = {"boundary": "quadratic"} if case == "bhattacharyya" else {}
        options = Options(
            criterion=name, **boundary, shrinkage=1e-3 * (seed % 5 == 0), backend="cpu"
        )
        problem = plan_for(Classes if n_classes else Target, X, y, options).problem
        self.criterion, self.backend = problem.criterion, backend
        self.statistic = self.criterion.statistic.on(backend.xp)
        self.constraints = problem.space.constraints
        self.n_features = self.criterion.dataset.n_features
        places = np.arange(self.n_features)
        orders = np.random.default_rng(seed).permuted(np.tile(places, (12, 1)), axis=1)
        subsets = np.sort(np.where(orders[:, None] <= places[:, None], places, self.n_features))
        subsets = subsets.reshape(-1, self.n_features)
        scores = self.criterion.score(subsets)
        sizes = np.count_nonzero(subsets < self.n_features, axis=1)
        qualities = self.criterion.quality(scores, sizes)
        self.leaders, self.thresholds = {}, np.full((1, self.n_features + 1), np.nan)
        for at in (at for at in np.argsort(qualities) if np.isfinite(scores.values[at])):
            self.leaders[sizes[at]] = tuple(subsets[at, : sizes[at]].tolist())
            self.thresholds[0, sizes[at]] = qualities[at] - _NEARLY * abs(qualities[at])
        self.conditioning = survey(self.criterion.statistic)
        backend.capacity = _CAPACITY

    def _leaders_among(self, survivors):
        assert survivors.complete
        found = set(
            ((1 << survivors.rows) * (survivors.rows < self.n_features)).sum(axis=1).tolist()
        )
        return {own for own in self.leaders.values() if sum(1 << j for j in own) in found}

    def in_subtree(self, single):
        """The leaders that survive."""
        xp, free = self.backend.xp, np.arange(self.n_features)[None, :]
        if single:
            screen = SingleScreen(
                self.statistic, self.backend, self.constraints, self.conditioning, Patience()
            )
            free = screen.best_first(free)
        roots = Roots(*map(xp.asarray, (free[:, :0], free, np.array([self.n_features]))))
        if single:
            roots = screen.narrow_down(roots, free, self.thresholds, _CAPACITY)
        double = SubtreeScreen(self.statistic, self.backend, self.constraints)
        lowered = self.thresholds - 1e-6 * np.abs(self.thresholds)
        return self._leaders_among(double.survivors(roots, lowered))

    def in_tile(self, single, size):
        """The leader of that size, if it survives as any one's last feature."""
        found = []
        for last in range(size if size in self.leaders else 0):
            members = np.roll(self.leaders[size], -last)
            one = np.ones(1, dtype=np.int64)
            tile = TileFeatures([], members[:1], members[1:2], 1, members[None, 2:], one)
            with patch.object(type(self.backend), "screens_in_single", single):
                survivors = screen_tile(
                    self.statistic,
                    self.backend,
                    self.constraints,
                    tile,
                    float(self.thresholds[0, size]),
                )
            found.append(len(survivors.rows))
        return found


@contextmanager
def share_of_the_slack(share):
    """The subtree walk with only this much of its allowances."""

    def scaled(n_steps):
        return share * roundoff(n_steps)

    with (
        patch("gpu_discrim.backends.single_screen.roundoff", scaled),
        patch("gpu_discrim.criteria.left_out.roundoff", scaled),
        # One of the scales is that roundoff.
        patch("gpu_discrim.criteria.conditioning._SMALLEST_SCALE", -1.0),
    ):
        yield


def loses_a_leader(trial, share, expected):
    with share_of_the_slack(share):
        trial.conditioning = survey(trial.criterion.statistic)
        return trial.in_subtree(True) != expected


def precision(folder, n_tables=10_000):
    backend = choose_hardware("cpu", threads=1).open(0)
    for case in CASES:
        counts, used = Counter(), 2.0**-10
        for seed in range(n_tables // len(CASES)):
            trial, size = Trial(case, seed, backend), 3 + seed % 2
            counts["lost"] += trial.in_tile(True, size) != trial.in_tile(False, size)
            if trial.conditioning is not None:
                expected = trial.in_subtree(False)
                counts.update(tables=1, leaders=len(expected))
                counts["lost"] += trial.in_subtree(True) != expected
                while used < 1 and loses_a_leader(trial, used, expected):
                    used *= 2**0.25
        ours = f"{counts['lost']} lost, {used:.1%} of slack"
        whole = f"{counts['leaders']:,} leaders, {counts['tables']:,} tables"
        report(f"float32 beside float64, {case}", ours, whole, "none lost", counts["lost"] == 0)
