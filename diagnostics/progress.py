"""Long work says how far it is. A front end decides how that is shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]
_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Hands each report that is made inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(task: str, share_done: float) -> None:
    """Say what is being done, and how much of it is finished, from 0 to 1."""
    listener = _listener.get()
    if listener is not None:
        listener(task, min(share_done, 1.0))
