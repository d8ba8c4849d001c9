"""Ways to fit a linear rule. Each returns a `Linear`, or None if it cannot run."""

from importlib.util import find_spec

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegressionCV

import gpu_discrim as gd

# Sequential selection refits five times for each feature at each step: minutes a fit beyond this.
MOST_FOR_SEQUENTIAL = 200


class Linear:
    """(classes, features) weights, or one row for the second of two classes."""

    def __init__(self, weights, intercepts, support=None):
        self.weights, self.intercepts = np.atleast_2d(weights), np.atleast_1d(intercepts)
        self.size = int((self.weights.any(axis=0) if support is None else support).sum())

    def predict(self, X):
        scores = X @ self.weights.T + self.intercepts
        return scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(int)


def ours(X, y, **options):
    model = gd.SubsetDiscriminantAnalysis(threads=1, backend="cpu", **options).fit(X, y)
    weights, intercepts = model.coef_, model.intercept_
    if len(weights) > 1:
        weights, intercepts = np.insert(weights, 0, 0, axis=0), np.insert(intercepts, 0, 0)
    return Linear(weights, intercepts, model.support_)


def sequential(X, y):
    if X.shape[1] > MOST_FOR_SEQUENTIAL:
        return None
    support = SequentialFeatureSelector(LinearDiscriminantAnalysis(), tol=1e-6).fit(X, y).support_
    model = LinearDiscriminantAnalysis().fit(X[:, support], y)
    weights = np.zeros((len(model.coef_), X.shape[1]))
    weights[:, support] = model.coef_
    return Linear(weights, model.intercept_)


def l1_logistic(X, y):
    """One class against the rest, on the likelihood of five folds."""
    models = [
        LogisticRegressionCV(
            Cs=np.logspace(-2, 2, 13),
            l1_ratios=[1.0],
            solver="liblinear",
            scoring="neg_log_loss",
            random_state=0,
            use_legacy_attributes=False,
        ).fit(X, y == code)
        for code in (range(y.max() + 1) if y.max() > 1 else [1])
    ]
    return Linear([own.coef_[0] for own in models], [own.intercept_[0] for own in models])


def abess(X, y):
    if not find_spec("abess"):
        return None
    from abess import LogisticRegression, MultinomialRegression

    model = (MultinomialRegression if y.max() > 1 else LogisticRegression)().fit(X, y)
    return Linear(model.coef_.T, model.intercept_)


def shrunk_lda(X, y):
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(X, y)
    return Linear(model.coef_, model.intercept_)
