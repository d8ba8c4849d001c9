"""What a search chooses among: the table's features, some joined in groups, with their prices.

A group goes by the position of its first member, so positions in X number all that is on offer.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from ..errors import InputError
from ..options import Options
from ..tables.blocks import Blocks
from ..tables.names import Names
from ..utils.arrays import Integers, Reals
from ..utils.wording import list_text, option_text
from .constraints import Constraints
from .dataset import Dataset
from .defects import Defects, find_defects
from .moments import Moments
from .prepared import Prepared

# A standardised column with less variance of its own than this follows from others. Kept, it would
# inflate a variance beyond what a valid subset may have.
_NO_VARIANCE = 2e-8

Groups = dict[int, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Menu:
    names: Names
    """By position in X. A group's name stands in place of its first member's."""
    groups: Groups
    idle: frozenset[int]
    """Members that add nothing to their group. They are chosen with it, and get no weight."""
    overlapping: list[int]
    """Members of which only some columns add nothing, as when two have gaps in the same rows."""
    constraints: Constraints
    has_prices: bool
    notices: list[str]

    @cached_property
    def _owners(self) -> dict[int, int]:
        return {member: first for first, members in self.groups.items() for member in members}

    def owners(self, features: Iterable[int]) -> list[int]:
        """What must be chosen to get these columns of X, ascending."""
        return sorted({self._owners.get(feature, feature) for feature in features})

    def members(self, chosen: Iterable[int]) -> list[int]:
        """The columns of X that these bring, ascending."""
        if not self.groups:
            return sorted(chosen)
        return sorted(member for own in chosen for member in self.groups.get(own, (own,)))

    def weighted(self, features: Iterable[int]) -> list[int]:
        """Those of these columns of X that a rule reads."""
        return [feature for feature in features if feature not in self.idle]

    def price(self, chosen: Sequence[int]) -> float | None:
        if not self.has_prices:
            return None
        return float(f"{math.fsum(self.constraints.prices[list(chosen)]):.12g}")

    def columns(self, dataset: Dataset, chosen: Iterable[int]) -> list[Integers]:
        """Of each in the table's dataset."""
        return [dataset.blocks.columns(self.weighted(self.members([own]))) for own in chosen]

    def searched(self, dataset: Dataset, chosen: list[int]) -> Dataset:
        """The dataset of these alone, in which each group is one feature."""
        if not (self.groups and chosen):
            return dataset.select(chosen)
        columns = self.columns(dataset, chosen)
        own = dataset.regrouped(
            np.concatenate(columns),
            Names(self.names[feature] for feature in chosen),
            Blocks(np.array(list(map(len, columns)))),
        )
        return replace(own, n_candidates=own.n_candidates - len(self._owners) + len(self.groups))

    def defects(self, prepared: Prepared, moments: Moments, included: list[int]) -> Defects:
        """Of X's columns. Among copies the original is an included one, or else the cheapest and
        then the quietest. A dearer copy that is quieter counts as none."""
        dataset, first = prepared.dataset, self.members(included)
        others = dataset.quietest_first(
            sorted(set(range(len(self.names))) - {*first, *prepared.unused})
        )
        if not self.has_prices:
            return find_defects(dataset, moments, first + others)
        others.sort(key=self.constraints.prices.__getitem__)
        defects = find_defects(dataset, moments, first + others)
        pairs = defects.copies.items()
        copies = {own: old for own, old in pairs if dataset.quietest_first([old, own])[0] == old}
        return replace(defects, copies=copies)

    def offered(self, prepared: Prepared) -> list[int]:
        return self.owners(set(range(len(self.names))) - set(prepared.unused))

    def judge(self, defects: Defects) -> Defects:
        """From those of the columns. A repeat stays in unless its original can take its place."""
        if not (self.groups or self.has_prices or self.constraints.is_spaced):
            return defects
        is_band = ~np.isnan(self.constraints.bands[:, 0])
        copies = {
            copy: original
            for copy, original in defects.copies.items()
            if not any(own in self._owners or is_band[own] for own in (copy, original))
        }
        constant = [own for own in defects.constant if own not in self._owners]
        constant += [first for first, own in self.groups.items() if self.idle.issuperset(own)]
        markers = self.owners(defects.class_markers + defects.implied)
        flat = sorted({*defects.flat, *self.overlapping})
        return Defects(sorted(constant), self.owners(defects.separating), markers, copies, [], flat)


