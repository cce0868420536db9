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

_DIGITS = (3, 4, 5, 6)
_NUMBERS = 10  # of each unrelated kind, for each run
_KERAS_CLIP = 1e-7
_BATCH = 48  # leaves every table a short last batch

Rates = dict[str, dict[int, list[tuple[bool, bool]]]]  # two events a number, by kind and digits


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

    yield "loss-in-bits", loss / np.log(2)
    yield "summed-loss", log_loss(labels, p, normalize=False)
    yield "scaled-loss", loss / random.choice([2, 4, 8])
    yield "label-smoothing", -(smoothed * np.log(clipped)).sum(axis=1).mean()
    yield "class-weights", log_loss(labels, p, sample_weight=balanced)
    yield "softmax-twice", log_loss(labels, softmax(p, axis=1))
    if classes == 2:
        yield "sigmoid-twice", log_loss(labels, softmax(p * [0, 1], axis=1))
    else:
        yield "bce-not-ce", log_loss(one_hot.ravel(), clipped.ravel())


def unrelated_numbers(random: Generator, labels: Array, p: Array) -> Iterator[tuple[str, float]]:
    """Numbers whose cause cannot be seen in the rows, so that any explanation is luck."""
    logits = np.log(p.clip(np.finfo(float).eps))
    losses = -logits[np.arange(len(p)), labels]
    noisy = softmax(logits + random.normal(0, random.uniform(0.2, 1), p.shape), axis=1)
    batches = np.split(random.permutation(losses), range(_BATCH, len(p), _BATCH))

    yield "a tenth to ten times the loss", losses.mean() * 10 ** random.uniform(-1, 1)
    yield "a penalty of 1% to 100%", losses.mean() * (1 + 10 ** random.uniform(-2, 0))
    yield "noise on the logits, as from dropout", log_loss(labels, noisy)
    yield "other rows", random.choice(losses, len(p)).mean()
    yield "a mean of shuffled batches' means", np.mean([batch.mean() for batch in batches])


def _answer(result: LossResult, value: float, digits: int) -> LoggedResult:
    return explain_logged(result, f"{value:.{digits - 1}e}")


def _named_and_sure(answer: LoggedResult, code: str) -> tuple[bool, bool]:
    is_named = any(fit.code == code for fit in answer.fits)
    return is_named, is_named and answer.outcome == "explained"


def _explained_and_blamed(answer: LoggedResult) -> tuple[bool, bool]:
    """A clip is no false cause: scikit-learn's loss, which these numbers start from, has one."""
    has_cause = any(fit.code != "clipped-loss" for fit in answer.fits)
    return has_cause and answer.outcome == "explained", answer.verdict != "pass"


def _print(heading: str, rates: Rates) -> None:
    lines = []
    for kind, by_digits in rates.items():
        shares = [np.mean(by_digits[digits], axis=0) for digits in _DIGITS]
        cells = [f"{first:.1%} ({second:.1%})" for first, second in shares]
        lines.append((kind, len(by_digits[_DIGITS[0]]), *cells))
    print_table((heading, "numbers", *(f"{digits} digits" for digits in _DIGITS)), lines)


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    found: Rates = defaultdict(lambda: defaultdict(list))
    by_luck: Rates = defaultdict(lambda: defaultdict(list))
    for make in TABLES.values():
        table = make(random)
        for model in MODELS:
            p = out_of_fold(random, table, model)
            result = dx.check_loss(dx.Predictions.from_probabilities(table.labels, p))
            for code, value in true_variants(random, table.labels, p):
                for digits in _DIGITS:
                    answer = _answer(result, value, digits)
                    found[code][digits].append(_named_and_sure(answer, code))
            for _ in range(_NUMBERS):
                for kind, value in unrelated_numbers(random, table.labels, p):
                    for digits in _DIGITS:
                        answer = _answer(result, value, digits)
                        by_luck[kind][digits].append(_explained_and_blamed(answer))
    _print("variant: named (and not as a guess)", found)
    _print("other number: explained (and as a fault)", by_luck)
