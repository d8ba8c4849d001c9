"""Rules and step functions as the terminal shows them."""

import math
from itertools import pairwise

from ..utils.markup import Block, Grid, Heading, Paragraph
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
    blocks += [
        Heading("Criterion F (0 is chance; 1 is the upper limit)"),
        Paragraph(f"On the {result.n_rows:,} training rows: {result.training_criterion:.3f}"),
    ]
    if result.held_out_criterion is not None:
        rows = [[str(size), f"{f:.3f}"] for size, f in enumerate(result.held_out_by_size, start=1)]
        blocks += [
            Paragraph(f"On held-out rows: {result.held_out_criterion:.3f}"),
            Grid(["Rules", "Held-out F"], rows, (0, 1), marked=len(result.rules) - 1),
        ]
    if not result.exact_boxes:
        blocks.append(Paragraph("The target boxes come from coordinate ascent: better may exist."))
    return blocks


def steps_summary(function: StepFunction, input_name: str, target_name: str) -> list[Block]:
    spans = pairwise((-math.inf, *function.cuts, math.inf))
    rows = [
        [box_text({input_name: Interval(*span)}) if function.cuts else "everywhere", f"{level:.6g}"]
        for span, level in zip(spans, function.levels, strict=True)
    ]
    return [Grid(["Where", target_name], rows, (1,))]
