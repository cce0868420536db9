"""A language model's losses on up to ten million tokens, in every front end."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.random import Generator

from benchmarks import browser
from benchmarks.measure import Usage, duration, print_table, process

TOKENS = (10_000, 1_000_000, 10_000_000)
DOCUMENT_LENGTH = 1000
VOCABULARY = 50_000
QUOTED = [",", "\n", '"']  # the commonest tokens, which need quotes in a CSV file
READ = "import sys, diagnostics as dx; assert dx.read(sys.argv[1]).census.rows == int(sys.argv[2])"


def text(random: Generator, tokens: int) -> pa.Table:
    """A made-up text, whose words follow Zipf's law, with a model's guess at each."""
    spellings = random.integers(ord("a"), ord("z") + 1, (VOCABULARY - len(QUOTED), 6), np.uint8)
    words = pa.array([*QUOTED, *(" " + bytes(word).decode() for word in spellings)])
    shares = 1 / np.arange(1, VOCABULARY + 1)
    ids, expected = random.choice(VOCABULARY, (2, tokens), p=shares / shares.sum())
    documents, positions = np.divmod(np.arange(tokens), DOCUMENT_LENGTH)
    places = {"document": documents, "position": positions}
    return pa.table(places | {"token": words.take(ids), "expected": words.take(expected)})


def scored(random: Generator, table: pa.Table, mean_loss: float) -> pa.Table:
    losses = random.exponential(mean_loss, len(table)).astype(np.float32)
    return table.append_column("loss", pa.array(losses))


def _command(*arguments: object) -> Usage:
    return process("-m", "diagnostics", *arguments)


def _front_ends(random: Generator, folder: Path) -> Iterator[list[object]]:
    first = folder / "small.parquet"
    second = folder / "large.parquet"
    for tokens in TOKENS:
        table = text(random, tokens)
        pq.write_table(scored(random, table, 3.5), first)
        pq.write_table(scored(random, table, 3.2), second)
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


def _formats(random: Generator, folder: Path) -> Iterator[list[object]]:
    tokens = max(TOKENS)
    table = scored(random, text(random, tokens), 3).drop_columns("expected")
    starts = np.arange(0, tokens + 1, DOCUMENT_LENGTH)
    lists = {
        "tokens": pa.ListArray.from_arrays(starts, table["token"].chunk(0)),
        "token_logprobs": pa.ListArray.from_arrays(starts, -table["loss"].to_numpy()),
    }
    tables = {
        "rows.parquet": table,
        "rows.csv": table,
        "shuffled.parquet": table.take(random.permutation(tokens)),
        "lists.parquet": pa.table(lists),
    }
    for name, own in tables.items():
        write = pyarrow.csv.write_csv if name.endswith(".csv") else pq.write_table
        write(own, folder / name)
        yield [name, process("-c", READ, folder / name, tokens)]


def main(seed: int) -> None:
    commands = ("`loss`", "`report`", "`compare`")
    pages = ("upload to overview", "Loss page", "other documents", "Compare page", "most sent")
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as name:
        print_table(("tokens", *commands, *pages), _front_ends(random, Path(name)))
        print_table((f"{max(TOKENS):,} tokens", "read and counted"), _formats(random, Path(name)))
