"""Which targets are at fault, how gravely, and in which direction. A fault needs evidence and size.

Each function takes an assessment, and answers with an array of shape (targets,).
"""

from typing import NamedTuple

import numpy as np

from diagnostics.checks.calibration.assessment import Assessment
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import coin_entropy

_LEVEL = 0.04  # under 5%, as the tests' p-values are only approximate
# With less than any of these, the approximations are poor, so only a gross fault counts.
FEW_ROWS = 100
_LITTLE_INFORMATION = 5
_VERY_FEW_GROUPS = 5
_LEVEL_WHEN_FEW = 0.001
_FEW_GROUPS = 10  # with fewer, a pass says little: what they share can hide a large fault

MOSTLY = 0.6  # the share of the fault that one cause must explain, to give it its name
_LEAST_AGREEMENT = 0.5  # the share of a slope's distance from 1 that must survive an intercept


class Size(NamedTuple):
    """A size of miscalibration, in three measures, because rare events always have a tiny ECE."""

    ece: float
    share_of_rate: float  # the ECE over the rate, predicted or observed, whichever is higher
    share_of_loss: float

    def is_reached_by(self, assessment: Assessment, loss: Array) -> Array:
        """Whether any of the measures is reached, net of noise. The cost is set against `loss`."""
        rates = np.stack([assessment.predicted, assessment.observed])
        rate = np.minimum(rates, 1 - rates).max(axis=0)  # of the rarer outcome
        is_wide = assessment.gap > np.minimum(self.ece, self.share_of_rate * rate)
        is_costly = assessment.cost >= self.share_of_loss * loss
        return np.asarray(is_wide | is_costly)


MATTERS = Size(ece=0.02, share_of_rate=0.2, share_of_loss=0.01)  # any model has some real gap
# A warning becomes a failure. Its share is of the prior's loss, or a nearly perfect model, whose
# own loss is tiny, would fail for a trifle.
_GRAVE = Size(ece=0.05, share_of_rate=0.5, share_of_loss=0.05)
SHARE_OF_PERPLEXITY = 0.02  # which is as many nats


def has_few_groups(groups: int | None) -> bool:
    """Whether there are too few groups to learn how much they share."""
    return groups is not None and groups < _FEW_GROUPS


def is_too_little(assessment: Assessment) -> Array:
    """Whether the forecasts are too few, or too sure, to tell anything but a gross fault."""
    few_rows = assessment.rows < FEW_ROWS
    return np.asarray(few_rows | (assessment.information < _LITTLE_INFORMATION))


def is_significant(assessment: Assessment, groups: int | None) -> Array:
    """Whether the gap is real, in a run of so many groups."""
    has_very_few_groups = groups is not None and groups < _VERY_FEW_GROUPS
    is_rough = is_too_little(assessment) | has_very_few_groups
    return np.asarray(assessment.p_value < np.where(is_rough, _LEVEL_WHEN_FEW, _LEVEL))


def is_flagged(assessment: Assessment, groups: int | None) -> Array:
    """Whether the gap is both real and large enough to matter."""
    matters = MATTERS.is_reached_by(assessment, assessment.loss)
    return np.asarray(is_significant(assessment, groups) & matters)


def matters_in_text(assessment: Assessment) -> Array:
    """Whether a language model's top label is further off than another kind of text puts it."""
    return np.asarray((assessment.cost >= SHARE_OF_PERPLEXITY) | (assessment.gap > _GRAVE.ece))


def is_grave(assessment: Assessment, is_top_label: bool) -> Array:
    """Whether a flagged gap is a failure. A good model's mistakes are rare, but no rare event."""
    if is_top_label:
        return np.asarray(assessment.gap > _GRAVE.ece)
    return _GRAVE.is_reached_by(assessment, coin_entropy(assessment.observed.clip(0, 1)))


def top_label_direction(assessment: Assessment) -> Array:
    """Over- or underconfident where most of the ECE lies on one side of the diagonal."""
    mean_gap = assessment.observed - assessment.predicted
    is_one_sided = abs(mean_gap) >= MOSTLY * assessment.ece
    return _direction(is_one_sided, is_too_sure=mean_gap < 0)


def class_direction(assessment: Assessment) -> Array:
    """Over- or underconfident where a temperature alone mends most, and the full fit agrees."""
    scaled = assessment.scaled
    full_slope = np.where(assessment.logits_vary, assessment.curves.slope, scaled.slope)
    stretch = scaled.slope - 1
    agrees = (full_slope - 1) * stretch >= _LEAST_AGREEMENT * stretch**2
    mends_most = assessment.loss - scaled.loss >= MOSTLY * assessment.cost
    is_upright = scaled.slope > 0
    return _direction(agrees & mends_most & is_upright, is_too_sure=scaled.slope < 1)


def _direction(is_about_confidence: Array, is_too_sure: Array) -> Array:
    which_way = np.where(is_too_sure, "overconfident", "underconfident")
    return np.where(is_about_confidence, which_way, "miscalibrated")
