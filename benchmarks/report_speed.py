"""What a report costs beyond the loss, by the kind of model, and a leaderboard by its length."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

import diagnostics as dx
from benchmarks import data
from benchmarks.measure import duration, print_table, process, seconds
from diagnostics.maths.arrays import Array

SHAPES = ((10**6, 10), (10**5, 1000))
MODELS = (10, 100, 1000)
ROWS_OF_A_MODEL = 10_000


def tables(random: Generator, rows: int, classes: int) -> Iterator[tuple[str, pd.DataFrame]]:
    labels, logits = data.calibrated(random, rows, classes)

    def table(scores: Array) -> pd.DataFrame:
        return pd.DataFrame(scores).add_prefix("logit_").join(pd.Series(labels, name="label"))

    noise = random.standard_normal(logits.shape, np.float32)
    yield "calibrated", table(logits)
    yield "prior shifted", table(logits + noise[0])
    yield "weak", table(0.3 * logits + 0.7 * noise)
    overconfident = table(1.5 * logits)
    yield "overconfident", overconfident
    patients = pd.Series(random.permutation(rows) // 2, name="patient_id")
    yield "the same, in groups of two", overconfident.join(patients)
    yield "the same, with five features", overconfident.join(data.features(random, rows, 5))


def reports(random: Generator, path: Path) -> Iterator[list[object]]:
    for rows, classes in SHAPES:
        for model, table in tables(random, rows, classes):
            table.to_parquet(path)
            loss, _ = process("-m", "diagnostics", "loss", path)
            report, _ = process("-m", "diagnostics", "report", path, "-o", f"{path}.html")
            times = [duration(loss), duration(report), f"{report / loss:.1f}"]
            yield [f"{rows:,} x {classes:,}, {model}", *times]


def leaderboard(random: Generator, models: int) -> list[object]:
    labels, logits = data.calibrated(random, ROWS_OF_A_MODEL, 10)
    runs = [
        dx.Predictions.from_logits(labels, logits + random.normal(size=logits.shape), name=name)
        for name in map(str, range(models))
    ]
    return [models, duration(seconds(lambda: dx.rank_runs(runs), 1))]


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        header = ("Parquet file", "loss", "report", "times as long")
        print_table(header, reports(random, Path(folder, "run.parquet")))
    leaderboard(random, 2)  # imports are no model's cost
    print_table(("models", "ranking"), (leaderboard(random, models) for models in MODELS))
