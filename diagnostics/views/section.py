"""What a result shows, in terms that the terminal, the report and the dashboard can all render."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from diagnostics.checks.result import Result
from diagnostics.text import number, percent

VERDICT_WORDS = {"pass": "Pass", "warn": "Warning", "fail": "Fail", "note": "Note"}


@dataclass(frozen=True)
class KeyNumber:
    label: str
    value: str
    detail: str = ""
    meaning: str = ""


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    shares: Sequence[str] = ()  # the columns that read best in percent

    def is_numeric(self, column: str) -> bool:
        return bool(self.frame[column].dtype.kind in "fiu")

    def as_text(self, most_rows: int, most_columns: int) -> dict[str, list[str]]:
        part = self.frame.iloc[:most_rows, :most_columns]
        return {str(name): [self._cell(name, value) for value in part[name]] for name in part}

    def _cell(self, column: object, value: object) -> str:
        if isinstance(value, float | np.floating):
            return percent(float(value)) if column in self.shares else number(float(value))
        return "" if value is None else str(value)


@dataclass(frozen=True)
class Panel:
    """Charts and tables are built only when they are shown."""

    title: str
    caption: str = ""
    charts: Sequence[Callable[[], Any]] = ()
    table: Callable[[], Table] | None = None
    code: str = ""
    sketch: str = ""  # stands in for the chart in a terminal
    wide: bool = False


@dataclass(frozen=True)
class Section:
    """A panel that takes work is given as a function."""

    title: str
    result: Result
    key_numbers: Sequence[KeyNumber] = ()
    panels: Mapping[str, Panel | Callable[[], Panel | None]] = field(default_factory=dict)
    in_text: Sequence[str] = ()  # the panels that a terminal shows

    def panel(self, key: str) -> Panel | None:
        found = self.panels.get(key)
        return found() if callable(found) else found

    def some_panels(self, keys: Iterable[str]) -> list[Panel]:
        return [panel for key in keys if (panel := self.panel(key))]
