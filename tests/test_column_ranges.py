"""Ranges and patterns that name columns."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpu_discrim as gd
from gpu_discrim.tables.names import Names, numbers_in

from .tables import correlated
from .test_instrument_noise import PLAIN


def test_ranges_and_patterns():
    names = Names(["age", "nm1100", "nm1104.5", "nm1900", "nm1904", "a:b", "iron [mg]", "nm*"])
    for given, expected in {
        "nm1100:nm1900": [1, 2, 3],
        "nm1900 : nm1100": [1, 2, 3],
        "1101:1900": [2, 3],
        "nm19*": [3, 4],
        "nm1?00": [1, 3],
        "*[mg]": [6],
        "a:b:iron [mg]": [5, 6],
        "a:*": [5],
        "a:b": [5],
        "nm*": [7],
    }.items():
        assert names.find(given) == expected, given
    for given in ("nm20*", "NM19*", "nm1100:nm1400", "1:1000", "nm1100:", ":"):
        with pytest.raises(gd.InputError, match="No column matches"):
            names.find(["age", given])


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["CD4", "nm1100", "nm1104.5", "sex"], [np.nan, 1100, 1104.5, np.nan]),
        (["4000 cm-1", "3998,5 cm-1"], [4000, 3998.5]),
        (["B1_443nm", "B2_490nm"], [443, 490]),
        (["ppm -0.5", "ppm 1.2e+01"], [-0.5, 12]),
        (["band-1", "band-2"], [1, 2]),
        (["CD4", "IL6"], [np.nan, np.nan]),
    ],
)
def test_the_numbers_that_names_hold(names, expected):
    assert_array_equal(numbers_in(names), expected)


def test_codes_for_a_range_of_columns_stay_with_the_rule():
    X, y = correlated(11, 40, 3)
    X[:3] = -999
    options = {"missing_values": {"x0:x2": -999}, "real_values": {"x2": -999}, **PLAIN}
    rule = gd.search(X, y, include="x?", **options).rule
    assert [rule.codes.verdicts(name)["-999"] for name in rule.features] == [True, True, False]
    X[:3, :2] = np.nan
    same = gd.search(X, y, include=[0, 1, 2], real_values=[-999], **PLAIN).rule
    assert_array_equal(rule.coefficients, same.coefficients)
