"""Choosing rows on the loss page's charts."""

import pytest

import diagnostics as dx
from diagnostics.checks.rows import RowFilter
from diagnostics.views.sections.loss import describe_filter
from diagnostics.views.sections.loss_charts import brushed
from diagnostics.views.sections.loss_histogram import LossAxis
from tests.helpers import pets


@pytest.mark.parametrize("log", [True, False])
@pytest.mark.parametrize(("first", "last"), [(0, 4), (5, 30)])
def test_a_brush_selects_the_rows_of_its_bars(log, first, last):
    result = dx.check_loss(dx.read(pets()), unit="bits")
    bars = result.histogram(log=log)
    rows = bars.right + bars.wrong
    chosen = brushed(result, log, bars.low[first] * 1.001, bars.high[last] * 0.999)
    assert result.select(chosen).matched == rows[first : last + 1].sum()


@pytest.mark.parametrize("log", [True, False])
def test_a_brush_can_select_the_infinite_rows(log):
    result = dx.check_loss(dx.Predictions.from_probabilities([1, 1, 1, 0], [0.9, 0, 0.4, 0.2]))
    axis = LossAxis.of(result, log)
    only_infinite = brushed(result, log, axis.infinite_start, axis.infinite_end)
    everything = brushed(result, log, axis.low, axis.infinite_end)
    only_finite = brushed(result, log, axis.low, axis.high)
    assert result.select(only_infinite).table.row.tolist() == [1]
    assert result.select(everything).matched == 4
    assert result.select(only_finite).matched == 3


def test_the_caption_names_the_chosen_confusion():
    result = dx.check_loss(dx.read(pets()))
    costliest = result.confusions.iloc[0]
    chosen = RowFilter(confusions=(int(costliest.name),))
    caption = describe_filter(result, chosen, result.select(chosen))
    expected = f"{costliest.rows} rows with '{costliest.label}' taken for '{costliest.predicted}'"
    assert expected in caption
