"""The dashboard and the report in a real Chromium, served from a built wheel."""

import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import diagnostics as dx
from benchmarks import browser
from diagnostics.views.output import html
from diagnostics.views.section import KeyNumber
from tests.helpers import pets

IMAGE = "odd.png"  # rendered as Markdown, the last class would ask our own server for it
ODD = ("=1+1", "</script><b>x</b>", f"![]({IMAGE})")
CHART = "[data-testid=stVegaLiteChart]"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run = [sys.executable, "-m"]
    subprocess.run(
        [*run, "build", "--no-isolation", "-o", folder, Path(__file__).parents[2]],
        check=True,
        capture_output=True,
    )
    subprocess.run(
        [*run, "pip", "install", "--no-deps", "--target", folder / "site", *folder.glob("*.whl")],
        check=True,
        capture_output=True,
    )
    command = [sys.executable, str(folder / "site" / "bin" / "diagnostics")]
    with browser.served(
        command=command, folder=folder, environment={"PYTHONPATH": str(folder / "site")}
    ) as (address, _):
        yield address


@pytest.fixture
def odd_file(tmp_path):
    table = pets(scale=2, classes=ODD)
    table.loc[0, [f"p_{name}" for name in ODD]] = 0.5
    table.loc[0, f"p_{table.label[0]}"] = 0  # an infinite loss
    table.to_csv(tmp_path / "odd.csv", index=False)
    return tmp_path / "odd.csv"


def requests_of(page):
    """A list that grows by each address that the page asks for."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    return requests


def assert_charts_draw(page, least):
    charts = page.locator(CHART).locator("visible=true")
    expect(charts.nth(least - 1)).to_be_visible(timeout=30_000)
    for chart in charts.all():
        chart.locator(".role-mark path[d]:not([d=''])").first.wait_for(state="attached")
        assert "NaN" not in chart.inner_html()
    assert page.get_by_test_id("stException").count() == 0


def test_a_deep_link_works_on_a_cold_server(chromium, url):
    page = browser.visit(chromium, f"{url}/entropy")
    expect(page.locator("h1")).to_have_text("Entropy explorer")
    expect(page.get_by_test_id("stSidebarNav")).to_contain_text("Suspect labels")
    assert_charts_draw(page, 3)


def test_it_listens_on_loopback_alone(url):
    port = int(url.rpartition(":")[2])
    table = Path("/proc/net/tcp")
    if not table.exists():
        pytest.skip("needs /proc")
    hosts = []
    for line in table.read_text().splitlines():
        _, address, _, state, *_ = line.split()
        is_listening = state == "0A"
        if is_listening and address.endswith(f":{port:04X}"):
            hosts.append(address.partition(":")[0])
    loopback = socket.htonl(0x7F000001)
    assert hosts == [f"{loopback:08X}"]


def test_every_chart_draws_and_nothing_is_fetched(chromium, url, odd_file):
    page = browser.visit(chromium, url)
    requests = requests_of(page)
    browser.upload(page, odd_file)
    browser.go(page, "Runs")
    browser.upload(page, odd_file)
    assert_charts_draw(page, 3)
    expect(page.locator(".dx-quiet").first).to_contain_text(ODD[1])
    charts_of = {"Loss": 4, "Slices": 2, "Suspect labels": 1, "Compare": 3, "Calibration": 2}
    for title, charts in charts_of.items():
        browser.go(page, title)
        assert_charts_draw(page, charts)
    for choice in ("isotonic", "smooth", "What does it cost?", "What fixes it?"):
        browser.choose(page, choice)
        assert_charts_draw(page, 2)
    browser.go(page, "Loss at init")
    browser.choose(page, "An untrained network")
    assert_charts_draw(page, 3)
    assert requests
    for request in requests:
        assert request.startswith((url, "data:", "blob:"))
        assert IMAGE not in request


def test_charts_lead_to_rows(chromium, url, odd_file):
    page = browser.visit(chromium, url)
    browser.upload(page, odd_file)
    browser.go(page, "Loss")
    assert_charts_draw(page, 4)
    box = page.locator(CHART).first.bounding_box()
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 120)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 120, steps=4)
    page.mouse.up()
    expect(page.get_by_text("rows with a loss from")).to_be_visible(timeout=30_000)
    page.locator(CHART).nth(1).locator(".role-mark path").first.click()
    expect(page.get_by_text("rows with class")).to_be_visible(timeout=30_000)
    with page.expect_download() as download:
        page.get_by_text("Download every row's loss").click()
    rows = pd.read_csv(download.value.path())
    assert len(rows) == 3000
    assert "'=1+1" in set(rows.label)


def test_the_report_draws_offline(chromium, odd_file, tmp_path):
    dx.write_report(dx.read(odd_file), tmp_path / "report.html")
    page = chromium.new_page()
    requests = requests_of(page)
    page.goto((tmp_path / "report.html").as_uri())
    assert requests == [(tmp_path / "report.html").as_uri()]
    assert page.locator("svg").count() >= 8
    assert all(chart.locator(".role-mark path").count() for chart in page.locator("svg").all())
    assert ODD[1] in page.inner_text("body")
    assert page.locator("script, img").count() == 0

    for width in (1280, 800, 390):
        page.set_viewport_size({"width": width, "height": 900})
        scales = page.locator("svg:visible").evaluate_all(
            "charts => charts.map(chart => chart.getScreenCTM().a)"
        )
        assert len(scales) == page.locator(".dx-chart").count()  # each chart once
        assert 0.85 < min(scales) <= max(scales) < 1.25
        assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize(("width", "lines"), [(960, [6]), (790, [3, 3]), (358, [2, 2, 2])])
def test_no_key_number_is_left_over(chromium, width, lines):
    numbers = html.key_numbers_html([KeyNumber("Loss", "0.693")] * 6)
    page = chromium.new_page()
    page.set_content(f'{html.styles()}<div style="width: {width}px">{numbers}</div>')
    tops = page.locator(".dx-figure").evaluate_all("all => all.map(each => each.offsetTop)")
    assert list(Counter(tops).values()) == lines
