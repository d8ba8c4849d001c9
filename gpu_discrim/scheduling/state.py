"""How far a search has come. This is all that a checkpoint needs to hold."""

from dataclasses import dataclass, field
from typing import Any

from .leaderboard import Leaderboard


@dataclass
class State:
    board: Leaderboard
    proven_sizes: set[int] = field(default_factory=set)
    best_is_proven: bool = False
    """Set when a bound has proven the search's answer without proving every size's list."""
    n_sampled: dict[int, int] = field(default_factory=dict)
    """By size, the subsets that heuristics have scored."""
    seconds: float = 0.0
    """Spent before the current run began."""
    steps: dict[str, Any] = field(default_factory=dict)
    """Each strategy's own notes, as JSON values under the name of a step."""
