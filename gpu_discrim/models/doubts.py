"""What became of the new rows that had a missing value, or one far outside the training range."""

from ..utils.wording import list_text, option_text
from .linear import Doubts, LinearModel


def doubt_notices(model: LinearModel, doubts: Doubts, extrapolate: bool) -> list[str]:
    notices, missing, encoding = [], doubts.missing, model.encoding
    if model.missing == "drop":
        fates = {"with a missing value were left without an answer": missing.any(axis=1)}
    else:
        empty = missing.all(axis=1) & (model.training is not None)
        unknown = [at for at in encoding.without_fill if missing[:, at].any()]
        filled = [at for at in range(missing.shape[1]) if at not in unknown]
        names = list_text(model.features[at] for at in unknown)
        basis = "what being missing tells" if encoding.informative.any() else "no feature"
        fates = {
            "with a missing value had it filled as in training": (
                missing[:, filled].any(axis=1) & ~empty
            ),
            f"lack {names}, and were answered from the other features": (
                missing[:, unknown].any(axis=1) & ~empty
            ),
            f"have no value that the model uses, and got the answer that uses {basis}": empty,
        }
    notices += [f"{rows.sum():,} rows {fate}." for fate, rows in fates.items() if rows.any()]
    if doubts.outside.any():
        fate = (
            "Their answers are extrapolated."
            if extrapolate
            else f"They get no answer without {option_text('extrapolate', True)}."
        )
        notices.append(f"{model.describe_outside(doubts.outside)} {fate}")
    return notices
