"""Altair, imported when the first chart is built: a command that prints text never needs it.

That first use is not thread-safe, so dashboard.py imports Altair before this module.
"""

from typing import Any

import lazy_loader

alt: Any = lazy_loader.load("altair")
Chart = Any
