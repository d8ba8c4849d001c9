"""Visit every subset of some sizes, by the kernels or by batched solves."""

from collections.abc import Iterator

from ..scheduling.executors import Task
from ..scheduling.leaderboard import Leaderboard
from ..scheduling.stages import Stage, cut_stage
from ..scheduling.worker import find_leaders
from ..utils.wording import sizes_text
from .run import Progress, Run


def search_exhaustively(run: Run, sizes: range) -> None:
    run.uses("batched" if run.plan.options.strategy == "batched" else "exhaustive")
    state = run.state
    label, done, total = f"all subsets of sizes {sizes_text(sizes)}", 0, run.space.count(sizes)
    for stage in run.plan.stages(sizes):
        if not state.proven_sizes.issuperset(stage.sizes):
            # Every subset before number `start` has been visited.
            name = f"exhaustive {sizes_text(stage.sizes)}"
            notes = state.steps.setdefault(name, {"side": stage.side, "start": 0})
            run.advance(Progress(label, done + notes["start"], total))
            for start in _visit(run, stage.with_side(notes["side"]), state.board, notes["start"]):
                notes["start"] = run.n_partly_covered = start
                if start == stage.n_subsets:
                    run.n_partly_covered = 0
                    state.proven_sizes.update(stage.sizes)
                run.report(Progress(label, done + start, total))
        done += stage.n_subsets


def best_of_all(run: Run, sizes: range, board: Leaderboard) -> Leaderboard:
    """The true leaders of a few small sizes, on a copy of a heuristic's own board."""
    board = board.copy()
    run.report(Progress(f"all subsets of sizes {sizes_text(sizes)}", 0, None))
    for stage in run.plan.stages(sizes):
        for _ in _visit(run, stage, board, 0):
            pass
    run.state.board.merge(board.entries())
    if board.top >= run.state.board.top:
        run.state.proven_sizes.update(size for size in sizes if size in run.space.sizes)
    return board


def _visit(run: Run, stage: Stage, board: Leaderboard, start: int) -> Iterator[int]:
    """Merge chunks into `board`, and yield how many subsets from the first are all done."""

    def tasks(position: int) -> Iterator[tuple[tuple[int, int], Task]]:
        for chunk, count in cut_stage(run.criterion, run.space, run.plan.hardware, stage, position):
            yield (position, count), (find_leaders, (chunk, board.copy()))
            position += count

    yield start
    ahead: dict[int, int] = {}
    for (position, count), entries in run.execute(tasks(start)):
        board.merge(entries)
        ahead[position] = count
        while start in ahead:
            start += ahead.pop(start)
        yield start
