"""Progress bars, on standard error and on a terminal only."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[float, str], None]
"""Takes the amount done so far and a short note, such as the rate and the loss."""

ShareDone = Callable[[float], None]
"""Takes the share of one stage that is done, from 0 to 1."""


def announce(line: str) -> None:
    """Print a line to standard error. Unlike a bar, it is written to a log too."""
    print(line, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(title: str, total: float | None, shown: bool) -> Iterator[Report]:
    is_first_on_machine = os.environ.get("LOCAL_RANK", "0") == "0"  # torchrun's processes share one terminal
    if not (shown and sys.stderr.isatty() and is_first_on_machine):
        yield lambda done, note: None
        return

    from rich import console, progress

    columns = (
        progress.TextColumn(title),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        progress.TimeRemainingColumn(),
    )
    terminal = console.Console(stderr=True)
    with progress.Progress(*columns, console=terminal, transient=True, refresh_per_second=5) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note: bar.update(task, completed=done, note=note)
