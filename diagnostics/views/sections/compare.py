"""A pair of runs and a leaderboard, as sections."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from diagnostics.checks.calibration import check_calibration
from diagnostics.checks.compare import Comparison, Leaderboard
from diagnostics.checks.loss import check_loss
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.run import Run
from diagnostics.text import counted, number, p_text, span
from diagnostics.views.charts import SERIES, loss_axis, ranked_bars, series_colours
from diagnostics.views.lazy_altair import Chart, alt
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections import reliability_charts


def comparison_section(result: Comparison) -> Section:
    clipped = result.difference != result.clipped_difference and np.inf in result.losses
    interval = "" if result.interval is None else f"95%: {span(result.interval)}"
    key_numbers = [
        KeyNumber("First run", number(result.losses[0]), result.sources[0]),
        KeyNumber("Second run", number(result.losses[1]), result.sources[1]),
        KeyNumber(
            f"Difference{', clipped' * clipped} ({result.unit})",
            number(result.clipped_difference, 3),
            interval,
            f"Second minus first, over {result.rows:,} rows paired by {result.paired_by}; "
            f"{p_text(result.p_value)}.",
        ),
        KeyNumber(
            "Of that, calibration",
            number(result.calibration_difference, 3),
            "the rest: "
            f"{number(round(result.clipped_difference - result.calibration_difference, 7), 3)}",
            "The part that would vanish if both runs were recalibrated.",
        ),
    ]
    panels = {
        "classes": Panel(
            "Change by class",
            "Below zero, the second run does better.",
            [partial(_classes, result)],
            lambda: Table(_extremes(result.by_class)),
            wide=True,
        ),
        "gained": Panel(
            "Rows that gained most",
            table=lambda: Table(result.changed_rows(gained=True)),
            wide=True,
        ),
        "lost": Panel(
            "Rows that lost most", table=lambda: Table(result.changed_rows(gained=False)), wide=True
        ),
    }
    for key, found in (("gained", result.changes < 0), ("lost", result.changes > 0)):
        if not found.any():
            del panels[key]
    return Section(
        "Comparison",
        result,
        key_numbers,
        panels | _overlays(result.sources, result.runs, result.unit),
        ["classes", "gained", "lost"],
    )


def _extremes(table: pd.DataFrame) -> pd.DataFrame:
    return table if len(table) <= 10 else pd.concat([table.head(5), table.tail(5)])


def _classes(result: Comparison) -> Chart:
    top = _extremes(result.by_class)
    text = [
        f"{number(change, 2)} · {counted(rows, 'row')}"
        for change, rows in zip(top.change, top.rows, strict=True)
    ]
    frame = pd.DataFrame(
        {"key": top.index, "name": top["class"], "value": top.change, "text": text}
    )
    return ranked_bars(frame, f"Change in mean loss ({result.unit})", room=280)


def leaderboard_section(result: Leaderboard) -> Section:
    frame = pd.DataFrame(result.ranking).drop(columns="reading").rename(columns={"ece": "ECE"})
    frame["against the best"] = ["", *(p_text(entry.p_value) for entry in result.ranking[1:])]
    unused = [] if frame.infinite_rows.any() else ["clipped_loss", "infinite_rows"]
    table = Table(frame.drop(columns=["p_value", *unused]), ["accuracy"])
    board = Panel(
        "Leaderboard",
        f"On the same {result.rows:,} rows. The p-values allow for the number of pairs.",
        table=lambda: table,
        wide=True,
    )
    overlays = _overlays(list(frame.run), result.runs, result.unit)
    return Section("Comparison", result, (), {"board": board, **overlays}, ["board"])


def _overlays(names: Sequence[str], runs: Sequence[Run], unit: Unit) -> dict[str, Panel]:
    shown = dict(list(zip(names, runs, strict=True))[: len(SERIES)])
    return {
        "losses": Panel(
            "Loss distributions",
            "Lower is better. A curve that ends above 0 has infinite losses.",
            [partial(_tails, shown, unit)],
        ),
        "reliability": Panel(
            "Reliability curves", "Closer to the diagonal is better.", [partial(_curves, shown)]
        ),
    }


def _tails(runs: dict[str, Run], unit: Unit) -> Chart:
    results = {name: check_loss(run, trained=False) for name, run in runs.items()}
    high = (
        max(np.nan_to_num(r.totals.rows.grid.quantile(1.0), nan=1.0) for r in results.values())
        * 1.1
        + 1e-3
    )
    low = min(
        max(
            min(
                np.nan_to_num(r.totals.rows.grid.quantile(0.05), nan=1.0) for r in results.values()
            ),
            high / 1e3,
        ),
        high / 2,
    )
    points = np.geomspace(low, high, 80)
    frames = [
        pd.DataFrame(
            {
                "run": name,
                "loss": points * per_nat(unit),
                "share": (r.totals.rows.grid.rows_above(points) + r.infinite_rows) / r.rows,
            }
        )
        for name, r in results.items()
    ]
    return (
        alt.Chart(pd.concat(frames))
        .mark_line(strokeWidth=2)
        .encode(
            x=loss_axis("loss", unit, low * per_nat(unit), high * per_nat(unit), log=True),
            y=alt.Y(
                "share:Q", title="Rows with a higher loss", axis=alt.Axis(format="%", tickCount=5)
            ),
            color=series_colours(list(runs)),
            tooltip=["run:N"],
        )
        .properties(height=360)
    )


def _curves(runs: dict[str, Run]) -> Chart:
    aim = check_calibration(next(iter(runs.values()))).aim
    return reliability_charts.overlaid(
        {
            name: check_calibration(run, target=aim.name or None).diagram("smooth")
            for name, run in runs.items()
        }
    )
