"""Progress on standard error, so that standard output holds results alone."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock, RLock, Timer

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

# Quick jobs stay silent: a bar that flashes by tells nothing.
DELAY_SECONDS = 0.7

# Only the outermost job draws a bar, and a silent one silences those within it.
_showing = Lock()
_filtering = RLock()


@contextmanager
def ignoring(message: str = "") -> Iterator[None]:
    """Silence some warnings. Threads take turns, or one would restore the filters of another."""
    with _filtering, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message)
        yield


@contextmanager
def progress_bar(
    description: str, total: float | None = None, show: bool = True
) -> Iterator[Callable[..., None]]:
    """Show a bar while a job runs, and yield `advance(steps=1)`. With no total, the bar pulses."""
    is_outermost = _showing.acquire(blocking=False)
    try:
        if show and is_outermost:
            yield from _bar(description, total)
        else:
            yield lambda steps=1: None
    finally:
        if is_outermost:
            _showing.release()


def _bar(description: str, total: float | None) -> Iterator[Callable[..., None]]:
    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    task = bar.add_task(description, total=total)
    # A log file cannot hold a moving bar, so it gets one line.
    live = console.is_terminal or console.is_jupyter
    timer = Timer(DELAY_SECONDS, bar.start if live else lambda: console.out(f"{description}..."))
    timer.start()
    try:
        yield lambda steps=1: bar.advance(task, steps)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
