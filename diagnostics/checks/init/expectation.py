"""The loss to expect of an untrained network, worked out without its outputs."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from diagnostics.errors import InputError
from diagnostics.limits import MAX_CLASSES
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import surprise, weigh
from diagnostics.maths.links import sigmoid, softplus

HEALTHY_EXCESS = 0.35  # nats above a uniform guess that usual initialisations stay within
USUAL_BATCH = 32
_USUAL_SPREADS = (0.0, 0.1, 0.2, 0.3, 0.45, 0.6)
_BAND = 2.6  # standard deviations, for 99%
_NODES = np.linspace(-8, 8, 321)
_DENSITY = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


@lru_cache(maxsize=512)
def _log_sum_exp_moments(count: int, spread: float) -> tuple[float, float]:
    """The mean and variance of lse over N(0, spread²) logits.

    Adding a Gumbel variable to lse gives the maximum of the logits plus a Gumbel variable each,
    whose distribution is a power of one that a single integral gives.
    """
    if spread == 0 or count == 1:
        return math.log(count), spread**2 * (count == 1)
    x = np.linspace(-7 * spread - 4, 8.5 * spread + math.log(count) + 25, 1500)
    nodes = np.linspace(-8.5, 8.5, int(np.clip(40 * spread, 200, 2000)))
    density = np.exp(-(nodes**2) / 2)
    above = -np.expm1(-np.exp(np.minimum(spread * nodes - x[:, None], 50)))
    tail = np.minimum((above * density).sum(axis=1) / density.sum(), 1 - 1e-16)
    mass, middles = np.diff(np.exp(count * np.log1p(-tail))), (x[1:] + x[:-1]) / 2
    mean = float((mass * middles).sum())
    variance = float((mass * (middles - mean) ** 2).sum()) - math.pi**2 / 6
    return mean - float(np.euler_gamma), max(variance, 0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Setup:
    """A task and its loss function. With sigmoids, `shares` holds each label's positive rate."""

    n_classes: int
    shares: Array | None = None
    activation: Literal["softmax", "sigmoid"] = "softmax"
    batch_size: int | None = None
    reduction: Literal["mean", "plain-mean", "sum"] = "mean"
    label_smoothing: float = 0.0
    class_weights: Array | None = None
    positive_weight: float = 1.0
    focal_gamma: float = 0.0

    def __post_init__(self) -> None:
        sigmoids, weights = self.activation == "sigmoid", self.class_weights
        faults = {
            "The activation is 'softmax' or 'sigmoid'.": not sigmoids
            and self.activation != "softmax",
            "The reduction is 'mean', 'plain-mean' or 'sum'.": self.reduction
            not in ("mean", "plain-mean", "sum"),
            f"The number of classes must be from 2 to {MAX_CLASSES:,}.": not 2 - sigmoids
            <= self.n_classes
            <= MAX_CLASSES,
            "The batch size must be at least 1.": self.batch_size is not None
            and self.batch_size < 1,
            "A summed loss needs the batch size.": self.reduction == "sum" and not self.batch_size,
            "Label smoothing must be from 0 to 1.": not 0 <= self.label_smoothing <= 1,
            "Focal gamma must be from 0 to 100.": not 0 <= self.focal_gamma <= 100,
            "The positive weight must be above 0.": not 0 < self.positive_weight < math.inf,
            "A positive weight needs a sigmoid activation.": self.positive_weight != 1
            and not sigmoids,
            "With a positive weight, give the class counts too.": self.positive_weight != 1
            and self.shares is None,
            "Class weights apply to a softmax. Give a positive weight.": weights is not None
            and sigmoids,
            "Give one weight for each class, none negative.": weights is not None
            and not (
                len(weights) == self.n_classes and weights.min() >= 0 < weights.sum() < math.inf
            ),
        }
        if fault := next((message for message, found in faults.items() if found), None):
            raise InputError(fault)

    @cached_property
    def frequencies(self) -> Array:
        even = 0.5 if self.activation == "sigmoid" else 1 / self.n_classes
        return np.full(self.n_classes, even) if self.shares is None else self.shares

    @cached_property
    def _weighted_labels(self) -> Array:
        """The weight that a row puts on each class; for sigmoids, on (negative, positive)."""
        shares, smoothing = self.frequencies, self.label_smoothing
        if self.activation == "sigmoid":
            positive = shares * (1 - smoothing) + smoothing / 2
            return np.stack([1 - positive, positive * self.positive_weight], axis=1)
        weights = 1.0 if self.class_weights is None else self.class_weights
        return np.asarray((shares * (1 - smoothing) + smoothing / self.n_classes) * weights)[None]

    @property
    def factor(self) -> float:
        """What weights and the reduction multiply the loss of one unweighted row by."""
        mass = float(self._weighted_labels.sum(axis=1).mean())
        if self.reduction == "sum":
            outputs = self.n_classes if self.activation == "sigmoid" else 1
            return mass * outputs * (self.batch_size or 1)
        if self.reduction == "mean" and self.class_weights is not None:  # divides by the weights
            return mass / float((self.frequencies * self.class_weights).sum())
        return mass

    @property
    def prior_loss(self) -> float:
        """The loss with the output bias set to the log of the frequencies."""
        p = self.frequencies
        p = np.stack([1 - p, p], axis=1) if self.activation == "sigmoid" else p[None]
        labels = self._weighted_labels
        losses = weigh(labels, (1 - p) ** self.focal_gamma * surprise(p))
        return float(losses.sum() / labels.sum()) * self.factor

    def _row_moments(self, spread: float) -> tuple[float, float]:
        """The mean and standard deviation of one output's loss."""
        if self.activation == "sigmoid":
            margins, exact = spread * _NODES, None
        else:
            mean, variance = _log_sum_exp_moments(self.n_classes - 1, spread)
            margins = mean + math.sqrt(variance + spread**2) * _NODES
            exact = _log_sum_exp_moments(self.n_classes, spread)[0]
        plain = softplus(margins)
        losses = plain * sigmoid(margins) ** self.focal_gamma
        if exact is not None:  # the margin is only nearly normal
            losses = losses * exact / (_DENSITY * plain).sum()
        mean = float((_DENSITY * losses).sum())
        return mean, math.sqrt((_DENSITY * (losses - mean) ** 2).sum())

    def expected(self, spread: float) -> float:
        return self._row_moments(spread)[0] * self.factor

    def band(self, spread: float | None) -> tuple[float, float]:
        """Where 99% of first batches fall: at this spread, or else over the usual spreads."""
        if spread is None:
            lows, highs = zip(*map(self.band, _USUAL_SPREADS), strict=True)
            uniform = math.log(2 if self.activation == "sigmoid" else self.n_classes)
            return min(lows), max(*highs, self.expected(0) * (1 + HEALTHY_EXCESS / uniform))
        mean, deviation = self._row_moments(spread)
        # Part of a logit is the same for all rows. That averages out over classes, not over rows.
        if self.activation == "sigmoid":
            skew = float(np.mean((2 * self.frequencies - 1) ** 2))
            relative = (1 / (self.batch_size or USUAL_BATCH) + skew / 2) / self.n_classes
        else:
            skew = float((self.frequencies**2).sum()) - 1 / self.n_classes
            relative = 1 / (self.batch_size or USUAL_BATCH) + skew / 2
        half = math.hypot(
            _BAND * deviation * math.sqrt(relative), mean * self._weight_noise, mean * 2e-3
        )
        return max(mean - half, mean / 4) * self.factor, (mean + half) * self.factor

    @property
    def _weight_noise(self) -> float:
        """How much the weights of a batch vary, unless the reduction divides by them."""
        if self.activation == "sigmoid":
            rate = float(self.frequencies.mean())
            shares, weights = np.array([1 - rate, rate]), np.array([1, self.positive_weight])
        elif self.class_weights is not None and self.reduction != "mean":
            shares, weights = self.frequencies, self.class_weights
        else:
            return 0.0
        excess = (shares * weights**2).sum() / (shares * weights).sum() ** 2 - 1
        return _BAND * math.sqrt(max(excess, 0) / (self.batch_size or USUAL_BATCH))

    def spread_for(self, loss: float) -> float:
        """The logit spread at which this loss is expected."""
        if loss > self.expected(50.0):
            return 50 * loss / self.expected(50.0)
        spreads = np.append(0, np.geomspace(0.1, 50, 24))
        return float(np.interp(loss, [self.expected(s) for s in spreads], spreads))
