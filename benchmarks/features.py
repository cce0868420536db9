"""Every feature, through Python, the command line and the dashboard, from a Parquet file."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from playwright.sync_api import Browser
from scipy.special import expit, softmax

import diagnostics as dx
from benchmarks import browser, data
from benchmarks.measure import duration, print_table, process, seconds
from diagnostics.runs.run import Run

INPUTS = [
    *((rows, 2, "text labels, weights") for rows in (10**3, 10**5, 10**6)),
    *((rows, 10, "float64 probabilities") for rows in (10**3, 10**5, 10**6)),
    *((rows, 10, "multilabel") for rows in (10**3, 10**5, 10**6)),
    *((rows, 1000, "float32 logits") for rows in (10**3, 10**5)),
]
CALLS: dict[str, Callable[[Run, Run], object]] = {
    "loss": lambda run, _: str(dx.check_loss(run)),
    "init": lambda run, _: str(dx.check_init(run)),
    "calibration": lambda run, _: str(dx.check_calibration(run)),
    "slices": lambda run, _: str(dx.find_slices(run)),
    "labels": lambda run, _: str(dx.find_suspect_labels(run)),
    "compare": lambda run, other: str(dx.compare(run, other)),
    "check": lambda run, _: str(dx.check_gates(run, max_loss=9, calibrated=True)),
    "report": lambda run, _: dx.write_report(run, Path(tempfile.gettempdir(), "benchmark.html")),
}
PAGES = ("Loss", "Calibration", "Slices", "Suspect labels")


def table(random: Generator, rows: int, classes: int, style: str) -> pd.DataFrame:
    labels, logits = data.calibrated(random, rows, classes)
    logits *= 1.2
    if style == "multilabel":
        flags = pd.DataFrame(random.random(logits.shape) < expit(logits)).astype("int8")
        scored = flags.add_prefix("label_").join(pd.DataFrame(logits).add_prefix("logit_"))
    elif classes == 2:
        names, p = np.array(["ham", "spam"])[labels], softmax(logits, axis=1)[:, 1]
        scored = pd.DataFrame({"label": names, "p_spam": p, "sample_weight": random.random(rows)})
    elif "float64" in style:
        scored = data.predictions_table(labels, logits.astype(np.float64))
    else:
        scored = pd.DataFrame(logits).add_prefix("logit_").join(pd.Series(labels, name="label"))
    return scored.join(data.features(random, rows, 5))


def in_python(path: Path) -> Iterator[float]:
    yield seconds(lambda: dx.read(path), 2)
    other = dx.read(path)
    for call in CALLS.values():
        run = dx.read(path)
        yield seconds(lambda call=call, run=run: call(run, other), 1)  # type: ignore[misc]


def on_the_command_line(path: Path) -> Iterator[float]:
    more = {
        "compare": [path],
        "check": ["--max-loss", 9, "--calibrated"],
        "report": ["-o", path.with_suffix(".html")],
    }
    return (process("-m", "diagnostics", name, path, *more.get(name, []))[0] for name in CALLS)  # type: ignore[misc]


def in_the_dashboard(chromium: Browser, url: str, path: Path) -> Iterator[float]:
    page = browser.visit(chromium, url)
    yield browser.upload(page, path)
    yield from (browser.go(page, title) for title in PAGES)
    browser.go(page, "Calibration")
    yield browser.choose(page, "What fixes it?")
    browser.go(page, "Runs")
    browser.upload(page, path)
    yield browser.go(page, "Compare")
    browser.go(page, "Loss at init")
    yield browser.choose(page, "An untrained network")
    page.context.close()


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        paths = {
            f"{rows:,} x {classes:,}, {style}": Path(folder, f"{index}.parquet")
            for index, (rows, classes, style) in enumerate(INPUTS)
        }
        for case, path in zip(INPUTS, paths.values(), strict=True):
            table(random, *case).to_parquet(path)
        list(in_python(next(iter(paths.values()))))  # imports are no feature's cost

        def show(header: list[str], timer: Callable[[Path], Iterator[float]]) -> None:
            print_table(
                header, ([name, *map(duration, timer(path))] for name, path in paths.items())
            )

        show(["Python", "read", *CALLS], in_python)
        show(["command line", *CALLS], on_the_command_line)
        forget = {"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": "5"}
        with browser.served(environment=forget) as (url, _), browser.chromium() as chromium:
            header = ["dashboard", "upload to overview", *PAGES, "recalibrate", "Compare", "init"]
            show(header, lambda path: in_the_dashboard(chromium, url, path))
