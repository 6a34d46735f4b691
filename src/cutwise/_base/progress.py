"""A progress bar on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_QUIET_SECONDS = 1.0


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share done. Only terminals and notebooks show anything."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    start = time.monotonic()
    shown: list[Any] = []
    with ExitStack() as stack:

        def report(done: float) -> None:
            if watched and not shown and time.monotonic() - start >= _QUIET_SECONDS:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                shown.extend([stack.enter_context(bar), bar.add_task(description, total=1)])
            if shown:
                shown[0].update(shown[1], completed=done)

        yield report
