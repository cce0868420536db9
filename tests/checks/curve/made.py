"""Curves with a known shape, and what was found in them."""

import numpy as np

import diagnostics as dx
from diagnostics.runs.curve import Curve, Series

STEPS = 1200
EPOCH = 60


def falling(start=2.303, end=0.3, pace=100, steps=STEPS):
    return end + (start - end) * np.exp(-np.arange(steps) / pace)


def batches(trend, seed=0, spread=0.15):
    """Batch losses around a trend: never negative, and with a longer tail upward."""
    shape = spread**-2
    return trend * np.random.default_rng(seed).gamma(shape, 1 / shape, len(trend))


def by_step(losses, validation=None, first=1, **fields):
    """`validation` has a value for each step, of which each epoch's last is logged."""
    steps = np.arange(len(losses), dtype=float) + first
    if validation is not None:
        ends = slice(EPOCH - 1, None, EPOCH)
        validation = Series("val", steps[ends], np.asarray(validation, float)[ends])
    train = Series("loss", steps, np.asarray(losses, float))
    return Curve(train=train, validation=validation, **fields)


def by_epoch(train=None, validation=None):
    def series(losses):
        if losses is None:
            return None
        return Series("loss", np.arange(1.0, len(losses) + 1), np.asarray(losses, float))

    return Curve(train=series(train), validation=series(validation), step_word="epoch")


def check(curve, classes=10, **keywords):
    """`classes` is their number, their counts, or None."""
    keyword = "class_counts" if np.ndim(classes) else "n_classes"
    return dx.check_curve(curve, **{keyword: classes}, **keywords)


def problems(result):
    return {finding.code for finding in result.findings if finding.is_problem}


def notes(result):
    return {finding.code for finding in result.findings if not finding.is_problem}


def marked(result, code):
    return [mark.step for mark in result.marks if mark.code == code]


def levels(result):
    return {level.name: level.loss for level in result.levels}
