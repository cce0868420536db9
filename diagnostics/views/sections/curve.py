"""The check of a training curve, or of several, as a section."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from diagnostics.checks.curve import CurveResult
from diagnostics.checks.several import Several
from diagnostics.maths.information import per_nat
from diagnostics.runs.curve import WORD_OF_ROLE
from diagnostics.text import number
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections.curve_charts import View, curve_chart, overlay_chart
from diagnostics.views.sections.curve_points import is_worth_smoothing

_ROWS_FOR_A_CURVE = 10  # in a terminal
_MOST_OVERLAID = 27  # three times the colours: more cannot be told apart
_AS_CHOSEN = View()


def curve_section(result: CurveResult, view: View = _AS_CHOSEN) -> Section:
    """The first, last and best loss, and the curves."""
    is_smoothed = view.smooth and any(map(is_worth_smoothing, result.curve.series.values()))
    caption = ""
    if is_smoothed:
        caption = "A strong line is a moving mean. The logged losses are drawn faintly behind it."
    chart = partial(curve_chart, result, view)
    panels: dict[str, Panel | Callable[[], Panel | None]] = {
        "curve": Panel("From the first loss to the last", caption, [chart], wide=True),
        "course": partial(_course, result),
    }
    return Section("Training", result, _key_numbers(result), panels, in_text=["course"])


def _key_numbers(result: CurveResult) -> list[KeyNumber]:
    curve = result.curve
    word = WORD_OF_ROLE[curve.lead_role]
    steps = curve.lead.steps
    shown = [
        KeyNumber("First loss", _or_nan(result.first_loss), f"{word}, at {curve.at(steps[0])}"),
        KeyNumber("Last loss", _or_nan(result.last_loss), f"{word}, at {curve.at(steps[-1])}"),
    ]
    if result.best_step is not None:
        best = f"validation, at {curve.at(result.best_step)}"
        shown.append(KeyNumber("Best loss", number(result.best_loss), best))
    return shown


def _or_nan(loss: float) -> str:
    return "NaN" if np.isnan(loss) else number(loss)


def _course(result: CurveResult) -> Panel:
    """The curves as a few means, for a terminal."""
    curve = result.curve
    steps = np.unique(np.concatenate([series.steps for series in curve.series.values()]))
    stretches = np.array_split(steps, min(len(steps), _ROWS_FOR_A_CURVE))
    columns = {f"{curve.step_word}s": [_from_to(each[0], each[-1]) for each in stretches]}
    starts = [each[0] for each in stretches[1:]]
    for role, series in curve.series.items():
        parts = np.split(
            series.losses * per_nat(result.unit), np.searchsorted(series.steps, starts)
        )
        columns[f"{WORD_OF_ROLE[role]} loss"] = [_mean_text(part) for part in parts]
    levels = ", ".join(f"{level.name} {number(level.loss)}" for level in result.levels)
    caption = f"Means, in {result.unit}."
    if levels:
        caption += f" To judge them by: {levels}."
    return Panel("The course of the loss", caption, table=lambda: Table(pd.DataFrame(columns)))


def _from_to(first: float, last: float) -> str:
    if first == last:
        return f"{first:,.10g}"
    return f"{first:,.10g} to {last:,.10g}"


def _mean_text(losses: np.ndarray) -> str:
    if not len(losses):
        return ""
    with np.errstate(invalid="ignore", over="ignore"):
        return _or_nan(float(losses.mean()))


def curves_section(several: Several, view: View = _AS_CHOSEN) -> Section:
    """The runs' curves over each other, and a row for each run."""
    results = [result for result in several.results if isinstance(result, CurveResult)]
    panels = {role: partial(_overlay, results, role, view) for role in WORD_OF_ROLE}
    table = Panel("Each run", table=partial(_each_run, results), wide=True)
    return Section("All runs", several, panels={**panels, "runs": table}, in_text=["runs"])


def _overlay(results: Sequence[CurveResult], role: str, view: View) -> Panel | None:
    having = [result for result in results if role in result.curve.series]
    if not having:
        return None
    caption = ""
    if len(having) > _MOST_OVERLAID:
        caption = f"The first {_MOST_OVERLAID} of {len(having):,} runs are drawn."
    chart = partial(overlay_chart, having[:_MOST_OVERLAID], role, view)
    return Panel(f"{WORD_OF_ROLE[role].capitalize()} loss of each run", caption, [chart], wide=True)


def _each_run(results: Sequence[CurveResult]) -> Table:
    rows = []
    for result in results:
        rows.append(
            {
                "run": result.source,
                "verdict": result.tone,
                "findings": ", ".join(finding.code for finding in result.findings),
                "first loss": result.first_loss,
                "last loss": result.last_loss,
                "best loss": result.best_loss,
                "best at": result.best_step,
            }
        )
    return Table(pd.DataFrame(rows))
