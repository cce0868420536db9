"""The progress of long work, on a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from diagnostics.progress import listening

_BAR = 30


@contextmanager
def progress_bar() -> Iterator[None]:
    """Shows the progress that is reported inside the block."""
    shown_from, drawn = time.monotonic() + 0.5, False

    def draw(task: str, done: float) -> None:
        nonlocal drawn
        if sys.stderr and sys.stderr.isatty() and time.monotonic() > shown_from:
            drawn = True
            print(
                f"\r\x1b[K{task} [{'#' * round(done * _BAR):<{_BAR}}] {done:.0%}",
                end="",
                file=sys.stderr,
                flush=True,
            )

    try:
        with listening(draw):
            yield
    finally:
        if drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
