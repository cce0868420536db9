"""Rules for logits that know more of the labels than an untrained network can."""

import math
from collections.abc import Sequence

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind, Severity
from diagnostics.checks.init.expectation import HEALTHY_EXCESS
from diagnostics.checks.init.statistics import SoftmaxStatistics, loss_text
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.information import Unit
from diagnostics.maths.noise import z_score
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

KNOWS_LABELS = FindingKind("knows-labels", "warn", "The model already knows the labels")
# Shuffled rows hardly ever pass this z_row. A third of healthy networks do, through their inputs,
# so the rule asks for a second sign.
_LEANING_Z = 3
_BEYOND_LUCK_Z = 4  # a z_class that a random last layer hardly ever reaches
_LOW_SHARE_OF_PRIOR = 0.6  # random weights do not bring the loss this far below the prior's
_COPIED_VARIANCE = 0.9  # logits copy the label if it explains this share of their variance
_COPIED_LEAD = 2  # and if it moves them this far, which usual random weights do not
_LEAST_DISAGREEMENT = 1e-12  # keeps the lead finite if all labels are alike

LUCK_OR_LEAK = FindingKind("luck-or-leak", "note", "A small leak cannot be ruled out")
FEW_CLASSES = 5  # up to here, z_class cannot reach its bar


def knows_labels(run: Run, softmax: SoftmaxStatistics, unit: Unit) -> Finding | None:
    """A trained model, or one whose inputs give the labels away."""
    link = softmax.link
    prior = softmax.split.prior
    is_leaning = link.z_row > _LEANING_Z
    is_plain = softmax.loss < _LOW_SHARE_OF_PRIOR * prior or _copies_the_label(softmax)
    is_beyond_luck = link.z_class > _BEYOND_LUCK_Z
    is_sure_and_right = softmax.excess > HEALTHY_EXCESS and softmax.loss < prior
    has_second_sign = is_plain or is_beyond_luck or is_sure_and_right
    if not (is_leaning and has_second_sign):
        return None
    # A plain leak among few classes ranks the rows perfectly, even if one class always wins.
    ranks_well = is_plain and softmax.classes <= FEW_CLASSES
    if not (ranks_well or softmax.loss < prior or _is_right_beyond_chance(run, softmax)):
        return None
    severity: Severity = "fail" if is_plain else "warn"
    baseline = f"a uniform guess gives {loss_text(math.log(softmax.classes), unit)}"
    if softmax.shows_prior:
        baseline = f"the class frequencies give {loss_text(prior, unit)}"
    return KNOWS_LABELS.found(
        f"The true class's logit stands out by {link.z_row:.0f} standard errors, and the loss is "
        f"{loss_text(softmax.loss, unit)} where {baseline}. Training and a leak look the "
        "same from here.",
        "If these are not the outputs of step 0, check the loss instead. If they are, look for "
        "a loaded checkpoint, the label among the inputs, or unshifted targets.",
        severity=severity,
    )


def _is_right_beyond_chance(run: Run, softmax: SoftmaxStatistics) -> bool:
    """True logits may stand out from their own means, and still lose to some other class."""
    hits, predicted = run.total(_hits_and_choices)
    chance = dot(softmax.shares, predicted / run.census.weight)
    gap = hits / run.census.weight - chance
    z = z_score(gap, variance=max(chance * (1 - chance), 1 / softmax.rows) / softmax.rows)
    return z is not None and z > _LEANING_Z


def _hits_and_choices(part: Predictions) -> tuple[float, Array]:
    """The weight of the rows that are right, and of those on which each class is the top one."""
    predicted = np.bincount(part.details.predicted, part.weights, len(part.classes))
    return dot(part.weights, part.hits), predicted


def _copies_the_label(softmax: SoftmaxStatistics) -> bool:
    """With rare classes a leak need not lower the loss, but it still shows in this way."""
    # The chance that two rows have different labels.
    disagreement = max(1 - float((softmax.shares**2).sum()), _LEAST_DISAGREEMENT)
    # For one neuron, this is the mean logit of the positives less that of the negatives.
    lead = -2 * softmax.split.alignment / disagreement
    is_explained = softmax.link.z_row**2 > _COPIED_VARIANCE * softmax.rows
    return is_explained and lead > _COPIED_LEAD


def luck_or_leak(softmax: SoftmaxStatistics) -> Finding | None:
    """Logits that lean towards the labels, among too few classes to say why."""
    has_few_classes = np.count_nonzero(softmax.shares) <= FEW_CLASSES
    is_leaning = softmax.link.z_row > _LEANING_Z
    loss_with_right_bias = softmax.loss - softmax.split.mismatch
    would_beat_prior = loss_with_right_bias < softmax.split.prior
    if not (has_few_classes and is_leaning and would_beat_prior):
        return None
    return LUCK_OR_LEAK.found(
        "The logits lean towards the labels. With so few classes, random weights often do that, "
        "so luck cannot be told from a little training or a small leak.",
        "Initialise again with other seeds: luck goes both ways, a leak does not.",
    )


def lean_one_way(softmaxes: Sequence[SoftmaxStatistics]) -> bool:
    """Whether far more outputs lean towards their labels than away. Random ones lean both ways."""
    z_rows = np.array([softmax.link.z_row for softmax in softmaxes])
    towards = int(np.count_nonzero(z_rows > _LEANING_Z))
    away = int(np.count_nonzero(z_rows < -_LEANING_Z))
    z = z_score(towards - away, variance=towards + away)  # a sign test
    return z is not None and z > _LEANING_Z
