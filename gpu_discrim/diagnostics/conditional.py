"""Does a feature say anything about the class that the other features do not?

Both the feature and the class are regressed on the others, and their residuals are compared. A
false finding takes a fault in both regressions, and the two faults must resemble each other.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from ..utils.arrays import Mask, Reals
from .stepwise import ROUNDING, Fit, Stepwise, Terms, inverse_gram, standardised, terms_of


def conditional_p_values(
    features: Sequence[Reals], are_nominal: Sequence[bool], is_second: Mask
) -> list[float]:
    """For each feature, given all the others."""
    terms = list(map(terms_of, features, are_nominal))
    target, p_values = is_second.astype(np.float64), []
    for place, own in enumerate(terms):
        others = Stepwise([*terms[:place], *terms[place + 1 :]])
        p_values.append(_p_value(features[place], own, others, others.logistic(target)))
    return p_values


def _p_value(values: Reals, own: Terms, others: Stepwise, of_class: Fit) -> float:
    """Bonferroni's, over a shift of the residuals, their slopes and their spread."""
    fits, is_numeric = [others.least_squares(column) for column in own.linear], len(own.curves) > 0
    if is_numeric:
        # Ranks tame outliers, but they bend a relation that is exact in the feature's own units.
        plain = others.least_squares(standardised(values / np.abs(values).max()))
        if 4 * plain.variances[0] < fits[0].variances[0]:
            fits = [plain]
    if not (fits := [fit for fit in fits if fit.variances[0] >= ROUNDING]):
        return 1.0
    statistics = np.array([_score_statistics(fit, others.linear, of_class) for fit in fits])
    shifts, slopes = statistics[:, :1], statistics[:, 1:]
    # Lines of different slope are also apart nearly everywhere, so the shift adds to the evidence.
    kinds = [chdtrc(1, shifts), chdtrc(2, shifts + slopes)]
    if is_numeric:
        spread = others.least_squares(standardised(np.abs(fits[0].residuals)))
        kinds.append(chdtrc(1, _score_statistics(spread, others.linear[:1], of_class)))
    least = [float(kind.min()) * kind.size for kind in kinds if kind.size]
    return min(1.0, len(least) * min(least))


def _score_statistics(fit: Fit, multipliers: Reals, of_class: Fit) -> Reals:
    """χ² for adding the residuals of `fit`, times each multiplier, to the model of the class.

    The first multiplier is 1, and the others count only for what they add to it.
    """
    design, weights = np.vstack([of_class.design, fit.added]), of_class.variances
    solved, floor = inverse_gram(design, weights) @ design, ROUNDING * len(weights)
    terms = multipliers * fit.residuals
    terms -= (terms * weights) @ design.T @ solved
    overlaps = terms @ (weights * terms[0])
    terms[1:] -= np.outer(overlaps[1:] / (overlaps[0] + floor), terms[0])
    slack = np.maximum(1 - weights * np.einsum("ij,ij->j", design, solved), ROUNDING)
    # With rare values or a rare class, each variance alone makes one tail too thin. In this mixture
    # the skewness cancels.
    by_model, observed = terms**2 @ weights, terms**2 @ (of_class.residuals**2 / slack)
    variances = (2 * by_model + observed) / 3 + floor
    statistics: Reals = (terms @ of_class.residuals) ** 2 / variances
    return statistics
