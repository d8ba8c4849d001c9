"""A progress bar with the time left, or a line now and then when the output is a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from ..strategies.run import Progress
from ..utils.wording import duration_text

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def show_progress(console: Console) -> Iterator[Callable[[Progress], None]]:
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[left]}"),
    )
    display = bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    )
    step, task, last_line = "", bars.TaskID(0), time.monotonic()

    def update(progress: Progress) -> None:
        nonlocal step, task, last_line
        share = progress.done / progress.total if progress.total else 0.0
        if progress.step != step:
            if step:
                display.remove_task(task)
            step = progress.step
            # A resumed search starts part of the way along, which must not count as speed.
            task = display.add_task(step, total=progress.total and 1.0, left="")
            display.reset(task, completed=share)  # type: ignore[arg-type]
        display.update(task, completed=share)
        remaining = display.tasks[0].time_remaining
        left = "" if remaining is None else f"{duration_text(remaining)} left"
        display.update(task, left=left)
        if not console.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            console.print(f"{step}: {share:.1%}, {left}" if left else step)

    with display:
        yield update
