"""Choosing rows on the loss page's charts."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics.checks.rows import RowFilter, chosen_rows
from diagnostics.views.sections.loss import loss_section
from diagnostics.views.sections.loss_axis import LossAxis, brush_for, brushed, clicked, placed_bars
from diagnostics.views.sections.loss_charts import pair_names
from diagnostics.views.sections.loss_choice import describe_filter
from tests.helpers import multilabel, pets

POSITIVES = {
    "zero and infinite": [1, 1, 1, 0.8, 0.6, 0.2, 0],
    "tiny": [1 - 1e-10, 1 - 1e-9, 0.5, 0.01],
    "all zero": [1, 1],
    "all infinite": [0, 0],
    "alike": [0.7, 0.7],
}


def of_positives(probabilities):
    run = dx.Predictions.from_probabilities(
        [1] * len(probabilities), np.array(probabilities, float)
    )
    return dx.check_loss(run, unit="bits")


def bars_of(result, log=True):
    return placed_bars(result, LossAxis.of(result, log))


def caption_of(result, chosen):
    return describe_filter(result, chosen, result.select(chosen))


@pytest.mark.parametrize("log", [True, False])
@pytest.mark.parametrize(("first", "last"), [(0, 4), (5, 20)])
def test_a_brush_selects_the_rows_of_its_bars(log, first, last):
    result = dx.check_loss(dx.read(pets()), unit="bits")
    bars = bars_of(result, log)
    touched = bars.iloc[first : last + 1]
    chosen = brushed(bars, touched.low.min() * 1.001, touched.high.max() * 0.999)
    assert result.select(chosen).matched == (touched.right + touched.wrong).sum()


@pytest.mark.parametrize("log", [True, False])
@pytest.mark.parametrize("kind", POSITIVES)
def test_each_row_is_behind_one_bar(kind, log):
    result = of_positives(POSITIVES[kind])
    bars = bars_of(result, log)
    rows = []
    for key, bar in bars.iterrows():
        chosen = clicked(bars, key)
        behind = result.select(chosen).table
        assert len(behind) == bar.right + bar.wrong + bar.infinite
        rows += behind.row.tolist()
        if chosen.limits_loss:
            assert brush_for(bars, chosen) == [bar.low, bar.high]
    assert sorted(rows) == list(range(result.rows))


@pytest.mark.parametrize(("kind", "name"), [("zero and infinite", "0"), ("tiny", "≈ 0")])
def test_losses_below_the_axis_stand_apart(kind, name):
    result = of_positives(POSITIVES[kind])
    axis = LossAxis.of(result, log=True)
    assert axis.zero_name == name
    bars = bars_of(result)
    assert bars.high.iloc[0] < axis.low
    for key, bar in bars[bars.infinite == 0].iloc[1:].iterrows():
        losses = result.select(clicked(bars, key)).table.loss
        assert losses.between(bar.low, bar.high).all()


def test_captions_say_when_nothing_is_chosen():
    result = of_positives(POSITIVES["zero and infinite"])
    bars = bars_of(result)
    assert caption_of(result, clicked(bars, 0)) == "3 rows with a loss of 0."
    assert caption_of(result, brushed(bars, 1.0, 1.1)).startswith("No row has a loss")
    assert caption_of(result, RowFilter(labels=(0,))) == "There is no row with class '0'."


def test_infinite_rows_lead_the_rankings():
    p = np.array([[0.01, 0.99, 0], [0.02, 0.98, 0], [0.1, 0.9, 0], [0.9, 0.1, 0]])
    result = dx.check_loss(dx.Predictions.from_probabilities([0, 0, 1, 2], p))
    assert result.by_class.infinite_rows.to_dict() == {2: 1, 0: 0, 1: 0}
    assert result.by_class.index.tolist() == [2, 0, 1]
    assert result.confusions.label.tolist() == ["2", "0"]
    section = loss_section(result)
    assert "Without the 1 row of infinite loss" in section.panel("concentration").caption
    assert "share of finite loss" in section.panel("class_table").table().frame


def test_a_chosen_label_ranks_the_brushed_rows():
    table = multilabel()
    run = dx.read(table)
    chosen = RowFilter(low=0.3, high=0.5, labels=(2,))
    worst = dx.check_loss(run, unit="bits").select(chosen)
    own = -np.log2(table.p_c.where(table.label_c == 1, 1 - table.p_c))
    expected = own[(run.losses >= 0.3) & (run.losses < 0.5)]
    assert worst.table.its_loss.tolist() == pytest.approx(expected.nlargest(100).tolist())
    assert worst.table.loss.between(0.3 / np.log(2), 0.5 / np.log(2)).all()
    (download,) = chosen_rows(run, chosen, "bits")
    assert download["its_loss"].to_pylist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("pattern", ["{}: LONG", "LONG: {}", "LONG {} LONG"])
def test_long_names_keep_what_sets_them_apart(pattern):
    names = pd.Series([pattern.replace("LONG", "very long " * 9).format(n) for n in ("ab", "cd")])
    first, _ = pair_names(names, names[::-1])
    left, right = first.split(" → ")
    assert "ab" in left
    assert "cd" in right
    assert len(left) <= 60


def test_the_caption_names_the_chosen_confusion():
    result = dx.check_loss(dx.read(pets()))
    costliest = result.confusions.iloc[0]
    chosen = RowFilter(confusions=(int(costliest.name),))
    caption = describe_filter(result, chosen, result.select(chosen))
    expected = f"{costliest.rows} rows with '{costliest.label}' taken for '{costliest.predicted}'"
    assert expected in caption
