"""The criteria. docs/criteria.md defines them."""

from ..data.classes import Classes
from ..data.dataset import Dataset
from ..data.outcome import Outcome
from ..data.prepared import Settings
from ..data.target import Target
from ..errors import InputError
from ..utils.wording import list_text, option_text
from .criterion import Criterion, Definition
from .in_sample import Mahalanobis, Wilks
from .pairwise import Pairwise
from .penalties import ErrorFactor, ExtendedBic
from .regression import Explained, HoldOut, Press
from .sliding import Loo, LooError, Sliding
from .split import Split

DEFINITIONS: dict[type[Outcome], list[Definition]] = {
    Classes: [
        Definition("bic", Wilks, ExtendedBic),
        Definition("split", Split),
        Definition("sliding", Sliding, size_chooser="loo"),
        Definition("loo", Loo),
        Definition("loo-error", LooError),
        Definition("mahalanobis", Mahalanobis, size_chooser="bic"),
        Definition("wilks", Wilks, size_chooser="bic"),
        Definition("pairwise", Pairwise, size_chooser="bic"),
    ],
    Target: [
        Definition("bic", Explained, ExtendedBic),
        Definition("wilks", Explained, size_chooser="bic"),
        Definition("split", HoldOut),
        Definition("loo", Press, ErrorFactor),
    ],
}


def find_definition(name: str, kind: type[Outcome]) -> Definition:
    known = {definition.name: definition for definition in DEFINITIONS[kind]}
    if name not in known:
        raise InputError(f"{name!r} is not for {kind.noun}. Choose from {list_text(known)}.")
    return known[name]


def make_criterion(name: str, dataset: Dataset, outcome: Outcome, settings: Settings) -> Criterion:
    definition = find_definition(name, type(outcome))
    classes = outcome.classes if isinstance(outcome, Classes) else ()
    if len(classes) > 2 and not definition.statistic.many_classes:
        able = (own.name for own in DEFINITIONS[Classes] if own.statistic.many_classes)
        raise InputError(
            f"{name!r} compares two classes, and there are {len(classes)}: {list_text(classes)}. "
            f"Choose two with {option_text('classes', ['A', 'B'])}, set one against the rest with "
            f"{option_text('positive', 'A')}, or use one of {list_text(able)}."
        )
    return Criterion(definition, dataset, outcome, settings)
