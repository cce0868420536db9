"""How often a calibrated model is flagged, and how often one with too large logits is."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

import diagnostics as dx
from benchmarks import data
from benchmarks.measure import print_table

TASKS = (
    "binary",
    "binary, weak",
    "binary, 2% positive",
    "binary, weighted",
    "10 classes",
    "5 labels",
)


def simulated(random: Generator, task: str, rows: int, scale: float) -> dx.Predictions:
    weights = random.lognormal(size=rows) if "weighted" in task else None
    if task == "10 classes":
        labels, logits = data.calibrated(random, rows, 10)
    elif task == "5 labels":
        logits = random.normal(-1, 2, (rows, 5))
        labels = random.random((rows, 1)) < expit(logits)  # one draw a row ties the labels together
    else:
        spread, shift = {"binary, weak": (0.7, 0), "binary, 2% positive": (1.2, -4.5)}.get(
            task, (2, 0)
        )
        labels, logits = data.binary(random, rows, spread, shift)
    return dx.Predictions.from_logits(labels, scale * logits, weights=weights)


def flagged(random: Generator, task: str, rows: int, scale: float, runs: int) -> float:
    results = (dx.check_calibration(simulated(random, task, rows, scale)) for _ in range(runs))
    return sum(result.verdict != "pass" for result in results) / runs


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    cases = [(rows, 1.0, 1000) for rows in (60, 150, 500, 1500, 5000)] + [
        (50_000, 1.0, 200),
        (1500, 1.5, 500),
    ]
    print_table(
        (
            "task",
            *(f"{rows:,} rows" + f", logits x {scale}" * (scale != 1) for rows, scale, _ in cases),
        ),
        ((task, *(f"{flagged(random, task, *case):.1%}" for case in cases)) for task in TASKS),
    )
