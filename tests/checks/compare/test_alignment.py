"""Two runs are aligned row by row and class by class, or refused."""

import numpy as np
import pytest
from scipy import stats

import diagnostics as dx
from tests.helpers import multilabel, pets


def test_ids_in_another_order():
    table = pets(rows=300, scale=1.3)
    before = dx.read(pets(rows=300))
    after = dx.read(table)
    changes = after.losses - before.losses

    result = dx.compare(before, dx.read(table.sample(frac=1, random_state=0)))
    assert result.paired_by == "id"
    assert result.changes == pytest.approx(changes)
    assert result.p_value == pytest.approx(stats.ttest_rel(after.losses, before.losses).pvalue)
    (worst,) = result.changed_rows(1, gained=False).itertuples()
    assert worst.row == changes.argmax()
    assert worst.second_loss == pytest.approx(after.losses[worst.row])


@pytest.mark.parametrize("table", [pets(rows=50).drop(columns="id"), multilabel(rows=50)])
def test_classes_in_another_order(table):
    run = dx.read(table)
    other = dx.read(table.iloc[:, ::-1])
    assert list(other.classes) == list(run.classes)[::-1]

    result = dx.compare(run, other)
    assert result.paired_by == "position"
    assert result.changes == pytest.approx(np.zeros(50))
    assert result.winner is None


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (pets(rows=50)[:49], "missing"),
        (pets(rows=50)[:49].drop(columns="id"), "differ in their rows"),
        (pets(1, rows=50), "labels .* differ"),
        (pets(rows=50).assign(sample_weight=[1, 2] * 25), "weights .* differ"),
        (multilabel(rows=50), "Compare runs of one task"),
    ],
)
def test_runs_on_other_rows_do_not_pair(other, words):
    with pytest.raises(dx.InputError, match=words):
        dx.compare(dx.read(pets(rows=50)), dx.read(other), paired=True)


def test_runs_that_skip_other_rows_are_refused():
    run = dx.Predictions.from_probabilities([1, 1, 1], [np.nan, 0.6, 0.7])
    other = dx.Predictions.from_probabilities([1, 1, 1], [0.5, 0.6, np.nan])
    with pytest.raises(dx.InputError, match=r"2 \(1 skipped\) against 2 \(1 skipped\)"):
        dx.compare(run, other, paired=True)


def test_weights_may_be_on_another_scale():
    table = pets(rows=50)
    run = dx.read(table.assign(sample_weight=[1, 2] * 25))
    other = dx.read(table.assign(sample_weight=[10, 20] * 25))
    assert dx.compare(run, other).difference == pytest.approx(0)


def test_a_run_without_losses_is_refused():
    table = pets(rows=50)
    p = table.filter(like="p_")
    top_label = table[["label"]].assign(
        predicted=p.idxmax(axis=1).str.removeprefix("p_"), confidence=p.max(axis=1)
    )
    with pytest.raises(dx.InputError, match="comparison of losses cannot be worked out"):
        dx.compare(dx.read(table), dx.read(top_label))
