"""The Compare page picks the comparison, and its downloads are whole."""

import pandas as pd
import pytest

import diagnostics as dx
from tests.helpers import pets
from tests.ui.helpers import find, go, space_of, start, text


@pytest.fixture
def downloads(monkeypatch):
    """Each download's label and table, by its name."""
    offered = {}

    def offer(label, table, name):
        offered[name] = (label, table())

    monkeypatch.setattr("diagnostics.ui.downloads.of_several", offer)
    return offered


def compared(**tables):
    files = {f"{name}_csv": table.to_csv(index=False) for name, table in tables.items()}
    return go(start(**files), "compare")


def test_more_checkpoints_than_stay_in_memory(downloads):
    app = compared(**{f"epoch{n}": pets(rows=300, scale=n / 2) for n in range(10, 0, -1)})
    assert "from 'epoch1.csv' to 'epoch10.csv'" in text(app)
    assert not app.selectbox  # the page has no use for the header's picker
    result = dx.compare_runs([loaded.run for loaded in space_of(app).runs.values()])
    assert result.headline in text(app)
    label, rows = downloads["Rows that are never learned"]
    assert label == f"Download all {len(rows)}"
    assert len(rows) == result.never_learned > 50


def test_models_are_ranked():
    app = compared(**{f"model{n}": pets(rows=100, scale=n) for n in (1, 2, 3)})
    assert "has the lowest loss" in text(app)
    assert "one model in training" not in text(app)


def test_the_rows_that_gained_and_lost_are_all_the_rows(downloads):
    compared(old=pets(rows=300), new=pets(rows=300, scale=2))
    rows = pd.concat(table.to_pandas() for _, table in downloads.values())
    assert sorted(rows.row) == list(range(300))


def test_test_is_set_against_train_whichever_came_first():
    app = compared(test=pets(1, 100), train=pets(2, 300))
    assert "Unpaired, as the rows differ: the loss of 'test.csv'" in text(app)


def test_shuffled_rows_are_refused_until_they_are_called_separate():
    table = pets(rows=100).drop(columns="id")
    app = compared(a=table, b=table.sample(frac=1, random_state=0))
    assert "say so with the box “Separate samples”" in text(app)
    find(app.checkbox, "Separate samples").check().run()
    assert "Unpaired, as asked" in text(app)
