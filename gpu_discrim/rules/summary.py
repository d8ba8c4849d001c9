"""Rules and step functions as the terminal shows them."""

import math
from itertools import pairwise

from ..utils.markup import Block, Grid, Heading, Paragraph
from ..utils.wording import option_text
from .boxes import Interval, box_text
from .estimator import RulesResult
from .steps import StepFunction


def rules_summary(result: RulesResult) -> list[Block]:
    blocks: list[Block] = []
    for number, rule in enumerate(result.rules, start=1):
        blocks += [
            Heading(
                f"Rule {number}: holds for {rule.coverage:.1%} of its {rule.n_rows:,} rows, in "
                f"{100 * rule.volume:.3g}% of the target space"
            ),
            Paragraph(f"  if   {box_text(rule.inputs) or 'any input'}"),
            Paragraph(f"  then {box_text(rule.targets) or 'any value'}"),
        ]
    blocks += [Heading("Gain over a single rule, which ignores the inputs"), *_gains(result)]
    if not result.exact_boxes:
        blocks.append(Paragraph("The target boxes come from coordinate ascent: better may exist."))
    return blocks


def _gains(result: RulesResult) -> list[Block]:
    """F itself is high for any skewed target, whatever the inputs."""
    training = Paragraph(
        f"On the {result.n_rows:,} training rows: {result.training_gain:.3f} "
        f"(F = {result.training_criterion:.3f})"
    )
    if result.held_out_gain is None:
        caveat = (
            "Rules gain on their training rows even if the inputs are noise. To learn whether the "
            f"inputs help, leave out {option_text('n_rules')}."
        )
        return [training, Paragraph(caveat)]
    by_size = result.held_out_by_size
    rows = [[str(n), f"{f - by_size[0]:z.3f}", f"{f:z.3f}"] for n, f in enumerate(by_size, start=1)]
    blocks: list[Block] = [
        Paragraph(f"On held-out rows: {result.held_out_gain:z.3f}"),
        training,
        Grid(["Rules", "Held-out gain", "Held-out F"], rows, (0, 1, 2), len(result.rules) - 1),
    ]
    if len(result.rules) == 1 < len(by_size):
        blocks.append(
            Paragraph("The inputs were not shown to help: no gain is beyond what noise reaches.")
        )
    return blocks


def steps_summary(function: StepFunction, input_name: str, target_name: str) -> list[Block]:
    spans = pairwise((-math.inf, *function.cuts, math.inf))
    rows = [
        [box_text({input_name: Interval(*span)}) if function.cuts else "everywhere", f"{level:.6g}"]
        for span, level in zip(spans, function.levels, strict=True)
    ]
    return [Grid(["Where", target_name], rows, (1,))]
