"""The table of every row lines up with what was given."""

import numpy as np

import diagnostics as dx
from diagnostics.checks.row_tables import all_rows


def test_padding_keeps_its_place(random):
    labels = np.array([[0, 2, -100], [-100, 1, 1]])
    logits = random.normal(size=(2, 3, 4))
    (table,) = all_rows(dx.Predictions.from_logits(labels, logits), "bits")
    rows = table.to_pandas()
    expected = dx.sample_losses(labels, logits=logits, unit="bits")
    np.testing.assert_allclose(rows.loss, expected.ravel())
    assert rows.position.tolist() == [0, 1, 2, 0, 1, 2]
    assert rows.skipped.dropna().to_dict() == {2: "ignored label", 3: "ignored label"}
