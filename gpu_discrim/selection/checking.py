"""Options that have no effect beside the others are refused, before any data is read."""

from ..criteria import DEFINITIONS, find_definition
from ..data.outcome import Outcome
from ..errors import InputError
from ..options import CONSTRAINTS, Options
from ..utils.wording import option_text

# They also shape the rule, so they matter to a search under any criterion.
_FOR_THE_RULE = ("priors", "costs")
NOT_FOR_SCORES = (
    *("strategy", "min_size", "max_size", "size", "top", "average", "devices", "client"),
    *("time_limit", "checkpoint", "fit", "calibration", *CONSTRAINTS),
)


def check_options(options: Options, kind: type[Outcome], only_scores: bool = False) -> None:
    options.refuse(kind.unused_options, f"on {kind.noun}")
    if only_scores and "auto" in (options.criterion, options.boundary):
        raise InputError(
            "A score needs a named criterion and boundary. A search's recipe gives those it used."
        )
    is_tuned = options.criterion == "auto"
    own = ("boundary", "pooling") if is_tuned else find_definition(options.criterion, kind).options
    if options.fit == "logistic" and (options.boundary != "linear" or options.average):
        other = (
            option_text("average") if options.average else option_text("boundary", options.boundary)
        )
        raise InputError(f"{option_text('fit', 'logistic')} cannot be combined with {other}.")
    if options.average:
        options.refuse(["size", "calibration"], f"with {option_text('average')}")
    if options.boundary != "linear" and "boundary" not in own:
        raise InputError(
            f"{options.criterion!r} judges a linear boundary only. For a quadratic one, use "
            f"{option_text('criterion', 'pairwise')}."
        )
    if options.boundary == "linear":
        options.refuse(["pooling"], f"without {option_text('boundary', 'quadratic')}")
    special = {name for definition in DEFINITIONS[kind] for name in definition.options}
    unused = special.difference(own, () if only_scores else _FOR_THE_RULE)
    options.refuse(sorted(unused), f"with {option_text('criterion', options.criterion)}")
    has_pilot = options.shrinkage == "auto"
    if only_scores:
        options.refuse(NOT_FOR_SCORES + ("effort", "threads") * (not has_pilot), "on a score")
    if options.strategy in ("exhaustive", "batched") and not (options.average or has_pilot):
        options.refuse(["effort"], f"with {option_text('strategy', options.strategy)}")
    if options.backend not in ("auto", "cuda"):
        options.refuse(["devices"], f"with {option_text('backend', options.backend)}")
    if options.client is not None:
        options.refuse(["threads"], "on a cluster, whose workers have their own")
