"""A shifted prior: the model was fitted to other class frequencies than it now meets.

It is confirmed by undoing it. A bias for each class must mend what no temperature can.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from diagnostics.checks.calibration.assessment import Assessment
from diagnostics.checks.calibration.flags import MATTERS, MOSTLY
from diagnostics.checks.calibration.shift_sample import MOST_CLASSES, draw_sample
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.losses import class_mass, row_losses
from diagnostics.maths.noise import chance_gain, chi_squared_p, effective_rows
from diagnostics.maths.scores import Scores, log_odds_apart
from diagnostics.maths.temperature import ROWS_PER_BIAS
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

_LEVEL = 0.01  # a wrong cause misleads more than a fault that has no name
_LEAST_SHARE = 0.25  # of the fault, that the biases must mend where more is wrong
_PLAIN_SHARE_OF_LOSS = 0.1  # a shift that costs this much counts beside any fault of the slope
# The odds of a class's mean probability against those of its rate. A slope moves them a little.
_CLEARLY_APART = 1.5  # so a shift beside another fault needs this factor
_GROSSLY_APART = 2.0  # and this one where the slope is the larger fault, or makes no sense
_WORTHWHILE = 0.995  # of the whole loss: a correction must leave less, unless a rate is far off
_NEAR_ONE = 1.25  # a slope within this factor of 1 is not blamed
_FARTHEST_SLOPE = 8.0  # beyond this factor of 1, the scores are hardly logits at all
_CLEAR_BIAS = 3.0  # over the root of its class's rows: a smaller bias is mostly noise
_LEAST_BIAS = 0.05  # it moves the odds by 5%: less is not worth a line
_LARGEST_BIAS = 10.0  # that of a class that never occurs would be infinite
_DECIMALS = 2  # of a bias, as it is printed and as it is tried


@dataclass(frozen=True, kw_only=True)
class PriorShift:
    """The correction, and what it does for the mean loss of the whole run."""

    bias: dict[str, float]  # by class: what to add to its logit. Others are left alone.
    loss_before: float  # in both, a probability of 0 counts as 2.2e-16
    loss_after: float
    slope: float | None  # of the fit with both a slope and biases, if that is at fault too

    def scaled(self, factor: float) -> "PriorShift":
        """With its losses in another unit."""
        before = self.loss_before * factor
        return replace(self, loss_before=before, loss_after=self.loss_after * factor)


class _Gains(NamedTuple):
    """What some remedies take off a mean loss, in nats."""

    loss: float
    by_bias: float
    by_slope: float
    by_both: float
    at_most: float  # by any curve, logistic or not
    slope: float  # of the fit with both
    biases_agree: bool  # whether they point the same way with that slope and without
    odds_apart: float  # the largest factor between a predicted and an observed rate
    biases: int
    rows: float  # independent ones

    def is_real(self, gain: float, parameters: int) -> bool:
        return bool(chi_squared_p(2 * gain * self.rows, parameters) < _LEVEL)


def sigmoid_shift(run: Run, flagged: Assessment, classes: list[int]) -> PriorShift | None:
    """The shift, if there is one, behind the faults of a binary run's class or of some labels."""
    alone = flagged.shifted
    with_slope = np.where(flagged.has_slope, flagged.curves.intercept, alone.intercept)
    slopes = np.where(flagged.has_slope, flagged.curves.slope, 1)
    gains = _Gains(
        loss=flagged.loss.sum(),
        by_bias=(flagged.loss - alone.loss).sum(),
        by_slope=(flagged.loss - flagged.scaled.loss).sum(),
        by_both=(flagged.loss - flagged.curves.loss).sum(),
        at_most=flagged.cost.sum(),
        slope=float(np.median(slopes)),
        biases_agree=dot(alone.intercept * with_slope, flagged.cost) > 0,
        odds_apart=_odds_apart(flagged),
        biases=len(classes),
        rows=float(np.median(flagged.test_rows)),
    )
    bias = np.zeros(len(run.classes))
    bias[classes] = alone.intercept
    return _confirmed(run, gains, bias)


def may_be_shift_alone(assessment: Assessment) -> bool:
    """Whether a bias mends one sigmoid, and these rows cannot show that a slope does better."""
    by_bias = assessment.loss - assessment.shifted.loss
    beyond_bias = assessment.shifted.loss - assessment.curves.loss
    p_value = chi_squared_p(2 * beyond_bias * assessment.test_rows, 1)
    return bool(by_bias[0] >= MOSTLY * assessment.cost[0] and p_value[0] >= _LEVEL)


