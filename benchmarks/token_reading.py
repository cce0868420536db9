"""Time and peak memory of reading ten million tokens and their losses."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from numpy.random import Generator

from benchmarks.measure import duration, print_table, process

DOCUMENTS = 10_000
LENGTH = 1_000
WORDS = 50_000
READ = "import sys, diagnostics as dx; assert dx.read(sys.argv[1]).census.rows == 10**7"


def tokens(random: Generator) -> pa.Table:
    """Words by Zipf's law. The commonest ones need quotes in a CSV file."""
    words = pa.array([",", "\n", '"', *(f" w{number}" for number in range(WORDS - 3))])
    shares = 1 / np.arange(1, WORDS + 1)
    rows = DOCUMENTS * LENGTH
    columns = {
        "document": np.repeat(np.arange(DOCUMENTS), LENGTH),
        "position": np.tile(np.arange(LENGTH), DOCUMENTS),
        "token": words.take(random.choice(WORDS, rows, p=shares / shares.sum())),
        "logprob": -random.exponential(3, rows).astype(np.float32),
    }
    return pa.table(columns)


def files(random: Generator, folder: Path) -> Iterator[Path]:
    table = tokens(random)
    starts = np.arange(DOCUMENTS + 1) * LENGTH
    lists = {
        name: pa.ListArray.from_arrays(starts, table[column].chunk(0))
        for name, column in (("tokens", "token"), ("token_logprobs", "logprob"))
    }
    tables = {
        "rows.parquet": table,
        "rows.csv": table,
        "shuffled.parquet": table.take(random.permutation(table.num_rows)),
        "lists.parquet": pa.table(lists),
    }
    for name, own in tables.items():
        write = pyarrow.csv.write_csv if name.endswith(".csv") else pyarrow.parquet.write_table
        write(own, folder / name)
        yield folder / name


def main(seed: int) -> None:
    def row(path: Path) -> list[str]:
        elapsed, peak = process("-c", READ, path)
        return [path.name, duration(elapsed), f"{peak:.0f} MB"]

    with tempfile.TemporaryDirectory() as folder:
        paths = files(np.random.default_rng(seed), Path(folder))
        print_table(("file", "read and counted", "peak memory"), map(row, paths))
