"""Altair, imported when the first chart is built: a command that prints text never needs it."""

from typing import Any

import lazy_loader

alt: Any = lazy_loader.load("altair")
Chart = Any
