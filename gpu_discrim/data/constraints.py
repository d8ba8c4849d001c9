"""Which subsets are allowed: those within a budget, whose bands lie far enough apart.

Every subset of an allowed subset is allowed. So a search may give up a branch as soon as the
features that it has fixed are not.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..utils.arrays import Integers, Mask, Reals
from ..utils.wording import option_text

# So that 0.1 + 0.2 is within 0.3, and 0.3 lies 0.1 from 0.2.
_TOLERANCE = 1e-9
# A walk adds prices in float32 too, and must not lose a subset that costs the whole budget.
_WALKS_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Constraints:
    """Arrays end in an entry for the padding, which is free and has no band."""

    prices: Reals
    bands: Reals
    """(features + 1, any number): where each feature's bands lie, padded with NaN."""
    budget: float = math.inf
    spacing: float = 0.0

    def select(self, features: list[int]) -> "Constraints":
        own = [*features, -1]
        return replace(self, prices=self.prices[own], bands=self.bands[own])

    def __str__(self) -> str:
        limits = {"budget": self.budget, "min_spacing": self.spacing}
        return " and ".join(
            option_text(name, int(own) if own == int(own) else own)
            for name, own in limits.items()
            if 0 < own < math.inf or (name == "budget" and own == 0)
        )

    @property
    def n_features(self) -> int:
        return len(self.prices) - 1

    @property
    def limit(self) -> float:
        """The highest total price."""
        return self.budget * (1 + _TOLERANCE)

    @property
    def gap(self) -> float:
        """The least distance between two bands."""
        return self.spacing * (1 - _TOLERANCE)

    @cached_property
    def is_priced(self) -> bool:
        """Whether the budget rules anything out."""
        return bool(self.prices.sum() > self.limit)

    @property
    def is_spaced(self) -> bool:
        return self.spacing > 0

    @cached_property
    def binds(self) -> bool:
        return self.is_priced or self.is_spaced

    @cached_property
    def shares(self) -> Reals:
        """The prices for a kernel, which passes over subsets whose shares add up to more than 1."""
        limit = self.limit * (1 + _WALKS_TOLERANCE)
        return np.where(self.prices > limit, 2.0, np.minimum(self.prices, limit) / (limit or 1.0))

    @cached_property
    def _least_totals(self) -> Reals:
        return np.concatenate([[0.0], np.cumsum(np.sort(self.prices[:-1])), [math.inf]])

    def least_price(self, n_features: Any) -> Any:
        """That so many features can have."""
        return self._least_totals[np.clip(n_features, 0, self.n_features + 1)]

    def room(self, subsets: Integers) -> Reals:
        """What is left of the budget, for padded lists on the last axis."""
        return np.asarray(self.limit - self.prices[subsets].sum(axis=-1))

    def are_close(self, first: Any, second: Any) -> Mask:
        """For two arrays of features that broadcast: whether they are too close to go together."""
        close = np.zeros(np.broadcast_shapes(np.shape(first), np.shape(second)), dtype=bool)
        for own in np.moveaxis(self.bands[first], -1, 0):
            for other in np.moveaxis(self.bands[second], -1, 0):
                close |= (own > other - self.gap) & (own < other + self.gap)
        return np.asarray(close & (first != second))

    def clash(self, fixed: list[int], first: Integers, second: Integers) -> Mask:
        """As `are_close`, or where either is too close to one of `fixed`."""
        close = self.are_close(first, second)
        for own in fixed:
            close |= self.are_close(own, first) | self.are_close(own, second)
        return close

    def allows(self, subsets: Integers, n_more: Any = 0) -> Mask:
        """Of padded lists, one a row. With `n_more`, the budget must leave room for so many."""
        allowed = self.room(subsets) >= self.least_price(n_more)
        for place in range(1, subsets.shape[1] * self.is_spaced):
            allowed &= ~self.are_close(subsets[:, place, None], subsets[:, :place]).any(axis=1)
        return np.asarray(allowed)

    def additions(self, subsets: Integers, features: Integers, n_more: Any = 0) -> Mask:
        """(subsets, features): whether each may join, and leave room for `n_more` after it.

        `features` is one list for all, or one for each subset.
        """
        room = self.room(subsets) - self.least_price(n_more) if self.is_priced else math.inf
        allowed = self.prices[features] <= np.broadcast_to(room, len(subsets))[:, None]
        if self.is_spaced and features.ndim > 1:
            for own in subsets.T:
                allowed &= ~self.are_close(own[:, None], features)
        elif self.is_spaced:
            members, places = np.unique(subsets, return_inverse=True)
            are_apart = ~self.are_close(members[:, None], features)
            for own in places.reshape(subsets.shape).T:
                allowed &= are_apart[own]
        return allowed

    def swaps(self, subsets: Integers, features: Integers) -> Mask:
        """(subsets, places, features): whether each may take the place of each member."""
        room = self.room(subsets)[:, None] + self.prices[subsets]
        allowed = self.prices[features] <= room[:, :, None]
        if self.is_spaced:
            close = self.are_close(subsets[:, :, None], features)
            allowed &= close.sum(axis=1, keepdims=True, dtype=np.int16) == close
        return allowed

    def most_affordable(self, subsets: Integers, features: Integers) -> Integers:
        """How many of its own padded list of `features` each subset has the budget for."""
        prices = np.where(features < self.n_features, self.prices[features], np.nan)
        totals = np.cumsum(np.sort(prices, axis=1), axis=1)
        return np.asarray(np.count_nonzero(totals <= self.room(subsets)[:, None], axis=1))

    def most_added(self, included: list[int], free: Integers) -> int:
        """No allowed subset has more of `free` beside `included`."""
        held = np.array([included], dtype=np.int64)
        free = free[self.additions(held, free)[0]]
        most = int(self.most_affordable(held, free[None, :])[0])
        if not self.is_spaced:
            return most
        # Each feature's first band stands for it. From the lowest up, none is taken in vain.
        firsts, last, count = np.sort(self.bands[free, 0]), -math.inf, 0
        for band in firsts.tolist():
            if not band < last + self.gap:
                last, count = band, count + 1
        return min(most, count)

    def for_the_price(self, gains: Reals, features: Integers) -> Reals:
        """Even a free feature takes up a place."""
        return np.asarray(gains / (self.shares[features] + 0.01))

    def queues(self, free: Integers) -> list[Integers]:
        """The orders in which the most features fit."""
        keys = [self.prices] * self.is_priced + [self.bands[:, 0]] * self.is_spaced
        return [free[np.argsort(own[free], kind="stable")] for own in keys]

    def filled(self, members: list[int], queue: Integers, size: int) -> list[int]:
        """With those of `queue` in turn that may join, up to this size."""
        members = list(members)
        while len(members) < size and len(queue):
            held = np.array([members], dtype=np.int64)
            queue = queue[self.additions(held, queue)[0]]
            members, queue = members + queue[:1].tolist(), queue[1:]
        return members
