"""Each page on a file that has a loss for each row, and no scores."""

import pytest

import diagnostics as dx
from tests.helpers import pets
from tests.ui.helpers import drop, find, go, space_of, start, text

TABLE = pets(rows=600)
LOSSES = TABLE[["label", "region", "age"]].assign(nll=dx.read(TABLE).losses)


@pytest.mark.parametrize("table", [LOSSES, LOSSES.drop(columns="label")])
def test_each_page_answers_or_says_what_it_needs(table):
    app = start(losses_csv=table.to_csv(index=False))
    run = space_of(app).run
    assert dx.diagnose(run).headline in text(app)
    assert dx.check_loss(run).headline in text(go(app, "loss"))
    assert dx.find_slices(run).headline in text(go(app, "slices"))
    for page in ("calibration", "labels", "entropy"):
        assert "Export the logits" in text(go(app, page))

    go(app, "init")
    find(app.number_input, "The model's classes, or the size of its vocabulary").set_value(10).run()
    assert "Expect a first loss near 2.303" in text(app)
    space_of(app).loaded.file.trained = False
    assert "too low for a first loss" in text(app.run())

    drop(app, sure_csv=pets(rows=600, scale=3).to_csv(index=False))
    assert "'losses.csv' is better" in text(go(app, "compare"))
