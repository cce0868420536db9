"""A chart of curves is small, and hides nothing."""

import json

import numpy as np
import pytest

import diagnostics as dx
from diagnostics.checks.several import several
from diagnostics.runs.curve import Series
from diagnostics.views.charts import chart_spec
from diagnostics.views.sections.curve import curves_section
from diagnostics.views.sections.curve_charts import View, curve_chart
from diagnostics.views.sections.curve_points import extremes, range_for, trend
from tests.helpers import training_log


def drawn(chart):
    return [row for rows in chart.to_dict()["datasets"].values() for row in rows]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("smooth", [True, False])
def test_one_spike_and_one_nan_among_many_steps_are_drawn(seed, smooth):
    losses = training_log(seed, steps=100_000).loss.to_numpy(copy=True)
    spike, nan = np.random.default_rng(seed).choice(len(losses), 2, replace=False)
    losses[spike] = 7.5
    losses[nan] = np.nan
    curve = dx.read_curve({"step": range(len(losses)), "loss": losses.tolist()})
    rows = drawn(curve_chart(dx.check_curve(curve), View(smooth=smooth)))
    assert {(row["step"], row["logged"]) for row in rows if "logged" in row} >= {(spike, 7.5)}
    assert [row["step"] for row in rows if row.get("what") == "NaN or infinite"] == [nan]
    assert len(rows) < 1500


def test_thinning_keeps_both_ends_and_the_mean_keeps_a_line():
    steps = np.arange(1001.0)
    line = Series("loss", steps, 2 - steps / 1000)
    assert extremes(line, 7).steps[[0, -1]].tolist() == [0, 1000]
    smoothed = trend(line, 11)
    assert smoothed.losses[:-1] == pytest.approx(2 - smoothed.steps[:-1] / 1000)


@pytest.mark.parametrize(
    "losses", [[np.nan] * 5, [0.0] * 5, [1.0], [2, 1e30, np.inf], [1, -1, -3], [1e-300, 1e300]]
)
@pytest.mark.parametrize("view", [View(), View(log=True), View(steps=(0.2, 0.4))])
def test_any_losses_give_a_chart(losses, view):
    result = dx.check_curve(dx.read_curve({"loss": losses}), n_classes=3)
    spec = json.dumps(curve_chart(result, view).to_dict(), allow_nan=False)
    assert "ln K" in spec


def test_an_overlay_does_not_grow_with_the_runs():
    curves = [dx.read_curve(training_log(seed, 5000), name=f"run {seed}") for seed in range(40)]
    panel = curves_section(several([dx.check_curve(curve) for curve in curves])).panel("train")
    assert "of 40 runs" in panel.caption
    assert len(json.dumps(chart_spec(panel.charts[0]()))) < 500_000


def test_a_run_that_blows_up_at_once_leaves_the_others_in_the_chart():
    blown = Series("loss", np.arange(12.0), np.geomspace(2, 1e35, 12))
    healthy = Series("loss", np.arange(12.0), np.geomspace(2, 0.2, 12))
    shown = range_for([blown, healthy], [])
    assert shown.share_below(2) - shown.share_below(0.2) > 0.2
