"""The progress bar."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

_LOG_EVERY = 10.0  # seconds


@contextmanager
def progress_bar(
    title: str, total: int | None, shown: bool
) -> Iterator[Callable[[int, str], None]]:
    """Yields update(done, note). In a log file, a line now and then stands in for the bar."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    logged = time.monotonic()
    with progress.Progress(*columns, console=console, disable=not shown) as bar:
        task = bar.add_task(title, total=total, note="")

        def update(done: int, note: str) -> None:
            nonlocal logged
            bar.update(task, completed=done, note=note)
            if shown and not live and time.monotonic() > logged + _LOG_EVERY:
                logged = time.monotonic()
                console.out(f"{title} {done}/{total or '?'} {note}", highlight=False)

        yield update
