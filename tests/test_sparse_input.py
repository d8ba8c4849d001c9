"""SciPy's sparse arrays as tables."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gpu_discrim as gd

from .tables import correlated
from .test_instrument_noise import PLAIN


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array, sparse.dok_array])
def test_sparse_input_gives_the_dense_result(form):
    X, y = correlated(12, 40, 5)
    X = np.where(X > 0, X, 0).astype(np.float32)
    X[3, 1] = np.nan
    dense, result = (gd.search(own, y, exclude=4, **PLAIN) for own in (X, form(X)))
    assert [own.indices for own in result.by_size[2]] == [own.indices for own in dense.by_size[2]]
    assert_allclose(result.rule.predict_proba(form(X)), dense.rule.predict_proba(X))
    model = gd.SubsetDiscriminantAnalysis(exclude=4, **PLAIN).fit(form(X), y)
    assert_array_equal(model.predict(form(X)), model.predict(X))
    assert_array_equal(model.transform(form(X)).toarray(), model.transform(X))


def test_a_sparse_table_beyond_the_limits_is_refused_unfilled():
    X, y = correlated(12, 40, 5)
    model = gd.SubsetRegressor(**PLAIN).fit(X, X[:, 0] + y)
    for shape, what in (((10**5, 10**5), "cells"), ((10**11, 5), "rows"), ((9, 10**11), "columns")):
        huge = sparse.coo_array(([1.0], ([0], [0])), shape=shape)
        for use in (model.predict, model.equation_.predict, lambda X: gd.search(X, y)):
            with pytest.raises(gd.InputError, match=f"{what}, and the limit"):
                use(huge)
