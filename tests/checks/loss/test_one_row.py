"""One row of a run, as the entropy explorer gets it."""

import numpy as np
import pytest

import diagnostics as dx
from benchmarks import data
from diagnostics import limits
from diagnostics.checks.loss import row_distributions


def test_a_row_is_found_by_its_number():
    run = dx.Predictions.from_probabilities([1, -100, 0], [0.9, 0.5, 0.25])
    table = row_distributions(run, 2).table
    assert table.P.tolist() == [1, 0]
    assert table.Q.tolist() == [0.75, 0.25]
    with pytest.raises(dx.InputError, match="Row 1 is not among"):
        row_distributions(run, 1)


def test_pooling_many_classes_keeps_the_loss(random):
    labels, logits = data.calibrated(random, 5, 30)
    run = dx.Predictions.from_logits(labels, logits)
    table = row_distributions(run, 3).table
    assert table.outcome.iloc[-1] == "21 others"
    assert dx.cross_entropy(table.P, table.Q) == pytest.approx(run.losses[3], rel=1e-5)


def test_the_worst_label_stands_for_a_multilabel_row():
    run = dx.Predictions.from_probabilities(
        [[1, 1, 0]], [[0.9, 0.25, 0.0]], classes=["a", "b", "c"], task="multilabel"
    )
    expected = {"outcome": ["not b", "b"], "P": [0, 1], "Q": [0.75, 0.25]}
    assert row_distributions(run, 0).table.to_dict("list") == expected
    chosen = row_distributions(run, 0, label=0)
    assert chosen.table.Q.tolist() == pytest.approx([0.1, 0.9])
    assert "mean over its labels. Below is 'a'" in chosen.caption("nats")


@pytest.mark.parametrize("with_a_share", [3, 12, 29, 30])
def test_a_soft_row_keeps_its_loss(random, with_a_share):
    labels = np.zeros((4, 30))
    labels[:, :with_a_share] = random.dirichlet(np.ones(with_a_share), 4)
    run = dx.Predictions.from_logits(labels, random.normal(0, 3, (4, 30)))
    table = row_distributions(run, 2).table
    assert dx.cross_entropy(table.P, table.Q) == pytest.approx(run.losses[2], rel=1e-6)


def test_a_large_logit_keeps_its_finite_loss():
    table = row_distributions(dx.Predictions.from_logits([0, 1], [60.0, 1.0]), 0).table
    assert dx.cross_entropy(table.P, table.Q) == pytest.approx(60)


def test_scores_that_were_written_over_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_COPIED_BYTES", 0)
    logits = np.array([[2.0, 0.0, 1.0], [0.0, 3.0, 1.0]])
    run = dx.Predictions.from_logits([0, 1], logits)
    logits[:] = 0
    with pytest.raises(dx.InputError, match="was changed"):
        row_distributions(run, 0)
