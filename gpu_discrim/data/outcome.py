"""What is to be predicted. An outcome owns its moments, its fit and its loss."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..models.linear import LinearModel
from ..options import Options
from ..utils.arrays import Array, Integers, Mask, Reals
from .dataset import Dataset
from .moments import Moments


class Weights(NamedTuple):
    """A linear or quadratic function of some encoded columns, in their own units."""

    columns: Integers
    coefficients: Reals
    """(outputs, terms): the columns, and with `centres` then their squares and products."""
    intercepts: Reals
    centres: Reals | None = None


class Outcome(ABC):
    """One entry for each row of a table."""

    noun: ClassVar[str]
    """Completes "a search for ..."."""
    fit_name: ClassVar[str]
    unused_options: ClassVar[tuple[str, ...]] = ()

    @classmethod
    @abstractmethod
    def read(cls, y: Any, n_rows: int, options: Options) -> tuple[Self, list[str]]:
        """The user's y, and notices."""

    @property
    @abstractmethod
    def values(self) -> Array:
        """What a prediction is compared with."""

    @property
    @abstractmethod
    def strata(self) -> Integers:
        """Rows of one stratum share a mean, and are dealt evenly. −1 marks a row not to be used."""

    @abstractmethod
    def responses(self) -> Reals:
        """(any number, rows): numbers that a useful feature correlates with."""

    @abstractmethod
    def rows(self, chosen: Array) -> Self:
        """By an index array or a mask."""

    @abstractmethod
    def only(self, used: Mask) -> Self:
        """The other rows lose their outcome, so that nothing is learnt from them."""

    @abstractmethod
    def shortage(self, rows: Array) -> str | None:
        """What these rows lack that any fit needs, as the subject of a sentence."""

    @abstractmethod
    def check_enough_rows(self) -> None: ...

    @abstractmethod
    def describe(self) -> tuple[str, str]:
        """A heading and a line of text."""

    @property
    def stakes(self) -> list[float]:
        """Whatever besides `values` decides which prediction is best."""
        return [1.0]

    @abstractmethod
    def moments(
        self,
        dataset: Dataset,
        rows: Mask | bool = True,
        shrinkage: float = 0.0,
        training: Moments | None = None,
    ) -> Moments:
        """With `training`, of check rows."""

    @abstractmethod
    def fit(
        self, dataset: Dataset, moments: Moments, columns: Integers, shrinkage: float
    ) -> Weights:
        """`moments` are of all rows."""

    @abstractmethod
    def shrinkage_for_all(self, moments: Moments) -> float:
        """For the fit on all features that a subset is compared with."""

    @abstractmethod
    def shrinkage_for(self, moments: Moments, columns: Integers) -> float:
        """For a fit on these columns."""

    def exact_fit(self, dataset: Dataset, moments: Moments) -> list[int]:
        """The features of which the outcome is an exact linear function, if there are any."""
        return []

    @abstractmethod
    def model(self, **linear: Any) -> LinearModel:
        """Takes the fields of a `LinearModel`."""

    @abstractmethod
    def guess(self) -> Any:
        """The prediction that uses no feature."""

    @property
    def baseline(self) -> Reals:
        """The outputs that use no feature."""
        return np.array([self.guess()])

    @abstractmethod
    def decide(self, outputs: Reals) -> Array:
        """The predictions from a fit's (rows, outputs)."""

    @abstractmethod
    def losses(self, predictions: Array) -> Reals:
        """One for each row."""
