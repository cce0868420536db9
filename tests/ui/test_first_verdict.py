"""A large run's overview gives the verdict on its loss while the other checks still run."""

import re

import pytest

from diagnostics.checks import overview
from diagnostics.errors import InputError
from tests.helpers import pets
from tests.ui.helpers import start, text


@pytest.fixture(scope="module")
def overconfident():
    return pets(rows=34_000, scale=1.5).filter(regex="^(label|p_)").to_parquet()


def banners(app):
    html = " ".join(element.proto.body for element in app.get("html"))
    return re.findall(r'"dx-verdict dx-(\w+)" role="status"><[^>]*>([^<]*)', html)


def test_it_is_no_pass_for_the_whole(overconfident, monkeypatch):
    def stop(*_, **__):
        raise InputError("Stopped before the calibration.")

    monkeypatch.setattr(overview, "check_calibration", stop)
    app = start(a_parquet=overconfident)
    assert banners(app) == [("note", "So far")]
    assert "The loss is" in text(app)
    assert text(app).count("Checking…") == 3


def test_the_whole_verdict_takes_its_place(overconfident):
    app = start(a_parquet=overconfident)
    assert banners(app) == [("fail", "Fail")]
    assert "Checking…" not in text(app)
    assert "Still working" not in text(app)
