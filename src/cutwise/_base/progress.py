"""A progress bar on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

T = TypeVar("T")

_QUIET_SECONDS = 1.0

watchers: list[Callable[[str, float | None], None]] = []
"""Each is told what is being done, and the share of that done if it is known."""


def announce(description: str, done: float | None = None) -> None:
    for watcher in watchers:
        watcher(description, done)


def _show_bar(description: str, stack: ExitStack) -> Callable[[float], None]:
    """Start a bar that lasts until `stack` closes, and return the function that moves it."""
    from rich.console import Console  # Slow to import, and short work never needs it.
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    stack.enter_context(bar)
    task = bar.add_task(description, total=1)
    return lambda done: bar.update(task, completed=done)


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share done. Only terminals and notebooks show anything."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    start = time.monotonic()
    move_bar: Callable[[float], None] | None = None
    with ExitStack() as stack:

        def report(done: float) -> None:
            nonlocal move_bar
            announce(description, done)
            if watched and move_bar is None and time.monotonic() - start >= _QUIET_SECONDS:
                move_bar = _show_bar(description, stack)
            if move_bar is not None:
                move_bar(done)

        yield report


def tracked(description: str, results: Iterable[T], n: int) -> Iterator[T]:
    """The n results, with the share of them that has come as the progress."""
    with progress(description) as report:
        for done, result in enumerate(results, 1):
            report(done / n)
            yield result
