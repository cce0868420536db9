"""What `diagnose` says of really fitted models: as they are, and with each fault planted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, softmax

import diagnostics as dx
from benchmarks.fitted import MODELS, TABLES, Table, out_of_fold
from benchmarks.measure import print_table
from diagnostics.maths.arrays import Array

DRAWS = 5
# A real model may well be overconfident, or biased in a slice. But these accuse the pipeline.
ACCUSATIONS = {
    "classes-permuted",
    "constant-output",
    "labels-are-predictions",
    "prior-shifted",
    "rows-misaligned",
    "sigmoid-twice",
    "softmax-twice",
}
_IMBALANCED = 2.5  # the commonest class against the rarest: with less, resampling shifts little
_ROWS_FOR_SUBTLE_FAULTS = 1000
_LEAST_PROBABILITY = 1e-4  # so that an exact zero has a logit to scale or shift


@dataclass(frozen=True)
class Fit:
    """A model's probabilities for a table's rows, of shape (rows, classes)."""

    random: Generator
    table: Table
    model: str
    p: Array

    @property
    def labels(self) -> Array:
        return self.table.labels

    @property
    def logits(self) -> Array:
        return np.asarray(np.log(np.maximum(self.p, _LEAST_PROBABILITY)))

    def run(self, labels: Array, p: Array, **columns: Array) -> dx.Predictions:
        """As a user would save it: one column for two classes, and some features."""
        scores = p[:, 1] if p.shape[1] == 2 else p
        extra = self.table.columns.assign(**columns)
        return dx.Predictions.from_probabilities(labels, scores, extra=extra)

    def drawn_from(self, p: Array) -> Array:
        """Labels for which these probabilities are exactly right. A patient's rows share a draw."""
        lots = self.random.random(len(p))
        if self.table.patients is not None:
            lots = lots[self.table.patients]
        return np.asarray((p.cumsum(axis=1)[:, :-1] < lots[:, None]).sum(axis=1))


def clean(fit: Fit) -> dx.Predictions:
    return fit.run(fit.labels, fit.p)


def exactly_right(fit: Fit) -> dx.Predictions:
    return fit.run(fit.drawn_from(fit.p), fit.p)


def shuffled(fit: Fit) -> dx.Predictions:
    return fit.run(fit.labels, fit.random.permutation(fit.p))


def rolled(fit: Fit) -> dx.Predictions:
    return fit.run(fit.labels, np.roll(fit.p, 1, axis=1))


def softmax_twice(fit: Fit) -> dx.Predictions:
    return fit.run(fit.labels, softmax(fit.p, axis=1))


def sigmoid_twice(fit: Fit) -> dx.Predictions | None:
    if fit.p.shape[1] > 2:
        return None
    return fit.run(fit.labels, expit(fit.p))


def constant_inputs(fit: Fit) -> dx.Predictions:
    return fit.run(fit.labels, np.tile(fit.p[0], (len(fit.p), 1)))


def echoed(fit: Fit) -> dx.Predictions:
    return fit.run(fit.p.argmax(axis=1), fit.p)


def undersampled(fit: Fit) -> dx.Predictions | None:
    counts = np.bincount(fit.labels)
    if counts.max() < _IMBALANCED * counts.min():
        return None
    return fit.run(fit.labels, out_of_fold(fit.random, fit.table, fit.model, balanced=True))


def scaled(factor: float) -> Callable[[Fit], dx.Predictions | None]:
    def plant(fit: Fit) -> dx.Predictions | None:
        if len(fit.p) < _ROWS_FOR_SUBTLE_FAULTS:
            return None
        labels = fit.drawn_from(softmax(fit.logits, axis=1))
        return fit.run(labels, softmax(factor * fit.logits, axis=1))

    return plant


def biased_region(fit: Fit) -> dx.Predictions | None:
    """In a fifth of the rows, the odds of the last class are 7 times what the model says."""
    if len(fit.p) < _ROWS_FOR_SUBTLE_FAULTS:
        return None
    region = fit.random.choice(list("ABCDE"), len(fit.p))
    true_logits = fit.logits.copy()
    true_logits[region == "A", -1] += 2
    labels = fit.drawn_from(softmax(true_logits, axis=1))
    return fit.run(labels, softmax(fit.logits, axis=1), region=region)


# What is planted, how, and the code that names it.
CASES: list[tuple[str, Callable[[Fit], dx.Predictions | None], str | None]] = [
    ("nothing", clean, None),
    ("nothing, with labels drawn from the model", exactly_right, None),
    ("rows shuffled", shuffled, "rows-misaligned"),
    ("classes in another order", rolled, "classes-permuted"),
    ("softmax twice", softmax_twice, "softmax-twice"),
    ("sigmoid twice", sigmoid_twice, "sigmoid-twice"),
    ("one row's inputs for all", constant_inputs, "constant-output"),
    ("predictions as labels", echoed, "labels-are-predictions"),
    ("fitted on balanced classes", undersampled, "prior-shifted"),
    ("logits doubled", scaled(2), "overconfident"),
    ("logits halved", scaled(0.5), "underconfident"),
    ("a class's odds 7 times too low in a region", biased_region, "biased-slice"),
]


def outcomes(seed: int, draws: int = DRAWS) -> Iterator[dict[str, object]]:
    """What `diagnose` found in each run."""
    for draw, (place, name), model in product(range(draws), enumerate(TABLES), MODELS):
        table = TABLES[name](np.random.default_rng([seed, draw, place]))
        random = np.random.default_rng([seed, draw, place, list(MODELS).index(model)])
        fit = Fit(random, table, model, out_of_fold(random, table, model))
        for planted, plant, expected in CASES:
            run = plant(fit)
            if run is None:
                continue
            result = dx.diagnose(run)
            codes = {finding.code for finding in result.findings}
            yield {
                "table": name,
                "model": model,
                "planted": planted,
                "codes": codes,
                "flagged": result.verdict != "pass",
                "named": expected in codes if expected else np.nan,
                "accused": bool(codes & ACCUSATIONS - {expected}),
            }


def _share(values: pd.Series) -> str:
    return "" if values.isna().all() else f"{values.astype(float).mean():.1%}"


def main(seed: int) -> None:
    found = pd.DataFrame(outcomes(seed))
    rows = []
    for planted, runs in found.groupby("planted", sort=False):
        shares = map(_share, (runs.flagged, runs.named, runs.accused))
        rows.append((planted, len(runs), *shares))
    order = [planted for planted, _, _ in CASES]
    rows.sort(key=lambda row: order.index(str(row[0])))
    print_table(("planted", "runs", "warns or fails", "cause named", "a false cause named"), rows)
