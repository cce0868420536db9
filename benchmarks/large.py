"""Time and peak memory of the commands that stream, at two sizes ten times apart."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from numpy.random import Generator
from scipy.special import expit

from benchmarks import data
from benchmarks.measure import print_table, process

COMMANDS = {"loss": [], "init": [], "calibration": [], "check": ["--max-loss", "9", "--calibrated"]}


def write_array(random: Generator, folder: Path, rows: int, classes: int) -> list[object]:
    scores, truth = folder / "logits.npy", folder / "labels.npy"
    logits = np.lib.format.open_memmap(scores, "w+", np.float32, (rows, classes))
    labels = np.lib.format.open_memmap(truth, "w+", np.int64, (rows,))
    for part in np.array_split(np.arange(rows), 100):
        labels[part], logits[part] = data.calibrated(random, len(part), classes)
    return [scores, "--labels-file", truth]


def write_table(random: Generator, path: Path, rows: int) -> list[object]:
    schema = pa.schema({"label": pa.int64(), "probability": pa.float64(), "age": pa.int64()})
    writer = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
    with writer(path, schema) as file:
        for _ in range(rows // 10**6):
            labels, logits = data.binary(random, 10**6)
            file.write_table(
                pa.table([labels, expit(logits), random.integers(99, size=10**6)], schema=schema)
            )
    return [path]


def inputs(random: Generator, folder: Path) -> Iterator[tuple[str, list[object]]]:
    for rows, classes in ((54_000, 1000), (540_000, 1000), (1_080_000, 1000), (54_000_000, 10)):
        size = f"{rows * classes * 4 / 2**30:.1f} GB"
        yield f".npy, {rows:,} x {classes:,} ({size})", write_array(random, folder, rows, classes)
    for kind, rows in (("parquet", 6 * 10**6), ("parquet", 6 * 10**7), ("csv", 6 * 10**7)):
        yield f".{kind}, {rows:,} binary rows", write_table(random, folder / f"rows.{kind}", rows)


def main(seed: int) -> None:
    def cells(source: list[object]) -> Iterator[str]:
        for command, options in COMMANDS.items():
            yield str(process("-m", "diagnostics", command, *source, *options))

    with tempfile.TemporaryDirectory() as folder:
        cases = inputs(np.random.default_rng(seed), Path(folder))
        print_table(("input", *COMMANDS), ([name, *cells(source)] for name, source in cases))
