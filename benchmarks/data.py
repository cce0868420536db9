"""Seeded synthetic predictions."""

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, softmax

from diagnostics.maths.arrays import Array


def calibrated(
    random: Generator, rows: int, classes: int, spread: float = 2.0
) -> tuple[Array, Array]:
    """Labels, and the float32 logits that they were drawn from."""
    logits = random.standard_normal((rows, classes), np.float32) * np.float32(spread)
    parts = np.array_split(logits, max(logits.size // 2**22, 1))
    drawn = [(part + random.gumbel(size=part.shape)).argmax(axis=1) for part in parts]
    return np.concatenate(drawn), logits


def binary(
    random: Generator, rows: int, spread: float = 2.0, shift: float = 0.0
) -> tuple[Array, Array]:
    logits = random.normal(shift, spread, rows)
    return (random.random(rows) < expit(logits)).astype(np.int64), logits


def separated(random: Generator, rows: int, classes: int, margin: float) -> tuple[Array, Array]:
    """Labels, and the true probabilities of a model that tells the classes apart by `margin`."""
    labels = random.integers(classes, size=rows)
    evidence = random.standard_normal((rows, classes))
    evidence[np.arange(rows), labels] += margin
    return labels, softmax(margin * evidence, axis=1)


def flipped(random: Generator, labels: Array, classes: int, rate: float) -> Array:
    other = (labels + random.integers(1, classes, len(labels))) % classes
    return np.where(random.random(len(labels)) < rate, other, labels)


def features(random: Generator, rows: int, columns: int) -> pd.DataFrame:
    """A region, an age, a day, and then numbers and categories in turn."""
    table = {
        "region": random.choice(["north", "south", "east", "west", "islands"], rows),
        "age": random.integers(18, 80, rows),
        "day": np.datetime64("2024-01-01") + random.integers(365, size=rows),
    }
    for index in range(len(table), columns):
        levels = [f"kind {level}" for level in range(2 + index)]
        table[f"x{index}"] = (
            random.choice(levels, rows) if index % 2 else random.lognormal(size=rows).round(3)
        )
    return pd.DataFrame(table)


def with_weak_slice(random: Generator, table: pd.DataFrame) -> tuple[Array, Array]:
    """Binary labels and probabilities. The model is no use on the north's rows over 65."""
    labels, logits = binary(random, len(table), 4)
    weak = ((table.region == "north") & (table.age > 65)).to_numpy()
    return np.where(weak, random.integers(2, size=len(table)), labels), expit(logits)


def predictions_table(labels: Array, logits: Array) -> pd.DataFrame:
    table = pd.DataFrame(softmax(logits, axis=1)).add_prefix("p_")
    table.insert(0, "label", labels)
    return table
