"""python -m benchmarks.usefulness: the level, power and speed of `usefulness` on a sample."""

import argparse

import numpy as np
import pandas as pd

from gpu_discrim.diagnostics import usefulness
from gpu_discrim.diagnostics.evidence import ALONE, COMBINED, NO_EVIDENCE

from .measuring import header, report, timed


class Draw:
    """The makings of one simulated table."""

    def __init__(self, seed, sizes):
        self.rng, self.y = np.random.default_rng(seed), np.repeat([0, 1], sizes)
        self.z, self.w = (self.noise() + 1.5 * self.y for _ in range(2))

    def noise(self, *columns):
        return self.rng.normal(size=(*columns, len(self.y)))

    def heavy(self, degrees=2):
        return self.rng.standard_t(degrees, len(self.y))

    def uniform(self):
        return self.rng.random(len(self.y))

    def levels(self, count):
        return self.rng.integers(count, size=len(self.y))

    def beside(self, function, *others, noise=0.3):
        """A function of other features plus noise, and then those features."""
        return [function(*others) + noise * self.noise(), *others]

    def with_twin(self, first, second):
        """Noise that correlates with z by this much in each class."""
        correlation = np.where(self.y, second, first)
        return correlation * (self.z - 1.5 * self.y) + np.sqrt(1 - correlation**2) * self.noise()


def named(codes):
    return np.char.add("level ", np.asarray(codes).astype(int).astype(str))


def _centred_square(z):
    return (z - 0.75) ** 2


def _by_level(d):
    level = np.minimum(d.levels(4) + d.y * d.levels(2), 3)
    return [np.array([1.0, 0, 2, 1])[level] + 0.3 * d.noise(), named(level)]


def _zero_inflated(d):
    return np.exp(d.noise()) * (d.uniform() < 0.1)


