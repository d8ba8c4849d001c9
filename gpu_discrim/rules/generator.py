"""GenMLRP: distributions made of rules, on which any rules' criterion is known exactly."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables.limits import refuse_oversize
from ..utils.arrays import Reals
from ..utils.checks import check_whole
from .boxes import Box, LogicalRule, inside, intersection
from .grid import Domains
from .space import Kind, Space

MAX_REGIONS = 100
# Rows outside a target box are drawn by rejection, which needs room outside it.
MAX_VOLUME = 0.99
_ROUNDING = 1e-9
_Volume = TypeVar("_Volume", float, Reals)


class Region(NamedTuple):
    """A part of the inputs of a `GenMLRP`, and the box of targets that it favours."""

    inputs: Box
    """The box of the inputs."""
    targets: Box
    """The favoured box."""
    probability: float
    """The chance that the targets are uniform inside it. Otherwise they are uniform outside."""


class GenMLRP:
    """A distribution made of rules, on which the criterion F of any rules is known exactly.

    The inputs are uniform, and are parted into regions that each favour a box of the targets.

    Args:
        inputs: Each input's kind, by its name: a number n for the ordered values 0 to n − 1, a list
            of categories, or "continuous" for the range 0 to 1.
        targets: Each target's kind, likewise.
        regions: Their input boxes must cover every input once.
    """

    def __init__(
        self, inputs: Mapping[str, Kind], targets: Mapping[str, Kind], regions: Sequence[Region]
    ) -> None:
        self.inputs, self.targets, self.regions = Space(inputs), Space(targets), tuple(regions)
        check_whole("The number of regions", len(self.regions), 1, MAX_REGIONS)
        for number, (_, box, probability) in enumerate(self.regions, start=1):
            if not 0 < (volume := self.targets.volume(box)) <= MAX_VOLUME:
                raise InputError(
                    f"The target box of region {number} has volume {volume:g}. Make it more than "
                    f"0 and at most {MAX_VOLUME}."
                )
            if not (isinstance(probability, Real) and volume - _ROUNDING <= probability <= 1):
                raise InputError(
                    f"The probability of region {number} must be from its target box's volume, "
                    f"{volume:g}, to 1, not {probability!r}."
                )
        if (
            abs(self._volume_of_disjoint([region.inputs for region in self.regions]) - 1)
            > _ROUNDING
        ):
            raise InputError("The regions leave some inputs out. Make them cover every input.")

    @classmethod
    def random(
        cls,
        inputs: Mapping[str, Kind],
        targets: Mapping[str, Kind],
        n_regions: int,
        probability: float = 0.9,
        random_state: int = 0,
    ) -> Self:
        """A distribution with random regions. A target box takes at most half of each target.

        Args:
            inputs: Each input's kind, by its name.
            targets: Each target's kind, by its name.
            n_regions: How many regions to make.
            probability: The chance that a row's targets lie in its region's box.
            random_state: Seeds the draws.

        Returns:
            The distribution.
        """
        check_whole("n_regions", n_regions, 1, MAX_REGIONS)
        check_whole("random_state", random_state, 0)
        generator = np.random.default_rng(random_state)
        boxes = Space(inputs).random_partition(n_regions, generator)
        space = Space(targets)
        regions = [Region(box, space.random_box(generator), probability) for box in boxes]
        return cls(inputs, targets, regions)

    @property
    def domains(self) -> Domains:
        """The targets' values, to give to `LogicalRules`: a small sample may not show them all."""
        return self.targets.domains

    @property
    def bayes_level(self) -> float:
        """The greatest F of any rules: that of the regions themselves."""
        return self.criterion(self.regions)

    def sample(self, n_rows: int, random_state: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Draw `n_rows` rows, as a frame of inputs and a frame of targets."""
        check_whole("n_rows", n_rows, 1)
        check_whole("random_state", random_state, 0)
        refuse_oversize(n_rows, len(self.inputs.wholes) + len(self.targets.wholes))
        generator = np.random.default_rng(random_state)
        X, y = self.inputs.draw({}, n_rows, generator), self.targets.draw({}, n_rows, generator)
        for region in self.regions:
            rows = np.flatnonzero(inside(region.inputs, X))
            is_hit = generator.random(len(rows)) < region.probability
            hits, misses = rows[is_hit], rows[~is_hit]
            y.numbers[hits] = self.targets.draw(region.targets, len(hits), generator).numbers
            while len(misses := misses[inside(region.targets, y.rows(misses))]):
                y.numbers[misses] = self.targets.draw({}, len(misses), generator).numbers
        return self.inputs.frame(X), self.targets.frame(y)

    def criterion(self, rules: Iterable[LogicalRule | Region]) -> float:
        """The exact F of rules whose input boxes do not overlap."""
        rules = list(rules)
        self._volume_of_disjoint([rule.inputs for rule in rules])
        return math.fsum(
            self.inputs.volume(intersection(region.inputs, rule.inputs))
            * self.excess(
                region,
                self.targets.volume(intersection(region.targets, rule.targets)),
                self.targets.volume(rule.targets),
            )
            for region in self.regions
            for rule in rules
        )

    def excess(self, region: Region, overlap: _Volume, volume: _Volume) -> _Volume:
        """P(box | region) − μ(box), from the box's volume and its overlap with the region's."""
        own, chance = self.targets.volume(region.targets), region.probability
        return chance * overlap / own + (1 - chance) * (volume - overlap) / (1 - own) - volume

    def _volume_of_disjoint(self, boxes: Sequence[Box]) -> float:
        volume = math.fsum(map(self.inputs.volume, boxes))
        for second, box in enumerate(boxes):
            for first in range(second):
                if self.inputs.volume(intersection(boxes[first], box)) > _ROUNDING:
                    raise InputError(
                        f"Input boxes {first + 1} and {second + 1} overlap. Make them disjoint."
                    )
        return volume
