"""A language model's losses on up to ten million tokens, in every front end."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator

from benchmarks import browser
from benchmarks.measure import duration, print_table, process

TOKENS = (10_000, 1_000_000, 10_000_000)
DOCUMENT_LENGTH = 1000
VOCABULARY = 50_000


def write(random: Generator, folder: Path, tokens: int) -> list[Path]:
    """Two models' losses on one made-up text, whose words follow Zipf's law."""
    spellings = random.integers(ord("a"), ord("z") + 1, (VOCABULARY, 6), np.uint8)
    words = pa.array([" " + bytes(word).decode() for word in spellings])
    shares = 1 / np.arange(1, VOCABULARY + 1)
    ids, expected = random.choice(VOCABULARY, (2, tokens), p=shares / shares.sum())
    documents, positions = np.divmod(np.arange(tokens), DOCUMENT_LENGTH)
    columns = {"document": documents, "position": positions, "token": words.take(ids)}
    paths = [folder / "small.parquet", folder / "large.parquet"]
    for path, mean in zip(paths, (3.5, 3.2), strict=True):
        losses = random.exponential(mean, tokens).astype(np.float32)
        pq.write_table(pa.table(columns | {"loss": losses, "expected": words.take(expected)}), path)
    return paths


def _command(*arguments: object) -> str:
    elapsed, peak = process("-m", "diagnostics", *arguments)
    return f"{duration(elapsed)}, {peak:.0f} MB"


def _rows(random: Generator, folder: Path) -> Iterator[list[object]]:
    for tokens in TOKENS:
        first, second = write(random, folder, tokens)
        commands = [
            _command("loss", first),
            _command("report", first, "-o", folder / "report.html"),
            _command("compare", first, second),
        ]
        with browser.served() as (url, _), browser.chromium() as chromium:
            page = browser.visit(chromium, url)
            traffic = browser.TRAFFIC[page]
            times = [browser.upload(page, first)]
            before = traffic.size
            times.append(browser.go(page, "Loss"))
            sent = traffic.size - before
            times.append(browser.choose(page, "Best first"))
            browser.go(page, "Compare")
            before = traffic.size
            times.append(browser.upload(page, second))
            page.get_by_text("Where each run does better").wait_for()
            sent = max(sent, traffic.size - before)
        yield [f"{tokens:,}", *commands, *map(duration, times), f"{sent / 1000:.0f} kB"]


def main(seed: int) -> None:
    commands = ("`loss`", "`report`", "`compare`")
    pages = ("upload to overview", "Loss page", "other documents", "Compare page", "most sent")
    with tempfile.TemporaryDirectory() as name:
        print_table(("tokens", *commands, *pages), _rows(np.random.default_rng(seed), Path(name)))
