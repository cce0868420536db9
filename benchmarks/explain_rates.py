"""Error rates of the slice search and of comparisons, and what the suspect labels find."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

import diagnostics as dx
from benchmarks import data
from benchmarks.measure import print_table
from benchmarks.slice_runs import print_warning_rates
from diagnostics.maths.arrays import Array


def false_slices(random: Generator, rows: int, runs: int) -> float:
    """Overconfident logits give the losses a heavy tail."""
    found = 0
    for _ in range(runs):
        labels, logits = data.binary(random, rows, 4)
        run = dx.Predictions.from_logits(labels, 3 * logits, extra=data.features(random, rows, 8))
        found += bool(dx.find_slices(run).slices)
    return found / runs


def planted_pair_first(random: Generator, rows: int, runs: int) -> float:
    found = 0
    for _ in range(runs):
        table = data.features(random, rows, 8)
        run = dx.Predictions.from_probabilities(*data.with_weak_slice(random, table), extra=table)
        found += any(
            s.rule.startswith("region = north and age > 6") for s in dx.find_slices(run).slices[:1]
        )
    return found / runs


def false_winners(random: Generator, rows: int, runs: int) -> float:
    found = 0
    for _ in range(runs):
        labels, logits = data.binary(random, rows)
        pair = (
            dx.Predictions.from_logits(labels, logits + random.normal(size=rows)) for _ in range(2)
        )
        found += dx.compare(*pair).winner is not None
    return found / runs


def suspect_rows(labels: Array, p: Array, top: int | None = None) -> Array:
    run = dx.Predictions.from_probabilities(labels, p)
    return np.array([suspect.row for suspect in dx.find_suspect_labels(run, top=top).suspects], int)


def _noisy_runs(random: Generator, rate: float) -> Iterator[tuple[str, Array, Array, Array]]:
    from sklearn.datasets import load_digits
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    for classes, margin in ((2, 2.5), (10, 3.3), (100, 4.2)):
        clean, p = data.separated(random, 10_000, classes, margin)
        yield (
            f"{classes} classes, random swaps",
            clean,
            data.flipped(random, clean, classes, rate),
            p,
        )
    pixels, clean = load_digits(return_X_y=True)
    to_next = np.where(random.random(len(clean)) < rate, (clean + 1) % 10, clean)
    for noise, labels in (
        ("random swaps", data.flipped(random, clean, 10, rate)),
        ("swaps to the next class", to_next),
    ):
        p = cross_val_predict(
            LogisticRegression(max_iter=300), pixels / 16, labels, method="predict_proba"
        )
        yield f"digits, fitted on {noise}", clean, labels, p


def _label_rows(random: Generator) -> Iterator[list[str]]:
    """The share of the list that was swapped, and the share of the swapped labels that it has."""
    scores: dict[str, dict[float, list[tuple[float, float]]]] = {}
    for rate in (0.02, 0.05, 0.1, 0.3) * 5:
        for name, clean, labels, p in _noisy_runs(random, rate):
            is_wrong = labels != clean
            listed = suspect_rows(labels, p)
            found = is_wrong[listed].sum()
            shares = (found / max(len(listed), 1), found / is_wrong.sum())
            scores.setdefault(name, {}).setdefault(rate, []).append(shares)
    for name, by_rate in scores.items():
        cells = ["{:.0%} / {:.0%}".format(*np.mean(pairs, axis=0)) for pairs in by_rate.values()]
        yield [name, *cells]


def main(seed: int) -> None:
    random, sizes = np.random.default_rng(seed), (300, 3000, 30_000)
    cases = (
        ("a slice is reported, with none planted", false_slices, 300),
        ("the planted pair comes first", planted_pair_first, 100),
        ("one of two equally good runs wins", false_winners, 2000),
    )
    print_table(
        ("outcome", "runs", *(f"{rows:,} rows" for rows in sizes)),
        (
            (name, runs, *(f"{rate(random, rows, runs):.1%}" for rows in sizes))
            for name, rate, runs in cases
        ),
    )
    print_warning_rates(random)
    print_table(("precision / recall", "2% wrong", "5%", "10%", "30%"), _label_rows(random))
