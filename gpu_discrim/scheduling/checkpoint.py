"""Save a search's state to a JSON file, and resume from it. docs/long-runs.md has the format."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from ..criteria.criterion import HOST_BATCH_BYTES
from ..errors import InputError
from ..utils.arrays import padded
from ..utils.files import write_atomically
from .problem import Problem
from .recipes import Tuning
from .state import State

FORMAT, VERSION = "gpu_discrim checkpoint", 2
# A save is due after a tenth of the time run so far, within these limits in seconds.
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.2, 30.0
# An identity has these only where they apply.
_CONSTRAINTS = ("feature groups", "prices or budget", "spacing")
_DERIVED = ("features searched", "groups", "sizes", "shrinkage")

Identity = dict[str, Any]
"""Everything that decides a search's result, under the names that a refusal uses."""


def _to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), default=lambda array: array.tolist())


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def identify(problem: Problem, options: dict[str, Any]) -> Identity:
    prepared, space, kept = problem.prepared, problem.space, problem.kept
    settings = prepared.settings
    check, groups, noise = settings.check, settings.groups, prepared.table.noise
    identity = {
        "features searched": _digest(_to_json([kept, space.included, prepared.unused]).encode()),
        "data": prepared.checksum,
        "check": None if check is None else _digest(check),
        "groups": None if groups is None else _digest(groups.astype("<i8")),
        "sizes": [space.sizes.start, space.sizes.stop - 1],
        "shrinkage": settings.shrinkage,
        "noise": None if noise is None else _digest(noise.astype("<f8")),
        "boundary or pooling": settings.pooling if settings.boundary == "quadratic" else None,
        "priors or costs": np.round(prepared.outcome.stakes, 12),
        **options,
    }
    constraints = space.constraints
    if problem.menu.groups:
        identity["feature groups"] = _digest(
            _to_json(sorted(problem.menu.groups.values())).encode()
        )
    if constraints.is_priced:
        identity["prices or budget"] = _digest(
            np.append(constraints.prices, constraints.budget).astype("<f8")
        )
    if constraints.is_spaced:
        identity["spacing"] = _digest(_to_json([constraints.spacing, constraints.bands]).encode())
    return dict(json.loads(_to_json(identity)))


def _was_scored_otherwise(problem: Problem, had_groups: bool) -> bool:
    """Format 1 went with other scores for replicates, markers of classes, gaps that form a column
    of their own, and refits without a gross outlier."""
    prepared, statistic = problem.prepared, problem.criterion.statistic
    has_gaps = np.isnan(prepared.table.numbers).any(axis=0)
    is_split = statistic.moments.n_rows < problem.dataset.n_rows
    widths = problem.dataset.blocks.widths
    # A row that holds nearly all of a column's variance.
    largest_square = np.abs(problem.dataset.values).max() ** 2
    return bool(
        (prepared.settings.groups is not None and not (had_groups and is_split))
        or statistic.dataset.jitter.any()
        or (has_gaps & (widths > 1)).any()
        or (
            largest_square > 0.99 * (problem.dataset.n_rows - 1)
            and (statistic.recurrence.over_rows or is_split)
        )
    )


class Checkpoint:
    def __init__(self, path: Path, identity: Identity, tuning: Tuning | None = None) -> None:
        self.path, self.identity, self.tuning = path, identity, tuning
        self._lasting: list[str] = []
        self.notices: list[str] = []
        self._started = self._saved = time.monotonic()

    def resume(self, state: State, problem: Problem) -> None:
        """Load the file into a fresh `state` if it exists, and make sure that it can be written."""
        try:
            if self.path.exists():
                saved, criterion = self._read(problem), problem.criterion
                subsets = padded(saved["leaders"], criterion.dataset.n_features)
                state.board.offer(criterion, subsets, HOST_BATCH_BYTES)
                state.proven_sizes = set(saved["proven_sizes"])
                state.best_is_proven = saved["best_is_proven"]
                state.n_sampled = dict(saved["n_sampled"])
                state.seconds, state.steps = saved["seconds"], saved["steps"]
            self._write(state)
        except OSError as error:
            raise self._unusable(error) from error

    def holds_a_search(self) -> bool:
        """If so, `tuning` is now the one that the file's search was made under, if any."""
        try:
            return self.path.exists() and bool(self._document())
        except OSError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: OSError) -> InputError:
        return InputError(f"Cannot use {str(self.path)!r} as a checkpoint: {error.strerror}.")

    def save_if_due(self, state: State) -> None:
        now = time.monotonic()
        interval = min(max((now - self._started) / 10, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
        if now - self._saved >= interval:
            self.save(state)

    def save(self, state: State) -> None:
        """A full disk must not cost a long search its result."""
        self._saved = time.monotonic()
        try:
            self._write(state)
            self.notices = self._lasting
        except OSError as error:
            failure = f"The checkpoint is out of date, as saving failed: {error.strerror}."
            self.notices = [*self._lasting, failure]

    def _write(self, state: State) -> None:
        saved = {
            "leaders": [entry.features for entry in state.board.entries()],
            "proven_sizes": sorted(state.proven_sizes),
            "best_is_proven": state.best_is_proven,
            "n_sampled": sorted(state.n_sampled.items()),
            "seconds": state.seconds + time.monotonic() - self._started,
            "steps": state.steps,
        }
        document = {"format": FORMAT, "version": VERSION, "search": self.identity, "state": saved}
        document |= {"tuning": self.tuning and self.tuning._asdict()}
        checksum = _digest(_to_json(document).encode())
        write_atomically(self.path, _to_json(document | {"sha256": checksum}) + "\n")

    def _document(self) -> Any:
        opening = _to_json({"format": FORMAT})[:-1].encode()
        with self.path.open("rb") as file:
            # Someone else's file may be huge.
            if file.read(len(opening)) != opening:
                raise self._refusal("is not a gpu_discrim checkpoint, or is damaged")
            content = opening + file.read()
        try:
            document = json.loads(content)
        except ValueError as error:
            raise self._refusal("is damaged or cut short") from error
        if document.get("version") not in range(1, VERSION + 1):
            raise self._refusal(
                f"has format version {document.get('version')!r}, and this release reads 1 to "
                f"{VERSION}"
            )
        if document.pop("sha256", None) != _digest(_to_json(document).encode()):
            raise self._refusal("is damaged: its checksum does not match")
        if self.tuning is None and document.get("tuning"):
            self.tuning = Tuning(**document["tuning"])._replace(used_a_gpu=False)
        return document

    def _read(self, problem: Problem) -> Any:
        document = self._document()
        if document["version"] == 1 and _was_scored_otherwise(
            problem, bool(document["search"]["groups"])
        ):
            self._start_again(document)
        search = document["search"]
        identity = dict.fromkeys(_CONSTRAINTS) | self.identity
        if others := [key for key, own in identity.items() if search.get(key) != own]:
            raise self._refusal(f"belongs to another search, which differs in: {', '.join(others)}")
        return document["state"]

    def _start_again(self, document: Any) -> None:
        """Keeps the leaders as a start, and takes over what follows from the data."""
        search, state = document["search"], document["state"]
        if search["features searched"] != self.identity["features searched"]:
            state["leaders"] = []
        search.update({key: self.identity[key] for key in _DERIVED})
        state.update(proven_sizes=[], best_is_proven=False, n_sampled=[], steps={})
        self._lasting = [
            "The checkpoint is from a release that scored this table otherwise, so its proofs were "
            "started again."
        ]

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"{str(self.path)!r} {reason}. It was left as it is. Name another file, or delete it "
            "to start afresh."
        )
