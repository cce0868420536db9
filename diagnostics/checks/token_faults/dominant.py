"""Outputs that take all the probability from a trained model, as a newly added token does."""

import math

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind, Remedy, amount
from diagnostics.checks.token_faults.cost import Cost
from diagnostics.checks.token_faults.wording import token_named
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.information import Unit
from diagnostics.maths.losses import row_losses
from diagnostics.maths.scores import Scores
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
from diagnostics.runs.sample import sample_of
from diagnostics.text import counted, percent

DOMINANT_OUTPUT = FindingKind(
    "dominant-output", "fail", "An unused output takes the probability", breaks_pipeline=True
)
_LEAST_CLASSES = 20  # with fewer, this is an ordinary wrong bias
_LEAST_LEAD = 2.0  # of its mean logit over that of every usual label
_MOST_OF_LABELS = 0.02  # an added token may be a label now and then
_MOST_OF_CLASSES = 0.25
_LEAST_OF_ROWS = 0.5  # on which one of them is the top class
_LEAST_GAIN = 1.0  # nats
_SHOWS_TRAINING = 0.9  # of a uniform guess's loss: above it, a bias is wrong in a fresh model


def dominant_output(run: Run, unit: Unit) -> Finding | None:
    """Outputs that are hardly ever a label, and without which the loss is a good one."""
    classes = len(run.classes)
    if not run.head.is_multiclass or classes < _LEAST_CLASSES:
        return None
    sample = sample_of(run)
    shares = run.label_mass / run.census.weight
    outputs = _far_ahead(sample, shares)
    is_top = np.isin(sample.details.predicted, outputs)
    if is_top.mean() < _LEAST_OF_ROWS or len(outputs) > _MOST_OF_CLASSES * classes:
        return None
    mended = run.total(_cost_without, tuple(outputs.tolist())).loss
    loss = run.total(_cost_without, ()).loss
    if not mended < min(loss - _LEAST_GAIN, _SHOWS_TRAINING * math.log(classes)):
        return None

    named = token_named(run.head, int(outputs[0]))
    if len(outputs) > 1:
        named += f", or one of {counted(len(outputs) - 1, 'more output')} like it,"
    how_often = "hardly ever" if shares[outputs].any() else "never"
    return DOMINANT_OUTPUT.found(
        f"{named} is the top class on {percent(float(is_top.mean()))} of the rows, and {how_often} "
        f"the label. With that masked out, the loss is {amount(mended, unit)}.",
        "A token that is added to a trained model does this, as its new output row can outscore "
        "all the old ones. Start that row at the mean of the others, as "
        "resize_token_embeddings(n, mean_resizing=True) does.",
        remedy=Remedy("Without that output", mended),
    )


def _far_ahead(sample: Predictions, shares: Array) -> Array:
    """The rare classes whose mean logit is well above all common ones', the highest first."""
    scores = sample.scores
    sums = scores.total(lambda rows: scores.logits(rows).sum(axis=0, dtype=np.float64))
    means = sums / len(sample)
    is_common = shares >= min(_MOST_OF_LABELS, shares.max())
    outputs = np.flatnonzero(means > means[is_common].max() + _LEAST_LEAD)
    return np.asarray(outputs[np.argsort(-means[outputs])])


def _cost_without(part: Predictions, outputs: tuple[int, ...]) -> Cost:
    """Of the rows with other labels, when these outputs are masked."""
    rest = part.ignoring(np.isin(part.labels, outputs))

    def block(rows: slice) -> float:
        logits = rest.scores.logits(rows).copy()
        logits[:, list(outputs)] = -np.inf
        losses = row_losses(Scores(logits, "logits", sigmoids=False), rest.labels[rows])
        return dot(rest.weights[rows], losses)

    return Cost(len(rest), rest.census.weight, sum(rest.scores.map(block)))
