"""Visit every subset of some sizes, by the kernels or by batched solves."""

from collections.abc import Iterator

from ..scheduling.executors import Task
from ..scheduling.stages import Stage, cut_stage
from ..scheduling.worker import find_leaders
from ..wording import sizes_text
from .run import Progress, Run


def search_exhaustively(run: Run, sizes: range) -> None:
    run.uses("batched" if run.plan.options.strategy == "batched" else "exhaustive")
    label = f"all subsets of sizes {sizes_text(sizes)}"
    done = 0
    for stage in run.plan.stages(sizes):
        if not run.state.proven_sizes.issuperset(stage.sizes):
            _cover(run, stage, Progress(label, done, run.space.count(sizes)))
        done += stage.n_subsets


def _cover(run: Run, stage: Stage, before: Progress) -> None:
    state = run.state
    # Every subset before `start` has been visited. Chunks that finish early wait in `ahead`.
    name = f"exhaustive {sizes_text(stage.sizes)}"
    notes = state.steps.setdefault(name, {"side": stage.side, "start": 0})
    stage = stage.with_side(notes["side"])
    ahead: dict[int, int] = {}

    def tasks(start: int) -> Iterator[tuple[tuple[int, int], Task]]:
        for chunk, count in cut_stage(run.criterion, run.space, run.plan.hardware, stage, start):
            yield (start, count), (find_leaders, (chunk, state.board.copy()))
            start += count

    run.n_partly_covered = notes["start"]
    run.advance(before._replace(done=before.done + run.n_partly_covered))
    for (start, count), entries in run.execute(tasks(notes["start"])):
        state.board.merge(entries)
        ahead[start] = count
        while notes["start"] in ahead:
            notes["start"] += ahead.pop(notes["start"])
        run.n_partly_covered += count
        if notes["start"] == stage.n_subsets:
            state.proven_sizes.update(stage.sizes)
            run.n_partly_covered = 0
            run.report(before._replace(done=before.done + stage.n_subsets))
        else:
            run.report(before._replace(done=before.done + run.n_partly_covered))
