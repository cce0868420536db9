"""The ways in which one training run may be logged."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.training import History, Recipe
from diagnostics.maths.arrays import Array
from diagnostics.runs.curve import Curve, Series

INTERVALS = ("every batch", "one batch in n", "mean of n", "running mean", "mean of an epoch")
_LEAST_POINTS = 20  # n is chosen to leave this many


def logs_of(recipe: Recipe, history: History, random: Generator) -> dict[str, Curve]:
    """A curve for each interval. Some are rounded, lack their epochs, or have a skipped step."""
    losses = history.batch_losses
    steps = np.arange(1.0, len(losses) + 1)
    per_epoch = recipe.steps_per_epoch
    n = min(int(random.choice([5, 10, 20, 50, 100])), max(len(losses) // _LEAST_POINTS, 2))
    decimals = int(random.choice([2, 3, 4, 4, 4, 12]))

    def series(name: str, at: Array, values: Array) -> Series:
        return Series(name, at, values.round(decimals))

    by_step = Curve(
        validation=series("val", steps[per_epoch - 1 :: per_epoch], history.validation_losses),
        epoch_starts=steps[::per_epoch] if random.random() < 0.5 else None,
    )
    with_overflow = losses.copy()
    if random.random() < 0.1:
        with_overflow[random.integers(1, len(losses) - 1, 2)] = np.inf
    running = _running_means(losses, per_epoch)
    every = int(random.choice([1, n]))
    epochs = np.arange(1.0, recipe.epochs + 1)
    curves = (
        replace(by_step, train=series("loss", steps, with_overflow)),
        replace(by_step, train=series("loss", steps[::n], losses[::n])),
        replace(by_step, train=series("loss", steps[n - 1 :: n], _means(losses, n))),
        replace(by_step, train=series("loss", steps[::every], running[::every])),
        Curve(
            train=series("loss", epochs, _means(losses, per_epoch)),
            validation=series("val", epochs, history.validation_losses),
            step_word="epoch",
        ),
    )
    return dict(zip(INTERVALS, curves, strict=True))


def _means(losses: Array, count: int) -> Array:
    whole = len(losses) // count * count
    return np.asarray(losses[:whole].reshape(-1, count).mean(axis=1))


def _running_means(losses: Array, per_epoch: int) -> Array:
    """The mean of the epoch so far, as a progress bar shows it."""
    sums = losses.reshape(-1, per_epoch).cumsum(axis=1)
    return np.asarray((sums / np.arange(1, per_epoch + 1)).ravel())


def resumed(curve: Curve) -> Curve:
    """What a job would log that took the run up halfway."""
    halfway = curve.series["train"].steps[-1] / 2

    def rest(series: Series) -> Series:
        is_late = series.steps > halfway
        return Series(series.name, series.steps[is_late], series.losses[is_late])

    return replace(
        curve,
        train=rest(curve.series["train"]),
        validation=rest(curve.series["validation"]),
        epoch_starts=None,
    )


def write_csv(curve: Curve, path: Path) -> None:
    """With a row for each step, and an empty cell where a series has no point."""
    names = {"train": "train_loss", "validation": "val_loss"}
    columns = {
        names[role]: pd.Series(series.losses.astype(str), index=series.steps.astype(int))
        for role, series in curve.series.items()
    }
    pd.DataFrame(columns).to_csv(path, index_label="step")
