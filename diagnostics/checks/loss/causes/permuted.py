"""Outputs in another order than the classes."""

import math

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind, Remedy
from diagnostics.checks.loss.causes.renaming import best_outputs, by_top_class, misplaced
from diagnostics.checks.loss.causes.undoing import Undone, undo
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.errors import Message, Option
from diagnostics.maths.arrays import largest
from diagnostics.maths.information import coin_entropy
from diagnostics.maths.noise import errors_for_best_of
from diagnostics.runs.run import Run
from diagnostics.runs.sample import sample_of
from diagnostics.text import percent, quoted

CLASSES_PERMUTED = FindingKind(
    "classes-permuted", "fail", "The classes are mixed up", breaks_pipeline=True
)
_PAIRS_NAMED = 3

# Where top classes show nothing, the probabilities may.
_LEAST_EXCESS = 1.05  # as a multiple of the prior's loss: an untrained network's luck costs less
_ROWS_FOR_EACH_CLASS = 20  # with fewer, some renaming fits by chance
_MOST_CLASSES_BY_PROBABILITY = 200  # of more, a sample has too few rows each


def classes_permuted(evidence: Evidence) -> Finding | None:
    """A model that is good once its outputs are renamed."""
    mapping = class_mapping(evidence)
    if not mapping:
        return None
    renamed = renaming_undone(evidence, mapping)
    return CLASSES_PERMUTED.found(
        f"The model takes {_first_pairs(evidence.run, mapping)}. Renaming {len(mapping):,} "
        f"outputs gives a loss of {renamed.promise(evidence)}{_new_accuracy(evidence, mapping)}.",
        Message(
            "Use one class order in training and in the export, or name the columns with ",
            Option("classes"),
            ".",
        ),
        remedy=Remedy("With the classes in order", renamed.loss),
    )


def _new_accuracy(evidence: Evidence, mapping: dict[int, int]) -> str:
    """The end of a sentence. A multilabel run has no top class."""
    if evidence.run.head.is_multilabel:
        return ""
    confusions = evidence.totals.confusions
    outputs = np.array([mapping.get(label, label) for label in confusions.labels.tolist()])
    now = confusions.share_of_rows(~confusions.are_mistakes)
    renamed = confusions.share_of_rows(outputs == confusions.predicted)
    return f", and takes accuracy from {percent(now)} to {percent(renamed)}"


def _first_pairs(run: Run, mapping: dict[int, int]) -> str:
    pairs = []
    for label, output in list(mapping.items())[:_PAIRS_NAMED]:
        pairs.append(f"{quoted(run.classes[label])} for {quoted(run.classes[output])}")
    named = ", ".join(pairs)
    if len(mapping) > _PAIRS_NAMED:
        return f"{named} and so on"
    return named


def class_mapping(evidence: Evidence) -> dict[int, int]:
    """For each misplaced class, the output that really predicts it. Empty if there is none."""
    mapping = {} if evidence.run.head.is_multilabel else by_top_class(evidence.run)
    mapping = mapping or _by_probabilities(evidence)
    if mapping and _strands_a_class(evidence.run, mapping):
        return {}
    return mapping


def _strands_a_class(run: Run, mapping: dict[int, int]) -> bool:
    """Whether the rows of a class would still clearly lower its output. No mere order does that."""
    sample = sample_of(run)
    labels = largest(sample.label_mass, _MOST_CLASSES_BY_PROBABILITY)
    outputs = np.array([mapping.get(label, label) for label in labels.tolist()])
    shares = sample.label_shares(slice(None), labels)
    shares -= sample.label_mass[labels] / sample.census.weight
    p = sample.scores.probabilities_of(outputs)
    errors = errors_for_best_of(log_choices=math.log(len(labels)))
    products = shares * (p - p.mean(axis=0))
    return any(sample.mean_of(column).is_clearly_below(0, errors) for column in products.T)


def renaming_undone(evidence: Evidence, mapping: dict[int, int]) -> Undone:
    """What it does to give each misplaced class the output that predicts it."""
    order = [mapping.get(label, label) for label in range(len(evidence.run.classes))]
    return undo(evidence, lambda p: p[:, order])


def _by_probabilities(evidence: Evidence) -> dict[int, int]:
    """A rare class is never the top one. But its rows still raise the output that predicts it."""
    classes = np.arange(len(evidence.run.classes))
    if not _is_bad(evidence) or len(classes) > _MOST_CLASSES_BY_PROBABILITY:
        return {}
    sample = sample_of(evidence.run)
    if len(sample) < _ROWS_FOR_EACH_CLASS * len(classes):
        return {}
    labels = sample.label_shares(slice(None), classes)
    labels -= sample.label_mass / sample.census.weight
    covariances = (labels.T * sample.weights) @ sample.scores.probabilities_of(classes)
    mapping = misplaced(classes, best_outputs(covariances / np.mean(sample.weights)))
    if not mapping:
        return {}
    renamed = renaming_undone(evidence, mapping)
    errors = errors_for_best_of(log_choices=math.lgamma(len(classes) + 1))
    if renamed.recovers and renamed.gain.is_clearly_above(0, errors):
        return mapping
    return {}


def _is_bad(evidence: Evidence) -> bool:
    """Whether the loss is well above the prior's: for multilabel, that of two labels."""
    if not evidence.run.head.is_multilabel:
        return evidence.clipped_loss > _LEAST_EXCESS * evidence.prior_loss
    by_label = evidence.totals.confusions
    weight = evidence.run.census.weight
    priors = coin_entropy((evidence.totals.label_mass / weight).clip(0, 1))
    are_bad = (by_label.loss / weight > _LEAST_EXCESS * priors) | (by_label.infinite_rows > 0)
    return bool(np.count_nonzero(are_bad) >= 2)
