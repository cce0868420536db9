"""Choosing, downloading and exploring rows on the Loss page, in a real Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks import browser
from tests.helpers import multilabel, pets

CHART = "[data-testid=stVegaLiteChart]"
GRID = "[data-testid=stDataFrame]"


@pytest.fixture(scope="module")
def url():
    with browser.served() as (address, _):
        yield address


def loss_page(chromium, url, table, path):
    table.to_csv(path, index=False)
    page = browser.visit(chromium, url)
    page.set_viewport_size({"width": 1280, "height": 2200})
    browser.upload(page, path)
    browser.go(page, "Loss")
    return page


def let_charts_settle(page):
    """The browser draws them after the server has answered, and a click meanwhile is lost."""
    for chart in page.locator(CHART).all():
        chart.locator(".role-mark path").first.wait_for(state="attached")
    page.wait_for_timeout(500)


def click_bar(page, chart):
    let_charts_settle(page)
    browser.answered(page, page.locator(CHART).nth(chart).locator(".role-mark path").first.click)


def click_cell(page, x, y, clicks=1):
    page.locator(f"{GRID} .dvn-scroller").first.click(
        position={"x": x, "y": y}, click_count=clicks, delay=50
    )


def assert_shows(page, text):
    expect(page.get_by_text(text)).to_be_visible(timeout=15_000)


def test_choices_combine_and_are_kept_and_downloaded(chromium, url, tmp_path):
    page = loss_page(chromium, url, pets(rows=600).assign(note="=1+1"), tmp_path / "pets.csv")
    click_bar(page, 2)
    assert_shows(page, "taken for")
    click_bar(page, 1)
    assert_shows(page, "rows with class")
    let_charts_settle(page)
    browser.answered(page, lambda: page.locator(CHART).first.click(position={"x": 700, "y": 120}))
    assert_shows(page, "and a loss from")
    caption = page.get_by_text("and a loss from").inner_text()
    browser.answered(page, page.reload)
    assert_shows(page, caption)
    let_charts_settle(page)

    with page.expect_download() as download:
        page.get_by_text("or as Parquet").first.click()
    assert download.value.suggested_filename == "pets-chosen-losses-nats.parquet"
    rows = pd.read_parquet(download.value.path())
    assert caption.startswith(f"{len(rows)} rows")
    assert set(rows.note) == {"=1+1"}

    page.locator(GRID).hover()
    expect(page.locator(GRID).get_by_label("Search")).to_be_visible()
    expect(page.locator(GRID).get_by_role("button", name="Download")).to_have_count(0)
    browser.choose(page, "Show all rows")
    assert_shows(page, "of 600 rows. To narrow them")


def test_the_explorer_opens_the_chosen_label_and_keeps_edits(chromium, url, tmp_path):
    page = loss_page(chromium, url, multilabel(), tmp_path / "tags.csv")
    click_bar(page, 1)
    label = page.get_by_text("ranked by the loss of the label").inner_text().split("'")[1]
    browser.answered(page, lambda: click_cell(page, 16, 52))
    browser.choose(page, "Open the ticked row in the entropy explorer")
    assert_shows(page, f"Below is '{label}'")

    before = page.get_by_text("Assuming Q costs").inner_text()
    click_cell(page, 300, 52, clicks=2)
    page.locator("#portal input").fill("7")
    browser.answered(page, lambda: page.keyboard.press("Enter"))
    assert_shows(page, "Undo my edits")
    edited = page.get_by_text("Assuming Q costs").inner_text()
    assert edited != before
    browser.go(page, "Runs")
    browser.go(page, "Entropy explorer")
    assert_shows(page, edited)
    browser.choose(page, "Undo my edits")
    assert_shows(page, before)
