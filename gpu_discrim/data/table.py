from dataclasses import dataclass, replace

from .names import Names
from .numbers import as_numbers


@dataclass(frozen=True, eq=False)
class Table:
    numbers: object
    names: Names
    levels: dict
    left_out: dict

    def rows(self, chosen):
        return replace(self, numbers=self.numbers[chosen])


def as_table(X, include=(), exclude=()):
    return X if isinstance(X, Table) else Table(*as_numbers(X, exclude), {}, {})


def as_known_table(X, names, positions, categorical):
    t = as_table(X)
    at = (
        [t.names.position(n) for n in names]
        if hasattr(X, "columns") or isinstance(X, Table)
        else list(positions)
    )
    return Table(t.numbers[:, at], Names(names), {}, {})
