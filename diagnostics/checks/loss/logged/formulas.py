"""The other loss functions, each as a weighted sum over a block of rows, in nats."""

import math

import numpy as np

from diagnostics.checks.loss.logged.outcomes import Outcomes
from diagnostics.checks.variants import KERAS_CLIP
from diagnostics.maths.arrays import Array, row_sums
from diagnostics.maths.information import surprise, weigh
from diagnostics.maths.links import log_sum_exp, sigmoid, softplus
from diagnostics.maths.scores import CLIP
from diagnostics.runs.head import Head

_FLOAT32_CLIP = float(np.finfo(np.float32).eps)
_PYTORCH_MOST_BCE = 100  # nats: BCELoss clamps its logarithms
# The least probability that a loss lets through, by the words for it.
CLIPS = {
    "1e-7, as in Keras": KERAS_CLIP,
    "1.2e-7, as scikit-learn does for float32": _FLOAT32_CLIP,
    "1e-8": 1e-8,
    "1e-9": 1e-9,
    "1e-10": 1e-10,
    "1e-12": 1e-12,
    "1e-15, as in older scikit-learn": 1e-15,
    "2.2e-16, as in scikit-learn": CLIP,
    "e^-100, as in PyTorch's BCELoss": math.exp(-_PYTORCH_MOST_BCE),
}


def formula_sums(outcomes: Outcomes, head: Head, given: Array) -> dict[str, float]:
    """Each formula that this head allows, by name. `given` has the block's scores, as float64."""
    sums = _of_any_head(outcomes)
    if head.is_binary or head.is_multilabel:
        sums |= _of_two_classes(outcomes, head)
    if not head.is_multilabel:
        sums["softmax twice"] = outcomes.cross_entropy(outcomes.p)
    if head.is_multiclass:
        sums |= _bce_on_probabilities(outcomes)
    if head.kind == "logits":
        sums["logits as probabilities"] = _logits_as_probabilities(outcomes, head, given)
    if head.kind == "logits" and not head.sigmoids:
        sums |= _of_softmax_logits(outcomes, given)
    if head.kind == "logits" and head.is_multilabel:
        sums["softmax on labels"] = _softmax_on_labels(outcomes, given)
    return sums


def _of_any_head(outcomes: Outcomes) -> dict[str, float]:
    own = outcomes.at_labels(outcomes.surprises)
    own_p = outcomes.at_labels(outcomes.p)
    classes = outcomes.p.shape[1]
    predicted = outcomes.p.argmax(axis=1)[:, None]
    clipped = np.minimum(outcomes.surprises, -math.log(KERAS_CLIP))
    sums = {
        "plain": outcomes.total_at_labels(own),
        "on even labels": outcomes.total(row_sums(outcomes.surprises)) / classes,
        "Keras": outcomes.total_at_labels(outcomes.at_labels(clipped)),
        "Keras on even labels": outcomes.total(row_sums(clipped)) / classes,
        "own probability": outcomes.total_at_labels(own_p),
        "mistakes": outcomes.total_at_labels(outcomes.classes != predicted),
    }
    for name, least in CLIPS.items():
        sums[name] = outcomes.total_at_labels(np.minimum(own, -math.log(least)))
    return sums


def sums_of_losses(losses: Array, weights: Array) -> dict[str, float]:
    """The formulas that need only each row's loss."""
    most_losses = {"plain": math.inf} | {name: -math.log(least) for name, least in CLIPS.items()}
    return {
        name: float(weigh(weights, np.minimum(losses, most)).sum())
        for name, most in most_losses.items()
    }


def _of_two_classes(outcomes: Outcomes, head: Head) -> dict[str, float]:
    positive = 1 if head.sigmoids else head.positive
    is_positive = np.arange(2) == positive

    # Keras clips the positive's probability, and float32 has no value closer to 1 than its eps.
    most = surprise(np.where(is_positive, KERAS_CLIP, _FLOAT32_CLIP))
    clipped = np.minimum(outcomes.surprises, most)
    return {
        "other class": outcomes.total_at_labels(outcomes.at_labels(outcomes.surprises[:, ::-1])),
        "sigmoid twice": outcomes.cross_entropy(outcomes.p * is_positive),
        "Keras": outcomes.total_at_labels(outcomes.at_labels(clipped)),
        "Keras on even labels": outcomes.total(row_sums(clipped)) / 2,
    }


def _bce_on_probabilities(outcomes: Outcomes) -> dict[str, float]:
    if_no = -np.log1p(-outcomes.p)
    if_yes = outcomes.surprises
    in_pytorch = _bce(
        outcomes, np.minimum(if_yes, _PYTORCH_MOST_BCE), np.minimum(if_no, _PYTORCH_MOST_BCE)
    )
    in_keras = _bce(
        outcomes,
        np.minimum(if_yes, -math.log(KERAS_CLIP)),
        np.minimum(if_no, -math.log(_FLOAT32_CLIP)),
    )
    return {"BCE on probabilities": in_pytorch, "Keras BCE on probabilities": in_keras}


def _of_softmax_logits(outcomes: Outcomes, logits: Array) -> dict[str, float]:
    """These depend on the logits' level, which probabilities have lost."""
    return {
        "BCE on logits": _bce(outcomes, softplus(-logits), softplus(logits)),
        "sigmoid on logits": outcomes.cross_entropy(sigmoid(logits)),
        "own logit": outcomes.total_at_labels(outcomes.at_labels(logits)),
    }


def _logits_as_probabilities(outcomes: Outcomes, head: Head, logits: Array) -> float:
    """As Keras 3 without from_logits: it divides a softmax's row by its sum, and then clips."""
    if head.sigmoids:
        positive = logits.reshape(-1, 1).clip(KERAS_CLIP, 1 - _FLOAT32_CLIP)
        p = np.hstack([1 - positive, positive])
    else:
        with np.errstate(all="ignore"):  # a sum of 0 gives NaN, in Keras too
            p = (logits / row_sums(logits)[:, None]).clip(KERAS_CLIP, 1 - _FLOAT32_CLIP)
    return outcomes.total_at_labels(surprise(outcomes.at_labels(p)))


def _bce(outcomes: Outcomes, if_yes: Array, if_no: Array) -> float:
    """The mean over the classes, from each one's cost if it is the label and if it is not."""
    if_none = outcomes.total(row_sums(if_no))
    of_labels = outcomes.total_at_labels(outcomes.at_labels(if_yes) - outcomes.at_labels(if_no))
    return float((if_none + of_labels) / if_no.shape[1])


def _softmax_on_labels(outcomes: Outcomes, logits: Array) -> float:
    """One softmax over a multilabel row's logits, with its labels taken for shares."""
    present = row_sums(outcomes.shares * outcomes.classes)
    surprises = log_sum_exp(logits)[:, None] - logits
    return float(outcomes.total(weigh(present, surprises.ravel())) * logits.shape[1])
