"""What a result shows, in terms that the terminal, the report and the dashboard can all render."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from diagnostics.checks.result import Result
from diagnostics.checks.row_tables import is_users_column
from diagnostics.tables import cells
from diagnostics.tables.frames import frame_as_table
from diagnostics.text import number, percent, visible

if TYPE_CHECKING:
    from diagnostics.views.coloured_text import ColouredText


@dataclass(frozen=True)
class KeyNumber:
    """A shown figure, already as text. `detail` stands below it, and `meaning` is its tooltip."""

    label: str
    value: str
    detail: str = ""
    meaning: str = ""


@dataclass(frozen=True)
class Table:
    """Rows to show. `shares` names the columns, from 0 to 1, that read best in percent."""

    frame: pd.DataFrame
    shares: Sequence[str] = ()

    def is_numeric(self, column: str) -> bool:
        """Whether the column holds numbers, which are aligned to the right."""
        return bool(self.frame[column].dtype.kind in "fiu")

    def as_text(self, most_rows: int, most_columns: int) -> dict[str, list[str]]:
        """The cells of the top left corner as text, by column. Users' numbers are not rounded."""
        corner = self.frame.iloc[:most_rows, :most_columns]
        columns = {}
        for name in corner.columns:
            is_share = name in self.shares
            values = corner[name]
            if self.is_numeric(name) and is_users_column(corner, name) and not is_share:
                values = cells.as_text(frame_as_table(corner[[name]]).column(0)).to_pylist()
            columns[str(name)] = [_cell_text(value, is_share) for value in values]
        return columns


def _cell_text(value: object, is_share: bool) -> str:
    if value is None:
        return ""
    if not isinstance(value, float | np.floating):
        return visible(str(value))
    if is_share:
        return percent(float(value))
    return number(float(value))


@dataclass(frozen=True)
class Panel:
    """One titled part of a section. Its charts and table are built only when they are shown.

    A terminal shows the table. The report and the dashboard show it only if there is no chart.
    """

    title: str
    caption: str = ""
    charts: Sequence[Callable[[], Any]] = ()  # each builds an Altair chart
    table: Callable[[], Table] | None = None
    text: "ColouredText | None" = None  # which a terminal leaves out
    code: str = ""  # Python to paste
    sketch: str = ""  # stands in for the chart in a terminal
    wide: bool = False  # takes both columns of the report


@dataclass(frozen=True)
class Section:
    """All that is shown of one result.

    A panel that takes work is given as a function, which returns None if there is nothing to show.
    """

    title: str
    result: Result
    key_numbers: Sequence[KeyNumber] = ()
    panels: Mapping[str, Panel | Callable[[], Panel | None]] = field(default_factory=dict)
    in_text: Sequence[str] = ()  # the keys of the panels that a terminal shows

    def panel(self, key: str) -> Panel | None:
        """The panel with this key, if this result has it."""
        found = self.panels.get(key)
        if callable(found):
            return found()
        return found

    def some_panels(self, keys: Iterable[str]) -> list[Panel]:
        """Those of these panels that this result has, in the order given."""
        panels = [self.panel(key) for key in keys]
        return [panel for panel in panels if panel is not None]
