"""Drive the dashboard in this process, with no browser."""

import re
from html import unescape
from pathlib import Path

from streamlit.testing.v1 import AppTest

from diagnostics.ui.workspace import VISITOR, WORKSPACES

ROOT = Path(__file__).parents[2]
PAGES = sorted(path.stem for path in (ROOT / "pages").glob("*.py"))
ZONES = ("Predictions", "A training log")
ONE_ROW = "label,probability\n1,0.7"


def start(**files):
    """A new visitor's home page, after dropping these files."""
    app = AppTest.from_file(ROOT / "tests" / "app.py", default_timeout=120).run()
    if files:
        drop(app, **files)
    return app


def drop(app, **files):
    """Drop files together. The keyword a_csv gives the content of a.csv."""
    if not _drop_zones(app):
        go(app, "runs")
    (zone,) = _drop_zones(app)
    for keyword, content in files.items():
        stem, _, ending = keyword.rpartition("_")
        if isinstance(content, str):
            content = content.encode()
        zone.upload(f"{stem}.{ending}", content)
    return app.run()


def _drop_zones(app):
    return [zone for zone in app.file_uploader if zone.label.startswith(ZONES)]


def space_of(app):
    return WORKSPACES[app.session_state[VISITOR]]


def go(app, page):
    return app.switch_page(str(ROOT / "pages" / f"{page}.py")).run()


def click(app, label):
    return find(app.button, label).click().run()


def find(elements, label):
    return next(element for element in elements if element.label == label)


def text(app):
    """What a visitor reads in the page's HTML: no stylesheet, no script and no tags."""
    assert not app.exception
    html = " ".join(element.proto.body for element in app.get("html"))
    html = re.sub(r"<(style|script)>.*?</\1>", "", html, flags=re.DOTALL)
    return unescape(re.sub(r"<[^>]*>", " ", html))
