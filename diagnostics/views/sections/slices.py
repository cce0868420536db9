"""The section on slices."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from diagnostics.checks.slices import SliceResult
from diagnostics.text import number, shorten
from diagnostics.views.charts import GREY, bar_text, ranked_bars
from diagnostics.views.lazy_altair import Chart
from diagnostics.views.section import Panel, Section, Table
from diagnostics.views.sections.slice_charts import (
    loss_over_time,
    rate_dots,
    rates_over_time,
)

_RATES = ("observed", "predicted", "observed_low", "observed_high")
_LONGEST_TARGET = 34  # characters, so that an axis title fits a narrow chart


def slice_section(result: SliceResult) -> Section:
    """The slices, the figures by a column, and the columns used.

    That column is the result's own `by`, or else a date that was searched.
    """
    panels: dict[str, Panel | Callable[[], Panel]] = {}
    if any(each.is_biased for each in result.slices):
        panels["biased"] = _biased_panel(result)
    if not all(each.is_biased for each in result.slices):
        panels["hard"] = _hard_panel(result)
    if column := result.by or next(iter(result.dates), None):
        if result.target:
            panels["rates"] = partial(rates_panel, result, column)
        panels["losses"] = partial(losses_panel, result, column)
    if result.searched or result.passed_over:
        panels["columns"] = Panel("Columns", table=partial(_columns_table, result), wide=True)
    in_text = ["columns"]
    if result.by:
        in_text = ["rates" if result.target else "losses"]
    return Section("Slices", result, panels=panels, in_text=in_text)


def _biased_panel(result: SliceResult) -> Panel:
    return Panel(
        "Biased slices",
        "What happened in each, beside what the model predicted.",
        charts=[partial(_biased_chart, result)],
        wide=True,
    )


def _biased_chart(result: SliceResult) -> Chart:
    biased = [each for each in result.slices if each.is_biased]
    names = [each.rule for each in biased]
    title = _rate_title(biased[0].target)
    if len({each.target for each in biased}) > 1:
        names = [f"{each.rule}: {each.target}" for each in biased]
        title = "Rate"
    dots = {
        "key": range(len(biased)),  # they come first
        "name": names,
        "rows": [each.rows for each in biased],
        "observed": [each.observed for each in biased],
        "predicted": [each.predicted for each in biased],
    }
    return rate_dots(pd.DataFrame(dots), title)


def _hard_panel(result: SliceResult) -> Panel:
    return Panel(
        "Harder slices",
        f"All rows together average {number(result.loss, 3)} {result.unit}.",
        charts=[partial(_hard_chart, result)],
        wide=True,
    )


def _hard_chart(result: SliceResult) -> Chart:
    hard = {index: each for index, each in enumerate(result.slices) if not each.is_biased}
    bars = {
        "key": list(hard),
        "name": [each.rule for each in hard.values()],
        "value": [each.loss for each in hard.values()],
        "text": [_loss_text(each.loss, each.rows) for each in hard.values()],
    }
    return _loss_bars(pd.DataFrame(bars), result)


def rates_panel(result: SliceResult, column: str, target: str | None = None) -> Panel:
    """Observed and predicted rates by a column. Its table has the losses too."""
    target = target or result.target
    figures = result.by_column(column, target)
    draw = rates_over_time if result.periods_of(column) else rate_dots
    return Panel(
        f"Rates by {shorten(column)}",
        f"The rates are those of: {target}. Intervals are 95%, and not corrected for a search.",
        charts=[lambda: draw(_chart_rows(result, column, figures), _rate_title(target))],
        table=lambda: Table(figures, shares=_RATES),
        wide=True,
    )


def losses_panel(result: SliceResult, column: str) -> Panel:
    """The mean loss by a column."""
    return Panel(
        f"Loss by {shorten(column)}",
        charts=[partial(_losses_chart, result, column)],
        table=lambda: Table(result.by_column(column)),
        wide=True,
    )


def _losses_chart(result: SliceResult, column: str) -> Chart:
    rows = _chart_rows(result, column, result.by_column(column))
    if result.periods_of(column):
        return loss_over_time(rows, f"Mean loss ({result.unit})")
    texts = list(map(_loss_text, rows.loss, rows.rows))
    return _loss_bars(rows.assign(value=rows.loss, text=texts), result)


def _chart_rows(result: SliceResult, column: str, figures: pd.DataFrame) -> pd.DataFrame:
    """The figures under the names that charts take. A calendar has no place for empty cells."""
    rows = figures.rename(columns={"value": "name"}).assign(key=figures.index)
    if first_days := result.periods_of(column):
        return rows.assign(day=rows.key.map(first_days)).dropna(subset="day")
    return rows


def _rate_title(target: str | None) -> str:
    return f"Rate: {shorten(target or '', _LONGEST_TARGET)}"


def _loss_bars(bars: pd.DataFrame, result: SliceResult) -> Chart:
    return ranked_bars(bars, f"Mean loss ({result.unit})", colour=GREY)


def _loss_text(loss: float, rows: int) -> str:
    return bar_text(number(loss, 3), rows)


def _columns_table(result: SliceResult) -> Table:
    uses = dict.fromkeys(result.searched, "searched")
    for name, reason in result.passed_over.items():
        uses[name] = f"passed over: {reason}"
    return Table(pd.DataFrame(uses.items(), columns=["column", "use"]))
