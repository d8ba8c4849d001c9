"""Visit every subset of some sizes, by the kernels or by batched solves."""

import math
from collections.abc import Iterator

from ..scheduling.executors import Task
from ..scheduling.hardware import Hardware
from ..scheduling.leaderboard import Leaderboard
from ..scheduling.stages import Stage, cut_stage
from ..scheduling.worker import Worker, find_leaders
from ..utils.wording import sizes_text
from .run import Progress, Run


def search_exhaustively(run: Run, sizes: range, allowance: float = math.inf) -> float:
    """Returns the seconds of counted work that confirmations took. It gives up at `allowance`."""
    run.uses("batched" if run.plan.options.strategy == "batched" else "exhaustive")
    state, hardware, confirming = run.state, run.plan.hardware_for(sizes), 0.0
    label, done, total = f"all subsets of sizes {sizes_text(sizes)}", 0, run.space.count(sizes)
    for stage in run.plan.stages(sizes):
        # Every subset before number `start` has been visited.
        name = f"exhaustive {sizes_text(stage.sizes)}"
        if not state.proven_sizes.issuperset(stage.sizes):
            notes = state.steps.setdefault(name, {"side": stage.side, "start": 0})
            run.advance(Progress(label, done + notes["start"], total))
            left = allowance - confirming - notes.setdefault("confirming", 0.0)
            own = stage.with_side(notes["side"])
            for start, seconds in _visit(run, hardware, own, state.board, notes["start"], left):
                notes["start"] = run.n_partly_covered = start
                notes["confirming"] += seconds
                if start == stage.n_subsets:
                    run.n_partly_covered = 0
                    state.proven_sizes.update(stage.sizes)
                run.report(Progress(label, done + start, total))
        confirming += state.steps.get(name, {}).get("confirming", 0.0)
        if not state.proven_sizes.issuperset(stage.sizes):
            break
        done += stage.n_subsets
    return confirming


def best_of_all(run: Run, sizes: range, board: Leaderboard, allowance: float) -> Leaderboard:
    """The true leaders of a few small sizes, on a copy of a heuristic's own board."""
    board = board.copy()
    run.report(Progress(f"all subsets of sizes {sizes_text(sizes)}", 0, None))
    for stage in run.plan.stages(sizes):
        *_, (n_visited, _) = _visit(run, run.plan.hardware_for(sizes), stage, board, 0, allowance)
        run.state.board.merge(board.entries())
        if n_visited == stage.n_subsets and board.top >= run.state.board.top:
            run.state.proven_sizes.update(size for size in stage.sizes if size in run.space.sizes)
    return board


def _visit(
    run: Run, hardware: Hardware, stage: Stage, board: Leaderboard, start: int, allowance: float
) -> Iterator[tuple[int, float]]:
    """Merge chunks into `board`. Yields how many subsets from the first are all done, and the
    seconds of confirming since it last did."""
    left = 1e9 * allowance

    def tasks(position: int) -> Iterator[tuple[tuple[int, int], Task]]:
        for chunk, count in cut_stage(run.criterion, run.space, hardware, stage, position):
            if left <= 0:
                return
            share = left / hardware.n_workers
            yield (position, count), (Worker.within, (share, find_leaders, chunk, board.copy()))
            position += count

    yield start, 0.0
    ahead: dict[int, int] = {}
    for (position, count), (entries, nanoseconds) in run.execute(tasks(start), hardware):
        left -= nanoseconds
        if entries is None:
            yield start, 1e-9 * (nanoseconds + max(left, 0.0))
            return
        board.merge(entries)
        ahead[position] = count
        while start in ahead:
            start += ahead.pop(start)
        yield start, 1e-9 * nanoseconds
