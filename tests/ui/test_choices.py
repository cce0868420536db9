"""What is chosen on the Compare, Calibration and Slices pages."""

import numpy as np
import pandas as pd

from diagnostics.ui import downloads
from diagnostics.ui.opening import reopen
from tests.helpers import pets
from tests.ui.helpers import ONE_ROW, drop, find, go, space_of, start, text

GOOD = pets(rows=300).to_csv(index=False)
BAD = pets(rows=300, scale=3).to_csv(index=False)


def test_a_second_run_appears_in_place_and_a_correction_keeps_the_sign():
    app = drop(go(start(a_csv=GOOD), "compare"), b_csv=BAD)
    before = text(app)
    assert "higher than that of 'a.csv'" in before
    space = space_of(app)
    for file in space.all_files:
        reopen(space, file.changed(label="label"))
        assert "higher than that of 'a.csv'" in text(app.run())

    find(app.selectbox, "First run").select("b.csv").run()
    space.rest()
    go(app, "runs")
    assert "lower than that of 'b.csv'" in text(go(app, "compare"))


def test_runs_of_another_shape_are_named_and_not_read():
    app = start(odd_csv=ONE_ROW, a_csv=GOOD, b_csv=BAD, c_csv=BAD, newest_csv=ONE_ROW + "\n0,0.1")
    space_of(app).rest()
    shown = text(go(app, "compare"))
    assert "'a.csv' has the lowest loss" in shown
    assert "'odd.csv', 'newest.csv'" in shown
    assert not space_of(app).all_files[0].is_in_memory


def test_calibration_keeps_its_controls_for_a_run_that_is_read_again():
    app = go(start(a_csv=GOOD), "calibration")
    find(app.selectbox, "Probability of").select("cat").run()
    find(app.toggle, "Logit axis, for rare events").set_value(True).run()
    before = text(app)
    assert "logit scale" in before
    go(app, "runs")
    space_of(app).rest()
    assert text(go(app, "calibration")) == before


def test_a_slices_download_holds_all_its_rows(random, monkeypatch):
    offered = {}
    monkeypatch.setattr(
        downloads, "of_run", lambda label, tables, name: offered.update({label: tables})
    )
    region = np.repeat(["north", "south"], [400, 1600])
    labels = random.random(2000) < np.where(region == "north", 0.7, 0.2)
    table = pd.DataFrame({"label": labels.astype(int), "probability": 0.2, "region": region})
    table["probability"] += random.normal(0, 0.02, 2000)
    app = go(start(a_csv=table.to_csv(index=False)), "slices")
    assert "the worst 100 of 400 rows" in text(app)
    (rows,) = offered["Download all 400 rows"](space_of(app).run)
    assert sorted(rows["row"].to_pylist()) == list(range(400))
