"""Gaussian populations whose Bayes error, and any linear rule's error, are known exactly."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

_cdf = NormalDist().cdf
# A Mahalanobis distance of 2 between the classes.
BAYES_ERROR = _cdf(-1.0)
KINDS = ("three", "pairs", "decaying")


@dataclass(frozen=True)
class Setting:
    """`three`: three independent useful features. `pairs`: two correlated pairs, of which one
    member each has equal class means. `decaying`: weights fall by 0.7 from feature to feature."""

    kind: str
    n_features: int
    rows_in_a_class: int

    def __str__(self):
        return f"{self.kind}, {2 * self.rows_in_a_class} x {self.n_features}"

    def _mixed(self, values):
        """Independent columns as correlated ones."""
        values = values.copy()
        if self.kind == "pairs":
            values[..., [1, 3]] = 0.7 * values[..., [0, 2]] + 0.51**0.5 * values[..., [1, 3]]
        return values

    @property
    def difference(self):
        difference = np.zeros(self.n_features)
        if self.kind == "pairs":
            difference[[0, 2]] = (2 * 0.51) ** 0.5
            return difference
        difference[:14] = 0.7 ** np.arange(14) if self.kind == "decaying" else np.arange(14) < 3
        return 2 * difference / np.linalg.norm(difference)

    def draw(self, generator):
        y = np.arange(2 * self.rows_in_a_class) % 2
        noise = self._mixed(generator.standard_normal((len(y), self.n_features)))
        return noise + np.outer(y - 0.5, self.difference), y

    def variance(self, weights):
        """Of weights · x within a class."""
        variance = weights @ weights
        if self.kind == "pairs":
            variance += 2 * 0.7 * (weights[0] * weights[1] + weights[2] * weights[3])
        return variance

    def error(self, weights, intercept):
        """Of choosing class 1 where weights · x + intercept > 0."""
        if (variance := self.variance(weights)) == 0:
            return 0.5
        half, spread = weights @ self.difference / 2, variance**0.5
        return (_cdf((-half - intercept) / spread) + _cdf((intercept - half) / spread)) / 2


NARROW = [Setting(kind, 14, rows) for kind in KINDS for rows in (20, 50, 150)]
WIDE = [Setting(kind, *shape) for kind in KINDS for shape in ((200, 30), (2000, 50))]
