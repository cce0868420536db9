"""The progress of long work, on a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from diagnostics.progress import listening

if TYPE_CHECKING:
    from tqdm import tqdm

_QUIET_SECONDS = 0.5  # for shorter work, a bar would only flicker
_FORMAT = "{desc} |{bar:30}| {percentage:3.0f}%"


@contextmanager
def progress_bar() -> Iterator[None]:
    """Shows the progress that is reported inside the block, and clears it away at the end."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    bar = _LateBar()
    try:
        with listening(bar.draw):
            yield
    finally:
        bar.clear()


class _LateBar:
    """A bar that appears, and imports tqdm, only once the work has taken a while."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bar: tqdm[NoReturn] | None = None

    def draw(self, task: str, share_done: float) -> None:
        if time.monotonic() < self._due:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(
                desc=task, initial=share_done, total=1, leave=False, bar_format=_FORMAT
            )
        else:
            self._bar.n = share_done  # not `update`: a new task starts from 0 again
            self._bar.set_description_str(task)  # which draws it

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
