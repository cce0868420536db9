"""Charts that set runs against each other."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from diagnostics.checks.calibration import check_calibration
from diagnostics.checks.loss import LossResult, check_loss
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.run import Run
from diagnostics.text import number
from diagnostics.views.charts import bar_text, loss_axis, ranked_bars, series_colours
from diagnostics.views.lazy_altair import Chart, alt
from diagnostics.views.sections import reliability_charts

# In pixels.
_HEIGHT = 420  # about that of the reliability curves beside it
_LEGEND_LINE_HEIGHT = 18

# The axis of losses is logarithmic. It starts at a low quantile, and ends past the greatest loss.
_POINTS = 80
_FIRST_QUANTILE = 0.05
_HEADROOM = 1.1
_LEAST_END = 1e-3  # nats, for runs whose losses are all 0
_WIDEST_RATIO = 1e3  # of its ends
_NARROWEST_RATIO = 2
_DECADE = 10


def class_changes(by_class: pd.DataFrame, unit: Unit) -> Chart:
    """A bar for each of these rows of a comparison's `by_class`."""
    changes = [number(change, 2) for change in by_class.change]
    bars = {
        "key": by_class.index,
        "name": by_class["class"],
        "value": by_class.change,
        "text": list(map(bar_text, changes, by_class.rows)),
    }
    return ranked_bars(pd.DataFrame(bars), f"Change in mean loss ({unit})")


def loss_tails(runs: Mapping[str, Run], unit: Unit) -> Chart:
    """For each run by name, the share of its rows above each loss."""
    results = {name: check_loss(run, trained=False) for name, run in runs.items()}
    in_nats = _points_on_axis(results.values())
    losses = in_nats * per_nat(unit)
    curves = []
    for name, result in results.items():
        above = result.grid.rows_above(in_nats) + result.infinite_rows
        curves.append(pd.DataFrame({"run": name, "loss": losses, "share": above / result.rows}))

    x = loss_axis("loss", unit, losses[0], losses[-1], log=True)
    y = alt.Y("share:Q", title="Rows with a higher loss", axis=alt.Axis(format="%", tickCount=5))
    lines = alt.Chart(pd.concat(curves)).mark_line(strokeWidth=2)
    lines = lines.encode(x=x, y=y, color=series_colours(list(runs)), tooltip=["run:N"])
    return lines.properties(height=_HEIGHT + _LEGEND_LINE_HEIGHT * len(runs))


def _points_on_axis(results: Collection[LossResult]) -> Array:
    greatest = max(_quantile(result, 1.0) for result in results)
    high = greatest * _HEADROOM + _LEAST_END
    low = min(_quantile(result, _FIRST_QUANTILE) for result in results)
    low = np.clip(low, high / _WIDEST_RATIO, high / _NARROWEST_RATIO)
    if high / low > _DECADE:  # a wide axis is labelled at powers of ten, and needs two of them
        low = min(low, high / _DECADE**2)
    return np.geomspace(low, high, _POINTS)


def _quantile(result: LossResult, share: float) -> float:
    """Of the finite losses, in nats. It is 1 if there are none."""
    return float(np.nan_to_num(result.grid.quantile(share), nan=1.0))


def reliability_curves(runs: Mapping[str, Run]) -> Chart:
    """For each run by name, its smooth reliability curve. All are about the first run's target."""
    first, *_ = runs.values()
    of_first = check_calibration(first)
    target = of_first.target_spec.name or None
    logit_axis = reliability_charts.has_rare_events(of_first)
    diagrams = {}
    for name, run in runs.items():
        diagrams[name] = check_calibration(run, target=target).diagram(
            "smooth", logit_axis=logit_axis
        )
    return reliability_charts.overlaid(diagrams)
