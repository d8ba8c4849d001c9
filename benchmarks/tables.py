"""The tables that the targets are set on."""

from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).parents[1] / "examples" / "breast_cancer.csv"
DATA_FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data"


def read(path):
    """A CSV file whose last column holds the labels."""
    cells = np.loadtxt(path, delimiter=",", skiprows=1, dtype=str, quotechar='"')
    return cells[:, :-1].astype(float), np.unique(cells[:, -1], return_inverse=True)[1]


def read_mixed(path):
    """As `read`, with NaN for empty cells and 0/1 columns for categories."""
    import pandas as pd

    table = pd.read_csv(path)
    labels = table.pop(table.columns[-1])
    return pd.get_dummies(table, drop_first=True).to_numpy(float), pd.factorize(labels, sort=True)[
        0
    ]


def synthetic(n_features, n_rows=500, seed=0):
    """AR(1) columns with correlation 0.5; one class is shifted by 0.5 in ten of them."""
    X = np.random.default_rng(seed).standard_normal((n_rows, n_features))
    for column in range(1, n_features):
        X[:, column] = 0.5 * X[:, column - 1] + 0.75**0.5 * X[:, column]
    y = np.arange(n_rows) % 2
    X[:, np.linspace(0, n_features - 1, 10).round().astype(int)] += 0.5 * y[:, None]
    return X, y


def noise(n_rows=100, n_features=2000, seed=0):
    return np.random.default_rng(seed).standard_normal((n_rows, n_features)), np.arange(n_rows) % 2


def load(name, folder):
    """None for a public table that is not in `folder`."""
    if name == "wdbc":
        return read(EXAMPLE)
    if name.startswith("syn"):
        return synthetic(int(name[3:]))
    path = folder / f"{name}.csv"
    return read(path) if path.exists() else None
