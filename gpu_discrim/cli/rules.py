"""gpu-discrim rules"""

from typing import Annotated

import typer

from ..errors import InputError
from .idle import refuse_idle
from .output import present, tell
from .shared import SEED, AsJson
from .source import TABLE, GroupedSource, Text, Texts, option, spelled_out

_RULES, _STEPS = "The rules", "Step regression instead"
_OF_CHOOSING = ("max_rules", "cv", "group", "no_groups")
_OF_RULES = ("nominal", "include", "exclude", *_OF_CHOOSING, "min_leaf", "permutations", "grid")


@spelled_out
def rules(
    context: typer.Context,
    source: GroupedSource,
    target: Annotated[list[str], option(TABLE, "The columns to predict.", "A,B")],
    nominal: Annotated[Texts, option(TABLE, "Columns whose numbers are categories.", "A,B")] = None,
    include: Annotated[
        Texts, option(TABLE, "Use these columns, even if they look like identifiers.", "A,B")
    ] = None,
    exclude: Annotated[Texts, option(TABLE, "Leave out these columns.", "A,B")] = None,
    n_rules: Annotated[
        int | None, option(_RULES, "The number of rules; by default cross-validated.", "N")
    ] = None,
    max_rules: Annotated[int, option(_RULES, "The most rules to try.", "N")] = 8,
    cv: Annotated[int, option(_RULES, "The number of folds.", "N")] = 5,
    min_leaf: Annotated[int, option(_RULES, "The fewest rows that a rule covers.", "N")] = 3,
    permutations: Annotated[
        int,
        option(_RULES, "Shuffles that offset each input's luck; 0 for none.", "N"),
    ] = 10,
    grid: Annotated[
        int, option(_RULES, "The most intervals in a numeric target's range.", "N")
    ] = 10,
    random_state: Annotated[int, option(_RULES, SEED, "N")] = 0,
    steps: Annotated[
        Text, option(_STEPS, "Fit one target as a step function of this column.", "COLUMN")
    ] = None,
    h0: Annotated[
        float | None,
        option(_STEPS, "Start a new step where the target jumps by over twice this.", "X"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Predict several targets of any type at once, by readable if-then rules."""
    import numpy as np

    from ..reading.lookup import find_columns
    from ..rules import LogicalRules, fit_steps
    from ..rules.summary import rules_summary, steps_summary
    from ..tables.names import Names, split_names
    from ..tables.table import as_measurement

    if (steps is None) != (h0 is None):
        raise InputError("--steps and --h0 go together. Give both, or neither.")
    if steps is not None:
        refuse_idle(context, _OF_RULES, "steps")
    elif n_rules is not None:
        refuse_idle(context, _OF_CHOOSING, "n_rules")
    model = LogicalRules(
        n_rules,
        max_rules=max_rules,
        cv=cv,
        min_leaf=min_leaf,
        permutations=permutations,
        grid=grid,
        random_state=random_state,
        **source.code_options(),
    )
    model.check_options()
    sample = source.read_sample({}, targets=target)
    frame = sample["X"]
    names = Names(frame.columns)

    def columns(given: Texts, option: str) -> list[str]:
        found = {at for own in split_names(given, names, option) for at in find_columns(own, names)}
        return [names[position] for position in sorted(found)]

    targets = columns(target, "target")
    if steps is not None and h0 is not None:
        if len(targets) != 1:
            raise InputError(f"--steps fits one target, not {len(targets)}. Choose one.")
        codes = source.codes().for_columns(names)
        x, y = (
            as_measurement(frame[name].to_numpy(), name, codes)
            for name in (names[names.position(steps)], targets[0])
        )
        function = fit_steps(x, y, h0, n_rules)
        if n_dropped := int(np.isnan(x + y).sum()):
            tell(f"Rows dropped for a missing value: {n_dropped:,}.")
        present(function, steps_summary(function, steps, targets[0]), as_json)
    else:
        if len(targets) == len(names):
            raise InputError("Every column is a target. Leave at least one as an input.")
        model.nominal = columns(nominal, "nominal")
        model.include, model.exclude = columns(include, "include"), columns(exclude, "exclude")
        if both := [name for name in model.include + model.exclude if name in targets]:
            raise InputError(f"{both[0]!r} is a target. Include or exclude only inputs.")
        result = model.fit(frame.drop(columns=targets), frame[targets], sample["groups"]).result_
        tell(*result.notices)
        present(result, rules_summary(result), as_json)
