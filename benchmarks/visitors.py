"""The dashboard's latency, traffic and memory, in a real browser. Memory is read from /proc."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from playwright.sync_api import Browser, Page

from benchmarks import browser, data
from benchmarks.measure import duration, print_table

CONTROLS = {
    "unit": ("Loss", "bits", "nats"),
    "loss axis": ("Loss", "linear", "log"),
    "kind of diagram": ("Calibration", "isotonic", "smooth"),
    "calibration tab": ("Calibration", "What does it cost?", "Can I trust it?"),
}
TITLES = ("Loss", "Loss at init", "Calibration", "Slices", "Suspect labels", "Entropy explorer")


def megabytes(pid: int) -> str:
    return f"{int(Path(f'/proc/{pid}/statm').read_text().split()[1]) / 256:.0f} MB"


def write(random: Generator, path: Path, rows: int) -> Path:
    data.predictions_table(*data.calibrated(random, rows, 10)).to_csv(path, index=False)
    return path


def control_times(page: Page) -> Iterator[float]:
    for title, *choices in CONTROLS.values():
        browser.go(page, title)
        yield statistics.median(browser.choose(page, choice) for choice in choices * 4)
    browser.go(page, "Loss")
    bars = page.locator("[data-testid=stVegaLiteChart]").nth(1).locator(".role-mark path")
    yield statistics.median(browser.answered(page, bars.nth(index).click) for index in range(7))


def largest_page(page: Page) -> int:
    sent = [0, browser.TRAFFIC[page].size]
    for title in TITLES:
        browser.go(page, title)
        sent.append(browser.TRAFFIC[page].size)
    return int(np.diff(sent).max())


def latency(chromium: Browser, small: Path, large: Path) -> None:
    with browser.served() as (url, _):
        pages = [browser.visit(chromium, url) for _ in range(2)]
        browser.upload(pages[0], small)
        browser.upload(pages[1], large)
        timed = zip(
            [*CONTROLS, "click on a class"],
            *(list(control_times(page)) for page in pages),
            strict=True,
        )
        rows = [
            (name, duration(few), duration(many), f"{many / few:.2f}x") for name, few, many in timed
        ]
        for page in pages:
            page.context.close()
    print_table(("control", "1,000 rows", "1,000,000 rows", "ratio"), rows)
    with browser.served(large) as (url, _):
        traffic = largest_page(browser.visit(chromium, url))
    most_sent = ("the most that a page sends", f"{traffic / 1000:.0f} kB")
    print_table(("1,000,000 x 10", "measured"), [most_sent])


def training_page(chromium: Browser, random: Generator, folder: Path) -> Iterator[tuple[str, str]]:
    """A log of a million steps alone, and then with a second one to overlay."""
    steps = np.arange(10**6)
    trend = 0.3 + 2 * np.exp(-steps / 10**5)
    held_out = np.where(steps % 100 == 0, trend + 0.05, np.nan)
    with browser.served() as (url, _):
        page = browser.visit(chromium, url)
        for name in ("one log", "a second log"):
            losses = trend * random.lognormal(0, 0.1, len(steps))
            path = folder / f"{name}.csv"
            pd.DataFrame({"step": steps, "loss": losses, "val_loss": held_out}).to_csv(
                path, index=False
            )
            sent_before = browser.TRAFFIC[page].size
            yield f"{name}: from the upload to the page", duration(browser.upload(page, path))
            yield f"{name}: sent", f"{(browser.TRAFFIC[page].size - sent_before) / 1000:.0f} kB"
            scales = ("Log", "Auto") * 3
            times = [browser.choose(page, scale) for scale in scales]
            yield f"{name}: a change of scale", duration(statistics.median(times))


def memory(chromium: Browser, random: Generator, folder: Path) -> Iterator[tuple[str, str]]:
    files = [write(random, folder / f"visitor{i}.csv", 200_000 + i) for i in range(10)]
    with browser.served(environment={"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "5"}) as (
        url,
        pid,
    ):
        page = browser.visit(chromium, url)
        browser.upload(page, write(random, folder / "small.csv", 1000))
        yield "warm, with one small file", megabytes(pid)
        visitors = [browser.visit(chromium, url) for _ in files]
        for visitor, path in zip(visitors, files, strict=True):
            browser.upload(visitor, path)
        texts = [visitor.inner_text("body") for visitor in visitors]
        if any(
            (path.name in text) != (i == j)
            for i, path in enumerate(files)
            for j, text in enumerate(texts)
        ):
            raise RuntimeError("A visitor saw another's file.")
        yield "ten visitors with 200,000 x 10 each, none seeing another's", megabytes(pid)
        for visitor in visitors:
            visitor.context.close()
        time.sleep(8)
        yield "after they left", megabytes(pid)
        for turn in (10, 20):
            for path in files:
                browser.go(page, "Runs")
                browser.upload(page, path)
            time.sleep(3)
            yield f"one visitor, after {turn} such uploads", megabytes(pid)


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as name, browser.chromium() as chromium:
        folder = Path(name)
        latency(
            chromium,
            write(random, folder / "small.csv", 1000),
            write(random, folder / "large.csv", 10**6),
        )
        print_table(("1,000,000 steps", "measured"), training_page(chromium, random, folder))
        print_table(("server", "resident memory"), memory(chromium, random, folder))