# In each table the first column is the one in question.
NOISE = {
    "Ten normal": lambda d: list(d.noise(10)),
    "Lognormal, Cauchy, t₂ and mostly zero": lambda d: [
        np.exp(2 * d.noise()),
        d.heavy(1),
        d.heavy(),
        _zero_inflated(d),
        _zero_inflated(d),
    ],
    "Binary, rare and categorical": lambda d: [
        d.levels(2),
        d.uniform() < 0.03,
        d.levels(5),
        named(d.levels(3)),
        named(d.levels(8)),
    ],
}
REDUNDANT = {
    "(z − 0.75)² + noise": lambda d: d.beside(_centred_square, d.z),
    "(z − 0.75)², exactly": lambda d: d.beside(_centred_square, d.z, noise=0),
    "The same + noise, t₂ z": lambda d: d.beside(_centred_square, d.heavy() + 1.5 * d.y),
    "The same + noise, uniform z": lambda d: d.beside(
        _centred_square, d.uniform() + 0.5 * d.y, noise=0.02
    ),
    "log z, lognormal z": lambda d: d.beside(np.log, np.exp(d.z), noise=0),
    "log z + noise": lambda d: d.beside(np.log, np.exp(d.z), noise=3),
    "cos 4z + noise": lambda d: d.beside(lambda z: np.cos(4 * z), d.z, noise=0.1),
    "Noise times z − 0.75": lambda d: [(d.z - 0.75) * d.noise(), d.z],
    "Whether z is within 1 of 0.75": lambda d: [np.abs(d.z - 0.75) < 1, d.z],
    "Categories cut from (z − 0.75)²": lambda d: [
        named(np.digitize(_centred_square(d.z), [0.3, 1, 2])),
        d.z,
    ],
    "A count's parity": lambda d: d.beside(lambda z: z % 2, d.rng.poisson(3 + 3 * d.y)),
    "A category's mean + noise": _by_level,
    "(z − 0.75)(w − 0.75) + noise": lambda d: d.beside(
        lambda z, w: (z - 0.75) * (w - 0.75), d.z, d.w
    ),
    "z / w, both lognormal": lambda d: d.beside(np.divide, np.exp(d.z), np.exp(d.w), noise=0),
    "The distance of t₂ z from t₂ w": lambda d: d.beside(
        lambda z, w: np.abs(z - w), d.heavy() + 1.5 * d.y, d.heavy() + 1.5 * d.y, noise=0
    ),
    "The centred sum of six, squared": lambda d: d.beside(
        lambda *six: (sum(six) - 1.5) ** 2, *(d.noise(6) + 0.5 * d.y)
    ),
    "z + w, correlated by class": lambda d: d.beside(
        lambda z, w: np.sin(z + w), d.z, d.with_twin(0.7, -0.7)
    ),
}
USEFUL_ALONE = {
    "A shift of 1 deviation among ten": lambda d: [d.noise() + d.y, *d.noise(9)],
    "The same, lognormal": lambda d: list(np.exp([d.noise() + d.y, *d.noise(9)])),
    "A shift of 1 in t₂, among five": lambda d: [d.heavy() + d.y, *d.noise(4)],
    "Twice the deviation, among five": lambda d: [d.noise() * (1 + d.y), *d.noise(4)],
    "Binary, 20% against 55%, among five": lambda d: [d.uniform() < 0.2 + 0.35 * d.y, *d.noise(4)],
    "Four levels against three, among five": lambda d: [named(d.levels(4 - d.y)), *d.noise(4)],
}
USEFUL_IN_COMBINATION = {
    "A suppressor: correlation 0.7 with z": lambda d: [d.with_twin(0.7, 0.7), d.z, *d.noise(3)],
    "The same, lognormal": lambda d: list(np.exp([d.with_twin(0.7, 0.7), d.z, *d.noise(3)])),
    "The same, in three categories": lambda d: [
        named(np.digitize(d.with_twin(0.8, 0.8), [-0.5, 0.5])),
        d.z,
        *d.noise(3),
    ],
    "Correlation 0.6 with z in one class": lambda d: [d.with_twin(0, 0.6), d.z, *d.noise(3)],
    "Exclusive or": lambda d: [(bit := d.levels(2)) ^ d.y, bit, *d.noise(3)],
}
STUDIES = {
    "Noise: any column is called useful": (NOISE, lambda found: set(found) != {NO_EVIDENCE}),
    "Redundant: called useful in combination": (REDUNDANT, lambda found: found[0] == COMBINED),
    "Found useful on its own": (USEFUL_ALONE, lambda found: found[0] == ALONE),
    "Found useful in combination": (USEFUL_IN_COMBINATION, lambda found: found[0] == COMBINED),
}
SIZES = [(50, 50), (200, 200), (360, 40), (2000, 2000)]
# Rows, columns, and the seconds allowed.
SHAPES = [(62, 2000, 1), (5000, 2000, 3), (300_000, 8, 0.7), (1000, 30, 1)]


def share_of_runs(columns, outcome, sizes, n_runs):
    count = 0
    for run in range(n_runs):
        draw = Draw([run, *sizes], sizes)
        frame = pd.DataFrame({f"x{at}": column for at, column in enumerate(columns(draw))})
        count += outcome([feature.verdict for feature in usefulness(frame, draw.y).features])
    return count / n_runs


def speed():
    header()
    for n_rows, n_columns, target in SHAPES:
        X, y = np.random.default_rng(0).normal(size=(n_rows, n_columns)), np.arange(n_rows) % 2
        X[:, 0] += y
        X[:, 1] += X[:, 0] ** 2
        seconds, _ = timed(lambda X=X, y=y: usefulness(X, y))
        work = f"usefulness, {n_rows:,} x {n_columns:,}"
        report(work, f"{seconds:.2f} s", "", f"under {target} s", seconds < target)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.usefulness")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--speed", action="store_true", help="time it instead")
    arguments = parser.parse_args()
    if arguments.speed:
        speed()
        return
    for title, (tables, outcome) in STUDIES.items():
        print(f"\n| {title} | {' | '.join(f'{a:,} + {b:,}' for a, b in SIZES)} |")
        print("| --- " * (len(SIZES) + 1) + "|")
        for name, columns in tables.items():
            shares = (share_of_runs(columns, outcome, sizes, arguments.runs) for sizes in SIZES)
            print(f"| {name} | {' | '.join(f'{share:.2f}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