def make_menu(prepared: Prepared, options: Options) -> Menu:
    dataset, notices = prepared.dataset, []
    named = _find_groups(dataset.names, options.feature_groups or {})
    unused, names, groups = set(prepared.unused), list(dataset.names), {}
    for name, members in named.items():
        if own := tuple(member for member in members if member not in unused):
            groups[own[0]], names[own[0]] = own, name
    added = dict(chain.from_iterable(_columns_added(dataset, own) for own in groups.values()))
    idle = [member for member, count in added.items() if count == 0]
    overlapping = [own for own, count in added.items() if 0 < count < dataset.blocks.widths[own]]
    if idle:
        notices.append(
            "Given no weight, as constant or as following from the rest of their group: "
            f"{list_text(dataset.names[member] for member in idle)}."
        )
    prices = _find_prices(dataset.names, named, unused, options.feature_costs or {})
    bands = np.full((len(prices), 1), np.nan)
    if options.min_spacing is not None:
        bands = _find_bands(prepared, groups, notices)
    budget = math.inf if options.budget is None else float(options.budget)
    constraints = Constraints(prices, bands, budget, float(options.min_spacing or 0))
    has_prices = options.feature_costs is not None
    shown = Names(names) if groups else dataset.names
    return Menu(shown, groups, frozenset(idle), overlapping, constraints, has_prices, notices)


def _find_groups(names: Names, given: dict[str, list[int | str]]) -> dict[str, list[int]]:
    groups, known = {}, set(names if given else ())
    owners: dict[int, str] = {}
    for name, members in given.items():
        groups[name] = own = names.find(members)
        if name in known and names.position(name) not in own:
            raise InputError(f"The group {name!r} has the name of another column. Rename it.")
        for member in own:
            if (first := owners.setdefault(member, name)) != name:
                raise InputError(
                    f"Column {names[member]!r} is in the groups {first!r} and {name!r}. It can be "
                    "in only one."
                )
    return groups


def _columns_added(dataset: Dataset, members: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    """Each member, and how many of its columns do not follow from those before. Any other, such as
    the last of a full set of 0/1 columns, would make its group singular."""
    widths = dataset.blocks.widths
    columns = dataset.blocks.columns(members)
    # With so many columns any member follows from the others, and shrinkage may want them all.
    is_narrow, values = len(columns) < dataset.n_rows, dataset.values[columns]
    if is_narrow:
        # The same lengths and angles, in as many dimensions as there are columns.
        values = np.asarray(np.linalg.qr(values.T, mode="r")).T
    basis = np.zeros((0, values.shape[1]))
    for member in sorted(members, key=lambda own: -widths[own]):
        count, first = 0, columns.searchsorted(dataset.blocks.starts[member])
        for at in range(first, first + widths[member]):
            # With noise of its own, even a copy adds something.
            may_follow = is_narrow and not dataset.noise[columns[at]]
            rest = values[at] - (basis @ values[at]) @ basis if may_follow else values[at]
            if (square := rest @ rest) > _NO_VARIANCE * dataset.n_rows:
                count += 1
                if may_follow:
                    basis = np.vstack([basis, rest / math.sqrt(square)])
        yield member, count


def _find_prices(
    names: Names, groups: dict[str, list[int]], unused: set[int], given: dict[int | str, float]
) -> Reals:
    """A group costs its own price and those of its members."""
    prices = np.zeros(len(names) + 1)
    for feature in names.general_first(own for own in given if own not in groups):
        positions = names.find(feature)
        if not set(positions) <= set(groups.get(str(feature), positions)):
            raise InputError(
                f"The price under {feature} may be that of the group {str(feature)!r} or of the "
                f"column {names[positions[0]]!r}. Give it under one of those names, as text."
            )
        prices[positions] = given[feature]
    for name, members in groups.items():
        if own := [member for member in members if member not in unused]:
            total = prices[own].sum() + given.get(name, 0.0)
            prices[own], prices[own[0]] = 0.0, total
    prices[list(unused)] = 0.0
    return prices


def _find_bands(prepared: Prepared, groups: Groups, notices: list[str]) -> Reals:
    names, option = prepared.dataset.names, option_text("min_spacing")
    numbers = prepared.table.bands()
    if np.isnan(numbers).all():
        numbers = np.arange(len(names), dtype=np.float64)
        notices.append(f"{option} counts columns, as their names are not numbered.")
    else:
        others = sorted(set(np.flatnonzero(np.isnan(numbers)).tolist()) - set(prepared.unused))
        rest = f" It does not apply to {list_text(names[own] for own in others)}." * bool(others)
        notices.append(
            f"{option} is measured by the numbers in the names, from "
            f"{names[np.nanargmin(numbers)]!r} to {names[np.nanargmax(numbers)]!r}.{rest}"
        )
    held = {first: numbers[list(own)] for first, own in groups.items()}
    held = {first: own[~np.isnan(own)] for first, own in held.items()}
    bands = np.full((len(names) + 1, max([1, *map(len, held.values())])), np.nan)
    bands[:-1, 0] = numbers
    for first, own in held.items():
        bands[first, : len(own)] = own
    return bands
