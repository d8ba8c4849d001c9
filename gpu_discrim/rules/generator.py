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
    """In `inputs`, y is uniform in `targets` with this probability, or else uniform outside it."""

    inputs: Box
    targets: Box
    probability: float


class GenMLRP:
    """Uniform inputs, parted into regions that each favour a box of the targets.

    `inputs` and `targets` give each variable's kind: a number n for the ordered values 0 to n − 1,
    a list of categories, or "continuous" for the range 0 to 1.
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
        """Split random boxes at random. A target box takes at most half of each target."""
        check_whole("n_regions", n_regions, 1, MAX_REGIONS)
        check_whole("random_state", random_state, 0)
        generator = np.random.default_rng(random_state)
        boxes = Space(inputs).random_partition(n_regions, generator)
        space = Space(targets)
        regions = [Region(box, space.random_box(generator), probability) for box in boxes]
        return cls(inputs, targets, regions)

    @property
    def domains(self) -> Domains:
        """For `LogicalRules`, since a small sample may not show all of a target's values."""
        return self.targets.domains

    @property
    def bayes_level(self) -> float:
        """The greatest F of any rules: that of the regions themselves."""
        return self.criterion(self.regions)

    def sample(self, n_rows: int, random_state: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
        """X and y."""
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
