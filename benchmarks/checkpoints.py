"""What it costs to compare many checkpoints, at the command line and in a real browser."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks import browser, data
from benchmarks.measure import duration, print_table, process

ROWS = 10_000
CLASSES = 10
CHECKPOINTS = (10, 25, 50, 100)


def write(random: Generator, path: Path, checkpoints: int) -> Path:
    """One table of all epochs. The model learns, and then grows both sure and noisy."""
    labels, logits = data.calibrated(random, ROWS, CLASSES)
    noise = random.standard_normal(logits.shape, np.float32)
    tables = []
    for epoch in range(1, checkpoints + 1):
        done = epoch / checkpoints
        table = data.predictions_table(labels, 3 * done * (logits + done * noise))
        tables.append(table.assign(id=table.index, epoch=epoch))
    pd.concat(tables).to_parquet(path, index=False)
    return path


def _rows(random: Generator, folder: Path) -> Iterator[list[object]]:
    for checkpoints in CHECKPOINTS:
        path = write(random, folder / "epochs.parquet", checkpoints)
        elapsed, peak = process("-m", "diagnostics", "compare", path, "--runs", "epoch")
        with browser.served(path) as (url, _), browser.chromium() as chromium:
            page = browser.visit(chromium, url)
            before = browser.TRAFFIC[page].size
            first_time = browser.go(page, "Compare")
            sent = browser.TRAFFIC[page].size - before
            page.get_by_text("Loss by checkpoint").wait_for()
            in_bits = browser.choose(page, "bits")
        on_page = [duration(first_time), duration(in_bits), f"{sent / 1000:.0f} kB"]
        yield [checkpoints, duration(elapsed), f"{peak:.0f} MB", *on_page]


def main(seed: int) -> None:
    header = ("checkpoints", "command", "its memory", "Compare page", "a change of unit", "sent")
    with tempfile.TemporaryDirectory() as name:
        print_table(header, _rows(np.random.default_rng(seed), Path(name)))
