"""The squares and products that follow a quadratic rule's plain terms.

They are taken around a centre for each term. Around zero, a column such as a year would lose its
digits in the square.
"""

from collections.abc import Sequence

import numpy as np

from ..utils.arrays import Reals


def product_names(terms: Sequence[str], centres: Reals) -> tuple[str, ...]:
    factors = [
        f"({f'[{term}]' if ' ' in term else term} {'+' if centre < 0 else '-'} {abs(centre)!r})"
        for term, centre in zip(terms, centres.tolist(), strict=True)
    ]
    return tuple(
        f"{factors[i]}^2" if i == j else f"{factors[i]} * {factors[j]}"
        for i, j in zip(*np.triu_indices(len(terms)), strict=True)
    )


@np.errstate(over="ignore")
def with_products(terms: Reals, centres: Reals | None) -> Reals:
    """(rows, plain terms) -> (rows, all terms)."""
    if centres is None:
        return terms
    offsets, (first, second) = terms - centres, np.triu_indices(len(centres))
    return np.hstack([terms, offsets[:, first] * offsets[:, second]])


def product_sums(terms: Reals, centres: Reals, coefficients: Reals, neutral: Reals) -> Reals:
    """(rows, outputs), from the products' `coefficients`, without a column for each product."""
    sums, form = np.empty((len(terms), len(coefficients))), np.zeros((len(centres),) * 2)
    for output, weights in enumerate(coefficients):
        form[np.triu_indices(len(centres))] = weights
        offsets = np.where(np.isnan(terms), neutral[output], terms) - centres
        sums[:, output] = np.einsum("rt,rt->r", np.einsum("rs,st->rt", offsets, form), offsets)
    return sums
