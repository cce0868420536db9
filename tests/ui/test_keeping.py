"""What a visitor has loaded is kept, within limits, and freed when they are away."""

import gc
import re
import weakref
from pathlib import Path

import pytest

from diagnostics.ui import memory, uploads
from diagnostics.ui.workspace import MOST_IN_MEMORY, WORKSPACES
from tests.helpers import pets
from tests.ui.helpers import ONE_ROW, PAGES, click, drop, go, space_of, start, text


@pytest.fixture(autouse=True)
def no_other_visitors():
    while WORKSPACES:
        WORKSPACES.popitem()[1].clear()


def paths_of(app):
    return [Path(upload) for upload in space_of(app).uploads]


@pytest.mark.parametrize("page", PAGES)
def test_an_idle_visitors_runs_are_freed_and_read_again(page):
    table = pets(rows=600, scale=2).to_csv(index=False)
    app = go(start(a_csv=table, b_csv=table), page)
    space = space_of(app)
    before = text(app)
    runs = [weakref.ref(loaded.run) for loaded in space.runs.values()]
    memory.free_idle(space.used + memory.SECONDS_IN_MEMORY - 1)
    assert all(file.is_in_memory for file in space.all_files)
    memory.free_idle(space.used + memory.SECONDS_IN_MEMORY + 1)
    gc.collect()
    assert [run() for run in runs] == [None, None]
    assert text(app.run()) == before


def test_files_are_deleted_after_a_day_unused():
    app = start(a_csv=ONE_ROW)
    (path,) = paths_of(app)
    used = space_of(app).used
    memory.free_idle(used + memory.SECONDS_KEPT - 1)
    assert path.exists()
    memory.free_idle(used + memory.SECONDS_KEPT + 1)
    assert not path.exists()
    assert "Or try an example" in text(app.run())


def test_closing_deletes_a_run_and_its_labels():
    app = start(p_csv="probability\n.9\n.2", y_csv="label\n1\n0")
    paths = paths_of(app)
    assert [path.exists() for path in paths] == [True, True]
    click(go(app, "runs"), "Close")
    assert [path.exists() for path in paths] == [False, False]


def test_old_files_rest_and_are_not_lost():
    app = start(**{f"f{index}_csv": ONE_ROW for index in range(MOST_IN_MEMORY + 1)})
    oldest, *others = space_of(app).all_files
    assert not oldest.is_in_memory
    assert all(file.is_in_memory for file in others)
    assert len(oldest.runs()) == 1


def test_a_file_that_is_gone_on_return_says_so_and_can_be_closed():
    app = start(a_csv=ONE_ROW)
    space_of(app).rest()
    paths_of(app)[0].unlink()
    assert "a.csv" in text(app.run())
    assert "The loss is" not in text(app)
    assert not space_of(click(go(app, "runs"), "Close")).files


@pytest.mark.parametrize("limit", ["MOST_BYTES_A_VISITOR", "MOST_BYTES_IN_ALL"])
def test_the_disk_has_a_limit(monkeypatch, limit):
    monkeypatch.setattr(uploads, limit, 1.5 * len(ONE_ROW))
    app = drop(start(a_csv=ONE_ROW), b_csv=ONE_ROW)
    assert "b.csv" in text(app)
    assert "would pass the limit" in text(app)
    assert len(paths_of(app)) == 1
    is_shared = limit == "MOST_BYTES_IN_ALL"
    assert ("would pass the limit" in text(start(c_csv=ONE_ROW))) == is_shared


@pytest.mark.parametrize("name", ["D:run.csv", "run 12:30.csv", 'a<b>"c|d?*.csv'])
def test_an_upload_is_kept_under_a_name_that_windows_takes(name):
    upload = uploads.keep(name, b"", [])
    assert upload.name == name
    assert re.fullmatch(r"[\w ]+\.csv", Path(upload).name)
    upload.delete()
