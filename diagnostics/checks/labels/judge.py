"""The model as a judge of labels: whether it knows enough, and whether it favours rare classes.

Each row counts once here. A weight says how much a row matters, and not how likely
its label is to be wrong.
"""

from collections.abc import Callable

import numpy as np

from diagnostics.maths.arrays import Array, column_sums, dot, some_indices
from diagnostics.maths.inference import Mean
from diagnostics.runs.predictions import Predictions

# Of the way from chance to perfect. Below this, nearly all disagreements are the model's mistakes.
_LEAST_SKILL = 1 / 3
_CLEAR_ERRORS = 2.0  # standard errors: a few rows of a rare class may be right by luck

# Balanced class weights divide the odds by the classes' shares. Milder ones take a root of them.
_POWERS_OF_SHARES = (0.0, 0.5, 1.0)
_LEAST_IMBALANCE = 1.5  # the commonest class over the rarest; below it, weights change little
_MISMATCH_LEFT = 0.5  # a correction must remove the rest of the gap between the class totals

# These figures take passes over the scores, so they come from some of the rows.
_SAMPLED_CELLS = 2**18
_LEAST_SAMPLED_ROWS = 1000


def knows_too_little(run: Predictions) -> bool:
    """Whether it is too seldom right to judge the labels."""
    labels = run.label_class
    predicted = run.details.predicted
    classes = len(run.classes)
    chance = dot(_shares(labels, classes), _shares(predicted, classes))
    accuracy = float(np.mean(labels == predicted))
    if accuracy > _bar(chance):
        return False
    # A good model of rare events may never rank one first, and a reweighted one does too often.
    return not _tells_classes_apart(run, _some(run))


def prior_correction(run: Predictions) -> Array | None:
    """A factor for each class's probability, if the model scores them as more even than they are.

    Class weights and resampling do that. Uncorrected, it would doubt much of the commonest class.
    """
    classes = len(run.classes)
    rows = np.bincount(run.label_class, minlength=classes)
    if rows.max() < _LEAST_IMBALANCE * rows[rows > 0].min():
        return None
    some = _some(run)
    # A class that no row has is taken to be as rare as the rarest.
    shares = np.maximum(rows, rows[rows > 0].min()) / rows.max()
    candidates = np.stack([shares**power for power in _POWERS_OF_SHARES])

    def class_totals(p: Array) -> Array:
        totals = []
        for factors in candidates:
            per_row = 1 / np.einsum("ij,j->i", p, factors)
            totals.append(column_sums(per_row, p) * factors)
        return np.stack(totals)

    observed = np.bincount(run.label_class[some], minlength=classes)
    mismatch = abs(sum(_on_blocks(run, some, class_totals)) - observed).sum(axis=1)
    best = int(mismatch.argmin())
    if mismatch[best] >= _MISMATCH_LEFT * mismatch[0]:
        return None
    return np.asarray(candidates[best])


def _tells_classes_apart(run: Predictions, some: Array) -> bool:
    """By its mean recall, where a row goes to the class that stands highest above its own mean."""
    labels = run.label_class[some]
    rows = np.bincount(labels, minlength=len(run.classes))
    usual = sum(_on_blocks(run, some, lambda p: p.sum(axis=0))) / len(some)
    scale = np.divide(1, usual, out=np.zeros(len(rows)), where=(usual > 0) & (rows > 0))
    chosen = np.concatenate(_on_blocks(run, some, lambda p: (p * scale).argmax(axis=1)))

    groups = None if run.groups is None else run.groups[some]
    recall = Mean.of((chosen == labels).astype(float), 1 / rows[labels], groups)
    chance = 1 / np.count_nonzero(rows)
    return recall.value > _bar(chance) and recall.is_clearly_above(chance, _CLEAR_ERRORS)


def _bar(chance: float) -> float:
    return chance + _LEAST_SKILL * (1 - chance)


def _shares(indices: Array, classes: int) -> Array:
    return np.bincount(indices, minlength=classes) / len(indices)


def _some(run: Predictions) -> Array:
    wanted = max(_SAMPLED_CELLS // len(run.classes), _LEAST_SAMPLED_ROWS)
    # At random, as even steps could fall in with labels that take turns.
    return some_indices(len(run), wanted)


def _on_blocks(run: Predictions, indices: Array, work: Callable[[Array], Array]) -> list[Array]:
    """The result of `work` on each block of these rows' probabilities."""
    scores = run.scores.take(indices)
    return list(scores.map(lambda rows: work(scores.class_probabilities(rows))))
