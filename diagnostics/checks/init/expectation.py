"""The loss to expect of an untrained network, worked out without its outputs.

Its logits are taken to be normal, with a standard deviation called the spread. Losses are in nats.
"""

import math
from typing import NamedTuple

import numpy as np

from diagnostics.checks.init.loss_setup import Setup, is_within
from diagnostics.checks.init.quadrature import (
    NORMAL_NODES,
    MeanAndVariance,
    log_sum_exp_moments,
    normal_moments,
)
from diagnostics.maths.links import sigmoid, softplus
from diagnostics.maths.noise import standard_error

HEALTHY_EXCESS = 0.35  # nats above a uniform guess that usual initialisations stay within
_USUAL_SPREADS = (0.0, 0.1, 0.2, 0.3, 0.45, 0.6)  # from a zeroed last layer to a fresh GPT-2's
_KERAS_SPREAD = 0.9  # of a shallow network with Keras's default weights, on standardised inputs
_DISTINCT_ROWS_PER_CLASS = 4  # a class's rows look alike, so they share much of their luck
_BAND_ERRORS = 2.6  # standard errors to either side, which hold 99% of batches
_ROUNDING_SHARE = 2e-3  # even at zero logits, the band must hold a loss that was typed rounded
_LEAST_SHARE_OF_MEAN = 0.25  # a normal band would reach below 0 for tiny batches
_LINEAR_SPREAD = 50.0  # from here on, the loss grows in proportion to the spread
_TABULATED_SPREADS = np.append(0, np.geomspace(0.1, _LINEAR_SPREAD, 24))


class Band(NamedTuple):
    """The range of healthy first losses."""

    low: float
    high: float

    def holds(self, loss: float) -> bool:
        """Whether the loss is in it."""
        return is_within(loss, self.low, self.high)

    def scaled(self, factor: float) -> "Band":
        """The band in another unit."""
        return Band(self.low * factor, self.high * factor)


def expected_loss(setup: Setup, spread: float = 0.0) -> float:
    """The mean first loss at this spread."""
    return _output_loss(setup, spread).mean * setup.factor


def spread_for(setup: Setup, loss: float) -> float:
    """The spread at which this loss is expected. It is 0 for a loss below a uniform guess."""
    where_linear = expected_loss(setup, _LINEAR_SPREAD)
    if loss > where_linear:
        return _LINEAR_SPREAD * loss / where_linear
    losses = [expected_loss(setup, spread) for spread in _TABULATED_SPREADS]
    return float(np.interp(loss, losses, _TABULATED_SPREADS))


def healthy_band(setup: Setup, spread: float | None = None) -> Band:
    """Where 99% of first batches fall: at this spread, or else over the usual spreads."""
    if spread is not None:
        return _band_at(setup, spread, setup.batch_rows)
    bands = [_band_at(setup, usual, setup.batch_rows) for usual in _USUAL_SPREADS]
    low = min(band.low for band in bands)
    high = max(band.high for band in bands)
    # What the check of outputs lets pass must pass here too, scaled as the loss function scales.
    plain_uniform = math.log(setup.distributions.shape[1])
    at_healthy_excess = expected_loss(setup) * (1 + HEALTHY_EXCESS / plain_uniform)
    return Band(low, max(high, at_healthy_excess))


def lucky_band(setup: Setup) -> Band:
    """How far random weights alone take a sound network, if its inputs show the classes."""
    classes = setup.distributions.shape[1]
    rows = min(setup.batch_rows, _DISTINCT_ROWS_PER_CLASS * classes)
    low = _band_at(setup, max(_USUAL_SPREADS), rows).low
    high = _band_at(setup, _KERAS_SPREAD, rows).high
    return Band(low, high)


def _band_at(setup: Setup, spread: float, rows: int) -> Band:
    mean, variance = _output_loss(setup, spread)
    from_logits = _BAND_ERRORS * standard_error(variance, _independent_losses(setup, rows))
    from_weights = _BAND_ERRORS * mean * _weight_error(setup)
    half_width = math.hypot(from_logits, from_weights, mean * _ROUNDING_SHARE)
    low = max(mean - half_width, mean * _LEAST_SHARE_OF_MEAN)
    return Band(low, mean + half_width).scaled(setup.factor)


def _output_loss(setup: Setup, spread: float) -> MeanAndVariance:
    """The unweighted loss of one row under one softmax, or under one sigmoid.

    It is the softplus of the margin by which the other classes lead the true one.
    """
    if setup.sigmoids:
        margins = spread * NORMAL_NODES
        correction = 1.0
    else:
        others = log_sum_exp_moments(setup.n_classes - 1, spread)
        margins = others.mean + math.sqrt(others.variance + spread**2) * NORMAL_NODES
        # This margin is only nearly normal, but the mean of the plain loss is known exactly.
        exact = log_sum_exp_moments(setup.n_classes, spread).mean
        correction = exact / normal_moments(softplus(margins)).mean
    focus = sigmoid(margins) ** setup.focal_gamma
    return normal_moments(softplus(margins) * focus * correction)


def _independent_losses(setup: Setup, rows: int) -> float:
    """How many independent losses a batch of so many rows is worth.

    Half of a logit's variance is taken to be the same for all rows. That half cancels between
    balanced classes, but more rows do not average it out.
    """
    if setup.sigmoids:
        outputs = setup.n_classes
        imbalance = float(np.mean((2 * setup.frequencies - 1) ** 2))
    else:
        outputs = 1
        imbalance = float((setup.frequencies**2).sum()) - 1 / setup.n_classes
    return outputs / (1 / rows + imbalance / 2)


def _weight_error(setup: Setup) -> float:
    """The relative standard error of a batch's weight, or 0 if the reduction divides by it."""
    if setup.sigmoids:
        shares = setup.distributions.mean(axis=0)
        weights = np.array([1, setup.positive_weight])
    elif setup.class_weights is not None and setup.reduction != "mean":
        shares = setup.frequencies
        weights = setup.class_weights
    else:
        return 0.0
    mean = (shares * weights).sum()
    mean_square = (shares * weights**2).sum()
    relative_variance = max(mean_square / mean**2 - 1, 0)
    return standard_error(relative_variance, setup.batch_rows)
