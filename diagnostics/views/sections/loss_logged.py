"""The answer about a logged loss, as a section."""

from functools import partial

import pandas as pd

from diagnostics.checks.loss import LoggedResult, Recomputed
from diagnostics.text import number
from diagnostics.views.section import Panel, Section, Table

_NEAREST_SHOWN = 3


def logged_section(result: LoggedResult) -> Section:
    """Its one panel is "nearest", where no variant gives the number."""
    panels = {"nearest": partial(nearest_variants, result)}
    return Section("The loss that your code printed", result, panels=panels, in_text=["nearest"])


def nearest_variants(result: LoggedResult) -> Panel | None:
    """Hints for a number that nothing explains, as one from other rows would be."""
    if result.outcome != "unexplained" or not result.tried:
        return None
    nearest = _nearest_first(result)[:_NEAREST_SHOWN]
    listed = "; ".join(f"{each.variant} ({number(each.value)})" for each in nearest)
    caption = f"Some variant is near most numbers, so these are only hints: {listed}."
    return Panel("The variants nearest to your number", caption, wide=True)


def _nearest_first(result: LoggedResult) -> list[Recomputed]:
    return sorted(result.tried, key=lambda each: abs(each.value - result.value))


def variants_table(result: LoggedResult) -> Table:
    """Every usual variant with its value, the nearest to the number first."""
    tried = _nearest_first(result)
    columns = {"value": [each.value for each in tried], "variant": [each.variant for each in tried]}
    return Table(pd.DataFrame(columns))
