"""Whole commands on a CSV, against the script that one would write for the loss alone."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks import data
from benchmarks.measure import duration, print_table, process

SCRIPT = Path(__file__).with_name("peer_script.py")
REPEATS = 7
ROWS_IN_A_GROUP = 10


def tables(random: Generator) -> Iterator[tuple[str, pd.DataFrame]]:
    for rows in (1000, 10**6):
        table = data.predictions_table(*data.calibrated(random, rows, 10))
        yield f"{rows:,} x 10", table
    patients = random.integers(rows // ROWS_IN_A_GROUP, size=rows)
    yield f"{rows:,} x 10, in groups", table.assign(patient_id=[f"P{n}" for n in patients])


def races(random: Generator, folder: Path) -> Iterator[tuple[str, ...]]:
    path = folder / "predictions.csv"
    for size, table in tables(random):
        table.to_csv(path, index=False)
        theirs, their_peak = process(SCRIPT, path, repeats=REPEATS)
        for command, *options in (["loss"], ["report", "--output", str(folder / "report.html")]):
            ours, our_peak = process("-m", "diagnostics", command, path, *options, repeats=REPEATS)
            yield (
                f"`diagnostics {command}`",
                size,
                f"{duration(ours)}, {our_peak:.0f} MB",
                f"{duration(theirs)}, {their_peak:.0f} MB",
                f"{theirs / ours:.2f}x",
            )


def main(seed: int) -> None:
    header = ("command", "CSV", "ours", "pandas and scikit-learn", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, races(np.random.default_rng(seed), Path(folder)))