def multiclass_shift(run: Run, of_classes: Assessment, flagged: list[int]) -> PriorShift | None:
    """The shift, if there is one, behind the faults of a multiclass run."""
    classes = len(run.classes)
    has_rows_enough = run.census.rows >= ROWS_PER_BIAS * classes
    if classes > MOST_CLASSES or not has_rows_enough:
        return None
    suspects = of_classes.take(np.array(flagged))
    if not _may_be_shifted(suspects):
        return None

    sample = draw_sample(run, of_classes.observed)
    weight = float(sample.weights.sum())
    mass = class_mass(sample.labels, sample.weights, classes)
    no_bias = np.zeros(classes)
    given = sample.derivatives(1.0, no_bias)
    alone = sample.best_slope_and_bias(1.0, no_bias, given, keep_slope=True)
    scaled = sample.best_slope_alone()
    both = sample.best_slope_and_bias(alone.slope, alone.bias)
    sample_rows = effective_rows(weight, dot(sample.weights, sample.weights))
    rows = min(sample_rows, float(np.median(suspects.test_rows)))
    gains = _Gains(
        loss=given.loss / weight,
        by_bias=(given.loss - alone.loss) / weight,
        by_slope=(given.loss - scaled.loss) / weight,
        by_both=(given.loss - both.loss) / weight,
        at_most=0.0,
        slope=both.slope,
        biases_agree=_covariance(alone.bias, both.bias, mass) > 0,
        odds_apart=_odds_apart(suspects),
        biases=classes - 1,
        rows=rows,
    )
    # Only the differences count. This way, the classes that are in order are left alone.
    bias = alone.bias - np.median(alone.bias)
    class_rows = np.maximum(of_classes.predicted, of_classes.observed) * of_classes.test_rows
    is_clear = (abs(bias) * np.sqrt(class_rows) > _CLEAR_BIAS) & (abs(bias) > _LEAST_BIAS)
    return _confirmed(run, gains, bias * is_clear)


def _may_be_shifted(suspects: Assessment) -> bool:
    """Whether a bias does much for each class by itself. This spares most runs the dear fits."""
    gains = suspects.loss - suspects.shifted.loss - chance_gain(np.ones(1), suspects.test_rows)
    return bool(gains.sum() >= _LEAST_SHARE * suspects.cost.sum())


def _odds_apart(flagged: Assessment) -> float:
    return float(np.exp(log_odds_apart(flagged.predicted, flagged.observed).max()))


def _covariance(left: Array, right: Array, weights: Array) -> float:
    centred = left - np.average(left, weights=weights)
    return dot(centred * right, weights)


def _confirmed(run: Run, gains: _Gains, bias: Array) -> PriorShift | None:
    if not _is_shifted(gains):
        return None
    bias = bias.clip(-_LARGEST_BIAS, _LARGEST_BIAS).round(_DECIMALS)
    before, after = run.add_up(_summed_losses, bias)
    is_worth_it = after < _WORTHWHILE * before or gains.odds_apart >= _CLEARLY_APART
    if not (after < before and is_worth_it):
        return None
    largest_first = np.argsort(-abs(bias), kind="stable")[: np.count_nonzero(bias)]
    return PriorShift(
        bias={run.classes[index]: float(bias[index]) for index in largest_first},
        loss_before=before / run.census.weight,
        loss_after=after / run.census.weight,
        slope=gains.slope if _slope_is_at_fault(gains) else None,
    )


def _is_shifted(gains: _Gains) -> bool:
    # On rare events a temperature moves the mean too. An overfitted model needs an intercept too,
    # but only to make up for its new slope, so that it points the other way.
    beyond_slope = gains.by_both - gains.by_slope
    is_needed = gains.is_real(beyond_slope, gains.biases) and gains.biases_agree
    if not is_needed:
        return False
    if not _is_within(gains.slope, _FARTHEST_SLOPE):  # as a tree's zeros and ones make it
        return gains.slope > 0 and gains.odds_apart >= _GROSSLY_APART

    noise = chance_gain(float(gains.biases), gains.rows)
    fault = max(gains.by_both - noise, gains.at_most)
    mended = gains.by_bias - noise
    if not _slope_is_at_fault(gains) and mended >= MOSTLY * fault:
        return mended > gains.by_slope

    # Something else is wrong too. The shift must then be a large part that is its own.
    is_large = mended >= max(_LEAST_SHARE * fault, MATTERS.share_of_loss * gains.loss)
    plain_loss = _PLAIN_SHARE_OF_LOSS * (gains.loss - gains.by_both)
    is_its_own = beyond_slope - noise >= min(_LEAST_SHARE * fault, plain_loss)
    least_apart = _GROSSLY_APART if gains.by_slope > gains.by_bias else _CLEARLY_APART
    return is_large and is_its_own and gains.odds_apart >= least_apart


def _slope_is_at_fault(gains: _Gains) -> bool:
    beyond_bias = gains.by_both - gains.by_bias
    matters = beyond_bias >= MATTERS.share_of_loss * (gains.loss - gains.by_bias)
    is_far = not _is_within(gains.slope, _NEAR_ONE)
    return matters and is_far and gains.is_real(beyond_bias, 1)


def _is_within(slope: float, factor: float) -> bool:
    """Whether a slope is within this factor of 1."""
    return slope >= 1 / factor and slope <= factor


def _summed_losses(part: Predictions, bias: Array) -> tuple[float, float]:
    """The loss in nats before and after the biases are added to the logits."""

    def of_block(rows: slice) -> tuple[float, float]:
        logits = part.scores.class_logits(rows)

        def loss(values: Array) -> float:
            scores = Scores(values, "logits", sigmoids=part.head.is_multilabel)
            return dot(part.weights[rows], row_losses(scores, part.labels[rows]))

        return loss(logits), loss(logits + bias)

    return part.scores.total(of_block)
