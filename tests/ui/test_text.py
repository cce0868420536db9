"""The coloured text on the Loss page, in Compare and in the report, in a real Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import diagnostics as dx
from benchmarks import browser
from tests.helpers import stories, tokenized, words

MARKUP = '<img src=x onerror="alert(1)"> **bold** &amp;\n\t\x1b[31m </div>$x$'
FIRST_TICK_BOX = {"x": 16, "y": 52}
HOVER = "element => getComputedStyle(element, '::after').content"


@pytest.fixture(scope="module")
def url():
    with browser.served() as (address, _):
        yield address


def upload(chromium, url, folder, **tables):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    page = browser.visit(chromium, url)
    browser.upload(page, *(folder / f"{name}.csv" for name in tables))
    return page


def test_documents_are_read_worst_first_and_a_long_one_opens(chromium, url, tmp_path):
    texts = stories() | {"<i>long</i>": stories(1, 1, 900)["story 0"]}
    table = tokenized(texts, words)
    table.loc[table.document == "<i>long</i>", "loss"] += 3
    page = upload(chromium, url, tmp_path, tokens=table)
    browser.go(page, "Loss")
    names = page.locator(".dx-passage b")
    worst_first = list(table.groupby("document").loss.mean().sort_values().index[::-1])
    expect(names).to_have_text(worst_first[:5])
    browser.answered(page, page.get_by_test_id("stPagination").get_by_text("2").click)
    expect(names).to_have_text(worst_first[5:10])
    browser.answered(page, page.get_by_test_id("stPagination").get_by_text("1").click)
    browser.choose(page, "Read the whole document")
    expect(names).to_have_text(["<i>long</i>"])
    assert page.locator(".dx-text").text_content().replace("↵", "") == texts["<i>long</i>"]
    browser.choose(page, "Close")
    expect(names).to_have_text(worst_first[:5])


def test_a_ticked_row_is_shown_in_its_text_without_scores(chromium, url, tmp_path):
    page = upload(chromium, url, tmp_path, tokens=tokenized(stories(), words))
    browser.go(page, "Loss")
    passages = page.locator(".dx-passage")
    expect(passages).to_have_count(5)
    grid = page.get_by_test_id("stDataFrame").locator("visible=true").first
    grid.hover(position=FIRST_TICK_BOX)
    grid.click(position=FIRST_TICK_BOX, delay=100)
    expect(passages).to_have_count(6, timeout=30_000)


def test_compare_colours_the_text_for_the_better_run(chromium, url, tmp_path):
    first = tokenized(stories(), words)
    second = tokenized(stories(), list, scale=2)
    page = upload(chromium, url, tmp_path, first=first, second=second)
    browser.go(page, "Compare")
    expect(page.get_by_text("'first.csv' is better, by")).to_contain_text("bits per byte")
    assert page.locator(".dx-text [class^=dx-blue]").count() > 50
    assert page.locator(".dx-text [class^=dx-orange]:not(.dx-orange0)").count() == 0


def test_text_stays_text_in_the_report_and_tells_its_loss_on_hover(chromium, tmp_path):
    tokens = words(MARKUP)
    table = pd.DataFrame({"token": tokens, "loss": 2.5, "expected": '"><b>'})
    dx.write_report(dx.read(table), tmp_path / "report.html")
    page = chromium.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    text = page.locator(".dx-text")
    assert text.text_content() == MARKUP.replace("\n", "↵\n").replace("\x1b", "\\x1b")
    assert text.locator("img, b, div").count() == 0
    token = text.locator("span").first
    assert token.evaluate(HOVER) == "none"
    token.hover()
    assert "loss 2.50 nats, probability 8.2%" in token.evaluate(HOVER)
    assert 'expected “\\"><b>”' in token.evaluate(HOVER)
