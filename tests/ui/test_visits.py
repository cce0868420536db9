"""Visits in a real Chromium: coming back, other visitors, the owner, and errors."""

import re
import time
from pathlib import Path
from types import SimpleNamespace

import joblib
import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from benchmarks import browser
from diagnostics.ui import owner
from tests.helpers import pets

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    output = tmp_path_factory.mktemp("server") / "printed.txt"
    with browser.served(output=output) as (url, pid):
        deadline = time.monotonic() + 60
        while "owner=" not in output.read_text() and time.monotonic() < deadline:
            time.sleep(0.1)
        link = re.search(r"http\S+owner=\w+", output.read_text())[0]
        yield SimpleNamespace(url=url, pid=pid, link=link)


@pytest.fixture
def pets_file(write):
    return write(pets(rows=500).to_csv(index=False), "pets.csv")


@pytest.fixture
def model_and_table(tmp_path):
    features, labels = load_iris(return_X_y=True, as_frame=True)
    joblib.dump(LogisticRegression(max_iter=500).fit(features, labels), tmp_path / "m.joblib")
    features.assign(label=labels).to_csv(tmp_path / "iris.csv", index=False)
    return tmp_path / "m.joblib", tmp_path / "iris.csv"


def body(page):
    return expect(page.locator("body"))


def test_work_survives_a_reload_back_and_a_second_tab(chromium, server, write):
    page = browser.visit(chromium, server.url)
    browser.upload(page, write("y,old,new\n1,.5,.9\n0,.5,.2"))
    browser.choose(page, "new")
    browser.choose(page, "bits")
    body(page).to_contain_text("0.2370 bits")
    browser.go(page, "Loss")
    page.reload()
    body(page).to_contain_text("0.2370 bits")
    page.goto("about:blank")
    page.go_back()
    body(page).to_contain_text("0.2370 bits")
    second_tab = page.context.new_page()
    second_tab.goto(server.url)
    body(second_tab).to_contain_text("0.2370 bits")


def test_a_file_is_its_visitors_alone(chromium, server, pets_file):
    page = browser.visit(chromium, server.url)
    browser.upload(page, pets_file)
    body(page).to_contain_text("pets.csv")
    other = browser.visit(chromium, f"{server.url}/runs")
    body(other).to_contain_text("Or try an example")
    assert "pets.csv" not in other.inner_text("body")
    assert "diagnostics-" not in page.evaluate("document.cookie")


def test_the_owner_runs_a_model_in_one_click(chromium, server, model_and_table):
    page = browser.visit(chromium, server.link)
    assert "owner" not in page.url
    browser.upload(page, *model_and_table)
    browser.choose(page, "I trust this file")
    body(page).to_contain_text("probabilities from m.joblib")


@pytest.mark.parametrize("query", ["", "?owner=", f"?owner={'0' * 64}"])
def test_a_visitor_without_the_secret_cannot(chromium, server, model_and_table, query):
    page = browser.visit(chromium, f"{server.url}/{query}")
    browser.upload(page, *model_and_table)
    body(page).to_contain_text("diagnostics serve iris.csv --model m.joblib --trust-pickle")
    assert "I trust this file" not in page.inner_text("body")


def test_the_secret_is_not_in_the_process_list(server):
    process = Path(f"/proc/{server.pid}")
    if not process.exists():
        pytest.skip("needs /proc")
    secret = server.link.rpartition("=")[2].encode()
    assert secret not in (process / "cmdline").read_bytes() + (process / "environ").read_bytes()


def test_the_browser_is_opened_on_a_private_file(monkeypatch, tmp_path):
    opened = []
    options = {"server.headless": False, "browser.serverAddress": "localhost"}
    monkeypatch.setattr(owner.st, "get_option", options.get)
    monkeypatch.setattr(owner.webbrowser, "open", opened.append)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    with owner.invited():
        (page,) = tmp_path.glob("*/*.html")
        assert owner.link() in page.read_text()
        assert page.parent.stat().st_mode & 0o077 == 0
        while not opened:
            time.sleep(0.01)
    assert opened == [page.as_uri()]
    assert not page.exists()


def test_an_error_is_in_view_and_no_old_verdict(chromium, server, pets_file, write):
    page = browser.visit(chromium, server.url)
    page.set_viewport_size({"width": 1280, "height": 800})
    browser.upload(page, pets_file)
    browser.go(page, "Runs")
    page.get_by_text("What should my file look like?").scroll_into_view_if_needed()
    page.locator(".st-key-drop").scroll_into_view_if_needed()
    browser.upload(page, write("label,p_0,p_1\n0,.5,.5\n1,.5,oops", "bad.csv"))
    expect(page.get_by_text("bad.csv, line 3")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("status")).to_have_count(0)


def test_a_failed_correction_is_in_view(chromium, server, pets_file):
    page = browser.visit(chromium, server.url)
    page.set_viewport_size({"width": 1280, "height": 600})
    browser.upload(page, pets_file)
    browser.go(page, "Runs")
    page.get_by_text("Correct how it is read").click()
    for typo in ("regoin", "rgeion"):
        page.get_by_label("Only rows where").fill(f"{typo}=north")
        browser.choose(page, "Read it this way")
        expect(page.get_by_role("alert").filter(has_text=typo)).to_be_in_viewport()


def test_leaving_the_page_loses_no_file_that_is_being_read(chromium, server, pets_file, write):
    page = browser.visit(chromium, server.url)
    browser.upload(page, pets_file)
    browser.go(page, "Runs")
    browser.upload(page, write(pets(rows=6000).filter(regex="^[^p]").to_csv(), "table.csv"))
    page.get_by_text("Fit random forest").click()
    body(page).to_contain_text("Fitting fold")
    page.get_by_test_id("stSidebarNav").get_by_text("Loss", exact=True).click()
    body(page).to_contain_text("Still reading table.csv")
    body(page).to_contain_text("out-of-fold probabilities")


def test_uploads_are_deleted_when_the_server_stops(chromium, pets_file, tmp_path):
    (tmp_path / "temporary").mkdir()
    with browser.served(environment={"TMPDIR": str(tmp_path / "temporary")}) as (url, _):
        browser.upload(browser.visit(chromium, url), pets_file)
        assert list(tmp_path.glob("temporary/*/pets.csv"))
    assert not list(tmp_path.glob("temporary/*/pets.csv"))
