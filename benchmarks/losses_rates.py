"""Verdicts and slices on runs that have a loss for each row, and no scores."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.random import Generator

import diagnostics as dx
from benchmarks import data
from benchmarks.measure import print_table

WORDS = 50_000
TEXTS = 50
TABLES = 300
ROWS = 2000


def verdicts(random: Generator, tokens: int, loss: float) -> list[str]:
    """The shares of texts that pass, get no verdict and are blamed. Tokens follow Zipf's law."""
    tones: Counter[str] = Counter()
    for _ in range(TEXTS):
        shares = 1 / np.arange(1, WORDS + 1) ** random.uniform(1.0, 1.2)
        labels = random.choice(WORDS, tokens, p=shares / shares.sum())
        losses = random.gamma(4, loss / 4, tokens)
        tones[dx.check_loss(dx.Predictions.from_losses(losses, labels)).tone] += 1
    counts = (tones["pass"], tones["note"], tones["warn"] + tones["fail"])
    return [f"{count / TEXTS:.0%}" for count in counts]


def finds_a_slice(random: Generator, case: str) -> bool:
    """On long-tailed losses beside features that, but for a planted slice, say nothing of them."""
    features = data.features(random, ROWS, 5)
    losses = random.gamma(0.3, size=ROWS)
    options: dict[str, Any] = {}
    if case == "weighted":
        options["weights"] = random.exponential(size=ROWS)
    if case == "groups of 20":
        groups = np.arange(ROWS) // 20
        features = features.iloc[groups]
        losses *= random.lognormal(0, 0.7, ROWS)[groups]
        options["group"] = groups
    if case == "one region costs 3 times as much":
        losses[features.region == "north"] *= 3
    run = dx.Predictions.from_losses(losses, extra=features, **options)
    return bool(dx.find_slices(run).slices)


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    print_table(
        ("loss", "tokens", "pass", "cannot tell", "blamed"),
        (
            (loss, tokens, *verdicts(random, tokens, loss))
            for loss in (4, 7, 9, 11)
            for tokens in (50, 500, 5000)
        ),
    )
    cases = ("plain", "weighted", "groups of 20", "one region costs 3 times as much")
    print_table(
        ("losses", "with a slice"),
        (
            (case, f"{np.mean([finds_a_slice(random, case) for _ in range(TABLES)]):.1%}")
            for case in cases
        ),
    )
