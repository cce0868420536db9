"""Altair, imported when the first chart is built: a command that prints text never needs it."""

from importlib import import_module
from typing import Any


class _Altair:
    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("altair"), name)


alt: Any = _Altair()
Chart = Any
