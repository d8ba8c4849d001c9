"""Ways to fit a rule. Each takes X, y and groups, and gives a `Fitted`; None if it cannot run."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gpu_discrim as gd

# Beyond these a fit takes minutes: sequential selection's cells, saga's features, abess's rows.
MOST_FOR_SEQUENTIAL, MOST_FOR_SAGA, MOST_FOR_VALIDATED_ABESS = 20_000, 30, 600


class Fitted(NamedTuple):
    scores: Callable
    """X -> (rows, classes − 1) log-odds against the first class."""
    size: int
    exact: bool = False


def folds(y, groups, seed):
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    return list(splitter(5, shuffle=True, random_state=seed).split(y, y, groups))


def ours(X, y, groups, **options):
    if options.get("size", 0) > X.shape[1]:
        options["size"] = X.shape[1]
    result = gd.search(X, y, groups=groups, top=1, threads=1, real_values="all", **options)
    size = int(result.rule.coefficients.any()) * len(result.best.indices)
    return Fitted(lambda X: result.rule.log_odds(X, extrapolate=True), size, result.exact)


def peer(fit):
    """`fit` gets filled and standardised columns, and returns its decision function and size."""

    def method(X, y, groups, **options):
        steps = SimpleImputer(strategy="median"), VarianceThreshold(), StandardScaler()
        scaling = make_pipeline(*steps).fit(X)
        if (found := fit(scaling.transform(X), y, folds(y, groups, 0), **options)) is None:
            return None

        def scores(X):
            own = found[0](scaling.transform(X)).reshape(len(X), -1)
            return own if own.shape[1] == 1 else own[:, 1:] - own[:, :1]

        return Fitted(scores, int(found[1]))

    return method


def _refitted(X, y, columns, model):
    model.fit(X[:, columns], y)
    return lambda X: model.decision_function(X[:, columns]), len(columns)


@peer
def sequential(X, y, cv):
    if X.size > MOST_FOR_SEQUENTIAL or X.shape[1] > 70:
        return None
    model = LinearDiscriminantAnalysis()
    selector = SequentialFeatureSelector(model, tol=1e-4, scoring="neg_log_loss", cv=cv)
    return _refitted(X, y, selector.fit(X, y).get_support(indices=True), model)


def _l1_problems(X, y):
    """Multinomial where saga is quick enough, and otherwise each class against the rest."""
    if y.max() > 1 and X.shape[1] <= MOST_FOR_SAGA:
        return [y], {"solver": "saga", "max_iter": 500}
    targets = [y == code for code in range(y.max() + 1)] if y.max() > 1 else [y]
    # A large scaling leaves the intercept all but unpenalised.
    return targets, {"solver": "liblinear", "intercept_scaling": 10}


@peer
def l1_logistic(X, y, cv):
    targets, solver = _l1_problems(X, y)
    settings = {"scoring": "neg_log_loss", "use_legacy_attributes": False, "random_state": 0}
    strengths = np.logspace(-2, 2, 13)
    # On thousands of rows the weakest penalties change nothing, and take minutes.
    strengths = strengths if len(y) < 2000 else strengths[:-4]
    models = [
        LogisticRegressionCV(
            Cs=strengths, l1_ratios=[1.0], cv=cv, tol=1e-3, **settings, **solver
        ).fit(X, target)
        for target in targets
    ]
    size = np.vstack([own.coef_ for own in models]).any(axis=0).sum()
    return lambda X: np.column_stack([own.decision_function(X) for own in models]), size


@peer
def l1_path(X, y, cv, size):
    """The heaviest features where the path first holds that many, with a logistic refit."""
    targets, solver = _l1_problems(X, y)
    for strength in np.geomspace(1 / len(y), 100, 80):
        model = LogisticRegression(C=strength, l1_ratio=1.0, tol=1e-3, random_state=0, **solver)
        weights = np.abs(np.vstack([model.fit(X, target).coef_ for target in targets])).sum(axis=0)
        if np.count_nonzero(weights) >= min(size, X.shape[1]):
            break
    return _refitted(X, y, np.argsort(-weights)[:size], LogisticRegression())


@peer
def abess(X, y, cv, size=None):
    """Its size is chosen on the same inner folds, or by its EBIC. Its subset gets a refit."""
    if not find_spec("abess"):
        return None
    from abess import LogisticRegression as Binomial
    from abess import MultinomialRegression

    sizes = [size] if size else [1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25]
    sizes = sorted({min(own, X.shape[1], len(y) // 2) for own in sizes})
    parts = np.empty(len(y), dtype=int)
    for part, (_, test) in enumerate(cv):
        parts[test] = part
    validates = size is None and len(y) <= MOST_FOR_VALIDATED_ABESS
    model = (MultinomialRegression if y.max() > 1 else Binomial)(
        support_size=sizes, cv=len(cv) if validates else 1
    )
    model.fit(X, y, is_normal=False, cv_fold_id=parts if validates else None)
    columns = np.flatnonzero(model.coef_.reshape(X.shape[1], -1).any(axis=1))
    return _refitted(X, y, columns, LogisticRegression())
