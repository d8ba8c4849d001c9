"""The criteria. docs/criteria.md defines them."""

from ..data.dataset import Dataset
from ..errors import InputError
from ..utils.wording import list_text
from .base import Criterion, Settings
from .in_sample import Bic, Mahalanobis, Wilks
from .left_out import Loo, LooError, Sliding
from .regression import HoldOut, Press, RegressionBic
from .split import Split

_ALL: tuple[type[Criterion], ...] = (Bic, Split, Sliding, Loo, LooError, Mahalanobis, Wilks)
CRITERIA = {criterion.name: criterion for criterion in _ALL}
_FOR_REGRESSION: dict[str, type[Criterion]] = {"bic": RegressionBic, "split": HoldOut, "loo": Press}


def make_criterion(name: str, dataset: Dataset, settings: Settings) -> Criterion:
    if dataset.target is not None:
        if name not in _FOR_REGRESSION:
            raise InputError(
                f"{name!r} is for classes. A regression takes {list_text(_FOR_REGRESSION)}."
            )
        return _FOR_REGRESSION[name](dataset, settings)
    n_classes = len(dataset.classes)
    if n_classes > 2 and not CRITERIA[name].many_classes:
        raise InputError(
            f"{name!r} compares two classes, and there are {n_classes}: "
            f"{list_text(dataset.classes)}. Choose two with --classes A,B (classes=), set one "
            "against the rest with --positive A (positive=), or use 'bic' or 'wilks'."
        )
    return CRITERIA[name](dataset, settings)
