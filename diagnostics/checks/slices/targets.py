"""What the search compares between a slice and the other rows.

A target's strata hold the rows on which the model says about the same. A slice is compared within
them, so a fault that the model has everywhere makes no slice.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from diagnostics.checks.slices.rates import TOP_LABEL, Event
from diagnostics.maths.arrays import (
    Array,
    at_least,
    dot,
    long_side_first,
    row_dots,
    row_max,
    some_indices,
)
from diagnostics.maths.blocks import in_threads
from diagnostics.maths.information import LARGEST_EXPONENT
from diagnostics.maths.links import log_odds, softmax
from diagnostics.maths.scores import CLIP, CLIPPED_LOSS, Scores
from diagnostics.maths.temperature import ROWS_PER_BIAS, Fitted, SoftmaxFit
from diagnostics.runs.predictions import Predictions

TargetKind = Literal["rate", "excess", "loss"]

_MOST_STRATA = 128
# A loss counts up to so many nats above a uniform guess's, so that a few huge ones make no slice.
_CAP_ABOVE_UNIFORM = 5.0
_CAP_QUANTILE = 0.99  # the same for the plain loss, which has no expected size
_CELLS_TO_FIT = 2**19  # enough to fit what is wrong with the whole model
_LEAST_ROWS_TO_FIT = 40
# The variance of the loss of a model that says 90% and is calibrated is 0.43.
_LOSS_SPREAD_OF_A_DRAW = 0.4


@dataclass(frozen=True, eq=False)
class Target:
    """An observed and a predicted value for each row, and the row's stratum.

    The values are those of an event ("rate"), the loss and the model's own entropy ("excess"), or
    the loss and its mean ("loss"). `event` is the one to show for a slice that is found.
    Soft labels lack the noise of a draw, and `drawn_spread` is the variance that it would add.
    """

    kind: TargetKind
    event: Event | None
    observed: Array
    predicted: Array
    strata: Array
    drawn_spread: float = 0.0


def bias_targets(run: Predictions, columns: Sequence[int]) -> list[Target]:
    """The rates of the classes or labels in these columns, and the excess of the loss."""
    if run.head.is_multiclass:
        return _softmax_targets(run, list(columns))
    by_column = in_threads(lambda column: _coin_targets(run, column), columns)
    return [target for targets in by_column for target in targets]


def loss_target(run: Predictions) -> Target:
    """The plain loss, in one stratum."""
    finite = run.losses[np.isfinite(run.losses)]
    cap = 0.0
    if finite.size:
        cap = float(np.quantile(finite, _CAP_QUANTILE)) or float(finite.max())
    losses = np.minimum(run.losses, cap)
    mean = np.broadcast_to(losses.mean(), len(run))
    return Target("loss", None, losses, mean, np.zeros(len(run), np.uint8))


def loss_cap(run: Predictions) -> float:
    """The loss in nats above which all count alike."""
    classes = len(run.classes) if run.head.is_multiclass else 2
    return -math.log(_least_probability(classes))


def _coin_targets(run: Predictions, column: int) -> list[Target]:
    """For a class of two, or for one label of a multilabel run."""
    observed, p = Event(column).rates(run)
    strata = strata_of(log_odds(p))
    if_yes = _surprises(p, classes=2)
    if_no = _surprises(1 - p, classes=2)
    extra_if_yes = if_yes - if_no
    losses = if_no + observed * extra_if_yes
    entropies = if_no + p * extra_if_yes
    return [
        _rate_target(column, observed, p, strata),
        _excess_target(run, Event(column, is_hit=True), losses, entropies, strata),
    ]


def _softmax_targets(run: Predictions, columns: list[int]) -> list[Target]:
    """The strata follow the recalibrated probabilities.

    Under a shifted prior or a wrong temperature, a class's true chance also depends on the other
    classes' probabilities, and those take that in.
    """
    slope, bias, _ = _recalibration(run)

    def of_block(rows: slice) -> tuple[Array, ...]:
        p, logits = _probabilities_and_logs(run.scores, rows)
        surprises = -at_least(logits, -loss_cap(run))
        logits *= slope
        logits += bias.astype(logits.dtype)
        recalibrated = softmax(logits)
        truth = run.labels[rows]
        if truth.ndim == 1:
            losses = surprises[np.arange(len(truth)), truth]
        else:
            losses = row_dots(truth, surprises)
        expected = row_dots(recalibrated, surprises)
        return p[:, columns], recalibrated[:, columns], losses, row_dots(p, surprises), expected

    blocks = zip(*run.scores.map(of_block), strict=True)
    joined = [np.concatenate(parts, dtype=np.float64) for parts in blocks]
    p, recalibrated, losses, entropies, expected = joined

    targets = []
    for place, column in enumerate(columns):
        observed = run.label_share(column).astype(float)
        strata = strata_of(log_odds(recalibrated[:, place]))
        targets.append(_rate_target(column, observed, p[:, place], strata))
    strata = strata_of(np.log(np.maximum(expected, CLIP)))
    return [*targets, _excess_target(run, TOP_LABEL, losses, entropies, strata)]


def _rate_target(column: int, observed: Array, predicted: Array, strata: Array) -> Target:
    drawn_spread = dot(observed, 1 - observed) / len(observed)
    return Target("rate", Event(column), observed, predicted, strata, drawn_spread)


def _excess_target(
    run: Predictions, event: Event, losses: Array, entropies: Array, strata: Array
) -> Target:
    drawn_spread = _LOSS_SPREAD_OF_A_DRAW if run.has_soft_labels else 0.0
    return Target("excess", event, losses, entropies, strata, drawn_spread)


def _recalibration(run: Predictions) -> Fitted:
    """The temperature and the biases that suit the whole run, fitted on some rows."""
    classes = len(run.classes)
    counted = np.flatnonzero(run.weights)
    wanted = max(_CELLS_TO_FIT // classes, _LEAST_ROWS_TO_FIT)
    indices = counted[some_indices(len(counted), wanted)]
    _, logits = _probabilities_and_logs(run.scores.take(indices), slice(0, len(indices)))
    weights = run.weights[indices]

    scores = Scores(logits, "logits", sigmoids=False)
    fit = SoftmaxFit(scores, run.labels[indices], weights / weights.mean())
    best = fit.best_slope_alone()
    if len(indices) < ROWS_PER_BIAS * classes:
        return best
    return fit.best_slope_and_bias(best.slope, best.bias)


def _least_probability(classes: int) -> float:
    return math.exp(-_CAP_ABOVE_UNIFORM) / classes


def _surprises(p: Array, classes: int) -> Array:
    return np.asarray(-np.log(at_least(p, _least_probability(classes))))


def _probabilities_and_logs(scores: Scores, rows: slice) -> tuple[Array, Array]:
    """Of one softmax, in the scores' own precision: float32 is enough here, and twice as fast.

    An exact zero mostly stands for a small vote, so its log must not steer the temperature.
    """
    given = long_side_first(scores.given(rows))
    if scores.kind == "logits":
        p = softmax(given)
        is_zero = given < row_max(given)[:, None] - LARGEST_EXPONENT  # p is 0 sooner in float32
    else:
        p = given.clip(0, 1)
        is_zero = p == 0
    floored = at_least(p, CLIP)
    floored[is_zero] = _least_probability(scores.width)
    return p, np.log(floored, out=floored)


def strata_of(logs: Array) -> Array:
    """Strata of log odds or log losses: narrow near 0, and wider far out, where less changes."""
    count = min(math.isqrt(len(logs)), _MOST_STRATA)
    scaled = np.arcsinh(logs.clip(-CLIPPED_LOSS, CLIPPED_LOSS).astype(np.float32))
    scaled -= scaled.min()
    width = scaled.max() / count or 1
    return np.asarray((scaled / width).astype(np.uint8))
