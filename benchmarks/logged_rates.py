"""How often a logged loss gets its true variant, and how often another number gets one by luck."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.special import softmax
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

import diagnostics as dx
from benchmarks.fitted import MODELS, TABLES, out_of_fold
from benchmarks.measure import print_table
from diagnostics.checks.loss import LoggedResult, LossResult, explain_logged
from diagnostics.maths.arrays import Array

_DIGITS = (2, 3, 4, 5, 6)
_NUMBERS = 20  # of each unrelated kind, for each run
_KERAS_CLIP = 1e-7

_ROWS = (
    "true variant among those that fit",
    "true variant named as the explanation",
    "true variant taken for the plain loss",
    "only a wrong variant named",
    "random number explained",
    "random number blamed on a fault",
    "random number given a guess",
    "loss of other rows explained",
    "loss of other rows blamed on a fault",
)


def true_variants(random: Generator, labels: Array, p: Array) -> Iterator[tuple[str, float]]:
    """A finding's code with the number that such code would print, by scikit-learn or by hand."""
    classes = p.shape[1]
    loss = log_loss(labels, p)
    one_hot = np.eye(classes)[labels]
    smoothing = random.choice([0.05, 0.1, 0.2])
    smoothed = one_hot * (1 - smoothing) + smoothing / classes
    clipped = p.clip(_KERAS_CLIP, 1 - np.finfo(np.float32).eps)
    balanced = compute_sample_weight("balanced", labels)
    if classes == 2:  # Keras's binary loss takes the positive's probability
        clipped[:, 0] = 1 - clipped[:, 1]

    yield "label-smoothing", -(smoothed * np.log(clipped)).sum(axis=1).mean()
    yield "softmax-twice", log_loss(labels, softmax(p, axis=1))
    yield "negated-loss", -loss
    if classes > 2:
        yield "bce-not-ce", log_loss(one_hot.ravel(), clipped.ravel())
    yield "loss-in-bits", loss / np.log(2)
    yield "summed-loss", log_loss(labels, p, normalize=False)
    yield "scaled-loss", loss / random.choice([2, 4, 8])
    yield "class-weights", log_loss(labels, p, sample_weight=balanced)


def _answer(result: LossResult, value: float, digits: int) -> LoggedResult:
    return explain_logged(result, f"{value:.{digits - 1}e}")


def _of_true_variant(answer: LoggedResult, code: str) -> list[bool]:
    fits = code in {fit.code for fit in answer.fits}
    is_explained = answer.outcome == "explained"
    is_plain = any(finding.code == "logged-matches" for finding in answer.findings)
    return [fits, fits and is_explained, is_plain, is_explained and not fits]


def outcomes(random: Generator, labels: Array, p: Array) -> Iterator[tuple[str, int, bool]]:
    """For one run: a row of the table, a number of digits, and whether that row's event came."""
    result = dx.check_loss(dx.Predictions.from_probabilities(labels, p))
    loss = log_loss(labels, p)
    variants = list(true_variants(random, labels, p))
    row_losses = -np.log(p[np.arange(len(p)), labels].clip(np.finfo(float).eps))
    for digits in _DIGITS:
        for code, value in variants:
            events = _of_true_variant(_answer(result, value, digits), code)
            for row, event in zip(_ROWS, events, strict=False):
                yield row, digits, event
        for _ in range(_NUMBERS):
            answer = _answer(result, loss * 10 ** random.uniform(-1, 1), digits)
            yield "random number explained", digits, answer.outcome == "explained"
            yield "random number blamed on a fault", digits, answer.verdict != "pass"
            yield "random number given a guess", digits, answer.outcome == "unsure"
            answer = _answer(result, random.choice(row_losses, len(p)).mean(), digits)
            yield "loss of other rows explained", digits, answer.outcome == "explained"
            yield "loss of other rows blamed on a fault", digits, answer.verdict != "pass"


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    events: dict[tuple[str, int], list[bool]] = defaultdict(list)
    for make in TABLES.values():
        table = make(random)
        for model in MODELS:
            p = out_of_fold(random, table, model)
            for row, digits, event in outcomes(random, table.labels, p):
                events[row, digits].append(event)

    lines = []
    for row in _ROWS:
        rates = [f"{np.mean(events[row, digits]):.1%}" for digits in _DIGITS]
        lines.append((row, len(events[row, _DIGITS[0]]), *rates))
    print_table(("", "numbers", *(f"{digits} digits" for digits in _DIGITS)), lines)
